"""A folder of data.binance.vision files as a candle source."""

import io
import time
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np

from signal_veto.domain.candles import NO_CANDLES, Candles
from signal_veto.domain.outage import Hold, Outage
from signal_veto.domain.text import clip
from signal_veto.market.source import Loaded, Span

MAX_FILE_BYTES = 50_000_000  # a month is under 10 MB
UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Files:
    name = "files"
    market = None
    is_slow = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def note_slow(self) -> None:
        """A folder is always worth the wait."""

    def load(self, spans: Sequence[Span]) -> list[Loaded]:
        answers = {}
        has_files = cache(lambda symbol: any(self.folder.glob(f"{symbol}-1m-*")))
        # In order, so that each file is parsed once.
        for (symbol, days), group in groupby(sorted(set(spans)), lambda span: (span.symbol, span.days)):
            candles, hold = self._read_days(symbol, days)
            listed = not hold or has_files(symbol)
            answers.update({span: Loaded(candles.between(span.start, span.end), hold, listed) for span in group})
        return [answers[span] for span in spans]

    def _read_days(self, symbol: str, days: range) -> tuple[Candles, Hold | None]:
        runs: list[Candles] = []
        try:
            runs.extend(self._read_day(symbol, day) for day in days)
        except Outage as outage:
            return Candles.merged(runs), Hold(f"files {outage}", time.time() + 30)
        return Candles.merged(runs), None

    def _read_day(self, symbol: str, day: int) -> Candles:
        stem = day_stem(symbol, day)
        for name in (f"{stem}.csv", f"{stem}.zip", f"{stem[:-3]}.csv", f"{stem[:-3]}.zip"):
            path = self.folder / name
            try:
                if path.exists():
                    return _parse(path, path.stat().st_mtime_ns).between(day * 1440, (day + 1) * 1440)
            except UNREADABLE as error:
                cause = clip(str(error), 150)
                raise Outage(f"cannot read {path} as data.binance.vision candles ({cause}); replace it") from None
        raise Outage(f"lacks {stem}.csv or .zip, or that month's file, in {self.folder}; add it")


def day_stem(symbol: str, day: int) -> str:
    """The name of a Unix day's file, without its suffix."""
    return f"{symbol}-1m-{time.strftime('%Y-%m-%d', time.gmtime(day * 86400))}"


@lru_cache(maxsize=8)
def _parse(path: Path, _modified: int) -> Candles:
    _check_size(path.stat().st_size)
    return read_csv(unzip(path.read_bytes()) if path.suffix == ".zip" else path.read_bytes())


def read_csv(content: bytes) -> Candles:
    lines = [line for line in content.decode("utf-8-sig").splitlines() if line.strip(", \t")]
    if lines and not lines[0].lstrip('" ')[:1].isdigit():
        del lines[0]  # futures files have a header
    if not lines:
        return NO_CANDLES
    rows = np.loadtxt(lines, delimiter=",", quotechar='"', usecols=range(6), ndmin=2)
    rows[rows[:, 0] > 1e14, 0] /= 1000  # spot files count microseconds from 2025 on
    if not (rows[:, 0] > 1e12).all():
        raise ValueError("the first column must be Unix milliseconds or microseconds")
    return Candles.from_rows(rows)


def unzip(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".csv"):
                _check_size(member.file_size)
                return archive.read(member)
    raise ValueError("it holds no .csv file")


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
