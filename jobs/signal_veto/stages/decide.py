"""Deciding: claim a batch, fetch its candles, apply the rules, commit."""

import sqlite3
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from signal_veto.domain.cautions import warnings_for
from signal_veto.domain.judging import write_audit
from signal_veto.domain.rules import Thresholds
from signal_veto.domain.signal import BadSignal, Draft, Signal
from signal_veto.domain.text import counted
from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.market.sources import configured_sources
from signal_veto.market.windows import Found, Wait, find_windows, window_span
from signal_veto.settings import Settings
from signal_veto.store import queue, reviews, verdicts
from signal_veto.store.database import Database, transaction
from signal_veto.store.holds import StoredHolds
from signal_veto.store.queue import Row
from signal_veto.store.verdicts import Verdict

BATCH_SIZE = 500
_MAX_LINES = 20


@dataclass
class _Results:
    """By row id."""

    verdicts: dict[int, Verdict] = field(default_factory=dict)
    refusals: dict[int, str] = field(default_factory=dict)
    waits: dict[int, Wait] = field(default_factory=dict)


class Decider:
    """To be used only while holding the decide lock."""

    def __init__(self, home: Home, settings: Settings, db: Database, journal: Journal) -> None:
        self._settings, self._db, self._journal = settings, db, journal
        self._holds = StoredHolds(db)
        self._sources = configured_sources(home, settings, self._holds, background=False)
        self._thresholds = Thresholds(settings.min_avg_range_pct, settings.min_momentum_pct)

    def decide_batch(self) -> int:
        """Return how many rows got a verdict, an error or a reason to wait."""
        self._adopt_orphans()
        try:
            results = self._judge(queue.claim(self._db, time.time(), BATCH_SIZE))
            self._commit(results)
        except (KeyboardInterrupt, sqlite3.Error):  # not the fault of these rows
            queue.release(self._db)
            raise
        self._report(results)
        return len(results.verdicts) + len(results.refusals) + sum(bool(wait.reason) for wait in results.waits.values())

    def _adopt_orphans(self) -> None:
        orphans, given_up = queue.adopt_orphans(self._db)
        if orphans:
            self._journal.note(f"an earlier tick died holding {counted(orphans, 'row')}")
        for row_id in given_up:
            self._journal.trouble(None, f"row {row_id} is now an error: it keeps killing the job")

    def _judge(self, rows: list[Row]) -> _Results:
        results = _Results()
        drafts = []
        for row in rows:
            try:
                draft = Draft.read(row)
                drafts.append((row, draft, window_span(draft.symbol, draft.published_at.seconds)))
            except BadSignal as refusal:
                results.refusals[row["id"]] = str(refusal)

        windows = find_windows(self._sources, [span for _, _, span in drafts])
        judgeable = []
        for row, draft, span in drafts:
            found = windows[span]
            if isinstance(found, Wait):
                results.waits[row["id"]] = found
            elif isinstance(found, Found):
                try:
                    judgeable.append((row, draft, draft.settle(found.window.last_close), found))
                except BadSignal as refusal:
                    results.refusals[row["id"]] = str(refusal)
            else:
                results.refusals[row["id"]] = found.reason

        twins = self._twins({row["id"]: signal for row, _, signal, _ in judgeable})
        for row, draft, signal, (window, source) in judgeable:
            audit = write_audit(signal, window, self._thresholds)
            audit.source, audit.market = source.name, source.market
            audit.warnings = warnings_for(draft, signal, window.last_close, twins[row["id"]])
            audit.review = "waiting" if self._wants_review(row, signal) else "off"
            results.verdicts[row["id"]] = Verdict(row, signal, audit)
        return results

    def _wants_review(self, row: Row, signal: Signal) -> bool:
        too_old = time.time() > signal.published_at + self._settings.fresh_minutes * 60
        return self._settings.reviews_on and not (row["spare_model"] and too_old)

    def _twins(self, signals: dict[int, Signal]) -> dict[int, int | None]:
        """For each row, another on its symbol that is fresh at the same time, from this batch or before."""
        fresh_minutes = self._settings.fresh_minutes
        by_symbol = defaultdict(list)
        for row_id, signal in signals.items():
            by_symbol[signal.symbol].append((signal.published_at, row_id))
        twins = {}
        for group in by_symbol.values():
            for (earlier_time, earlier), (later_time, later) in pairwise(sorted(group)):
                if later_time - earlier_time < fresh_minutes * 60:
                    twins[earlier], twins[later] = later, earlier
        return {
            row_id: twins.get(row_id) or verdicts.twin_of(self._db, row_id, signal, fresh_minutes)
            for row_id, signal in signals.items()
        }

    def _commit(self, results: _Results) -> None:
        with transaction(self._db):
            claimed = queue.still_claimed(self._db)
            for outcomes in (results.verdicts, results.refusals, results.waits):
                for row_id in outcomes.keys() - claimed:
                    del outcomes[row_id]
            if hold := self._holds.active(reviews.SERVICE):
                for verdict in results.verdicts.values():
                    if verdict.audit.review == "waiting":
                        verdict.audit.review_note = hold.reason
            # Oldest first, so that a bot reads one batch in the order of publication.
            in_order = list(reversed(results.verdicts.values()))
            verdicts.commit(self._db, in_order, time.time(), self._settings.fresh_minutes, self._settings.late_minutes)
            queue.refuse(self._db, [(reason, row_id) for row_id, reason in results.refusals.items()])
            queue.postpone(self._db, [(wait.reason, wait.until, row_id) for row_id, wait in results.waits.items()])

    def _report(self, results: _Results) -> None:
        if len(results.verdicts) > _MAX_LINES:
            self._journal.note(f"decided {len(results.verdicts)} rows")
        else:
            for row_id, (_, signal, audit) in sorted(results.verdicts.items()):
                self._journal.note(f"row {row_id} {signal.symbol}: {audit.description}")
        for row_id, reason in list(results.refusals.items())[:_MAX_LINES]:
            self._journal.trouble(None, f"row {row_id} is refused: {reason}")
        waiting = defaultdict(list)
        for row_id, wait in results.waits.items():
            if wait.reason:
                waiting[wait.reason, wait.is_trouble].append(row_id)
        for (reason, is_trouble), ids in list(waiting.items())[:_MAX_LINES]:
            message = f"row {ids[0]} is {reason}" if len(ids) == 1 else f"{len(ids)} rows are {reason}"
            if is_trouble:
                self._journal.trouble("candles", message)
            else:
                self._journal.note(message)
