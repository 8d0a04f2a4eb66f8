"""What a stage is, and how one runs beside the others, so that its slowness or failure holds up none of them."""

import math
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass

from signal_veto.errors import describe
from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.settings import Settings
from signal_veto.store.database import Database, DatabaseFailure, explain, open_database
from signal_veto.threads import in_background

HANG_SECONDS = 180
SOON_SECONDS = 5  # urgent work that is due this soon is waited for, rather than left for a minute
LOCK_WAIT_SECONDS = 2  # outlasts a holder that is dying, or is on its last piece of work
REST_SECONDS = 30  # after a failure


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


class Hung(Exception):
    """A stage has hung. Only the end of the process frees its lock."""


class Runner:
    def __init__(self, stage: Stage, on_finish: Callable[[], None]) -> None:
        self.stage, self._tick, self._on_finish = stage, stage.tick, on_finish
        self.started_at = math.inf  # of the run that is going on
        self._run: Future[None] | None = None
        self._lock: ExitStack | None = None
        self._connection = ExitStack()
        self._db: Database | None = None
        self._rest_until = 0.0
        self._locked_out_at = math.inf

    def poll(self, db: Database, may_start: bool) -> bool:
        """Start a run if one is due. Return whether the tick should stay for this stage."""
        if self._run and not self._run.done():
            if time.monotonic() > self.stage.progressed_at + HANG_SECONDS + self.stage.slow_seconds:
                message = f"the {self.stage.name} stage made no progress, so this tick was ended; the next takes over"
                self._tick.journal.stage_failed(self.stage.name, message)
                raise Hung
            return True
        finished = self._finish()
        may_start = may_start and time.monotonic() >= self._rest_until
        if may_start and self.stage.is_due(db, time.time()):
            return self._start() or finished
        self._unlock()
        self._locked_out_at = math.inf
        return finished or (may_start and self.stage.is_urgent and self.stage.is_due(db, time.time() + SOON_SECONDS))

    def abandon(self, db: Database) -> None:
        if self._run:
            self.stage.abandon(db)

    def close(self) -> None:
        if not self._run:  # a thread that is still at work keeps both until the process ends
            self._unlock()
            self._connection.close()

    def _start(self) -> bool:
        if not self._lock:
            lock = ExitStack()
            try:
                is_ours = lock.enter_context(self._tick.home.lock(self.stage.name))
            except OSError as error:
                self._report(error)
                return False
            if not is_ours:
                lock.close()
                self._locked_out_at = min(self._locked_out_at, time.monotonic())
                drains = self.stage.is_urgent and self._tick.work_until == math.inf
                return drains or time.monotonic() < self._locked_out_at + LOCK_WAIT_SECONDS
            self._lock = lock
        self.started_at = self.stage.progressed_at = time.monotonic()
        self._run = in_background(self._work)
        self._run.add_done_callback(lambda _: self._on_finish())
        return True

    def _work(self) -> None:
        self._db = self._db or self._connection.enter_context(open_database(self._tick.home))
        self.stage.run(self._db)

    def _finish(self) -> bool:
        """Return whether a run has just ended."""
        run, self._run, self.started_at = self._run, None, math.inf
        if not run:
            return False
        if error := run.exception():
            self._report(error)
        self._on_finish()  # the stages before this one look again at once, so that a tick that is done ends now
        return True

    def _unlock(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def _report(self, error: BaseException) -> None:
        if isinstance(error, sqlite3.Error):
            error = explain(error, self._tick.home)
        if isinstance(error, DatabaseFailure):
            self._tick.journal.database_failed(error.kind, f"{error}. It is tried again")
        else:
            message = f"the {self.stage.name} stage failed: {describe(error)}. Nothing is lost, and it is tried again"
            self._tick.journal.stage_failed(self.stage.name, message)
        # A listener that gave up for long would be deaf for the rest of its minute.
        tries_soon = self._tick.is_listening() and (self.stage.is_urgent or isinstance(error, DatabaseFailure))
        self._rest_until = time.monotonic() + (1 if tries_soon else REST_SECONDS)
