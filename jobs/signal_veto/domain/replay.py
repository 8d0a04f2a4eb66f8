"""What the price does to a signal: while it can be entered, and then through its trade."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from signal_veto.domain.candles import NO_CANDLES, Array, Candles, first_true
from signal_veto.domain.life import FollowUp
from signal_veto.domain.plan import STOP_MOVES, Plan
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import minute_of
from signal_veto.domain.trade import TIMEOUT_MINUTES, Course, Ending, liquidation_price
from signal_veto.domain.verdict import Blocked, Obstacle

MAX_HOLE_MINUTES = 60


class Hit(NamedTuple):
    cause: Blocked
    minute: int


def check_price(signal: Signal, last_close: float, since: Candles, now: float) -> Obstacle | None:
    """`since` holds the candles from the minute of publication on, the one that is still open included."""
    if hit := first_hit(signal, last_close, NO_CANDLES):
        return Obstacle(hit.cause, signal.published_at)
    hit = first_hit(signal, last_close, since.where(since.possible()))
    return Obstacle(hit.cause, min((hit.minute + 1) * 60, now)) if hit else None  # by then it had surely happened


def first_hit(signal: Signal, last_close: float, since: Candles) -> Hit | None:
    """When the stop or the first target was reached, after which the signal must not be entered.

    `last_close` is the close before these candles. One that is itself a hit is dated at the minute of publication.
    """
    start = minute_of(signal.published_at)
    # The highs and lows of the first minute may be from before the post, so only its newest price counts.
    highs, lows = (np.where(since.minutes == start, since.closes, prices) for prices in (since.highs, since.lows))
    # A SHORT's prices are negated, so that up is good for both directions.
    best, worst, closes = (
        np.append(last_close, prices) * signal.side for prices in (*(highs, lows)[:: signal.side], since.closes)
    )
    stop, target = signal.stoploss * signal.side, signal.targets[0] * signal.side
    if signal.entry_from and closes[0] >= target:  # it awaits a pull-back into its zone
        back = first_true(worst < target)
        best[:back] = -np.inf
        best[back : back + 1] = closes[back : back + 1]  # that candle's best may have come before its worst
    stopped, reached = first_true(worst <= stop), first_true(best >= target)
    if (index := min(stopped, reached)) == len(closes):
        return None
    return Hit("stop_hit" if stopped <= reached else "target_hit", int(since.minutes[index - 1]) if index else start)


@dataclass(slots=True)
class Replay:
    signal: Signal
    fresh_until: float
    last_close: float  # before publication
    follow_ups: list[FollowUp]  # oldest first. Each is obeyed from the minute after it.
    course: Course

    def advance(self, candles: Candles) -> None:
        """Go through the candles from the course's next minute on, as far as the first long hole."""
        course, candles = self.course, candles.where(candles.possible())
        missing_before = np.diff(candles.minutes, prepend=course.next_minute - 1) - 1
        candles = Candles(candles.table[:, : first_true(missing_before > MAX_HOLE_MINUTES)])
        if not len(candles):
            return
        course.next_minute = int(candles.minutes[-1]) + 1
        if course.entry_minute is None:
            self._enter(candles)
        course.last_close = candles.last_close
        if course.entry_minute and course.entry_price:
            self._hold(candles.between(course.entry_minute, math.inf), course.entry_minute, course.entry_price)

    def _enter(self, candles: Candles) -> None:
        signal, course = self.signal, self.course
        chances = [(math.ceil(self.fresh_until / 60) - 1, "no_fill")]  # each is the last minute, and why
        chances += [(minute_of(said.at), "taken_back") for said in self.follow_ups[:1]]
        if hit := first_hit(signal, course.last_close, candles):
            chances.append((hit.minute, hit.cause))
        last_chance, why_missed = min(chances)

        candles = candles.between(minute_of(signal.published_at) + 1, last_chance + 1)
        low, high = signal.entry_from or 0, signal.entry_to or math.inf
        index = first_true((candles.lows <= high) & (candles.highs >= low))
        if index < len(candles):
            last_chance, price = int(candles.minutes[index]), min(max(float(candles.opens[index]), low), high)
            if signal.side * signal.stoploss < signal.side * price < signal.side * signal.targets[0]:
                course.entry_minute, course.entry_price = last_chance, price
                return
            why_missed = "stop_hit" if signal.side * (price - signal.stoploss) <= 0 else "target_hit"
        if course.next_minute > last_chance:
            course.missed, course.next_minute = why_missed, last_chance + 1

    def _hold(self, candles: Candles, entry_minute: int, entry: float) -> None:
        # A SHORT's prices are negated, so that up is good for both directions.
        signal, course, minutes, side = self.signal, self.course, candles.minutes, self.signal.side
        best, worst = (prices * side for prices in (candles.highs, candles.lows)[::side])
        for target in signal.targets[len(course.target_minutes) :]:
            if (index := first_true((best >= target * side) & (minutes > entry_minute))) < len(minutes):
                course.target_minutes.append(int(minutes[index]))
        if signal.leverage and course.liquidation_minute is None:
            index = first_true(worst <= liquidation_price(signal, entry) * side)
            course.liquidation_minute = int(minutes[index]) if index < len(minutes) else None
        for move_stop in STOP_MOVES:
            if move_stop not in course.endings:
                stops = self._stops(minutes, move_stop, entry)
                if ending := self._ending(candles, entry_minute, stops, first_true(worst <= stops)):
                    course.endings[move_stop] = ending
        if course.is_over:
            course.next_minute = course.endings["never"].minute + 1

    def _stops(self, minutes: Array, move_stop: str, entry: float) -> Array:
        """The stop in each minute, negated for a SHORT. The plan and the channel both move it, and only tighter."""
        signal, posted = self.signal, self.signal.stoploss
        moves = [(minute_of(said.at), said.moved_stop(signal, self.last_close, posted)) for said in self.follow_ups]
        # Even shares leave at every target, so they have a step for each.
        for minute, step in zip(
            self.course.target_minutes, Plan("even", move_stop).exits(signal.targets), strict=False
        ):
            moves.append((minute, entry if step.then_stop == "entry" else step.then_stop or posted))
        stops = np.full(len(minutes), float(posted * signal.side))
        for minute, price in moves:
            stops[(minutes > minute) & (stops < price * signal.side)] = price * signal.side
        return stops

    def _ending(self, candles: Candles, entry_minute: int, stops: Array, stopped: int) -> Ending | None:
        """In one candle a close comes first, at the open; then the stop, the targets and the time limit."""
        signal, minutes, reached = self.signal, candles.minutes, self.course.target_minutes
        closed_at = next((minute_of(said.at) for said in self.follow_ups if said.action == "close"), math.inf)
        indexes = {
            "closed": first_true(minutes > closed_at),
            "stop": stopped,
            "target": first_true(minutes >= (reached[-1] if len(reached) == len(signal.targets) else math.inf)),
            "timeout": first_true(minutes >= entry_minute + TIMEOUT_MINUTES - 1),
        }
        outcome, index = min(indexes.items(), key=lambda item: item[1])
        if index == len(minutes):
            return None
        minute, opened = int(minutes[index]), candles.opens[index]
        stop = min(stops[index], opened * signal.side) if minute > entry_minute else stops[index]
        price = {
            "closed": opened,
            "stop": stop * signal.side,
            "target": signal.targets[-1],
            "timeout": candles.closes[index],
        }[outcome]
        last_counted = minute - 1 if outcome in ("closed", "stop") else minute
        return Ending(outcome, minute, float(price), sum(each <= last_counted for each in reached))
