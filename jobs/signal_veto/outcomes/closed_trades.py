"""Closed trades as columns, in the order that they closed."""

from collections.abc import Sequence
from sqlite3 import Row

import numpy as np

from signal_veto.domain.candles import Array
from signal_veto.domain.rules import Thresholds
from signal_veto.outcomes.statistics import Figures, figures


class ClosedTrades:
    def __init__(self, rows: Sequence[Row]) -> None:
        def column(name: str, kind: type = object) -> Array:
            return np.array([row[name] for row in rows], dtype=kind)

        self.result = column("pnl_pct", float)
        self.liquidated = column("liquidated", bool)
        self.published, self.closed = column("published_minute", int), column("exit_minute", int)
        self.channel, self.rule, self.outcome = column("channel"), column("rule"), column("outcome")
        self.sure_level, self.reviewed = column("sure_level"), column("review") == "accepted"
        self.followed = column("action") == "follow"
        self.short = column("direction") == "short"
        self.deciding_metric = np.where(self.short, column("avg_range_pct", float), column("momentum_24h_pct", float))
        self.every = np.ones(len(rows), dtype=bool)

    def figures(self, chosen: Array) -> Figures:
        return figures(self.result[chosen], int(self.liquidated[chosen].sum()))

    def followed_under(self, thresholds: Thresholds) -> Array:
        limits = np.where(self.short, thresholds.min_avg_range_pct, thresholds.min_momentum_pct)
        return np.asarray(self.deciding_metric >= limits)
