"""All four exchanges on one loopback port, with their real bounds, page sizes, errors and rate limits."""

import csv
import io
import math
import threading
import time
import zipfile
from collections import defaultdict, deque
from functools import lru_cache

from support.server import Response, Server

MARKETS = ("binance", "binance-futures", "bybit spot", "bybit linear", "okx spot", "okx swap")
_SOURCES = {
    "/api/v3/klines": "binance",
    "/fapi/v1/klines": "binance-futures",
    "/v5/market/kline": "bybit",
    "/api/v5/market/history-candles": "okx",
}
_RATE_LIMITS = {"binance": (6000, 60), "binance-futures": (2400, 60), "bybit": (600, 5), "okx": (20, 2)}  # in weight


def steady(price=100.0, range_pct=0.2):
    """A series is a function from a Unix minute to (open, high, low, close, volume), or None for a hole."""
    return lambda minute: (price, price * (1 + range_pct / 200), price * (1 - range_pct / 200), price, 10.0)


def wavy(minute):
    """Swings 2% either way over three days, and is thin every other day, so every rule fires somewhere."""
    start, end = (round(100 + 2 * math.sin(m / 700), 4) for m in (minute, minute + 1))
    wick = 0.015 if minute // 1440 % 2 else 0.055
    return start, round(max(start, end) + wick, 4), round(min(start, end) - wick, 4), end, 10.0 + minute % 7


def moving(*steps, range_pct=0.2):
    """Steady at 100, and then at each (minutes ago, price) in turn. The minute that is still open is 0 minutes ago."""
    now = int(time.time() // 60)
    return lambda minute: steady([100, *(p for ago, p in steps if minute >= now - ago)][-1], range_pct)(minute)


def without(series, holes):
    return lambda minute: None if minute in holes else series(minute)


def from_files(*paths):
    candles = {}
    for path in paths:
        source = zipfile.Path(path, path.stem + ".csv") if path.suffix == ".zip" else path
        for row in csv.reader(io.StringIO(source.read_text())):
            if row[0].isdigit():
                candles[int(row[0][:10]) // 60] = tuple(map(float, row[1:6]))
    return candles.get


def source_of(request):
    return _SOURCES[request.path]


def weight_of(request):
    if source_of(request) == "binance-futures":
        limit = int(request.query.get("limit", 500))
        return 1 if limit < 100 else 2 if limit < 500 else 5 if limit <= 1000 else 10
    return 2 if source_of(request) == "binance" else 1


def _on_the_servers_clock(handler):
    class Handler(handler):
        def date_time_string(self, timestamp=None):
            return super().date_time_string(self.server.clock())

    return Handler


class Exchange(Server):
    def __init__(self, rate_limited=True):
        super().__init__()
        self.RequestHandlerClass = _on_the_servers_clock(self.RequestHandlerClass)
        self.series = {}
        self.faults = {}  # by source: a Response, or a function from the request to one or to None
        self.delay = 0
        self.page_cap = math.inf
        self.keep_newest = True  # what Bybit and OKX do with too wide a range is not documented
        self.clock = lambda: time.time()  # whichever clock the test has set
        self.throttled = 0
        self._arrivals = defaultdict(deque) if rate_limited else None
        self._counting = threading.Lock()
        self.binance_row = lru_cache(maxsize=None)(_binance_row)

    def list(self, symbol, series, on=MARKETS):
        self.series.update({(market, symbol): series for market in on})

    def asked(self, source):
        return sum(source_of(request) == source for request in self.requests)

    def forget_requests(self):
        self.requests.clear()
        self._arrivals.clear()

    def respond(self, request):
        source = source_of(request)
        time.sleep(self.delay)
        fault = self.faults.get(source)
        if response := (fault(request) if callable(fault) else fault) or self._over_limit(request):
            return response
        if source.startswith("binance"):
            return self._binance(source, request.query)
        return self._bybit(request.query) if source == "bybit" else self._okx(request.query)

    def _over_limit(self, request):
        if self._arrivals is None:
            return None
        (allowed, seconds), arrivals = _RATE_LIMITS[source_of(request)], self._arrivals[source_of(request)]
        with self._counting:
            arrivals.extend([time.monotonic()] * weight_of(request))
            is_over = len(arrivals) > allowed and arrivals[-1] - arrivals[-allowed - 1] < seconds
        if is_over:
            self.throttled += 1
            return Response({"code": -1003, "msg": "Too many requests"}, 429, {"Retry-After": seconds})
        return None

    def _minutes(self, series, first_ms, last_ms, limit, newest=False, step=1):
        """The still-open minute is included."""
        last = min(int(last_ms) // 60_000, int(self.clock() // 60))
        found = []
        for minute in range(-(-int(first_ms) // (60_000 * step)) * step, last + 1, step)[:: -1 if newest else 1]:
            if len(found) == min(limit, self.page_cap):
                break
            if series(minute):
                found.append(minute)
        return sorted(found)

    def _binance(self, source, query):
        series = self.series.get((source, query["symbol"]))
        if not series:
            return Response({"code": -1121, "msg": "Invalid symbol."}, 400)
        limit, step = (
            min(int(query.get("limit", 500)), 1000 if source == "binance" else 1500),
            int(query["interval"][:-1]),
        )
        minutes = self._minutes(series, query["startTime"], query.get("endTime", 1e15), limit, step=step)
        return Response(f"[{','.join([self.binance_row(series, minute, step) for minute in minutes])}]".encode())

    def _bybit(self, query):
        series = self.series.get((f"bybit {query.get('category', 'linear')}", query["symbol"]))
        if not series or query["interval"] != "1":
            return Response({"retCode": 10001, "retMsg": "Not supported symbols", "result": {}})
        limit = min(int(query.get("limit", 200)), 1000)
        minutes = self._minutes(series, query["start"], query["end"], limit, self.keep_newest)
        rows = [[str(minute * 60_000), *map(str, series(minute)), "0"] for minute in reversed(minutes)]
        return Response({"retCode": 0, "retMsg": "OK", "result": {"list": rows}})

    def _okx(self, query):
        base, quote, *swap = query["instId"].split("-")
        series = self.series.get(("okx swap" if swap == ["SWAP"] else "okx spot", base + quote))
        if not series or query["bar"] != "1m":
            return Response({"code": "51001", "msg": "Instrument ID doesn't exist.", "data": []})
        limit = min(int(query.get("limit", 100)), 300)
        rows = []
        for minute in self._minutes(series, int(query["before"]) + 1, int(query["after"]) - 1, limit, self.keep_newest):
            *prices, volume = series(minute)
            volumes = (minute % 97, volume, 0) if swap else (volume, minute % 97, 0)  # contracts or quote beside it
            rows.append([*map(str, (minute * 60_000, *prices, *volumes)), str(int(minute < self.clock() // 60))])
        return Response({"code": "0", "msg": "", "data": rows[::-1]})


def _binance_row(series, minute, step):
    opens, highs, lows, closes, volumes = zip(*filter(None, map(series, range(minute, minute + step))), strict=True)
    cells = ",".join(f'"{value:.8f}"' for value in (opens[0], max(highs), min(lows), closes[-1], sum(volumes)))
    quote = f"{sum(volumes) * closes[-1]:.8f}"
    return f'[{minute * 60_000},{cells},{(minute + step) * 60_000 - 1},"{quote}",617,"{volumes[0]:.8f}","{quote}","0"]'
