"""One message when something has been broken for a few minutes, one when it is back, and the heartbeat."""

import os
import resource
import time

import pytest

from support.disk import small_disk
from support.job import LONG, PAST, fresh
from support.phones import Inbox
from support.server import Receiver, Response

ALL_DOWN = dict.fromkeys(("binance", "binance-futures", "bybit", "okx"), Response({}, 500))


@pytest.fixture
def inbox(job):
    with Inbox() as server:
        job.set(VETO_NOTIFY=server.notify_url)
        yield server


def tick(job, inbox, after=0, **options):
    """The alarms that a tick sends, that many seconds later."""
    for fault in job.home.glob("state/*.fault"):
        os.utime(fault, (0, fault.stat().st_mtime - after))
    before = len(inbox.texts)
    job.run("tick", status=None, patch="from signal_veto.outputs.phone import Phone; Phone.gap_seconds = 0", **options)
    said = "\n".join(inbox.texts[before:]).replace("DOWN\n", "DOWN: ").replace("RECOVERED\n", "RECOVERED: ")
    return [line for line in said.splitlines() if line.startswith(("DOWN", "RECOVERED"))]


def subjects(alarms):
    return sorted(": ".join(line.split(": ")[:2]) for line in alarms)


@pytest.mark.slow
def test_the_model_the_webhook_and_the_feed_are_each_told_once_and_once_on_recovery(job, inbox, ollama, receiver):
    ollama.pulled, receiver.status = False, 503
    job.sql("INSERT INTO holds VALUES ('telegram', 'the login has ended', ?, ?, 0, 0)", time.time(), time.time())
    job.insert_all([LONG])
    assert tick(job, inbox) == []
    shown = job.run("status").stdout
    assert (shown.count("Running, but"), "Healthy" in shown) == (3, False)
    job.pass_time(181)
    down = tick(job, inbox)
    names = ["The Telegram feed", "The model", "The webhook"]
    assert subjects(down) == [f"DOWN: {name}" for name in names]
    assert "DOWN: The webhook: for 3 min, the receiver at VETO_WEBHOOK_URL answered HTTP 503." in down
    job.run("retry")  # that mends nothing
    assert tick(job, inbox) == []
    job.pass_time(430)
    assert len(job.json("status", status=1)["problems"]) == 2  # verdicts need no model
    ollama.pulled, receiver.status = True, 200
    job.sql("DELETE FROM holds WHERE service LIKE 'telegram%'")
    assert subjects(tick(job, inbox)) == [f"RECOVERED: {name}" for name in names]
    assert job.run("status").stdout.startswith("Healthy")


@pytest.mark.slow
def test_candles_are_an_alarm_only_while_a_signal_waits_for_them(job, inbox, exchange):
    exchange.faults["binance"] = Response({}, 451)
    job.insert_all([LONG])
    tick(job, inbox)
    job.pass_time(181)
    job.insert_all([fresh(1)])
    assert (tick(job, inbox), job.statuses()) == ([], ["follow", "follow"])
    assert job.run("status").stdout.startswith("Running, but binance")
    job.sql("DELETE FROM inbox")
    exchange.faults |= dict.fromkeys(("binance-futures", "bybit", "okx"), Response({}, 500))
    job.insert(symbol="ETH")
    assert tick(job, inbox) == []
    job.pass_time(181)
    (down,) = tick(job, inbox)
    assert down.startswith("DOWN: Candles: for 3 min, row 3 has waited")
    job.pass_time(3600)  # as after a pause of cron: that the holds ran out is no recovery
    assert tick(job, inbox) == []
    exchange.faults.clear()
    job.pass_time(3600)
    assert subjects(tick(job, inbox)) == ["RECOVERED: Candles"]


def test_a_follow_whose_price_cannot_be_seen_is_an_alarm(job, inbox, exchange):
    job.insert_all([LONG])
    tick(job, inbox)
    exchange.faults |= ALL_DOWN
    job.pass_time(240)
    (down,) = tick(job, inbox)
    assert "the price of 1 follow cannot be seen: binance" in down
    exchange.faults.clear()
    job.pass_time(120)
    assert subjects(tick(job, inbox)) == ["RECOVERED: Candles"]


@pytest.mark.slow
def test_a_phone_that_is_down_is_told_to_the_other_only(job, inbox):
    with Inbox() as other:
        other.status = 500
        job.set(VETO_NOTIFY=f"{inbox.notify_url} {other.notify_url}")
        job.insert_all([LONG])
        tick(job, inbox)
        job.pass_time(181)
        assert subjects(tick(job, inbox)) == ["DOWN: URL 2 of VETO_NOTIFY (json)"]
        other.status = 200
        job.pass_time(120)
        assert subjects(tick(job, inbox)) == ["RECOVERED: URL 2 of VETO_NOTIFY (json)"]
        assert [text.split()[0] for text in other.texts] == ["FOLLOW"]


def test_writes_that_fail_are_told_without_the_database(job, inbox):
    job.insert()
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
    assert tick(job, inbox, **limited) == []
    assert "NOT HEALTHY: the disk" in job.run("status", status=1).stdout
    inbox.status = 500
    assert tick(job, inbox, after=181, **limited) == []
    inbox.status = 200
    assert subjects(tick(job, inbox, **limited)) == ["DOWN: The disk"]
    assert tick(job, inbox, after=600, **limited) == []
    assert (tick(job, inbox), job.statuses()) == (["RECOVERED: The disk: back to normal."], ["follow"])
    assert list(job.home.glob("state/*.fault*")) == []


def test_a_really_full_disk_is_told(job, inbox):
    with small_disk(job.home, "4m"):
        with pytest.raises(OSError, match="No space"):
            (job.home / "filler").write_bytes(bytes(5_000_000))
        told = [subjects(tick(job, inbox, after)) for after in (0, 181, 60)]
        (job.home / "filler").unlink()
        assert [*told, subjects(tick(job, inbox))] == [[], ["DOWN: The disk"], [], ["RECOVERED: The disk"]]


@pytest.mark.slow
def test_a_stage_that_keeps_failing_is_told_and_is_not_healthy(job, inbox):
    (job.home / "dump/outline").write_text("a file in the way")
    job.insert()
    assert tick(job, inbox) == []
    assert job.run("status").stdout.startswith("Running, but the dump stage keeps failing")
    assert subjects(tick(job, inbox, after=181)) == ["DOWN: The dump stage"]
    (job.home / "dump/outline").unlink()
    assert subjects(tick(job, inbox)) == ["RECOVERED: The dump stage"]


@pytest.mark.slow
def test_the_heartbeat_is_fetched_once_a_minute_while_status_would_pass(job, exchange):
    def next_minute(status=0):
        os.utime(job.home / "state/last-heartbeat", (0, time.time() - 60))
        before = len(monitor.requests)
        return job.run("tick", status=status).stderr, len(monitor.requests) - before > 0

    with Receiver() as monitor:
        job.set(VETO_HEARTBEAT_URL=f"{monitor.url}/s3cr3t")
        first_minute = time.time() // 60
        job.run("tick", "--listen", 1)
        job.run("tick")
        assert 1 <= len(monitor.requests) <= 1 + time.time() // 60 - first_minute
        exchange.faults |= ALL_DOWN
        job.insert(published_at=PAST)
        assert next_minute(status=1)[1]
        job.pass_time(601)
        assert not next_minute(status=1)[1]
        job.run("status", status=1)
        exchange.faults.clear()
        job.pass_time(120)
        monitor.status = 404
        assert next_minute(status=1) == ("signal-veto: the monitor at VETO_HEARTBEAT_URL answered HTTP 404\n", True)
        assert job.run("status").stdout.startswith("Running, but the monitor")
