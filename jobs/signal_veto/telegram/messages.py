"""Telegram's messages, reduced to what a post is."""

from itertools import groupby
from typing import Any, NamedTuple

from telethon import helpers, types


class Message(NamedTuple):
    id: int
    text: str
    posted_at: float  # for a forward, when it was first posted
    edited_at: float | None
    reply_to: int | None


def read_message(raw: Any) -> Message:
    return Message(
        raw.id,
        _marked(raw.message or "", raw.entities or []) or _flattened(raw.rich_message),
        (raw.fwd_from or raw).date.timestamp(),
        raw.edit_date and raw.edit_date.timestamp(),
        _answered(raw),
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


def _flattened(part: Any) -> str:
    """The text of a rich message, which is a tree of blocks."""
    match part:
        case None | str():
            return part or ""
        case list():
            return "\n".join(filter(None, map(_flattened, part)))
        case types.TextConcat():
            return "".join(map(_flattened, part.texts))
        case types.TextStrike():
            return f"~~{_flattened(part.text)}~~"
        case types.PageTableRow():
            return " ".join(map(_flattened, part.cells))
    return _flattened([getattr(part, name, None) for name in ("title", "text", "blocks", "items", "rows", "caption")])


def _answered(raw: Any) -> int | None:
    header = raw.reply_to
    if not isinstance(header, types.MessageReplyHeader) or header.reply_to_peer_id not in (None, raw.peer_id):
        return None
    only_names_its_topic = header.forum_topic and not header.reply_to_top_id
    return None if only_names_its_topic else header.reply_to_msg_id
