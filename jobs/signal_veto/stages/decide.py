"""Deciding: claim rows, have their candles fetched in the background, and commit each batch as its candles come.

Fresh rows get a batch for each symbol at once, so that none waits for another's source. The rest go a batch at a time.
"""

import sqlite3
import time
from collections import defaultdict
from concurrent.futures import FIRST_COMPLETED, wait
from importlib import import_module
from typing import TYPE_CHECKING

from signal_veto.domain.text import counted
from signal_veto.domain.verdict import WHY_WITHDRAWN, Verdict
from signal_veto.stages.commit import Results, commit
from signal_veto.stages.stage import Stage
from signal_veto.store import queue
from signal_veto.store.database import Database, DatabaseFailure

if TYPE_CHECKING:
    from signal_veto.stages.judge import Batch, Case, Judge

BATCH_SIZE = 500
MAX_IN_FLIGHT = 2000  # rows
POLL_SECONDS = 0.02
TOGETHER_SECONDS = 0.4  # rows that came together wait this long for each other, to be committed in their order
_MAX_LINES = 20


class Decide(Stage):
    name = "decide"
    is_urgent = True
    _judge: "Judge | None" = None

    def is_due(self, db: Database, now: float) -> bool:
        return queue.has_work(db, now)

    def warm_up(self, db: Database) -> None:
        import_module("signal_veto.stages.judge")

    def run(self, db: Database) -> None:
        from signal_veto.stages.judge import Judge

        self._judge = self._judge or Judge(db, self.tick.home, self.tick.settings)
        self._take_back_rows(db)
        try:
            self._work(db, self._judge)
        except (sqlite3.Error, DatabaseFailure):  # not the fault of these rows
            self.abandon(db)
            raise
        self.tick.home.deciding.unlink(missing_ok=True)

    def _work(self, db: Database, judge: "Judge") -> None:
        """It ends when no batch is in flight. Until then it holds the lock, so it takes up every fresh row."""
        settings = self.tick.settings
        flying: list[Batch] = []
        rest: Batch | None = None
        while True:
            now, results = time.time(), Results()
            since = now - max(settings.fresh_minutes, settings.late_minutes) * 60
            room = min(BATCH_SIZE, MAX_IN_FLIGHT - sum(len(batch.cases) for batch in flying))
            fresh = self._take(queue.claim_fresh(db, now, since, max(0, room)), judge, flying, results)
            started = [judge.start(cases) for cases in _apart(fresh)]
            is_turn_of_rest = not flying or (rest not in flying and time.monotonic() < self.tick.work_until)
            if is_turn_of_rest and not fresh:
                cases = self._take(queue.claim_rest(db, now, since, BATCH_SIZE), judge, flying, results)
                if cases:
                    started.append(rest := judge.start(cases))
            flying += started
            self.progressed_at = min((batch.started_at for batch in flying), default=time.monotonic())
            if fresh:
                wait([batch.windows for batch in started], TOGETHER_SECONDS)
            else:
                wait([batch.windows for batch in flying], POLL_SECONDS, FIRST_COMPLETED)
            landed = [batch for batch in flying if batch.windows.done()]
            flying = [batch for batch in flying if batch not in landed]
            judge.finish(landed, results)
            if results.judged or results.refusals or results.waits:
                self._report(results, commit(db, results, settings))
            if not flying:
                return

    def _take(
        self, rows: list[queue.ClaimedRow], judge: "Judge", flying: "list[Batch]", results: Results
    ) -> "list[Case]":
        if not rows:
            return []
        self.tick.home.deciding.touch()
        for batch in flying:  # a row that was edited in flight is claimed again, and its old result must not land
            for row in rows:
                batch.cases.pop(row.id, None)
        return judge.read(rows, results)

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
        self.tick.progress(len(stored) + len(results.refusals) + sum(bool(why.reason) for _, why in results.waits))
        if len(stored) > _MAX_LINES:
            journal.note(f"decided {len(stored)} rows")
        for verdict in stored if len(stored) <= _MAX_LINES else ():
            blocked = f" It is blocked: {WHY_WITHDRAWN[verdict.blocked]}." if verdict.blocked else ""
            journal.note(f"row {verdict.id} {verdict.signal.symbol}: {verdict.audit.description}{blocked}")
        journal.refusals("row", [(row.id, reason) for row, reason in results.refusals])
        waiting = defaultdict(list)
        for row, why in results.waits:
            if why.reason:
                waiting[why.reason, why.is_trouble].append(row.id)
        lines = list(waiting.items())
        if others := lines[_MAX_LINES:]:
            summary = ("waiting for other causes; `signal-veto show ID` gives each", any(key[1] for key, _ in others))
            lines[_MAX_LINES:] = [(summary, [row_id for _, ids in others for row_id in ids])]
        for (reason, is_trouble), ids in lines:
            message = f"row {ids[0]} is {reason}" if len(ids) == 1 else f"{len(ids)} rows are {reason}"
            if is_trouble:
                journal.trouble("candles", message)
            else:
                journal.note(message)


def _apart(cases: "list[Case]") -> "list[list[Case]]":
    """A batch for each symbol that can still be traded, and one for the late rows."""
    groups = defaultdict(list)
    for case in cases:
        groups[case.span.live and case.span.symbol].append(case)
    return list(groups.values())
