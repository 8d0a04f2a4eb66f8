"""Committing verdicts, and reading them back."""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import to_json

from signal_veto.domain.audit import Audit
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import from_iso, iso
from signal_veto.store.database import Database
from signal_veto.store.queue import Row


class Verdict(NamedTuple):
    row: Row
    signal: Signal
    audit: Audit


def commit(db: Database, verdicts: Sequence[Verdict], now: float, fresh_minutes: float, late_minutes: float) -> None:
    """Call inside a transaction. Triggers mark each inbox row and queue its dump."""
    last_seq = db.execute("SELECT coalesce(max(seq), 0) FROM history").fetchone()[0]
    # Tied to the clock, so that a restored backup does not reuse numbers that a bot has seen.
    first_seq = max(last_seq + 1, int(now * 1000))
    decided_at = iso(now)
    rows = []
    for seq, (row, signal, audit) in enumerate(verdicts, first_seq):
        key = row["signal_key"] or _new_key(db, row)
        rows.append((
            seq, key, key, row["id"], row["channel"], row["message_id"], iso(signal.published_at),
            signal.symbol, signal.direction, signal.entry_from, signal.entry_to, _json(signal.targets),
            signal.stoploss, signal.leverage, audit.action, audit.rule, audit.metrics.avg_range_pct,
            audit.metrics.momentum_24h_pct, audit.sure_level, audit.confidence, audit.description,
            _json(audit.warnings), audit.author, audit.review,
            int(now > signal.published_at + late_minutes * 60), decided_at,
            iso(signal.published_at + fresh_minutes * 60), audit.to_json(),
        ))  # fmt: skip
    db.executemany(
        f"""INSERT INTO history (
                seq, key, revision, id, channel, message_id, published_at,
                symbol, direction, entry_from, entry_to, targets,
                stoploss, leverage, action, rule, avg_range_pct,
                momentum_24h_pct, sure_level, confidence, description,
                warnings, author, review,
                late, decided_at,
                fresh_until, audit)
            VALUES (?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM history WHERE key = ?){", ?" * 25})""",
        rows,
    )


def twin_of(db: Database, row_id: int, signal: Signal, fresh_minutes: float) -> int | None:
    """The id of a decided signal on the same symbol that is fresh while this one is."""
    reach = fresh_minutes * 60
    twin = db.execute(
        """SELECT id FROM history WHERE symbol = ? AND published_at > ? AND published_at < ?
           AND withdrawn_at IS NULL AND id <> ? ORDER BY published_at DESC LIMIT 1""",
        [signal.symbol, iso(max(0, signal.published_at - reach)), iso(signal.published_at + reach), row_id],
    ).fetchone()
    return int(twin["id"]) if twin else None


def signal_of(verdict: sqlite3.Row) -> Signal:
    return Signal(
        verdict["symbol"], verdict["direction"], json.loads(verdict["targets"]), verdict["stoploss"],
        verdict["entry_from"], verdict["entry_to"], verdict["leverage"], from_iso(verdict["published_at"]),
    )  # fmt: skip


def _new_key(db: Database, row: Row) -> str:
    if row["message_id"] is None:
        return str(row["id"])
    # Escaped, so that no two pairs of channel and message id share a key.
    channel = str(row["channel"]).replace("%", "%25").replace(":", "%3A")
    key = f"{channel}:{row['message_id']}"
    # A row that was renamed keeps its key, and a bot would take a second signal with that key for the first.
    taken = db.execute("SELECT 1 FROM history JOIN inbox USING (id) WHERE key = ? AND signal_key = key", [key])
    return f"{key}#{row['id']}" if taken.fetchone() else key


def _json(value: object) -> str:
    return to_json(value).decode()
