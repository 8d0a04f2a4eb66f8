"""Messages to the phone, through the real Apprise."""

import json
import re
import time

import pytest

from support.exchange import moving
from support.job import LONG, PAST, SHORT, fresh, minutes_ago, wait_for
from support.phones import TOKEN, Inbox, Ntfy, flood_wait, telegram_phone
from support.provided import provided
from support.server import Response, Server, drip

POST = "#BTC LONG\nEntry 99.5 - 100.5\nTP 101 102 103\nSL 98\nLeverage 50x"
NASTY = "@everyone <b>*x*</b> & http://e.vil"


@pytest.fixture
def phone(job, clock):
    with telegram_phone(job) as api:
        api.clock = clock
        yield api
    assert api.refused == []


def news(job, phone, status=0):
    """What one more tick sends."""
    before = len(phone.texts())
    phone.clock.advance(4)
    job.run("tick", status=status)
    return [re.sub(r"\d\d \w{3} \d\d:\d\d UTC", "TIME", text) for text in phone.texts()[before:]]


@pytest.mark.slow
def test_a_signals_whole_life_in_words_that_a_trader_can_act_on(job, phone):
    levels = "Entry 99.5 - 100.5, targets 101 / 102 / 103, stop 98, at most 32x (posted: 50x)"
    origin = "From whales, TIME (id 1)"
    job.post(1, POST)
    (follow,) = news(job, phone)
    title, shown_levels, why, warning, shown_origin = follow.splitlines()
    assert (title, shown_levels, shown_origin) == ("FOLLOW BTC/USDT LONG", levels, origin)
    assert why == "The coin is not falling hard: it moved 0.00% in 24 hours, and the limit is -1%."
    assert "liquidation" in warning
    job.post(2, "Move SL to 99", reply_to=1)
    levels = levels.replace("stop 98", "stop 99")
    moved = "Move the stop to 99. If you are not in yet, stay out."
    assert news(job, phone) == [f"MOVE STOP BTC/USDT LONG\n{moved}\n{levels}\n{origin}"]
    job.run("cancel", 1, "--close")
    closed = "If you are in this trade, leave all of it now."
    assert news(job, phone) == [f"CLOSE BTC/USDT LONG\n{closed}\n{levels}\n{origin}"]
    assert news(job, phone) == []


def test_skips_and_fresh_refusals_are_told_and_history_is_not(job, phone):
    job.set(VETO_MIN_AVG_RANGE_PCT=1)
    job.insert_all(each | {"published_at": PAST} for each in (LONG, SHORT, LONG | {"stoploss": "?"}))
    job.post(1, POST, published_at=PAST)
    job.post(2, "#BTC LONG\nEntry 100\nTP 101", published_at=PAST)
    assert news(job, phone, status=1) == []
    job.insert_all([SHORT, LONG | {"stoploss": "?", "channel": "c"}])
    job.post(3, "#BTC LONG\nEntry 100\nTP 101")
    said = "\n".join(news(job, phone, status=1))
    assert "SKIP BTC/USDT SHORT\nThe coin is asleep: it ranges 0.2000% a minute, and a SHORT needs 1%.\nEntry" in said
    assert ("REFUSED\nRow 6 of c: stoploss: '?'" in said, "REFUSED\nPost 3 of whales: " in said) == (True, True)


def test_a_follow_that_is_blocked_from_birth_is_a_verdict_and_no_withdrawal(job, phone, exchange):
    exchange.list("ETHUSDT", moving((5, 90)))
    job.sql("INSERT INTO channels (name, trade) VALUES ('new', 0)")
    job.insert_all([LONG | {"symbol": "ETH", "published_at": minutes_ago(15)}, fresh(5) | {"channel": "new"}])
    job.insert_all([LONG, LONG])
    said = "\n".join(news(job, phone))
    assert sorted(re.findall(r"^([A-Z ]+) [A-Z]+/USDT", said, re.MULTILINE)) == [
        "DO NOT TRADE", "DO NOT TRADE", "FOLLOW", "WATCHING",
    ]  # fmt: skip
    assert "reached its stop" in said
    assert "repeats an earlier signal" in said
    job.insert_all([fresh(9) | {"channel": "new"}])
    assert news(job, phone) == [
        "WATCHING BTC/USDT LONG\nIt passes the rules, and its channel is only watched, not traded.\n"
        "Entry at market, targets 101 / 102 / 103, stop 96.2\nFrom new, TIME (id 5)"
    ]


def test_a_fresh_follow_that_is_deleted_is_withdrawn_and_pruning_old_ones_is_silent(job, phone):
    job.insert_all(fresh(number) for number in range(3))
    assert news(job, phone)[0].count("FOLLOW") == 3
    job.sql("UPDATE history SET fresh_until = ? WHERE id > 1", minutes_ago(1))
    job.sql("DELETE FROM inbox")
    (said,) = news(job, phone)
    assert said.startswith("WITHDRAWN BTC/USDT LONG\nEnter no more, and cancel any unfilled order: it was deleted.")


@pytest.mark.slow
def test_each_url_has_its_own_back_off_and_a_late_one_is_never_told_to_enter_what_is_over(job, phone):
    job.set(VETO_NOTIFY=f"tgram://{TOKEN}/2, tgram://{TOKEN}/1")
    phone.faults[1] = flood_wait(300)
    job.insert_all(fresh(number) for number in range(3))
    assert "URL 2 of VETO_NOTIFY (tgram) answered HTTP 429" in job.run("tick", status=1).stderr
    assert phone.texts(2)[0].count("FOLLOW") == 3
    phone.faults.clear()
    job.run("cancel", 1)
    job.sql("UPDATE history SET fresh_until = ? WHERE id = 2", minutes_ago(1))
    phone.clock.advance(170)
    assert (news(job, phone), "WITHDRAWN" in phone.texts(2)[1]) == ([], True)
    job.set(VETO_NOTIFY=f"tgram://{TOKEN}/1")
    phone.clock.advance(131)
    said = "\n".join(news(job, phone, status=1))
    assert (re.findall(r"FOLLOW.*\n.*stop (.*)", said), said.count("WITHDRAWN")) == (["97.6"], 1)
    assert "dropped the follow of 2" in job.run("status", status=1).stdout


@pytest.mark.slow
def test_a_burst_is_a_summary_that_loses_no_close_or_stop_move_and_keeps_telegrams_limits(job, phone):
    for number in range(120):
        job.post(number, f"#BTC LONG\nTP 101 102\nSL {98 - number / 5:.1f}")
    job.run("tick")
    (summary,) = phone.texts()
    listed, unlisted = summary.count("FOLLOW"), int(re.search(r"Not listed: (\d+) follows", summary)[1])
    assert (listed > 10, listed + unlisted) == (True, 120)
    for number in range(120):
        job.post(1000 + number, "Move SL to 99" if number % 2 else "Close this trade now", reply_to=number)
    job.run("tick")
    said = "\n".join(phone.texts()[1:])
    told = dict(map(reversed, re.findall(r"^(CLOSE|MOVE STOP) .*id (\d+)\)$", said, re.MULTILINE)))
    rows = job.sql("SELECT id, message_id FROM inbox")
    assert told == {str(row["id"]): "MOVE STOP" if int(row["message_id"]) % 2 else "CLOSE" for row in rows}
    assert len(phone.texts()) <= 7


def test_a_channels_text_is_no_markup_and_no_mention_in_telegram_or_discord(job, phone):
    with Server() as discord:
        discord.respond = lambda request: Response({})
        job.set(VETO_NOTIFY=f"tgram://{TOKEN}/1 discord://{'1' * 24}/{'t' * 64}")
        job.insert_all([LONG | {"channel": NASTY}])
        job.run("tick", patch=f"import apprise.plugins.discord as d; d.NotifyDiscord.notify_url = '{discord.url}'")
    (said,) = phone.texts()
    assert (NASTY in said.replace("\u200b", ""), "@everyone" in said, "http://" in said) == (True, False, False)
    (request,) = discord.requests
    assert "\\*x\\*" in request.body["embeds"][0]["description"]
    assert "@everyone" not in json.dumps(request.body)


@pytest.mark.slow
def test_a_bad_url_is_named_without_its_secret_and_holds_up_no_other(job, phone):
    bad = "tgram://s3cr3t s3cr3t-bare nosuch://s3cr3t json://user:s3cr3t@127.0.0.1:9/s3cr3t"
    job.set(VETO_NOTIFY=f"{bad} tgram://{TOKEN}/1")
    job.insert_all([LONG])
    said = [job.run(word, status=None) for word in ("tick", "status", "doctor")]
    for text in (done.stdout + done.stderr for done in said):
        assert "URL 1 of VETO_NOTIFY (tgram) is not one that Apprise understands" in text
        assert ("URL 4 of VETO_NOTIFY (json) cannot be reached" in text, "s3cr3t" in text) == (True, False)
    assert len(phone.texts()) == 1
    assert [path.name for path in job.home.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()] == [".env"]
    assert list(job.home.rglob("*s3cr3t*")) == []


@pytest.mark.slow
def test_a_service_that_drips_its_answer_cannot_keep_the_tick(job):
    with Inbox() as inbox:
        inbox.respond = lambda request: Response(drip())
        job.set(VETO_NOTIFY=inbox.notify_url)
        job.insert_all([LONG])
        done = job.run("tick", status=1, patch="import signal_veto.outputs.phone as p; p.DEADLINE_SECONDS = 1")
    assert "did not answer in time" in done.stderr


def test_only_a_listener_or_a_tick_with_news_loads_apprise(job):
    with Inbox() as inbox:
        job.set(VETO_NOTIFY=inbox.notify_url)
        patch = "import atexit, sys; atexit.register(lambda: print('apprise' in sys.modules))"
        assert job.run("tick", patch=patch).stdout == "False\n"
        assert job.run("tick", "--listen", 2, patch=patch).stdout == "True\n"
        assert inbox.texts == []


def test_install_saves_the_url_and_a_real_ntfy_server_gets_a_test_and_a_verdict(job, tmp_path):
    with Ntfy(provided("NTFY"), tmp_path) as ntfy:
        assert "s3cr3t" not in job.run("install", "--listen", "--notify", ntfy.notify_url).stdout
        assert "took a test message" in job.run("doctor", "--test-message", status=None).stdout
        job.start("tick", "--listen", 60)
        job.post(1, POST, channel="Киты <b>&")
        wait_for(lambda: time.sleep(0.5) or len(ntfy.messages()) == 2)
        test, follow = ntfy.messages()
    assert (test["title"], follow["title"], "content_type" in follow) == ("TEST", "FOLLOW BTC/USDT LONG", False)
    assert all(text in follow["message"] for text in ("Entry 99.5 - 100.5, targets 101", "From Киты <b>&, "))
