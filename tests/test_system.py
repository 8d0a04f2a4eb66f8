"""Real cron and real installs. Only .ci/run turns these on: they use the crontab, and download packages."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.docs import blocks
from support.job import PAST, ROOT, Job, loopback_settings, wait_for
from support.phones import Inbox
from support.provided import provided
from support.telegram import Telegram

pytestmark = pytest.mark.slow


def test_real_cron_decides_a_row_from_the_real_sqlite3(tmp_path, exchange):
    provided("SYSTEM")
    job = Job(tmp_path / "100% 'real' home", exchange.url)
    with ExitStack() as undo:
        job.run("install")
        undo.callback(job.run, "uninstall")
        daemon = undo.enter_context(subprocess.Popen(["/usr/sbin/cron", "-f"]))  # exits if one runs already
        undo.callback(daemon.terminate)
        insert = "INSERT INTO inbox (symbol, direction, targets, stoploss, published_at) "
        insert += f"VALUES ('BTC', 'long', 101, 98, '{PAST}')"
        subprocess.run(["sqlite3", "-cmd", ".timeout 5000", job.database, insert], check=True)
        wait_for(lambda: job.statuses() == ["follow"], seconds=150)
        assert job.json("doctor")["ok"]
    assert b"signal-veto" not in subprocess.run(["crontab", "-l"], capture_output=True).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_works_from_anywhere_under_env_i(tmp_path, exchange, origin):
    provided("SYSTEM")
    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", package], check=True)

    def run(*words):
        settings = [f"{name}={value}" for name, value in loopback_settings(exchange.url).items()]
        command = ["env", "-i", *settings, "VETO_MODEL=none", tmp_path / "venv/bin/signal-veto", *words]
        return subprocess.check_output(command, cwd="/", text=True)

    job = Job(tmp_path / "home")
    assert "knife_catching_long" in run("demo", "--home", tmp_path / "demo")
    run("init", "--home", tmp_path / "fresh")
    assert "VETO_SOURCES" in (tmp_path / "fresh/.env").read_text()
    run("init", "--home", job.home)
    job.insert()
    run("tick", "--home", job.home)
    assert job.statuses() == ["follow"]
    assert f"{tmp_path}/venv/bin/signal-veto tick" in run("install", "--print")


def test_the_readme_from_a_fresh_clone(tmp_path, exchange, crontab):
    provided("SYSTEM")
    clone, user = tmp_path / "clone", tmp_path / "user"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    # Loopback settings are in place beforehand, so that nothing reaches a real exchange, or Telegram.
    job = Job(user / "veto", exchange.url)
    exchange.list("BTCUSDT", lambda minute: (92000, 92050, 91950, 92000, 1))
    env = os.environ | {"HOME": str(user), "TMPDIR": str(tmp_path), "PATH": f"{crontab.parent}:{os.environ['PATH']}"}
    env |= job.settings | {"XDG_CONFIG_HOME": str(Path.home() / ".config")}  # pip keeps its configuration

    def shell(script, typed=""):
        return subprocess.check_output(["bash", "-ec", script], cwd=clone, env=env, input=typed, text=True)

    demo, first_verdict, to_the_phone, by_sql = blocks(ROOT / "README.md", "sh")
    said = shell(demo.replace("scripts/test", "true") + first_verdict + by_sql)
    assert "sleeping_coin_short" in said
    assert "Follow this LONG" in said
    assert job.statuses() == ["follow", "follow"]

    assert len(to_the_phone.splitlines()) <= 6
    with Telegram() as telegram, Inbox() as phone:
        whales = telegram.channel("Whale Signals", "whales")
        whales.post("#BTC long, TP 95000, SL 90000", at=time.time() - 86400)
        telegram.seed(job.home)
        shell(to_the_phone.replace("tgram://BOT_TOKEN/CHAT_ID", phone.notify_url), telegram.answers())
        whales.post("#BTC long, TP 93000, SL 91000")
        # What cron would run, though not for a whole minute.
        shell(crontab.read_text().splitlines()[0].split(maxsplit=5)[5].replace("--listen 62", ""))
        (message,) = phone.texts
    assert "BTC/USDT LONG" in message
    assert "stop 91000" in message
    assert "Whale Signals" in message
    assert job.statuses() == ["follow"] * 4
    assert subprocess.check_output(["git", "status", "--short"], cwd=clone) == b""
