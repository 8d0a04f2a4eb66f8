"""Watching: once a minute, block each fresh follow whose price has reached its stop or its first target."""

import time
from typing import TYPE_CHECKING

from signal_veto.domain.text import counted
from signal_veto.domain.times import minute_of
from signal_veto.domain.verdict import WHY_WITHDRAWN, Verdict
from signal_veto.stages.stage import Stage
from signal_veto.store import life
from signal_veto.store.database import Database, transaction
from signal_veto.store.holds import StoredHolds

if TYPE_CHECKING:
    from signal_veto.market.source import Loaded, Source


class Watch(Stage):
    name = "watch"
    _sources: "list[Source] | None" = None

    def is_due(self, db: Database, now: float) -> bool:
        return life.needs_watching(db, now)

    def run(self, db: Database) -> None:
        from signal_veto.domain.watching import check_price

        asked_at = time.time()
        loaded = self._load(db, life.standing(db, asked_at), minute_of(asked_at))
        with transaction(db):
            now = time.time()
            # Read again, since one may have been cancelled or edited meanwhile.
            watched = [verdict for verdict in life.standing(db, asked_at) if verdict.seq in loaded]
            for verdict in watched:
                check = check_price(verdict.signal, verdict.audit.window.last_close, loaded[verdict.seq].candles, now)
                if len(loaded[verdict.seq].candles):
                    verdict.checked_at, verdict.blocked = max(verdict.checked_at, check.seen_until), None
                life.record_watch(db, verdict, asked_at)
                if check.blocked:
                    life.block(db, verdict, check.blocked)
                elif verdict.is_actionable(now):
                    life.enter(db, verdict)
        for verdict in watched:
            if verdict.blocked:
                self.tick.journal.note(f"row {verdict.id} is blocked: {WHY_WITHDRAWN[verdict.blocked]}")
        if holds := [each.hold.reason for each in loaded.values() if each.hold]:
            causes = "; ".join(dict.fromkeys(holds))
            self.tick.journal.trouble(
                "prices", f"the price of {counted(len(holds), 'follow')} cannot be seen: {causes}"
            )

    def _load(self, db: Database, verdicts: list[Verdict], minute: int) -> "dict[int, Loaded]":
        """By seq, the candles since publication, from the source that gave the verdict."""
        from signal_veto.domain.outage import Hold
        from signal_veto.market.source import Loaded, Span
        from signal_veto.market.sources import configured_sources

        tick = self.tick
        self._sources = self._sources or configured_sources(tick.home, tick.settings, StoredHolds(db), background=True)
        loaded = {
            each.seq: Loaded(hold=Hold(f"{each.audit.source} is no longer in VETO_SOURCES", 0)) for each in verdicts
        }
        for source in self._sources:
            if own := [
                each for each in verdicts if (each.audit.source, each.audit.market) == (source.name, source.market)
            ]:
                spans = [Span(each.signal.symbol, minute_of(each.signal.published_at), minute + 1) for each in own]
                loaded.update(zip((each.seq for each in own), source.load(spans), strict=True))
        return loaded
