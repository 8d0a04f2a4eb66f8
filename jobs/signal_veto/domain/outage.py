"""Trouble with an outside service. It is never a signal's fault, and it passes."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

MIN_PAUSE_SECONDS = 10
MAX_PAUSE_SECONDS = 110  # the second cron tick from now finds it over


class Outage(Exception):
    def __init__(
        self,
        reason: str,
        *,
        fix: str | None = None,
        ban_seconds: float = 0,
        region_blocked: bool = False,
        may_have_arrived: bool = False,
    ) -> None:
        super().__init__(reason)
        self.fix = fix  # a command that ends it
        self.ban_seconds = ban_seconds
        self.region_blocked = region_blocked
        self.may_have_arrived = may_have_arrived  # the request may have been acted on all the same


def pause_after(failing_seconds: float) -> float:
    """How long to leave alone what has been failing for so long."""
    return min(max(failing_seconds, MIN_PAUSE_SECONDS), MAX_PAUSE_SECONDS)


class Wait(NamedTuple):
    """A row cannot be judged yet."""

    reason: str | None
    until: float
    is_trouble: bool = False


@dataclass(frozen=True)
class Hold:
    """A service is left alone until a time."""

    reason: str
    until: float
    ban: bool = False
    region_blocked: bool = False


class Holds(Protocol):
    """Holds outlive the process, so that every tick honours them."""

    def active(self, service: str) -> Hold | None: ...

    def place(self, service: str, outage: Outage) -> Hold: ...

    def recovered(self, service: str) -> None: ...
