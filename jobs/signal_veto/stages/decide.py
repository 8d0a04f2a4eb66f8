"""Deciding: claim a batch, judge it, commit."""

import sqlite3
import time
from collections import defaultdict
from importlib import import_module
from typing import TYPE_CHECKING

from signal_veto.domain.text import counted
from signal_veto.domain.verdict import WHY_WITHDRAWN, Verdict
from signal_veto.stages.commit import Results, commit
from signal_veto.stages.stage import Stage
from signal_veto.store import queue
from signal_veto.store.database import Database
from signal_veto.store.holds import StoredHolds

if TYPE_CHECKING:
    from signal_veto.stages.judge import Judge

BATCH_SIZE = 500
_MAX_LINES = 20


class Decide(Stage):
    name = "decide"
    is_urgent = True
    _judge: "Judge | None" = None

    def is_due(self, db: Database, now: float) -> bool:
        return queue.has_work(db, now)

    def warm_up(self, db: Database) -> None:
        import_module("signal_veto.stages.judge")
        import_module("signal_veto.market.sources")

    def run(self, db: Database) -> None:
        from signal_veto.market.sources import configured_sources
        from signal_veto.stages.judge import Judge

        home, settings = self.tick.home, self.tick.settings
        self._judge = self._judge or Judge(
            db, settings, configured_sources(home, settings, StoredHolds(db), background=False)
        )
        self._take_back_rows(db)
        try:
            rows = queue.claim(db, time.time(), BATCH_SIZE)
            home.deciding.touch()
            results = self._judge.judge(rows)
            stored = commit(db, results, settings)
        except sqlite3.Error:  # not the fault of these rows
            self.abandon(db)
            raise
        home.deciding.unlink(missing_ok=True)
        self._report(results, stored)
        self.tick.progress(len(stored) + len(results.refusals) + sum(bool(wait.reason) for _, wait in results.waits))

    def abandon(self, db: Database) -> None:
        self.tick.home.deciding.unlink(missing_ok=True)
        queue.release(db)

    def _take_back_rows(self, db: Database) -> None:
        """Rows that are left claimed are to blame only if their tick died, and not if it met a locked database."""
        if not (self.tick.home.deciding.exists() and queue.still_claimed(db)):
            queue.release(db)
            return
        orphans, given_up = queue.adopt_orphans(db)
        self.tick.journal.note(f"an earlier tick died holding {counted(orphans, 'row')}")
        for row_id in given_up:
            self.tick.journal.trouble(None, f"row {row_id} is now an error: it keeps killing the job")

    def _report(self, results: Results, stored: list[Verdict]) -> None:
        journal = self.tick.journal
        if len(stored) > _MAX_LINES:
            journal.note(f"decided {len(stored)} rows")
        for verdict in stored if len(stored) <= _MAX_LINES else ():
            blocked = f" It is blocked: {WHY_WITHDRAWN[verdict.blocked]}." if verdict.blocked else ""
            journal.note(f"row {verdict.id} {verdict.signal.symbol}: {verdict.audit.description}{blocked}")
        journal.refusals("row", [(row.id, reason) for row, reason in results.refusals])
        waiting = defaultdict(list)
        for row, wait in results.waits:
            if wait.reason:
                waiting[wait.reason, wait.is_trouble].append(row.id)
        for (reason, is_trouble), ids in list(waiting.items())[:_MAX_LINES]:
            message = f"row {ids[0]} is {reason}" if len(ids) == 1 else f"{len(ids)} rows are {reason}"
            if is_trouble:
                journal.trouble("candles", message)
            else:
                journal.note(message)
