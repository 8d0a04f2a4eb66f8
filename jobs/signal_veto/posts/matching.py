"""Which of a channel's signals a post means: those that an order is for, and those that a call repeats."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from signal_veto.domain.prices import price_readings, read_targets
from signal_veto.domain.signal import read_direction
from signal_veto.domain.symbols import read_symbol, spellings, split_symbol
from signal_veto.posts.readings import Call, Instruction, Reading

OPEN_SECONDS = 30 * 86400  # a signal is open for this long, or until it is closed
_MULTIPLIER = re.compile(r"^1(?:000+|M)(?=\D)|(?<=\D)1000+$")


class Trade(NamedTuple):
    coins: frozenset[str]  # what its coin may be called
    direction: str | None

    @classmethod
    def of(cls, symbol: str, direction: str) -> "Trade":
        """From a row's own words, which may be unreadable."""
        with suppress(ValueError):
            return cls(coins_of(read_symbol(symbol)), read_direction(direction))
        return cls(frozenset(), None)


class KnownSignal(NamedTuple):
    """What matching needs to know of one."""

    signal_id: int
    published_at: float
    trades: frozenset[Trade]  # its row's, and any that bots were sent before an edit changed the coin or the side
    targets: str = ""  # as written in its row, as is the stop
    stoploss: str = ""

    def is_on(self, symbols: Sequence[str], direction: str | None = None) -> bool:
        """No symbols stand for any coin, and no direction for either side."""
        return any(
            direction in (None, trade.direction)
            and (not symbols or any(trade.coins & coins_of(each) for each in symbols))
            for trade in self.trades
        )


class Thread(NamedTuple):
    """What a post answers, directly or through other replies."""

    signal: KnownSignal | None = None
    is_lost: bool = False  # it goes back to a message that the job never saw
    refused: Mapping[str, object] | None = None  # or to a call that was refused: what could be read of that


class Match(NamedTuple):
    certain: Sequence[KnownSignal] = ()  # these obey the order
    doubtful: Sequence[KnownSignal] = ()  # these may be meant, so they are entered no more
    near: Sequence[KnownSignal] = ()  # these are left alone, but the trader should look


def match(order: Instruction, thread: Thread, open_signals: Sequence[KnownSignal]) -> Match:
    """`open_signals` are those of the channel that were open when the order was posted, oldest first."""
    on_coins = [each for each in open_signals if each.is_on(order.symbols)]
    named = [each for each in on_coins if each.is_on(order.symbols, order.direction)]
    names_trades = bool(order.symbols or order.is_for_all)
    if parent := thread.signal:
        family = _with_reposts([parent], open_signals)
        ids = {each.signal_id for each in family}
        others = [each for each in named if names_trades and each.signal_id not in ids]
        if not parent.is_on(order.symbols, order.direction):
            return Match(doubtful=[*family, *others])
        is_only_the_parent = not order.is_for_all and all(parent.is_on([symbol]) for symbol in order.symbols)
        return Match(family, doubtful=[] if is_only_the_parent else others)
    if thread.refused is not None:
        symbols = order.symbols or [str(symbol) for symbol in [thread.refused.get("symbol")] if symbol]
        return Match(near=[each for each in open_signals if symbols and each.is_on(symbols)])
    if thread.is_lost:
        return Match(doubtful=named if names_trades else [])
    if not (names_trades and named):
        return Match(near=named or on_coins)
    if order.action != "move_stop":
        return Match(named)
    if price_readings(order.stop or "") and len(order.symbols) != 1:  # one price cannot be the stop of several coins
        return Match(doubtful=named)
    newest = [last for symbol in order.symbols for last in [each for each in named if each.is_on([symbol])][-1:]]
    return Match(_with_reposts(newest, open_signals) if order.symbols else named)


def _with_reposts(chosen: Sequence[KnownSignal], signals: Sequence[KnownSignal]) -> list[KnownSignal]:
    """A signal and the channel's own repost of it are one trade, whichever of their keys a bot took."""
    reposts = [other for each in chosen for other in signals if _is_repost(each, other)]
    return list({each.signal_id: each for each in (*chosen, *reposts)}.values())


def _is_repost(one: KnownSignal, other: KnownSignal) -> bool:
    is_same_trade = any(
        ours.direction == theirs.direction and ours.coins & theirs.coins
        for ours in one.trades
        for theirs in other.trades
    )
    return (
        is_same_trade
        and _prices(one.stoploss) == _prices(other.stoploss)
        and bool(_targets(one.targets, 1) & _targets(other.targets, 1))
    )


def repeats(call: Call, signal: KnownSignal) -> bool:
    """Whether it is that trade again. A repost may leave out the far targets, or show a stop that has been moved.

    One without a stop may be a notice of any one target.
    """
    known = _targets(signal.targets, 1 if call.stoploss else None)
    return signal.is_on([call.symbol], call.direction) and any(known & _prices(each) for each in call.targets)


def tightens(call: Call, signal: KnownSignal) -> bool:
    if not (call.stoploss and signal.is_on([call.symbol], call.direction)):
        return False
    side = 1 if call.direction == "long" else -1
    # Of a price's two readings, which are 1000x apart, the nearest pair is meant.
    pairs = [(new, old) for new in price_readings(call.stoploss) for old in price_readings(signal.stoploss)]
    new, old = min(pairs, key=lambda pair: max(pair) / min(pair), default=(side, 0))
    return side * (new - old) > 0


def same_levels(call: Call, other: Reading) -> bool:
    return isinstance(other, Call) and _levels(call) == _levels(other)


@lru_cache(maxsize=1024)
def coins_of(symbol: str) -> frozenset[str]:
    """What its coin may be called. A channel that trades 1000PEPE goes on to speak of PEPE."""
    return frozenset(_MULTIPLIER.sub("", split_symbol(each)[0]) for each in spellings(symbol))


def _levels(call: Call) -> list[object]:
    typed = (call.entry_from, call.entry_to, call.stoploss, *call.targets)
    return [call.symbol, call.direction, call.leverage, *(price_readings(each or "")[-1:] or each for each in typed)]


def _prices(typed: str) -> set[float]:
    return set(price_readings(typed))


def _targets(typed: str, count: int | None) -> set[float]:
    with suppress(ValueError):
        return {price for readings in read_targets(typed)[:count] for prices in readings for price in prices}
    return set()
