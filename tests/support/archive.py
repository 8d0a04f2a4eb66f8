"""data.binance.vision on a loopback port."""

import calendar
import io
import re
import time
import zipfile
from functools import lru_cache
from urllib.parse import unquote

from support.server import Response, Server

_PATH = re.compile(r"/data/(spot|futures/um)/(daily|monthly)/klines/(.+)/1m/(\3-1m-(\d{4})-(\d\d)(?:-(\d\d))?)\.zip")
_HEADER = "open_time,open,high,low,close,volume,close_time,quote_volume,count,taker_volume,taker_quote_volume,ignore\n"
_MISSING = Response(b"<Error><Code>NoSuchKey</Code></Error>", 404)


class Archive(Server):
    """Serves the series of a loopback Exchange, with a file for each day and month that has ended and has candles."""

    def __init__(self, exchange, delay=0, files=None):
        super().__init__()
        self.exchange, self.delay = exchange, delay
        self.fault = None  # a Response, or a function from the request to one or to None
        self._files = {} if files is None else files

    def respond(self, request):
        time.sleep(self.delay)
        if response := self.fault(request) if callable(self.fault) else self.fault:
            return response
        return self._made(unquote(request.path))

    def prepare(self, symbol, minutes):
        """Make the spot files that hold these minutes now, so that no benchmark waits for that."""
        for minute in minutes:
            for period, pattern in (("daily", "%Y-%m-%d"), ("monthly", "%Y-%m")):
                date = time.strftime(pattern, time.gmtime(minute * 60))
                self._made(f"/data/spot/{period}/klines/{symbol}/1m/{symbol}-1m-{date}.zip")

    def _made(self, path):
        if path not in self._files:
            self._files[path] = self._file(path)
        return self._files[path]

    def _file(self, path):
        match = _PATH.fullmatch(path)
        if not match or (match[2] == "daily") != bool(match[7]):
            return _MISSING
        folder, _, symbol, stem, year, month, day = match.groups()
        series = self.exchange.series.get(("binance" if folder == "spot" else "binance-futures", symbol))
        start = calendar.timegm((int(year), int(month), int(day or 1), 0, 0, 0)) // 60
        end = start + 1440 * (1 if day else calendar.monthrange(int(year), int(month))[1])
        if not series or end * 60 > time.time():
            return _MISSING
        unit = 60_000_000 if folder == "spot" and year >= "2025" else 60_000
        rows = _rows(series, start, end, unit)
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
            file.writestr(f"{stem}.csv", ("" if folder == "spot" else _HEADER) + rows)
        return Response(content.getvalue()) if rows else _MISSING


@lru_cache(maxsize=64)  # a benchmark lists one month under many symbols
def _rows(series, start, end, unit):
    return "".join(
        f"{minute * unit},{','.join([f'{value:.8f}' for value in candle])},{(minute + 1) * unit - 1},0,617,0,0,0\n"
        for minute in range(start, end)
        if (candle := series(minute))
    )
