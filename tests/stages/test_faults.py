"""The promise: a signal is committed once, never lost and never left locked."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.disk import small_disk
from support.exchange import steady
from support.job import LONG, PAST, SHORT, Job, T, minutes_ago, wait_for
from support.ollama import says
from support.server import Response

pytestmark = pytest.mark.slow

KILL_AT_STEP = """
import itertools, os, sqlite3, sys
steps, connect = itertools.count(), sqlite3.connect
def step():
    if next(steps) == {step}:
        os.kill(os.getpid(), 9)
def traced(*args, **options):
    db = connect(*args, **options)
    db.set_trace_callback(lambda sql: sql.startswith(("BEGIN", "COMMIT", "UPDATE history", "DELETE")) and step())
    return db
sqlite3.connect = traced
sys.addaudithook(lambda event, _: event in ("os.rename", "socket.connect") and step())
"""


def assert_settled(job, rows):
    assert job.statuses() == ["follow"] * rows
    seqs = job.values("SELECT seq FROM history ORDER BY seq")
    assert len(seqs) == rows
    assert sorted(dump["seq"] for dump in job.dumps()) == seqs


def test_after_sigkill_at_any_step_the_next_tick_finishes(job, ollama):
    for step in count():
        job.insert_all([LONG | {"published_at": (T + 2000 * step) * 60}] * 2)
        killed = job.run("tick", status=None, patch=KILL_AT_STEP.format(step=step)).returncode == -9
        job.run("tick")
        assert_settled(job, 2 * step + 2)
        assert {dump["audit"]["review"] for dump in job.dumps()} == {"accepted"}
        if not killed:
            break
    assert step > 15


def test_a_kill_during_the_first_migration_does_no_harm(tmp_path):
    for step in range(2):
        job = Job(tmp_path / str(step))
        job.run("tick", status=-9, patch=KILL_AT_STEP.format(step=step))
        job.run("tick")
        assert job.sql("SELECT * FROM outcomes") == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_polite_signal_leaves_nothing_locked(job, exchange, number):
    exchange.gate.clear()
    job.insert()
    tick = job.start("tick", stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: exchange.requests)
    assert job.statuses() == ["processing"]
    tick.send_signal(number)
    assert (tick.communicate()[1], tick.returncode, job.statuses()) == (b"", 128 + number, ["pending"])


def killed_by_bomb(job):
    """Only one page of its window kills, since a second could arrive late and kill the next tick too."""

    def kill(request):
        if request.query["symbol"] == "BOMBUSDT" and int(request.query["endTime"]) >= (T - 1) * 60_000:
            job.processes[-1].kill()

    return kill


def test_a_row_that_kills_the_job_five_times_alone_becomes_an_error(job, exchange):
    exchange.faults["binance"] = killed_by_bomb(job)
    exchange.list("BOMBUSDT", steady())
    for symbol in ("BTC", "BOMB", "BTC"):
        job.insert(symbol=symbol)
    deaths = 0
    while job.start("tick").wait() == -9:
        deaths += 1
        if deaths == 3:  # long before it is given up on, it has stopped blocking the others
            assert job.statuses() == ["follow", "processing", "follow"]
    assert (deaths, job.statuses()) == (6, ["follow", "error", "follow"])  # once in company, five times alone
    assert "died 5 times" in job.row(2)["error"]


def test_a_tick_that_hangs_is_ended(job):
    os.mkfifo(job.home / "BTCUSDT-1m-2026-01-12.csv")
    job.set(VETO_SOURCES="files", VETO_CANDLES_DIR=".")
    job.insert()
    done = job.run("tick", status=1, patch="from signal_veto.stages import stage; stage.HANG_SECONDS = 3")
    assert "no progress" in done.stderr
    job.set(VETO_SOURCES="binance")
    job.run("tick")
    assert_settled(job, 1)


def test_a_big_orphaned_batch_is_finished_and_its_fatal_row_still_found(job, exchange):
    exchange.faults["binance"] = killed_by_bomb(job)
    exchange.list("BOMBUSDT", steady())
    job.insert_all(LONG | {"symbol": "BOMB" if number == 50 else "BTC", "published_at": PAST} for number in range(100))
    deaths = sum(job.start("tick").wait() == -9 for _ in range(8))
    assert (deaths, job.statuses()) == (7, ["follow"] * 50 + ["error"] + ["follow"] * 49)


def test_a_broken_later_stage_never_stops_the_deciding(job, receiver, ollama):
    (job.home / "state/webhook.lock").mkdir()
    ollama.chat = lambda request: says("half an emoji: \ud83d")
    for rows in (1, 2):
        job.insert(published_at=None)
        assert ("the webhook stage failed" in job.run("tick", status=1).stderr) == (rows == 1)
        assert_settled(job, rows)


def test_a_review_that_hangs_ends_its_tick(job, ollama):
    job.set(VETO_MODEL_TIMEOUT=1)
    job.insert()
    hang = """import time, signal_veto.stages.stage as s, signal_veto.review.conversation as r
s.HANG_SECONDS = 3; r.conversation = lambda *_: time.sleep(999)"""
    assert "review stage made no progress" in job.run("tick", status=1, patch=hang).stderr
    job.set(VETO_MODEL_TIMEOUT=60)
    job.run("tick")
    assert job.audit()["review"] == "accepted"


def test_a_tick_starts_no_new_work_after_its_time_and_takes_the_newest_first(job, exchange):
    exchange.delay = 1.5
    job.insert_all(LONG | {"published_at": (T + offset) * 60} for offset in (9000, 90_000, 0))
    short = "import signal_veto.tick as t, signal_veto.judge as d; t.WORK_SECONDS = 2; d.BATCH_SIZE = 1"
    job.run("tick", patch=short)
    assert job.statuses() == ["pending", "follow", "pending"]
    exchange.delay = 0.6
    job.run("tick", "--drain", patch=short)
    assert_settled(job, 3)


def test_eight_ticks_at_once(job, ollama):
    inserting, seen = threading.Event(), []

    def insert():
        for _ in range(120):
            job.insert()
            time.sleep(0.03)
        inserting.set()

    def poll():
        seen.extend(job.sql("SELECT seq, id FROM verdicts WHERE seq > ? ORDER BY seq", seen[-1]["seq"] if seen else 0))

    writer = threading.Thread(target=insert)
    writer.start()
    ticks = [job.start("tick") for _ in range(8)]
    while not inserting.is_set():
        poll()
        ticks = [job.start("tick") if tick.poll() == 0 else tick for tick in ticks]
        time.sleep(0.01)
    writer.join()
    assert [tick.wait() for tick in ticks] == [0] * 8
    job.run("tick", "--drain")
    poll()
    assert_settled(job, 120)
    assert sorted(row["id"] for row in seen) == list(range(1, 121))
    assert (len(ollama.chats), set(job.values("SELECT review FROM verdicts"))) == (120, {"accepted"})


def test_first_runs_do_not_race_on_migrations(tmp_path):
    job = Job(tmp_path / "new")
    assert [tick.wait() for tick in [job.start("tick") for _ in range(8)]] == [0] * 8
    assert len(job.sql("SELECT * FROM _sqlite_migrations")) == job.values("PRAGMA user_version")[0]


def test_a_listener_decides_rows_as_they_come_and_outlives_a_locked_database(job, ollama):
    ollama.gate.clear()
    listener = job.start("tick", "--listen", 120)
    job.insert()
    wait_for(lambda: ollama.requests)
    with job.connect() as db:
        db.executescript(f"BEGIN; INSERT INTO inbox (symbol, direction, targets, stoploss, published_at) "
                         f"VALUES ('BTC', 'long', 101, 98, '{PAST}'); COMMIT; BEGIN IMMEDIATE")  # fmt: skip
        ollama.gate.set()
        wait_for(lambda: "write lock" in (job.home / "state/tick.log").read_text())
    wait_for(lambda: job.values("SELECT review FROM verdicts") == ["accepted"] * 2)
    assert listener.poll() is None


CHANGES = {
    "UPDATE inbox SET stoploss = 97": [97],
    "UPDATE inbox SET status = 'pending'": [98],
    "DELETE FROM inbox": [],
    "REPLACE INTO inbox (id, symbol, direction, targets, stoploss, published_at) "
    f"VALUES (1, 'BTC', 'long', 101, 96, '{PAST}')": [96],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("stage", ["judged", "reviewed"])
def test_a_row_changed_in_flight_never_gets_the_old_result(job, exchange, ollama, stage, change):
    slow = exchange if stage == "judged" else ollama
    answer = ollama.chat
    if stage == "judged":
        exchange.gate.clear()
    else:
        ollama.chat = lambda request: (len(ollama.chats) == 1 and job.sql(change)) or answer(request)
    job.insert()
    tick = job.start("tick")
    if stage == "judged":
        wait_for(lambda: slow.requests)
        job.sql(change)
        exchange.gate.set()
    assert tick.wait() == 0
    assert job.values("SELECT stoploss FROM verdicts WHERE review = 'accepted'") == CHANGES[change]
    assert job.values("SELECT review FROM history WHERE withdrawn_at NOTNULL") == ["waiting"] * (stage == "reviewed")


@pytest.mark.slow
def test_any_order_of_crashes_and_edits_ends_with_every_row_settled(job):
    job.set(VETO_MIN_AVG_RANGE_PCT=1)
    flip = "direction = 'short', targets = 97, stoploss = 102"
    edit = st.tuples(
        st.sampled_from([flip, "stoploss = stoploss - 0.01", "status = 'pending'", "delete"]), st.integers(0, 2)
    )

    @settings(max_examples=10)
    @given(
        st.lists(edit | st.integers(0, 9), min_size=3, max_size=7).filter(
            lambda steps: sum(type(s) is int for s in steps) < 5
        )
    )
    def check(steps):
        last = job.insert_all([LONG | {"published_at": PAST}] * 3)
        for step in steps:
            if type(step) is int:
                job.run("tick", status=None, patch=KILL_AT_STEP.format(step=step))
            else:
                job.sql(
                    ("DELETE FROM inbox" if step[0] == "delete" else f"UPDATE inbox SET {step[0]}") + " WHERE id = ?",
                    last - step[1],
                )
        job.run("tick")
        rows = job.sql("SELECT id, direction, stoploss, status AS action FROM inbox ORDER BY id")
        assert job.sql("SELECT id, direction, stoploss, action FROM verdicts ORDER BY id") == rows
        assert all(row["action"] == {"long": "follow", "short": "skip"}[row["direction"]] for row in rows)
        assert sorted(dump["seq"] for dump in job.dumps()) == job.values("SELECT seq FROM history ORDER BY seq")
        assert job.values("SELECT count(*) FROM history WHERE scored") == [len(rows)]

    check()


def test_a_held_write_lock_gets_a_message_and_loses_nothing(job):
    job.insert()
    with job.connect() as db:
        db.execute("BEGIN IMMEDIATE")
        assert "holds its write lock" in job.run("tick", status=1).stderr
    job.run("tick")
    assert_settled(job, 1)


def test_a_feeder_that_keeps_the_write_lock_during_an_outage_gets_no_row_blamed(job, exchange):
    job.set(VETO_SOURCES="binance")
    job.insert()
    job.sql("UPDATE inbox SET batch_limit = 1, attempts = 4")  # one more death would be its last
    impatient = "from signal_veto.store import database; database.BUSY_SECONDS = 0.1"
    with closing(sqlite3.connect(job.database, isolation_level=None, check_same_thread=False)) as feeder:
        exchange.faults["binance"] = lambda _: feeder.execute("BEGIN IMMEDIATE") and Response({}, 502)
        for _ in range(2):
            job.run("tick", status=1, patch=impatient)
            feeder.execute("COMMIT")
            assert job.statuses() == ["processing"]  # it could not even be given back
    exchange.faults.clear()
    job.run("tick")
    assert_settled(job, 1)
    assert "write lock" in (log := (job.home / "state/tick.log").read_text())
    assert "died" not in log


def test_writes_that_fail_get_a_message_and_lose_nothing(job):
    job.insert_all([LONG | {"published_at": PAST}] * 400)
    for _ in range(7):  # more often than a row is allowed to crash
        job.run("tick", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)))
    assert "full" in (job.home / "state/tick.log").read_text()
    job.run("tick")
    assert_settled(job, 400)


def test_a_really_full_disk(job):
    with small_disk(job.home, "2m"):
        job.insert()
        with pytest.raises(OSError, match="No space"):
            (job.home / "filler").write_bytes(bytes(3_000_000))
        assert "full" in job.run("tick", status=1).stderr
        assert job.run("tick", status=1).stderr == ""
        (job.home / "filler").unlink()
        job.run("tick")
        assert_settled(job, 1)


def test_dumps_that_cannot_be_written_are_written_later_and_pruned_ones_stay_pruned(job, ollama):
    (job.home / "dump/outline").write_text("a file in the way")
    job.insert()
    assert "the dump stage failed" in job.run("tick", status=1).stderr
    assert (job.audit()["review"], job.json("status")["unwritten_dumps"] > 0) == ("accepted", True)
    (job.home / "dump/outline").unlink()
    job.run("tick")
    assert len(job.dumps()[0]["review"]["attempts"]) == 1
    shutil.rmtree(job.home / "dump")
    job.run("tick")
    assert job.dumps() == []


@pytest.mark.parametrize("cause", ["newer version", "not a SQLite database", "not made by signal-veto"])
def test_a_database_that_is_not_ours_to_use_is_left_untouched(job, cause):
    if cause == "newer version":
        job.sql("PRAGMA user_version = 99")
    else:
        job.database.write_text("" if "made by" in cause else "my notes\n" * 200)
        if "made by" in cause:
            job.sql("CREATE TABLE inbox (symbol)")
    before = job.database.read_bytes()
    for command in ("tick", "status", "init"):
        assert cause in job.run(command, status=1).stderr
    assert job.database.read_bytes() == before


def test_secrets_reach_no_file_and_no_output(job, ollama, receiver):
    job.set(OLLAMA_API_KEY="s3cr3t-key")
    ollama.chat = lambda request: Response({"error": f"bad key: {request.headers['authorization']}"}, 500)
    receiver.status = 500
    job.insert(SHORT, published_at=minutes_ago(1))
    said = [job.run("tick", status=1)]
    job.set(VETO_WEBHOOK_URL="http://user:s3cr3t@127.0.0.1:9/s3cr3t")
    job.run("retry")
    said += [job.run(*words, status=None) for words in (["tick"], ["status"], ["doctor"], ["show", 1])]
    assert ollama.chats[0].headers["authorization"] == "Bearer s3cr3t-key"
    assert not any("s3cr3t" in done.stdout + done.stderr for done in said)
    assert [path.name for path in job.home.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()] == [".env"]


def test_the_log_is_bounded(job):
    for _ in range(3):
        (job.home / "state/tick.log").write_text("x" * 1_000_000)
        job.insert()
        job.run("tick")
    assert sum(path.stat().st_size for path in job.home.glob("state/tick.log*")) < 1_001_000
