"""The Telegram channels that the feed reads, its place in each, and the posts that Telegram has withheld."""

from collections.abc import Iterable
from typing import NamedTuple

from signal_veto.domain.channel import SERVICE as SERVICE
from signal_veto.domain.channel import Subscription
from signal_veto.domain.text import counted
from signal_veto.store.database import Database
from signal_veto.store.holds import StoredHolds

WITHHELD_SECONDS = 86400  # how long a withheld post is trouble; a Telethon that can read it may be weeks away
UPGRADE = "pip install --upgrade telethon"
_NAMED = "telegram_id = (SELECT telegram_id FROM channel_names WHERE name = ?)"


class Withheld(NamedTuple):
    """The recent posts of one channel that Telegram has withheld."""

    name: str
    posts: int
    last_id: int
    since: float

    def __str__(self) -> str:
        return (
            f"Telegram has withheld {counted(self.posts, 'post')} of {self.name} as too new for this version of "
            f"Telethon, the last being message {self.last_id}. Read the channel in the app, and run: {UPGRADE}"
        )


def every(db: Database) -> list[Subscription]:
    rows = db.execute(
        f"SELECT {', '.join(Subscription._fields)} FROM subscriptions JOIN channel_names USING (telegram_id) ORDER BY 1"
    )
    return [Subscription(*row)._replace(admins=_ids(row["admins"])) for row in rows]


def names(db: Database) -> list[str]:
    return [subscription.name for subscription in every(db)]


def with_id(db: Database, telegram_id: int) -> Subscription | None:
    return next((each for each in every(db) if each.telegram_id == telegram_id), None)


def save(db: Database, subscription: Subscription) -> None:
    columns = Subscription._fields[1:]
    admins = None if subscription.admins is None else " ".join(map(str, sorted(subscription.admins)))
    db.execute(
        f"""INSERT INTO subscriptions ({", ".join(columns)}) VALUES ({", ".join(f":{name}" for name in columns)})
            ON CONFLICT (telegram_id) DO UPDATE SET {", ".join(f"{name} = :{name}" for name in columns)}""",
        subscription._asdict() | {"admins": admins},
    )


def note_fetched(db: Database, name: str, now: float) -> None:
    """`posts` has all that Telegram has of this channel. Call in the transaction that writes the last of it."""
    db.execute(f"UPDATE subscriptions SET fetched_at = ? WHERE {_NAMED}", [now, name])
    note_read(db, name)


def note_read(db: Database, name: str) -> None:
    """A channel has caught up once what was fetched has been read too, since any post may be a cancel."""
    unread = "SELECT 1 FROM posts INDEXED BY posts_unread WHERE reading IS NULL AND channel = ?"
    db.execute(f"UPDATE subscriptions SET read_at = fetched_at WHERE {_NAMED} AND NOT EXISTS ({unread})", [name, name])


def remove(db: Database, subscription: Subscription) -> None:
    db.execute("DELETE FROM subscriptions WHERE telegram_id = ?", [subscription.telegram_id])
    db.execute("DELETE FROM withheld_posts WHERE telegram_id = ?", [subscription.telegram_id])
    StoredHolds(db).lift(subscription.service)
    if not every(db):
        StoredHolds(db).lift(SERVICE)


def has_a_mode(db: Database, name: str) -> bool:
    """Whether the user has set this channel up, or has had its signals in time to trade them."""
    query = """SELECT 1 FROM channels WHERE name = :name
               UNION ALL SELECT 1 FROM history WHERE channel = :name AND NOT late"""
    return bool(db.execute(query, {"name": name}).fetchone())


def count_posts(db: Database, subscription: Subscription) -> int:
    query = "SELECT count(DISTINCT message_id) FROM posts WHERE channel = ? AND CAST(message_id AS INTEGER) > ?"
    return int(db.execute(query, [subscription.name, subscription.start_id]).fetchone()[0])


def message_ids(db: Database, subscription: Subscription, since: float, limit: int, only_signals: bool) -> list[int]:
    """Of the latest posts that the feed has read in a channel."""
    rows = db.execute(
        """SELECT DISTINCT CAST(message_id AS INTEGER) AS number FROM posts
           WHERE channel = ? AND number > ? AND number <= ? AND (posted_at >= ? OR posted_at IS NULL)
             AND (reading = 'signal' OR NOT ?) ORDER BY number DESC LIMIT ?""",
        [subscription.name, subscription.start_id, subscription.read_id, since, only_signals, limit],
    )
    return [number for (number,) in rows]


def note_withheld(db: Database, subscription: Subscription, message_id: int, posted_at: float, layer: int) -> None:
    values = [subscription.telegram_id, message_id, posted_at, layer]
    db.execute("REPLACE INTO withheld_posts VALUES (?, ?, ?, ?)", values)


def is_withheld(db: Database, subscription: Subscription, message_id: int) -> bool:
    query = "SELECT 1 FROM withheld_posts WHERE telegram_id = ? AND message_id = ?"
    return bool(db.execute(query, [subscription.telegram_id, message_id]).fetchone())


def forget_withheld(db: Database, subscription: Subscription, message_ids: Iterable[int]) -> None:
    keys = ((subscription.telegram_id, message_id) for message_id in message_ids)
    db.executemany("DELETE FROM withheld_posts WHERE telegram_id = ? AND message_id = ?", keys)


def withheld_before(db: Database, subscription: Subscription, layer: int) -> list[int]:
    """The ids of the posts that were withheld from an earlier layer of Telegram's protocol than this."""
    query = "SELECT message_id FROM withheld_posts WHERE telegram_id = ? AND layer < ?"
    return [message_id for (message_id,) in db.execute(query, [subscription.telegram_id, layer])]


def withheld(db: Database, now: float) -> list[Withheld]:
    rows = db.execute(
        """SELECT name, count(*), max(message_id), min(posted_at)
           FROM withheld_posts JOIN channel_names USING (telegram_id) WHERE posted_at > ? GROUP BY name""",
        [now - WITHHELD_SECONDS],
    )
    return [Withheld(*row) for row in rows]


def _ids(text: str | None) -> frozenset[int] | None:
    return None if text is None else frozenset(map(int, text.split()))
