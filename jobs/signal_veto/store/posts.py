"""Raw posts, and the signals that they are about. Make each change inside a transaction."""

from typing import NamedTuple

from signal_veto.store.database import Database


class NewPost(NamedTuple):
    """The columns that a feeder writes."""

    channel: str
    message_id: str | None
    text: str | None
    published_at: str | None = None
    reply_to: str | None = None
    deleted: bool = False
    edited: bool = False  # it may have been edited before it was first seen


class StoredPost(NamedTuple):
    id: int
    channel: str
    message_id: str | None
    text: str
    published_at: str | None
    reply_to: str | None
    deleted: bool
    edited: bool
    received_at: float


class EarlierVersion(NamedTuple):
    reading: str | None
    reply_to: str | None
    signal_id: int | None


class KnownSignal(NamedTuple):
    signal_id: int
    row_id: int | None  # None if the user has deleted its row
    symbol: str  # as written in its row
    note: str | None
    published_at: float
    was_never_usable: bool
    is_blocked: bool


_STORED = """SELECT id, channel, message_id, CAST(coalesce(text, '') AS TEXT), nullif(trim(published_at), ''), reply_to,
                    deleted, lower(trim(edited)) IN ('1', 'true'), received_at FROM posts"""
_KNOWN = """
    SELECT signals.signal_id, inbox.id, coalesce(inbox.symbol, ''), inbox.note, coalesce(inbox.queue_time, 0),
           inbox.status IS 'error' AND signals.key IS NULL,
           EXISTS (SELECT 1 FROM follow_ups WHERE follow_ups.signal_id = signals.signal_id) OR EXISTS (
               SELECT 1 FROM history WHERE history.id = signals.id AND withdrawn_at IS NULL AND blocked IS NOT NULL)
    FROM signals LEFT JOIN inbox USING (id)"""


def add(db: Database, post: NewPost) -> int | None:
    """Return its id, or None if it repeats the last version of its message."""
    post_id = db.execute(f"INSERT INTO posts ({', '.join(post._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)", post).lastrowid
    return post_id if db.execute("SELECT 1 FROM posts WHERE id = ?", [post_id]).fetchone() else None


def get(db: Database, post_id: int) -> StoredPost:
    return StoredPost(*db.execute(f"{_STORED} WHERE id = ?", [post_id]).fetchone())


def has_unread(db: Database, channel: str | None = None) -> bool:
    query = "SELECT 1 FROM posts INDEXED BY posts_unread WHERE reading IS NULL" + (
        " AND channel = ?" if channel else ""
    )
    return bool(db.execute(query, [channel] if channel else []).fetchone())


def next_unread(db: Database, after_channel: str, limit: int) -> list[StoredPost]:
    """The oldest unread posts of one channel. Channels take turns, so that one's history holds up no other."""
    rows = db.execute(
        f"""{_STORED} INDEXED BY posts_unread WHERE reading IS NULL AND channel = coalesce(
                (SELECT min(channel) FROM posts INDEXED BY posts_unread WHERE reading IS NULL AND channel > ?),
                (SELECT min(channel) FROM posts INDEXED BY posts_unread WHERE reading IS NULL))
            ORDER BY id LIMIT ?""",
        [after_channel, limit],
    )
    return [StoredPost(*row) for row in rows]


def is_unread(db: Database, post: StoredPost) -> bool:
    return bool(db.execute("SELECT 1 FROM posts WHERE id = ? AND reading IS NULL", [post.id]).fetchone())


def mark_read(
    db: Database, post: StoredPost, at: float, reading: str, error: str | None, signal_id: int | None
) -> None:
    db.execute(
        "UPDATE posts SET reading = ?, error = ?, posted_at = ?, signal_id = ? WHERE id = ?",
        [reading, error, at, signal_id, post.id],
    )
    if signal_id:  # replies that came before it, or before it was a signal, are read again
        db.execute(
            """UPDATE posts INDEXED BY posts_unattached SET reading = NULL
               WHERE channel = ? AND reply_to = ? AND signal_id IS NULL AND reading = 'other'""",
            [post.channel, post.message_id],
        )


def read_refused_again(db: Database, channel: str) -> int:
    """Return how many there are."""
    return db.execute(
        "UPDATE posts SET reading = NULL WHERE channel = ? AND reading = 'refused' AND signal_id IS NULL",
        [channel],
    ).rowcount


def last_version(db: Database, channel: str, message_id: str | None, before: int = 2**62) -> EarlierVersion | None:
    row = db.execute(
        """SELECT reading, reply_to, signal_id FROM posts WHERE channel = ? AND message_id = ? AND id < ?
           ORDER BY id DESC LIMIT 1""",
        [channel, message_id, before],
    ).fetchone()
    return EarlierVersion(*row) if row else None


def later_versions_again(db: Database, post: StoredPost) -> None:
    """Have the later versions of a post read again, now that it is a signal."""
    db.execute(
        "UPDATE posts SET reading = NULL WHERE channel = ? AND message_id = ? AND id > ?",
        [post.channel, post.message_id, post.id],
    )


def signal_named(db: Database, channel: str, message_id: str | None) -> KnownSignal | None:
    """The signal that has or had this channel and message id, whether or not it came as a post."""
    if message_id is None:
        return None
    name = f"{channel.replace('%', '%25').replace(':', '%3A')}:{message_id}"  # as in the view inbox_names
    row = db.execute(f"{_KNOWN} WHERE signals.name = ?", [name]).fetchone()
    return KnownSignal(*row) if row else None


def signal_by_id(db: Database, signal_id: int) -> KnownSignal:
    return KnownSignal(*db.execute(f"{_KNOWN} WHERE signals.signal_id = ?", [signal_id]).fetchone())


def signals_between(
    db: Database, channel: str, coin: str, start: float, end: float, closed_too: bool = False
) -> list[KnownSignal]:
    """The channel's signals of that time whose symbol holds `coin`, and that were not refused."""
    rows = db.execute(
        f"""{_KNOWN} WHERE signals.signal_id IN (
                SELECT signal_rows.signal_id FROM inbox INDEXED BY inbox_channel CROSS JOIN signal_rows USING (id)
                WHERE channel = ? AND queue_time BETWEEN ? AND ? AND instr(upper(symbol), ?) AND status <> 'error')
            AND (? OR NOT EXISTS (
                SELECT 1 FROM follow_ups WHERE follow_ups.signal_id = signals.signal_id AND action = 'close'))""",
        [channel, start, end, coin, closed_too],
    )
    return [KnownSignal(*row) for row in rows]
