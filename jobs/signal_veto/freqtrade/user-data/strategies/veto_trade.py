"""One signal and its trade. Nothing here needs freqtrade or a database."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal

MAX_TAG_LENGTH = 255  # freqtrade cuts a longer one
LONGEST_TRADE = timedelta(days=30)  # as in `signal-veto score`
BOOK_COVER = 3  # an order reaches as deep as this many times its size, since others trade meanwhile

_MULTIPLIERS = {"": 1, "1000": 1e3, "10000": 1e4, "1000000": 1e6, "1M": 1e6}
_COIN = re.compile(r"(?P<before>10{3,}|1M(?=[A-Z]{3}))?(?P<coin>.+?)(?P<after>10{3,})?")

State = Literal[
    "waiting",  # it has no order, or this bot is cancelling the one that it has
    "sent",  # freqtrade was told to order
    "resting",  # its order was seen unfilled
    "held",
    "missed",  # it left `actionable` while it was waiting
    "dropped",  # someone else cancelled its order
    "over",
]


def contract_names(pair: str) -> dict[str, float]:
    """The futures that PEPE/USDT could be traded as, each with how many times higher its prices are."""
    base, _, quote = pair.rpartition("/")
    names = {base: 1.0}
    if match := _COIN.fullmatch(base):
        own = float((match["before"] or match["after"] or "1").replace("1M", "1e6"))
        names |= {prefix + match["coin"]: times / own for prefix, times in _MULTIPLIERS.items()}
    return {f"{name}/{quote}:{quote}": scale for name, scale in names.items()}


def scaled(price: float, scale: float) -> float:
    return price if scale == 1 else float(f"{price * scale:.12g}")


@dataclass
class Signal:
    """A row of `verdicts`."""

    key: str
    seq: int  # each revision has its own
    pair: str
    side: int  # +1 for a long, -1 for a short
    entry_from: float | None
    entry_to: float | None
    first_target: float
    stop: float
    exits: list[dict[str, Any]]
    risk: float = 1
    scale: float = 1
    is_first_follow: bool = False

    @property
    def tag(self) -> str:
        """The trade's `enter_tag`: the key, if that fits."""
        if len(self.key) <= MAX_TAG_LENGTH:
            return self.key
        return self.key[: MAX_TAG_LENGTH - 64] + hashlib.sha256(self.key.encode()).hexdigest()

    @property
    def direction(self) -> str:
        return "long" if self.side > 0 else "short"

    @property
    def worst_entry(self) -> float | None:
        return self.entry_to if self.side > 0 else self.entry_from

    def on_contract(self, pair: str, scale: float) -> "Signal":
        """The same signal, with the name and the prices of a future such as 1000PEPE/USDT:USDT."""

        def convert(value: Any) -> Any:
            return scaled(value, scale) if isinstance(value, int | float) else value

        prices = {name: convert(getattr(self, name)) for name in ("entry_from", "entry_to", "first_target", "stop")}
        exits = [step | {name: convert(step[name]) for name in ("price", "then_stop")} for step in self.exits]
        return replace(self, pair=pair, scale=scale, exits=exits, **prices)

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

    def reach(self, offers: Iterable[list[float]], size_at: Callable[[float], float]) -> tuple[float, float]:
        """The worst price that an order needs in this book, and the value on offer up to it. (0, 0) if none will do."""
        worst = on_offer = 0.0
        for price, amount in offers:
            if not self.allows(price):
                break
            worst, on_offer = price, on_offer + price * amount
            if on_offer >= BOOK_COVER * size_at(price):
                break
        return worst, on_offer


@dataclass
class Position:
    """The bot's own copy of a signal, and how far its trade has come."""

    signal: Signal
    state: State = "waiting"
    reached: int = 0  # how many of the exits
    closed: bool = False

    def may_order(self, signal: Signal) -> bool:
        return self.state in ("waiting", "missed") or (self.state == "dropped" and signal.seq != self.signal.seq)

    def revise(self, latest: Signal) -> bool:
        """Take a later row's exits, and its stop if that is tighter. Return False if it is another trade."""
        signal = self.signal
        if (latest.pair, latest.side) != (signal.pair, signal.side):
            return False
        if latest.exits != signal.exits:
            signal.exits, self.reached = latest.exits, 0
        self._tighten(latest.stop)
        return True

    def move_stop(self, stop: float) -> None:
        """Obey a `move_stop` event. It is for the key's first follow, which a later revision need not resemble."""
        if self.signal.is_first_follow:
            self._tighten(scaled(stop, self.signal.scale))

    def advance(self, price: float, entry: float) -> None:
        """Count the exits that this price reaches, and move the stop as they say."""
        for step in self.signal.exits[self.reached :]:
            if self.signal.side * (price - step["price"]) < 0:
                break
            self.reached += 1
            if step["then_stop"]:
                self._tighten(entry if step["then_stop"] == "entry" else step["then_stop"])

    def ending(self, price: float, age: timedelta) -> str | None:
        """Why the whole trade must leave now, if that is not for a target."""
        if self.signal.is_stopped(price):
            return "stop"
        if self.closed:
            return "closed"
        return "timeout" if age >= LONGEST_TRADE else None

    def amount_due(self, entered: float, held: float) -> float:
        """What must leave now. It rests on what is still held, so no kill or rounding repeats or loses a share."""
        shares_ahead: float = sum(step["share"] for step in self.signal.exits[self.reached :])
        return max(0, held - entered * shares_ahead) if self.reached else 0

    def _tighten(self, stop: float) -> None:
        # The size and the leverage were chosen for the old stop, so a wider one could cost any amount.
        if not self.signal.is_stopped(stop):
            self.signal.stop = stop
