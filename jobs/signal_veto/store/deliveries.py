"""One destination's place in the event log, and the events that it has yet to take."""

from collections.abc import Iterable
from dataclasses import dataclass

from signal_veto.domain.verdict import Event
from signal_veto.store import events
from signal_veto.store.database import Database

# Only the first of each key, so that order holds within a key. A follow waits while its price is unchecked.
_DUE = """
    SELECT seq FROM (
        SELECT min(seq) AS seq, due_at, action, verdict FROM deliveries CROSS JOIN event_log USING (seq)
        WHERE destination = ? GROUP BY key) AS first
    WHERE due_at <= ?
      AND NOT (action = 'follow' AND (SELECT blocked FROM all_verdicts WHERE seq = first.verdict) IS 'unchecked')
    ORDER BY due_at > 0, seq LIMIT ?"""


@dataclass
class Deliveries:
    """Make each change inside a transaction."""

    db: Database
    destination: str
    look_back: float  # in seconds: how far into the past a destination that is new starts

    def is_due(self, now: float) -> bool:
        unread = self.db.execute("SELECT 1 FROM event_log WHERE seq > ?", [self._cursor(now)]).fetchone()
        return bool(unread or self.db.execute(_DUE, [self.destination, now, 1]).fetchone())

    def read_log(self, now: float) -> None:
        cursor = self._cursor(now)
        self.db.execute(
            "INSERT INTO deliveries (destination, seq) SELECT ?, seq FROM event_log WHERE seq > ?",
            [self.destination, cursor],
        )
        self.db.execute(
            "REPLACE INTO cursors SELECT ?, max(?, coalesce(max(seq), 0)), ? FROM event_log",
            [self.destination, cursor, self.sent_at()],
        )

    def sent_at(self) -> float:
        row = self.db.execute("SELECT sent_at FROM cursors WHERE destination = ?", [self.destination]).fetchone()
        return float(row[0]) if row else 0

    def mark_sent(self, now: float) -> None:
        self.db.execute("UPDATE cursors SET sent_at = ? WHERE destination = ?", [now, self.destination])

    def due(self, now: float, limit: int) -> list[Event]:
        return events.select(self.db, f"seq IN ({_DUE})", self.destination, now, limit)

    def holds_up_a_follow(self, event: Event) -> bool:
        """Whether a newer revision of its key has entered `actionable`, which makes this event moot."""
        query = "SELECT 1 FROM event_log WHERE key = ? AND seq > ? AND action = 'follow'"
        return bool(self.db.execute(query, [event.key, event.seq]).fetchone())

    def has_sent_follow(self, key: str) -> bool:
        query = "SELECT 1 FROM sent_follows WHERE destination = ? AND key = ?"
        return bool(self.db.execute(query, [self.destination, key]).fetchone())

    def mark_follows(self, keys: Iterable[str], sent: bool) -> None:
        change = (
            "INSERT INTO sent_follows VALUES (?, ?)"
            if sent
            else "DELETE FROM sent_follows WHERE (destination, key) = (?, ?)"
        )
        self.db.executemany(change, [(self.destination, key) for key in keys])

    def finish(self, done: Iterable[Event]) -> None:
        self.db.executemany(
            "DELETE FROM deliveries WHERE destination = ? AND seq = ?", [(self.destination, each.seq) for each in done]
        )

    def postpone(self, failed: Iterable[Event], failure: str, until: float) -> None:
        self.db.executemany(
            "UPDATE deliveries SET due_at = ?, failure = ? WHERE destination = ? AND seq = ?",
            [(until, failure, self.destination, each.seq) for each in failed],
        )

    def drop(self, event: Event, cause: str, now: float) -> None:
        self.finish([event])
        self.db.execute(
            "INSERT INTO dropped_deliveries VALUES (?, ?, ?, ?, ?)",
            [self.destination, now, event.key, event.action, cause],
        )

    def _cursor(self, now: float) -> int:
        row = self.db.execute("SELECT seq FROM cursors WHERE destination = ?", [self.destination]).fetchone()
        return int(row[0] if row else (now - self.look_back) * 1000)  # a seq is at least its time in milliseconds
