"""What reaches `posts`, through the real Telethon."""

import os
import time

import pytest
from telethon import types

from support.job import iso
from support.telegram import MEMBER, mirror

SIGNAL = "#BTC/USDT LONG\nTP 101 102 103\nSL 98"
DAY = 86400


def versions(job, columns="message_id, text, published_at, reply_to, deleted, edited"):
    return [tuple(row.values()) for row in job.sql(f"SELECT {columns} FROM posts ORDER BY id")]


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


def test_in_a_group_only_admins_count(job, telegram):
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
    job.run("tick")
    assert job.values("SELECT text FROM posts") == ["an admin, earlier", "anonymous", "as the group", "a new admin"]


@pytest.mark.parametrize("request_name", ["GetChannelDifference", "GetHistory"])
@pytest.mark.slow
def test_a_signal_is_never_seen_without_its_cancel(job, telegram, whales, request_name):
    first = whales.post(SIGNAL)
    for number in range(150):
        whales.post(f"chat {number}")
    whales.post("Cancel this one", reply_to=first)
    if request_name == "GetHistory":
        whales.forget_changes()
    seen = []
    telegram.before[request_name] = lambda: seen.append(len(mirror(job, "whales")))
    job.run("tick")
    assert len(seen) > 1 and set(seen) == {0}
    assert job.values("SELECT blocked FROM verdicts") == ["cancelled"]
    assert "follow" not in job.values("SELECT action FROM events")


def after_a_stop_of_cron(job, whales):
    first = whales.post(SIGNAL)
    job.run("tick")
    job.sql("UPDATE history SET checked_at = checked_at - 400, watched_at = watched_at - 400")
    os.utime(job.home / "state/last-feed", (time.time() - 400,) * 2)
    assert job.values("SELECT blocked FROM verdicts") == ["unchecked"]
    return first


def test_after_a_stop_of_cron_a_follow_does_not_come_back_before_its_cancel_is_fetched(job, telegram, whales):
    whales.post("Cancel this one", reply_to=after_a_stop_of_cron(job, whales))
    seen = []
    telegram.before["GetChannelDifference"] = lambda: (
        time.sleep(1.5) or seen.extend(job.sql("SELECT * FROM actionable"))
    )
    job.run("tick")
    assert (seen, job.values("SELECT blocked FROM verdicts")) == ([], ["cancelled"])


@pytest.mark.parametrize("fault", [None, "FLOOD_WAIT_600", "CHANNEL_PRIVATE"])
@pytest.mark.slow
def test_after_a_stop_of_cron_a_follow_comes_back_once_the_feed_has_tried(job, telegram, whales, fault):
    after_a_stop_of_cron(job, whales)
    if fault:
        telegram.fail("GetChannelDifference", 420 if "FLOOD" in fault else 400, fault)
    job.run("tick", status=1 if fault else 0)
    assert job.values("SELECT key FROM actionable") == ["whales:1"]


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


def test_a_home_with_no_subscription_never_loads_telethon(job, telegram):
    check = "import atexit, sys; atexit.register(lambda: print('telethon' in sys.modules))"
    assert job.run("tick", "--listen", 0.1, patch=check).stdout == "False\n"
    assert telegram.connections == 0
