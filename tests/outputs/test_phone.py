"""Messages to the phone, through the real Apprise."""

import json
import re
import shlex
import time
from unittest import mock

import pytest

from signal_veto.outputs.phone import phones
from signal_veto.settings import Settings
from signal_veto.store import events
from support.exchange import moving
from support.job import LONG, PAST, SHORT, fresh, minutes_ago, wait_for
from support.phones import TOKEN, Inbox, Ntfy, flood_wait, telegram_phone
from support.provided import provided
from support.server import Response, Server, drip

POST = "#BTC LONG\nEntry 99.5 - 100.5\nTP 101 102 103\nSL 98\nLeverage 50x"
NASTY = "@everyone <b>*x*</b> & http://e.vil"


@pytest.fixture
def phone(job, clock):
    """Waits for its rate limit move the clock, and are kept in `waits`."""

    def wait(seconds):
        api.waits += [seconds] if seconds else []
        clock.advance(seconds)

    timer = mock.Mock(sleep=wait, time=clock.now, monotonic=time.monotonic)
    with telegram_phone(job) as api, mock.patch("signal_veto.stages.deliver.time", timer):
        api.clock, api.waits = clock, []
        yield api
    assert api.refused == []


def news(job, phone, status=0):
    """What one more tick sends."""
    before = len(phone.texts())
    phone.clock.advance(4)
    job.run("tick", status=status)
    return [re.sub(r"\d\d \w{3} \d\d:\d\d UTC", "TIME", text) for text in phone.texts()[before:]]


def test_a_signals_whole_life_in_words_that_a_trader_can_act_on(job, phone):
    levels = "Entry 99.5 - 100.5, targets 101 / 102 / 103, stop 98, at most 24x (posted: 50x)"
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


def test_an_edited_stop_is_moved_and_can_still_be_entered(job, phone):
    job.insert_all([LONG])
    news(job, phone)
    job.sql("UPDATE inbox SET stoploss = 99")
    _, moved, follow = news(job, phone)
    assert moved.startswith("MOVE STOP BTC/USDT LONG\nMove the stop to 99.\n")
    assert "These levels replace the earlier ones" in follow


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
    assert "REFUSED\nRow 6 of c: stoploss: '?'" in said
    assert "REFUSED\nBTCUSDT, post 3 of whales: " in said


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
    assert news(job, phone) == []
    assert "WITHDRAWN" in phone.texts(2)[1]
    job.set(VETO_NOTIFY=f"tgram://{TOKEN}/1")
    phone.clock.advance(131)
    said = "\n".join(news(job, phone, status=1))
    assert (re.findall(r"FOLLOW.*\n.*stop (.*)", said), said.count("WITHDRAWN")) == (["97.6"], 1)
    assert "dropped the follow of 2" in job.run("status", status=1).stdout


@pytest.mark.slow
def test_a_burst_is_a_summary_that_loses_no_close_or_stop_move_and_keeps_telegrams_limits(job, phone):
    for number in range(120):
        job.post(number, f"#BTC LONG\nTP {101 + number / 5:.1f} 130\nSL {98 - number / 5:.1f}")
    job.run("tick")
    (summary,) = phone.texts()
    listed, unlisted = summary.count("FOLLOW"), int(re.search(r"Not listed: (\d+) follows", summary)[1])
    assert listed > 10
    assert listed + unlisted == 120
    for number in range(120):
        job.post(1000 + number, "Move SL to 99" if number % 2 else "Close this trade now", reply_to=number)
    job.run("tick")
    said = "\n".join(phone.texts()[1:])
    told = dict(map(reversed, re.findall(r"^(CLOSE|MOVE STOP) .*?id (\d+)\)$", said, re.MULTILINE | re.DOTALL)))
    rows = job.sql("SELECT id, message_id FROM inbox")
    assert told == {str(row["id"]): "MOVE STOP" if int(row["message_id"]) % 2 else "CLOSE" for row in rows}
    assert len(phone.texts()) <= 7


def test_a_channels_text_is_no_markup_and_no_mention_in_telegram_or_discord(job, phone):
    with Server() as discord:
        discord.respond = lambda request: Response({})
        job.set(VETO_NOTIFY=f"tgram://{TOKEN}/1 discord://{'1' * 24}/{'t' * 64}")
        job.insert_all([LONG | {"channel": NASTY}])
        with mock.patch("apprise.plugins.discord.NotifyDiscord.notify_url", discord.url):
            job.run("tick")
    (said,) = phone.texts()
    assert NASTY in said.replace("\u200b", "")
    assert "@everyone" not in said
    assert "http://" not in said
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
        assert "URL 4 of VETO_NOTIFY (json) cannot be reached" in text
        assert "s3cr3t" not in text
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


@pytest.mark.slow
def test_only_a_listener_or_a_tick_with_news_loads_apprise(job):
    with Inbox() as inbox:
        job.set(VETO_NOTIFY=inbox.notify_url)
        patch = "import atexit, sys; atexit.register(lambda: print('apprise' in sys.modules))"
        assert job.run("tick", patch=patch).stdout == "False\n"
        assert job.run("tick", "--listen", 2, patch=patch).stdout == "True\n"
        assert inbox.texts == []


@pytest.mark.slow
def test_install_saves_the_url_and_a_real_ntfy_server_gets_a_test_and_a_verdict(job, tmp_path):
    with Ntfy(provided("NTFY"), tmp_path) as ntfy:
        assert "s3cr3t" not in job.run("install", "--listen", "--notify", ntfy.notify_url).stdout
        assert "took a test message" in job.run("doctor", "--test-message", status=None).stdout
        job.start("tick", "--listen", 60)
        job.post(1, POST, channel="Киты <b>&")
        wait_for(lambda: time.sleep(0.5) or len(ntfy.messages()) == 2)
        test, follow = ntfy.messages()
    assert [test["title"], follow["title"]] == ["TEST", "FOLLOW BTC/USDT LONG"]
    assert "content_type" not in follow
    assert all(text in follow["message"] for text in ("Entry 99.5 - 100.5, targets 101", "From Киты <b>&, "))


def notify(job, *notices):
    with job.connect() as db:
        for notice in notices:
            events.log_notice(db, *notice)


def test_a_check_keeps_its_command_however_long_the_post_and_the_bots_notes_name_their_trade(job, phone):
    notify(job, ("post 7 of whales", "check", f"Take half\n{'bla ' * 5000}\nTo close it: signal-veto cancel 3 --close"))
    (said,) = news(job, phone)
    assert said.startswith("CHECK\nPost 7 of whales: Take half\nbla bla")
    assert said.endswith("\nTo close it: signal-veto cancel 3 --close")
    notify(job, ("BTC/USDT LONG", "not_entered", "the pair is busy."))
    assert news(job, phone) == ["NOT ENTERED BTC/USDT LONG\nThe pair is busy."]


def test_a_partial_close_is_a_check_whose_command_closes_the_trade(job, phone):
    job.post(1, POST)
    news(job, phone)
    job.post(2, "Close half here", reply_to=1)
    notify(job, *((f"N{number}", "refused", "It says:\nCLOSE ETH/USDT LONG") for number in range(4)))
    said = "\n".join(news(job, phone))
    assert "Close half here" in said
    assert not re.search("^CLOSE", said, re.MULTILINE)
    job.run(*shlex.split(re.search(r"signal-veto (cancel .*) --home", said)[1]))
    assert news(job, phone)[0].startswith("CLOSE BTC/USDT LONG")


def test_a_summary_leaves_out_and_shortens_no_notice_of_a_trade(job, phone):
    actions = ["check", "entered", "exited", "not_entered", "refused"] * 12
    notices = [(f"N{number}", action, f"{'word ' * 60}end {number}.") for number, action in enumerate(actions)]
    notify(job, *notices)
    said = "\n".join(news(job, phone))
    assert [action for _, action, text in notices if action != "refused" and text not in said] == []
    assert re.search(r"Not listed: \d+ refusals", said)


def test_a_paused_follow_is_not_to_be_traded(job, phone):
    job.run("pause")
    job.insert_all([LONG])
    (said,) = news(job, phone)
    assert said.startswith("DO NOT TRADE BTC/USDT LONG\nIt passes the rules, but trading was paused.")


def test_a_close_waits_for_no_message_that_it_makes_needless(job, phone):
    job.insert_all([LONG])
    news(job, phone)
    job.run("pause", "--close")
    assert [text.split()[0] for text in news(job, phone)] == ["CLOSE"]


def test_orders_for_a_trade_that_is_over_reach_the_webhook_but_not_the_phone(job, phone, receiver, exchange):
    job.post(1, "#BTC LONG\nTP 101\nSL 98")
    news(job, phone)
    phone.clock.advance(90 * 60)
    exchange.list("BTCUSDT", moving((10, 90)))
    news(job, phone)
    assert job.values("SELECT outcome FROM outcomes") == ["stop"]
    job.post(2, "Move SL to 99", reply_to=1)
    job.post(3, "Close this trade now", reply_to=1)
    assert news(job, phone) == []
    assert "move_stop" in [action for _, action in receiver.told]
    assert receiver.accepted[-1].body["reason"] == "closed"


def test_a_close_that_waited_out_an_outage_is_sent_though_it_has_ended_the_replayed_trade(job, phone):
    job.post(1, "#BTC LONG\nTP 101\nSL 98")
    news(job, phone)
    phone.clock.advance(300)
    phone.faults[1] = flood_wait(1200)
    job.post(2, "Close this trade now", reply_to=1)
    news(job, phone, status=1)
    phone.faults.clear()
    phone.clock.advance(600)
    news(job, phone)
    assert job.values("SELECT outcome FROM outcomes") != ["open"]
    phone.clock.advance(600)
    assert "CLOSE BTC/USDT LONG" in "\n".join(news(job, phone))


@pytest.mark.parametrize("chats", ["/1/2", "/2,1", "/?to=1,2", "/1?silent=yes&to=2"])
@pytest.mark.slow
def test_a_chat_that_is_gone_makes_no_other_chat_of_its_url_get_a_message_again(job, phone, chats):
    job.set(VETO_NOTIFY=f"tgram://{TOKEN}{chats}")
    phone.faults[2] = Response({"ok": False, "error_code": 400, "description": "Bad Request: chat not found"}, 400)
    job.insert_all([LONG])
    for _ in range(3):
        job.run("tick", status=1)
        phone.clock.advance(120)
    follow, down = phone.texts()
    assert follow.startswith("FOLLOW")
    assert re.match(r"DOWN\nChat [12] of URL 1 of VETO_NOTIFY \(tgram\): for 4 min, .* HTTP 400", down)
    phone.faults.clear()
    job.run("tick")
    assert phone.texts(2) == [follow]


def test_taking_a_chat_out_of_a_url_repeats_nothing_and_loses_no_withdrawal(job, phone):
    job.set(VETO_NOTIFY=f"tgram://{TOKEN}/1/2")
    job.insert_all([LONG])
    news(job, phone)
    job.set(VETO_NOTIFY=f"tgram://{TOKEN}/1")
    job.run("cancel", 1)
    assert [text.split()[0] for text in news(job, phone)] == ["WITHDRAWN"]


@pytest.mark.parametrize(
    ("url", "count"),
    [
        ("ntfys://user:pass@host.example/a/b?priority=high", 2),
        ("ntfy://host.example/a?to=b,c", 3),
        ("ntfy://topic", 1),
        ("ntfy://a/b/c?mode=cloud", 1),
        ("tgram://1:token/@name/-100:7", 2),
        ("tgram://1:token/5/5/", 1),
        ("tgram://1:token/5/6 tgram://1:token/6", 2),
        ("json://host.example/a/b", 1),
    ],
)
def test_splitting_a_url_keeps_the_recipients_that_apprise_finds_in_it(url, count):
    from apprise import Apprise

    def recipients(urls):
        services = [Apprise.instantiate(each) for each in urls]
        return {
            (each.host, each.user, to)
            for each in services
            for to in getattr(each, "targets", None) or getattr(each, "topics", [None])
        }

    chats = phones(Settings(VETO_NOTIFY=url))
    assert len(chats) == count
    assert recipients(chat._url for chat in chats) == recipients(url.split())


def send_one_by_one(job, clock, count, apart):
    for number in range(count):
        notify(job, (f"N{number}", "check", "Take half"))
        job.run("tick")
        clock.advance(apart)


@pytest.mark.slow
def test_a_private_chat_waits_only_for_telegrams_one_second(job, phone):
    phone.clock.stop()
    send_one_by_one(job, phone.clock, 22, apart=1)
    assert phone.waits == []
    send_one_by_one(job, phone.clock, 2, apart=0.25)
    assert phone.waits == [0.75]


@pytest.mark.slow
def test_a_group_gets_a_burst_at_once_and_never_more_than_twenty_a_minute(job, phone):
    job.set(VETO_NOTIFY=f"tgram://{TOKEN}/-5")
    phone.clock.stop()
    send_one_by_one(job, phone.clock, 5, apart=1)
    assert phone.waits == []
    send_one_by_one(job, phone.clock, 20, apart=0)
    assert len(phone.texts(-5)) == 25
    assert max(phone.waits) == 4


def test_messages_sent_while_the_clock_ran_fast_leave_no_wait(job, phone):
    job.set(VETO_NOTIFY=f"tgram://{TOKEN}/-5")
    phone.clock.advance(3600)
    send_one_by_one(job, phone.clock, 2, apart=1)
    phone.clock.advance(-3600)
    send_one_by_one(job, phone.clock, 2, apart=1)
    assert len(phone.texts(-5)) == 4
    assert phone.waits == []
