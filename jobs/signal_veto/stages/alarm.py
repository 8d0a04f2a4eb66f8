"""Alarming: say when something has been broken for a while, and tell a monitor while nothing is."""

from signal_veto.stages.stage import Stage
from signal_veto.store.database import Database


class Alarm(Stage):
    name = "alarm"

    def is_due(self, db: Database, now: float) -> bool:
        return False

    def run(self, db: Database) -> None:
        raise NotImplementedError
