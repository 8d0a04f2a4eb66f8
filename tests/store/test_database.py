"""Sharing the write lock with other programs."""

import threading
import time

from signal_veto.home import Home
from signal_veto.store.database import open_database, transaction

INSERT = "INSERT INTO inbox (note) VALUES (?)"


def test_a_feeder_gets_a_turn_between_the_batches_of_a_writer_that_had_to_wait(job):
    is_held = threading.Event()

    def other_writer():
        with job.connect() as db:
            db.execute("BEGIN IMMEDIATE")
            is_held.set()
            time.sleep(0.5)
            db.execute("COMMIT")

    feeder = threading.Thread(target=job.sql, args=(INSERT, "feeder"))
    with open_database(Home(job.home)) as db:
        threading.Thread(target=other_writer).start()
        is_held.wait()
        with transaction(db):
            db.execute(INSERT, ["first batch"])
            time.sleep(0.15)
            feeder.start()
            time.sleep(0.01)
        with transaction(db):
            db.execute(INSERT, ["second batch"])
    feeder.join()
    assert job.values("SELECT note FROM inbox ORDER BY id") == ["first batch", "feeder", "second batch"]
