"""Outages and bans, kept in the record of trouble, where every tick sees them."""

import atexit
import threading
import time
from contextlib import ExitStack
from sqlite3 import Row

from signal_veto.domain.outage import Hold, Outage, pause_after
from signal_veto.home import Home
from signal_veto.store.database import Database, open_database, transaction

_PLACE = """
    INSERT INTO trouble (topic, kind, since, held_at, reason, until, ban, region_blocked)
    VALUES (:service, 'outage', :since, :now, :reason, :until, :ban, :region_blocked)
    ON CONFLICT (topic) DO UPDATE SET
        kind = 'outage', since = :since, held_at = :now,
        reason = :reason, until = :until, ban = :ban, region_blocked = :region_blocked"""
_RESTART_BAN = """
    UPDATE trouble SET until = :now + until - held_at, held_at = :now, since = min(since, :now)
    WHERE topic = :service AND held_at > :now"""


class StoredHolds:
    def __init__(self, db: Database) -> None:
        self._db = db

    def active(self, service: str) -> Hold | None:
        row = self._row(service)
        now = time.time()
        if row and row["held_at"] > now:  # it was placed by a clock that ran fast
            if not row["ban"]:
                return None
            self._db.execute(_RESTART_BAN, {"service": service, "now": now})
            return self.active(service)
        return _hold(row) if row and row["until"] > now else None

    def place(self, service: str, outage: Outage) -> Hold:
        """Pause for the ban's length, or else for as long as the outage has lasted, within bounds."""
        with transaction(self._db):
            earlier, active = self._row(service), self.active(service)
            now = time.time()
            since = min(earlier["since"], now) if earlier else now
            until = now + (outage.ban_seconds or pause_after(now - since))
            if active and active.ban and active.until > until:
                return active
            hold = Hold(str(outage), until, outage.ban_seconds > 0, outage.region_blocked)
            self._db.execute(_PLACE, {"service": service, "since": since, "now": now, **vars(hold)})
        return hold

    def recovered(self, service: str) -> None:
        """A call has worked. A hold that another call has placed meanwhile stands."""
        if (row := self._row(service)) and not self.active(service):
            self._end(row)

    def lift(self, service: str) -> None:
        """Its cause has been put right. A ban stands until it is over."""
        active = self.active(service)
        if (row := self._row(service)) and not (active and active.ban):
            self._end(row)

    def _end(self, row: Row) -> None:
        """Unless it has just been placed again."""
        query = "UPDATE trouble SET since = NULL WHERE topic = ? AND held_at = ?"
        self._db.execute(query, [row["service"], row["held_at"]])

    def _row(self, service: str) -> Row | None:
        row: Row | None = self._db.execute("SELECT * FROM holds WHERE service = ?", [service]).fetchone()
        return row


class SharedHolds:
    """For many threads at once. It has its own connection, so that it never writes inside a stage's transaction."""

    def __init__(self, home: Home) -> None:
        self._lock, self._connection = threading.Lock(), ExitStack()
        self._holds = StoredHolds(self._connection.enter_context(open_database(home)))
        atexit.register(self._close)

    def active(self, service: str) -> Hold | None:
        with self._lock:
            return self._holds.active(service)

    def place(self, service: str, outage: Outage) -> Hold:
        with self._lock:
            return self._holds.place(service, outage)

    def recovered(self, service: str) -> None:
        with self._lock:
            self._holds.recovered(service)

    def _close(self) -> None:
        with self._lock:
            self._connection.close()


def _hold(row: Row) -> Hold:
    return Hold(row["reason"], row["until"], bool(row["ban"]), bool(row["region_blocked"]))
