"""The requests that read one channel, and Telegram's messages reduced to what a post is."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

from telethon import functions, helpers, types, utils
from telethon.tl import alltlobjects

from signal_veto.telegram.connection import Connection, Refused
from signal_veto.telegram.rich_text import flattened

LAYER: int = alltlobjects.LAYER  # the version of Telegram's protocol that the installed Telethon speaks
PAGE_SIZE = 100  # the most that Telegram gives a user


class Message(NamedTuple):
    id: int
    text: str
    posted_at: float  # for a forward, when it was first posted
    changed_at: float | None  # by an edit or a reaction
    is_edited: bool
    reply_to: int | None
    album: int | None
    sender: int | None  # None if it is in the chat's own name
    is_withheld: bool  # it is of a later layer than LAYER, and came with nothing in it


class Page(NamedTuple):
    messages: list[Message]
    last_id: int  # it covers the ids up to here


class Difference(NamedTuple):
    messages: list[Message]  # new and edited
    deleted: list[int]
    pts: int
    last_id: int
    is_final: bool
    pause: float  # how long Telegram wants to be left before the next poll


class ChannelReader:
    def __init__(self, connection: Connection, telegram_id: int, access_hash: int) -> None:
        self._ask = connection.ask
        self._channel = types.InputChannel(telegram_id, access_hash)
        self._peer = types.InputPeerChannel(telegram_id, access_hash)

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
        return Page(_messages([raw for raw in later if raw.id <= up_to_id]), min(_last_id(later) or up_to_id, up_to_id))

    def with_ids(self, ids: Sequence[int]) -> list[Message]:
        """Those that have not been deleted."""
        try:
            request = functions.channels.GetMessagesRequest(self._channel, [*map(types.InputMessageID, ids)])
            return _messages(self._ask(request).messages)
        except Refused as refusal:
            if refusal.code == "MESSAGE_IDS_EMPTY":
                return []
            raise

    def difference(self, pts: int) -> Difference | None:
        """None if Telegram will not list the changes since `pts`, since they are too many or too old."""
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
        is_final = bool(reply.final) or reply.pts <= pts
        return Difference(_messages(found), deleted, reply.pts, _last_id(found), is_final, reply.timeout or 1)

    def admins(self) -> frozenset[int]:
        only_admins = types.ChannelParticipantsAdmins()
        reply = self._ask(functions.channels.GetParticipantsRequest(self._channel, only_admins, 0, 200, 0))
        kinds = types.ChannelParticipantAdmin | types.ChannelParticipantCreator
        return frozenset(each.user_id for each in reply.participants if isinstance(each, kinds))

    def _history(self, limit: int, offset_id: int = 0, add_offset: int = 0, date: datetime | None = None) -> Any:
        return self._ask(functions.messages.GetHistoryRequest(self._peer, offset_id, date, add_offset, limit, 0, 0, 0))


def _last_id(found: list[Any]) -> int:
    return max((raw.id for raw in found), default=0)


def _messages(found: list[Any]) -> list[Message]:
    """Oldest first, without service messages."""
    return [_message(raw) for raw in sorted(found, key=lambda raw: raw.id) if isinstance(raw, types.Message)]


def _message(raw: Any) -> Message:
    text = _marked(raw.message or "", raw.entities or []) or flattened(raw.rich_message and raw.rich_message.to_dict())
    return Message(
        id=raw.id,
        text=text,
        posted_at=(raw.fwd_from or raw).date.timestamp(),
        changed_at=raw.edit_date and raw.edit_date.timestamp(),
        is_edited=bool(raw.edit_date) and not raw.edit_hide,
        reply_to=_answered(raw),
        album=raw.grouped_id,
        # An anonymous admin writes as the group. A member who writes as a channel gets a negative id, as no admin has.
        sender=None if raw.from_id in (None, raw.peer_id) else utils.get_peer_id(raw.from_id),
        is_withheld=not text and isinstance(raw.media, types.MessageMediaUnsupported),
    )


def _marked(text: str, entities: list[Any]) -> str:
    """With struck text ~~so~~. Telegram counts offsets in UTF-16 units."""
    struck = {
        place
        for entity in entities
        if isinstance(entity, types.MessageEntityStrike)
        for place in range(entity.offset, entity.offset + entity.length)
    }
    marked = ""
    for is_struck, units in groupby(enumerate(helpers.add_surrogate(text)), lambda unit: unit[0] in struck):
        piece = "".join(unit for _, unit in units)
        marked += f"~~{piece}~~" if is_struck else piece
    return marked.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _answered(raw: Any) -> int | None:
    header = raw.reply_to
    if not isinstance(header, types.MessageReplyHeader) or header.reply_to_peer_id not in (None, raw.peer_id):
        return None
    only_names_its_topic = header.forum_topic and not header.reply_to_top_id
    return None if only_names_its_topic else header.reply_to_msg_id
