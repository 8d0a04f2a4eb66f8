"""Everything that the report's answers rest on."""

from collections.abc import Sequence
from dataclasses import dataclass

from signal_veto.domain.plan import Plan
from signal_veto.domain.rules import Thresholds
from signal_veto.market.source import Source
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.statistics import MIN_TRADES
from signal_veto.store import coverage
from signal_veto.store.channels import Channels
from signal_veto.store.coverage import Changes, Scope, Undecided
from signal_veto.store.database import Database
from signal_veto.store.trades import Scored


@dataclass
class Evidence:
    scope: Scope
    plans: list[Plan]  # the user's comes first
    thresholds: Thresholds  # the home's
    channels: Channels
    sources: Sequence[Source]
    signals: list[Scored]  # oldest first
    undecided: list[Undecided]
    changes: Changes
    overall: ClosedTrades  # without the signals that repeat another, since a bot trades those once
    repeats: int
    by_channel: dict[str, ClosedTrades]  # with them, and for every channel, even one that has no trade
    compared: int  # channels in the whole home, so that picking out the luckiest one does not change its verdict

    @classmethod
    def gather(
        cls, db: Database, scope: Scope, plan: Plan, thresholds: Thresholds, sources: Sequence[Source]
    ) -> "Evidence":
        signals, undecided, channels = coverage.scored(db, scope), coverage.undecided(db, scope), Channels(db)
        names = sorted({each.channel for each in signals} | {each.channel for each in undecided})
        plans = plan.alternatives()
        closed_trades = ClosedTrades.of(signals, plans, {name: channels[name].thresholds(thresholds) for name in names})
        return cls(
            scope=scope,
            plans=plans,
            thresholds=thresholds,
            channels=channels,
            sources=sources,
            signals=signals,
            undecided=undecided,
            changes=coverage.changes(db),
            overall=closed_trades.where(~closed_trades.repeats),
            repeats=int(closed_trades.repeats.sum()),
            by_channel=dict.fromkeys(names, ClosedTrades.of([], plans, {})) | closed_trades.by_channel(),
            compared=max(1, coverage.channels_with_trades(db, at_least=MIN_TRADES)),
        )
