"""The queue of verdicts that await the model, and the results of its reviews."""

import json
import time
from typing import Any

from signal_veto.domain.audit import Audit
from signal_veto.domain.verdict import Verdict
from signal_veto.store import verdicts
from signal_veto.store.database import Database, transaction

SERVICE = "ollama"
WAITING = "review = 'waiting' AND withdrawn_at IS NULL"


def next_due(db: Database, now: float) -> int | None:
    """A seq. Verdicts that can still be traded go first, and among them those not yet tried, newest first."""
    row = db.execute(
        f"""SELECT seq FROM history INDEXED BY history_unreviewed
            WHERE {WAITING} AND late IN (0, 1) AND review_due <= ?
            ORDER BY late, review_due, published_at DESC LIMIT 1""",
        [now],
    ).fetchone()
    return int(row[0]) if row else None


def take_next(db: Database, now: float) -> Verdict | None:
    if not (seq := next_due(db, now)):
        return None
    set_due(db, seq, now)  # it goes behind those not yet tried, in case it is this one that fails
    return verdicts.select(db, "seq = ?", seq)[0]


def set_due(db: Database, seq: int, due: float) -> None:
    db.execute("UPDATE history SET review_due = ? WHERE seq = ?", [due, seq])


def explain_wait(db: Database, note: str, seq: int | None = None) -> None:
    """Say in the audit of one waiting verdict, or of all, what it awaits."""
    _update_waiting(
        db,
        "audit = json_set(audit, '$.review_note', :note)",
        "json_extract(audit, '$.review_note') IS NOT :note" + (" AND seq = :seq" if seq else ""),
        {"note": note, "seq": seq},
    )


def turn_off(db: Database) -> None:
    _update_waiting(db, "review = 'off', audit = json_remove(json_set(audit, '$.review', 'off'), '$.review_note')")


def finish(db: Database, seq: int, audit: Audit, disagreed: bool, transcript: dict[str, Any]) -> bool:
    """Store a review, unless the verdict was withdrawn meanwhile."""
    with transaction(db):
        stored = db.execute(
            f"""UPDATE history SET sure_level = :sure_level, confidence = :confidence, description = :description,
                    author = :author, review = :review, disagreed = :disagreed, audit = :audit
                WHERE seq = :seq AND {WAITING}""",
            vars(audit) | {"audit": audit.to_json(), "disagreed": disagreed, "seq": seq},
        ).rowcount
        if stored:
            db.execute("INSERT INTO unwritten_dumps (seq, transcript) VALUES (?, ?)", [seq, json.dumps(transcript)])
    return bool(stored)


def _update_waiting(db: Database, change: str, condition: str = "1", values: dict[str, Any] | None = None) -> None:
    """In short transactions with pauses between them, so that inserts and verdicts are not locked out."""
    values = values or {}
    seqs = [row[0] for row in db.execute(f"SELECT seq FROM history WHERE {WAITING} AND {condition}", values)]
    for start in range(0, len(seqs), 500):
        time.sleep(0.05 if start else 0)
        with transaction(db):
            db.executemany(
                f"UPDATE history SET {change} WHERE seq = :seq AND {WAITING}",
                [values | {"seq": seq} for seq in seqs[start : start + 500]],
            )
