"""Reading one channel: its history, and what has changed since a position."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from telethon import functions, types

from signal_veto.telegram.connection import Connection, Refused
from signal_veto.telegram.messages import Message, read_message

PAGE_SIZE = 100  # the most that Telegram gives a user


class Page(NamedTuple):
    messages: list[Message]
    present: set[int]  # with the ids of messages that do not count
    last_id: int  # it covers the ids up to here


class Difference(NamedTuple):
    messages: list[Message]  # new and edited
    deleted: list[int]
    pts: int
    last_id: int
    is_final: bool
    pause: float  # how long Telegram wants to be left before the next poll


class ChannelReader:
    def __init__(self, connection: Connection, telegram_id: int, access_hash: int, is_group: bool) -> None:
        self._ask, self._is_group = connection.ask, is_group
        self._channel = types.InputChannel(telegram_id, access_hash)
        self._peer = types.InputPeerChannel(telegram_id, access_hash)
        self._admins: set[int] | None = None

    def position(self) -> tuple[int, int]:
        """The channel's `pts`, which counts its changes, and the id of its newest message."""
        reply = self._history(limit=1)
        return reply.pts, _last_id(reply.messages)

    def last_id_before(self, seconds: float) -> int:
        return _last_id(self._history(limit=1, date=datetime.fromtimestamp(max(seconds, 1), UTC)).messages)

    def page(self, after_id: int, up_to_id: int) -> Page:
        """The oldest messages between these ids."""
        reply = self._history(PAGE_SIZE, offset_id=after_id + 1, add_offset=-PAGE_SIZE)
        later = [raw for raw in reply.messages if raw.id > after_id]
        found = [raw for raw in later if raw.id <= up_to_id and not isinstance(raw, types.MessageEmpty)]
        return Page(
            self._that_count(sorted(found, key=lambda raw: raw.id)),
            {raw.id for raw in found},
            min(_last_id(later) or up_to_id, up_to_id),
        )

    def difference(self, pts: int) -> Difference | None:
        """None if Telegram no longer has the changes since `pts`."""
        everything = types.ChannelMessagesFilterEmpty()
        try:
            reply = self._ask(functions.updates.GetChannelDifferenceRequest(self._channel, everything, pts, PAGE_SIZE))
        except Refused as refusal:
            if refusal.code in ("PERSISTENT_TIMESTAMP_INVALID", "PERSISTENT_TIMESTAMP_EMPTY"):
                return None
            raise
        if isinstance(reply, types.updates.ChannelDifferenceTooLong):
            return None
        found, deleted = list(getattr(reply, "new_messages", [])), []
        for update in getattr(reply, "other_updates", []):
            if isinstance(update, types.UpdateNewChannelMessage | types.UpdateEditChannelMessage):
                found.append(update.message)
            elif isinstance(update, types.UpdateDeleteChannelMessages):
                deleted += update.messages
        self._admins = None  # someone may have been made an admin just now
        messages = self._that_count(sorted(found, key=lambda raw: raw.id))
        is_final = bool(reply.final) or reply.pts <= pts
        return Difference(messages, deleted, reply.pts, _last_id(found), is_final, reply.timeout or 1)

    def _history(self, limit: int, offset_id: int = 0, add_offset: int = 0, date: datetime | None = None) -> Any:
        return self._ask(functions.messages.GetHistoryRequest(self._peer, offset_id, date, add_offset, limit, 0, 0, 0))

    def _that_count(self, found: list[Any]) -> list[Message]:
        return [read_message(raw) for raw in found if isinstance(raw, types.Message) and self._is_from_an_admin(raw)]

    def _is_from_an_admin(self, raw: Any) -> bool:
        if not self._is_group or raw.from_id in (None, raw.peer_id):  # an anonymous admin writes as the group
            return True
        if not isinstance(raw.from_id, types.PeerUser):  # any member can write as a channel of their own
            return False
        if self._admins is None:
            only_admins = types.ChannelParticipantsAdmins()
            reply = self._ask(functions.channels.GetParticipantsRequest(self._channel, only_admins, 0, 200, 0))
            kinds = types.ChannelParticipantAdmin | types.ChannelParticipantCreator
            self._admins = {each.user_id for each in reply.participants if isinstance(each, kinds)}
        return raw.from_id.user_id in self._admins


def _last_id(found: list[Any]) -> int:
    return max((raw.id for raw in found), default=0)
