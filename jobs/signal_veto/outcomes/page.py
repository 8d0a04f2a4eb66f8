"""The report as one HTML page that needs no network. Charts stretch, and their text does not, so it suits a phone."""

import re
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from signal_veto.domain.text import printable
from signal_veto.outcomes.document import Curves, Report, Table, day_of, signed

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
    return environment.from_string(source, helpers).render(report=report)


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
    every = np.concatenate([[0], *curves.totals.values()])
    least, most = every.min(), max(every.max(), every.min() + 1)
    magnitude = 10 ** np.floor(np.log10((most - least) / 4))
    step = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude >= (most - least) / 5)
    levels = step * np.arange(np.ceil(least / step), np.floor(most / step) + 1)
    across = np.linspace(0, 100, len(curves.minutes))

    def down(points: Any) -> Any:
        return 100 * (most - points) / (most - least)

    return {
        "levels": [(signed(level, 0 if step >= 1 else 1), round(down(level), 2), not level) for level in levels],
        "lines": [
            (
                name,
                signed(totals[-1], 1),
                " ".join(f"{x:.2f},{y:.2f}" for x, y in zip(across, down(totals), strict=True)),
            )
            for name, totals in curves.totals.items()
        ],
        "days": [day_of(60 * curves.minutes[index]) for index in (0, len(across) // 2, -1)],
    }
