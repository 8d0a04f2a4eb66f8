"""The parts that a report is made of, which the terminal and the page each show in their own way."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from signal_veto.domain.candles import Array
from signal_veto.domain.times import iso
from signal_veto.home import Home
from signal_veto.outcomes.statistics import Interval


class Text(NamedTuple):
    words: str
    role: Literal["headline", "answer", "subheading", "plain", "note"] = "plain"


class Lines(NamedTuple):
    """To be copied as they are."""

    lines: list[str]


class Terms(NamedTuple):
    meanings: dict[str, str]


class Bar(NamedTuple):
    value: float
    interval: Interval | None = None


class TableRow(NamedTuple):
    cells: tuple[str, ...]
    bar: Bar | None = None
    is_marked: bool = False


@dataclass
class Table:
    header: tuple[str, ...]
    rows: list[TableRow]
    labels: int = 1  # how many columns hold words; the rest hold numbers
    bar_after: int | None = None  # a column's index. Only the page has bars.
    per_line: int | None = None  # on a phone each row becomes a card, with this many cells on a line


class Curves(NamedTuple):
    """Wallets over time, for the page only."""

    minutes: Array
    balances: dict[str, Array]


Block = Text | Lines | Terms | Table | Curves


@dataclass
class Section:
    name: str  # in links
    title: str
    answer: list[Block]
    details_title: str = ""
    details: list[Block] = field(default_factory=list)  # folded on the page, and printed with --full
    figures: dict[str, object] = field(default_factory=dict)  # its part of --json


class Report(NamedTuple):
    signals: str  # how many, whose and when
    plan: str
    warning: str | None
    sections: list[Section]  # those that have something to say
    figures: dict[str, object]


def signed(number: float | None, decimals: int = 2) -> str:
    """What rounds to zero has no sign."""
    if number is None:
        return "-"
    return f"{number:+,.{decimals}f}" if round(number, decimals) else f"{0:.{decimals}f}"


def dollars(amount: float) -> str:
    sign = "-" if round(amount, 2) < 0 else ""
    return f"{sign}${abs(amount):,.{2 if abs(amount) < 100 else 0}f}".removesuffix(".00")


def spanning(interval: Interval | None, decimals: int = 2) -> str:
    return f"{signed(interval.low, decimals)} to {signed(interval.high, decimals)}" if interval else "too few trades"


def on_luck(interval: Interval | None) -> str:
    """The end of a sentence that gives a result."""
    if not interval:
        return "but there are too few trades to test that"
    return "which is more than luck explains" if interval.sign else "which could be luck"


def rate(count: float, total: float) -> str:
    return f"{count / total:.0%}" if total else "-"


def day_of(seconds: float) -> str:
    return iso(seconds)[:10]


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def channel_command(home: Home, name: str, *options: str) -> str:
    if name.startswith("-"):
        return f"{home.command(shlex.join(['channel', *options]))} -- {shlex.quote(name)}"
    return home.command(shlex.join(["channel", name, *options]))


def commands(lines: list[str], most: int) -> tuple[list[Block], list[Block]]:
    """For the answer, and for the details, which hold them instead if they are more than `most`."""
    if len(lines) > most:
        return [Text(f"The details list the {len(lines)} commands for this.")], [Lines(lines)]
    return [Lines(lines)] if lines else [], []
