"""What `status` and `show` read. Only `counts` grows with the number of verdicts, and it reads one index."""

from typing import Any

from signal_veto.domain.times import iso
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
        f"coalesce(sum(verdicts * ({condition})), 0) AS {name}"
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
    kinds = """SELECT action, review, late, disagreed, count(*) AS verdicts FROM history INDEXED BY history_counts
               WHERE withdrawn_at IS NULL GROUP BY 1, 2, 3, 4"""
    return dict(db.execute(f"SELECT {statuses}, {sums} FROM ({kinds})").fetchone())


def oldest_waiting(db: Database) -> Columns | None:
    row = db.execute(
        """SELECT id, symbol, status, error, queued_at FROM inbox WHERE id IN (
               SELECT id FROM inbox WHERE status = 'processing'
               UNION ALL SELECT * FROM (SELECT id FROM inbox WHERE status = 'pending' ORDER BY queued_at LIMIT 1))
           ORDER BY queued_at LIMIT 1"""
    ).fetchone()
    return dict(row) if row else None


def unseen_prices(db: Database, now: float) -> Columns | None:
    """The fresh follows whose price was last asked for in vain: how many, and since when."""
    return _if_any(
        db,
        """SELECT count(*) AS count, min(checked_at) AS since FROM history INDEXED BY history_actionable
           WHERE late = 0 AND action = 'follow' AND fresh_until > ? AND withdrawn_at IS NULL AND blocked IS NULL
             AND checked_at < watched_at - 150""",
        iso(now),
    )


def refused_posts(db: Database, since: float) -> int:
    query = "SELECT count(*) FROM posts WHERE reading = 'refused' AND coalesce(posted_at, received_at) > ?"
    return int(db.execute(query, [since]).fetchone()[0])


def channels(db: Database) -> list[Columns]:
    """When each last posted and last gave a signal, the liveliest first. An index is sought once for each name."""
    steps = ", ".join(
        f"""in_{table} (name) AS (SELECT min(channel) FROM {table} UNION ALL
            SELECT (SELECT min(channel) FROM {table} WHERE channel > in_{table}.name)
            FROM in_{table} WHERE name IS NOT NULL)"""
        for table in ("posts", "inbox")
    )
    rows = db.execute(
        f"""WITH RECURSIVE {steps}
            SELECT * FROM (
                SELECT name, coalesce(trade, 1) AS trade,
                       (SELECT max(posted_at) FROM posts WHERE channel = known.name) AS last_post,
                       (SELECT max(queue_time) FROM (
                            SELECT queue_time, status FROM inbox INDEXED BY inbox_channel
                            WHERE channel = known.name AND queue_time BETWEEN 0 AND 4e9  -- a time may be wild
                            ORDER BY queue_time DESC LIMIT 100) WHERE status <> 'error') AS last_signal
                FROM (SELECT name FROM in_posts UNION SELECT name FROM in_inbox UNION SELECT name FROM channels)
                AS known LEFT JOIN channels USING (name) WHERE name IS NOT NULL)
            ORDER BY max(coalesce(last_post, 0), coalesce(last_signal, 0)) DESC, name"""
    )
    return list(map(dict, rows))


def blocked_follows(db: Database, now: float, limit: int) -> list[Verdict]:
    """The newest follows that are fresh, and yet not to be entered."""
    fresh = "history INDEXED BY history_actionable WHERE late = 0 AND action = 'follow' AND fresh_until > ?"
    condition = f"seq IN (SELECT seq FROM {fresh}) AND withdrawn_at IS NULL AND blocked IS NOT NULL"
    return verdicts.select(db, f"{condition} ORDER BY seq DESC LIMIT ?", iso(now), limit)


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


def _if_any(db: Database, query: str, *values: object) -> Columns | None:
    row = db.execute(query, values).fetchone()
    return dict(row) if row["count"] else None
