"""The cron job: decide, post, review, dump.

An idle tick must be quick, so each stage is imported only when it has work.
"""

import math
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.outputs.dump import write_dumps
from signal_veto.settings import Settings
from signal_veto.stages.supervision import Fuse, Worker, watchdog
from signal_veto.store import outboxes, queue, reviews
from signal_veto.store.database import Database, DatabaseFailure, explain, open_database
from signal_veto.store.holds import StoredHolds

if TYPE_CHECKING:
    from signal_veto.stages.decide import Decider

WORK_SECONDS = 55
DUMP_BATCH = 500
POLL_SECONDS = 0.05
SOON_SECONDS = 5  # a row due this soon is waited for, rather than left for a minute
LOCK_WAIT_SECONDS = 2  # outlasts a holder that is dying, or is on its last batch


def run_tick(
    home: Home,
    settings: Settings,
    journal: Journal,
    *,
    drain: bool = False,
    listen: float = 0,
    progress: Callable[[int], None] = lambda rows: None,
) -> None:
    try:
        with watchdog(journal) as still_alive, open_database(home) as db:
            _Tick(home, settings, journal, db, drain, listen, progress).run(still_alive)
    except DatabaseFailure as failure:
        _report(journal, failure)


def _report(journal: Journal, failure: DatabaseFailure) -> None:
    journal.trouble(failure.kind, f"{failure}. The next tick tries again")


class _Tick:
    def __init__(
        self,
        home: Home,
        settings: Settings,
        journal: Journal,
        db: Database,
        drain: bool,
        listen: float,
        progress: Callable[[int], None],
    ) -> None:
        self._home, self._settings, self._journal, self._db = home, settings, journal, db
        self._drain, self._progress = drain, progress
        self._holds = StoredHolds(db)
        self._listen_until = time.monotonic() + listen
        self._work_until = math.inf if drain else time.monotonic() + max(WORK_SECONDS, listen)
        self._next_heartbeat = 0.0
        self._dump_fuse = Fuse("dump", journal)
        self._decide_lock = ExitStack()
        self._deciding = self._locked_out = False
        self._workers = [
            Worker(home, Fuse("webhook", journal), self._post_is_due, self._post, self._may_start),
            Worker(
                home,
                Fuse("review", journal),
                self._review_is_due,
                self._review,
                self._may_start,
                3 * settings.model_timeout,
            ),
        ]

    def run(self, still_alive: Callable[[], object]) -> None:
        if self._listening():
            _ = self._decider  # loaded now, so that the first signal does not wait for it
        with self._decide_lock:
            while True:
                still_alive()
                self._beat()
                try:
                    if not self._turn():
                        return
                except (sqlite3.OperationalError, DatabaseFailure) as error:
                    # A listener that gave up on a locked database would be deaf for the rest of its minute.
                    if not self._listening():
                        raise
                    failure = error if isinstance(error, DatabaseFailure) else explain(error, self._home)
                    _report(self._journal, failure)
                    time.sleep(1)

    def _turn(self) -> bool:
        """Do a little of everything that is due, and return whether to go on."""
        decided = self._decide()
        running = [worker.poll() for worker in self._workers]
        dumped = self._dump()
        if decided or dumped:
            return True
        if any(running) or self._listening() or self._expects_a_row():
            time.sleep(POLL_SECONDS)
            return True
        return False

    def _decide(self) -> bool:
        if not self._may_start() or queue.next_due(self._db) > time.time():
            self._decide_lock.close()
            self._deciding = self._locked_out = False
            return False
        if not self._deciding:
            self._decide_lock.close()
            self._deciding = self._decide_lock.enter_context(self._home.lock("decide", LOCK_WAIT_SECONDS))
        self._locked_out = not self._deciding
        if self._locked_out:
            return self._drain  # any other tick leaves the rows to the one that has the lock
        self._progress(self._decider.decide_batch())
        return True

    @cached_property
    def _decider(self) -> "Decider":
        from signal_veto.stages.decide import Decider

        return Decider(self._home, self._settings, self._db, self._journal)

    def _post_is_due(self) -> bool:
        return bool(
            self._settings.webhook_url
            and outboxes.next_to_post(self._db, time.time(), self._settings.late_minutes)
            and not self._holds.active(outboxes.WEBHOOK)
        )

    def _post(self, db: Database, may_start: Callable[[], bool]) -> None:
        from signal_veto.stages.deliver import deliver

        deliver(self._settings.webhook_url or "", self._settings.late_minutes, db, self._journal, may_start)

    def _review_is_due(self) -> bool:
        if not self._settings.reviews_on:
            return bool(reviews.next_due(self._db, math.inf))
        return not self._holds.active(reviews.SERVICE) and bool(reviews.next_due(self._db, time.time()))

    def _review(self, db: Database, may_start: Callable[[], bool]) -> None:
        if not self._settings.reviews_on:
            reviews.turn_off(db)
            return
        from signal_veto.stages.review import review_waiting

        review_waiting(self._home, self._settings, db, self._journal, may_start)

    def _dump(self) -> bool:
        if not self._dump_fuse.is_whole() or not outboxes.unwritten_dumps(self._db, 1):
            return False
        with self._dump_fuse.guard(), self._home.lock("dump", 0 if self._listening() else LOCK_WAIT_SECONDS) as held:
            if held and (verdicts := outboxes.unwritten_dumps(self._db, DUMP_BATCH)):
                write_dumps(self._home.dumps, verdicts)
                outboxes.dumps_written(self._db, verdicts[-1]["ticket"])
                return self._may_start() or len(verdicts) < DUMP_BATCH
        return False

    def _beat(self) -> None:
        if time.monotonic() >= self._next_heartbeat:
            self._next_heartbeat = time.monotonic() + 10
            with suppress(OSError):  # `status` then reports a dead job, which is near the truth
                self._home.heartbeat.touch()

    def _expects_a_row(self) -> bool:
        return self._may_start() and not self._locked_out and queue.next_due(self._db) <= time.time() + SOON_SECONDS

    def _may_start(self) -> bool:
        return time.monotonic() < self._work_until

    def _listening(self) -> bool:
        return time.monotonic() < self._listen_until
