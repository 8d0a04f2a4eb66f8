"""doctor finds each fault, and its fixes work."""

import shlex
import shutil
import subprocess

import pytest

from support.server import CLOSED_PORT, Response
from support.telegram import Telegram


def findings(job, status=1):
    return {check["check"]: check for check in job.json("doctor", status=status)["checks"]}


def test_a_setting_that_cron_would_not_see_fails_install_and_doctor(job, crontab):
    job.env["OLLAMA_API_KEY"] = "s3cr3t"
    refusal = job.run("install", status=2).stderr
    assert "OLLAMA_API_KEY" in refusal
    assert "s3cr3t" not in refusal
    assert not crontab.exists()
    subprocess.run(findings(job)["settings"]["fix"], shell=True, env=job.env, check=True)
    job.run("install")


def test_doctor_is_content_with_a_working_set_up(job, ollama, crontab):
    job.run("install")
    job.run("tick")
    crontab.with_name("sendmail").touch(mode=0o755)
    found = findings(job, status=0)
    assert {
        "settings",
        "database",
        "binance",
        "binance-futures",
        "bybit",
        "okx",
        "cron line",
        "last tick",
        "model",
    } < set(found)
    assert {check["result"] for name, check in found.items() if name != "cron daemon"} == {"ok"}


@pytest.mark.slow
def test_each_failure_comes_with_its_fix(job, ollama, exchange):
    ollama.pulled = False
    exchange.faults |= {"binance": Response(b"{}", 451), "okx": Response(b"", 500)}
    found = findings(job)
    assert {name: check["result"] for name, check in found.items() if check["fix"]} == {
        "binance": "warn", "okx": "fail", "cron line": "fail", "last tick": "fail", "model": "fail",
    }  # fmt: skip
    assert found["model"]["fix"] == "ollama pull gpt-oss:20b"
    assert shlex.split(found["cron line"]["fix"]) == ["signal-veto", "install", "--home", str(job.home)]
    ollama.pulled, ollama.context = True, 2048
    exchange.faults.clear()
    found = findings(job)
    assert "context of 2048" in found["model"]["detail"]
    assert found["okx"]["result"] == "ok"
    ollama.context, ollama.fits = 131072, False
    assert findings(job)["model"]["result"] == "fail"
    job.database.write_text("not a database" * 99)
    assert "mv -n" in findings(job)["database"]["fix"]
    job.set(VETO_SOURCES="nasdaq")
    assert "VETO_SOURCES" in findings(job, status=2)["settings"]["detail"]


@pytest.mark.slow
def test_doctor_tries_the_login_and_each_subscription_and_status_tells_of_a_lost_one(job):
    with Telegram() as telegram:
        lost, _ = telegram.channel("Whales", "whales"), telegram.channel("Sharks", "sharks")
        telegram.log_in(job)
        for name in ("whales", "sharks"):
            job.run("subscribe", f"@{name}", "--name", name)
        lost.is_lost = True
        found = findings(job)
        job.run("tick", status=1)
    results = {name: check["result"] for name, check in found.items() if name.startswith("telegram")}
    assert results == {"telegram": "ok", "telegram whales": "fail", "telegram sharks": "ok"}
    headline = job.run("status").stdout.splitlines()[0]
    assert headline.startswith("Running, but")
    assert "whales" in headline


def test_a_line_whose_program_has_moved_is_mended_and_goes_on_listening(job, crontab):
    crontab.write_text(f"* * * * * /gone/signal-veto tick --home {job.home} --listen 62\n")
    found = findings(job)["cron line"]
    assert found["detail"] == "it runs /gone/signal-veto, which is not there"
    job.run(*shlex.split(found["fix"])[1:])
    assert findings(job)["cron line"]["result"] == "ok"
    assert crontab.read_text().count("--listen") == 2


@pytest.mark.slow
def test_doctor_notices_mail_that_goes_nowhere_unless_something_else_would_tell(job, crontab):
    job.run("install")
    line = crontab.read_text()
    if not shutil.which("sendmail", path=f"{job.env['PATH']}:/usr/sbin:/usr/lib"):
        assert "there is no sendmail" in findings(job)["alarms"]["detail"]
    crontab.with_name("sendmail").touch(mode=0o755)
    for table in (f'MAILTO=""\n{line}', line.replace("\n", " >/dev/null 2>&1\n")):
        crontab.write_text(table)
        assert findings(job)["alarms"]["result"] == "warn"
    job.set(VETO_HEARTBEAT_URL=CLOSED_PORT)
    assert findings(job)["alarms"]["result"] == "ok"
