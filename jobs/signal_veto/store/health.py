"""What `status` and `show` read. None of it grows with the number of verdicts."""

from collections.abc import Collection
from typing import Any

from signal_veto.domain.verdict import Verdict
from signal_veto.store import verdicts
from signal_veto.store.database import Database
from signal_veto.store.inbox import COLUMNS

Columns = dict[str, Any]


def counts(db: Database) -> dict[str, int]:
    statuses = ", ".join(
        f"(SELECT count(*) FROM inbox WHERE status = '{status}') AS {status}"
        for status in ("pending", "processing", "error")
    )
    sums = ", ".join(
        f"sum(verdicts * ({condition})) AS {name}"
        for name, condition in {
            "follow": "action = 'follow'",
            "skip": "action = 'skip'",
            "late": "late",
            "waiting": "review = 'waiting'",
            "accepted": "review = 'accepted'",
            "rejected": "review = 'rejected'",
            "disagreed": "disagreed",
        }.items()
    )
    return dict(db.execute(f"SELECT {statuses}, {sums} FROM tally").fetchone())


def oldest_waiting(db: Database) -> Columns | None:
    row = db.execute(
        """SELECT id, symbol, status, error, queued_at FROM inbox WHERE id IN (
               SELECT id FROM inbox WHERE status = 'processing'
               UNION ALL SELECT * FROM (SELECT id FROM inbox WHERE status = 'pending' ORDER BY queued_at LIMIT 1))
           ORDER BY queued_at LIMIT 1"""
    ).fetchone()
    return dict(row) if row else None


def outages(db: Database, now: float, destinations: Collection[str]) -> list[Columns]:
    """A hold that ran out long ago is history, except a destination's: until it takes an event, others may be lost."""
    holds = db.execute("SELECT service, reason, since, until FROM holds WHERE until > 0")
    return [dict(hold) for hold in holds if hold["until"] > now - 120 or hold["service"] in destinations]


def undelivered(db: Database, now: float, destinations: Collection[str]) -> list[Columns]:
    """Events that are failing, and those that were dropped in the last day."""
    rows = db.execute(
        """SELECT destination, key, action, failure AS cause, strftime('%s', at) + 0 AS since, 0 AS dropped
           FROM deliveries CROSS JOIN event_log USING (seq) WHERE failure IS NOT NULL
           UNION ALL SELECT destination, key, action, cause, at, 1 FROM dropped_deliveries WHERE at > ?""",
        [now - 86400],
    )
    return [dict(row) for row in rows if row["destination"] in destinations]


def unwritten_dumps(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM unwritten_dumps").fetchone()[0])


def latest_verdicts(db: Database, limit: int) -> list[Verdict]:
    return verdicts.select(db, "withdrawn_at IS NULL ORDER BY seq DESC LIMIT ?", limit)


def latest_errors(db: Database, limit: int) -> list[Columns]:
    query = "SELECT id, error FROM inbox WHERE status = 'error' ORDER BY id DESC LIMIT ?"
    return list(map(dict, db.execute(query, [limit])))


def inbox_row(db: Database, row_id: int) -> Columns | None:
    row = db.execute(f"SELECT id, {', '.join(COLUMNS)}, status, error FROM inbox WHERE id = ?", [row_id]).fetchone()
    return dict(row) if row else None


def history(db: Database, row_id: int) -> list[Verdict]:
    """Every verdict on this signal, oldest first, also from rows that OR REPLACE took the place of."""
    return verdicts.select(db, "key IN (SELECT key FROM history WHERE id = ?) ORDER BY seq", row_id)
