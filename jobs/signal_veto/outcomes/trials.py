"""Trying other settings: the one that did best on earlier trades is measured on later ones."""

from typing import NamedTuple, Protocol

import numpy as np

from signal_veto.domain.candles import Array
from signal_veto.domain.channel import Channel
from signal_veto.domain.plan import Plan
from signal_veto.domain.text import plain
from signal_veto.outcomes.evidence import Evidence, Trades
from signal_veto.outcomes.statistics import Interval


class Trial(NamedTuple):
    earlier: Trades
    later: Trades
    best: str | None  # in words. None if nothing did better than the user's own on the earlier trades.
    settings: dict[str, str]  # that choose it, by their names in Channel
    its_result: float  # on the later trades, as is the user's own
    own_result: float
    gain: float  # what counts for it
    interval: Interval | None  # of the gain for each trade

    @property
    def is_proven(self) -> bool:
        return bool(self.best and self.interval and self.interval.sign > 0)


class Topic(Protocol):
    """Something that the home sets, and that a channel may set for itself."""

    @property
    def subject(self) -> str: ...

    def is_set_by(self, channel: Channel) -> bool: ...

    def current(self, evidence: Evidence, channel: Channel) -> str:
        """What is set now, in words that can follow "keep"."""

    def trial(self, evidence: Evidence, channel: Channel, trades: Trades, compared: int) -> Trial | None:
        """None if there are too few trades."""


class Exits:
    subject = "plan"

    def is_set_by(self, channel: Channel) -> bool:
        return bool(channel.exits or channel.move_stop)

    def current(self, evidence: Evidence, channel: Channel) -> str:
        return "your plan"

    def plans(self, evidence: Evidence, channel: Channel) -> list[Plan]:
        """In the order of the trades' columns."""
        return [channel.plan(evidence.plan), *evidence.plan.standard_plans()]

    def trial(self, evidence: Evidence, channel: Channel, trades: Trades, compared: int) -> Trial | None:
        passed = trades.passed
        if not (parts := passed.split(passed.closed.max(axis=1))):
            return None
        earlier, later = parts
        best = int(earlier.results.mean(axis=0).round(9).argmax())  # the user's own wins a tie
        plan, gains = self.plans(evidence, channel)[best], later.results[:, best] - later.result
        return Trial(
            earlier,
            later,
            best=f'"{plan.name}"' if best else None,
            settings={"exits": plan.typed_shares, "move_stop": plan.move_stop},
            its_result=float(later.results[:, best].sum()),
            own_result=float(later.result.sum()),
            gain=float(gains.sum()),
            interval=later.interval(gains, compared),
        )


class Threshold(NamedTuple):
    side: str
    metric: str
    meaning: str
    setting: str  # as Thresholds and Channel name it
    no_veto: float
    decimals: int

    @property
    def subject(self) -> str:
        return f"{self.side} threshold"

    def is_set_by(self, channel: Channel) -> bool:
        return getattr(channel, self.setting) is not None

    def value(self, evidence: Evidence, channel: Channel) -> float:
        return float(getattr(channel.thresholds(evidence.thresholds), self.setting))

    def current(self, evidence: Evidence, channel: Channel) -> str:
        return f"your {self.subject} of {plain(self.value(evidence, channel))}%"

    def trades_among(self, trades: Trades) -> Trades:
        return trades.where(trades.short == (self.side == "SHORT"))

    def trial(self, evidence: Evidence, channel: Channel, trades: Trades, compared: int) -> Trial | None:
        trades, current = self.trades_among(trades), self.value(evidence, channel)
        if not (parts := trades.split(trades.closed[:, 0])):
            return None
        earlier, later = parts
        grid = np.quantile(earlier.metric, np.arange(1, 11) / 20).round(self.decimals).clip(max=100) + 0.0  # never -0
        candidates = [
            current,
            self.no_veto,
            *(each for each in grid.tolist() if (earlier.metric >= each).mean() >= 0.5),
        ]
        best = max(candidates, key=lambda each: round(_gains(earlier, current, each).sum(), 9))
        gains, changed = _gains(later, current, best), (later.metric >= best) != (later.metric >= current)
        # The interval allows for stops and targets, so it is taken on the trades' own results. Dropping one negates it.
        sign = 1 if best < current else -1
        interval = later.where(changed).interval(sign * gains[changed], compared)
        return Trial(
            earlier,
            later,
            best=None if best == current else self._in_words(best),
            settings={self.setting: plain(best)},
            its_result=float(later.result[later.metric >= best].sum()),
            own_result=float(later.result[later.metric >= current].sum()),
            gain=float(gains.sum()),
            interval=interval and interval.times(sign),
        )

    def _in_words(self, value: float) -> str:
        return f"no veto on {self.side}s" if value == self.no_veto else f"a {self.subject} of {plain(value)}%"


THRESHOLDS = (
    Threshold("SHORT", "range", "the mean size of its one-minute candles over 24 hours", "min_avg_range_pct", 0, 3),
    Threshold("LONG", "momentum", "its change in price over 24 hours", "min_momentum_pct", -100, 1),
)


def _gains(trades: Trades, current: float, other: float) -> Array:
    """What another threshold would add to each trade's result. Where trades lose anyway, dropping any saves that."""
    passes, would_pass, usual_loss = trades.metric >= current, trades.metric >= other, min(0, trades.result.mean())
    added, dropped = would_pass & ~passes, passes & ~would_pass
    return np.asarray(added * trades.result + dropped * (usual_loss - trades.result))
