"""The report's plots, as PNG data URIs, which stay small however many trades there are."""

import base64
import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from signal_veto.domain.rules import Thresholds
from signal_veto.outcomes.closed_trades import ClosedTrades

# Told apart by shape too, for colour-blind readers.
_OUTCOMES = {"target": ("#0b7a55", "o"), "stop": ("#d1495b", "x"), "timeout": ("#7a7f87", "s")}


def equity_curves(book: ClosedTrades) -> str:
    figure, (axes,) = _figure(1)
    first, last = book.published.min(), book.closed.max()
    for label, chosen, colour in (("every signal", book.every, "#8a9099"), ("followed only", book.followed, "#1f5fbf")):
        minutes = np.concatenate([[first], book.closed[chosen], [last + (last - first) // 40]])  # so the end shows
        equity = np.concatenate([[0], book.result[chosen], [0]]).cumsum()
        axes.step(minutes.astype("datetime64[m]"), equity, where="post", label=label, color=colour, linewidth=1.8)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    axes.set_ylabel("total result, %")
    axes.legend(frameon=False)
    return _data_uri(figure)


def against_thresholds(book: ClosedTrades, thresholds: Thresholds) -> str:
    figure, panels = _figure(2)
    sides = (
        ("SHORTs", "avgRangePct", book.short, thresholds.min_avg_range_pct),
        ("LONGs", "momentum24hPct", ~book.short, thresholds.min_momentum_pct),
    )
    crowded = len(book.result) > 500
    for axes, (name, metric, chosen, threshold) in zip(panels, sides, strict=True):
        for outcome, (colour, marker) in _OUTCOMES.items():
            dots = chosen & (book.outcome == outcome)
            look = {"s": 7, "alpha": 0.4, "linewidths": 0.7} if crowded else {"s": 28, "alpha": 0.85}
            axes.scatter(book.deciding_metric[dots], book.result[dots], c=colour, marker=marker, label=outcome, **look)  # type: ignore[arg-type]
        axes.axvline(threshold, color="#20242a", linestyle="--", linewidth=1)
        left, right = axes.get_xlim()
        left = min(left, threshold - 0.1 * (right - left))
        axes.axvspan(left, threshold, color="#f3e6c4", alpha=0.55, zorder=0, label="vetoed")
        axes.set(title=f"{name} ({chosen.sum():,})", xlabel=f"{metric}, %", ylabel="result, %", xlim=(left, right))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return _data_uri(figure)


def _figure(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    panels = [figure.add_subplot(1, count, number + 1) for number in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.axhline(0, color="#c9cdd3", linewidth=0.8, zorder=1)
    return figure, panels


def _data_uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=160, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
