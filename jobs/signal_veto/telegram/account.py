"""Logging in and out."""

import re
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from telethon import functions, types, utils
from telethon.password import compute_check

from signal_veto.domain.text import printable
from signal_veto.errors import Failure
from signal_veto.home import Home
from signal_veto.settings import Settings
from signal_veto.telegram.connection import Connection, KeyLost, LoggedOut, NeedsPassword, Refused, connect

_TRIES = 3
_QR_SECONDS = 300
_SHORTEST_TOKEN_SECONDS, _LONGEST_TOKEN_SECONDS = 5, 30
_MOVE_SECONDS = 60  # logging in can mean a new connection and key, at the account's own data centre
_BAD_APPLICATION = "Telegram does not accept this API id and hash; correct them in .env"
_NO_ACCOUNT = "that number has no Telegram account; make one in the Telegram app first"
_REFUSALS = {
    "API_ID_INVALID": _BAD_APPLICATION,
    "API_ID_PUBLISHED_FLOOD": _BAD_APPLICATION,
    "PHONE_NUMBER_INVALID": "Telegram does not know that phone number; write it with its country code",
    "PHONE_NUMBER_UNOCCUPIED": _NO_ACCOUNT,
    "PHONE_NUMBER_BANNED": "Telegram has banned that phone number",
    "PHONE_NUMBER_FLOOD": "too many codes were asked for; try again tomorrow",
    "PHONE_PASSWORD_FLOOD": "too many logins were tried; try again tomorrow",
    "PHONE_CODE_EXPIRED": "the code has expired; log in again for a new one",
    "PHONE_CODE_INVALID": "the code is wrong",
    "CODE_INVALID": "the code is wrong",
    "PASSWORD_HASH_INVALID": "the password is wrong",
    "AUTH_RESTART": "Telegram asks to start over; log in again",
    "AUTH_TOKEN_EXPIRED": "the QR code has expired; log in again for a new one",
}
_WRONG_ANSWERS = ("PHONE_CODE_INVALID", "CODE_INVALID", "PASSWORD_HASH_INVALID")


def whose(connection: Connection) -> str:
    """The account's name. Raises LoggedOut."""
    (user,) = connection.ask(functions.users.GetUsersRequest([types.InputUserSelf()]))
    return str(utils.get_display_name(user))


class Login:
    """Each answer gets a connection of its own, since Telegram would drop one that waited for a slow typist."""

    def __init__(self, home: Home, settings: Settings, ask: Callable[[str, bool], str]) -> None:
        """`ask` takes a question, and whether its answer is a secret."""
        self._home, self._settings, self._ask = home, settings, ask
        self._application = settings.telegram_api_id, settings.telegram_api_hash
        self._or_by_qr = f"log in by QR code instead: {home.command('login --qr')}"

    def complete(self, show_qr: Callable[[str], None] | None = None) -> str:
        """Return the account's name. With `show_qr`, which takes a link, no phone number or code is asked for."""
        try:
            with connect(self._home, self._settings) as connection:
                return whose(connection)
        except LoggedOut as ended:
            needs_new_key = isinstance(ended, KeyLost)
        try:
            try:
                return self._by_qr(show_qr, needs_new_key) if show_qr else self._by_code(needs_new_key)
            except NeedsPassword:
                return self._until_right("Your two-step password", True, _give_password)
        except Refused as refusal:
            raise Failure(f"cannot log in: {_REFUSALS.get(refusal.code, refusal)}") from None

    def _by_code(self, new_key: bool) -> str:
        typed = self._ask("Phone number, with its country code", False)
        phone = re.sub(r"\(0\)|\D", "", typed).removeprefix("00")
        if not phone or ":" in typed:
            raise Failure("write your own phone number, with its country code, such as +44 7700 900123")
        request = functions.auth.SendCodeRequest(phone, *self._application, types.CodeSettings())
        with connect(self._home, self._settings, logging_in=True, new_key=new_key) as connection:
            sent = connection.run(lambda: connection.client(request), _MOVE_SECONDS)
            connection.save_session()
        if isinstance(sent, types.auth.SentCodePaymentRequired):
            raise Failure(f"Telegram wants a payment before it sends a code; {self._or_by_qr}")
        if isinstance(sent.type, types.auth.SentCodeTypeSetUpEmailRequired):
            raise Failure(f"Telegram sends no code until this account has a login e-mail; {self._or_by_qr}")
        question = f"The code that Telegram has sent {_where(sent.type)} (if none comes, use login --qr)"
        return self._until_right(question, False, partial(_give_code, phone, sent))

    def _by_qr(self, show: Callable[[str], None], new_key: bool) -> str:
        """A token lasts about half a minute. Once the app has scanned it, asking for another completes the login."""
        request = functions.auth.ExportLoginTokenRequest(*self._application, except_ids=[])
        with connect(self._home, self._settings, logging_in=True, new_key=new_key) as connection:
            connection.save_session()
            give_up_at = time.monotonic() + _QR_SECONDS
            while isinstance(reply := connection.ask(request), types.auth.LoginToken):
                if time.monotonic() > give_up_at:
                    raise Failure("cannot log in: the QR code was not scanned in time")
                show(f"tg://login?token={urlsafe_b64encode(reply.token).decode().rstrip('=')}")
                _await_scan(connection, reply.expires.timestamp() - time.time())
            if isinstance(reply, types.auth.LoginTokenMigrateTo):
                connection.run(lambda: connection.client._switch_dc(reply.dc_id), _MOVE_SECONDS)
                connection.save_session()
                connection.ask(functions.auth.ImportLoginTokenRequest(reply.token))
            return whose(connection)

    def _until_right(self, question: str, is_secret: bool, give: Callable[[Connection, str], None]) -> str:
        wrong = 0
        while True:
            answer = self._ask(f"That was wrong. {question}" if wrong else question, is_secret)
            try:
                with connect(self._home, self._settings, logging_in=True) as connection:
                    give(connection, answer)
                    return whose(connection)
            except Refused as refusal:
                wrong += 1
                if wrong == _TRIES or refusal.code not in _WRONG_ANSWERS:
                    raise


def _where(code_type: object) -> str:
    if isinstance(code_type, types.auth.SentCodeTypeEmailCode):
        return f"to {printable(code_type.email_pattern)}"
    return "to your Telegram app" if isinstance(code_type, types.auth.SentCodeTypeApp) else "to your phone"


def _give_code(phone: str, sent: Any, connection: Connection, typed: str) -> None:
    code = re.sub(r"(?<=\d)[\s-]+", "", typed.strip())
    if isinstance(sent.type, types.auth.SentCodeTypeEmailCode):
        proof = {"email_verification": types.EmailVerificationCode(code)}
    else:
        proof = {"phone_code": code}
    reply = connection.ask(functions.auth.SignInRequest(phone, sent.phone_code_hash, **proof))
    if isinstance(reply, types.auth.AuthorizationSignUpRequired):
        raise Failure(f"cannot log in: {_NO_ACCOUNT}")


def _give_password(connection: Connection, password: str) -> None:
    proof = compute_check(connection.ask(functions.account.GetPasswordRequest()), password)
    connection.ask(functions.auth.CheckPasswordRequest(proof))


def _await_scan(connection: Connection, lifetime: float) -> None:
    """The lifetime is kept within bounds, since it is by this machine's clock, which may be wrong."""
    expires_at = time.monotonic() + min(max(lifetime, _SHORTEST_TOKEN_SECONDS), _LONGEST_TOKEN_SECONDS)
    while (left := expires_at - time.monotonic()) > 0:
        if any(isinstance(update, types.UpdateLoginToken) for update in connection.updates(left)):
            return


def log_out(home: Home, settings: Settings) -> None:
    """Have Telegram forget the login, so that no copy of the session works either."""
    with suppress(LoggedOut), connect(home, settings) as connection:
        connection.ask(functions.auth.LogOutRequest())
