"""What a channel or the user says about a signal afterwards."""

from typing import Literal, NamedTuple

from signal_veto.domain.prices import are_near, price_readings
from signal_veto.domain.signal import Signal

FollowUpAction = Literal["cancel", "close", "move_stop"]


class FollowUp(NamedTuple):
    at: float
    action: FollowUpAction
    stop: str | None = None  # of a move: a price as typed, "entry", "target 2", or None if it is not known

    def moved_stop(self, signal: Signal, last_close: float, current: float) -> float:
        """The stop after this follow-up. It only tightens."""
        price = self.new_stop(signal, last_close)
        return price if price and signal.side * (price - current) > 0 else current

    def new_stop(self, signal: Signal, last_close: float) -> float | None:
        """The price that it names, if that is near the market and short of the last target."""
        fitting = [
            price
            for price in self._prices(signal, last_close)
            if are_near([price], last_close) and signal.side * (signal.targets[-1] - price) > 0
        ]
        return fitting[0] if len(fitting) == 1 else None

    def _prices(self, signal: Signal, last_close: float) -> tuple[float, ...]:
        if not self.stop:
            return ()
        if self.stop == "entry":
            zone = signal.entry_from and signal.entry_to and (signal.entry_from + signal.entry_to) / 2
            return (float(f"{zone or last_close:.12g}"),)
        if self.stop.startswith("target "):
            return tuple(signal.targets[int(self.stop.split()[1]) - 1 :][:1])
        return price_readings(self.stop)
