"""What the user has set for one channel."""

from typing import NamedTuple

from signal_veto.domain.rules import Thresholds


class Channel(NamedTuple):
    """None means the home's setting, or no default."""

    name: str
    trade: bool = True
    min_avg_range_pct: float | None = None
    min_momentum_pct: float | None = None
    default_stop_pct: float | None = None
    default_target_pct: float | None = None

    def thresholds(self, home: Thresholds) -> Thresholds:
        return Thresholds(
            home.min_avg_range_pct if self.min_avg_range_pct is None else self.min_avg_range_pct,
            home.min_momentum_pct if self.min_momentum_pct is None else self.min_momentum_pct,
        )
