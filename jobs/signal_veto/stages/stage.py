"""The shape that every stage has."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.settings import Settings
from signal_veto.store.database import Database


@dataclass(frozen=True)
class Tick:
    """What the stages of one tick share. Its times are on the monotonic clock."""

    home: Home
    settings: Settings
    journal: Journal
    listen_until: float
    work_until: float  # infinite for a tick that drains
    progress: Callable[[int], None]

    def is_listening(self) -> bool:
        return time.monotonic() < self.listen_until


class Stage(ABC):
    """A stage runs on a thread of its own, in one tick at a time, for as long as it says that it is due.

    An idle tick must be quick, so a stage imports slow libraries only when it runs.
    """

    name: str  # of its lock, and in messages
    is_urgent = False  # a verdict depends on it, so the tick stays for work that is nearly due
    slow_seconds: float = 0  # how long it may rightly go without progress, beyond the limit for a hang

    def __init__(self, tick: Tick) -> None:
        self.tick = tick
        self.progressed_at = 0.0  # a run that lasts long sets this to time.monotonic() as it goes

    @abstractmethod
    def is_due(self, db: Database, now: float) -> bool:
        """Asked many times a second while the stage is not running, so it only reads, and is quick."""

    @abstractmethod
    def run(self, db: Database) -> None:
        """Do one piece of the work. Every run gets the same connection."""

    def warm_up(self, db: Database) -> None:  # noqa: B027
        """A listener calls this first, so that no signal waits for an import."""

    def abandon(self, db: Database) -> None:  # noqa: B027
        """The tick was told to stop in the middle of a run."""
