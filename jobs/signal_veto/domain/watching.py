"""What the price has done to a signal since it was published."""

from typing import NamedTuple

import numpy as np

from signal_veto.domain.candles import NO_CANDLES, Candles, first_true
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import minute_of
from signal_veto.domain.verdict import Blocked, Obstacle


class Hit(NamedTuple):
    cause: Blocked
    minute: int


def check_price(signal: Signal, last_close: float, since: Candles, now: float) -> Obstacle | None:
    """`since` holds the candles from the minute of publication on, the one that is still open included."""
    if hit := first_hit(signal, last_close, NO_CANDLES):
        return Obstacle(hit.cause, signal.published_at)
    hit = first_hit(signal, last_close, since.where(since.possible()))
    return Obstacle(hit.cause, min((hit.minute + 1) * 60, now)) if hit else None  # by then it had surely happened


def first_hit(signal: Signal, last_close: float, since: Candles) -> Hit | None:
    """When the stop or the first target was reached, after which the signal must not be entered.

    `last_close` is the close before these candles. One that is itself a hit is dated at the minute of publication.
    """
    start = minute_of(signal.published_at)
    # The highs and lows of the first minute may be from before the post, so only its newest price counts.
    highs, lows = (np.where(since.minutes == start, since.closes, prices) for prices in (since.highs, since.lows))
    # A SHORT's prices are negated, so that up is good for both directions.
    best, worst, closes = (
        np.append(last_close, prices) * signal.side for prices in (*(highs, lows)[:: signal.side], since.closes)
    )
    stop, target = signal.stoploss * signal.side, signal.targets[0] * signal.side
    if signal.entry_from and closes[0] >= target:  # it awaits a pull-back into its zone
        back = first_true(worst < target)
        best[:back] = -np.inf
        best[back : back + 1] = closes[back : back + 1]  # that candle's best may have come before its worst
    stopped, reached = first_true(worst <= stop), first_true(best >= target)
    if (index := min(stopped, reached)) == len(closes):
        return None
    return Hit("stop_hit" if stopped <= reached else "target_hit", int(since.minutes[index - 1]) if index else start)
