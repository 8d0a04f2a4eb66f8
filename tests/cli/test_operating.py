"""show, add, warnings and the example bot."""

import subprocess
import sys
from functools import partial

import pytest

from support.exchange import steady
from support.job import ROOT, SHORT, fresh, minutes_ago

FLAGS = ["--symbol", "#btc", "--direction", "buy", "--targets", "101,", "102", "--stoploss", "98"]


@pytest.mark.slow
def test_show_gives_the_whole_story(job):
    job.insert(SHORT, note="first line\nsecond line")
    assert "pending" in job.run("show", 1).stdout
    job.run("tick")
    job.sql("UPDATE inbox SET stoploss = 103")
    job.run("tick")
    shown = " ".join(job.run("show", 1).stdout.split())
    assert all(
        text in shown for text in ("avgRangePct 0.2000% 0.07% follow", "second line", "▁▁▁", "103 follow current")
    )
    story = job.json("show", 1)
    assert [each["stoploss"] for each in story["history"]] == [102, 103]
    assert story["verdict"]["audit"] == job.audit()
    assert "no row with id 2" in job.run("show", 2, status=1).stderr


@pytest.mark.slow
def test_signal_text_is_never_markup_or_escape_codes(job):
    nasty = "[red]x[/]\x1b]0;pwn\x07\x9b2J:smile:"
    job.insert(note=nasty, channel="[bold]\x1b[2J", leverage=nasty)
    job.insert(symbol=nasty)
    seen = [job.on_terminal(*words) for words in (["tick", "--drain"], ["status"], ["show", 1], ["show", 2])]
    assert all("\x1b[" in text and not any(code in text for code in ("\x07", "\x9b", "\x1b[2J", "😄")) for text in seen)
    assert "Deciding" in seen[0]
    assert "[red]x[/]" in seen[2]
    assert "\x1b" not in job.run("status").stdout + job.run("show", 1).stdout
    assert "\x1b" not in (job.home / "state/tick.log").read_text()


@pytest.mark.slow
def test_add_checks_at_once(job):
    assert "needs --stoploss" in job.run("add", *FLAGS[:-2], status=2).stderr
    assert "stoploss: a LONG's stop" in job.run("add", *FLAGS[:-1], 105, status=1).stderr
    assert "Added row 1: BTCUSDT long" in job.run("add", *FLAGS, "--message-id", 7).stdout
    assert "Already there" in job.run("add", *FLAGS, "--message-id", 7).stdout
    job.run("tick")
    assert job.sql("SELECT key, targets FROM actionable") == [{"key": "manual:7", "targets": "[101.0,102.0]"}]


@pytest.mark.parametrize(
    ("columns", "warning"),
    [({}, None), ({"leverage": 25, "entry_from": 99, "entry_to": 100}, None),
     ({"leverage": 25, "entry_from": 99, "entry_to": 102.1}, "beyond liquidation"),
     ({"leverage": 50}, "beyond liquidation"),
     ({"stoploss": 100.5}, "past the stop"), ({"targets": "[99, 105]"}, "past the first target"),
     ({"leverage": "max"}, "cannot be read")],
)  # fmt: skip
@pytest.mark.slow
def test_warnings_never_change_the_action(job, columns, warning):
    job.insert(**columns)
    job.run("tick")
    assert job.statuses() == ["follow"]
    assert [warning in text for text in job.audit()["warnings"]] == [True] * bool(warning)


def test_another_fresh_signal_on_the_symbol_is_a_warning(job):
    for minutes in (600, 200, 1):
        job.insert(published_at=minutes_ago(minutes))
        job.run("tick")
    assert [job.audit(row)["warnings"] for row in (1, 2, 3)] == [
        [],
        [],
        ["Another fresh signal, id 2, has the same symbol."],
    ]


@pytest.mark.slow
def test_26_of_the_32_reference_posts_have_their_stop_beyond_liquidation(job, exchange, data):
    job.run("import", data / "reference/parser-items.json")
    rows = job.sql("SELECT symbol, entry_from, queue_time / 60 AS minute FROM inbox")

    def at_the_nearest_call(symbol, minute):
        calls = [row for row in rows if row["symbol"] == symbol]
        return steady(min(calls, key=lambda row: abs(row["minute"] - minute))["entry_from"])(minute)

    for row in rows:
        exchange.list(row["symbol"], partial(at_the_nearest_call, row["symbol"]))
    job.run("tick")
    assert job.values("SELECT count(*) FROM verdicts") == [32]
    assert job.values("SELECT count(*) FROM verdicts WHERE warnings LIKE '%liquidation%'") == [26]


@pytest.mark.slow
def test_the_example_bot_acts_once_through_edits_retries_and_restarts(job, tmp_path):
    script = ROOT / "examples/bot.py"

    def next_order():
        command = [sys.executable, script, job.database, tmp_path / "traded.db"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bot:
            order = next(line for line in bot.stdout if line.startswith("order"))
            bot.kill()
        return order

    job.insert(published_at=None, channel="c", message_id=1)
    job.run("tick")
    assert next_order().startswith("order c:1: long BTC/USDT")
    for number, change in enumerate(["UPDATE inbox SET stoploss = 97", "UPDATE inbox SET status = 'pending'",
                                     "REPLACE INTO inbox SELECT * FROM inbox"], 2):  # fmt: skip
        job.sql(change)
        job.run("tick")
        job.insert(fresh(10 * number), published_at=None, channel="c", message_id=number)
        job.run("tick")
        assert next_order().startswith(f"order c:{number}:")  # the changed ones come earlier, and were passed over
