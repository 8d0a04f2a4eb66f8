"""`doctor` answers "am I ready to go live?", and is stricter once real money is at stake."""

import shlex

import pytest

from support.job import fresh
from support.notes import OPEN_TRADE, PretendBot
from support.phones import Inbox
from support.server import Receiver


def unmet(job, status=0):
    answer = job.json("doctor", status=status)
    found = {point["check"]: point for point in answer["checklist"] if point["result"] != "ok"}
    assert answer["ok"] == (status == 0)
    assert answer["ready"] == (answer["ok"] and not found)
    return found


def results(job, status=0):
    return {name: point["result"] for name, point in unmet(job, status).items()}


def obey(job, point):
    job.run(*shlex.split(point["fix"], comments=True)[1:])


@pytest.fixture
def ready(job):
    """A bot whose home meets every point."""
    job.set(VETO_SOURCES="binance")
    with Inbox() as phone, Receiver() as monitor:
        job.set(VETO_NOTIFY=phone.notify_url, VETO_HEARTBEAT_URL=monitor.url)
        job.run("install", "--listen")
        job.insert_all([fresh(0) | {"channel": "whales"}])
        bot = PretendBot(job)
        bot.trade()
        bot.beat()
        job.run("tick")
        job.run("backup")
        yield bot


def test_a_home_that_is_not_there_yet_does_not_fail(job):
    job.run("install")
    job.run("channel", "whales", "--watch-only")
    job.insert(channel="whales")
    job.run("tick")
    assert results(job) == dict.fromkeys(["listening", "phone", "monitor", "backup", "channels", "bot"], "todo")
    assert job.run("doctor").stdout.splitlines()[-1].startswith("Not ready to go live. See to: listening, phone")
    for name in ("listening", "backup"):
        obey(job, unmet(job)[name])
    job.run("channel", "whales", "--trade")
    PretendBot(job).enter()
    job.run("tick")
    assert results(job) == dict.fromkeys(["phone", "monitor", "bot running", "stops", "dry run"], "todo")


def test_a_home_that_meets_every_point_is_told_so(job, ready):
    assert job.run("doctor").stdout.splitlines()[-1].startswith("Ready to go live")
    ready.configure(dry_run=False)
    assert "runs as a dry run" in unmet(job)["bot running"]["detail"]
    ready.beat(trades=(OPEN_TRADE,))
    assert job.run("doctor").stdout.splitlines()[-1] == "The bot is live, and all is in order."


def test_with_real_money_what_leaves_a_trade_unwatched_fails_and_the_rest_warns(job, ready, clock):
    ready.configure(dry_run=False)
    ready.beat(trades=(OPEN_TRADE,), problems=("the BTC/USDT position has no stop",))
    assert results(job, status=1) == {"stops": "fail"}
    ready.beat(trades=(OPEN_TRADE,))
    ready.configure(dry_run=True)  # what it holds is real all the same
    clock.advance(8 * 86400)
    job.run("install", "--no-listen")
    job.set(VETO_NOTIFY="", VETO_HEARTBEAT_URL="")
    assert results(job, status=1) == {
        "listening": "warn", "phone": "fail", "monitor": "warn", "backup": "warn",
        "bot running": "fail", "stops": "fail",
    }  # fmt: skip


def test_the_risk_counts_the_boldest_channel_and_what_the_bot_started_with(job, ready):
    ready.configure(risk_pct=1.5)
    assert results(job) == {}
    job.run("channel", "whales", "--risk", 2)
    point = unmet(job)["risk"]
    assert "up to 3% of the wallet" in point["detail"]
    obey(job, point)
    assert results(job) == {}
    ready.beat(sizing={"risk_pct": 5})
    assert "up to 5%" in unmet(job)["risk"]["detail"]
    ready.beat()
    ready.configure(max_daily_loss_pct=50)
    assert "Keep a day to 10%" in unmet(job)["risk"]["detail"]


def test_the_bots_files_must_be_this_versions_and_name_this_home(job, ready):
    ready.configure(dry_run=False)
    ready.beat()
    strategy = ready.folder / "strategies/SignalVeto.py"
    strategy.write_text("# mine")
    assert "you edited SignalVeto.py" in unmet(job)["bot's files"]["detail"]
    strategy.unlink()
    obey(job, unmet(job, status=1)["bot's files"])
    assert results(job) == {}
    ready.configure(dry_run=False, database="/elsewhere/signals.db")
    assert results(job, status=1) == {"bot's files": "fail"}
    (ready.folder / "config.json").write_text("{")
    assert "config.json" in unmet(job)["bot's files"]["detail"]
