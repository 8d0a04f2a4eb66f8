"""`import`. The expected values are model-labelled."""

import json

import pytest

from support.job import PAST, minutes_ago

CLEAN = """symbol,direction,time,entry,stoploss,tp1,tp2
BTC,long,2026-01-13T11:30:00Z,92100.5,90700,92600,93000.25
XRP,short,2026-01-04T15:05:00Z,2.273,2.374,2.255,2.246
"""
ROWS = "SELECT symbol, direction, targets, stoploss, entry_from, entry_to, published_at FROM inbox ORDER BY id"
EXPECTED = [
    ["BTCUSDT", "long", "[92600, 93000.25]", 90700, 92100.5, 92100.5, "2026-01-13T11:30:00Z"],
    ["XRPUSDT", "short", "[2.255, 2.246]", 2.374, 2.273, 2.273, "2026-01-04T15:05:00Z"],
]
POST = "#BTC/USDT LONG x10\nEntry 99 - 100\nTargets 101, 102\nSL 98"


def load(job, text, *options, name="signals.csv", status=0):
    path = job.home / name
    path.write_bytes(
        text if isinstance(text, bytes) else (text if isinstance(text, str) else json.dumps(text)).encode()
    )
    return job.run("import", path, *options, status=status).stdout


def dated(first, second):
    return CLEAN.replace("2026-01-13T11:30:00Z", first).replace("2026-01-04T15:05:00Z", second)


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "a German spreadsheet": "\ufeffsep=;\r\nMeine Signale;;\r\n;;\r\n"
    "Pair;Side;Date;Time;Entry Price;SL;Target 1;Target 2\r\n"
    "btc/usdt;BUY;13.01.2026;11:30;92.100,5;90.700;92.600;93.000,25\r\n;;;;\r\n\r\nxrp;Sell;04.01.2026;15:05;2,273;2,374;2,255;2,246\r\n",
    "spaces for thousands": "symbol;side;time;entry;sl;tp1;tp2\n"
    "BTC;long;2026-01-13 11:30;92\u202f100,5;90\u00a0700;92 600;93\u202f000,25\n"
    "XRP;short;2026-01-04 15:05;2,273;2,374;2,255;2,246",
    "thousands": CLEAN.replace("90700", '"$90,700"').replace("92600", '"92,600"'),
    "one list": 'coin,action,date,entry,stop_loss,targets\nBTC,LONG,1768303800,92100.5,90700,"92600, 93000.25"\n'
    'XRP,SHORT,1767539100000,2.273,2.374,"[2.255, 2.246]"',
    "US dates": dated("1/13/2026 11:30 AM", "1/4/26 3:05 PM"),
    "day first": dated("13/01/2026 11:30", "04/01/2026 15:05"),
    "month names": dated('"Jan 13, 2026 14:30 UTC+3"', "4-Jan-26 15:05"),
    "padded columns": "symbol,side,date,Time (UTC+3),Entry Point,sl,tp1,Final TP\n"
    "BTC,long,2026-01-13 00:00:00,14:30:00,92100.5,90700,92600,93000.25\n"
    "XRP,short,2026-01-04,18:05,2.273,2.374,2.255,2.246",
    "serial days": dated("46035.4791666667", "46026.6284722222"),
}  # fmt: skip


def test_a_file_gives_the_same_rows_however_it_is_saved(job):
    for form, text in SAVED_AS.items():
        load(job, text, "--channel", form)
        rows = job.sql(ROWS.replace("ORDER", "WHERE channel = ? ORDER"), form)
        assert [list(row.values()) for row in rows] == EXPECTED, form
    assert len(job.values("SELECT DISTINCT message_id FROM inbox")) == 2  # so no form would be added beside another


def test_json_in_its_usual_shapes(job):
    record = {"tags": ["a"], "symbol": "BTC", "side": "long", "tp": [101, 102.5], "sl": 98, "time": PAST}
    line = json.dumps(record)
    shapes = {"one.json": line, "list.json": f"\ufeff[{line}]", "wrapped.json": f'{{"count": 1, "data": [{line}]}}',
              "mongo.json": f"{line}\n{line}\n", "lines.jsonl": f"\n{line}\r\n"}  # fmt: skip
    for name, text in shapes.items():
        (job.home / name).write_text(text)
    said = job.run("import", *(job.home / name for name in shapes)).stdout
    assert "1 added, 5 already there, 0 not a signal, 0 refused" in said
    assert job.row()["targets"] == "[101, 102.5]"


def test_an_ambiguous_date_is_refused_until_its_order_is_given(job):
    text = dated("03/04/2026 10:00", "05/04/2026 10:00")
    assert "line 2: time: '03/04/2026' could be day first or month first" in load(job, text, status=1)
    load(job, text, "--date-order", "dmy")
    assert job.row()["published_at"] == "2026-04-03T10:00:00Z"


def test_timezone_is_for_zoneless_times_only(job):
    load(job, dated("2026-07-13 13:30", "2026-01-04T15:05:00Z"), "--timezone", "Europe/Berlin")
    assert job.values("SELECT published_at FROM inbox") == ["2026-07-13T11:30:00Z", "2026-01-04T15:05:00Z"]
    assert "clocks changed" in load(job, dated("2025-10-26 02:30", PAST), "--timezone", "Europe/Berlin", status=1)
    assert "1 time had no zone" in load(job, dated("2026-01-02 10:00", PAST))
    load(job, CLEAN, "--timezone", "Mars/Olympus", status=2)


def test_good_records_go_in_and_each_refusal_has_its_place_and_cause(job):
    bad = f"ETH,long,,1,1,2,3\nETH,long,2026-01-13,1,1,2,3\nETH,up,{PAST},2,1,3,4\nETH,long,{PAST},2,5,1,5,3,4\n"
    said = load(job, CLEAN.replace("XRP", bad + "XRP"), status=1)
    for expected in ("line 3: it has no time", "line 4: time: '2026-01-13' has no time of day", "line 5: direction",
                     "line 6: it has 9 cells", "2 added, 0 already there, 0 not a signal, 4 refused"):  # fmt: skip
        assert expected in said
    assert len(job.sql(ROWS)) == 2


UNREADABLE = [
    ("csv", CLEAN.encode("utf-16"), "not UTF-8"),
    ("csv", "1,2,3\n", "no header"),
    ("csv", "", "empty"),
    ("csv", CLEAN.replace("BTC", '"BTC'), "stray quote"),
    ("html", "<p>Hello", "not a page of messages"),
    ("json", '[\n {\n  "symbol": "BTC"', "not valid JSON"),
    ("json", "[" * 9999, "not valid JSON"),
    ("json", "[]".encode("utf-16"), "not UTF-8"),
    ("json", '[{"sl": 1e99999999999999999999}]', "too large"),
    ("json", '{"a": 1}', "no list"),
    ("txt", '[{"symbol": "BTC", "text": "long, entry, stop, target"}]', "rename it so that its name ends in .json"),
    ("log", '\n{\n "name": "Whales", "messages": []}', "rename it so that its name ends in .json"),
    ("json", "[7]", "not a JSON object"),
    (
        "json",
        json.dumps([{"symbol": {"a": 1}, "targets": [[]], "stoploss": [], "entry": {}, "time": PAST}]),
        "symbol: ",
    ),
    ("jsonl", '{"symbol": "BTC"\n{"text": "hi"}', "line 1: it is not valid JSON"),
]


def test_an_unreadable_file_names_its_cause(job):
    causes = {}
    for number, (suffix, content, cause) in enumerate(UNREADABLE):
        path = job.home / f"{number}.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        causes[str(path)] = cause
    lines = job.run("import", *causes, status=1).stdout.splitlines()
    assert [path for path, cause in causes.items() if not any(path in line and cause in line for line in lines)] == []


def test_a_file_past_the_limit_or_missing_does_not_stop_the_others(job):
    with (job.home / "huge.csv").open("wb") as file:
        file.truncate(256_000_001)
    said = load(job, CLEAN, job.home / "huge.csv", "missing.csv", status=1)
    assert all(text in said for text in ("larger than 256 MB", "missing.csv: No such file", "2 added"))


def export(name, *messages):
    return {"name": name, "type": "public_channel", "id": 5, "messages": list(messages)}


def message(number, text, **more):
    return {
        "id": number,
        "type": "message",
        "date": "2026-01-13T16:30:03",
        "date_unixtime": "1768303803",
        "text": text,
    } | more


def test_a_telegram_export(job):
    pieces = [{"type": "hashtag", "text": "#BTC"}, POST[4:]]
    messages = [
        message(1, "", type="service"),
        message(2, pieces),
        message(3, "gm"),
        message(4, POST.rpartition("\n")[0]),
        message(5, None),
    ]
    said = load(job, export("Whales", *messages), name="result.json", status=1)
    assert "message 4: it gives no stop price" in said
    assert "1 added, 0 already there, 3 not a signal, 1 refused" in said
    load(job, export("Sharks", message(2, POST)) | {"id": 6}, name="result.json")
    job.run("tick")
    assert job.sql("SELECT key, published_at, leverage FROM verdicts ORDER BY id") == [
        {"key": key, "published_at": PAST, "leverage": 10} for key in ("Whales:2", "Sharks:2")
    ]
    assert job.row()["note"] == POST


def test_files_that_number_different_signals_alike_lose_nothing_and_repeat_nothing(job):
    files = [[{"id": 1, "time": PAST, "text": POST.replace("BTC", coin)}] for coin in ("BTC", "ETH")]
    for file in files:
        assert "1 added" in load(job, file, name="a.json")
    job.sql("UPDATE inbox SET symbol = 'corrected'")
    for file in files:
        assert "1 already there" in load(job, file, name="a.json")


def test_an_opposite_signal_with_the_same_id_and_stop_is_not_taken_for_the_first(job):
    rows = [f"1,BTC,long,93400,90000,{PAST}", f"1,BTC,short,85000,90000,{PAST}"]
    assert "2 added" in load(job, "\n".join(["id,symbol,side,tp,sl,time", *rows]))


def test_another_timezone_does_not_double_a_file(job):
    text = dated("2026-01-13 14:30", "2026-01-04 18:05")
    load(job, text)
    assert "0 added" in load(job, text, "--timezone", "+03:00")


def test_a_signal_with_unknown_columns_is_refused_and_the_columns_are_named(job):
    said = load(job, f"symbol,side,aim,bail,time,comment\nBTC,long,101,98,{PAST},nice", status=1)
    assert "not read: aim, bail" in said
    assert "line 2: targets: it is empty" in said


def test_a_stray_quote_that_swallows_rows_is_refused(job):
    rows = [f"BTC,long,101,98,{PAST},{note}" for note in ('"big move', "ok", 'up 5"')]
    assert "stray quote" in load(job, "\n".join(["symbol,side,tp,sl,time,note", *rows]), status=1)


@pytest.mark.parametrize("last_price", ["2.24", "2.2", "2.", "2"])
def test_a_file_that_is_cut_inside_its_last_price_is_not_read_with_it(job, last_price):
    cut = CLEAN.replace("2.246\n", last_price)
    assert f"line 3: the file seems to be cut off in '{last_price}'" in load(job, cut, status=1)
    assert job.values("SELECT symbol FROM inbox") == ["BTCUSDT"]


@pytest.mark.parametrize("ending", ["101,102,98", "90700,92600.5,89000", "2.255,2.274,2.24\n", "0.0745,0.08,0.07"])
def test_a_whole_last_price_needs_no_line_break_unless_it_is_short(job, ending):
    assert "1 added" in load(job, f"symbol,side,time,tp1,tp2,sl\nBTC,long,{PAST},{ending}")


def test_dry_run_shows_the_rows_and_writes_nothing(job):
    said = load(job, CLEAN, "--dry-run", "--channel", "mine")
    assert "XRPUSDT short, entry 2.273, targets 2.255, 2.246, stop 2.374  [mine " in said
    assert job.sql(ROWS) == []


def test_old_signals_are_spared_the_model_unless_asked(job, ollama):
    lines = "\n".join(json.dumps({"text": POST, "date": time}) for time in (PAST, minutes_ago(1)))
    load(job, lines, name="a.jsonl")
    load(job, lines, "--review", "--channel", "other", name="a.jsonl")
    job.run("tick")
    assert job.values("SELECT review FROM verdicts ORDER BY id") == ["off", "accepted", "accepted", "accepted"]


@pytest.mark.slow
def test_a_long_import_shows_progress_and_lets_others_write(job):
    rows = "".join(f"BTC,long,{1768303800 + 60 * number},100,98,101,102\n" for number in range(40_000))
    (job.home / "big.csv").write_text(CLEAN.splitlines()[0] + "\n" + rows)
    importing = job.start("import", job.home / "big.csv")
    while job.values("SELECT count(*) FROM inbox") == [0]:
        assert importing.poll() is None
    between = job.insert()
    assert importing.wait() == 0
    assert between < 40_000
    assert "Importing" in job.on_terminal("import", job.home / "big.csv")


@pytest.mark.parametrize(
    ("name", "summary", "status"),
    [("signals/parsed-signals.csv", "200 added", 0), ("reference/parser-items.json", "32 added", 0),
     ("signals/russian-posts.jsonl", "207 added, 0 already there, 0 not a signal, 1 refused", 1),
     ("signals/english-posts.jsonl", "0 added, 0 already there, 4 not a signal, 23 refused", 1)],
)  # fmt: skip
@pytest.mark.slow
def test_the_real_samples(job, data, name, summary, status):
    assert summary in job.run("import", data / name, "--timezone", "+05:00", status=status).stdout
    assert "\n0 added" in "\n" + job.run("import", data / name, "--timezone", "+05:00", status=status).stdout
