"""Logging in and out."""

import re
from collections.abc import Callable
from contextlib import suppress

from telethon import functions, types, utils
from telethon.password import compute_check

from signal_veto.errors import Failure
from signal_veto.home import Home
from signal_veto.settings import Settings
from signal_veto.telegram.connection import Connection, KeyLost, LoggedOut, NeedsPassword, Refused, connect

_TRIES = 3
_MOVE_SECONDS = 60  # asking for a code can mean a new connection and key, at the account's own data centre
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
    "PASSWORD_HASH_INVALID": "the password is wrong",
}


def whose(connection: Connection) -> str:
    """The account's name. Raises LoggedOut."""
    (user,) = connection.ask(functions.users.GetUsersRequest([types.InputUserSelf()]))
    return str(utils.get_display_name(user))


class Login:
    """Each step has a connection of its own, since Telegram would drop one that waited for a slow typist."""

    def __init__(self, home: Home, settings: Settings, ask: Callable[[str, bool], str]) -> None:
        """`ask` takes a question, and whether its answer is a secret."""
        self._home, self._settings, self._ask = home, settings, ask
        self._phone = self._code_hash = ""

    def complete(self) -> str:
        """Return the account's name."""
        try:
            with connect(self._home, self._settings) as connection:
                return whose(connection)
        except LoggedOut as ended:
            needs_new_key = isinstance(ended, KeyLost)
        try:
            self._send_code(needs_new_key)
            return self._sign_in()
        except Refused as refusal:
            raise Failure(f"cannot log in: {_REFUSALS.get(refusal.code, refusal)}") from None

    def _send_code(self, new_key: bool) -> None:
        typed = self._ask("Phone number, with its country code", False)
        self._phone = re.sub(r"\(0\)|\D", "", typed).removeprefix("00")
        if not self._phone or ":" in typed:
            raise Failure("write your own phone number, with its country code, such as +44 7700 900123")
        with connect(self._home, self._settings, logging_in=True, new_key=new_key) as connection:
            sent = connection.run(lambda: connection.client.send_code_request(self._phone), _MOVE_SECONDS)
            connection.save_session()
        self._code_hash = sent.phone_code_hash

    def _sign_in(self) -> str:
        try:
            return self._until_right("The code that Telegram has just sent you", False, self._give_code)
        except NeedsPassword:
            return self._until_right("Your two-step password", True, self._give_password)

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
                if wrong == _TRIES or refusal.code not in ("PHONE_CODE_INVALID", "PASSWORD_HASH_INVALID"):
                    raise

    def _give_code(self, connection: Connection, typed: str) -> None:
        code = re.sub(r"(?<=\d)[\s-]+", "", typed.strip())
        reply = connection.ask(functions.auth.SignInRequest(self._phone, self._code_hash, code))
        if isinstance(reply, types.auth.AuthorizationSignUpRequired):
            raise Failure(f"cannot log in: {_NO_ACCOUNT}")

    def _give_password(self, connection: Connection, password: str) -> None:
        proof = compute_check(connection.ask(functions.account.GetPasswordRequest()), password)
        connection.ask(functions.auth.CheckPasswordRequest(proof))


def log_out(home: Home, settings: Settings) -> None:
    """Have Telegram forget the login, so that no copy of the session works either."""
    with suppress(LoggedOut), connect(home, settings) as connection:
        connection.ask(functions.auth.LogOutRequest())
