"""Making a trade of a post's numbers. Each way to read them is tried, and exactly one must stand in order."""

import re
from itertools import pairwise, product
from typing import NamedTuple

from signal_veto.domain.prices import MAX_TARGETS, price_readings
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.text import clip

Prices = tuple[str, ...]

_ANOTHER_WAY = re.compile(r"[ ,]|\|\d\d?\|")
COUNT = re.compile(r"\d|1[0-5]")
_MAX_SPREAD = 8  # from the stop to any other price


class Levels(NamedTuple):
    direction: str
    entry: Prices  # lowest first
    targets: Prices
    stop: str


def read_prices(entry: list[str], targets: list[str], stops: list[str], entry_is_labelled: bool) -> Levels:
    if len(entry) + len(targets) + len(stops) > 3 * MAX_TARGETS:
        raise BadSignal("it has too many prices")
    try:
        return _only_reading(entry, targets, stops, entry_is_labelled)
    except BadSignal:
        entry, targets, stops = _without_counts(entry, targets, stops)
        if not (targets and stops):
            raise
    return _only_reading(entry, targets, stops, entry_is_labelled)


def _without_counts(entry: list[str], targets: list[str], stops: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Without the small whole numbers that are nowhere near a price, as in "TP 2: close half" or "3 parts"."""
    prices = [number for number in (*entry, *targets, *stops) if not COUNT.fullmatch(number)]

    def kept(numbers: list[str]) -> list[str]:
        return [number for number in numbers if number in prices or any(is_near(number, each, 1.5) for each in prices)]

    return kept(entry), kept(targets), kept(stops)


def _only_reading(entry: list[str], targets: list[str], stops: list[str], entry_is_labelled: bool) -> Levels:
    commas_separate = "," not in stops[0]
    entries = _ways(entry, commas_separate)
    if not entry_is_labelled and not any(is_near(price, stops[-1], 3) for way in entries for price in way):
        entries = [()]  # as in "LONG for 950$": an amount, not a price
    readings, faults = set(), []
    for zone, goals, stop in product(entries, _ways(targets, commas_separate), _ways(stops, commas_separate=False)):
        for stop_value in price_readings(stop[0]) or (1.0,):
            try:
                readings.add(_ordered(zone, goals, stop, stop_value))
            except BadSignal as fault:
                faults.append(fault)
    if len(readings) > 1:
        raise BadSignal("its prices can be read in more than one way")
    if not readings:
        raise faults[-1]
    return readings.pop()


def _ways(numbers: list[str], commas_separate: bool) -> list[Prices]:
    """With and without list numbers, and with spaces and commas inside prices or between them."""
    if not _ANOTHER_WAY.search("|".join(["", *numbers, ""])):
        return [tuple(numbers)]
    split = tuple(part for number in numbers for part in _split(number, commas_separate))
    ways = [split, tuple(numbers)]
    return list(dict.fromkeys([*ways, *map(_without_list_numbers, ways)]))


def _split(number: str, commas_separate: bool) -> list[str]:
    if " " in number:
        return number.split()
    parts = number.split(",")
    if len(parts) > 1 and (not price_readings(number) or (commas_separate and is_near(parts[0], parts[-1], 1.5))):
        return parts
    return [number]


def _without_list_numbers(numbers: Prices) -> Prices:
    prices: list[str] = []
    rest = iter(numbers)
    for number in rest:
        prices.append(next(rest, number) if number == str(len(prices) + 1) else number)
    return tuple(prices)


def is_near(one: str, other: str, factor: float) -> bool:
    return any(1 / factor < a / b < factor for a in price_readings(one) for b in price_readings(other))


def _ordered(entry: Prices, targets: Prices, stops: Prices, stop: float) -> Levels:
    """The reading, if the prices stand in an order that a trade can have."""
    if len(set(map(price_readings, stops))) > 1:
        raise BadSignal(f"it has several stops: {clip(', '.join(stops), 80)}")
    stop = _value(stops[0], stop)
    goals = [_value(price, stop) for price in targets]
    zone = sorted((_value(price, stop), price) for price in entry)
    side = 1 if goals[0] > stop else -1
    if any(side * (later - earlier) < 0 for earlier, later in pairwise(goals)) or goals[0] == stop:
        raise BadSignal(f"its targets do not lead away from the stop, in order: {clip(', '.join(targets), 120)}")
    if zone:
        best, worst = (zone[0][0], zone[-1][0])[::side]
        if not (side * stop < side * worst < side * goals[:3][-1] and side * best < side * goals[0]):
            raise BadSignal(f"its entry, {clip(' - '.join(entry), 80)}, is not between the stop and the targets")
        if side * best <= side * stop and not 0.9 < best / stop < 1.1:
            raise BadSignal(f"its entry, {clip(' - '.join(entry), 80)}, reaches far past the stop")
    edges = (zone[0][1], zone[-1][1]) if zone else ()
    return Levels("long" if side > 0 else "short", edges, targets, stops[0])


def _value(price: str, stop: float) -> float:
    """Of a price's readings, the one that fits the stop."""
    readings = price_readings(price)
    if not readings or (price[0] == "0" and price[1:2].isdigit()):
        raise BadSignal(f"{clip(price, 40)} is not a price")
    for reading in readings:
        if 1 / _MAX_SPREAD < reading / stop < _MAX_SPREAD:
            return reading
    raise BadSignal(f"{clip(price, 40)} is far from the other prices")
