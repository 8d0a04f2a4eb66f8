"""Replaying every decided signal, a page of candles at a time, on the source that decided it."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from sqlite3 import Row
from typing import NamedTuple

from signal_veto.domain.candles import FINAL_AFTER_MINUTES
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import from_iso, iso, minute_of
from signal_veto.market.source import Source, Span, find_source
from signal_veto.outcomes.replay import MAX_HOLE_MINUTES, Position, advance
from signal_veto.store import trades
from signal_veto.store.database import Database
from signal_veto.store.verdicts import signal_of

BATCH_SIZE = 500
STEP_MINUTES = 1000


class _Replay(NamedTuple):
    seq: int
    signal: Signal
    fresh_until: float
    trade: Position


@dataclass
class Stalls:
    """Why trades are still open, other than that they have not ended, with how many each cause holds."""

    outages: Counter[str] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)


def score(db: Database, sources: Sequence[Source], seqs: list[int], progress: Callable[[int], None]) -> Stalls:
    stalls = Stalls()
    for start in range(0, len(seqs), BATCH_SIZE):
        batch = seqs[start : start + BATCH_SIZE]
        by_source = defaultdict(list)
        for row in trades.to_replay(db, batch):
            by_source[row["source"], row["market"]].append(_resume(row))
        for (name, market), replays in by_source.items():
            if source := find_source(sources, name, market):
                _run(source, replays, stalls, progress)
            else:
                stalls.outages[f"{name} is no longer in VETO_SOURCES"] += len(replays)
            trades.save(db, [vars(replay.trade) | {"seq": replay.seq} for replay in replays])
    return stalls


def _resume(row: Row) -> _Replay:
    signal = signal_of(row)
    trade = Position(minute_of(signal.published_at) + 1)
    if row["outcome"]:
        trade = Position(*(row[column.name] for column in fields(Position)))
    return _Replay(row["seq"], signal, from_iso(row["fresh_until"]), trade)


def _run(source: Source, replays: list[_Replay], stalls: Stalls, progress: Callable[[int], None]) -> None:
    horizon = minute_of(time.time()) - FINAL_AFTER_MINUTES
    going = [replay for replay in replays if replay.trade.next_minute < horizon]
    progress(len(replays) - len(going))
    while going:
        spans = [
            Span(signal.symbol, trade.next_minute, min(trade.next_minute + STEP_MINUTES, horizon))
            for _, signal, _, trade in going
        ]
        still_going = []
        for replay, span, answer in zip(going, spans, source.load(spans), strict=True):
            trade = replay.trade
            advance(trade, replay.signal, replay.fresh_until, answer.candles)
            if trade.outcome != "open" or trade.next_minute == horizon:
                continue
            if answer.hold:
                # A folder of files that ends is not an outage.
                (stalls.gaps if source.name == "files" else stalls.outages)[answer.hold.reason] += 1
            elif trade.next_minute > span.start:
                still_going.append(replay)
            elif span.end - span.start > MAX_HOLE_MINUTES:
                stalls.gaps[f"{source.name} has no {span.symbol} candles in the hour from {iso(span.start * 60)}"] += 1
        progress(len(going) - len(still_going))
        going = still_going
