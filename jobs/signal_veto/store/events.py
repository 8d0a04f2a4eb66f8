"""The append-only log of what becomes of signals."""

import time

from signal_veto.domain.times import from_iso, iso
from signal_veto.domain.verdict import Event, Verdict
from signal_veto.store import verdicts
from signal_veto.store.database import Database, next_seq


def log(db: Database, verdict: Verdict, action: str, reason: str | None = None) -> None:
    """Call inside a transaction."""
    stop = verdict.current_stop if action in ("follow", "move_stop") else None
    _append(db, verdict.key, action, reason, verdict.seq, stop)


def log_notice(db: Database, subject: str, action: str, text: str) -> None:
    """Something for the user's eyes that is about no verdict, such as a refusal. Call inside a transaction."""
    _append(db, subject, action, text, None, None)


def select(db: Database, condition: str, *values: object) -> list[Event]:
    """`condition` is SQL on the table event_log."""
    return [
        Event(
            row["seq"],
            from_iso(row["at"]),
            row["key"],
            row["action"],
            row["reason"],
            next(iter(verdicts.select(db, "seq = ?", row["verdict"])), None),
            row["stop"],
            bool(row["verdict"]) and trade_is_over(db, row["key"]),
        )
        for row in db.execute(f"SELECT * FROM event_log WHERE {condition} ORDER BY seq", values).fetchall()
    ]


def trade_is_over(db: Database, key: str) -> bool:
    query = "SELECT 1 FROM history JOIN trades USING (seq) WHERE key = ? AND scored AND outcome <> 'open'"
    return bool(db.execute(query, [key]).fetchone())


def _append(db: Database, key: str, action: str, reason: str | None, verdict: int | None, stop: float | None) -> None:
    db.execute(
        "INSERT INTO event_log VALUES (?, ?, ?, ?, ?, ?, ?)",
        [next_seq(db, "event_log"), iso(time.time()), key, action, reason, verdict, stop],
    )
