"""Storing verdicts, and reading them back as typed objects."""

import json
from collections.abc import Iterable
from sqlite3 import Row

from signal_veto.domain.audit import Audit
from signal_veto.domain.fast_json import to_json
from signal_veto.domain.plan import Exit
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import from_iso, iso
from signal_veto.domain.verdict import Verdict
from signal_veto.store.database import Database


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


def insert(db: Database, verdicts: Iterable[Verdict]) -> None:
    """Call inside a transaction. Triggers mark each inbox row and queue its dump."""
    if rows := [_row(verdict) for verdict in verdicts]:
        db.executemany(
            f"INSERT INTO history ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})",
            [tuple(row.values()) for row in rows],
        )
        # A channel's edit leaves the signal's result with the verdict on the post as it was first seen.
        db.executemany(
            """UPDATE history SET scored = 0 WHERE seq = :seq
               AND EXISTS (SELECT 1 FROM history WHERE key = :key AND seq < :seq AND scored)""",
            [row for row in rows if row["revision"] != 1],
        )


def _row(verdict: Verdict) -> dict[str, object]:
    row = verdict.columns()
    del row["risk"]  # it is the channel's, as that stands
    for name in ("targets", "warnings", "exits"):
        row[name] = to_json(row[name]).decode()
    row.update(
        signal_id=verdict.signal_id,
        fresh_until=iso(verdict.fresh_until),
        standing=verdict.is_on_time_follow and not verdict.blocked,
        checked_at=int(verdict.checked_at),
        watched_at=int(verdict.checked_at),
        scored=1,
        audit=verdict.audit.to_json(),
    )
    return row


def new_key(db: Database, row_id: int, name: str | None) -> str:
    if name is None:
        return str(row_id)
    # A signal that was renamed keeps its key, and a bot would take a second one with that key for the first.
    return f"{name}#{row_id}" if db.execute("SELECT 1 FROM signals WHERE key = ?", [name]).fetchone() else name


def neighbour_of(db: Database, row_id: int, signal: Signal, fresh_minutes: float) -> int | None:
    """The id of a decided signal on the same symbol that is fresh while this one is."""
    reach = fresh_minutes * 60
    neighbour = db.execute(
        """SELECT id FROM history WHERE symbol = ? AND published_at > ? AND published_at < ?
           AND withdrawn_at IS NULL AND id <> ? ORDER BY published_at DESC LIMIT 1""",
        [signal.symbol, iso(max(0, signal.published_at - reach)), iso(signal.published_at + reach), row_id],
    ).fetchone()
    return int(neighbour["id"]) if neighbour else None
