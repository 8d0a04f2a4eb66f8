"""Telegram Desktop's exports, and scrapers' files. The expected values are model-labelled."""

import html
import json
import subprocess
import sys
import time
from datetime import datetime

import pytest

from signal_veto.importing.importer import Importer
from support.exchange import steady
from support.job import PAST, ROOT, Job, iso, wait_for

START = int(datetime.fromisoformat(PAST).timestamp())
DAY = 86400
SIGNALS = "SELECT channel, message_id, symbol, stoploss, published_at FROM inbox ORDER BY id"


def call(coin="BTC", stop=98, targets="101, 102"):
    return f"#{coin}/USDT LONG\nEntry 99.5 - 100.5\nTargets {targets}\nSL {stop}"


def message(number, text, at=None, reply_to=None, edited=None, **more):
    at = int(at or START + 60 * number)
    fields = {"id": number, "type": "message", "date": iso(at + 7200)[:-1], "date_unixtime": str(at), "text": text}
    fields |= {"reply_to_message_id": reply_to} if reply_to else {}
    return fields | ({"edited_unixtime": str(int(edited))} if edited else {}) | more


def export(job, *messages, folder="export", **chat):
    path = job.home / folder / "result.json"
    path.parent.mkdir(exist_ok=True)
    document = {"name": "Whales", "type": "public_channel", "id": 1234567, "messages": messages} | chat
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False))
    return path


def load(job, *words, status=0):
    return job.run("import", *words, status=status).stdout


def rows(job, query=SIGNALS):
    return [tuple(row.values()) for row in job.sql(query)]


def follow_ups(job):
    query = """SELECT channel || ':' || message_id, action, at, scored
               FROM follow_ups JOIN signals USING (signal_id) ORDER BY at, signal_id"""
    return rows(job, query)


def test_what_telegram_writes_that_is_not_json_loses_nothing(job):
    texts = [call() + "\nA<FF>B<LS>C \\x0C", call("ETH") + "\n<HALF>", call("SOL")]
    path = export(job, *(message(number, text, poll="<DEEP>") for number, text in enumerate(texts, 1)))
    data = path.read_bytes().replace(b"<FF>", rb"\x0C").replace(b"<LS>", b"\\u2028\x80\xa8")
    data = data.replace(b"<HALF>", rb"\ude00 \ud83d\ude00 \ud83d").replace(b'"<DEEP>"', b"NaN", 1)
    path.write_bytes(data.replace(b'"<DEEP>"', b'[{"a":' * 5000 + b"1" + b"}]" * 5000))
    assert "3 added" in load(job, path.parent)
    assert job.values("SELECT note FROM inbox") == [
        call() + "\nA\fB\u2028C \\x0C",
        call("ETH") + "\n? 😀 ?",
        call("SOL"),
    ]


def test_an_export_that_is_cut_short_adds_nothing(job):
    path = export(job, message(1, call()), message(2, "Cancel this one", reply_to=1))
    path.write_bytes(path.read_bytes()[:-40])
    said = load(job, path, job.home / "state", status=1)
    assert "not valid JSON" in said
    assert "a folder with no result.json" in said
    assert rows(job) == []


def test_replies_act_at_their_own_time_whatever_the_order_of_the_files(job):
    later = export(job, message(3, "Close the trade now", reply_to=2), message(5, "Cancel #ETH"), folder="later")
    earlier = export(job, message(1, call()), message(2, "Move SL to 99", reply_to=1), message(4, call("ETH")))
    said = load(job, later, earlier, "--dry-run")
    assert "1 cancel, 1 close, 1 stop move" in said
    assert [job.sql(f"SELECT * FROM {name}") for name in ("posts", "inbox", "channel_names")] == [[], [], []]
    assert "2 added, 0 already there, 3 not a signal, 0 refused" in load(job, later, earlier)
    assert load(job, later, earlier) == "0 added, 2 already there, 3 not a signal, 0 refused\n"
    assert follow_ups(job) == [
        ("Whales:1", "move_stop", START + 120, 1), ("Whales:1", "close", START + 180, 1),
        ("Whales:4", "cancel", START + 300, 1),
    ]  # fmt: skip


def test_a_tick_during_an_import_never_sees_a_signal_without_its_cancel(job, receiver, monkeypatch):
    now = time.time()
    first = export(job, message(1, call(), now - 90), *(message(n, "gm", now - 60) for n in range(2, 250)))
    second = export(job, message(250, "Cancel this one", now - 30, reply_to=1), folder="second")
    write = Importer._write

    def write_and_tick(self, batch):
        write(self, batch)
        job.run("tick")

    monkeypatch.setattr(Importer, "_write", write_and_tick)
    load(job, first, second)
    assert job.values("SELECT blocked FROM verdicts") == ["cancelled"]
    assert receiver.told == []


def test_a_newer_export_edits_and_an_older_one_undoes_nothing(job):
    now = time.time()
    versions = [
        export(
            job,
            message(1, call(stop=stop), now - 300, edited=edited),
            message(2, soon, edited=edited),
            folder=str(stop),
        )
        for stop, edited, soon in ((98, None, "Soon"), (97, now - 200, "Soon!"), (96, now - 100, call("ETH")))
    ]
    load(job, versions[0])
    job.run("tick")
    assert "1 edit" in load(job, versions[2])
    assert "0 added" in load(job, *versions)
    assert rows(job) == [("Whales", "1", "BTCUSDT", 96, iso(now - 300)), ("Whales", "2", "ETHUSDT", 98, iso(now - 100))]
    assert job.values("SELECT stoploss FROM history WHERE scored") == [98]


def test_an_export_beside_the_live_feed_or_after_a_rename_doubles_nothing(job):
    now = time.time()
    job.sql("INSERT INTO channel_names VALUES (1234567, 'whales')")
    job.post(1, call(stop=97), published_at=iso(now - 60))
    job.post(2, call("ETH"), published_at=PAST)
    job.post(2, None, deleted=1)
    older = message(1, call(), now - 60, edited=now - 50), message(2, call("ETH")), message(3, call("SOL"))
    load(job, export(job, *older))
    job.run("tick", status=None)
    assert "0 added, 3 already there" in load(job, export(job, *older, name="Whales VIP"))
    assert "3 added" in load(job, export(job, *older, name="whales", id=7654321))
    assert sorted(row[:4] for row in rows(job) if row[0] != "whales (7654321)") == [
        ("whales", "1", "BTCUSDT", 97), ("whales", "2", "ETHUSDT", 98), ("whales", "3", "SOLUSDT", 98),
    ]  # fmt: skip


def test_two_exports_under_one_name_lose_nothing_and_keep_their_own_replies(job):
    load(job, export(job, message(1, call())), "--channel", "all")
    other = export(job, message(1, call("ETH")), message(2, "Cancel this one", reply_to=1), id=7654321)
    assert "1 added" in load(job, other, "--channel", "all")
    assert "0 added" in load(job, other, "--channel", "all")
    assert [name for name, *_ in follow_ups(job)] == [f"all:{rows(job)[1][1]}"]


@pytest.mark.slow
def test_an_edited_post_with_ticked_targets_is_the_signal_unless_it_repeats_one(job, exchange):
    def ticked(coin):
        return call(coin, targets="101 ✅, 102 ✅")

    for coin in ("ETH", "SOL", "ADA", "XRP"):
        exchange.list(f"{coin}USDT", lambda minute: steady(100 if minute < START // 60 + 30 else 103)(minute))
    edited = START + 9000
    path = export(
        job,
        message(1, ticked("ETH"), edited=edited),
        message(2, call("SOL")),
        message(3, ticked("SOL"), edited=edited),  # a repost, and a reaction marks it as edited
        message(4, ticked("ADA")),
        message(5, ticked("ADA"), edited=edited, reply_to=999),
        message(6, "", type="service", action="topic_created"),
        message(7, ticked("XRP"), edited=edited, reply_to=6),
    )
    assert "2 signals showed a result" in load(job, path)
    job.run("tick")
    job.run("score")
    won = "SELECT symbol FROM outcomes JOIN inbox USING (id) WHERE pnl_pct > 0 ORDER BY id"
    assert (job.values(won), len(rows(job))) == (["ETHUSDT", "SOLUSDT", "XRPUSDT"], 3)


def test_in_a_group_only_the_group_itself_and_named_senders_count(job):
    def by(name, sender_id):
        return {"from": name, "from_id": sender_id}

    path = export(
        job,
        message(1, call(), **by("Whales", "channel1234567")),
        message(2, call("ETH"), **by("Admin", "user7")),
        message(3, call("SOL"), **by("Admin", "user8")),
        message(4, "Close the trade now", reply_to=1, **by("Admin", "user8")),
        type="public_supergroup",
    )
    assert "this is by Admin; to trust them: --sender user7" in load(job, path, status=1)
    assert "1 added, 1 already there, 1 not a signal, 1 refused" in load(job, path, "--sender", "user7", status=1)
    assert ([row[2] for row in rows(job)], follow_ups(job)) == (["BTCUSDT", "ETHUSDT"], [])


def test_a_post_from_the_rich_editor_is_read(job):
    def plain(text):
        return {"type": "plain", "text": text}

    stop = {"type": "concat", "text": [plain("SL "), {"type": "strikethrough", "text": plain("97")}, plain(" 98")]}
    lines = [*map(plain, call().splitlines()[:-1]), stop]
    rich = message(1, None, rich_message={"blocks": [{"type": "paragraph", "text": line} for line in lines]})
    del rich["text"]
    said = load(job, export(job, rich, {"id": 2, "type": "unsupported"}))
    assert job.sql("SELECT note, stoploss FROM inbox") == [{"note": call(stop="~~97~~ 98"), "stoploss": 98}]
    assert "lacks 1 message too new for the Telegram Desktop that exported it" in said


def test_a_reply_that_names_its_own_chat_keeps_its_parent(job):
    elsewhere = message(3, "Close the trade now", reply_to=1, reply_to_peer_id="channel7654321")
    here = message(4, "Close the trade now", reply_to=2, reply_to_peer_id="channel1234567")
    load(job, export(job, message(1, call()), message(2, call("ETH")), elsewhere, here))
    assert follow_ups(job) == [("Whales:2", "close", START + 240, 1)]


def test_pictures_that_were_posted_together_are_an_album(job):
    captions_and_seconds = [("", 0), (call(), 0), ("", 1), (call("ETH"), 1), ("", 1), ("", 60)]
    pictures = [
        message(number, caption, START + second, photo="(File not included.)")
        for number, (caption, second) in enumerate(captions_and_seconds, 1)
    ]
    load(job, export(job, *pictures, message(7, "gm", START + 60), message(8, "Close the trade now", reply_to=1)))
    assert job.values("SELECT album FROM posts ORDER BY id") == ["1", "1", "1", "4", "4", "6", None, None]
    assert follow_ups(job) == [("Whales:2", "close", START + 480, 1)]


def test_a_whole_accounts_export_keeps_no_private_talk(job):
    friend = {
        "name": "Mum",
        "type": "personal_chat",
        "id": 5,
        "messages": [message(1, "The door code is on the fridge")],
    }
    left = {"id": 1234567, "messages": [message(1, call())], "name": "Whales", "type": "private_channel"}
    (job.home / "result.json").write_text(json.dumps({"chats": {"list": [friend]}, "left_chats": {"list": [left]}}))
    load(job, job.home)
    assert rows(job, "SELECT channel, text FROM posts") == [("Whales", call())]


def html_message(number, text, when, sender=None, reply_to=None, first_posted=None):
    def div(classes, inner, title=""):
        return f'<div class="{classes}" title="{title}">\n{inner}\n</div>\n'

    text = div("text", html.escape(text).replace("\n", "<br>").replace("[", "<s>").replace("]", "</s>"))
    if first_posted:
        date = f'<span class="date details" title="{first_posted} UTC+01:00"> {first_posted}</span>'
        text = div("forwarded body", div("from_name", f"Elsewhere {date}") + text)
    body = div("pull_right date details", when[11:16], f"{when} UTC+01:00") + (
        div("from_name", sender) if sender else ""
    )
    body += div("reply_to details", f'In reply to <a href="{reply_to}">this message</a>') if reply_to else ""
    joined = "" if sender else " joined"
    return f'<div class="message default clearfix{joined}" id="message{number}">{div("body", body + text)}</div>'


def html_export(job, *pages):
    folder = job.home / "ChatExport"
    folder.mkdir(exist_ok=True)
    header = '<div class="page_header"><div class="content"><div class="text bold">\nWhales \n</div></div></div>'
    day = '<div class="message service" id="message-1"><div class="body details">13 July 2025</div></div>'
    for number, messages in pages:
        history = f'<div class="page_body chat_page"><div class="history">{day}{"".join(messages)}</div></div>'
        (folder / f"messages{number}.html").write_text(f"<!DOCTYPE html><html><body>{header}{history}</body></html>")
    return folder


def test_a_whole_accounts_html_export_keeps_no_private_talk(job):
    talk = html_message(1, "The door code is on the fridge", "13.07.2025 13:30:03", "Whales")
    chat = html_export(job, ("", [talk, html_message(2, call(), "13.07.2025 13:31:00")]))
    (job.home / "DataExport/chats").mkdir(parents=True)
    chat.rename(job.home / "DataExport/chats/chat_01")
    job.run("import", job.home / "DataExport", "--timezone", "Europe/Berlin")
    assert rows(job, "SELECT channel, text FROM posts") == [("Whales", call())]


def test_an_html_export(job):
    first = [
        html_message(1, call() + "\nR&D <3", "13.07.2025 13:30:03", "Whales"),
        html_message(2, call("ETH", stop="[97] 98"), "13.07.2025 13:31:00"),
        html_message(3, call("SOL"), "13.07.2025 15:00:00", first_posted="12.07.2025 10:00:00"),
        html_message(4, call() + "\nR&D <3", "13.07.2025 16:00:00", first_posted="13.07.2025 13:30:03"),
    ]
    second = [
        html_message(5, "Cancel this one", "26.10.2025 02:50:00", "Whales", "messages.html#go_to_message1"),
        html_message(6, call("ADA"), "26.10.2025 02:10:00"),  # the clocks have gone back
    ]
    tenth = [
        html_message(7, "gm", "13.01.2026 12:00:00", "Visitor"),
        html_message(8, call("XRP"), "13.01.2026 12:01:00"),
    ]
    folder = html_export(job, ("", first), (2, second), (10, tenth))
    assert "does not say when summer time applied" in load(job, folder, status=1)
    assert "marked UTC+01:00, which does not fit" in load(job, folder, "--timezone", "Asia/Tokyo", status=1)
    said = load(job, folder / "messages.html", folder / "messages2.html", "--timezone", "Europe/Berlin", status=1)
    assert "4 added, 1 already there, 2 not a signal, 1 refused" in said
    assert "--sender Visitor" in said
    assert [row[1:3] + row[4:] for row in rows(job)] == [
        ("3", "SOLUSDT", "2025-07-12T08:00:00Z"), ("1", "BTCUSDT", "2025-07-13T11:30:03Z"),
        ("2", "ETHUSDT", "2025-07-13T11:31:00Z"), ("6", "ADAUSDT", "2025-10-26T01:10:00Z"),
    ]  # fmt: skip
    texts = job.values("SELECT text FROM posts WHERE message_id IN ('1', '2') ORDER BY id")
    assert texts == [call() + "\nR&D <3", call("ETH", stop="~~97~~ 98")]
    assert [(name, iso(at)) for name, _, at, _ in follow_ups(job)] == [("Whales:1", "2025-10-26T00:50:00Z")]

    def at(text):
        return datetime.fromisoformat(text).timestamp()

    as_json = export(
        job,
        message(1, call(), at("2025-07-13T11:30:03Z")),
        message(3, call("SOL"), at("2025-07-13T13:00:00Z"), forwarded_from="Elsewhere"),
    )
    assert "0 added, 2 already there" in load(job, as_json)


@pytest.mark.parametrize(
    ("name", "zone", "first"),
    [("covid-channel-2021", "Europe/Moscow", "2021-06-11"),
     ("football-tips-2026", "Europe/Madrid", "2026-03-16T00:26")],
)  # fmt: skip
def test_real_html_exports(job, data, name, zone, first):
    path = data / f"exports/{name}.html"
    assert "0 added" in load(job, path, "--timezone", zone, status=None)
    stored = job.sql("SELECT text, posted_at FROM posts ORDER BY id")
    assert len(stored) == path.read_text().count('class="message default')
    assert iso(stored[0]["posted_at"]).startswith(first)
    assert sum(bool(post["text"]) for post in stored) == path.read_text().count('<div class="text">')


def test_a_scrapers_columns(job):
    header = "id,source_chat_id,telegram_message_id,reply_to_message_id,source_topic_id,raw_text,message_ts"
    lines = [
        f'1,-1001234567,41,40.0,40,"{call()}",{iso(START)}',
        f"2,-1001234567,42,41.0,40,Cancel this one,{iso(START + 60)}",
    ]
    job.sql("INSERT INTO channel_names VALUES (1234567, 'whales')")
    (job.home / "raw.csv").write_text("\n".join([header, *lines]))
    load(job, job.home / "raw.csv")
    assert (job.values("SELECT reply_to FROM posts"), follow_ups(job)) == (
        [None, "41"], [("whales:41", "cancel", START + 60, 1)],
    )  # fmt: skip


def cancel_of_1202(job, reply_to):
    lines = [
        "id;reply_to;date;text",
        f'1202;;{iso(START)};"{call()}"',
        f"1203;{reply_to};{iso(START + 60)};Cancel this one",
    ]
    (job.home / "raw.csv").write_text("\n".join(lines))
    return job.home / "raw.csv"


@pytest.mark.parametrize("written", ["1.202E+03", "1,202E+03", "1.202000e+03", "1202,00", "1.202", "1 202", "１２０２"])
def test_an_id_that_a_spreadsheet_wrote_as_a_number_still_finds_its_signal(job, written):
    load(job, cancel_of_1202(job, written))
    assert follow_ups(job) == [("import:1202", "cancel", START + 60, 1)]


def test_an_order_whose_parents_id_has_lost_digits_is_refused(job):
    said = load(job, cancel_of_1202(job, "1.20E+03"), status=1)
    assert "line 6: the id that it answers, '1.20E+03', has lost digits" in said


def test_an_order_that_finds_no_signal_is_named(job):
    said = load(job, cancel_of_1202(job, "#REF!"))
    assert "1 order to cancel, close or move a stop found no open signal: line 6." in said


def test_deleted_rows_are_imported_again_in_another_zone_with_their_replies(job):
    messages = [message(1, call()), message(2, "Cancel this one", reply_to=1)]
    path = export(job, *({name: each[name] for name in each if name != "date_unixtime"} for each in messages))
    assert "1 time had no zone" in load(job, path)
    job.sql("DELETE FROM inbox")
    assert "1 added" in load(job, path, "--timezone", "+02:00")
    assert (rows(job)[0][4], follow_ups(job)) == (iso(START + 60), [("Whales:1", "cancel", START + 120, 1)])


def test_refusals_are_grouped_by_cause_and_admitted_by_a_default(job):
    path = export(job, *(message(n, call(targets=101 + n).rpartition("\n")[0]) for n in range(1, 41)))
    for _ in range(2):
        lines = load(job, path, status=1).splitlines()
        assert (len(lines), lines[1][:40]) == (3, "  and 39 more like it: message 2, messag")
    job.sql("INSERT INTO channels (name, default_stop_pct) VALUES ('Whales', 2)")
    assert "40 added" in load(job, path)


def test_importing_again_repeats_no_order(job):
    later = [message(3, "Close #BTC now", at=START + 2 * DAY), message(4, "Close now", at=START + 3 * DAY, reply_to=1)]
    path = export(job, message(1, call()), message(2, call(stop=97, targets="103, 104")), *later)
    for _ in range(2):
        load(job, path)
        assert follow_ups(job) == [
            (f"Whales:{n}", "close", START + days * DAY, 1) for n, days in ((1, 2), (2, 2), (1, 3))
        ]


def test_a_default_stop_admits_ticked_winners_and_the_closes_that_came_later(job):
    def stopless(coin, targets):
        return call(coin, targets=targets).rpartition("\n")[0]

    texts = [
        stopless("BTC", "101, 102"),
        stopless("ETH", "101 ✅, 102"),
        stopless("ETH", "102 ✅"),  # a notice of the one before
        stopless("SOL", "101 ✅, 102") + "\nProfit: 40%",  # a boast of a call that was never posted here
    ]
    edited = (message(number, text, edited=START + DAY) for number, text in enumerate(texts, 1))
    load(job, export(job, *edited, message(5, "Close #BTC now", at=START + 2 * DAY)), status=1)
    job.run("channel", "Whales", "--default-stop-pct", "2")
    job.run("tick", status=1)  # there are no candles
    assert job.values("SELECT reading FROM posts ORDER BY id") == ["signal", "signal", "other", "other", "close"]
    assert follow_ups(job) == [("Whales:2", "cancel", START + 120, 0), ("Whales:1", "close", START + 2 * DAY, 1)]


@pytest.mark.slow
def test_what_the_released_version_imported_is_not_added_again(job, tmp_path):
    archive = subprocess.run(["git", "-C", ROOT, "archive", "9fca562", "jobs"], capture_output=True)
    if archive.returncode:
        pytest.skip("this copy has no git history")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    old_code = f"import sys; sys.path.insert(0, {str(tmp_path / 'jobs')!r})"
    old = Job(tmp_path / "old")
    old.run("init", patch=old_code)
    files = [export(old, message(1, call()), message(2, "Cancel this one", reply_to=1)), old.home / "a.jsonl"]
    records = [{"text": call("ETH")}, {"id": 1, "text": call("SOL")}, {"id": 1, "text": call("ADA")},
               {"symbol": "XRP", "side": "long", "tp": 101, "sl": 98}]  # fmt: skip
    files[1].write_text("\n".join(json.dumps(record | {"date": "2026-01-13 11:30"}) for record in records))
    assert "5 added" in old.run("import", *files, patch=old_code).stdout
    old.run("add", "--post", input=call("DOT"), patch=old_code)
    before = rows(old)
    assert "0 added, 5 already there, 1 not a signal" in load(old, *files, "--timezone", "+03:00")
    assert "Already there" in old.run("add", "--post", input=call("DOT")).stdout
    assert (rows(old), [each[:2] for each in follow_ups(old)]) == (before, [("Whales:1", "cancel")])


@pytest.mark.slow
def test_a_big_export_takes_little_memory_and_lets_a_live_signal_through(job):
    text = "Доброе утро 🐳 " * 70
    path = export(job, *(message(n, text, text_entities=[{"type": "plain", "text": text}]) for n in range(1, 15_000)))
    assert path.stat().st_size > 53_000_000
    peak = "import atexit, resource; atexit.register(lambda: print(resource.getrusage(0).ru_maxrss))"
    # A child's peak starts at its parent's, so a small process stands between the two.
    between = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    with subprocess.Popen(
        between + job.command("import", path, patch=peak), env=job.env, stdout=subprocess.PIPE
    ) as run:
        wait_for(lambda: job.values("SELECT count(*) FROM posts") != [0], 300)
        job.post(1, call())
        kilobytes = int(run.communicate()[0].split()[-1]) / (1024 if sys.platform == "darwin" else 1)
    assert kilobytes < 150_000
    assert job.values("SELECT id FROM posts WHERE channel = 'whales'") < job.values("SELECT max(id) FROM posts")
