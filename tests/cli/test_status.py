"""What status, the log and cron's mail say."""

import os
import pty
import re
import sqlite3
import subprocess
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest

from signal_veto.home import Home
from signal_veto.journal import MAX_LOG_BYTES, Journal
from signal_veto.store import channels, health
from support.job import LONG, PAST, SHORT, minutes_ago
from support.server import Response


@pytest.mark.slow
def test_a_tick_by_hand_says_why_it_fails_every_time_and_one_by_cron_only_once(job):
    (job.home / "dump/outline").write_text("a file in the way")
    job.insert()
    said = [job.run("tick", *words, status=1, stdin=subprocess.DEVNULL).stderr for words in ([], [], ["--drain"])]
    ours, theirs = pty.openpty()
    said.append(job.run("tick", status=1, stdin=theirs).stderr)
    os.close(ours)
    os.close(theirs)
    assert [text.count("the dump stage failed") for text in said] == [1, 0, 1, 1]


def test_every_refused_row_and_post_is_logged_and_counted(job):
    job.insert_all(LONG | {"stoploss": f"bad{number % 30}"} for number in range(60))
    for number in range(30):
        job.post(number, "#BTC LONG\nEntry 100\nTP 101\nSL 98", published_at=f"never{number}")
    mail = job.run("tick", status=1).stderr
    log = (job.home / "state/tick.log").read_text()
    for noun, count in (("row", 60), ("post", 30)):
        ids = re.findall(r"\d+", " ".join(re.findall(rf"{noun}s? \(?([\d, ]+)\)? (?:is|are) refused", log)))
        assert sorted(map(int, ids)) == list(range(1, count + 1))
        assert f"{count // 3} other {noun}s refused too" in mail


def test_status_shows_each_channels_last_post_and_signal_and_why_a_follow_is_blocked(job):
    job.sql("INSERT INTO channels (name, trade) VALUES ('whales', 0), ('silent', 1)")
    times = [minutes_ago(minutes) for minutes in (10, 3)]
    job.post(1, "#BTC LONG\nTP 101\nSL 98", published_at=times[0])
    job.post(2, "Good morning", published_at=times[1])
    job.run("tick")
    job.insert_all([LONG | {"published_at": PAST}] * 6)
    job.run("tick")
    job.insert(published_at="9e99")
    assert [list(each.values()) for each in job.json("status")["channels"]] == [
        ["whales", 0, times[1], times[0]], ["manual", 1, None, PAST], ["silent", 1, None, None],
    ]  # fmt: skip
    shown = " ".join(job.run("status").stdout.split())
    assert "whales 3 min ago 10 min ago watch-only" in shown
    assert "1 BTCUSDT watch_only its channel is only watched" in shown


@pytest.mark.slow
def test_but_for_its_counts_status_does_no_more_work_for_a_long_history(job):
    steps, connect = [], sqlite3.connect

    def counting(*given, **named):
        db = connect(*given, **named)
        db.set_progress_handler(lambda: steps.append(1), 1)
        return db

    totals = []
    for rows in (150, 500):
        job.insert_all(LONG | {"published_at": PAST} for _ in range(rows))
        job.sql("INSERT INTO posts (channel, text) SELECT 'whales', 'hello' FROM inbox")
        job.run("tick")
        with mock.patch("sqlite3.connect", counting), mock.patch.object(health, "counts", lambda db: Counter()):
            job.run("status")
        totals.append(len(steps))
        steps.clear()
    assert totals[1] < totals[0] + 200


def test_a_dead_job_does_not_look_like_a_quiet_market(job):
    assert "no tick has ever run" in job.run("status", status=1).stdout
    job.run("tick")
    assert "Healthy" in job.run("status").stdout
    os.utime(job.home / "state/last-tick", (0, time.time() - 301))
    job.env["VETO_SOURCES"] = "broken"
    job.run("tick", status=2)
    del job.env["VETO_SOURCES"]
    assert "no tick has run for 5 min" in job.run("status", status=1).stdout


def test_status_counts_and_finds_a_stuck_signal(job, exchange, clock):
    job.set(VETO_MIN_AVG_RANGE_PCT=1)
    job.insert_all([LONG, SHORT | {"published_at": PAST}, LONG | {"stoploss": "?"}])
    job.run("tick", status=1)
    exchange.faults["okx"] = Response(b"", 500)
    job.insert(symbol="ETH")
    job.run("tick", status=1)
    state = job.json("status")
    assert state["counts"] == {"follow": 1, "skip": 1, "error": 1, "pending": 1, "processing": 0}
    assert (state["late"], len(state["latest_verdicts"]), state["oldest_waiting"]["id"]) == (1, 2, 4)
    clock.advance(601)
    job.run("tick", status=1)
    shown = job.run("status", status=1).stdout
    for text in ("row 4 has been stuck", "okx is down", "sleeping_coin_short", "stoploss: '?'"):
        assert text in shown


def test_history_is_not_listed_among_the_blocked_follows(job):
    job.sql("INSERT INTO channels (name, trade) VALUES ('new', 0)")
    job.insert(channel="new")
    job.run("tick")
    assert (job.values("SELECT blocked FROM verdicts"), job.json("status")["blocked"]) == (["watch_only"], [])


def test_the_first_line_says_that_the_home_is_paused_which_is_no_failure(job):
    job.run("tick")
    assert job.json("status")["paused_since"] is None
    with job.connect() as db:
        channels.pause(db, 1_800_000_000)
    first, *_ = lines = job.run("status").stdout.splitlines()
    assert first.startswith("PAUSED since 2027-01-15T08:00:00Z")
    assert "Healthy" in lines
    assert job.json("status")["paused_since"] == "2027-01-15T08:00:00Z"


def test_status_counts_the_posts_that_were_refused_in_the_last_day(job):
    for number, minutes in enumerate((1, 600, 1500)):
        job.post(number, "#BTC LONG\nEntry 100\nTP 101", published_at=minutes_ago(minutes))
    job.post(9, "Good morning")
    job.run("tick", status=1)
    assert job.json("status")["refused_posts_in_24h"] == 2
    assert "refused posts 2 in 24 h; see signal-veto posts --unread" in " ".join(job.run("status").stdout.split())


def test_a_full_log_becomes_the_older_file_even_between_two_ticks_that_overlap(tmp_path):
    home = Home(tmp_path).create()
    one, other = Journal(home), Journal(home)
    one.note("100% %s")
    one.note("x" * (MAX_LOG_BYTES - 60))
    other.note("second tick")
    one.note("first tick")
    assert [line[21:] for line in home.log.read_text().splitlines()] == ["second tick", "first tick"]
    assert Path(f"{home.log}.1").read_text().splitlines()[0].endswith("Z 100% %s")
