"""Dumping: write each verdict's file."""

from signal_veto.outputs.dump import write_dumps
from signal_veto.stages.stage import Stage
from signal_veto.store import verdicts
from signal_veto.store.database import Database

BATCH_SIZE = 500


class Dump(Stage):
    name = "dump"

    def is_due(self, db: Database, now: float) -> bool:
        return verdicts.any_dump_is_due(db)

    def run(self, db: Database) -> None:
        if unwritten := verdicts.due_dumps(db, BATCH_SIZE):
            write_dumps(self.tick.home.dumps, unwritten.values())
            verdicts.mark_dumped(db, max(unwritten))
