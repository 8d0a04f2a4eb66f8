"""One signal, replayed on the candles after it. The assumptions are listed in docs/outcomes.md."""

from dataclasses import dataclass

import numpy as np

from signal_veto.domain.candles import Array, Candles, first_true
from signal_veto.domain.signal import Signal

FEE = SLIPPAGE = 0.001  # each, on each side
EXIT_TARGET = 3
TIMEOUT_MINUTES = 30 * 1440
MAX_HOLE_MINUTES = 60


@dataclass
class Position:
    """All that a replay needs in order to resume."""

    next_minute: int
    outcome: str = "open"
    entry_minute: int | None = None
    entry_price: float | None = None
    exit_minute: int | None = None
    exit_price: float | None = None
    pnl_pct: float | None = None
    liquidated: bool = False


def pnl_pct(side: int, entry: float, exit_price: float) -> float:
    ratio = exit_price * (1 - SLIPPAGE * side) / (entry * (1 + SLIPPAGE * side))
    return 100 * side * (ratio - 1) - 100 * FEE * (1 + ratio)


def advance(trade: Position, signal: Signal, fresh_until: float, candles: Candles) -> None:
    """Move the trade through the candles from its next minute on, as far as the first long hole."""
    table = candles.table[:, candles.possible()]
    missing_before = np.diff(table[0], prepend=trade.next_minute - 1) - 1
    table = table[:, : first_true(missing_before > MAX_HOLE_MINUTES)]
    if not table.size:
        return
    trade.next_minute = int(table[0, -1]) + 1
    if trade.entry_price is None:
        table = table[:, _enter(trade, signal, fresh_until, table) :]
    if trade.entry_price and trade.entry_minute and table.size:
        _hold(trade, signal, table, trade.entry_minute, trade.entry_price)


def _enter(trade: Position, signal: Signal, fresh_until: float, table: Array) -> int:
    """Return the index of the entry candle."""
    minutes, opens, highs, lows = table[:4]
    low, high = signal.entry_from or 0, signal.entry_to or np.inf
    index = first_true((lows <= high) & (highs >= low) & (minutes * 60 < fresh_until))
    if index == len(minutes):
        if trade.next_minute * 60 >= fresh_until:
            trade.outcome = "missed"
        return index
    price = min(max(float(opens[index]), low), high)
    if signal.side * signal.stoploss < signal.side * price < signal.side * _exit_target(signal):
        trade.entry_minute, trade.entry_price = int(minutes[index]), price
    else:
        trade.outcome = "missed"
    return index


def _hold(trade: Position, signal: Signal, table: Array, entry_minute: int, entry_price: float) -> None:
    # A SHORT's prices are negated, so that up is good for both directions.
    side, minutes = signal.side, table[0]
    opens, highs, lows, closes = table[1:5] * side
    best, worst = (highs, lows) if side > 0 else (lows, highs)
    stop, target = signal.stoploss * side, _exit_target(signal) * side

    stopped = first_true(worst <= stop)
    reached = first_true((best >= target) & (minutes > entry_minute))
    index = min(stopped, reached, first_true(minutes >= entry_minute + TIMEOUT_MINUTES - 1))
    lowest = worst[: index + 1].min()
    if index < len(minutes):
        if index == stopped:
            trade.outcome, price = "stop", min(stop, opens[index]) if minutes[index] > entry_minute else stop
            lowest = price  # what the candle did after the exit is not this trade's
        else:
            trade.outcome, price = ("target", target) if index == reached else ("timeout", closes[index])
        trade.exit_minute, trade.exit_price = int(minutes[index]), float(price * side)
        trade.pnl_pct = pnl_pct(side, entry_price, trade.exit_price)
    if signal.leverage and (entry_price * side - lowest) * signal.leverage >= entry_price:
        trade.liquidated = True


def _exit_target(signal: Signal) -> float:
    return signal.targets[:EXIT_TARGET][-1]
