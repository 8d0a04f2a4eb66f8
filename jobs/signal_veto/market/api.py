"""Downloading from an exchange: the fewest pages that cover the unknown minutes, within its rate limit and holds."""

import fcntl
import json
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from signal_veto.domain.candles import Array, Candles
from signal_veto.domain.outage import MIN_PAUSE_SECONDS, Hold, Holds, Outage
from signal_veto.domain.times import minute_of
from signal_veto.market.exchanges import Exchange, Refused, Unlisted, clock_ahead, read_reply
from signal_veto.market.source import Span, Urgency
from signal_veto.web import MAX_PARALLEL, Reply, Web

MAX_FOLLOW_UPS = 15
SLOW_SECONDS = 2
PACE_MARGIN = 1.1  # requests do not arrive as evenly as they leave
LOOK_AHEAD_MINUTES = 30  # in case this machine's clock is slow


class Page(NamedTuple):
    symbol: str
    start: int
    end: int
    live: bool = False  # it is meant to hold the newest price
    follow_ups: int = 0

    def serves(self, span: Span) -> bool:
        return self.symbol == span.symbol and span.start < self.end and (span.live or self.start < span.end)


def missing_minutes(start: int, end: int, known: Candles) -> Array:
    is_missing = np.ones(max(0, end - start), dtype=bool)
    is_missing[known.between(start, end).minutes.astype(int) - start] = False
    return np.flatnonzero(is_missing) + start


def plan_pages(span: Span, known: Candles, size: int, read_ahead: bool) -> Iterator[Page]:
    """Newest first."""
    end = max(span.end, known.end) + LOOK_AHEAD_MINUTES if span.live else span.end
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


def _remainder(page: Page, got: Candles, open_minute: int, size: int) -> list[Page]:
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


@dataclass
class Pace:
    """Keeps under an exchange's rate limit, together with every other thread and command of the home.

    They share a JSON file of [when, weight] for each recent wave of requests. Its times are on the monotonic clock,
    which all processes share, and which does not jump when the date is set.
    """

    path: Path
    allowance: float  # less urgent work has a lower one, which leaves room for more urgent work
    seconds: float

    def take(self, weights: Sequence[int]) -> int:
        """Wait until the first of these requests may be sent, and return how many may be sent now."""
        while not (granted := self._take_now(weights)):
            time.sleep(self.seconds / 100)
        return granted

    def _take_now(self, weights: Sequence[int]) -> int:
        with self.path.open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            now, recent = time.monotonic(), []
            with suppress(ValueError, TypeError):  # the file is new, or a crash cut it short
                recent = [(at, weight) for at, weight in json.load(file) if 0 <= now - at < self.seconds * PACE_MARGIN]
            room = self.allowance - sum(weight for _, weight in recent)
            granted = sum(total <= room for total in accumulate(weights))
            if granted:
                file.truncate(0)
                json.dump([*recent, (now, sum(weights[:granted]))], file)
            return granted


@dataclass
class Download:
    asked_at: float
    queue: deque[Page] = field(default_factory=deque)  # what is not fetched yet
    runs: dict[str, list[Candles]] = field(default_factory=dict)
    unlisted: set[str] = field(default_factory=set)
    refused: dict[str, Hold] = field(default_factory=dict)
    hold: Hold | None = None
    clock_ahead: float = 0

    def drop(self, symbol: str) -> None:
        self.queue = deque(page for page in self.queue if page.symbol != symbol)

    def refuse(self, symbol: str, hold: Hold) -> None:
        self.refused[symbol] = hold
        self.drop(symbol)

    def owes(self, span: Span) -> bool:
        return any(page.serves(span) for page in self.queue)


class Api:
    def __init__(
        self, exchange: Exchange, url: str, state: Path, web: Web, holds: Holds, urgency: Urgency, background: bool
    ) -> None:
        self.exchange, self.service = exchange, f"{exchange.name} {url}"
        self._url, self._web, self._holds, self._urgency = url, web, holds, urgency
        weight, seconds = exchange.rate_limit
        self._pace = Pace(state / f"{exchange.name}.pace", weight * urgency.value, seconds)  # one host, one limit
        self.slow_mark = state / f"{exchange.name}.slow"
        # This hold binds only work that can wait. An outage that `score` or a review meets must not change a verdict.
        self._soft_hold = f"{self.service} {'background' if background else 'backlog'}"
        self._callers = threading.BoundedSemaphore(MAX_PARALLEL)

    def fetch(self, download: Download, urgent: Span, stop_at: float) -> None:
        """After `stop_at` on the monotonic clock, only until the urgent span is served."""
        # The first request is a probe, so that an outage costs only one. It is for any page, so that one symbol
        # which always fails cannot make the whole source look down for ever.
        probe = random.choice(download.queue)
        download.queue.remove(probe)
        download.queue.appendleft(probe)
        with self._callers:
            self._send_wave(download, width=1)
            if not download.hold:
                self._holds.recovered(self.service)
                self._holds.recovered(self._soft_hold)
            while download.queue and not download.hold and (time.monotonic() < stop_at or download.owes(urgent)):
                self._send_wave(download, MAX_PARALLEL)

    def _send_wave(self, download: Download, width: int) -> None:
        weights = [self.exchange.weight(page.end - page.start) for page in islice(download.queue, width)]
        granted = 0 if self._hold() else self._pace.take(weights)
        download.hold = self._hold()  # one may have come while this waited
        if download.hold:
            return
        started = time.monotonic()
        wave = [download.queue.popleft() for _ in range(granted)]
        replies = [(page, self._request(page)) for page in wave]
        failed = [(page, outage) for page, reply in replies if (outage := self._receive(download, page, reply))]
        is_slow = time.monotonic() > started + SLOW_SECONDS
        if not failed:
            if not is_slow:
                self.slow_mark.unlink(missing_ok=True)
            return
        outage = max((outage for _, outage in failed), key=lambda outage: outage.ban_seconds)
        outage.args = (f"{self.exchange.name} {outage}",)
        is_shut_out = outage.ban_seconds or outage.region_blocked
        if len(failed) < len(wave) and not is_shut_out:  # the source works, so its other symbols go on
            for page, _ in failed:
                download.refuse(page.symbol, Hold(str(outage), time.time() + MIN_PAUSE_SECONDS))
            return
        # A quick failure may still be one symbol's alone, and it costs a fresh signal little to find out.
        binds_all = is_shut_out or (is_slow and self._urgency is Urgency.FRESH)
        download.hold = self._holds.place(self.service if binds_all else self._soft_hold, outage)

    def _hold(self) -> Hold | None:
        hold = self._holds.active(self.service)
        return hold or (self._holds.active(self._soft_hold) if self._urgency is Urgency.OLD else None)

    def _request(self, page: Page) -> Callable[[], Reply]:
        query = self.exchange.query(page.symbol, page.start * 60_000, (page.end - 1) * 60_000)
        return self._web.start("GET", self._url + self.exchange.path, params=query | {"limit": page.end - page.start})

    def _receive(self, download: Download, page: Page, wait_for_reply: Callable[[], Reply]) -> Outage | None:
        try:
            reply = wait_for_reply()
            got = read_reply(self.exchange, reply).between(page.start, page.end)
            if page.follow_ups > MAX_FOLLOW_UPS:
                raise Refused("keeps sending replies that are too short")
        except Unlisted:
            download.unlisted.add(page.symbol)
            download.drop(page.symbol)
        except Refused as refusal:
            download.refuse(page.symbol, Hold(f"{self.exchange.name} {refusal}", time.time() + 60))
        except Outage as outage:
            download.queue.append(page)
            return outage
        else:
            download.clock_ahead = clock_ahead(reply)
            download.runs.setdefault(page.symbol, []).append(got)
            open_minute = minute_of(reply.received_at - download.clock_ahead)
            download.queue.extendleft(_remainder(page, got, open_minute, self.exchange.page_size))
        return None
