"""The writes that the job and its commands make to the inbox."""

import time
from collections.abc import Mapping, Sequence

from signal_veto.domain.times import iso
from signal_veto.store.database import Database, transaction
from signal_veto.store.reviews import WAITING

COLUMNS = (
    "symbol", "direction", "targets", "stoploss", "entry_from", "entry_to", "published_at", "leverage",
    "channel", "message_id", "note",
)  # fmt: skip
_WRITTEN = (*COLUMNS, "review_only_if_fresh", "import_mark")


def insert(db: Database, rows: Sequence[Mapping[str, object]]) -> int:
    """Add the rows whose channel and message id are new, and return how many."""
    # NOT EXISTS rather than OR IGNORE, which would use up an id for each row that it skips.
    with transaction(db):
        return db.executemany(
            f"""INSERT INTO inbox ({", ".join(_WRITTEN)}) SELECT {", ".join("?" * len(_WRITTEN))}
                WHERE NOT EXISTS (SELECT 1 FROM inbox WHERE channel = ? AND message_id = ?)""",
            [(*map(row.get, _WRITTEN), row["channel"], row["message_id"]) for row in rows],
        ).rowcount


def add(db: Database, row: Mapping[str, object]) -> tuple[int, int]:
    """Return the row's id and its signal's. Call inside a transaction."""
    marks = ", ".join("?" * len(_WRITTEN))
    row_id = db.execute(
        f"INSERT INTO inbox ({', '.join(_WRITTEN)}) VALUES ({marks})", [*map(row.get, _WRITTEN)]
    ).lastrowid
    return row_id or 0, signal_id_of(db, row_id or 0) or 0


def edit_for_channel(db: Database, row_id: int, row: Mapping[str, object]) -> None:
    """Unlike the user's own edit, this leaves the signal's result as it is. Call inside a transaction."""
    scored = db.execute("SELECT seq FROM history WHERE id = ? AND scored", [row_id]).fetchall()
    marks = ", ".join("?" * len(COLUMNS))
    db.execute(f"UPDATE inbox SET ({', '.join(COLUMNS)}) = ({marks}) WHERE id = ?", [*map(row.get, COLUMNS), row_id])
    db.executemany("UPDATE history SET scored = 1 WHERE seq = ?", scored)


def signal_id_of(db: Database, row_id: int) -> int | None:
    """Also for a row that has been deleted or replaced."""
    row = db.execute("SELECT signal_id FROM signal_rows WHERE id = ?", [row_id]).fetchone()
    return int(row[0]) if row else None


def import_mark(db: Database, channel: str, message_id: str) -> str | None:
    """None if there is no such row, and empty if it was not imported."""
    query = "SELECT coalesce(import_mark, '') FROM inbox WHERE channel = ? AND message_id = ?"
    row = db.execute(query, [channel, message_id]).fetchone()
    return str(row[0]) if row else None


def last_inserted(db: Database) -> int:
    return int(db.execute("SELECT last_insert_rowid()").fetchone()[0])


def judge_again(db: Database, ids: Sequence[int]) -> list[int]:
    """Return the ids that no row has."""
    with transaction(db):
        db.executemany("INSERT INTO requeue VALUES (?)", [[row_id] for row_id in ids])
        return [row_id for row_id in ids if not db.execute("SELECT 1 FROM inbox WHERE id = ?", [row_id]).fetchone()]


def make_all_due(db: Database) -> list[tuple[str, float]]:
    """Return the bans that stay, each with its end."""
    with transaction(db):
        db.execute("UPDATE holds SET until = 0 WHERE NOT ban")
        db.execute("UPDATE inbox SET due_at = 0 WHERE status = 'pending' AND due_at > 0")
        db.execute("UPDATE deliveries SET due_at = 0")
        db.execute("DELETE FROM dropped_deliveries")  # the user has seen them, and the log keeps them
        db.execute(
            "UPDATE history INDEXED BY history_standing SET watched_at = 0 WHERE standing AND fresh_until > ?",
            [iso(time.time())],
        )
        db.execute(f"UPDATE history SET review_due = 0 WHERE {WAITING} AND review_due > 0")
    return list(map(tuple, db.execute("SELECT reason, until FROM holds WHERE until > ?", [time.time()])))
