"""Times. Inside the program they are Unix seconds; a candle is named by its Unix minute."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from signal_veto.domain.text import quoted

MAX_SECONDS_AHEAD = 5 * 60

_UNIX = re.compile(r"[0-9]+(\.[0-9]*)?")
_DATE_ONLY = re.compile(r"\d{4}-?\d\d-?\d\d(Z|[+-]\d\d(:?\d\d)?)?")
_FRACTION_OF_AN_HOUR = re.compile(r"[Tt ]\d\d(:\d\d)?[.,]")  # the library reads 11.30 as 11:00:00.3
_UTC_SUFFIX = re.compile(r" ?(UTC|GMT|Z)$")
_EARLIEST, _LATEST = 1_230_768_000, 32_503_680_000  # the years 2009 and 3000


class Moment(NamedTuple):
    seconds: float
    has_zone: bool


@lru_cache(maxsize=1024)
def read_time(text: str) -> Moment:
    """ISO 8601, or Unix seconds or milliseconds. A time without a zone is read as UTC."""
    advice = "write ISO 8601 such as 2026-01-13T11:30:03Z, or Unix seconds"
    if _DATE_ONLY.fullmatch(text):
        raise ValueError(f"{quoted(text)} has no time of day; {advice}")
    if _UNIX.fullmatch(text):
        number = float(text)
        moment = Moment(number / 1000 if number > 1e11 else number, True)
    else:
        try:
            if _FRACTION_OF_AN_HOUR.search(text):
                raise ValueError
            parsed = datetime.fromisoformat(_UTC_SUFFIX.sub("Z", text.upper()))
        except ValueError:
            raise ValueError(f"{quoted(text)} is not a time; {advice}") from None
        moment = Moment(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp(), parsed.tzinfo is not None)
    if not _EARLIEST <= moment.seconds < _LATEST:
        raise ValueError(f"{quoted(text)} is not a time when coins were traded; {advice}")
    return moment


def check_against_clock(moment: Moment, received_at: float) -> None:
    ahead = moment.seconds - received_at
    if not moment.has_zone and 20 * 60 < abs(ahead) <= 14 * 3600 + 60:
        raise ValueError(
            f"it has no time zone and is {duration(abs(ahead))} from the time of the insert, "
            "so it is probably local time; add Z or an offset such as +03:00"
        )
    if ahead > MAX_SECONDS_AHEAD:
        raise ValueError(
            f"{iso(moment.seconds)} is {duration(ahead)} after the insert; "
            "write the time of the post with its zone, or leave it out"
        )


def iso(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def from_iso(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def minute_of(seconds: float) -> int:
    return int(seconds // 60)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
