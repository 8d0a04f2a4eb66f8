"""What every reader of the event log offers."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Protocol

from signal_veto.domain.outage import Outage
from signal_veto.domain.verdict import Event


class Fate(Enum):
    SEND = auto()
    SEND_AS_SKIP = auto()  # the withdrawal of a follow that it never had: to it, that is a verdict not to trade
    PASS = auto()  # it is not for this destination, or later events have overtaken it
    TOO_OLD = auto()  # it was for this destination, and is lost to it


class Rejected(Outage):
    """The destination turned these events down. It may well take others."""

    def __init__(self, reason: str, *, for_good: bool) -> None:
        super().__init__(reason)
        self.for_good = for_good  # it finds fault with the events, not with itself


class Destination(Protocol):
    @property
    def name(self) -> str:
        """Of its cursor, lock and hold. It holds no secret."""

    @property
    def label(self) -> str:
        """What messages call it."""

    @property
    def batch_size(self) -> int:
        """How many events one `send` may be given."""

    @property
    def gap_seconds(self) -> float:
        """The least time between two of them."""

    def fate(self, event: Event, now: float, has_follow: bool) -> Fate:
        """`has_follow` says whether a follow with the event's key may have reached this destination."""

    def warm_up(self) -> None:
        """Load what `send` needs."""

    def send(self, events: Sequence[Event]) -> None:
        """Raises Outage unless they are taken."""
