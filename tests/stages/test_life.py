"""`actionable` holds only what can be entered now."""

import json
import subprocess
import sys
import time

from signal_veto.stages.read import Read
from support.exchange import moving, steady
from support.job import LONG, PAST, ROOT, SHORT, fresh, minutes_ago
from support.server import Response


def blocked(job):
    return job.values("SELECT blocked FROM verdicts ORDER BY id")


def test_a_follow_whose_price_is_past_a_level_never_enters(job, exchange, receiver):
    exchange.list("FELLUSDT", moving((10, 90)))
    exchange.list("DIPPEDUSDT", moving((10, 96), (8, 100)))
    exchange.list("ROSEUSDT", moving((10, 101.5), (8, 100)))
    exchange.list("JUMPEDUSDT", moving((0, 97)))
    quarter_ago = {"published_at": minutes_ago(15)}
    job.insert_all([
        LONG | {"stoploss": 105, "targets": 110},
        LONG | quarter_ago | {"symbol": "FELL", "stoploss": 97},
        LONG | quarter_ago | {"symbol": "DIPPED"},
        LONG | quarter_ago | {"symbol": "ROSE"},
        SHORT | quarter_ago | {"symbol": "FELL"},
        LONG | {"symbol": "JUMPED"},
        LONG | {"symbol": "FELL", "published_at": minutes_ago(30)},
        LONG | quarter_ago,
    ])  # fmt: skip
    job.run("tick")
    assert blocked(job) == ["stop_hit"] * 3 + ["target_hit"] * 2 + ["stop_hit", None, None]  # a late one is not checked
    assert (job.values("SELECT id FROM actionable"), receiver.told) == ([8], [("8", "follow")])
    assert "stop_hit: the price has reached its stop" in job.run("show", 2).stdout
    assert "the price has already reached its first target" in job.run("status").stdout


def test_a_follow_is_watched_with_one_request_a_minute_for_each_symbol(clock, job, exchange, receiver):
    exchange.list("ETHUSDT", steady())
    job.set(VETO_LATE_MINUTES=90)
    hour_ago = {"published_at": minutes_ago(60)}
    job.insert_all([LONG | hour_ago, SHORT | hour_ago, LONG | hour_ago | {"stoploss": 90}, LONG | {"symbol": "ETH"}])
    job.run("tick")
    assert len(exchange.requests) <= 4 + 2  # two for each cold symbol, and a watch if a minute began meanwhile
    clock.advance(60)
    exchange.list("BTCUSDT", moving((0, 97)))
    exchange.requests.clear()
    job.run("tick")
    assert blocked(job) == ["stop_hit", "target_hit", None, None]
    assert len(exchange.requests) in (2, 4)
    assert receiver.told[4:] == [("1", "withdraw"), ("2", "withdraw")]

    exchange.list("BTCUSDT", steady())  # as if it had only been a wick in the open minute
    job.run("retry", 1)
    job.run("tick")
    assert (blocked(job)[0], len(receiver.told)) == ("stop_hit", 6)


def test_an_unseen_price_blocks_until_it_is_seen_again(clock, job, exchange):
    job.set(VETO_SOURCES="binance")  # or another would stand in
    job.insert_all([LONG])
    job.run("tick")
    clock.advance(301)  # cron has stopped
    assert (blocked(job), job.sql("SELECT * FROM actionable")) == (["unchecked"], [])
    exchange.faults["binance"] = Response({}, 500)
    assert "price of 1 follow cannot be seen" in job.run("tick", status=1).stderr
    assert blocked(job) == ["unchecked"]
    exchange.faults.clear()
    clock.advance(60)
    job.run("tick")
    assert (job.values("SELECT id FROM actionable"), job.events()) == ([1], [("1", "follow", "default")])


def test_a_follow_that_was_cancelled_while_cron_was_stopped_does_not_come_back(clock, job, receiver, monkeypatch):
    receiver.status = 503
    job.post(1, "#BTC LONG\nTP 101\nSL 98")
    job.run("tick", status=1)
    receiver.status = 200
    clock.advance(301)
    job.post(2, "Cancel", reply_to=1)
    run = Read.run
    monkeypatch.setattr(Read, "run", lambda *given: time.sleep(0.5) or run(*given))
    job.run("tick")
    assert (blocked(job), receiver.told) == (["cancelled"], [])


def test_the_same_signal_again_is_a_duplicate(job):
    job.insert_all([LONG | {"channel": "a"}, LONG | {"channel": "b", "stoploss": 98.09, "targets": "101.1, 105"}])
    job.run("tick")
    job.sql("DELETE FROM inbox WHERE id = 1")  # a bot may be in that trade all the same
    job.insert_all([LONG, LONG | {"stoploss": 98.11}, LONG | {"targets": 101.11}, SHORT])
    job.run("tick")
    assert blocked(job) == ["duplicate", "duplicate", None, None, None]
    job.run("retry", 4)
    job.sql("UPDATE history SET fresh_until = ? WHERE id = 1", minutes_ago(1))
    job.insert_all([LONG])
    job.run("tick")
    assert blocked(job)[2:] == [None] * 4


def test_another_exchanges_name_for_the_coin_is_a_duplicate_too(job, exchange):
    exchange.list("1000SHIBUSDT", steady(), on=["binance"])
    exchange.list("SHIB1000USDT", steady(), on=["binance"])
    job.insert_all([LONG | {"symbol": "1000SHIBUSDT"}, LONG | {"symbol": "SHIB1000USDT"}])
    job.run("tick")
    assert sorted(map(str, blocked(job))) == ["None", "duplicate"]


def test_a_row_tells_a_bot_all_that_it_needs(job):
    job.set(VETO_EXITS="50,30,20", VETO_MOVE_STOP="trail")
    job.insert(stoploss=97, leverage="50x")
    job.insert(stoploss=98, leverage=40)
    job.insert(SHORT, entry_from=99.5, entry_to=101, stoploss=102, leverage=125)
    job.insert(stoploss=15, leverage=3)
    job.insert()
    job.run("tick")
    assert job.values("SELECT safe_leverage FROM verdicts ORDER BY id") == [21, 27, 23, 1, 1]
    (row,) = job.sql("SELECT pair, current_stop, exits FROM verdicts WHERE id = 1")
    assert (row["pair"], row["current_stop"]) == ("BTC/USDT", 97)
    assert [tuple(step.values()) for step in json.loads(row["exits"])] == [
        (101, 0.5, "entry"), (102, 0.3, 101), (103, 0.2, None),
    ]  # fmt: skip


def test_a_cancel_outlasts_edits_and_redeliveries_and_a_close_replaces_it(job):
    named = {"channel": "c", "message_id": 7}
    job.insert_all([LONG | named, fresh(1), fresh(2) | {"published_at": PAST}])
    job.run("cancel", 2)  # before its verdict
    job.run("tick")
    job.run("cancel", 1)
    assert job.sql("SELECT * FROM actionable") == []
    job.sql("DELETE FROM inbox WHERE id = 1")
    job.insert_all([LONG | named | {"stoploss": 97}])
    job.run("tick")
    assert blocked(job) == ["cancelled", None, "cancelled"]
    for row_id in (1, 3):
        job.run("cancel", row_id, "--close")
    job.run("cancel", 4)
    assert blocked(job) == ["cancelled", "closed", "closed"]
    assert job.events() == [
        ("c:7", "follow", "default"), ("2", "withdraw", "cancelled"),
        ("c:7", "withdraw", "cancelled"), ("c:7", "withdraw", "closed"),
    ]  # fmt: skip
    assert "no row with id 9" in job.run("cancel", 9, status=1).stderr


def test_the_example_bot_orders_once_and_obeys_a_withdrawal(job, tmp_path):
    job.insert_all([LONG | {"leverage": 50}, LONG])
    job.run("tick")
    command = [sys.executable, ROOT / "examples/bot.py", job.database, tmp_path / "bot.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bot:
        try:
            assert bot.stdout.readline().startswith("order 1: long BTC/USDT at 27x, stop 98.0")
            job.run("cancel", 2)
            job.run("cancel", 1)
            assert bot.stdout.readline() == "cancel any unfilled order of 1: cancelled\n"
            job.run("cancel", 1, "--close")
            assert [bot.stdout.readline() for _ in range(2)][1] == "leave the trade of 1\n"
        finally:
            bot.kill()
