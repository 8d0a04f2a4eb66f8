"""Downloading pages from an exchange, within its rate limit and its holds."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from signal_veto.domain.candles import Candles
from signal_veto.domain.outage import MIN_PAUSE_SECONDS, Hold, Holds, Outage
from signal_veto.domain.times import minute_of
from signal_veto.market.exchanges import Exchange
from signal_veto.market.pace import Pace
from signal_veto.market.pages import Page, remainder
from signal_veto.market.replies import Refused, Unlisted, clock_ahead, read_reply
from signal_veto.market.source import Span, Urgency
from signal_veto.web import MAX_PARALLEL, Reply, Web

MAX_FOLLOW_UPS = 15
SLOW_SECONDS = 2


@dataclass
class Download:
    queue: deque[Page]  # what is not fetched yet
    runs: dict[str, list[Candles]] = field(default_factory=dict)
    unlisted: set[str] = field(default_factory=set)
    refused: dict[str, Hold] = field(default_factory=dict)
    hold: Hold | None = None
    clock_ahead: float = 0
    asked_at: float = field(default_factory=time.time)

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
        weights = [self.exchange.weight(page.end - page.start) for page in list(download.queue)[:width]]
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
            download.queue.extendleft(remainder(page, got, open_minute, self.exchange.page_size))
        return None
