"""One signal is one key and one time, however it is written again."""

import json
import random
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from support.job import LONG, PAST, fresh, minutes_ago

SQLITE_UTILS = Path(sys.executable).with_name("sqlite-utils")


class Writer:
    """Writes one signal again and again, in every way that a feeder might, and never with its time."""

    def __init__(self, db, rng, number):
        self.db, self.rng, self.number = db, rng, number
        self.ids = [self.insert("INSERT", published_at=PAST, message_id=self.spelling())]

    def spelling(self):
        return self.rng.choice([self.number, str(self.number), float(self.number), f" {self.number}"])

    def insert(self, verb, tail="", **columns):
        row = LONG | {"stoploss": self.rng.randrange(90, 99), "channel": "c", "note": self.number} | columns
        marks = ", ".join("?" * len(row))
        self.db.execute(f"{verb} INTO inbox ({', '.join(row)}) VALUES ({marks}) {tail}", [*row.values()])
        return self.db.execute("SELECT max(id) FROM inbox WHERE note = ?", [self.number]).fetchone()[0]

    def write(self):
        no_time = self.rng.choice([{}, {"published_at": None}, {"published_at": ""}])
        named = no_time | {"message_id": self.rng.choice([self.number, str(self.number), float(self.number)])}
        upsert = "ON CONFLICT (channel, message_id) DO UPDATE SET published_at = excluded.published_at, stoploss = 89"
        match self.rng.randrange(8):
            case 0:
                self.ids.append(self.insert("REPLACE", **no_time, message_id=self.spelling()))
            case 1:
                self.ids.append(self.insert("INSERT OR IGNORE", **no_time, message_id=self.spelling()))
            case 2:
                self.ids.append(self.insert("REPLACE", id=self.rng.choice(self.ids), **named))
            case 3:
                self.ids.append(self.insert("REPLACE", id=self.rng.choice(self.ids), **no_time))
            case 4:
                self.ids.append(self.insert("INSERT", upsert, **named))
            case 5:
                change = self.rng.choice(["stoploss = 88", "published_at = NULL", "status = 'pending'"])
                self.db.execute(f"UPDATE inbox SET {change} WHERE note = ?", [self.number])
            case _:
                self.db.execute("DELETE FROM inbox WHERE note = ?", [self.number])
                if self.rng.random() < 0.7:
                    self.ids.append(self.insert("INSERT", **named))


@pytest.mark.parametrize("recursive", [0, 1])
def test_any_mix_of_writes_keeps_one_key_and_the_old_time(job, recursive):
    rng = random.Random(recursive)
    with job.connect() as db:
        db.executescript(f"PRAGMA recursive_triggers = {recursive}; PRAGMA synchronous = OFF")
        writers = [Writer(db, rng, number) for number in range(4900, 5000)]
        for _ in range(4):
            for writer in rng.choices(writers, k=250):
                writer.write()
            job.run("tick")
            rows = job.sql("SELECT id, stoploss, published_at, note FROM inbox ORDER BY id")
            assert len({row.pop("note") for row in rows}) == len(rows) > 70
            assert job.sql("SELECT id, stoploss, published_at FROM verdicts ORDER BY id") == rows
    assert job.values("SELECT DISTINCT published_at FROM history") == [PAST]
    for writer in writers:
        keys = job.values(f"SELECT DISTINCT key FROM history WHERE id IN ({', '.join(map(str, writer.ids))})")
        assert keys in ([f"c:{writer.number}"], [])
    assert job.values("SELECT count(DISTINCT key) FROM history")[0] > 95


def test_a_message_id_from_pandas_is_the_same_message(job):
    job.insert(channel="c", message_id=4998)
    job.run("tick")
    columns = "INTO inbox (symbol, direction, targets, stoploss, channel, message_id)"
    job.sql(f"INSERT OR IGNORE {columns} VALUES ('BTC', 'long', 101, 97, 'c', 4998.0)")
    job.insert_all([LONG | {"channel": "c", "message_id": 4998.0}])
    assert job.sql("SELECT id, stoploss, status FROM inbox") == [{"id": 1, "stoploss": 98, "status": "follow"}]


def test_replace_by_id_that_adds_a_message_id_keeps_the_key(job):
    job.insert()
    job.run("tick")
    row = LONG | {"id": 1, "channel": "c", "message_id": 5}
    for _ in range(2):
        subprocess.run(
            [SQLITE_UTILS, "insert", job.database, "inbox", "-", "--replace"],
            input=json.dumps(row).encode(),
            check=True,
        )
        del row["id"]
        job.run("tick")
        assert job.sql("SELECT key, published_at FROM verdicts") == [{"key": "1", "published_at": PAST}]
        row["id"] = None


@pytest.mark.parametrize("time", ["11:30:03Z", "06:30:03-0500", "14:30:03+03", "17:00:03+05:30", "11:30:03 UTC"])
def test_the_queue_knows_each_spelling_of_a_time(job, time):
    job.insert(published_at=f"2026-01-13 {time}")
    assert job.row()["queue_time"] == 1768303803


def test_a_time_that_was_refused_is_not_kept(job):
    job.insert()
    job.insert(published_at="yesterday")
    job.run("tick", status=1)
    job.sql("UPDATE inbox SET published_at = 'soon' WHERE id = 1")
    job.run("tick", status=1)
    job.sql("UPDATE inbox SET published_at = NULL")
    job.run("tick")
    old, new = job.values("SELECT published_at FROM verdicts ORDER BY id")
    assert (old, new > minutes_ago(5)) == (PAST, True)


def test_a_table_that_was_rebuilt_gets_its_triggers_back_and_misses_no_write(job):
    job.insert_all(fresh(number) for number in range(3))
    job.run("tick")
    job.sql("ALTER TABLE inbox ADD COLUMN key TEXT")  # a user's own
    subprocess.run([SQLITE_UTILS, "transform", job.database, "inbox", "--column-order", "id"], check=True)
    job.sql("DELETE FROM inbox WHERE id = 1")
    job.sql("UPDATE inbox SET stoploss = 80 WHERE id = 2")
    job.insert_all([fresh(3) | {"key": "mine"}])
    job.run("tick")
    assert job.values("SELECT key || ' ' || revision FROM actionable ORDER BY id") == ["2 2", "3 1", "4 1"]
    assert job.events()[3:5] == [("1", "withdraw", "deleted"), ("2", "withdraw", "edited")]
    with pytest.raises(sqlite3.IntegrityError):
        job.sql("UPDATE inbox SET status = 'skip'")


@pytest.mark.slow
def test_a_users_own_columns_get_in_nothings_way(job):
    others = job.values("SELECT columns.name FROM sqlite_master, pragma_table_info(sqlite_master.name) AS columns")
    for name in set(others) - set(job.values("SELECT name FROM pragma_table_info('inbox')")):
        job.sql(f"ALTER TABLE inbox ADD COLUMN {name} DEFAULT 'mine'")
    job.post(1, "#BTC LONG\nTP 101\nSL 98")
    job.run("tick")
    job.post(1, "#BTC LONG\nTP 101\nSL 97")
    job.run("tick")
    job.post(2, "Cancel #BTC")
    for words in (["tick"], ["status"], ["show", 1], ["score"], ["report"], ["channel"]):
        job.run(*words)
    assert [action for _, action, _ in job.events()] == ["follow", "withdraw", "follow", "withdraw"]
