"""install and uninstall."""

import subprocess

import pytest

from signal_veto.crontab import left_to_listen
from signal_veto.settings import load_settings
from support.job import PROGRAM, ROOT, Job

OTHER_LINES = b"MAILTO=me\n\n# caf\xe9\r\n0 5 * * * backup 'it''s  \n"


def test_install_and_uninstall_leave_other_lines_alone_and_can_be_repeated(job, crontab):
    crontab.write_bytes(OTHER_LINES)
    line = job.run("install", "--print").stdout
    assert crontab.read_bytes() == OTHER_LINES
    assert (
        line.replace(str(PROGRAM), "/path/to/signal-veto").replace(str(job.home), "/path/to/home")
        in (ROOT / "crontab.txt").read_text()
    )
    for _ in range(2):
        job.run("install")
        assert crontab.read_bytes() == OTHER_LINES + line.encode()
    job.run("install", "--listen")
    turns = [f"{minutes}{line[1:-1]} --listen 62\n" for minutes in ("0-58/2", "1-59/2")]
    assert crontab.read_bytes() == OTHER_LINES + "".join(turns).encode()
    for _ in range(2):
        job.run("uninstall")
        assert crontab.read_bytes() == OTHER_LINES


@pytest.mark.parametrize(
    "command",
    ["nice /bin/signal-veto tick --listen 62 --home={0} # don't remove", "cd {0} && .venv/bin/signal-veto tick"],
)
def test_uninstall_finds_a_line_written_by_hand(job, crontab, command):
    others = f"# * * * * * signal-veto tick --home {job.home}\n17 3 * * * signal-veto score --home {job.home}\n"
    crontab.write_text(f"{others}* * * * * {command.format(job.home)}\n")
    job.run("uninstall")
    assert crontab.read_text() == others


@pytest.mark.slow
def test_two_homes_coexist_and_odd_paths_survive_cron(job, crontab):
    other = Job(job.home.with_name("home 100% 'mine' $x"), job.settings["VETO_BINANCE_URL"])
    other.env = job.env
    other.run("install")
    job.run("install")
    job.run("uninstall")
    (line,) = crontab.read_text().splitlines()
    assert "%" not in line.replace(r"\%", "")
    other.insert()
    subprocess.run(["/bin/sh", "-c", line.split(maxsplit=5)[5].replace(r"\%", "%")], env={}, cwd="/", check=True)
    assert other.statuses() == ["follow"]
    other.run("uninstall")
    assert crontab.read_text() == ""


def test_install_makes_the_home_and_refuses_paths_that_cron_would_split(job, crontab, tmp_path):
    job.home = tmp_path / "new"
    job.run("install")
    assert (job.home / "state/signals.db").exists()
    job.home = tmp_path / "a\n* * * * * evil"
    job.run("install", status=2)
    assert "evil" not in crontab.read_text()


def test_install_says_when_there_is_no_cron_and_never_overwrites_what_it_cannot_read(job, crontab):
    crontab.write_text("0 5 * * * precious\n")
    crontab.with_name("crontab").write_text('#!/bin/sh\n[ "$1" = - ] && cat > "$0.new"; echo "PAM says no" >&2; exit 1')
    assert "PAM says no" in job.run("install", status=1).stderr
    assert not crontab.with_name("crontab.new").exists()
    job.env["PATH"], job.home = "/nowhere", job.home.with_name("new")
    assert "there is no cron" in job.run("install", status=1).stderr
    job.run("tick")  # the home is made all the same, for another scheduler


def test_install_saves_a_phone_privately_and_refuses_a_bad_one_without_showing_it(job, crontab):
    refusal = job.run("install", "--notify", "tgram://s3cr3t", status=2).stderr
    assert "Apprise" in refusal
    assert "s3cr3t" not in refusal
    assert not crontab.exists()
    env_file, urls = job.home / ".env", ["json://127.0.0.1:9/it's$x#y", "json://127.0.0.1:9/b"]
    job.set(VETO_NOTIFY="json://127.0.0.1:9/old", VETO_LATE_MINUTES=7)
    assert "in place of" in job.run("install", "--notify", urls[0], "--notify", urls[1]).stdout
    saved = load_settings(env_file, {})
    assert list(saved.notify) == urls
    assert saved.late_minutes == 7
    assert env_file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("run", "left"), [(3, 0), (62, 0), (100, 0), (110, 72), (150, 32), (183, 0), (250, 52)])
def test_a_listener_that_overran_takes_the_turn_that_its_line_missed(run, left):
    assert left_to_listen(run) == left


def test_a_home_goes_on_listening_until_it_is_told_not_to(job, crontab):
    job.run("install", "--listen")
    listening = crontab.read_text()
    for words in ([], ["--notify", "json://127.0.0.1:9/topic"]):
        job.run("install", *words)
        assert crontab.read_text() == listening
    job.run("install", "--no-listen")
    assert crontab.read_text() == job.run("install", "--print").stdout
