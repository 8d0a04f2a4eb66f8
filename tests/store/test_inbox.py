"""The database as the interface: inserts, edits, views and history."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.job import LONG, PAST, SHORT, iso, minutes_ago
from support.provided import provided

VERDICT_COLUMNS = """seq key revision id channel message_id published_at symbol direction entry_from entry_to targets
stoploss leverage action rule avg_range_pct momentum_24h_pct sure_level confidence description warnings author review
late decided_at blocked pair current_stop safe_leverage exits risk"""


def test_a_row_becomes_a_normalised_verdict_with_an_audit_and_a_dump(job):
    job.insert(symbol="#btc", direction="ЛОНГ", targets="103; 101", stoploss="$98", entry_from=100.5, entry_to=99,
               published_at=1768303803000, leverage="5-10x")  # fmt: skip
    done = job.run("tick")
    (verdict,) = job.sql("SELECT * FROM verdicts")
    assert list(verdict) == VERDICT_COLUMNS.split()
    expected = {"key": "1", "revision": 1, "channel": "manual", "published_at": PAST, "symbol": "BTCUSDT", "late": 1,
                "direction": "long", "entry_from": 99, "entry_to": 100.5, "leverage": 10, "action": "follow",
                "author": "rules", "review": "off"}  # fmt: skip
    assert verdict | expected == verdict
    assert json.loads(verdict["targets"]) == [101, 103]
    assert (job.row()["symbol"], job.row()["status"]) == ("#btc", "follow")
    (dump,) = job.dumps()
    assert (dump["audit"], dump["signal"]["symbol"]) == (job.audit(), "BTCUSDT")
    assert done.stdout == done.stderr == ""


def test_bad_rows_keep_what_was_typed_and_the_others_go_on(job):
    job.insert(stoploss="ninety")
    job.insert(symbol=b"\xff\xfe")
    job.sql("INSERT INTO inbox (note) VALUES (CAST(x'ff' AS TEXT))")
    job.insert()
    assert "row 1 is refused: stoploss" in job.run("tick", status=1).stderr
    assert job.statuses() == ["error", "error", "error", "follow"]
    assert job.row()["stoploss"] == "ninety"
    job.sql("UPDATE inbox SET stoploss = 98 WHERE id = 1")
    job.run("tick")
    assert (job.row()["status"], job.row()["error"]) == ("follow", None)


def test_actionable_holds_fresh_follows_that_were_not_late(job):
    job.set(VETO_MIN_AVG_RANGE_PCT=1)
    job.insert(published_at=None)
    job.insert(SHORT, published_at="")
    job.insert(published_at=minutes_ago(21))
    job.run("tick")
    job.set(VETO_FRESH_MINUTES=5)
    job.insert(published_at=minutes_ago(6))
    job.run("tick")
    assert job.statuses() == ["follow", "skip", "follow", "follow"]
    assert job.values("SELECT id FROM actionable") == [1]


def test_a_time_a_little_ahead_waits_for_it(job):
    job.insert(published_at=iso(time.time() + 200))
    job.insert(published_at=iso(time.time() + 400))
    job.run("tick", status=1)
    assert job.statuses() == ["pending", "error"]
    assert "waiting for its time" in job.row()["error"]


@pytest.mark.parametrize("recursive", [0, 1])
def test_each_edit_withdraws_the_verdict_at_once_and_keeps_the_key(job, recursive):
    edits = ["stoploss = 97", "targets = '104'", "entry_from = 99", "symbol = 'BTC'", "direction = 'buy'",
             "published_at = '2026-01-13T12:00:00Z'", "leverage = 5", "status = 'pending'"]  # fmt: skip
    for number, _ in enumerate(edits):
        job.insert(channel="c", message_id=number)
    job.run("tick")
    with job.connect() as db:
        db.execute(f"PRAGMA recursive_triggers = {recursive}")
        for row_id, edit in enumerate(edits, 1):
            db.execute(f"UPDATE inbox SET {edit} WHERE id = {row_id}")
    assert job.sql("SELECT * FROM verdicts") == job.sql("SELECT * FROM inbox WHERE audit NOTNULL") == []
    job.run("tick")
    assert job.sql("SELECT key, revision FROM verdicts ORDER BY id") == [
        {"key": f"c:{n}", "revision": 2} for n in range(8)
    ]
    assert job.values("SELECT count(*) FROM history") == [16] == [len(job.dumps())]


def test_a_write_that_changes_nothing_is_not_an_edit_and_nor_is_a_rename(job):
    job.insert(channel="old", message_id=5)
    job.run("tick")
    job.sql("UPDATE inbox SET stoploss = '98.0', symbol = symbol, status = status, note = 'hi', channel = 'new'")
    assert job.sql("SELECT key, revision, channel FROM verdicts") == [{"key": "old:5", "revision": 1, "channel": "new"}]


@pytest.mark.parametrize("channel", ["'manual'", "''", "NULL"])
@pytest.mark.slow
def test_redelivery_is_ignored_and_a_replacement_keeps_the_key(job, channel):
    insert = f"""INTO inbox (symbol, direction, targets, stoploss, published_at, channel, message_id)
                 VALUES ('BTC', 'long', 101, ?, '{PAST}', {channel}, 7)"""
    job.sql(f"INSERT OR IGNORE {insert}", 98)
    job.sql(f"INSERT OR IGNORE {insert}", 97)
    job.run("tick")
    assert job.values("SELECT stoploss FROM verdicts") == [98]
    job.sql(f"INSERT OR REPLACE {insert}", 96)
    assert job.sql("SELECT * FROM verdicts") == []
    job.run("tick")
    assert job.sql("SELECT key, revision, stoploss FROM verdicts") == [
        {"key": "manual:7", "revision": 2, "stoploss": 96}
    ]
    assert job.json("status")["counts"]["follow"] == 1


def test_a_redelivery_without_a_time_does_not_revive_a_stale_signal(job):
    job.insert(channel="c", message_id=1)
    job.run("tick")
    job.sql(
        "REPLACE INTO inbox (symbol, direction, targets, stoploss, channel, message_id) "
        "VALUES ('BTC', 'long', 101, 97, 'c', 1)"
    )
    job.run("tick")
    assert job.sql("SELECT published_at, late FROM verdicts") == [{"published_at": PAST, "late": 1}]


def test_after_a_rename_keys_neither_collide_nor_split(job):
    job.insert(channel="c", message_id=1)
    job.run("tick")
    job.sql("UPDATE inbox SET message_id = 9")
    job.insert(channel="c", message_id=1)
    job.run("tick")
    job.sql("REPLACE INTO inbox (symbol, direction, targets, stoploss, channel, message_id) "
            "SELECT symbol, direction, targets, stoploss, channel, message_id FROM inbox")  # fmt: skip
    job.run("tick")
    assert job.values("SELECT message_id || ' ' || key FROM verdicts ORDER BY 1") == ["1 c:1#2", "9 c:1"]


def test_a_database_reloaded_from_its_sql_dump_works(job):
    job.insert()
    job.run("tick")
    with job.connect() as db:
        script = "\n".join(db.iterdump())
    job.database.unlink()
    with job.connect() as db:
        db.executescript(script)
    job.insert()
    job.run("tick")
    assert (job.statuses(), job.values("PRAGMA journal_mode")) == (["follow", "follow"], ["wal"])


def test_an_upsert_is_an_edit(job):
    job.insert(channel="c", message_id=1)
    job.run("tick")
    job.sql(
        "INSERT INTO inbox (channel, message_id) VALUES ('c', 1) "
        "ON CONFLICT (channel, message_id) DO UPDATE SET stoploss = 9"
    )
    assert job.statuses() == ["pending"]


def test_empty_message_ids_and_awkward_names_never_collide(job):
    for channel, message_id in [("a", ""), ("a", ""), ("a", None), ("a:b", "c"), ("a", "b:c")]:
        job.insert(channel=channel, message_id=message_id)
    job.run("tick")
    assert len(set(job.values("SELECT key FROM verdicts"))) == 5


def test_a_user_cannot_forge_or_hide_a_status(job):
    job.insert(status="follow", audit="{}")
    job.insert(status=None)
    assert job.statuses() == ["pending", "pending"]
    for status in ("follow", "new", None):
        with pytest.raises(sqlite3.IntegrityError, match="only be set to pending"):
            job.sql("UPDATE inbox SET status = ?", status)


def test_ids_are_not_reused_and_seq_rises_after_a_restore(job, tmp_path):
    shutil.copy(job.database, tmp_path / "backup")
    job.insert()
    job.run("tick")
    (before,) = job.values("SELECT seq FROM verdicts")
    job.sql("DELETE FROM inbox")
    assert job.sql("SELECT * FROM verdicts") == []
    assert job.insert() == 2
    shutil.copy(tmp_path / "backup", job.database)
    job.insert()
    job.run("tick")
    assert job.values("SELECT seq FROM verdicts")[0] > before


def test_retry_judges_rows_again_with_todays_thresholds(job):
    job.insert(SHORT)
    job.run("tick")
    job.set(VETO_MIN_AVG_RANGE_PCT="0,5%")
    assert "no row with id 9" in job.run("retry", 1, 9, status=1).stderr
    job.run("tick")
    assert job.values("SELECT action FROM history") == ["follow", "skip"]


@pytest.mark.slow
def test_users_statements_do_no_more_work_as_the_history_grows(job):
    def steps():
        counted = []
        with job.connect() as db:
            db.execute("BEGIN")
            db.set_progress_handler(lambda: counted.append(1), 1)
            for statement in (
                "REPLACE INTO inbox (channel, message_id) VALUES ('c', 1)",
                "INSERT INTO inbox (channel) VALUES ('c')",
                "UPDATE inbox SET stoploss = 1, channel = 'd' WHERE id = 3",
                "DELETE FROM inbox WHERE id = 4",
                "SELECT * FROM actionable WHERE seq > 0 ORDER BY seq",
                "SELECT * FROM verdicts WHERE seq > 1e18 ORDER BY seq",
                "SELECT * FROM verdicts WHERE id = 5",
            ):
                db.execute(statement).fetchall()
        return len(counted)

    work = []
    for numbers in (range(10), range(10, 1000)):
        job.insert_all(LONG | {"channel": "c", "message_id": number, "published_at": PAST} for number in numbers)
        job.run("tick")
        work.append(steps())
    assert work[1] < work[0] + 100


def test_sqlite_utils_can_insert_rows_with_different_keys(job):
    rows = [LONG | {"targets": [101, 102], "published_at": PAST, "channel": "c"}, LONG]
    command = [Path(sys.executable).with_name("sqlite-utils"), "insert", job.database, "inbox", "-"]
    subprocess.run(command, input=json.dumps(rows), text=True, check=True)
    job.run("tick")
    assert job.statuses() == ["follow", "follow"]


def test_an_old_sqlite3_can_import_edit_and_read(job, tmp_path):
    def old(*script):
        return subprocess.check_output([provided("OLD_SQLITE"), "-bail", job.database, *script], text=True)

    (tmp_path / "rows.csv").write_text("BTC,long,101,98,,,,,,,\n")
    old(".mode csv", f".import {tmp_path}/rows.csv inbox")
    job.run("tick")
    assert old("SELECT symbol, channel FROM actionable; SELECT count(*) FROM outcomes") == "BTCUSDT|manual\n0\n"
    assert old("UPDATE inbox SET stoploss = 97; SELECT count(*) FROM verdicts; DELETE FROM inbox") == "0\n"
