"""The installed line under the real crons. These wait for real minutes."""

import getpass
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from support.job import fresh, wait_for
from support.provided import provided

pytestmark = pytest.mark.slow


@contextmanager
def busybox_crond(folder, table):
    provided("SYSTEM")
    folder.mkdir()
    (folder / getpass.getuser()).write_text(table)
    log = folder.with_suffix(".log")
    with subprocess.Popen([shutil.which("busybox"), "crond", "-f", "-l", "0", "-L", log, "-c", folder]) as daemon:
        try:
            yield log
        finally:
            daemon.terminate()
            last_runs = {line: pid for pid, line in re.findall(r"pid +(\d+) cmd (.*)", log.read_text())}
            for pid in last_runs.values():  # each leads a process group
                with suppress(ProcessLookupError):
                    os.killpg(int(pid), signal.SIGKILL)


def test_under_busybox_a_listener_starts_every_minute_and_a_slow_review_holds_up_no_verdict(job, ollama, tmp_path):
    plain = type(job)(tmp_path / "plain")
    plain.set(**job.settings)
    plain.run("init")
    table = job.run("install", "--listen", "--print").stdout + plain.run("install", "--print").stdout
    asked, chat = threading.Event(), ollama.chat
    ollama.chat = lambda request: asked.set() or time.sleep(200) or chat(request)
    plain.insert_all([fresh(0)])
    with busybox_crond(tmp_path / "crontabs", table) as log:
        wait_for((job.home / "state/last-tick").exists, seconds=90)
        first_minute = time.time() // 60 * 60
        wait_for(asked.is_set)  # the plain line's first tick now waits for the model
        job.set(VETO_MODEL="none")
        for number, second in enumerate((70, 80), 1):  # in the minute that BusyBox would skip
            time.sleep(max(0, first_minute + second - time.time()))
            for home in (job, plain):
                home.insert_all([fresh(number)])
            wait_for(lambda: set(job.statuses() + plain.statuses()) == {"follow"}, seconds=12)
        skipped = [line for line in log.read_text().splitlines() if "already running" in line]
    assert [str(plain.home) in line for line in skipped] == [True]


def test_the_listening_line_keeps_its_output_open_for_crons_mail(job):
    """Debian's cron and cronie mail what they read from the job's pipe, up to its end."""
    job.insert(stoploss="?")
    command = job.run("install", "--listen", "--print").stdout.split(maxsplit=5)[5].replace(" 62 ", " 1 ")
    mail = subprocess.check_output(["/bin/sh", "-c", command], stderr=subprocess.STDOUT, env={}, text=True)
    assert "row 1 is refused" in mail
