"""The Telegram channels that the feed reads, and its place in each."""

from typing import NamedTuple

from signal_veto.store.database import Database

SERVICE = "telegram"  # in `holds`
_NAMED = "telegram_id = (SELECT telegram_id FROM channel_names WHERE name = ?)"


class Subscription(NamedTuple):
    name: str
    telegram_id: int
    access_hash: int
    is_group: bool
    username: str | None
    pts: int
    start_id: int
    read_id: int
    newest_id: int

    @property
    def service(self) -> str:
        return f"{SERVICE} {self.name}"

    @property
    def unread_history(self) -> int:
        """At most this many messages."""
        return self.newest_id - self.read_id


def every(db: Database) -> list[Subscription]:
    rows = db.execute(
        f"SELECT {', '.join(Subscription._fields)} FROM subscriptions JOIN channel_names USING (telegram_id) ORDER BY 1"
    )
    return [Subscription(*row) for row in rows]


def names(db: Database) -> list[str]:
    return [subscription.name for subscription in every(db)]


def with_id(db: Database, telegram_id: int) -> Subscription | None:
    return next((each for each in every(db) if each.telegram_id == telegram_id), None)


def save(db: Database, subscription: Subscription) -> None:
    columns = Subscription._fields[1:]
    db.execute(
        f"""INSERT INTO subscriptions ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
            ON CONFLICT (telegram_id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in columns)}""",
        subscription[1:],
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
    lift_hold(db, subscription.service)
    if not every(db):
        lift_hold(db, SERVICE)


def lift_hold(db: Database, service: str) -> None:
    """Its cause has been put right. A flood wait stands until it is over."""
    db.execute("DELETE FROM holds WHERE service = ? AND NOT (ban AND until > strftime('%s', 'now') + 0)", [service])


def has_a_mode(db: Database, name: str) -> bool:
    """Whether the user has set this channel up, or has had its signals in time to trade them."""
    query = """SELECT 1 FROM channels WHERE name = :name
               UNION ALL SELECT 1 FROM history WHERE channel = :name AND NOT late"""
    return bool(db.execute(query, {"name": name}).fetchone())


def standing_ids(db: Database, name: str, after_id: int, up_to_id: int) -> set[int]:
    """The ids in that range of the channel's posts that have not been deleted."""
    rows = db.execute(
        """SELECT CAST(message_id AS INTEGER), deleted, max(id) FROM posts
           WHERE channel = ? AND CAST(message_id AS INTEGER) BETWEEN ? AND ? GROUP BY message_id""",
        [name, after_id + 1, up_to_id],
    )
    return {message_id for message_id, deleted, _ in rows if not deleted}
