"""What the job creates is private, and a bot under another user can be let in to read, and to nothing else."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.job import LONG, ROOT, Job, wait_for
from support.provided import provided


def open_to_others(home):
    return sorted(str(path.relative_to(home)) for path in home.rglob("*") if path.stat().st_mode & 0o077)


@pytest.mark.slow
def test_all_that_is_created_is_private_under_a_loose_umask_in_a_checkout(tmp_path, exchange):
    job = Job(tmp_path / "checkout", exchange.url)
    (job.home / "dump").mkdir()
    from_the_checkout = open_to_others(job.home)
    job.run("status", status=1, umask=0)
    job.insert()
    for command in ("tick", "score"):
        job.run(command, umask=0)
    job.run("report", "-o", job.home / "report.html", umask=0o022)
    assert len(job.dumps()) == 1
    assert (job.home / "state/candles.db").exists()
    assert open_to_others(job.home) == sorted([*from_the_checkout, "report.html"])


def test_doctor_names_loose_permissions_and_its_fixes_work(job):
    def found():
        checks = job.json("doctor", status=1)["checks"]
        return [each for each in checks if each["check"] in ("permissions", "secrets") and each["result"] != "ok"]

    job.insert()
    job.run("tick")
    job.set(VETO_WEBHOOK_URL="http://127.0.0.1:9/s3cr3t")
    subprocess.run(["chmod", "-R", "go+rX", job.home], check=True)
    secrets, data = found()
    assert ".env" in secrets["detail"]
    assert secrets["result"] == "warn"
    assert data["result"] == "warn"
    assert all(name in data["detail"] for name in ("signals.db", "candles.db", "tick.log", "dump/outline/risk"))
    subprocess.run(f"{secrets['fix']}\n{data['fix']}", shell=True, check=True)
    assert found() == []


@pytest.fixture
def reachable(exchange):
    """A home in a folder that other users can enter, as pytest's own is not."""
    provided("SYSTEM")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        job = Job(Path(folder) / "home", exchange.url)
        job.home.chmod(0o700)
        (job.home / "state").chmod(0o700)
        (job.home / ".env").chmod(0o600)
        job.run("init")
        yield job
        job.stop_all()


def as_bot(job, *command):
    who = {"user": "nobody", "group": "nogroup", "extra_groups": []}
    return subprocess.run(command, cwd="/", capture_output=True, text=True, **who)


def bot_reads(job, statement="SELECT count(*) FROM verdicts"):
    done = as_bot(job, "sqlite3", "-cmd", ".timeout 5000", job.database, statement)
    return (done.stdout or done.stderr).strip()


def test_the_recipe_in_the_docs_lets_a_bot_read_between_ticks_and_do_nothing_else(reachable):
    job = reachable
    job.insert()
    job.run("tick")
    assert "unable to open" in bot_reads(job)
    section = (ROOT / "docs/running.md").read_text().split("## A bot under another user")[1].split("\n## ")[0]
    recipe = "\n".join(re.findall(r"^\$ (?:sudo )?(ch.*)", section, re.MULTILINE)).replace(" bot ", " nogroup ")
    subprocess.run(["sh", "-ec", recipe], cwd=job.home, check=True)
    job.insert()
    for command in ("tick", "status", "retry"):
        job.run(command)
        assert bot_reads(job) == "2"
    copy = shutil.copy(job.database, job.home / "copy.db")
    assert subprocess.check_output(["sqlite3", copy, "SELECT count(*) FROM verdicts"]) == b"2\n"

    job.start("tick", "--listen", 30)
    job.insert_all([LONG])
    wait_for(lambda: bot_reads(job, "SELECT count(*) FROM actionable") == "1")
    assert "readonly" in bot_reads(job, "DELETE FROM inbox")
    (job.home / "state/telegram.session").touch(mode=0o600)
    dump = next((job.home / "dump/outline/risk").iterdir())
    for path in (".env", "state/telegram.session", "state/tick.log", dump):
        assert "Permission denied" in as_bot(job, "cat", job.home / path).stderr
    assert "Permission denied" in as_bot(job, "touch", job.home / "state/new").stderr


def test_a_home_that_was_open_stays_open_to_its_readers(reachable):
    job = reachable
    job.insert()
    job.run("tick")
    subprocess.run(["chmod", "-R", "go+rX", job.home], check=True)  # as the first release left it
    job.insert()
    job.run("tick")
    dumps = [os.fspath(path) for path in (job.home / "dump/outline/risk").iterdir()]
    assert bot_reads(job) == "2"
    assert len(dumps) == 2
    assert as_bot(job, "cat", *dumps).returncode == 0
