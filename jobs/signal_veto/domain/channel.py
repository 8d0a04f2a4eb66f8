"""What the user has set for one channel."""

from typing import NamedTuple

from signal_veto.domain.plan import Plan, read_shares
from signal_veto.domain.rules import Thresholds


class Channel(NamedTuple):
    """None means the home's setting, or no default."""

    name: str
    trade: bool = True
    min_avg_range_pct: float | None = None
    min_momentum_pct: float | None = None
    default_stop_pct: float | None = None
    default_target_pct: float | None = None
    exits: str | None = None  # as typed, like VETO_EXITS
    move_stop: str | None = None
    risk: float | None = None  # its share of the usual risk
    model_reads: bool = False

    def plan(self, home: Plan) -> Plan:
        return home._replace(
            shares=read_shares(self.exits) if self.exits else home.shares, move_stop=self.move_stop or home.move_stop
        )

    def thresholds(self, home: Thresholds) -> Thresholds:
        return Thresholds(
            home.min_avg_range_pct if self.min_avg_range_pct is None else self.min_avg_range_pct,
            home.min_momentum_pct if self.min_momentum_pct is None else self.min_momentum_pct,
        )
