"""How large a trade is, for the bot and for the report's account.

This file is copied into the bot's folder, so it imports only the standard library.
"""

import math
from typing import Any, NamedTuple

MIN_STOP_DISTANCE = 0.004  # nearer than this, fees and slippage cost more than the stop does
LEAST_SHARE_OF_SIZE = 0.5
USABLE_SHARE_OF_FREE = 0.95  # since fees are paid from the free margin too
MAX_SHARE_OF_LIQUIDATION = 0.8
LOSS_WINDOW_SECONDS = 24 * 3600


class NoSize(Exception):
    """The trade cannot be entered. The message says why."""


class Contract(NamedTuple):
    """The exchange's limits on one pair. The defaults are those of a usual one."""

    maintenance: float = 0.015  # the share of a position's value at which it is liquidated
    max_leverage: float = math.inf
    least_value: float = 0
    most_value: float = math.inf
    liquidation_buffer: float = 0.05  # freqtrade leaves this share of the way early


USUAL_CONTRACT = Contract()


class Size(NamedTuple):
    value: float  # of the position, in USDT
    leverage: int

    @property
    def margin(self) -> float:
        return self.value / self.leverage


class Sizing(NamedTuple):
    risk_pct: float = 1
    max_leverage: float = 5
    max_daily_loss_pct: float = 5
    max_open_trades: float = 10  # infinite if there is no limit

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Sizing":
        """From freqtrade's configuration. Raises ValueError, with the key that is wrong."""
        given = {key: value for key, value in config.get("signal_veto", {}).items() if key in _RANGES}
        for key, value in given.items():
            least, most = _RANGES[key]
            if type(value) not in (int, float) or not least <= value <= most:
                raise ValueError(f"signal_veto.{key} must be a number from {least} to {most}, without quotes")
        trades = config.get("max_open_trades", cls().max_open_trades)
        if type(trades) not in (int, float):
            raise ValueError("max_open_trades must be a number, without quotes")
        return cls(**given, max_open_trades=math.inf if trades < 0 else trades)

    def full_value(self, wallet: float, entry: float, stop: float, risk: float = 1) -> float:
        """The value of a position whose stop costs `risk_pct` of the wallet, times the channel's `risk`."""
        return wallet * self.risk_pct / 100 * risk / risk_distance(entry, stop)

    def size(
        self,
        wallet: float,
        free: float,
        entry: float,
        stop: float,
        risk: float = 1,
        contract: Contract = USUAL_CONTRACT,
    ) -> Size:
        """`wallet` includes the margin of open trades, and `free` does not. Raises NoSize."""
        highest = int(min(self.max_leverage, contract.max_leverage, leverage_before_liquidation(entry, stop, contract)))
        if highest < 1:
            raise NoSize("it would be liquidated before its stop, even without leverage")
        full, usable = self.full_value(wallet, entry, stop, risk), free * USABLE_SHARE_OF_FREE
        if usable <= 0 or usable * highest < full * LEAST_SHARE_OF_SIZE:
            raise NoSize("there is too little free margin for half of its size")
        if contract.most_value < full * LEAST_SHARE_OF_SIZE:
            raise NoSize("the exchange's largest order is under half of its size")
        value = min(full, usable * highest, contract.most_value)
        if value <= 0 or value < contract.least_value:
            raise NoSize("its size is under the exchange's minimum")
        share = min(wallet / max(self.max_open_trades, 1), usable)
        return Size(value, next((times for times in range(1, highest) if value / times <= share * _ROUNDING), highest))

    def has_lost_too_much(self, wallet: float, result: float) -> bool:
        """`result` is the sum of the trades that were closed in the last LOSS_WINDOW_SECONDS."""
        return -result * _ROUNDING >= wallet * self.max_daily_loss_pct / 100


_RANGES = {"risk_pct": (0.001, 100), "max_leverage": (1, 125), "max_daily_loss_pct": (0.001, 100)}
_ROUNDING = 1 + 1e-9  # so that a float's last digit decides nothing


def risk_distance(entry: float, stop: float) -> float:
    """The stop's distance that a trade is sized for, as a share of the entry price."""
    return max(abs(entry - stop) / entry, MIN_STOP_DISTANCE)


def leverage_before_liquidation(entry: float, stop: float, contract: Contract = USUAL_CONTRACT) -> int:
    """The highest at which the stop comes well before liquidation, with isolated margin. 0 if it never does."""
    side, distance = (1 if stop < entry else -1), max(abs(entry - stop) / entry, 1e-9)
    room = distance / (1 - contract.liquidation_buffer)
    by_margin = 1 / (room * (1 - side * contract.maintenance) + contract.maintenance)
    by_distance = max(1, MAX_SHARE_OF_LIQUIDATION / distance * _ROUNDING)
    return int(min(by_margin, by_distance))
