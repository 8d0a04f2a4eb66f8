"""install, uninstall, doctor, status, show and add."""

import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
import time

import pytest

from signal_veto.settings import load_settings
from support.exchange import steady
from support.job import LONG, PAST, PROGRAM, ROOT, SHORT, Job, fresh, minutes_ago
from support.server import CLOSED_PORT, Response
from support.telegram import Telegram

OTHER_LINES = b"MAILTO=me\n\n# caf\xe9\r\n0 5 * * * backup 'it''s  \n"
FLAGS = ["--symbol", "#btc", "--direction", "buy", "--targets", "101,", "102", "--stoploss", "98"]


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
    assert crontab.read_bytes() == OTHER_LINES + line.replace("\n", " --listen 62 &\n").encode()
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
    job.env["PATH"] = "/nowhere"
    assert "there is no cron" in job.run("install", status=1).stderr


def findings(job, status=1):
    return {check["check"]: check for check in job.json("doctor", status=status)["checks"]}


def test_a_setting_that_cron_would_not_see_fails_install_and_doctor(job, crontab):
    job.env["OLLAMA_API_KEY"] = "s3cr3t"
    refusal = job.run("install", status=2).stderr
    assert ("OLLAMA_API_KEY" in refusal, "s3cr3t" in refusal, crontab.exists()) == (True, False, False)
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
    assert ("context of 2048" in found["model"]["detail"], found["okx"]["result"]) == (True, "ok")
    ollama.context, ollama.fits = 131072, False
    assert findings(job)["model"]["result"] == "fail"
    job.database.write_text("not a database" * 99)
    assert "mv -n" in findings(job)["database"]["fix"]
    job.set(VETO_SOURCES="nasdaq")
    assert "VETO_SOURCES" in findings(job, status=2)["settings"]["detail"]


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
    assert (headline.startswith("Running, but"), "whales" in headline) == (True, True)


def test_doctor_spots_a_listening_line_that_busybox_would_skip(job, crontab):
    crontab.write_text(f"* * * * * {PROGRAM} tick --home {job.home} --listen 62\n")
    found = findings(job)["cron line"]
    assert (found["result"], "BusyBox" in found["detail"]) == ("warn", True)
    job.run(*shlex.split(found["fix"])[1:])
    assert findings(job)["cron line"]["detail"] == crontab.read_text().removeprefix("* * * * * ").strip()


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


def test_install_saves_a_phone_privately_and_refuses_a_bad_one_without_showing_it(job, crontab):
    refusal = job.run("install", "--notify", "tgram://s3cr3t", status=2).stderr
    assert ("Apprise" in refusal, "s3cr3t" in refusal, crontab.exists()) == (True, False, False)
    env_file, urls = job.home / ".env", ["json://127.0.0.1:9/it's$x#y", "json://127.0.0.1:9/b"]
    job.set(VETO_NOTIFY="json://127.0.0.1:9/old", VETO_LATE_MINUTES=7)
    assert "in place of" in job.run("install", "--notify", urls[0], "--notify", urls[1]).stdout
    saved = load_settings(env_file, {})
    assert (list(saved.notify), saved.late_minutes, env_file.stat().st_mode & 0o777) == (urls, 7, 0o600)


def test_a_tick_by_hand_says_why_it_fails_every_time_and_one_by_cron_only_once(job):
    (job.home / "dump/outline").write_text("a file in the way")
    job.insert()
    said = [job.run("tick", *words, status=1, stdin=subprocess.DEVNULL).stderr for words in ([], [], ["--drain"])]
    ours, theirs = pty.openpty()
    said.append(job.run("tick", status=1, stdin=theirs).stderr)
    os.close(ours)
    os.close(theirs)
    assert [text.count("the dump stage failed") for text in said] == [1, 0, 1, 1]


def test_every_refused_row_and_post_is_logged_and_counted(job):
    job.insert_all(LONG | {"stoploss": f"bad{number % 30}"} for number in range(60))
    for number in range(30):
        job.post(number, "#BTC LONG\nEntry 100\nTP 101\nSL 98", published_at=f"never{number}")
    mail = job.run("tick", status=1).stderr
    log = (job.home / "state/tick.log").read_text()
    for noun, count in (("row", 60), ("post", 30)):
        ids = re.findall(r"\d+", " ".join(re.findall(rf"{noun}s? \(?([\d, ]+)\)? (?:is|are) refused", log)))
        assert sorted(map(int, ids)) == list(range(1, count + 1))
        assert f"{count // 3} other {noun}s refused too" in mail


def test_status_shows_each_channels_last_post_and_signal_and_why_a_follow_is_blocked(job):
    job.sql("INSERT INTO channels (name, trade) VALUES ('whales', 0), ('silent', 1)")
    times = [minutes_ago(minutes) for minutes in (10, 3)]
    job.post(1, "#BTC LONG\nTP 101\nSL 98", published_at=times[0])
    job.post(2, "Good morning", published_at=times[1])
    job.run("tick")
    job.insert_all([LONG | {"published_at": PAST}] * 6)
    job.run("tick")
    job.insert(published_at="9e99")
    assert [list(each.values()) for each in job.json("status")["channels"]] == [
        ["whales", 0, times[1], times[0]], ["manual", 1, None, PAST], ["silent", 1, None, None],
    ]  # fmt: skip
    shown = " ".join(job.run("status").stdout.split())
    assert "whales 3 min ago 10 min ago watch-only" in shown
    assert "1 BTCUSDT watch_only its channel is only watched" in shown


def test_status_does_no_more_work_for_a_long_history(job):
    count = "import atexit, sqlite3\nsteps, connect = [], sqlite3.connect\n"
    count += "def counting(*a, **k):\n db = connect(*a, **k); db.set_progress_handler(lambda: steps.append(1), 1)\n"
    count += " return db\nsqlite3.connect = counting\natexit.register(lambda: print(len(steps)))"
    steps = []
    for rows in (150, 1000):
        job.insert_all(LONG | {"published_at": PAST} for _ in range(rows))
        job.sql("INSERT INTO posts (channel, text) SELECT 'whales', 'hello' FROM inbox")
        job.run("tick")
        steps.append(int(job.run("status", patch=count).stdout.split()[-1]))
    assert steps[1] < steps[0] + 200


def test_a_dead_job_does_not_look_like_a_quiet_market(job):
    assert "no tick has ever run" in job.run("status", status=1).stdout
    job.run("tick")
    assert "Healthy" in job.run("status").stdout
    os.utime(job.home / "state/last-tick", (0, time.time() - 301))
    job.env["VETO_SOURCES"] = "broken"
    job.run("tick", status=2)
    del job.env["VETO_SOURCES"]
    assert "no tick has run for 5 min" in job.run("status", status=1).stdout


def test_status_counts_and_finds_a_stuck_signal(job, exchange):
    job.set(VETO_MIN_AVG_RANGE_PCT=1)
    job.insert_all([LONG, SHORT | {"published_at": PAST}, LONG | {"stoploss": "?"}])
    job.run("tick", status=1)
    exchange.faults["okx"] = Response(b"", 500)
    job.insert(symbol="ETH")
    job.run("tick", status=1)
    state = job.json("status")
    assert state["counts"] == {"follow": 1, "skip": 1, "error": 1, "pending": 1, "processing": 0}
    assert (state["late"], len(state["latest_verdicts"]), state["oldest_waiting"]["id"]) == (1, 2, 4)
    job.pass_time(601)
    shown = job.run("status", status=1).stdout
    assert all(
        text in shown for text in ("row 4 has been stuck", "okx is down", "sleeping_coin_short", "stoploss: '?'")
    )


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
    assert ([each["stoploss"] for each in story["history"]], story["verdict"]["audit"]) == ([102, 103], job.audit())
    assert "no row with id 2" in job.run("show", 2, status=1).stderr


def test_signal_text_is_never_markup_or_escape_codes(job):
    nasty = "[red]x[/]\x1b]0;pwn\x07\x9b2J:smile:"
    job.insert(note=nasty, channel="[bold]\x1b[2J", leverage=nasty)
    job.insert(symbol=nasty)
    seen = [job.on_terminal(*words) for words in (["tick", "--drain"], ["status"], ["show", 1], ["show", 2])]
    assert all("\x1b[" in text and not any(code in text for code in ("\x07", "\x9b", "\x1b[2J", "😄")) for text in seen)
    assert ("Deciding" in seen[0], "[red]x[/]" in seen[2]) == (True, True)
    assert "\x1b" not in job.run("status").stdout + job.run("show", 1).stdout
    assert "\x1b" not in (job.home / "state/tick.log").read_text()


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


def test_26_of_the_32_reference_posts_have_their_stop_beyond_liquidation(job, exchange, data):
    job.run("import", data / "reference/parser-items.json")
    for row in job.sql("SELECT symbol, entry_from FROM inbox"):
        exchange.list(row["symbol"], steady(row["entry_from"]))
    job.run("tick")
    assert job.values("SELECT count(*) FROM verdicts") == [32]
    assert job.values("SELECT count(*) FROM verdicts WHERE warnings LIKE '%liquidation%'") == [26]


def test_the_example_bot_acts_once_through_edits_retries_and_restarts(job, tmp_path):
    script = ROOT / "examples/bot.py"
    assert script.read_text() in (ROOT / "docs/bots.md").read_text()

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
