"""Finding each signal's window: the first source with a whole one, and what to do when none has."""

import math
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from signal_veto.domain.audit import Audit
from signal_veto.domain.candles import FINAL_AFTER_MINUTES, WINDOW_MINUTES, Candles, is_sparse, why_unusable
from signal_veto.domain.outage import Hold, Wait
from signal_veto.domain.times import from_iso, iso, minute_of
from signal_veto.market.source import Loaded, Source, Span, find_source, label

SETTLE_SECONDS = 5  # how long to wait for proof that the last minute has closed


class Found(NamedTuple):
    window: Candles
    source: Source
    since: Candles | None = None  # for a live signal, the candles from its minute to the open one


class Unavailable(NamedTuple):
    reason: str


Result = Found | Wait | Unavailable


def window_span(symbol: str, published_at: float) -> Span:
    end = minute_of(published_at)
    return Span(symbol, end - WINDOW_MINUTES, end)


def find_windows(sources: Sequence[Source], spans: Sequence[Span], live: Container[Span]) -> dict[Span, Result]:
    """The `live` ones also get the candles up to now, in the same requests."""
    results: dict[Span, Result] = {}
    searches = {span: _Search(span, span in live) for span in spans}
    now = time.time()
    for span in searches:
        if span.end * 60 > now:
            results[span] = Wait(f"waiting for its time, {iso(span.end * 60)}", span.end * 60)
    for source in sources:
        if asked := [span for span in searches if span not in results]:
            now = time.time()
            for span, answer in zip(
                asked,
                source.load([span._replace(end=minute_of(now) + 1) if span in live else span for span in asked]),
                strict=True,
            ):
                if result := searches[span].consider(source, answer, now):
                    results[span] = result
    return {span: results.get(span) or search.conclude(time.time()) for span, search in searches.items()}


class NoWindow(Exception):
    pass


def window_of(sources: Sequence[Source], symbol: str, audit: Audit) -> Candles:
    """The candles behind a verdict, again from the source that gave them."""
    source = find_source(sources, audit.source, audit.market)
    if not source:
        raise NoWindow(f"{audit.source} is no longer in VETO_SOURCES")
    span = window_span(symbol, from_iso(audit.window.end))
    (answer,) = source.load([span])
    if answer.hold:
        raise NoWindow(answer.hold.reason)
    if cause := why_unusable(answer.candles, span.end):
        raise NoWindow(f"{source.name} {cause}")
    return answer.candles


@dataclass(slots=True)
class _Search:
    span: Span
    is_live: bool
    holds: list[Hold] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    fullest: Found | None = None

    def consider(self, source: Source, answer: Loaded, now: float) -> Result | None:
        """The result, if this answer settles the search."""
        if answer.deferred:
            return Wait(None, 0)
        window = answer.candles.between(self.span.start, self.span.end) if self.is_live else answer.candles
        found = Found(window, source, answer.candles.between(self.span.end, math.inf) if self.is_live else None)
        if answer.hold:
            self.holds.append(answer.hold)
        elif not answer.listed:
            self.answers.append(f"{label(source)} does not list it")
        elif cause := why_unusable(window, self.span.end):
            self.answers.append(f"{label(source)} {cause}")
        elif answer.closed_before < self.span.end and now < self.span.end * 60 + SETTLE_SECONDS:
            return Wait(f"waiting for {source.name} to close the last minute", now + 1)
        elif not is_sparse(len(window)):
            return found
        else:
            self.answers.append(f"{label(source)} has only {len(window)} of {WINDOW_MINUTES} candles")
            if not self.fullest or len(window) > len(self.fullest.window):
                self.fullest = found
        return None

    def conclude(self, now: float) -> Result:
        said = "; ".join([*dict.fromkeys(hold.reason for hold in self.holds), *self.answers])
        # A blocked region will not come back, so it is waited for only when nothing else answers.
        if any(not (hold.region_blocked and self.answers) for hold in self.holds):
            until = min(max(min(hold.until for hold in self.holds), now + 10), now + 50)
            return Wait(f"waiting for candles: {said}. It is tried again by itself", until, is_trouble=True)
        if self.fullest:
            return self.fullest
        give_up = (self.span.end + FINAL_AFTER_MINUTES) * 60
        if now < give_up:
            reason = f"waiting for candles until {iso(give_up)}, since exchanges lag: {said}"
            return Wait(reason, min(now + 20, give_up), is_trouble=True)
        return Unavailable(f"symbol: no source has candles for {self.span.symbol}: {said}. Check it and published_at")
