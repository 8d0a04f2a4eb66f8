"""What a file of any format is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(eq=False)
class Chat:
    """The Telegram chat that an export is of. It is complete only when its messages have been read."""

    title: str = ""
    telegram_id: int | None = None
    kind: str = ""  # as in result.json, such as public_channel; "html" for a chat of unknown kind
    is_of_an_account: bool = False  # it is one of the chats in the export of a whole account
    notices: set[str] = field(default_factory=set)  # the ids of its service messages, such as a topic's start
    unsupported: int = 0  # how many of its messages were too new for the Telegram Desktop that exported it

    @property
    def is_personal(self) -> bool:
        if self.kind == "html":  # which does not say, so any chat of an account may be
            return self.is_of_an_account
        return self.kind in ("personal_chat", "bot_chat", "saved_messages")

    @property
    def peer(self) -> str:
        """As an export's messages name it."""
        return f"channel{self.telegram_id}"

    def is_by_a_member(self, sender: str | None, sender_id: str | None) -> bool:
        """In a group anyone can post. Only its admins can post in the group's own name."""
        if self.kind == "html":
            return sender not in (None, self.title)
        return self.kind.endswith("group") and sender_id != self.peer


class Exported(NamedTuple):
    """What only a Telegram export says of a message."""

    sender: str | None
    sender_id: str | None = None
    is_forward: bool = False
    has_media: bool = False
    first_posted_at: float | None = None  # of a forward
    answered_chat: str | None = None  # of a reply, such as channel1234567


class FileRecord(NamedTuple):
    place: str
    cells: Iterable[tuple[str, Any]] = ()  # column name and value
    fault: str | None = None
    chat: Chat | None = None
    exported: Exported | None = None
