"""What reaches `posts`, through the real Telethon."""

import time
from contextlib import contextmanager

import pytest
from telethon import types

from signal_veto import telegram_mirror
from signal_veto.home import Home
from signal_veto.settings import load_settings
from signal_veto.store.database import open_database
from signal_veto.telegram.connection import connect
from support.job import iso
from support.telegram import ADMIN, MEMBER, mirror

SIGNAL = "#BTC/USDT LONG\nTP 101 102 103\nSL 98"
DAY = 86400


def versions(job, columns="message_id, text, published_at, reply_to, deleted, edited"):
    return [tuple(row.values()) for row in job.sql(f"SELECT {columns} FROM posts ORDER BY id")]


@contextmanager
def mirroring(job):
    """Yield a function that polls every channel until it has caught up, as a listening tick would."""
    home = Home(job.home)
    settings = load_settings(home.env_file, {})
    with open_database(home) as db, connect(home, settings) as connection:
        running = telegram_mirror.TelegramMirror(db, home, settings, connection, lambda *_: None)

        def step():
            for poller in running._pollers:
                poller._due_at = 0
            running.step()
            while running.is_behind():
                running.step()

        yield step


def test_a_post_becomes_a_follow_and_its_deletion_withdraws_it(job, telegram, whales):
    first = whales.post(SIGNAL)
    job.run("tick")
    whales.delete(first)
    job.run("tick")
    assert [event[1:] for event in job.events()][1:] == [("withdraw", "cancelled")]
    assert job.events()[0][:2] == ("whales:1", "follow")
    only_reads = {"GetConfig", "GetUsers", "GetState", "GetDifference", "GetChannelDifference", "GetHistory"}
    assert set(telegram.asked()) == only_reads | {"ResolveUsername"}
    secret = telegram.session().encode()
    holders = [path.name for path in job.home.rglob("*") if path.is_file() and secret[20:60] in path.read_bytes()]
    assert holders == ["telegram.session"]


def test_each_version_has_its_own_date_and_an_old_post_is_never_dated_now(job, telegram):
    now = int(time.time())
    channel = telegram.channel("whales", "whales")
    old, recent = channel.post("old", at=now - DAY), channel.post(SIGNAL, at=now - 60)
    unseen = channel.post("never seen")
    job.run("subscribe", "@whales")
    known = channel.post("first", at=now - 50)
    liked = channel.post("liked", at=now - 40)
    job.run("tick")
    channel.edit(known, "second", at=now - 30)
    channel.edit(liked)
    channel.edit(old, "old, edited")
    channel.edit(recent)  # a cancel of it could have been missed
    channel.delete(unseen)
    channel.edit(channel.post("typo", at=now - 20), "mended")
    channel.post("passed on", forwarded_from=now - 2 * DAY)
    job.run("tick")
    assert versions(job, "text, published_at, edited") == [
        ("first", iso(now - 50), 0),
        ("liked", iso(now - 40), 0),
        ("old, edited", iso(now - DAY), 1),
        ("second", iso(now - 30), 1),
        ("mended", iso(now - 20), 1),
        ("passed on", iso(now - 2 * DAY), 0),
    ]


def test_text_and_replies_come_as_the_reader_needs_them(job, whales):
    strike, reply, plain = types.MessageEntityStrike, types.MessageReplyHeader, types.TextPlain
    whales.post("🚀🚀 TP 92600 93000", entities=[types.MessageEntityBold(0, 7), strike(8, 2), strike(10, 3)])
    whales.post("caption", media=types.MessageMediaPhoto(), reply_to=1)
    whales.post("", media=types.MessageMediaPhoto(), reply_to=2)
    whales.post(None, action=types.MessageActionPinMessage(), reply_to=1)
    whales.post("in a topic", reply_to=reply(forum_topic=True, reply_to_msg_id=1))
    whales.post("answer in a topic", reply_to=reply(forum_topic=True, reply_to_msg_id=2, reply_to_top_id=1))
    whales.post("quotes another chat", reply_to=reply(reply_to_msg_id=1, reply_to_peer_id=types.PeerChannel(5)))
    whales.post("answers a story", reply_to=types.MessageReplyStoryHeader(whales.peer, 1))
    cells = [types.PageTableCell(text=plain("SL")), types.PageTableCell(text=types.TextStrike(plain("98")))]
    blocks = [
        types.PageBlockParagraph(types.TextConcat([types.TextBold(plain("BTC")), plain(" long")])),
        types.PageBlockTable(types.TextEmpty(), [types.PageTableRow(cells)]),
    ]
    whales.post("", rich_message=types.RichMessage(blocks, [], []))
    job.run("tick")
    assert versions(job, "text, reply_to") == [
        ("🚀🚀 TP ~~92600~~ 93000", None),
        ("caption", "1"),
        ("", "2"),
        ("in a topic", None),
        ("answer in a topic", "2"),
        ("quotes another chat", None),
        ("answers a story", None),
        ("BTC long\nSL ~~98~~", None),
    ]


def test_in_a_group_only_admins_count(job, telegram, clock):
    group = telegram.channel("Chat", "chat", group=True)
    group.post("a member, earlier", sender=MEMBER)
    group.post("an admin, earlier")
    assert "only its admins" in job.run("subscribe", "@chat", "--history", 1).stdout
    group.post("close it", sender=MEMBER, reply_to=2)
    group.post("as a member's channel", sender=types.PeerChannel(5))
    group.post("anonymous", sender=None)
    group.post("as the group", sender=group.peer)
    group.admins.add(99)
    group.post("a new admin", sender=99)
    group.delete(1)
    clock.advance(60)
    job.run("tick")
    assert job.values("SELECT text FROM posts") == ["an admin, earlier", "anonymous", "as the group", "a new admin"]


def test_a_busy_groups_admins_are_fetched_once_a_minute_and_a_change_of_them_loses_nothing(job, telegram, clock):
    group = telegram.channel("Chat", "chat", group=True)
    job.run("subscribe", "@chat")
    clock.stop()
    with mirroring(job) as step:
        for second in range(0, 50, 2):
            if second == 40:
                group.admins.add(99)
                group.post("a new admin", sender=99)
            group.post("chatter", sender=MEMBER)
            step()
            clock.advance(2)
    assert telegram.asked().count("GetParticipants") == 1
    clock.advance(10)
    job.run("tick")
    assert job.values("SELECT text FROM posts") == ["a new admin"]

    clock.advance(3600)
    group.admins.remove(ADMIN)
    group.post("no longer an admin", sender=ADMIN)
    job.run("tick")
    assert job.values("SELECT text FROM posts") == ["a new admin"]


def test_a_flood_wait_on_the_admins_holds_up_no_channel(job, telegram, whales, clock):
    group = telegram.channel("Chat", "chat", group=True)
    job.run("subscribe", "@chat")
    telegram.fail("GetParticipants", 420, "FLOOD_WAIT_30")
    group.post("first")
    whales.post("meanwhile")
    job.run("tick", status=1)
    assert job.values("SELECT text FROM posts") == ["meanwhile"]  # nobody is known to be an admin yet
    clock.advance(31)
    job.run("tick")
    telegram.fail("GetParticipants", 420, "FLOOD_WAIT_600")
    for text in ("second", "third"):
        clock.advance(60)
        group.post(text)
        job.run("tick")
        assert mirror(job, "Chat") == group.texts()
    assert telegram.asked().count("GetParticipants") == 3


@pytest.mark.parametrize("request_name", ["GetChannelDifference", "GetHistory"])
def test_a_signal_is_never_seen_without_its_cancel(job, telegram, whales, request_name):
    first = whales.post(SIGNAL)
    telegram.changes_per_reply = 20
    for number in range(150 if request_name == "GetHistory" else 50):
        whales.post(f"chat {number}")
    whales.post("Cancel this one", reply_to=first)
    seen = []
    telegram.before[request_name] = lambda: seen.append(len(mirror(job, "whales")))
    job.run("tick")
    assert len(seen) > 1 and set(seen) == {0}
    assert job.values("SELECT blocked FROM verdicts") == ["cancelled"]
    assert "follow" not in job.values("SELECT action FROM events")


def fetched_at(job):
    return job.values("SELECT fetched_at FROM subscriptions")[0]


def test_a_channel_counts_as_fetched_only_when_all_of_it_is_written(job, telegram, whales, clock):
    job.run("tick")
    first = fetched_at(job)
    assert first == pytest.approx(clock.now(), abs=60)
    clock.advance(3600)
    for number in range(30):
        whales.post(f"late {number}", at=clock.now() - 3000)
    telegram.changes_per_reply = 20
    telegram.fail("GetChannelDifference", 420, "FLOOD_WAIT_60", after=1)
    job.run("tick", status=1)
    assert len(mirror(job, "whales")) == 20
    assert fetched_at(job) == first
    clock.advance(61)
    job.run("tick")
    assert fetched_at(job) > first + 3600


def test_a_quiet_channel_is_noted_as_fetched_every_half_minute_and_not_at_every_poll(job, telegram, whales, clock):
    clock.stop()
    start, noted = clock.now(), []
    with mirroring(job) as step:
        for _ in range(7):
            step()
            noted.append(round(fetched_at(job) - start))
            clock.advance(11)
    assert noted == [0, 0, 0, 33, 33, 33, 66]


def test_after_a_stop_of_cron_a_follow_does_not_come_back_before_its_cancel_is_fetched(job, telegram, whales, clock):
    first = whales.post(SIGNAL)
    job.run("tick")
    clock.advance(400)
    assert job.values("SELECT blocked FROM verdicts") == ["unchecked"]
    whales.post("Cancel this one", reply_to=first)
    seen = []
    telegram.before["GetChannelDifference"] = lambda: (
        time.sleep(0.5) or seen.extend(job.sql("SELECT * FROM actionable"))
    )
    job.run("tick")
    assert seen == []
    assert job.values("SELECT blocked FROM verdicts") == ["cancelled"]


def test_after_a_stop_of_cron_a_follow_comes_back_once_the_feed_has_caught_up(job, whales, clock):
    whales.post(SIGNAL)
    job.run("tick")
    clock.advance(400)
    job.run("tick")
    assert job.values("SELECT key FROM actionable") == ["whales:1"]


@pytest.mark.parametrize(("code", "error"), [(420, "FLOOD_WAIT_60"), (400, "CHANNEL_PRIVATE")])
def test_a_follow_is_unchecked_while_its_channel_cannot_be_read(job, telegram, whales, clock, code, error):
    whales.post(SIGNAL)
    job.run("tick")
    clock.advance(400)
    telegram.fail("GetChannelDifference", code, error)
    job.run("tick", status=1)
    assert job.values("SELECT blocked FROM verdicts") == ["unchecked"]
    clock.advance(61)
    job.run("tick")
    assert job.values("SELECT key FROM actionable") == ["whales:1"]


def test_a_reaction_is_no_edit(job, telegram):
    channel = telegram.channel("whales", "whales")
    before = channel.post(SIGNAL, at=time.time() - DAY)
    job.run("subscribe", "@whales")
    ticked = "#{}/USDT LONG\nEntry 100\nTP 101 ✅ 102 103\nSL 98"
    channel.edit(before)
    channel.edit(channel.post(ticked.format("ETH")))
    original = channel.post(SIGNAL)
    channel.edit(original, ticked.format("BTC"))
    channel.edit(original)
    job.run("tick")
    assert versions(job, "message_id, edited, reading") == [("2", 0, "other"), ("3", 1, "signal")]


def test_each_picture_of_an_album_is_a_post(job, whales):
    for caption, album in ((SIGNAL, 2**62), ("", 2**62), ("", None)):
        whales.post(caption, media=types.MessageMediaPhoto(), grouped_id=album)
    job.run("tick")
    assert versions(job, "text, album") == [(SIGNAL, str(2**62)), ("", str(2**62)), ("", None)]
    whales.post("", media=types.MessageMediaPhoto(), reply_to=1)
    job.run("tick")
    assert checks(job) == ["post 4 of whales"]
    whales.post("Close the trade now", reply_to=2)
    job.run("tick")
    assert job.values("SELECT blocked FROM verdicts") == ["closed"]


def checks(job):
    return job.values("SELECT key FROM event_log WHERE action = 'check'")


def test_a_withheld_post_is_told_once_and_read_after_an_upgrade(job, telegram, whales, clock, monkeypatch):
    posted_at = int(clock.now())
    whales.withheld = {whales.post("old", at=posted_at - 2 * DAY), whales.post(SIGNAL, at=posted_at)}
    whales.post("the next one is read")
    job.run("tick", status=None)
    clock.advance(2 * 3600)
    whales.edit(2)
    job.run("tick", status=None)
    assert checks(job) == ["post 2 of whales"]
    assert mirror(job, "whales") == {1: "", 2: "", 3: "the next one is read"}
    assert "withheld 1 post of whales" in job.run("status", status=1).stdout
    assert "GetMessages" not in telegram.asked()

    monkeypatch.setattr(telegram_mirror, "LAYER", telegram_mirror.LAYER + 1)
    whales.withheld = set()
    job.run("tick")
    assert mirror(job, "whales") == whales.texts()
    assert job.sql("SELECT published_at, late FROM verdicts") == [{"published_at": iso(posted_at), "late": 1}]
    assert "withheld" not in job.run("status").stdout.replace(str(job.home), "")


def test_a_withheld_edit_does_not_wipe_a_signal(job, whales):
    first = whales.post(SIGNAL)
    job.run("tick")
    whales.withheld = {first}
    whales.edit(first, "unknown")
    job.run("tick", status=None)
    assert mirror(job, "whales") == {1: SIGNAL}
    assert checks(job) == ["post 1 of whales"]
    whales.delete(first)
    job.run("tick")
    job.run("status")


def test_a_gap_of_101_costs_few_requests_and_misses_no_change_to_a_signal(job, telegram, whales):
    start = time.time() - 3 * DAY
    oldest = whales.post(SIGNAL, at=start)
    for number in range(400):
        whales.post(f"post {number}", at=start + number, push=False)
    job.run("tick")
    whales.delete(oldest)
    for number in range(101):
        whales.post(f"later {number}", push=False)
    telegram.requests.clear()
    job.run("tick")
    assert mirror(job, "whales") == whales.texts()
    assert [name for name in telegram.asked() if name in ("GetHistory", "GetMessages")] == (
        ["GetHistory"] + ["GetMessages"] * 3 + ["GetHistory"] * 2
    )


def test_after_a_gap_a_channel_that_has_deleted_everything_is_still_read(job, whales):
    first = whales.post(SIGNAL)
    job.run("tick")
    whales.delete(first)
    whales.post("a fresh start")
    whales.forget_changes()
    job.run("tick")
    assert mirror(job, "whales") == {2: "a fresh start"}


def test_after_a_long_absence_history_gives_the_edits_and_deletions_too(job, whales):
    start = time.time() - 3 * DAY
    for number in range(120):
        whales.post(f"post {number}", at=start + number)
    job.run("tick")
    whales.edit(3, "edited")
    for number in (1, 101, 120):
        whales.delete(number)
    for number in range(130):
        whales.post(f"later {number}", at=start + DAY + number)
    whales.forget_changes()
    job.run("tick")
    assert mirror(job, "whales") == whales.texts()
    assert len(versions(job)) == 120 + 4 + 130


@pytest.mark.slow
def test_a_home_with_no_subscription_never_loads_telethon(job, telegram):
    check = "import atexit, sys; atexit.register(lambda: print('telethon' in sys.modules))"
    assert job.run("tick", "--listen", 0.1, patch=check).stdout == "False\n"
    assert telegram.connections == 0
