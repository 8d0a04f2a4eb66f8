"""The two vetoes. Nothing else decides a signal's action."""

from dataclasses import dataclass
from typing import Literal

from signal_veto.domain.text import plain

Action = Literal["follow", "skip"]
Rule = Literal["sleeping_coin_short", "knife_catching_long", "default"]


@dataclass(frozen=True, slots=True)
class Thresholds:
    min_avg_range_pct: float
    min_momentum_pct: float


@dataclass(frozen=True, slots=True)
class Metrics:
    avg_range_pct: float
    momentum_24h_pct: float
    candles_count: int


@dataclass(slots=True)
class Check:
    """One metric against its threshold."""

    metric: str
    value: float
    threshold: float
    decimals: int
    veto: Rule

    @property
    def fails(self) -> bool:
        return self.value < self.threshold

    @property
    def rule(self) -> Rule:
        return self.veto if self.fails else "default"

    @property
    def action(self) -> Action:
        return "skip" if self.fails else "follow"

    @property
    def shown(self) -> str:
        """The value rounded, with more decimals where rounding would hide its side of the threshold."""
        for decimals in range(self.decimals, 17):
            if self.same_side(rounded := round(self.value, decimals)):
                return f"{rounded:z.{decimals}f}"
        return plain(self.value)

    def same_side(self, number: float) -> bool:
        limit = self.threshold
        return (number < limit, number > limit) == (self.value < limit, self.value > limit)

    def sentence(self, direction: str) -> str:
        return f"{self.action.capitalize()} this {direction.upper()} by rule {self.rule}: {self}."

    def __str__(self) -> str:
        return f"{self.metric} {self.shown}% is {'below' if self.fails else 'not below'} {plain(self.threshold)}%"


def checks(metrics: Metrics, thresholds: Thresholds) -> dict[str, Check]:
    """The check that decides each direction."""
    return {
        "short": Check("avgRangePct", metrics.avg_range_pct, thresholds.min_avg_range_pct, 4, "sleeping_coin_short"),
        "long": Check(
            "momentum24hPct", metrics.momentum_24h_pct, thresholds.min_momentum_pct, 2, "knife_catching_long"
        ),
    }
