"""An honest test of the thresholds: chosen on earlier signals, measured only on later ones."""

from typing import NamedTuple

import numpy as np

from signal_veto.domain.candles import Array
from signal_veto.domain.rules import Thresholds
from signal_veto.outcomes.closed_trades import ClosedTrades

MIN_TRADES = 15  # on each side of the split
NO_VETO = Thresholds(0, -100)


class Tuning(NamedTuple):
    split_minute: int
    earlier: Array
    later: Array
    chosen: Thresholds


def tune(book: ClosedTrades, current: Thresholds) -> Tuning | None:
    if not len(book.result):
        return None
    split = int(np.sort(book.published)[len(book.published) * 2 // 3])
    # A trade still open at the split was not known then, so it belongs to neither side.
    earlier, later = book.closed < split, book.published >= split
    if min(earlier.sum(), later.sum()) < MIN_TRADES:
        return None
    chosen = Thresholds(
        _best(book, earlier & book.short, current.min_avg_range_pct, NO_VETO.min_avg_range_pct, decimals=4),
        _best(book, earlier & ~book.short, current.min_momentum_pct, NO_VETO.min_momentum_pct, decimals=2),
    )
    return Tuning(split, earlier, later, chosen)


def _best(book: ClosedTrades, chosen: Array, current: float, no_veto: float, decimals: int) -> float:
    """The candidate with the highest total. The current threshold wins a tie."""
    values, results = book.deciding_metric[chosen], book.result[chosen]
    if not len(values):
        return current
    grid = np.quantile(values, np.arange(1, 19) / 20).round(decimals).tolist()
    return float(max([current, no_veto, *grid], key=lambda limit: results[values >= limit].sum()))
