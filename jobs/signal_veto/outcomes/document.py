"""The parts that a report is made of, which the terminal and the page each show in their own way."""

import shlex
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from signal_veto.domain.candles import Array
from signal_veto.domain.times import iso
from signal_veto.outcomes.statistics import Interval


class Text(NamedTuple):
    words: str
    role: Literal["finding", "answer", "subheading", "plain", "note"] = "plain"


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
    break_at: int | None = None  # in a terminal, the columns from here on make a second table
    per_line: int | None = None  # on a phone each row becomes a card, with this many cells on a line


class Curves(NamedTuple):
    """Running totals, for the page only."""

    caption: str
    minutes: Array
    totals: dict[str, Array]


class Folded(NamedTuple):
    """On the page, it is closed until the reader opens it."""

    title: str
    blocks: "list[Block]"
    is_in_terminal: bool = False


Block = Text | Lines | Terms | Table | Curves | Folded


class Section(NamedTuple):
    title: str
    blocks: list[Block]


@dataclass
class Report:
    facts: dict[str, str]  # the period, the plan and when it was made
    warning: str | None
    sections: list[Section] = field(default_factory=list)


def signed(points: float | None, decimals: int = 2) -> str:
    """What rounds to zero has no sign."""
    if points is None:
        return "-"
    return f"{points:+,.{decimals}f}" if round(points, decimals) else f"{0:.{decimals}f}"


def spanning(interval: Interval | None, decimals: int = 2) -> str:
    return f"{signed(interval.low, decimals)} to {signed(interval.high, decimals)}" if interval else "too few trades"


def rate(count: float, total: float) -> str:
    return f"{count / total:.0%}" if total else "-"


def day_of(seconds: float) -> str:
    return iso(seconds)[:10]


def channel_command(name: str, option: str) -> str:
    words = [option, "--", name] if name.startswith("-") else [name, option]
    return shlex.join(["signal-veto", "channel", *words])
