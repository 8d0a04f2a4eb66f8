"""Telegram fails, and ticks and commands compete for the one connection."""

import random
import subprocess
import time

import pytest

from signal_veto.cli.telegram import check
from signal_veto.home import Home
from signal_veto.settings import load_settings
from signal_veto.store.database import open_database
from support.job import wait_for
from support.phones import Inbox
from support.telegram import mirror

pytestmark = pytest.mark.slow

QUICK_TIMEOUT = "from signal_veto.telegram import connection; connection.ANSWER_SECONDS = 1"


def holds(job):
    return {row["service"]: row for row in job.sql("SELECT * FROM holds")}


def checks(job):
    home = Home(job.home)
    with open_database(home) as db:
        return [*check(home, load_settings(home.env_file, {}), db)]


def listen(job, telegram, **options):
    """Start a listener, and wait until it has polled."""
    polls = telegram.asked().count("GetChannelDifference")
    process = job.start("tick", "--listen", 120, **options)
    wait_for(lambda: telegram.asked().count("GetChannelDifference") > polls)
    return process


def test_a_flood_wait_is_honoured_by_later_ticks_and_commands(job, telegram, whales, clock):
    whales.post("waiting")
    telegram.fail("GetChannelDifference", 420, "FLOOD_WAIT_3600")
    assert "flood wait" in job.run("tick", status=1).stderr
    connections = telegram.connections
    clock.advance(3500)
    job.run("retry")
    job.run("tick")
    assert "Try again after" in job.run("subscribe", "@whales", status=1).stderr
    assert [result for _, result, *_ in checks(job)] == ["FAIL"]
    assert telegram.connections == connections
    clock.advance(100)
    job.run("tick")
    assert mirror(job, "whales") == whales.texts() and not holds(job)


@pytest.mark.parametrize(
    ("code", "error", "advice"),
    [
        (401, "SESSION_REVOKED", "signal-veto login"),
        pytest.param(406, "AUTH_KEY_DUPLICATED", "a copy of its session", marks=pytest.mark.slow),
        pytest.param(420, "FROZEN_METHOD_INVALID", "appeal", marks=pytest.mark.slow),
        (None, "hang", "did not answer in time"),
    ],
)
def test_a_dead_login_or_hung_server_says_what_to_do_and_stops_no_other_stage(
    job, telegram, whales, code, error, advice
):
    job.insert()
    whales.post("waiting")
    if code:
        telegram.fail("GetChannelDifference", code, error)
    else:
        telegram.gate.clear()
    assert advice in job.run("tick", status=1, patch=None if code else QUICK_TIMEOUT).stderr
    assert advice in holds(job)["telegram"]["reason"] and job.statuses() == ["follow"]


def test_a_session_that_cannot_be_opened_is_no_silent_failure(job, telegram, whales):
    path = job.home / "state" / "telegram.session"
    path.unlink()
    path.mkdir()
    job.run("tick", status=1)
    assert str(path) in holds(job)["telegram"]["reason"] and str(path) in checks(job)[0][2]


def test_a_lost_channel_stops_no_other_and_loses_nothing(job, telegram, whales):
    other = telegram.channel("alpha")
    job.run("subscribe", "alpha")
    other.is_lost = True
    other.post("while it was lost")
    whales.post("still read")
    assert "can no longer read alpha" in job.run("tick", status=1).stderr
    assert list(holds(job)) == ["telegram alpha"] and mirror(job, "whales") == whales.texts()
    assert [found[:2] for found in checks(job)] == [
        ("telegram", "ok"),
        ("telegram alpha", "FAIL"),
        ("telegram whales", "ok"),
    ]
    other.is_lost, other.access_hash = False, 5  # as for another account
    job.run("subscribe", other.id)
    job.run("tick")
    assert mirror(job, "alpha") == other.texts() and not holds(job)


def test_a_listener_takes_pushes_at_once_and_yields_to_a_command(job, telegram, whales):
    telegram.poll_seconds = 3600  # so only a push can bring a post in time
    listener = listen(job, telegram, stderr=subprocess.PIPE)

    def is_mirrored():
        return wait_for(lambda: mirror(job, "whales") == whales.texts(), 20)

    first = whales.post("pushed")
    is_mirrored()
    whales.edit(first, "edited")
    is_mirrored()
    whales.post("not pushed", push=False)
    whales.delete(first)
    is_mirrored()
    telegram.hang_up()
    whales.post("while the line was down")
    is_mirrored()
    other = telegram.channel("alpha", "alpha")
    job.run("subscribe", "@alpha")
    other.post("to a new subscription")
    wait_for(lambda: mirror(job, "alpha"), 20)
    listener.terminate()
    assert listener.communicate()[1] == b"" and not holds(job)


def test_a_listener_polls_for_what_is_not_pushed(job, telegram, whales):
    listen(job, telegram)
    whales.post("not pushed", push=False)
    wait_for(lambda: mirror(job, "whales"))
    assert mirror(job, "whales") == whales.texts()


def test_overlapping_ticks_and_kills_leave_the_database_equal_to_the_channels(job, telegram, whales):
    chance = random.Random(13)
    channels = {"whales": whales, "alpha": telegram.channel("alpha", "alpha", group=True)}
    job.run("subscribe", "@alpha")
    ticks = []
    for step in range(600):
        channel, push, roll = chance.choice([*channels.values()]), chance.random() < 0.8, chance.random()
        if roll < 0.6 or not channel.messages:
            text = f"#BTC/USDT LONG\nTP 101 102 103\nSL {90 + step / 100}" if roll < 0.1 else f"post {step}"
            channel.post(text, push=push)
        elif roll < 0.85:
            channel.edit(chance.choice([*channel.messages]), f"edit {step}" if roll < 0.8 else None, push=push)
        else:
            channel.delete(chance.choice([*channel.messages]), push=push)
        if step % 30 == 0:
            ticks = [tick for tick in ticks if tick.poll() is None]
            ticks.append(job.start("tick", "--listen", chance.choice([0, 3, 5])))
        if step % 60 == 59:  # in the middle of a request, whichever tick has the connection
            asked = len(telegram.requests) + chance.randrange(8)
            ticks.append(job.start("tick", "--listen", 5))
            wait_for(lambda asked=asked: len(telegram.requests) > asked)
            time.sleep(chance.random() / 50)
            for tick in ticks:
                tick.kill()
        if step % 170 == 169:
            channel.post("missed", push=False)
            channel.forget_changes()
        time.sleep(0.04)
    job.stop_all()
    assert len(job.sql("SELECT 1 FROM posts")) > 300 and telegram.connections > 10
    job.run("tick", "--drain")
    assert {name: mirror(job, name) for name in channels} == {name: each.texts() for name, each in channels.items()}
    assert job.sql("SELECT 1 FROM posts GROUP BY channel, message_id, text HAVING count(*) > 1") == []
    assert job.sql("SELECT 1 FROM inbox GROUP BY channel, message_id HAVING count(*) > 1") == []
    live = job.sql("SELECT channel, message_id FROM actionable")
    assert all("LONG" in channels[row["channel"]].texts()[int(row["message_id"])] for row in live)


@pytest.mark.parametrize(
    ("second_request", "code", "error"),
    [
        ("channel", 420, "FLOOD_WAIT_30"),
        pytest.param("page", 420, "FLOOD_WAIT_30", marks=pytest.mark.slow),
        pytest.param("page", 400, "CHANNEL_INVALID", marks=pytest.mark.slow),
    ],
)
def test_trouble_that_comes_midway_each_time_is_one_long_outage(
    job, telegram, whales, clock, second_request, code, error
):
    if second_request == "channel":
        job.run("subscribe", telegram.channel("alpha").title)
    telegram.changes_per_reply = 20
    for number in range(30 if second_request == "page" else 0):
        whales.post(f"chat {number}")
    for pause in (0, 601):
        clock.advance(pause)
        telegram.fail("GetChannelDifference", code, error, after=1)
        job.run("tick", status=1)
    assert job.run("status", status=1).stdout.startswith("NOT HEALTHY")


def test_a_post_that_telethon_cannot_read_stops_only_its_own_channel(job, telegram, whales, clock):
    other = telegram.channel("alpha", "alpha")
    job.run("subscribe", "@alpha")
    other.difference = lambda *_: b"\xde\xad\xbe\xef"
    whales.post("still read")
    assert "Upgrade the telethon package" in job.run("tick", status=1).stderr
    assert list(holds(job)) == ["telegram alpha"] and mirror(job, "whales") == whales.texts()
    with Inbox() as phone:
        job.set(VETO_NOTIFY=phone.notify_url)
        clock.advance(181)
        job.run("tick", status=1)
    assert phone.texts[0].startswith("DOWN\nThe Telegram channel alpha: for 3 min")
