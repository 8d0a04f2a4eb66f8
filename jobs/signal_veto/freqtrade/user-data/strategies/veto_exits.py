"""The half of the strategy that looks after an open trade. It needs only the ledger, never signal-veto's database."""

# mypy: disable-error-code="import-not-found"

from datetime import datetime, timedelta
from typing import Any

from freqtrade.persistence import Order, Trade
from freqtrade.strategy import stoploss_from_absolute
from veto_store import Ledger
from veto_trade import Position

LONGEST_TRADE = timedelta(days=30)  # as in `signal-veto score`
HAIR = 1e-9  # freqtrade rounds stops and amounts one way, so a float's last digit could cost a whole step


class Exits:
    ledger: Ledger
    exchange: Any
    stoploss: float
    position_adjustment_enable: bool

    def order_filled(self, trade: Trade, order: Order, **_: Any) -> None:
        if order.safe_filled and (position := self.ledger.get(trade.enter_tag)):
            position.state = "filled"
            self.ledger.save(position)

    def custom_stoploss(self, trade: Trade, current_rate: float, after_fill: bool, **_: Any) -> float | None:
        """`after_fill` must be named here, or freqtrade would not ask as soon as the entry fills."""
        if not (position := self.ledger.get(trade.enter_tag)):
            return None
        stop = position.signal.stop * (1 - position.signal.side * HAIR)
        return float(stoploss_from_absolute(stop, current_rate, trade.is_short, trade.leverage))

    def custom_exit(self, trade: Trade, current_time: datetime, current_rate: float, **_: Any) -> str | None:
        if not (position := self.ledger.get(trade.enter_tag)):
            return None
        # freqtrade silently refuses to set a stop that the price has passed already.
        if position.signal.is_stopped(current_rate):
            return "stop"
        if position.closed:
            return "closed"
        position.advance(current_rate, trade.open_rate)
        self.ledger.save(position)
        due = self._amount_due(trade, position, current_rate)
        if due >= trade.amount:
            return "target"
        if due:
            self.position_adjustment_enable = True  # so adjust_trade_position is called later in this loop
        entered_at = trade.select_filled_orders(trade.entry_side)[0].order_filled_utc
        return "timeout" if current_time - entered_at >= LONGEST_TRADE else None

    def adjust_trade_position(self, trade: Trade, current_exit_rate: float, **_: Any) -> tuple[float, str] | None:
        if trade.has_open_orders or not (position := self.ledger.get(trade.enter_tag)):
            return None
        amount = self._amount_due(trade, position, current_exit_rate)
        return (
            (-trade.stake_amount * amount / trade.amount * (1 + HAIR), "target") if 0 < amount < trade.amount else None
        )

    def _amount_due(self, trade: Trade, position: Position, price: float) -> float:
        """As the exchange can take it. A share too small to order waits for the next target."""
        entered = sum(order.safe_filled for order in trade.select_filled_orders(trade.entry_side))
        due = position.amount_due(entered, trade.amount)
        amount = float(self.exchange.amount_to_contract_precision(trade.pair, due * (1 + HAIR)))
        if not amount:
            return 0
        # freqtrade would skip an exit that leaves less than this, and take no profit at all.
        least = self.exchange.get_min_pair_stake_amount(trade.pair, price, self.stoploss, trade.leverage) or 0
        return float(trade.amount) if (trade.amount - amount) * price < least else amount
