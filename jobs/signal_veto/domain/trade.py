"""What the price did after a signal, and the trade that a plan makes of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from signal_veto.domain.plan import STOP_MOVES, Plan
from signal_veto.domain.signal import Signal
from signal_veto.domain.sizing import risk_distance

TIMEOUT_MINUTES = 30 * 1440
OUTCOMES = ("target", "stop", "closed", "timeout", "missed", "open")
WHY_MISSED = {
    "no_fill": "the price did not come into the entry zone in time",
    "stop_hit": "the stop was reached first",
    "target_hit": "the first target was reached first",
    "taken_back": "it was cancelled or closed, or its stop was moved, first",
}


class Ending(NamedTuple):
    outcome: str
    minute: int
    price: float
    targets_hit: int


@dataclass(slots=True)
class Course:
    """All that any plan needs to know of the candles, so that another plan needs none. A replay resumes from it."""

    next_minute: int
    last_close: float  # the one before next_minute, until it is over
    missed: str | None = None  # one of WHY_MISSED
    entry_minute: int | None = None
    entry_price: float | None = None
    target_minutes: list[int] = field(default_factory=list)
    liquidation_minute: int | None = None
    endings: dict[str, Ending] = field(default_factory=dict)  # if held for every target, by way of moving the stop

    @property
    def is_over(self) -> bool:
        return bool(self.missed) or len(self.endings) == len(STOP_MOVES)


class TradeResult(NamedTuple):
    outcome: str
    entry_minute: int | None = None
    entry_price: float | None = None
    exit_minute: int | None = None
    exit_price: float | None = None  # the weighted mean of its exits
    pnl_pct: float | None = None
    liquidated: bool = False
    targets_hit: int = 0


def liquidation_price(signal: Signal, entry: float) -> float:
    return entry - signal.side * entry / (signal.leverage or 1)


def settle(course: Course, signal: Signal, plan: Plan) -> TradeResult:
    entry = course.entry_price
    if entry is None:
        return TradeResult("missed" if course.missed else "open")
    ending = ending_under(plan, course, signal)
    is_liquidated, hit = _is_liquidated(course, signal, entry, ending), ending.targets_hit
    if ending.outcome == "open":
        return TradeResult("open", course.entry_minute, entry, liquidated=is_liquidated, targets_hit=hit)
    price = mean_exit(plan, signal, ending)
    result = plan.result_pct(signal.side, entry, price)
    return TradeResult(ending.outcome, course.entry_minute, entry, ending.minute, price, result, is_liquidated, hit)


def ending_under(plan: Plan, course: Course, signal: Signal) -> Ending:
    """How the last share of an entered trade left. If it has not, the ending is `open`, at the last price."""
    ending = course.endings.get(plan.move_stop) or Ending(
        "open", course.next_minute - 1, course.last_close, len(course.target_minutes)
    )
    steps = len(plan.shares_of(len(signal.targets)))
    if ending.targets_hit >= steps:
        return Ending("target", course.target_minutes[steps - 1], signal.targets[steps - 1], steps)
    return ending


def mean_exit(plan: Plan, signal: Signal, ending: Ending) -> float:
    price = ending.price
    for share, target in zip(plan.shares_of(len(signal.targets))[: ending.targets_hit], signal.targets, strict=False):
        price += share * (target - ending.price)
    return price


def result_r(plan: Plan, signal: Signal, entry: float, exit_price: float) -> float:
    """After costs, in units of what the trade risked. The view `outcomes` works out `pnl_r` in the same way."""
    return plan.result_pct(signal.side, entry, exit_price) / (100 * risk_distance(entry, signal.stoploss))


def _is_liquidated(course: Course, signal: Signal, entry: float, ending: Ending) -> bool:
    if course.liquidation_minute == ending.minute and ending.outcome in ("stop", "closed"):
        # What the candle did after the exit is not this trade's.
        return signal.side * (ending.price - liquidation_price(signal, entry)) <= 0
    return course.liquidation_minute is not None and course.liquidation_minute <= ending.minute
