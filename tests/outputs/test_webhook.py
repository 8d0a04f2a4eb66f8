"""Events are posted in order within a key, at least once, and a follow only while it can be entered."""

import json

import pytest

from support.exchange import moving
from support.job import LONG, SHORT, fresh, minutes_ago, wait_for
from support.server import Response


def test_each_fresh_verdict_is_posted_once_as_its_row_without_waiting_for_a_review(job, receiver, ollama):
    ollama.gate.clear()
    job.insert_all([fresh(number) | {"channel": "канал", "message_id": number} for number in range(3)])
    job.insert()  # old history
    tick = job.start("tick")
    wait_for(lambda: len(receiver.accepted) == 3)
    rows = job.sql("SELECT *, rule AS reason, current_stop AS stop FROM verdicts WHERE NOT late ORDER BY seq")
    assert [request.body for request in receiver.accepted] == [
        row | {name: json.loads(row[name]) for name in ("targets", "warnings", "exits")} for row in rows
    ]
    ollama.gate.set()
    tick.wait()
    job.run("tick")
    assert len({request.headers["idempotency-key"] for request in receiver.requests}) == len(receiver.requests) == 3


def test_after_an_outage_it_goes_on_in_order_without_what_was_withdrawn(job, receiver):
    receiver.status = 503
    job.insert_all(fresh(number) for number in range(4))
    job.run("tick", status=1)
    job.sql("DELETE FROM inbox WHERE id = 1")
    job.run("cancel", 3)
    assert "HTTP 503" in job.run("status").stdout
    receiver.status = 200
    job.pass_time(601)
    assert "HTTP 503" in job.run("status", status=1).stdout
    assert "HTTP 503" in job.run("doctor", status=1).stdout
    job.run("tick")
    assert (receiver.told, job.json("status")["outages"]) == ([("2", "follow"), ("4", "follow")], [])


def test_a_slow_receiver_delays_no_verdict_and_a_crash_only_repeats_a_post(job, receiver):
    receiver.gate.clear()
    job.insert_all([fresh(0)])
    tick = job.start("tick", "--listen", 60)
    wait_for(lambda: receiver.requests)
    job.insert_all([fresh(1)])
    wait_for(lambda: job.statuses() == ["follow", "follow"])
    assert (len(receiver.requests), receiver.accepted) == (1, [])
    tick.kill()
    tick.wait()
    receiver.gate.set()
    job.run("tick")
    assert [request.body["id"] for request in receiver.requests] == [1, 1, 2]
    assert receiver.requests[0].headers["idempotency-key"] == receiver.requests[1].headers["idempotency-key"]


def test_a_follow_that_may_have_arrived_is_withdrawn_even_after_a_crash(job, receiver):
    receiver.gate.clear()
    job.insert_all([fresh(0)])
    tick = job.start("tick")
    wait_for(lambda: receiver.requests)
    tick.kill()
    tick.wait()
    job.run("cancel", 1)
    receiver.gate.set()
    job.run("tick")
    assert [request.body["action"] for request in receiver.requests] == ["follow", "withdraw"]


def test_an_edit_or_deletion_is_announced_and_a_revision_after_21_minutes_is_delivered(job, receiver):
    job.set(VETO_LATE_MINUTES=30)
    job.insert_all(fresh(number) | {"published_at": minutes_ago(21)} for number in range(2))
    job.run("tick")
    job.set(VETO_LATE_MINUTES=20)
    job.sql("UPDATE inbox SET stoploss = 99 WHERE id = 1")
    job.sql("DELETE FROM inbox WHERE id = 2")
    job.run("tick")
    posted = [[request.body[name] for name in ("key", "action", "reason", "revision")] for request in receiver.accepted]
    assert posted[2:] == [
        ["1", "withdraw", "edited", 1],
        ["2", "withdraw", "deleted", 1],
        ["1", "follow", "default", 2],
    ]
    assert job.sql("SELECT revision, stoploss, late FROM actionable") == [{"revision": 2, "stoploss": 99, "late": 0}]
    assert len({request.headers["idempotency-key"] for request in receiver.requests}) == 5

    job.sql("UPDATE inbox SET published_at = ?", minutes_ago(25))  # another time makes it another matter
    job.run("tick")
    assert (job.values("SELECT late FROM verdicts"), receiver.told[5:]) == ([1], [("1", "withdraw")])


@pytest.mark.parametrize("status", [400, 404, 500])
@pytest.mark.slow
def test_a_rejected_post_holds_up_no_other_key_and_is_dropped_aloud(job, receiver, status):
    accept = receiver.respond
    receiver.respond = lambda request: Response({}, status) if request.body["action"] == "skip" else accept(request)
    job.set(VETO_MIN_AVG_RANGE_PCT=1)
    job.insert_all([SHORT, fresh(0), fresh(1)])
    assert f"HTTP {status}, so the skip of 1 will be tried again" in job.run("tick", status=1).stderr
    assert receiver.told == [("2", "follow"), ("3", "follow")]
    said = job.run("status", status=None).stdout
    assert ("Healthy" in said, f"HTTP {status}" in said) == (False, True)

    job.sql("UPDATE event_log SET at = ?", minutes_ago(21))
    job.pass_time(120)
    assert "dropped the skip of 1" in job.run("tick", status=1).stderr
    assert "dropped" in job.run("status", status=None).stdout


def test_a_receiver_that_fails_on_withdrawals_still_gets_the_new_revision(job, receiver):
    accept = receiver.respond
    receiver.respond = lambda request: Response({}, 500) if request.body["action"] == "withdraw" else accept(request)
    job.insert_all([LONG])
    job.run("tick")
    job.sql("UPDATE inbox SET stoploss = 99")
    job.run("tick", status=1)
    job.pass_time(11)
    job.run("tick", status=None)
    assert [request.body["stoploss"] for request in receiver.accepted] == [98, 99]


def test_only_a_key_that_was_posted_as_follow_is_withdrawn(job, receiver, exchange):
    exchange.list("ETHUSDT", moving((5, 90)))
    job.set(VETO_FRESH_MINUTES=16)
    job.insert(symbol="ETH", published_at=minutes_ago(15))
    job.insert(published_at=minutes_ago(17))  # on time, but no longer fresh
    job.insert_all([LONG])
    job.run("tick")
    for row_id in (1, 2, 3):
        job.run("cancel", row_id, "--close")
    job.run("tick")
    assert receiver.told == [("3", "follow"), ("3", "withdraw")]
    assert receiver.accepted[-1].body["reason"] == receiver.accepted[-1].body["blocked"] == "closed"


def test_a_follow_waits_while_its_price_is_unchecked(job, receiver, exchange):
    receiver.status = 503
    job.set(VETO_SOURCES="binance")  # or another would stand in
    job.insert_all([LONG])
    job.run("tick", status=1)
    receiver.status = 200
    exchange.faults["binance"] = Response({}, 500)
    job.pass_time(301)
    job.run("tick", status=1)
    assert receiver.told == []
    exchange.faults.clear()
    job.pass_time(60)
    job.run("tick")
    assert receiver.told == [("1", "follow")]
