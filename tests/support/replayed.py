"""Replayed signals whose results are known, and the report's answers on them."""

from itertools import count
from pathlib import Path

from signal_veto.domain.channel import Channel
from signal_veto.domain.plan import STOP_MOVES, Plan
from signal_veto.domain.rules import Thresholds
from signal_veto.domain.signal import Signal
from signal_veto.domain.trade import Course, Ending
from signal_veto.home import Home
from signal_veto.outcomes.evidence import Evidence
from signal_veto.store.trades import Scope, Scored

_numbers = count(1)


def long(day, targets_hit, momentum=0, channel="c", symbol="BTCUSDT", stop=97, targets=(101, 102, 103), lasts=9,
         open_at=None, leverage=None):  # fmt: skip
    """Entered at 100. Short of its last target, it ends at its stop after `lasts` minutes, or is open at a price."""
    minute, number = 29_000_000 + round(day * 1440), next(_numbers)
    signal = Signal(symbol, "long", list(targets), stop, None, None, leverage, minute * 60)
    stops = {"never": stop, "breakeven": 100 if targets_hit else stop, "trail": [stop, 100, *targets][targets_hit]}
    endings = {} if open_at else {move: Ending("stop", minute + lasts, stops[move], targets_hit) for move in STOP_MOVES}
    course = Course(
        minute + lasts + 1, open_at or 100, None, minute + 1, 100, [minute + 5] * targets_hit, None, endings
    )
    return Scored(
        number, number, number, channel, signal, (minute + 240) * 60, momentum >= -1, momentum, "", None, 100, course,
        None, "",
    )  # fmt: skip


def evidence(signals, *channels, scope=None, **given):
    """Without costs, unless a plan is given."""
    signals = sorted(signals, key=lambda each: each.signal.published_at)
    known = {each.channel: Channel(each.channel) for each in signals} | {each.name: each for each in channels}
    usual = {"plan": Plan(), "thresholds": Thresholds(0.07, -1), "compared": max(1, len(known)), "wallet": 10_000}
    return Evidence(Home(Path("/my home")), Scope(scope), signals, known, **usual | given)
