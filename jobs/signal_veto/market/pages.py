"""Planning requests: the fewest pages that cover the minutes not yet known."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from signal_veto.domain.candles import Array, Candles
from signal_veto.market.source import Span

_LOOK_AHEAD_MINUTES = 30  # in case this machine's clock is slow


class Page(NamedTuple):
    symbol: str
    start: int
    end: int
    live: bool = False  # it is meant to hold the newest price
    follow_ups: int = 0

    def serves(self, span: Span) -> bool:
        return self.symbol == span.symbol and span.start < self.end and (span.live or self.start < span.end)


def join(spans: Sequence[Span]) -> dict[str, list[Span]]:
    """Each symbol's spans, oldest first, with overlapping ones made one."""
    joined: dict[str, list[Span]] = {span.symbol: [] for span in spans}
    for span in sorted(spans):
        runs = joined[span.symbol]
        if runs and span.start <= runs[-1].end:
            both = runs[-1], span
            asks = [each.price_after for each in both if each.live]
            end = max(each.end for each in both)
            runs[-1] = Span(span.symbol, runs[-1].start, end, bool(asks), max(asks, default=math.inf))
        else:
            runs.append(span)
    return joined


def missing_minutes(start: int, end: int, known: Candles) -> Array:
    is_missing = np.ones(max(0, end - start), dtype=bool)
    is_missing[known.between(start, end).minutes.astype(int) - start] = False
    return np.flatnonzero(is_missing) + start


def plan(span: Span, known: Candles, size: int, read_ahead: bool) -> Iterator[Page]:
    """Newest first."""
    end = max(span.end, known.end) + _LOOK_AHEAD_MINUTES if span.live else span.end
    missing = missing_minutes(span.start, end, known)
    if len(missing) and missing[-1] == end - 1:
        missing = np.append(missing, end)  # no clock, but only the next candle, shows that one has closed
    live = span.live
    while len(missing):
        end = int(missing[-1]) + 1
        first = missing.searchsorted(end - size)
        # A backlog is worked from the newest signal back, so the rest of the oldest page will be wanted next.
        start = end - size if read_ahead and missing[first] == span.start else int(missing[first])
        yield Page(span.symbol, start, end, live)
        missing, live = missing[:first], False


def remainder(page: Page, got: Candles, open_minute: int, size: int) -> list[Page]:
    """What a short reply left out. An exchange may cut either end, and does not say that it did."""
    if not len(got):
        return []
    end = min(max(page.end, open_minute + 2), got.end + size) if page.live else page.end
    parts = [(page.start, int(got.minutes[0]), False), (got.end, end, page.live)]
    return [
        Page(page.symbol, start, end, live, page.follow_ups + 1)
        for start, end, live in parts
        if start < min(end, open_minute)
    ]
