"""Storing verdicts, and reading them back as typed objects or for their dump files."""

import json
from collections.abc import Iterable
from sqlite3 import Row
from typing import Any

from signal_veto.domain.audit import Audit
from signal_veto.domain.fast_json import from_json, to_json
from signal_veto.domain.plan import Exit
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import from_iso, iso
from signal_veto.domain.verdict import Obstacle, Verdict
from signal_veto.store import backups
from signal_veto.store.database import Database

_HEAD = ("seq", "key", "revision", "id", "late", "decided_at")
_SIGNAL = (
    "channel", "message_id", "published_at", "symbol", "direction", "entry_from", "entry_to", "stoploss", "leverage",
)  # fmt: skip


def select(db: Database, condition: str, *values: object) -> list[Verdict]:
    """Withdrawn ones too. `condition` is SQL on the view all_verdicts, and may end with an order."""
    return [verdict_of(row) for row in db.execute(f"SELECT * FROM all_verdicts WHERE {condition}", values)]


def of_key(db: Database, key: str | None) -> list[Verdict]:
    """Oldest first."""
    return select(db, "key = ? ORDER BY seq", key) if key else []


def verdict_of(row: Row) -> Verdict:
    return Verdict(
        seq=row["seq"],
        key=row["key"],
        revision=row["revision"],
        id=row["id"],
        signal_id=row["signal_id"],
        channel=row["channel"],
        message_id=row["message_id"],
        signal=signal_of(row),
        audit=Audit.model_validate_json(row["audit"]),
        late=bool(row["late"]),
        decided_at=from_iso(row["decided_at"]),
        fresh_until=from_iso(row["fresh_until"]),
        current_stop=row["current_stop"],
        safe_leverage=row["safe_leverage"],
        exits=[Exit(**step) for step in json.loads(row["exits"])],
        blocked=row["blocked"],
        checked_at=row["checked_at"],
        withdrawn_at=row["withdrawn_at"] and from_iso(row["withdrawn_at"]),
        risk=row["risk"],
    )


def signal_of(row: Row) -> Signal:
    return Signal(
        row["symbol"], row["direction"], json.loads(row["targets"]), row["stoploss"],
        row["entry_from"], row["entry_to"], row["leverage"], from_iso(row["published_at"]),
    )  # fmt: skip


def insert(db: Database, verdicts: Iterable[tuple[Verdict, Obstacle | None, float | None]]) -> None:
    """Each with what blocks it from the start, and the time of the channel's edit that it is on.

    Call inside a transaction, and then settle their signals. Triggers mark each inbox row and queue its dump.
    """
    if rows := [_row(*each) for each in verdicts]:
        db.executemany(
            f"INSERT INTO history ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})",
            [tuple(row.values()) for row in rows],
        )


def _row(verdict: Verdict, obstacle: Obstacle | None, edited_at: float | None) -> dict[str, object]:
    row = verdict.columns()
    del row["risk"]  # it is the channel's, as that stands
    for name in ("targets", "warnings", "exits"):
        row[name] = to_json(row[name]).decode()
    row.update(
        signal_id=verdict.signal_id,
        fresh_until=iso(verdict.fresh_until),
        checked_at=int(verdict.checked_at),
        watched_at=int(verdict.checked_at),
        obstacle=obstacle and obstacle.cause,
        obstacle_at=obstacle.at if obstacle else 0,
        edited_at=edited_at,
        scored=1,  # as most are, which spares settling a write
        audit=verdict.audit.to_json(),
    )
    return row


def new_key(db: Database, row_id: int, name: tuple[str, str] | None) -> str:
    """A bot trades each key once, so none is given out twice."""
    if name is None:
        restored_at = backups.restored_at(db)  # ids from after the backup are given out again
        return f"{row_id}@{restored_at}" if restored_at else str(row_id)
    key = f"{name[0].replace('%', '%25').replace(':', '%3A')}:{name[1]}"
    is_taken = db.execute("SELECT 1 FROM signals WHERE key = ?", [key]).fetchone()  # by a signal that was renamed
    return f"{key}#{row_id}" if is_taken else key


def neighbour_of(db: Database, row_id: int, signal: Signal, fresh_minutes: float) -> int | None:
    """The id of a decided signal on the same symbol that is fresh while this one is."""
    reach = fresh_minutes * 60
    neighbour = db.execute(
        """SELECT id FROM history WHERE symbol = ? AND published_at > ? AND published_at < ?
           AND withdrawn_at IS NULL AND id <> ? ORDER BY published_at DESC LIMIT 1""",
        [signal.symbol, iso(max(0, signal.published_at - reach)), iso(signal.published_at + reach), row_id],
    ).fetchone()
    return int(neighbour["id"]) if neighbour else None


def any_dump_is_due(db: Database) -> bool:
    return bool(db.execute("SELECT 1 FROM unwritten_dumps").fetchone())


def due_dumps(db: Database, limit: int) -> dict[int, dict[str, Any]]:
    """What each file is to hold, by ticket, oldest first. It is only passed on, so it is not made a typed object."""
    rows = db.execute(
        f"""SELECT unwritten_dumps.id, targets, audit, transcript, history.{", history.".join((*_HEAD, *_SIGNAL))}
            FROM unwritten_dumps CROSS JOIN history USING (seq) ORDER BY unwritten_dumps.id LIMIT ?""",
        [limit],
    )
    dumps = {}
    for ticket, targets, audit, transcript, *values in rows.fetchall():
        dump = dumps[ticket] = dict(zip(_HEAD, values, strict=False))
        dump["signal"] = dict(zip(_SIGNAL, values[len(_HEAD) :], strict=True), targets=from_json(targets))
        dump["audit"] = from_json(audit)
        if transcript:
            dump["review"] = from_json(transcript)
    return dumps


def mark_dumped(db: Database, last_ticket: int) -> None:
    db.execute("DELETE FROM unwritten_dumps WHERE id <= ?", [last_ticket])
