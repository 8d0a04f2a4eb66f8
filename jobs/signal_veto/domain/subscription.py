"""A Telegram channel that the feed reads, and the feed's place in it."""

from typing import NamedTuple

SERVICE = "telegram"  # the name under which its trouble is kept


class Subscription(NamedTuple):
    name: str
    telegram_id: int
    access_hash: int
    is_group: bool
    username: str | None
    pts: int  # Telegram's count of the channel's changes
    start_id: int  # the messages after this one are wanted
    read_id: int  # those up to this one have been read
    newest_id: int  # as of `pts`
    admins: frozenset[int] | None = None  # of a group, once they have been fetched
    admins_id: int = 0  # the newest message at that time
    admins_due_at: float = 0  # they are not fetched again before this

    @property
    def service(self) -> str:
        return f"{SERVICE} {self.name}"

    @property
    def unread_history(self) -> int:
        """At most this many messages."""
        return self.newest_id - self.read_id
