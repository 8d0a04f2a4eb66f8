"""A call that was read from a post: as an inbox row, and beside a signal that is there already."""

import re
from contextlib import suppress
from functools import lru_cache

from signal_veto.domain.fast_json import to_json
from signal_veto.domain.prices import price_readings, read_targets
from signal_veto.domain.signal import read_direction
from signal_veto.domain.symbols import read_symbol, spellings, split_symbol
from signal_veto.domain.text import plain
from signal_veto.posts.reader import read
from signal_veto.posts.readings import Call, Reading
from signal_veto.store.posts import KnownSignal

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*[kK]?")
_MULTIPLIER = re.compile(r"^1(?:000+|M)(?=\D)|(?<=\D)1000+$")


def columns_of(call: Call) -> dict[str, object]:
    return {
        "symbol": call.symbol,
        "direction": call.direction,
        "targets": to_json(call.targets).decode() if call.targets else None,
        "stoploss": call.stoploss,
        "entry_from": call.entry_from,
        "entry_to": call.entry_to,
        "leverage": call.leverage and plain(call.leverage),
    }


@lru_cache(maxsize=1024)
def coins_of(symbol: str) -> frozenset[str]:
    """What its coin may be called. A channel that trades 1000PEPE goes on to speak of PEPE."""
    return frozenset(_MULTIPLIER.sub("", split_symbol(each)[0]) for each in spellings(symbol))


def is_on(signal: KnownSignal, symbol: str) -> bool:
    with suppress(ValueError):
        return not coins_of(read_symbol(signal.symbol)).isdisjoint(coins_of(symbol))
    return False


def same_levels(call: Call, other: Reading) -> bool:
    return isinstance(other, Call) and _levels(call) == _levels(other)


def repeats(call: Call, signal: KnownSignal) -> bool:
    """Whether it is that trade again. A repost may leave out the far targets, or show a stop that has been moved.

    One without a stop may be a notice of any one target.
    """
    with suppress(ValueError):
        targets = read_targets(signal.targets)[: 1 if call.stoploss else None]
        known = {price for readings in targets for prices in readings for price in prices}
        return _is_same_trade(call, signal) and any(known.intersection(price_readings(each)) for each in call.targets)
    return False


def tightens(call: Call, signal: KnownSignal) -> bool:
    if not (call.stoploss and _is_same_trade(call, signal)):
        return False
    side = 1 if call.direction == "long" else -1
    # Of a price's two readings, which are 1000x apart, the nearest pair is meant.
    pairs = [(new, old) for new in price_readings(call.stoploss) for old in price_readings(signal.stoploss)]
    new, old = min(pairs, key=lambda pair: max(pair) / min(pair), default=(side, 0))
    return side * (new - old) > 0


def with_stop_changed(before: str, after: str) -> Call | None:
    """If the stop is the one number that has changed. A stop that has reached the entry makes a post unreadable."""
    call, old, new = read(before), _NUMBER.findall(before), _NUMBER.findall(after)
    changes = [pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]]
    if isinstance(call, Call) and len(old) == len(new) and len(changes) == 1:
        was, now = changes[0]
        if set(price_readings(was)) & set(price_readings(call.stoploss or "")):
            return call._replace(stoploss=now)
    return None


def _is_same_trade(call: Call, signal: KnownSignal) -> bool:
    with suppress(ValueError):
        return is_on(signal, call.symbol) and read_direction(signal.direction) == call.direction
    return False


def _levels(call: Call) -> list[object]:
    typed = (call.entry_from, call.entry_to, call.stoploss, *call.targets)
    return [call.symbol, call.direction, call.leverage, *(price_readings(price or "")[-1:] for price in typed)]
