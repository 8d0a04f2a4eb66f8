"""The arithmetic of one trade. It needs neither freqtrade nor a database."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any, Literal

MAX_TAG_LENGTH = 255  # freqtrade cuts a longer one
MAX_SHARE_OF_LIQUIDATION = 0.8  # as in `safe_leverage`
MIN_STOP_DISTANCE = 0.004  # for sizing: nearer than this, fees and slippage cost more than the stop does

# sent: freqtrade was told to order. resting: the order was seen unfilled.
# recalled: this bot cancelled it. dropped: someone else did.
State = Literal["sent", "resting", "recalled", "dropped", "filled"]


@dataclass
class Signal:
    """A row of `verdicts`."""

    key: str
    seq: int  # each revision has its own
    pair: str  # as freqtrade writes it: BTC/USDT:USDT
    side: int  # +1 for a long, -1 for a short
    entry_from: float | None
    entry_to: float | None
    first_target: float
    stop: float
    safe_leverage: int
    exits: list[dict[str, Any]]

    @property
    def tag(self) -> str:
        """The trade's `enter_tag`: the key, if that fits."""
        if len(self.key) <= MAX_TAG_LENGTH:
            return self.key
        return self.key[: MAX_TAG_LENGTH - 64] + hashlib.sha256(self.key.encode()).hexdigest()

    @property
    def worst_entry(self) -> float | None:
        return self.entry_to if self.side > 0 else self.entry_from

    def is_stopped(self, price: float) -> bool:
        return self.side * (price - self.stop) <= 0

    def is_over(self, market: float) -> bool:
        """Whether this price ends the chance to enter. With a zone, one past the target may yet pull back."""
        return self.is_stopped(market) or (not self.worst_entry and self.side * (market - self.first_target) >= 0)

    def allows(self, price: float) -> bool:
        is_in_zone = (self.entry_from or 0) <= price <= (self.entry_to or math.inf)
        return is_in_zone and not self.is_stopped(price) and self.side * (price - self.first_target) < 0

    def entry_price(self, market: float) -> float | None:
        """The market's price, or the zone's edge to rest at. None if no order can be placed yet."""
        edge = self.worst_entry
        price = edge if edge and self.side * (market - edge) > 0 else market
        return price if self.allows(price) else None

    def stop_distance(self, price: float) -> float:
        return abs(price - self.stop) / price

    def size(self, price: float, loss: float) -> float:
        """The value of a position whose stop costs `loss`."""
        return loss / max(self.stop_distance(price), MIN_STOP_DISTANCE)

    def leverage(self, price: float, maintenance: float, buffer: float) -> int:
        """`safe_leverage`, lowered if the stop would not come first from this price. 0 if it never would.

        The exchange liquidates early by its `maintenance` margin, and freqtrade earlier still by its `buffer`.
        """
        distance = self.stop_distance(price)
        by_distance = max(1, MAX_SHARE_OF_LIQUIDATION / distance + 1e-9)
        by_margin = 1 / (distance * (1 - self.side * maintenance) / (1 - buffer) + maintenance)
        return int(min(self.safe_leverage, by_distance, by_margin))


@dataclass
class Position:
    """The bot's own copy of a signal that it has ordered, and how far the trade has come."""

    signal: Signal
    state: State = "sent"
    reached: int = 0  # how many of the exits
    closed: bool = False

    def may_order_again(self, signal: Signal) -> bool:
        return self.state == "recalled" or (self.state == "dropped" and signal.seq != self.signal.seq)

    def revise(self, latest: Signal) -> str | None:
        """Take a later row's exits, and its stop if that is tighter. Return what had to be left, if anything."""
        signal = self.signal
        if (latest.pair, latest.side) != (signal.pair, signal.side):
            return "it was changed to another pair or direction, so its open trade keeps the old plan"
        if latest.exits != signal.exits:
            signal.exits, self.reached = latest.exits, 0
        self._tighten(latest.stop)
        return None

    def advance(self, price: float, entry: float) -> None:
        """Count the exits that this price reaches, and move the stop as they say."""
        for step in self.signal.exits[self.reached :]:
            if self.signal.side * (price - step["price"]) < 0:
                break
            self.reached += 1
            if step["then_stop"]:
                self._tighten(entry if step["then_stop"] == "entry" else step["then_stop"])

    def amount_due(self, entered: float, held: float) -> float:
        """What must leave now. It rests on what is still held, so no kill or rounding repeats or loses a share."""
        shares_ahead: float = sum(step["share"] for step in self.signal.exits[self.reached :])
        return max(0, held - entered * shares_ahead) if self.reached else 0

    def _tighten(self, stop: float) -> None:
        # The size and the leverage were chosen for the old stop, so a wider one could cost any amount.
        if not self.signal.is_stopped(stop):
            self.signal.stop = stop
