"""The report as one HTML page that needs no network. Charts stretch, and their text does not, so it suits a phone."""

import re
import time
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from signal_veto.domain.text import printable
from signal_veto.domain.times import iso
from signal_veto.outcomes.document import Curves, Report, Table, day_of, dollars

_COMMAND = re.compile(r"`(signal-veto [^`]*)`")


def render_page(report: Report) -> str:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    helpers = {"kind": _kind, "bars": _bars, "chart": _chart, "split_at_commands": _COMMAND.split}
    return environment.from_string(source, helpers).render(
        report=report, made_at=iso(time.time())[:16].replace("T", " ")
    )


def _kind(block: object) -> str:
    return type(block).__name__


def _bars(table: Table) -> list[dict[str, float] | None]:
    """Each row's marks in percent of the width, on one scale for the whole table."""
    ends = [0, *(end for row in table.rows if row.bar for end in row.bar.interval or [row.bar.value])]
    least, width = min(ends), max(ends) - min(ends) or 1
    marks: list[dict[str, float] | None] = []
    for bar in (row.bar for row in table.rows):
        if bar:
            low, high = bar.interval or sorted((0, bar.value))
            places = {"zero": 0, "low": low, "high": high, "value": bar.value}
            marks.append({name: round(100 * (place - least) / width, 1) for name, place in places.items()})
        else:
            marks.append(None)
    return marks


def _chart(curves: Curves) -> dict[str, Any]:
    """Places are in percent of the width and height."""
    every = np.concatenate(list(curves.balances.values()))
    start = every[0]
    least, most = min(every.min(), start * 0.99), max(every.max(), start * 1.01)
    magnitude = 10 ** np.floor(np.log10((most - least) / 4))
    step = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude >= (most - least) / 5)
    levels = step * np.arange(np.ceil(least / step), np.floor(most / step) + 1)
    across = np.linspace(0, 100, len(curves.minutes))

    def down(balance: Any) -> Any:
        return np.round(100 * (most - balance) / (most - least), 2)

    return {
        "levels": [(dollars(level), down(level)) for level in levels],
        "label_width": max(len(dollars(level)) for level in levels),
        "start": down(start),
        "lines": {
            name: " ".join(f"{x:.1f},{y}" for x, y in zip(across, down(balances), strict=True))
            for name, balances in curves.balances.items()
        },
        "days": [day_of(60 * curves.minutes[index]) for index in (0, -1)],
    }
