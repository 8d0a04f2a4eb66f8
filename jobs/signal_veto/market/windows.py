"""Finding each signal's window: the first source with a whole one, and what to do when none has."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import NamedTuple

from signal_veto.domain.audit import Audit
from signal_veto.domain.candles import (
    FINAL_AFTER_MINUTES,
    NO_CANDLES,
    WINDOW_MINUTES,
    Candles,
    is_sparse,
    why_stale,
    why_unusable,
)
from signal_veto.domain.outage import Hold, Wait
from signal_veto.domain.symbols import spellings
from signal_veto.domain.times import duration, from_iso, iso, minute_of
from signal_veto.market.source import Loaded, Source, Span, find_source, label
from signal_veto.threads import in_background

SETTLE_SECONDS = 5  # how long to wait for proof that the last minute has closed


class Found(NamedTuple):
    symbol: str  # as the source lists it
    window: Candles
    source: Source
    since: Candles = NO_CANDLES  # for a live signal, the candles from its minute to the open one
    seen_until: float = 0  # and up to when they tell its price


class Unavailable(NamedTuple):
    reason: str


Result = Found | Wait | Unavailable


def window_span(symbol: str, published_at: float, live: bool = False) -> Span:
    end = minute_of(published_at)
    price_after = published_at + 1 if live else math.inf  # the time is cut to a whole second
    return Span(symbol, end - WINDOW_MINUTES, end, live, price_after)


def find_windows(sources: Sequence[Source], spans: Sequence[Span], patience: float | None) -> dict[Span, Result]:
    """Live spans also get the candles up to now, in the same requests.

    After `patience` seconds the next source is asked, and the slow one is awaited only if no other has the window.
    """
    searches = [_Search(span) for span in dict.fromkeys(spans)]
    slow: list[_Question] = []
    for spelling in range(max((len(search.symbols) for search in searches), default=0)):
        unsettled = [search for search in searches if search.needs(spelling)]
        for source in sources:
            if unsettled := [search for search in unsettled if not search.result]:
                question = _Question(source, unsettled, spelling)
                is_known_slow = any(each.source.name == source.name and not each.answers.done() for each in slow)
                wait([question.answers], 0 if is_known_slow else patience)
                slow.append(question)
                # In order, since an earlier source may have answered meanwhile.
                slow = [each for each in slow if not (each.answers.done() and each.hear())]
    for question in slow:
        question.hear()
    return {search.span: search.result or search.conclude(time.time()) for search in searches}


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


class _Search:
    def __init__(self, span: Span) -> None:
        self.span, self.symbols = span, spellings(span.symbol)
        self.result: Result | None = None
        self._holds: list[Hold] = []
        self._answers: list[str] = []
        self._flawed: list[Found] = []  # usable, though sparse or stale
        self._lagging: list[Found] = []  # whole, but without the newest price
        self._clock_ahead = 0.0
        if span.end * 60 > time.time():
            self.result = Wait(f"waiting for its time, {iso(span.end * 60)}", span.end * 60)

    def needs(self, spelling: int) -> bool:
        """Another spelling is tried only when the markets have said no to the first."""
        is_unknown = bool(self._answers) and not (self._flawed or self._lagging)
        return spelling == 0 or (spelling < len(self.symbols) and is_unknown)

    def consider(self, source: Source, symbol: str, answer: Loaded, now: float) -> Result | None:
        """The result, if this answer settles the search."""
        if answer.deferred:
            return Wait(None, 0)
        if answer.hold:
            self._holds.append(answer.hold)
            return None
        self._clock_ahead = answer.clock_ahead or self._clock_ahead
        if answer.listed and (unclosed := self._await_close(source, answer, now)):
            return unclosed
        start, end = self.span.start, self.span.end
        found = Found(symbol, answer.candles, source)
        if self.span.live:
            window, since = answer.candles.between(start, end), answer.candles.between(end, math.inf)
            found = Found(symbol, window, source, since, max(1, answer.seen_until(now)))
        if not answer.listed:
            cause: str | None = "does not list it"
        elif not (cause := why_unusable(found.window, end)):
            count = len(found.window)
            cause = (
                f"has only {count} of {WINDOW_MINUTES} candles" if is_sparse(count) else why_stale(found.window, end)
            )
            if not cause and (not self.span.live or answer.is_current(now)):
                return found
            (self._flawed if cause else self._lagging).append(found)
        if cause and (symbol == self.span.symbol or answer.listed):
            self._answers.append(f"{label(source)}{'' if symbol == self.span.symbol else f', as {symbol},'} {cause}")
        return None

    def _await_close(self, source: Source, answer: Loaded, now: float) -> Wait | None:
        closes_in = self.span.end * 60 + answer.clock_ahead - now
        if answer.closed_before >= self.span.end or closes_in < -SETTLE_SECONDS:
            return None
        if closes_in > SETTLE_SECONDS:
            fault = f"this machine's clock is {duration(answer.clock_ahead)} ahead of {source.name}'s; set it right"
            return Wait(f"waiting for its time: {fault}", now + min(closes_in, 50), is_trouble=True)
        if answer.candles.end < self.span.end - 1:  # it is not about to be whole
            return None
        return Wait(f"waiting for {source.name} to close the last minute", now + 1)

    def conclude(self, now: float) -> Result:
        if self._lagging:
            return max(self._lagging, key=lambda found: found.seen_until)
        holds, end = self._holds, self.span.end
        said = "; ".join([*dict.fromkeys(hold.reason for hold in holds), *self._answers])
        # A blocked region will not come back, so it is waited for only when nothing else answers.
        if any(not (hold.region_blocked and self._answers) for hold in holds):
            until = min(max(min(hold.until for hold in holds), now + 10), now + 50)
            return Wait(f"waiting for candles: {said}. It is tried again by itself", until, is_trouble=True)
        best = max(self._flawed, key=lambda found: len(found.window), default=None)
        give_up = (end + FINAL_AFTER_MINUTES) * 60 + max(0, self._clock_ahead)
        if now < give_up and not (best and best.window.end == end):
            reason = f"waiting for candles until {iso(give_up)}, since exchanges lag: {said}"
            return Wait(reason, min(now + 20, give_up), is_trouble=True)
        names = " or ".join(self.symbols)
        return best or Unavailable(f"symbol: no source has candles for {names}: {said}. Check it and published_at")


class _Question:
    """One source is asked for some windows, under one of their symbols' spellings."""

    def __init__(self, source: Source, searches: list[_Search], spelling: int) -> None:
        self.source, self._searches, self._asked_at = source, searches, time.time()
        self._spans = [
            Span(each.symbols[spelling], start, minute_of(self._asked_at) + 1 if live else end, live, price_after)
            for each in searches
            for _, start, end, live, price_after in [each.span]
        ]
        self.answers: Future[list[Loaded]] = in_background(partial(source.load, self._spans))

    def hear(self) -> bool:
        """Pass the answers on, and wait for them if a search still needs one."""
        for index, (search, span) in enumerate(zip(self._searches, self._spans, strict=True)):
            if not search.result:
                search.result = search.consider(self.source, span.symbol, self.answers.result()[index], self._asked_at)
        return True
