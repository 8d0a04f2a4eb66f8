"""Announcing: turn what users did in SQL into events."""

from signal_veto.stages.stage import Stage
from signal_veto.store import life
from signal_veto.store.database import Database, transaction


class Announce(Stage):
    name = "announce"

    def is_due(self, db: Database, now: float) -> bool:
        return life.has_news(db, now)

    def run(self, db: Database) -> None:
        with transaction(db):
            life.announce(db)
