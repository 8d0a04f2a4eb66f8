"""The writes that the job and its commands make to the inbox."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from signal_veto.domain.times import iso
from signal_veto.store import trouble
from signal_veto.store.database import Database, transaction
from signal_veto.store.reviews import WAITING

COLUMNS = (
    "symbol", "direction", "targets", "stoploss", "entry_from", "entry_to", "published_at", "leverage",
    "channel", "message_id", "note",
)  # fmt: skip
_WRITTEN = (*COLUMNS, "review_only_if_fresh", "import_mark")
_INSERT = f"INSERT INTO inbox ({', '.join(_WRITTEN)}) VALUES ({', '.join('?' * len(_WRITTEN))})"


class NamedRow(NamedTuple):
    """What tells whether a record is a row that is there already."""

    import_mark: str  # empty if it was not imported
    note: str | None
    received_at: float


def add(db: Database, row: Mapping[str, object]) -> int:
    """Return the row's id. Call inside a transaction."""
    return db.execute(_INSERT, [*map(row.get, _WRITTEN)]).lastrowid or 0


def rewrite(db: Database, row_id: int, row: Mapping[str, object], edit_id: int | None) -> None:
    """With the id of a channel's edit, the signal's result stays as it is. Call inside a transaction."""
    change = f"UPDATE inbox SET ({', '.join(COLUMNS)}, edit_id) = ({'?, ' * len(COLUMNS)}?) WHERE id = ?"
    db.execute(change, [*map(row.get, COLUMNS), edit_id, row_id])


def row_named(db: Database, channel: object, message_id: object) -> NamedRow | None:
    query = "SELECT coalesce(import_mark, ''), note, received_at FROM inbox WHERE channel = ? AND message_id = ?"
    row = db.execute(query, [channel, message_id]).fetchone()
    return NamedRow._make(row) if row else None


def has_note(db: Database, channel: str, note: str, start: float, end: float) -> bool:
    """Whether the channel has a signal of that time with just this text."""
    query = "SELECT 1 FROM inbox INDEXED BY inbox_channel WHERE channel = ? AND queue_time BETWEEN ? AND ? AND note = ?"
    return bool(db.execute(query, [channel, start, end, note]).fetchone())


def judge_incomplete_again(db: Database, channel: str) -> int:
    """Those that were refused for want of a default. Return how many there are. Call inside a transaction."""
    return db.execute(
        """UPDATE inbox INDEXED BY inbox_errors SET status = 'pending'
           WHERE status = 'error' AND channel = ? AND cause = 'needs_default'""",
        [channel],
    ).rowcount


def judge_again(db: Database, ids: Sequence[int]) -> list[int]:
    """Return the ids that no row has."""
    with transaction(db):
        db.executemany("INSERT INTO requeue VALUES (?)", [[row_id] for row_id in ids])
        return [row_id for row_id in ids if not db.execute("SELECT 1 FROM inbox WHERE id = ?", [row_id]).fetchone()]


def make_all_due(db: Database) -> list[tuple[str, float]]:
    """Return the bans that stay, each with its end."""
    with transaction(db):
        db.execute("UPDATE inbox SET due_at = 0 WHERE status = 'pending' AND due_at > 0")
        db.execute(
            """UPDATE history INDEXED BY history_actionable SET watched_at = 0
               WHERE late = 0 AND action = 'follow' AND fresh_until > ?""",
            [iso(time.time())],
        )
        db.execute(f"UPDATE history SET review_due = 0 WHERE {WAITING} AND review_due > 0")
        return trouble.try_again_now(db)
