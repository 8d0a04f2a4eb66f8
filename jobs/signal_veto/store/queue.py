"""Claiming inbox rows and letting them go. Only the holder of the decide lock changes anything here."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from signal_veto.domain.signal import BadSignal
from signal_veto.store.database import Database, transaction
from signal_veto.store.inbox import COLUMNS

MAX_SOLO_ATTEMPTS = 5
_LONGEST_WAIT_SECONDS = 600  # a longer one was set while the clock was fast

_FRESH = "attempts = 0 AND queue_time > ? AND batch_limit IS NULL"


class ClaimedRow(NamedTuple):
    id: int
    signal_id: int
    key: str | None  # if the signal has been judged before
    name: tuple[str, str] | None  # its channel and message id, if it has ever had one
    queue_time: float  # published_at, as far as SQL can read it
    review_only_if_fresh: bool
    edited_at: float | None  # when its channel edited the post to these values
    read_by: str | None  # the model, if the reader in code could not read its post
    values: dict[str, Any]  # as the user wrote them, and received_at


def has_work(db: Database, now: float) -> bool:
    return bool(
        db.execute(
            """SELECT EXISTS (SELECT 1 FROM inbox WHERE status = 'processing')
                   OR EXISTS (SELECT 1 FROM inbox WHERE status = 'pending' AND due_at <= ?)
                   OR EXISTS (SELECT 1 FROM inbox WHERE status = 'pending' AND due_at > ?)""",
            [now, now + _LONGEST_WAIT_SECONDS],
        ).fetchone()[0]
    )


def count_due(db: Database, now: float) -> int:
    return int(db.execute("SELECT count(*) FROM inbox WHERE status = 'pending' AND due_at <= ?", [now]).fetchone()[0])


def adopt_orphans(db: Database) -> tuple[int, list[int]]:
    """Take back the rows of a dead tick. Return how many, and the ids of those given up on."""
    with transaction(db):
        db.execute("UPDATE inbox SET attempts = attempts + 1 WHERE status = 'processing' AND batch_limit = 1")
        orphans = db.execute("SELECT id, attempts FROM inbox WHERE status = 'processing'").fetchall()
        db.execute(
            "UPDATE inbox SET status = 'error', error = ? WHERE status = 'processing' AND attempts >= ?",
            [
                f"the job died {MAX_SOLO_ATTEMPTS} times running while judging only this row; "
                "check its values and its candles, then run `signal-veto retry` with its id",
                MAX_SOLO_ATTEMPTS,
            ],
        )
        # Alone, so that a fatal row is found. A big batch is cut down first, or it would take minutes.
        limit = max(1, len(orphans) // 20)
        db.execute("UPDATE inbox SET status = 'pending', batch_limit = ? WHERE status = 'processing'", [limit])
    return len(orphans), [row["id"] for row in orphans if row["attempts"] >= MAX_SOLO_ATTEMPTS]


def claim_fresh(db: Database, now: float, fresh_since: float, limit: int) -> list[ClaimedRow]:
    """Lock the newest due rows that are fresh, and that no tick has died holding."""
    return _claim(db, _FRESH, [now, fresh_since, limit])


def claim_rest(db: Database, now: float, fresh_since: float, limit: int) -> list[ClaimedRow]:
    """Lock the newest of the other due rows, or orphans apart from the rest. Rows that have killed a tick go last."""
    return _claim(db, f"({_FRESH}) IS NOT 1", [now, fresh_since, limit])


def _claim(db: Database, condition: str, values: list[float]) -> list[ClaimedRow]:
    query = f"""SELECT id, batch_limit FROM inbox INDEXED BY inbox_queue
                WHERE status = 'pending' AND due_at NOT BETWEEN ?1 + 1e-6 AND ?1 + {_LONGEST_WAIT_SECONDS}
                  AND {condition}
                ORDER BY attempts, queue_time DESC, id DESC LIMIT ?"""
    if not db.execute(query, [*values[:-1], 1]).fetchall():  # reading first spares the write lock
        return []
    with transaction(db):
        due = db.execute(query, values).fetchall()
        first_limit = due[0]["batch_limit"] if due else None
        ids = [row["id"] for row in due if row["batch_limit"] == first_limit][:first_limit]
        chosen = f"inbox.id IN ({', '.join(map(str, ids))})"
        db.execute(f"UPDATE inbox SET status = 'processing' WHERE {chosen}")
        names = (*COLUMNS, "received_at")
        rows = db.execute(
            f"""SELECT {", ".join(f"inbox.{name}" for name in names)}, inbox.id, signals.signal_id, signals.key,
                       signals.channel AS named_in, signals.message_id AS name, queue_time, review_only_if_fresh,
                       CASE WHEN edit_id THEN coalesce((SELECT posted_at FROM posts WHERE id = edit_id), queued_at) END
                           AS edited_at,
                       (SELECT json_extract(model_reading, '$.model') FROM posts
                        WHERE id = signals.last_post_id AND json_type(model_reading, '$.call') = 'object')
                           AS read_by
                FROM inbox CROSS JOIN signal_rows USING (id)
                CROSS JOIN signals ON signals.signal_id = signal_rows.signal_id
                WHERE {chosen} ORDER BY queue_time DESC, inbox.id DESC"""
        )
        return [
            ClaimedRow(
                id=row["id"],
                signal_id=row["signal_id"],
                key=row["key"],
                name=row["name"] and (row["named_in"], row["name"]),
                queue_time=row["queue_time"],
                review_only_if_fresh=row["review_only_if_fresh"],
                edited_at=row["edited_at"],
                read_by=row["read_by"],
                values=dict(zip(names, row, strict=False)),
            )
            for row in rows
        ]


def still_claimed(db: Database) -> set[int]:
    """An edit, reset or delete takes a row out of this set, so its stale result is dropped."""
    return {row[0] for row in db.execute("SELECT id FROM inbox WHERE status = 'processing'")}


def refuse(db: Database, row: ClaimedRow, refusal: BadSignal) -> None:
    change = "UPDATE inbox SET status = 'error', error = ?, cause = ? WHERE id = ?"
    db.execute(change, [str(refusal), refusal.cause, row.id])
    if refusal.cause == "bad_time":  # a later write without a time must not inherit this one
        db.execute(
            """UPDATE signals SET published_at = (
                   SELECT published_at FROM history WHERE key = signals.key ORDER BY seq DESC)
               WHERE signal_id = ?""",
            [row.signal_id],
        )


def postpone(db: Database, waits: Iterable[tuple[str | None, float, int]], now: float) -> None:
    db.executemany(
        "UPDATE inbox SET status = 'pending', error = ?, due_at = ?, batch_limit = NULL, attempts = 0 WHERE id = ?",
        [(reason, min(until, now + _LONGEST_WAIT_SECONDS / 2), row_id) for reason, until, row_id in waits],
    )


def release(db: Database) -> None:
    """Give back what is claimed, without blaming it."""
    db.rollback()
    if still_claimed(db):
        db.execute("UPDATE inbox SET status = 'pending' WHERE status = 'processing'")
