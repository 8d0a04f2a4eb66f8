"""What every candle source offers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Protocol

from signal_veto.domain.candles import NO_CANDLES, Candles
from signal_veto.domain.outage import Hold


class Urgency(Enum):
    """Why candles are asked for. The value is how much of a rate limit may be in use, by anyone in the home."""

    FRESH = 0.9  # a signal that can still be traded awaits its verdict
    WATCH = 0.6
    OLD = 0.45


class Span(NamedTuple):
    """The candles of a symbol that open in the Unix minutes [start, end)."""

    symbol: str
    start: int
    end: int
    live: bool = False  # it goes on to the newest price, even if this machine's clock has put `end` too early
    price_after: float = math.inf  # a newest price that was seen since then need not be asked for again

    @property
    def days(self) -> range:
        return range(self.start // 1440, (self.end - 1) // 1440 + 1)


@dataclass(slots=True)
class Loaded:
    candles: Candles = NO_CANDLES
    hold: Hold | None = None  # the source cannot say now; any candles are those before what it lacks
    listed: bool = True
    closed_before: float = math.inf  # the minutes before this one are known to have closed
    deferred: bool = False  # not asked, so that the caller can look for more urgent work first
    clock_ahead: float = 0  # seconds by which this machine's clock is ahead of the source's

    def seen_until(self, now: float) -> float:
        """Up to when the candles of a live span tell the price, by this machine's clock."""
        return min(now, self.candles.known_until() * 60 + self.clock_ahead)

    def is_current(self, now: float) -> bool:
        """The minute that is open has no candle until its first trade."""
        return self.seen_until(now) > now - 65


class Source(Protocol):
    @property
    def name(self) -> str:
        """As in VETO_SOURCES."""

    @property
    def market(self) -> str | None:
        """`spot` or `perpetual`, where the source knows."""

    @property
    def is_slow(self) -> bool:
        """Whether it has kept a live signal waiting, in any tick, and has not answered promptly since."""

    def note_slow(self) -> None: ...

    def load(self, spans: Sequence[Span]) -> list[Loaded]:
        """One answer for each span. The first is the most urgent, and is never deferred."""


def label(source: Source) -> str:
    return f"{source.name} {source.market}" if source.name in ("bybit", "okx") else source.name


def find_source(sources: Sequence[Source], name: str, market: str | None) -> Source | None:
    return next((source for source in sources if (source.name, source.market) == (name, market)), None)
