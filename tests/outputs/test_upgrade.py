"""Trouble and deliveries that an earlier version left unfinished are carried on, with nothing lost or repeated."""

import json
import subprocess

import pytest

from support.job import ROOT, Job, fresh
from support.phones import TOKEN, Inbox, telegram_phone
from support.server import Response

RELEASED = "c2138e6"


@pytest.fixture
def old(job, tmp_path, clock):
    """A home, and `old_run` to run the released code on it."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASED], capture_output=True)
    if archive.returncode:
        pytest.skip("this copy has no git history")
    (tmp_path / "released").mkdir()
    subprocess.run(["tar", "-x", "-C", tmp_path / "released"], input=archive.stdout, check=True)
    home = Job(tmp_path / "old")
    home.set(**job.settings)
    patch = f"import sys; sys.path.insert(0, {str(tmp_path / 'released/jobs')!r})"
    home.old_run = lambda *words: home.spawn(*words, status=None, patch=patch)
    home.old_run("init")
    return home


@pytest.mark.slow
def test_an_outage_its_alarm_its_queue_and_a_stages_fault_are_carried_on(old, receiver, clock):
    accept = receiver.respond
    with Inbox() as phone:
        old.set(VETO_NOTIFY=phone.notify_url, VETO_WEBHOOK_URL=receiver.url, VETO_LATE_MINUTES=3)
        (old.home / "dump/outline").write_text("a file in the way")
        old.insert_all([fresh(0), fresh(1)])
        old.old_run("tick")
        receiver.respond = lambda request: Response({}, 400 if request.body["key"] == "1" else 503)
        old.old_run("cancel", 1)
        old.old_run("tick")
        clock.advance(200)
        old.old_run("cancel", 2)
        old.old_run("tick")
        clock.advance(200)
        old.old_run("tick")
        assert phone.texts[-1].startswith("DOWN\nThe webhook")
        assert "DOWN\nThe dump stage" in "\n".join(phone.texts)
        before, told = old.old_run("status", "--json").stdout, len(phone.texts)

        after = old.run("status", "--json", status=1).stdout
        for name in ("problems", "outages", "deliveries"):
            assert json.loads(after)[name] == json.loads(before)[name]
        assert json.loads(after)["deliveries"][0]["dropped_in_24h"] == 1
        clock.advance(120)
        old.run("tick", status=1)
        assert phone.texts[told:] == []

        receiver.respond = accept
        (old.home / "dump/outline").unlink()
        for _ in range(2):
            clock.advance(120)
            old.run("tick")
        assert receiver.told == [("1", "follow"), ("2", "follow"), ("2", "withdraw")]
        assert [text.split(":")[0] for text in phone.texts[told:]] == [
            "RECOVERED\nThe webhook",
            "RECOVERED\nThe dump stage",
        ]


@pytest.mark.slow
def test_each_chat_of_a_url_goes_on_from_where_the_whole_url_was(old, clock):
    with telegram_phone(old) as phone:
        old.set(VETO_NOTIFY=f"tgram://{TOKEN}/1/2")
        old.insert_all([fresh(0)])
        old.old_run("tick")
        clock.advance(5)
        old.run("cancel", 1)
        old.run("tick")
        for chat in (1, 2):
            assert [text.split()[0] for text in phone.texts(chat)] == ["FOLLOW", "WITHDRAWN"]
