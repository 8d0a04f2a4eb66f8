"""Verdicts are posted in order, at least once, and only while they can be traded."""

import json

from support.job import LONG, minutes_ago, wait_for


def posted(receiver):
    return [request.body["id"] for request in receiver.accepted]


def test_each_fresh_verdict_is_posted_once_as_its_row_without_waiting_for_a_review(job, receiver, ollama):
    ollama.gate.clear()
    job.insert_all([LONG | {"channel": "канал", "message_id": number} for number in range(3)])
    job.insert()  # old history
    tick = job.start("tick")
    wait_for(lambda: len(receiver.accepted) == 3)
    rows = job.sql("SELECT * FROM verdicts WHERE NOT late ORDER BY seq")
    assert [request.body for request in receiver.accepted] == [
        row | {name: json.loads(row[name]) for name in ("targets", "warnings")} for row in rows
    ]
    ollama.gate.set()
    tick.wait()
    job.run("tick")
    assert len({request.headers["idempotency-key"] for request in receiver.requests}) == len(receiver.requests) == 3


def test_after_an_outage_it_goes_on_in_order_without_the_withdrawn_or_late(job, receiver):
    receiver.status = 503
    for minutes in (1, 1, 9, 1):
        job.insert(published_at=minutes_ago(minutes))
        job.run("tick", status=None)
    job.sql("DELETE FROM inbox WHERE id = 2")
    job.set(VETO_LATE_MINUTES=8)
    assert "HTTP 503" in job.run("status").stdout
    receiver.status = 200
    job.pass_time(601)
    assert "webhook is failing" in job.run("status", status=1).stdout
    assert "HTTP 503" in job.run("doctor", status=1).stdout
    job.run("tick")
    assert (posted(receiver), job.json("status")["outages"]) == ([1, 4], [])
    assert receiver.requests[0].headers["idempotency-key"] == receiver.accepted[0].headers["idempotency-key"]


def test_a_slow_receiver_delays_no_verdict_and_a_crash_only_repeats_a_post(job, receiver):
    receiver.gate.clear()
    job.insert(published_at=None)
    tick = job.start("tick", "--listen", 60)
    wait_for(lambda: receiver.requests)
    job.insert(published_at=None)
    wait_for(lambda: job.statuses() == ["follow", "follow"])
    assert (len(receiver.requests), receiver.accepted) == (1, [])
    tick.kill()
    tick.wait()
    receiver.gate.set()
    job.run("tick")
    assert [request.body["id"] for request in receiver.requests] == [1, 1, 2]
    assert receiver.requests[0].headers["idempotency-key"] == receiver.requests[1].headers["idempotency-key"]
