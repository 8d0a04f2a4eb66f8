"""An account that takes replayed signals by the bot's rules."""

import heapq
import math
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from signal_veto.domain.channel import Channel
from signal_veto.domain.plan import Plan
from signal_veto.domain.sizing import LOSS_WINDOW_SECONDS, NoSize, Size, Sizing
from signal_veto.domain.trade import Course, ending_under
from signal_veto.store.trades import Scored


class _Entry(NamedTuple):
    minute: int
    price: float
    scored: Scored
    course: Course


class _Exit(NamedTuple):
    """Of one share of a position. They sort in the order that they happen."""

    minute: int
    number: int
    symbol: str
    money: float
    margin: float
    whole_result: float | None  # on the last one


class Account:
    def __init__(
        self, start: float, sizing: Sizing, home_plan: Plan, channels: Mapping[str, Channel], signals: Sequence[Scored]
    ) -> None:
        """Run it through these signals, which are oldest first."""
        self.start = self.end = start
        self.balances: list[tuple[int, float]] = []  # the minute of each exit, and the wallet after it
        self.trades = self.open_trades = 0
        self.not_taken = Counter[str]()  # by cause

        self._sizing = sizing
        self._exits: list[_Exit] = []  # a heap of those to come
        self._numbers = count()
        self._busy: set[str] = set()  # symbols
        self._margin = 0.0
        self._lately_closed: deque[tuple[int, float]] = deque()

        entries = [
            _Entry(course.entry_minute, course.entry_price, each, course)
            for each in signals
            if (course := each.course) and course.entry_minute and course.entry_price
        ]
        for entry in sorted(entries, key=lambda entry: entry.minute):
            self._leave_before(entry.minute)
            channel = channels[entry.scored.channel]
            try:
                self._enter(entry, self._size(entry, channel.risk or 1), channel.plan(home_plan))
            except NoSize as cause:
                self.not_taken[str(cause)] += 1
        self._leave_before(math.inf)

    @property
    def worst_fall_pct(self) -> float:
        peak, worst = self.start, 0.0
        for _, balance in self.balances:
            peak = max(peak, balance)
            worst = max(worst, 1 - balance / peak)
        return 100 * worst

    def _size(self, entry: _Entry, risk: float) -> Size:
        signal = entry.scored.signal
        if not signal.symbol.endswith("USDT"):
            raise NoSize("it is not a USDT pair")
        if signal.symbol in self._busy:
            raise NoSize("its pair is busy with another signal")
        if len(self._busy) >= self._sizing.max_open_trades:
            raise NoSize("max_open_trades is reached")
        while self._lately_closed and self._lately_closed[0][0] < entry.minute - LOSS_WINDOW_SECONDS / 60:
            self._lately_closed.popleft()
        if self._sizing.has_lost_too_much(self.end, sum(result for _, result in self._lately_closed)):
            raise NoSize("the daily loss limit is reached")
        return self._sizing.size(self.end, self.end - self._margin, entry.price, signal.stoploss, risk)

    def _enter(self, entry: _Entry, size: Size, plan: Plan) -> None:
        signal, course = entry.scored.signal, entry.course
        self._busy.add(signal.symbol)
        self._margin += size.margin
        ending = ending_under(plan, course, signal)
        self.trades += 1
        self.open_trades += ending.outcome == "open"
        shares = plan.shares_of(len(signal.targets))[: ending.targets_hit]
        fills = list(zip(course.target_minutes, signal.targets, shares, strict=False))
        fills.append((ending.minute, ending.price, 1 - sum(shares)))
        result = 0.0
        for number, (minute, price, share) in enumerate(fills, 1):
            money = size.value * share * plan.result_pct(signal.side, entry.price, price) / 100
            result += money
            whole_result = result if number == len(fills) else None
            leaving = _Exit(minute, next(self._numbers), signal.symbol, money, size.margin * share, whole_result)
            heapq.heappush(self._exits, leaving)

    def _leave_before(self, minute: float) -> None:
        while self._exits and self._exits[0].minute < minute:
            leaving = heapq.heappop(self._exits)
            self.end += leaving.money
            self._margin -= leaving.margin
            self.balances.append((leaving.minute, self.end))
            if leaving.whole_result is not None:
                self._busy.remove(leaving.symbol)
                self._lately_closed.append((leaving.minute, leaving.whole_result))
