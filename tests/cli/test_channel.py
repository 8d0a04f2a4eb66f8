"""`channel`, and what a channel's settings do to its signals."""

import json
import re
import shlex

import pytest

from support.exchange import steady
from support.job import LONG, SHORT, fresh, minutes_ago
from support.telegram import Telegram

TITLE = "🐋 Whale Signals | VIP"
NO_STOP = "#BTC/USDT LONG\nEntry 99 - 100.5\nTargets 102, 103"


def test_a_channels_thresholds_replace_the_homes_for_it_alone(job):
    job.run("channel", "strict", "--min-avg-range-pct", "0.5", "--min-momentum-pct", "1%")
    job.run("channel", "cleared", "--min-momentum-pct", "1")
    job.run("channel", "cleared", "--min-momentum-pct", "none")
    for name in ("strict", "cleared", "unlisted"):
        job.insert(LONG, channel=name)
        job.insert(SHORT, channel=name)
    job.run("tick")
    assert job.statuses() == ["skip", "skip"] + ["follow"] * 4
    assert [line.split() for line in job.run("channel").stdout.splitlines()[-3:]] == [
        ["cleared", "trade", "2", "-", "-"],
        ["strict", "trade", "2", "0.5%", "1%"],
        ["unlisted", "trade", "2", "-", "-"],
    ]


def test_a_watch_only_channel_is_judged_and_never_traded(job, receiver):
    job.run("channel", "new", "--watch-only")
    job.insert_all([fresh(0) | {"channel": "new"}, fresh(1) | {"channel": "old"}])
    job.run("tick")
    job.run("channel", "old", "--watch-only")
    job.run("channel", "new", "--trade")
    job.insert_all([fresh(2) | {"channel": "new"}])
    job.run("tick")
    assert job.values("SELECT blocked FROM verdicts ORDER BY id") == ["watch_only", "watch_only", None]
    assert receiver.told == [("2", "follow"), ("2", "withdraw"), ("3", "follow")]


def test_defaults_fill_a_missing_level_from_the_worst_entry_however_the_signal_comes(job):
    job.run("channel", "c", "--default-stop-pct", 2, "--default-target-pct", 5)
    job.insert(channel="c", stoploss=None, entry_from=99, entry_to=100.5)
    job.insert(SHORT, channel="c", targets="", entry_from=99, entry_to=100.5)
    job.run("add", "--channel", "c", "--symbol", "BTC", "--direction", "short")
    (job.home / "a.csv").write_text(f"symbol,side,tp,sl,time\nBTC,long,104,,{minutes_ago(1)}\n")
    job.run("import", job.home / "a.csv", "--channel", "c")
    job.post(1, NO_STOP, channel="c")
    job.run("tick")
    rows = job.sql("SELECT stoploss, targets, warnings FROM verdicts ORDER BY id")
    assert [(row["stoploss"], json.loads(row["targets"])) for row in rows] == [
        (98.49, [101, 102, 103]), (102, [94.05]), (102, [95]), (98, [104]), (98.49, [102, 103]),
    ]  # fmt: skip
    assert [re.findall(r"gives no (\w+), so its channel's default", row["warnings"]) for row in rows] == [
        ["stop"], ["target"], ["stop", "target"], ["stop"], ["stop"],
    ]  # fmt: skip


def test_a_refusal_names_the_default_that_admits_the_call(job, exchange):
    name = "Tom's calls"
    (job.home / "a.csv").write_text(f"symbol,side,tp,time\nBTC,long,104,{minutes_ago(1)}\n")
    job.insert(channel=name, stoploss=None)
    for number, coin in enumerate(("BTC", "ETH", "SOL", "ADA"), 1):
        exchange.list(f"{coin}USDT", steady())
        job.post(number, NO_STOP.replace("BTC", coin), channel=name)
    job.post(5, "Cancel #ETH", channel=name)
    job.post(6, "Cancel this one", channel=name, reply_to=3)
    job.post(4, NO_STOP.replace("BTC", "ADA") + "\nSL 95", channel=name)
    job.run("tick", status=1)
    causes = [
        job.values("SELECT error FROM posts")[0],
        job.row()["error"],
        job.run("add", "--post", "--channel", name, input=NO_STOP, status=1).stderr,
        job.run("add", "--channel", name, "--symbol", "BTC", "--direction", "long", "--targets", 104, status=2).stderr,
        job.run("import", job.home / "a.csv", "--channel", name, status=1).stdout,
    ]
    (command,) = {re.search("signal-veto (channel .* 3)", cause)[1] for cause in causes}
    assert shlex.split(command) == ["channel", name, "--default-stop-pct", "3"]
    assert "5 calls" in job.run(*shlex.split(command)).stdout
    job.run("tick")
    assert [tuple(row.values()) for row in job.sql("SELECT stoploss, blocked FROM verdicts ORDER BY message_id")] == [
        (97, None), (97.485, None), (97.485, "cancelled"), (97.485, "cancelled"), (95, None),
    ]  # fmt: skip


def test_a_channels_plan_and_risk_reach_its_verdicts_alone(job):
    said = job.run("channel", "bold", "--exits", "50% / 50%", "--move-stop", "Break-even", "--risk", "0,5").stdout
    assert said.splitlines()[1].split() == ["bold", "trade", "0", "50,50", "breakeven", "0.5x"]
    job.insert_all([fresh(0) | {"channel": "bold"}, fresh(1) | {"channel": "plain"}])
    job.run("tick")
    assert job.values("SELECT risk FROM actionable ORDER BY id") == [0.5, 1]
    job.run("channel", "bold", "--exits", "none", "--move-stop", "none", "--risk", "none")
    job.insert_all([fresh(2) | {"channel": "bold"}])
    job.run("tick")
    rows = job.sql("SELECT risk, exits FROM actionable ORDER BY id")
    assert [(row["risk"], [tuple(step.values()) for step in json.loads(row["exits"])]) for row in rows] == [
        (1, [(101, 0.5, "entry"), (102, 0.5, None)]),
        (1, [(103, 1, None)]),
        (1, [(103, 1, None)]),
    ]


def test_the_model_reads_a_channel_only_when_told_to(job):
    assert "VETO_MODEL is none" in job.run("channel", "whales", "--model-reads").stdout
    job.run("channel", "whales", "--risk", 2)
    assert job.values("SELECT model_reads FROM channels") == [1]
    job.run("channel", "whales", "--no-model-reads")
    assert job.values("SELECT model_reads FROM channels") == [0]


@pytest.fixture
def subscribed(job):
    with Telegram() as telegram:
        telegram.channel(TITLE, "big_fish")
        telegram.log_in(job)
        job.run("subscribe", "@big_fish")
        yield job


def test_a_subscription_is_known_by_its_username_or_its_title_without_the_emoji(subscribed):
    for risk, typed in enumerate(["@big_fish", "Big_Fish", "https://t.me/big_fish", "whale signals vip"], 1):
        subscribed.run("channel", typed, "--risk", risk)
        assert subscribed.sql("SELECT name, risk FROM channels") == [{"name": TITLE, "risk": risk}]
    for typed in ("whale", "@bigfsh"):
        assert f"Did you mean {TITLE}?" in subscribed.run("channel", typed, "--trade", status=1).stderr
    assert "unsubscribe" in subscribed.run("channel", "@big_fish", "--remove", status=1).stderr
    subscribed.run("unsubscribe", "big_fish")
    subscribed.run("channel", TITLE, "--remove")
    assert "no channels" in subscribed.run("channel").stdout


def test_a_second_channel_is_never_made_in_silence_and_can_be_removed(job):
    job.insert(channel="whales")
    assert "Did you mean whales? To make it, add --new" in job.run("channel", "whale", "--trade", status=1).stderr
    assert job.values("SELECT name FROM channels") == []
    for words in (["whale", "--new"], ["Tom's"]):
        said = job.run("channel", *words, "--watch-only").stdout
        assert "This is a new channel" in said
        job.run(*shlex.split(said.split("signal-veto ")[-1]))
    assert job.values("SELECT name FROM channels") == []


def test_only_a_channel_without_signals_is_removed(job):
    job.post(1, "gm", channel="chatter")
    job.insert(channel="whales")
    assert "may be signals" in job.run("channel", "chatter", "--remove", status=1).stderr
    job.run("tick")
    job.sql("DELETE FROM inbox")
    job.run("channel", "whales", "--new", "--watch-only")
    assert "has signals" in job.run("channel", "whales", "--remove", status=1).stderr
    assert job.run("channel", "chatter", "--remove").stdout == "Removed chatter and its 1 post.\n"
    assert job.run("channel").stdout.splitlines()[1:] == ["whales   watch-only        0"]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [(["whale"], 1, "mean Whales or whales?"), (["WHALES"], 1, "could be Whales or whales"),
     (["sharks", "--remove"], 1, "no channel named sharks"), (["whales", "--remove", "--trade"], 2, "no settings"),
     (["--trade"], 2, "name the channel"), (["whales", "--default-stop-pct", "0"], 2, "from 0.01 to 80"),
     (["whales", "--risk", "2%"], 2, "0.5 for half"), (["whales", "--risk", "nan"], 2, "0.5 for half"),
     (["whales", "--exits", "60,60"], 2, "add up to 100"), (["whales", "--move-stop", "up"], 2, "breakeven or trail")],
)  # fmt: skip
def test_a_slip_is_named(job, words, status, said):
    job.post(1, "gm")
    job.post(1, "gm", channel="Whales")
    assert said in job.run("channel", *words, status=status).stderr
