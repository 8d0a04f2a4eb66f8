"""The installed line under BusyBox's real crond. This waits for real minutes."""

import getpass
import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from support.job import Job, wait_for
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
            children = subprocess.run(["pgrep", "-P", str(daemon.pid)], capture_output=True)
            daemon.terminate()
            for pid in children.stdout.split():  # each leads a process group
                with suppress(ProcessLookupError):
                    os.killpg(int(pid), signal.SIGKILL)


def test_under_busybox_every_minute_has_a_listener_and_a_slow_review_holds_up_no_verdict(job, ollama, tmp_path):
    homes = {name: Job(tmp_path / name) for name in ("listens", "listens-and-reviews", "plain-and-reviews")}
    table = ""
    for name, home in homes.items():
        home.set(**job.settings | ({} if "reviews" in name else {"VETO_MODEL": "none"}))
        home.run("init")
        home.insert()
        table += home.run("install", "--print", *["--listen"] * ("listens" in name)).stdout
    answer, chat = threading.Event(), ollama.chat
    ollama.chat = lambda request: answer.wait() and chat(request)

    def decided_at_once(second, names):
        time.sleep(max(0, first_minute + second - time.time()))
        for name in names:
            homes[name].insert()
        wait_for(lambda: all(set(homes[name].statuses()) == {"follow"} for name in names), seconds=15)

    with busybox_crond(tmp_path / "crontabs", table) as log:
        wait_for(lambda: len(ollama.chats) == 2, seconds=100)
        first_minute = time.time() // 60 * 60
        decided_at_once(70, homes)  # in the minute that one line alone would miss
        decided_at_once(125, homes)
        answer.set()  # the first ticks' reviews end now, just after their lines were skipped
        decided_at_once(145, ["listens", "listens-and-reviews"])
    skipped = [line for line in log.read_text().splitlines() if "already running" in line]
    assert skipped
    assert all("reviews" in line for line in skipped)
