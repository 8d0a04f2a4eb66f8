"""What a channel or the user says about a signal afterwards."""

from typing import Literal, NamedTuple

from signal_veto.domain.prices import are_near, price_readings
from signal_veto.domain.signal import Signal
from signal_veto.domain.verdict import Blocked

FollowUpAction = Literal["cancel", "close", "move_stop"]
_BLOCKS: dict[FollowUpAction, Blocked] = {"cancel": "cancelled", "close": "closed", "move_stop": "stop_moved"}


class FollowUp(NamedTuple):
    at: float
    action: FollowUpAction
    stop: str | None = None  # of a move: a price as typed, "entry", "target 2", or None if it is not known

    def blocked(self, before: Blocked | None) -> Blocked:
        """The first cause stands, but a close replaces any other."""
        return _BLOCKS[self.action] if self.action == "close" or before in (None, "unchecked") else before

    def moved_stop(self, signal: Signal, last_close: float, current: float) -> float:
        """The stop after this follow-up. It only tightens, and never passes the last target."""
        fitting = [
            price
            for price in self._prices(signal, last_close)
            if are_near([price], last_close) and signal.side * (signal.targets[-1] - price) > 0
        ]
        return fitting[0] if len(fitting) == 1 and signal.side * (fitting[0] - current) > 0 else current

    def _prices(self, signal: Signal, last_close: float) -> tuple[float, ...]:
        if not self.stop:
            return ()
        if self.stop == "entry":
            zone = signal.entry_from and signal.entry_to and (signal.entry_from + signal.entry_to) / 2
            return (float(f"{zone or last_close:.12g}"),)
        if self.stop.startswith("target "):
            return tuple(signal.targets[int(self.stop.split()[1]) - 1 :][:1])
        return price_readings(self.stop)
