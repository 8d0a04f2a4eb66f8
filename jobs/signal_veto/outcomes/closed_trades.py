"""Closed trades as columns, in the order that they closed."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signal_veto.domain.candles import Array
from signal_veto.domain.plan import Plan
from signal_veto.domain.rules import Check, Metrics, Thresholds, checks
from signal_veto.domain.trade import TradeResult, settle
from signal_veto.outcomes.statistics import MIN_TRADES, Figures, Interval, figures, mean_interval
from signal_veto.store.trades import Scored


@dataclass(slots=True)
class ClosedTrade:
    """One closed trade."""

    scored: Scored
    trades: list[TradeResult]  # under the user's plan, and then under each alternative
    check: Check  # by today's thresholds


@dataclass
class ClosedTrades:
    entries: Array
    channel: Array
    published: Array  # Unix minutes, as are the two below
    closed: Array
    closed_under_all: Array  # infinite while the trade is open under some plan
    results: Array  # a column for each plan
    liquidated: Array
    short: Array
    metric: Array
    followed: Array
    repeats: Array
    extremes: Array  # its results had it gone straight to the stop, and straight through its targets

    @classmethod
    def of(
        cls, signals: Sequence[Scored], plans: Sequence[Plan], thresholds: Mapping[str, Thresholds]
    ) -> "ClosedTrades":
        """`signals` are oldest first."""
        entries = []
        for each in signals:
            if each.course and (own := settle(each.course, each.signal, plans[0])).pnl_pct is not None:
                others = [settle(each.course, each.signal, plan) for plan in plans[1:]]
                check = checks(Metrics(each.metric, each.metric, 0), thresholds[each.channel])[each.signal.direction]
                entries.append(ClosedTrade(each, [own, *others], check))
        closed_trades = cls(
            entries=np.array(entries, dtype=object),
            channel=np.array([each.scored.channel for each in entries], dtype=object),
            published=np.array([each.scored.signal.published_at // 60 for each in entries]),
            closed=np.array([each.trades[0].exit_minute for each in entries], dtype=float),
            closed_under_all=np.array([max([t.exit_minute or math.inf for t in each.trades]) for each in entries]),
            results=np.array([[t.pnl_pct for t in each.trades] for each in entries], float).reshape(-1, len(plans)),
            liquidated=np.array([each.trades[0].liquidated for each in entries], dtype=bool),
            short=np.array([each.scored.signal.side < 0 for each in entries], dtype=bool),
            metric=np.array([each.scored.metric for each in entries]),
            followed=np.array([not each.check.fails for each in entries], dtype=bool),
            repeats=np.array(_repeats(entries), dtype=bool),
            extremes=np.array([_extremes(each, plans[0]) for each in entries]).reshape(-1, 2),
        )
        return closed_trades.where(closed_trades.closed.argsort(kind="stable"))

    def __len__(self) -> int:
        return len(self.entries)

    def where(self, chosen: Array) -> "ClosedTrades":
        return ClosedTrades(**{name: column[chosen] for name, column in vars(self).items()})

    def by_channel(self) -> dict[str, "ClosedTrades"]:
        indexes = defaultdict(list)
        for index, name in enumerate(self.channel):
            indexes[name].append(index)
        return {name: self.where(np.array(indexes[name])) for name in sorted(indexes)}

    @property
    def result(self) -> Array:
        return self.results[:, 0]

    @property
    def passed(self) -> "ClosedTrades":
        return self.where(self.followed)

    @property
    def vetoed(self) -> "ClosedTrades":
        return self.where(~self.followed)

    @property
    def figures(self) -> Figures:
        return figures(self.result, self.liquidated)

    def interval(self, values: Array, compared: int = 1) -> Interval | None:
        """For the mean of one value for each trade: its result, or what some change would add to that."""
        if not len(self):
            return None
        return mean_interval(values, self.published, tuple(self.extremes.mean(axis=0).tolist()), compared)

    def split(self, closed: Array) -> tuple["ClosedTrades", "ClosedTrades"] | None:
        """The earlier two thirds, to choose on, and the last third, to measure on. None if either is too small."""
        if not len(self):
            return None
        minute = np.sort(self.published)[len(self) * 2 // 3]
        # A trade that was still open at the split was not known then, so it belongs to neither side.
        earlier, later = self.where(closed < minute), self.where(self.published >= minute)
        return (earlier, later) if min(len(earlier), len(later)) >= MIN_TRADES else None


def _repeats(entries: Sequence[ClosedTrade]) -> list[bool]:
    """Imported history has no `duplicate` verdicts, so this finds the signals that would have had one."""
    fresh: dict[tuple[str, str, bool], list[Scored]] = defaultdict(list)
    found = []
    for each in entries:
        signal = each.scored.signal
        alike = fresh[signal.symbol, signal.direction, each.check.fails]
        alike[:] = [earlier for earlier in alike if earlier.fresh_until > signal.published_at]
        found.append(any(signal.has_levels_of(earlier.signal) for earlier in alike))
        if not found[-1]:
            alike.append(each.scored)
    return found


def _extremes(each: ClosedTrade, plan: Plan) -> list[float]:
    signal, entry = each.scored.signal, each.trades[0].entry_price or 0
    shares = plan.shares_of(len(signal.targets))
    best = sum(share * target for share, target in zip(shares, signal.targets, strict=False))
    return [plan.result_pct(signal.side, entry, price) for price in (signal.stoploss, best)]
