"""The writes that the job and its commands make to the inbox."""

import json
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


def edit_for_channel(db: Database, row_id: int, row: Mapping[str, object]) -> None:
    """Unlike the user's own edit, this leaves the signal's result as it is. Call inside a transaction."""
    scored = db.execute("SELECT seq FROM history WHERE id = ? AND scored", [row_id]).fetchall()
    marks = ", ".join("?" * len(COLUMNS))
    db.execute(f"UPDATE inbox SET ({', '.join(COLUMNS)}) = ({marks}) WHERE id = ?", [*map(row.get, COLUMNS), row_id])
    db.executemany("UPDATE history SET scored = 1 WHERE seq = ?", scored)


def hold_edit(db: Database, row_id: int, row: Mapping[str, object]) -> None:
    """Keep a channel's edit until the first verdict, on which the channel is scored. Call inside a transaction."""
    db.execute("REPLACE INTO held_edits VALUES (?, ?)", [row_id, json.dumps(row)])


def apply_held_edits(db: Database) -> set[int]:
    """Return the rows' ids. Call in the transaction that stores their verdicts, so that no bot ever sees those."""
    due = db.execute(
        """SELECT id, held_edits.columns FROM held_edits LEFT JOIN inbox USING (id)
           WHERE coalesce(status, '') NOT IN ('pending', 'processing')"""
    ).fetchall()
    for row_id, columns in due:
        db.execute("UPDATE history SET standing = 0 WHERE id = ?", [row_id])  # so there is nothing to withdraw
        edit_for_channel(db, row_id, json.loads(columns))
        db.execute("DELETE FROM held_edits WHERE id = ?", [row_id])
    return {row_id for row_id, _ in due}


def signal_id_of(db: Database, row_id: int) -> int | None:
    """Also for a row that has been deleted or replaced."""
    row = db.execute("SELECT signal_id FROM signal_rows WHERE id = ?", [row_id]).fetchone()
    return int(row[0]) if row else None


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
           WHERE status = 'error' AND channel = ? AND instr(error, ' --default-')""",
        [channel],
    ).rowcount


def judge_again(db: Database, ids: Sequence[int]) -> list[int]:
    """Return the ids that no row has. A signal that its channel has edited is still scored as it was first seen."""
    first_seen = "SELECT seq FROM history WHERE id = ? AND scored AND withdrawn_at IS NOT NULL"
    with transaction(db):
        for row_id in ids:
            scored = db.execute(first_seen, [row_id]).fetchall()
            db.execute("INSERT INTO requeue VALUES (?)", [row_id])
            db.executemany("UPDATE history SET scored = 1 WHERE seq = ?", scored)
        return [row_id for row_id in ids if not db.execute("SELECT 1 FROM inbox WHERE id = ?", [row_id]).fetchone()]


def make_all_due(db: Database) -> list[tuple[str, float]]:
    """Return the bans that stay, each with its end."""
    with transaction(db):
        db.execute("UPDATE inbox SET due_at = 0 WHERE status = 'pending' AND due_at > 0")
        db.execute(
            "UPDATE history INDEXED BY history_standing SET watched_at = 0 WHERE standing AND fresh_until > ?",
            [iso(time.time())],
        )
        db.execute(f"UPDATE history SET review_due = 0 WHERE {WAITING} AND review_due > 0")
        return trouble.try_again_now(db)
