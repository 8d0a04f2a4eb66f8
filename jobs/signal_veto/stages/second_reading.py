"""Not built yet."""

from signal_veto.stages.stage import Stage
from signal_veto.store.database import Database


class SecondReading(Stage):
    name = "second-reading"

    def is_due(self, db: Database, now: float) -> bool:
        return False

    def run(self, db: Database) -> None:
        pass
