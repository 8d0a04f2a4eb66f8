"""Raw posts, and the signals that they are about. Make each change inside a transaction."""

from typing import NamedTuple

from signal_veto.store.database import Database

_MOST_SIGNALS_AT_ONCE = 300  # of one channel; a bound keeps the reading of a dense history linear


class NewPost(NamedTuple):
    """The columns that a feeder writes. `import_mark` and `edited_at` are for `import`."""

    channel: str
    message_id: str | None
    text: str | None
    published_at: str | None = None
    reply_to: str | None = None
    deleted: bool = False
    edited: bool = False  # it may have been edited before it was first seen
    import_mark: str | None = None
    edited_at: float | None = None
    album: str | None = None  # shared by pictures that were posted together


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


class Version(NamedTuple):
    """What is known of one version of a message."""

    id: int
    text: str
    reply_to: str | None
    deleted: bool
    edited: bool
    reading: str | None
    signal_id: int | None
    import_mark: str  # empty if it was not imported
    current_at: float  # a time at which the message said this


class KnownSignal(NamedTuple):
    """With its values as written in its row."""

    signal_id: int
    row_id: int | None  # None if the user has deleted its row
    symbol: str
    direction: str
    targets: str
    stoploss: str
    note: str
    published_at: float
    is_blocked: bool
    cancelled_at: float  # infinite if it never was, as is the next
    closed_at: float
    is_refused: bool
    was_judged: bool


_STORED = """SELECT id, channel, message_id, CAST(coalesce(text, '') AS TEXT), nullif(trim(published_at), ''), reply_to,
                    deleted, lower(trim(edited)) IN ('1', 'true'), received_at FROM posts"""
_SAID = "FROM follow_ups WHERE follow_ups.signal_id = signals.signal_id"
_KNOWN = f"""
    SELECT signals.signal_id, inbox.id, trim(printf('%s', inbox.symbol)), trim(printf('%s', inbox.direction)),
           printf('%s', inbox.targets), printf('%s', inbox.stoploss), printf('%s', inbox.note),
           coalesce(inbox.queue_time, 0),
           EXISTS (SELECT 1 {_SAID}) OR EXISTS (
               SELECT 1 FROM history WHERE history.id = signals.id AND withdrawn_at IS NULL AND blocked IS NOT NULL),
           (SELECT coalesce(min(at), 1e999) {_SAID} AND action = 'cancel'),
           (SELECT coalesce(min(at), 1e999) {_SAID} AND action = 'close'),
           inbox.status IS 'error', signals.key IS NOT NULL
    FROM signals LEFT JOIN inbox USING (id)"""
_INSERT = f"INSERT INTO posts ({', '.join(NewPost._fields)}) VALUES ({', '.join('?' * len(NewPost._fields))})"


def add(db: Database, post: NewPost) -> StoredPost | None:
    """None if it repeats the last version of its message."""
    return get(db, db.execute(_INSERT, post).lastrowid or 0)


def get(db: Database, post_id: int) -> StoredPost | None:
    row = db.execute(f"{_STORED} WHERE id = ?", [post_id]).fetchone()
    return StoredPost._make(row) if row else None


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
    return [StoredPost._make(row) for row in rows]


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


def read_later_ones_again(db: Database, post: StoredPost, at: float, until: float) -> None:
    """A post has become a signal after later ones were read: its own versions, and any that may name its coin."""
    later = db.execute(
        """SELECT id FROM posts WHERE channel = :channel AND message_id = :message_id AND id > :id
           UNION ALL
           SELECT id FROM posts INDEXED BY posts_time
           WHERE channel = :channel AND posted_at BETWEEN :at AND :until AND (posted_at > :at OR id > :id)
             AND reading IN ('other', 'cancel', 'close', 'move_stop')""",
        {"channel": post.channel, "message_id": post.message_id, "id": post.id, "at": at, "until": until},
    ).fetchall()
    for (post_id,) in later:
        db.execute("UPDATE posts SET reading = NULL WHERE id = ?", [post_id])


def read_incomplete_again(db: Database, channel: str) -> int:
    """Have the posts that were refused for want of a default read again, and return how many there are.

    So are the later posts that came to nothing, since one may name the coin of such a call and close it.
    """
    incomplete = "channel = :channel AND reading = 'refused' AND instr(error, ' --default-')"
    db.execute(
        f"""UPDATE posts SET reading = NULL
            WHERE channel = :channel AND reading = 'other' AND signal_id IS NULL AND error IS NULL
              AND posted_at >= (SELECT min(posted_at) FROM posts WHERE {incomplete})""",
        {"channel": channel},
    )
    return db.execute(f"UPDATE posts SET reading = NULL WHERE {incomplete}", {"channel": channel}).rowcount


def versions(db: Database, channel: str, message_id: str | None) -> list[Version]:
    """Oldest first."""
    rows = db.execute(
        """SELECT id, CAST(coalesce(text, '') AS TEXT), reply_to, deleted, lower(trim(edited)) IN ('1', 'true'),
                  reading, signal_id, coalesce(import_mark, ''),
                  CASE WHEN import_mark IS NULL THEN received_at ELSE coalesce(edited_at, posted_at, 0) END
           FROM posts WHERE channel = ? AND message_id = ? ORDER BY id""",
        [channel, message_id],
    )
    return [Version._make(row) for row in rows]


def signal_named(db: Database, channel: str, message_id: str | None) -> KnownSignal | None:
    """The signal that has or had this channel and message id, whether or not it came as a post."""
    if message_id is None:
        return None
    name = f"{channel.replace('%', '%25').replace(':', '%3A')}:{message_id}"  # as in the view inbox_names
    row = db.execute(f"{_KNOWN} WHERE signals.name = ?", [name]).fetchone()
    return KnownSignal._make(row) if row else None


def signal_by_id(db: Database, signal_id: int) -> KnownSignal:
    return KnownSignal._make(db.execute(f"{_KNOWN} WHERE signals.signal_id = ?", [signal_id]).fetchone())


def signals_between(db: Database, channel: str, coin: str, start: float, end: float) -> list[KnownSignal]:
    """The channel's signals of that time whose symbol holds `coin`, and that were not refused."""
    rows = db.execute(
        f"""{_KNOWN} WHERE signals.signal_id IN (
                SELECT signal_rows.signal_id FROM (
                    SELECT id, symbol, status FROM inbox INDEXED BY inbox_channel
                    WHERE channel = ? AND queue_time BETWEEN ? AND ? ORDER BY queue_time DESC LIMIT ?
                ) CROSS JOIN signal_rows USING (id) WHERE instr(upper(symbol), ?) AND status <> 'error')""",
        [channel, start, end, _MOST_SIGNALS_AT_ONCE, coin],
    )
    return [KnownSignal._make(row) for row in rows]


def was_obeyed(db: Database, signal_id: int, at: float, action: str, stop: str | None) -> bool:
    query = "SELECT 1 FROM follow_ups WHERE signal_id = ? AND at = ? AND action = ? AND stop IS ?"
    return bool(db.execute(query, [signal_id, at, action, stop]).fetchone())


def move_imported(db: Database, post: StoredPost, to: float) -> None:
    """An imported signal is imported again under another time zone, so what followed it moves too."""
    query = "SELECT signal_id, posted_at FROM posts WHERE id = ? AND import_mark IS NOT NULL AND posted_at <> ?"
    for signal_id, was in db.execute(query, [post.id, to]).fetchall():
        imported = "channel = :channel AND posted_at >= :was AND signal_id = :signal AND import_mark IS NOT NULL"
        values = {"channel": post.channel, "signal": signal_id, "was": was, "by": to - was}
        db.execute(
            f"""UPDATE follow_ups SET at = at + :by
                WHERE signal_id = :signal AND at IN (SELECT posted_at FROM posts WHERE {imported})""",
            values,
        )
        db.execute(f"UPDATE posts SET posted_at = posted_at + :by WHERE {imported}", values)
