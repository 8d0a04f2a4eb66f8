"""Logging in and out. Every home here has a session that points at loopback: without one, Telethon dials Telegram."""

import os
import pty
import stat
from contextlib import suppress

import pytest
import segno
from telethon import types
from telethon.crypto import AuthKey

from signal_veto.cli import telegram as commands
from signal_veto.telegram import account
from support.key_exchange import TRUST_THE_SERVER
from support.telegram import API_HASH, API_ID, CODE, PHONE, Telegram


@pytest.fixture
def server(job):
    with Telegram() as server:
        server.seed(job.home)
        yield server


def session_file(job):
    return job.home / "state" / "telegram.session"


def test_login_asks_for_everything_once_and_keeps_the_session_private(job, server):
    server.password = " pässword "
    typed = [f" {API_ID} ", API_HASH, "0044 (0)7700 900-123", "11111", "24 680", "wrong", server.password]
    (job.home / ".env").chmod(0o644)
    done = job.run("login", input="\r\n".join(typed))
    assert server.is_logged_in and "Logged in as Trader" in done.stdout
    assert done.stdout.count("That was wrong") == 2
    assert stat.S_IMODE(session_file(job).stat().st_mode) == 0o600
    assert stat.S_IMODE((job.home / ".env").stat().st_mode) == 0o600
    settings = (job.home / ".env").read_text()
    assert f"VETO_MODEL=none\nVETO_TELEGRAM_API_ID={API_ID}\nVETO_TELEGRAM_API_HASH={API_HASH}\n" in settings

    session_file(job).chmod(0o644)
    assert "Logged in as Trader" in job.run("login", input="").stdout
    assert server.asked().count("SendCode") == 1
    assert stat.S_IMODE(session_file(job).stat().st_mode) == 0o600

    assert "Logged out" in job.run("logout").stdout
    assert not server.is_logged_in and not session_file(job).exists()
    assert "not logged in" in job.run("subscribe", "@whales", status=1).stderr


@pytest.mark.slow
def test_a_terminal_does_not_show_the_password(job, server):
    server.password = "hunter2"
    ours, theirs = pty.openpty()
    process = job.start("login", stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    shown = b""
    for number, line in enumerate(server.answers().splitlines(keepends=True), 1):
        while shown.count(b": ") < number:
            shown += os.read(ours, 1000)
        os.write(ours, line.encode())
    with suppress(OSError):
        while chunk := os.read(ours, 1000):
            shown += chunk
    os.close(ours)
    assert process.wait() == 0 and CODE.encode() in shown and b"hunter2" not in shown


@pytest.mark.parametrize(
    ("typed", "status", "cause"),
    [
        (f"{API_HASH}\n", 2, "the API id is a number"),
        (f"{API_ID}\n{'f' * 32}\n{PHONE}\n", 1, "does not accept this API id and hash"),
        (f"{API_ID}\n{API_HASH}\n07700 900123\n", 1, "with its country code"),
        (f"{API_ID}\n{API_HASH}\n{PHONE}\n1\n2\n3\n{CODE}\n", 1, "the code is wrong"),
        (f"{API_ID}\n{API_HASH}\n{PHONE}\n", 1, "the input ended"),
    ],
    ids=["id", "hash", "phone", "code", "no code"],
)
def test_a_wrong_answer_is_named(job, server, typed, status, cause):
    assert cause in job.run("login", input=typed, status=status).stderr
    assert not server.is_logged_in


def test_a_mailed_code_goes_in_its_own_field(job, server):
    server.code_reply.type = types.auth.SentCodeTypeEmailCode("t***r@example.com", len(CODE))
    assert "has sent to t***r@example.com" in job.run("login", input=server.answers()).stdout
    assert server.is_logged_in


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (types.auth.SentCode(types.auth.SentCodeTypeSetUpEmailRequired(), "code-hash"), "has a login e-mail"),
        (types.auth.SentCodePaymentRequired("premium", "code-hash", "", "", 7, "EUR", 99), "wants a payment"),
    ],
)
def test_no_code_is_asked_for_when_telegram_has_sent_none(job, server, reply, cause):
    server.code_reply = reply
    done = job.run("login", input=server.answers(), status=1)
    assert cause in done.stderr
    assert "signal-veto login --qr" in done.stderr
    assert "The code" not in done.stdout


@pytest.fixture
def on_qr(monkeypatch):
    """A list of what the user does with each QR code that is shown. Each function is given its link."""
    actions, show = [], commands._show_qr
    monkeypatch.setattr(commands, "_show_qr", lambda link: (show(link), actions.pop(0)(link)))
    return actions


def test_a_qr_code_is_renewed_until_it_is_scanned_and_the_password_follows(job, server, on_qr, monkeypatch):
    monkeypatch.setattr(account, "_SHORTEST_TOKEN_SECONDS", 0.05)
    server.password, server.token_seconds, links = "hunter2", -3600, []
    on_qr += [links.append, server.scan]
    shown = job.run("login", "--qr", input=f"{API_ID}\n{API_HASH}\nhunter2\n").stdout
    assert server.is_logged_in
    assert "SendCode" not in server.asked()

    picture = shown.split("Show it to nobody.\n")[1].partition("\nIn the Telegram app")[0].splitlines()
    dark = [[block not in light for block in line] for line in picture for light in ("█▀", "█▄")]
    expected = [[*map(bool, row)] for row in segno.make(links[0], error="L").matrix_iter()]
    assert dark[: len(expected)] == expected


@pytest.mark.slow
def test_a_qr_login_moves_to_the_accounts_data_centre(job, server, on_qr):
    exec(TRUST_THE_SERVER, {})
    with Telegram() as own_centre:
        server.other_centres = [types.DcOption(4, *own_centre.server_address)]
        on_qr.append(lambda link: server.scan(link, (4, own_centre)))
        job.run("login", "--qr", input=server.answers())
        own_centre.channel("Whale Signals", "whales")
        job.run("subscribe", "@whales")
    assert not server.is_logged_in


def test_a_qr_code_that_nobody_scans_ends_the_login(job, server, monkeypatch):
    monkeypatch.setattr(account, "_QR_SECONDS", 0)
    assert "not scanned in time" in job.run("login", "--qr", input=server.answers(), status=1).stderr


@pytest.mark.parametrize("content", ["", "1Not a session"])
def test_a_damaged_session_is_neither_used_nor_shown(job, server, content):
    session_file(job).write_text(content)
    error = job.run("login", input=f"{API_ID}\n{API_HASH}\n", status=1).stderr
    assert "is damaged, so delete it" in error and "Not a session" not in error


@pytest.mark.slow
def test_a_first_login_makes_a_key_and_moves_to_the_accounts_data_centre(job, server):
    with Telegram() as own_centre:
        server.seed(job.home, with_key=False)
        server.other_centres = [types.DcOption(4, *own_centre.server_address)]
        server.fail("SendCode", 303, "PHONE_MIGRATE_4")
        job.run("login", input=server.answers(), patch=TRUST_THE_SERVER)
        own_centre.channel("Whale Signals", "whales")
        job.run("subscribe", "@whales")
        assert own_centre.is_logged_in and not server.is_logged_in


@pytest.mark.slow
def test_a_key_that_telegram_has_dropped_is_replaced(job, telegram, whales):
    telegram.key, telegram.is_logged_in = AuthKey(os.urandom(256)), False
    whales.post("while it was out")
    assert "no longer knows this session" in job.run("tick", status=1).stderr
    job.run("login", input=f"{PHONE}\n{CODE}\n", patch=TRUST_THE_SERVER)
    job.run("tick")
    assert job.values("SELECT text FROM posts") == ["while it was out"]


def test_logout_keeps_a_session_that_it_could_not_end(job, telegram):
    telegram.fail("GetConfig", 420, "FLOOD_WAIT_30")
    assert "Settings > Devices" in job.run("logout", status=1).stderr
    assert session_file(job).exists()
