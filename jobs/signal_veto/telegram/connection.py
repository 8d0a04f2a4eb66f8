"""One connection to Telegram, as plain calls that have a time limit and fail with what to do."""

import asyncio
import logging
import struct
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from telethon import TelegramClient, errors, types
from telethon.sessions import StringSession

from signal_veto.domain.outage import Outage
from signal_veto.domain.times import duration
from signal_veto.home import Home
from signal_veto.settings import Settings
from signal_veto.telegram import session

ANSWER_SECONDS = 10
_FLOOD_SECONDS = 600  # for a flood error that names no wait

# Its warnings would reach cron's mail, and some of them quote raw traffic.
logging.getLogger("telethon").addHandler(logging.NullHandler())


class LoggedOut(Outage):
    """There is no login, or it has ended."""


class KeyLost(LoggedOut):
    """Not even a new login can use this session's key."""


class NeedsPassword(LoggedOut):
    """The code was right, and the two-step password has not been given."""


class Unusable(Outage):
    """The session cannot even be tried, so its login may still stand."""


class Unreachable(Outage):
    """The network failed, or Telegram did not answer."""


class FloodWait(Outage):
    """Telegram asks for a pause in one kind of request."""


class Refused(Exception):
    """One request got no usable answer. The connection is still good."""

    def __init__(self, code: str, wait_seconds: float = 0) -> None:
        super().__init__(f"Telegram answered {code}")
        self.code, self.wait_seconds = code, wait_seconds


class _Client(TelegramClient):  # type: ignore[misc]
    async def _update_loop(self) -> None:
        """Leave pushes in their queue.

        Telethon's own loop holds a push back after a gap, and polls every channel of the account, even in a flood wait.
        """


class Connection:
    def __init__(self, home: Home, client: _Client, runner: asyncio.Runner) -> None:
        self._home, self.client, self._runner = home, client, runner

    def ask(self, request: object) -> Any:
        return self.run(lambda: self.client(request))

    def run(self, call: Callable[[], Awaitable[Any]], seconds: float = 0) -> Any:
        """Raises Refused, or an Outage if nothing else would work either."""

        async def in_time() -> Any:
            return await asyncio.wait_for(call(), seconds or ANSWER_SECONDS)

        try:
            return self._runner.run(in_time())
        except (Exception, asyncio.CancelledError) as error:
            raise _explained(error, self._home) from None

    def pushes(self, seconds: float) -> set[int]:
        """Wait up to that long, and return the ids of the channels that Telegram says have changed."""
        return set(filter(None, map(_changed_channel, self.updates(seconds))))

    def updates(self, seconds: float) -> list[Any]:
        """Wait up to that long for Telegram to push something."""
        queue = self.client._updates_queue

        async def arrivals() -> list[Any]:
            with suppress(TimeoutError):
                return [await asyncio.wait_for(queue.get(), seconds)]
            return []

        pushed = self._runner.run(arrivals()) + [queue.get_nowait() for _ in range(queue.qsize())]
        if not self.client.is_connected():
            raise _explained(ConnectionError(), self._home)
        return [update for each in pushed for update in getattr(each, "updates", [getattr(each, "update", None)])]

    def save_session(self) -> None:
        session.save(self._home, self.client.session.save())


@contextmanager
def connect(home: Home, settings: Settings, logging_in: bool = False, new_key: bool = False) -> Iterator[Connection]:
    """Hold the feed's lock around this: Telegram ends a login that is used on two connections at once."""
    saved = session.load(home)
    if saved is None and not logging_in:
        raise _logged_out("this home is not logged in to Telegram", home)
    if not (settings.telegram_api_id and settings.telegram_api_hash):
        raise _logged_out("Telegram's API id and hash are not both in .env", home, Unusable)
    login = StringSession() if saved is None else _parse(saved, home)
    if new_key:
        login.auth_key = None
    with asyncio.Runner() as runner:
        runner.get_loop().set_exception_handler(lambda *_: None)  # a failure that matters reaches its caller too
        client = _Client(
            login,
            settings.telegram_api_id,
            settings.telegram_api_hash,
            use_ipv6=":" in (login.server_address or ""),  # on a mismatch, Telethon drops the session's address
            device_model="signal-veto",
            flood_sleep_threshold=0,
            auto_reconnect=False,
            connection_retries=2 if logging_in else 0,  # a key exchange fails now and then
            request_retries=2 if logging_in else 0,  # Telegram may send a login on to another data centre
            retry_delay=0,
            raise_last_call_error=True,
        )
        connection = Connection(home, client, runner)
        try:
            try:
                connection.run(client.connect, 3 * ANSWER_SECONDS if logging_in else 0)
            except Refused as refusal:
                raise Outage(f"on connecting, {refusal}") from None
            yield connection
        finally:
            with suppress(Outage):
                connection.run(client.disconnect)


def _parse(saved: str, home: Home) -> StringSession:
    with suppress(ValueError, struct.error):
        if saved:
            return StringSession(saved)
    raise _logged_out(f"{session.path(home)} is damaged, so delete it", home, Unusable)


def _changed_channel(update: object) -> int | None:
    if isinstance(update, types.UpdateNewChannelMessage | types.UpdateEditChannelMessage):
        return getattr(update.message.peer_id, "channel_id", None)
    if isinstance(update, types.UpdateDeleteChannelMessages | types.UpdateChannelTooLong | types.UpdateChannel):
        return int(update.channel_id)
    return None


def _logged_out(cause: str, home: Home, kind: type[Outage] = LoggedOut) -> Outage:
    return kind(f"{cause}. Log in with: {home.command('login')}", fix=home.command("login"))


def _explained(error: BaseException, home: Home) -> BaseException:
    """No text of Telethon's is passed on, since some of it quotes raw traffic."""
    match error:
        case (
            errors.UserDeactivatedError()
            | errors.UserDeactivatedBanError()
            | errors.FrozenMethodInvalidError()
            | errors.FrozenParticipantMissingError()
        ):
            return Outage("Telegram has frozen, banned or deleted this account. Open the Telegram app to appeal")
        case errors.FloodError() | errors.InvalidBufferError(code=429):
            seconds = max(1, getattr(error, "seconds", _FLOOD_SECONDS))
            return FloodWait(f"Telegram asks for a pause of {duration(seconds)} (a flood wait)", ban_seconds=seconds)
        case errors.AuthKeyDuplicatedError():
            return _logged_out("Telegram ended the login, since a copy of its session was in use too", home, KeyLost)
        case errors.AuthKeyNotFound() | errors.InvalidBufferError(code=404):
            return _logged_out("Telegram no longer knows this session", home, KeyLost)
        case errors.SessionPasswordNeededError():
            return _logged_out("the Telegram login stopped at the two-step password", home, NeedsPassword)
        case errors.UnauthorizedError():
            return _logged_out("the Telegram login has ended", home)
        case errors.RPCError():
            names = {kind: name for name, kind in errors.rpc_errors_dict.items()}
            return Refused(names.get(type(error), error.message))
        case errors.TypeNotFoundError():
            return Refused("something that Telethon cannot read. Upgrade the telethon package")
        case TimeoutError():
            return Unreachable("Telegram did not answer in time. If this lasts, check the network")
        case OSError() | EOFError() | BufferError() | errors.InvalidChecksumError() | asyncio.CancelledError():
            return Unreachable("the connection to Telegram failed. If this lasts, check the network")
    return error
