"""An exchange as a candle source. Paging, caching and holds are the same for all of them."""

import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from signal_veto.domain.candles import FINAL_AFTER_MINUTES, Candles
from signal_veto.domain.outage import Hold, Holds, Outage
from signal_veto.domain.times import minute_of
from signal_veto.market.cache import Cache
from signal_veto.market.exchanges import Exchange
from signal_veto.market.pace import Pace
from signal_veto.market.pages import Page, join, plan, remainder
from signal_veto.market.replies import Refused, Unlisted, read_reply
from signal_veto.market.source import Loaded, Span
from signal_veto.web import MAX_PARALLEL, Reply, Web

TURN_SECONDS = 1.0  # after this, a tick looks for newer signals before it fetches more
MAX_FOLLOW_UPS = 15


@dataclass
class _Download:
    queue: deque[Page]
    runs: dict[str, list[Candles]] = field(default_factory=dict)
    unlisted: set[str] = field(default_factory=set)
    refused: dict[str, Hold] = field(default_factory=dict)
    hold: Hold | None = None

    def drop(self, symbol: str) -> None:
        self.queue = deque(page for page in self.queue if page.symbol != symbol)


@dataclass
class Remote:
    exchange: Exchange
    url: str
    pace: Pace
    web: Web
    cache: Cache
    holds: Holds
    background: bool

    @property
    def name(self) -> str:
        return self.exchange.name

    @property
    def market(self) -> str:
        return self.exchange.market

    def load(self, spans: Sequence[Span]) -> list[Loaded]:
        wanted = join(spans)
        series = {symbol: f"{self._service} {self.market} {symbol}" for symbol in wanted}
        days = {series[symbol]: {day for run in runs for day in run.days} for symbol, runs in wanted.items()}
        cached, lately_unlisted = self.cache.read(days)
        known = {symbol: cached[series[symbol]] for symbol in wanted}
        unlisted = {
            symbol
            for symbol in wanted
            if series[symbol] in lately_unlisted or (self.exchange.usdt_only and not symbol.endswith("USDT"))
        }
        recent = minute_of(time.time()) - FINAL_AFTER_MINUTES
        read_ahead = len(spans) > 2 * len(wanted) and not self.background
        pages = deque(
            page
            for symbol, runs in wanted.items()
            if symbol not in unlisted
            for run in reversed(runs)
            for page in plan(run, known[symbol], self.exchange.page_size, recent, read_ahead)
        )
        download = _Download(pages)
        if pages:
            self._download(download, spans[0])

        final_before = {symbol: _end(candles) for symbol, candles in known.items()}
        closed = {}
        for symbol, runs in download.runs.items():
            fetched = Candles.merged(runs)
            final = fetched.between(0, self._final_before(fetched, recent))
            closed[series[symbol]] = final.where(final.possible())
            final_before[symbol] = max(final_before[symbol], _end(final))
            known[symbol] = Candles.merged([fetched, known[symbol]])
        if closed or download.unlisted:
            self.cache.write(closed, [series[symbol] for symbol in download.unlisted])

        unlisted |= download.unlisted
        return [_answer(span, known[span.symbol], final_before[span.symbol], unlisted, download) for span in spans]

    @property
    def _service(self) -> str:
        return f"{self.name} {self.url}"

    def _final_before(self, fetched: Candles, recent: int) -> int:
        # The newest candle may still be open, whatever our own clock says, unless the exchange flags it.
        flagged = self.exchange.closed_flag_column is not None
        return _end(fetched) if flagged else max(recent, _end(fetched) - 1)

    def _download(self, download: _Download, urgent: Span) -> None:
        # Bans bind everyone, but an outage that a background user meets must not hold up a tick.
        own_service = f"{self._service} background" if self.background else self._service
        turn_ends = time.monotonic() + TURN_SECONDS
        # The first request is a probe, so that an outage costs only one. It is for any page, so that one symbol
        # which always fails cannot make the whole source look down for ever.
        width = 1
        probe = random.choice(download.queue)
        download.queue.remove(probe)
        download.queue.appendleft(probe)
        while download.queue and not download.hold:
            turn_is_over = not self.background and time.monotonic() > turn_ends
            if turn_is_over and not any(page.serves(urgent) for page in download.queue):
                return
            download.hold = self.holds.active(self._service) or self.holds.active(own_service)
            if download.hold:
                return
            wave = [download.queue.popleft() for _ in range(self.pace.take(min(width, len(download.queue))))]
            outages = [self._receive(download, page, reply) for page, reply in [(p, self._request(p)) for p in wave]]
            if outage := max(filter(None, outages), key=lambda outage: outage.ban_seconds, default=None):
                outage.args = (f"{self.name} {outage}",)
                download.hold = self.holds.place(self._service if outage.ban_seconds else own_service, outage)
            elif width == 1:
                self.holds.recovered(own_service)
            width = MAX_PARALLEL

    def _request(self, page: Page) -> Callable[[], Reply]:
        query = self.exchange.query(page.symbol, page.start * 60_000, (page.end - 1) * 60_000)
        return self.web.start("GET", self.url + self.exchange.path, params=query | {"limit": self.exchange.page_size})

    def _receive(self, download: _Download, page: Page, reply: Callable[[], Reply]) -> Outage | None:
        try:
            got = read_reply(self.exchange, reply()).between(page.start, page.end)
            if page.follow_ups > MAX_FOLLOW_UPS:
                raise Refused("keeps sending replies that are too short")
        except Unlisted:
            download.unlisted.add(page.symbol)
            download.drop(page.symbol)
        except Refused as refusal:
            download.refused[page.symbol] = Hold(f"{self.name} {refusal}", time.time() + 60)
            download.drop(page.symbol)
        except Outage as outage:
            download.queue.append(page)
            return outage
        else:
            download.runs.setdefault(page.symbol, []).append(got)
            download.queue.extendleft(remainder(page, got, closed_before=minute_of(time.time())))
        return None


def _answer(span: Span, known: Candles, final_before: int, unlisted: set[str], download: _Download) -> Loaded:
    candles = known.between(span.start, span.end)
    if len(candles) < span.end - span.start:
        if span.symbol in unlisted:
            return Loaded(listed=False)
        if span.symbol in download.refused:
            return Loaded(hold=download.refused[span.symbol])
        if any(page.serves(span) for page in download.queue):
            return Loaded(hold=download.hold, deferred=download.hold is None)
    return Loaded(candles, closed_before=final_before)


def _end(candles: Candles) -> int:
    return int(candles.minutes[-1]) + 1 if len(candles) else 0
