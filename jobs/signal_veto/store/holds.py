"""Outages and bans, kept where every tick sees them."""

import atexit
import threading
import time
from contextlib import ExitStack
from sqlite3 import Row

from signal_veto.domain.outage import Hold, Outage, pause_after
from signal_veto.home import Home
from signal_veto.store.database import Database, open_database, transaction


class StoredHolds:
    def __init__(self, db: Database) -> None:
        self._db = db

    def active(self, service: str) -> Hold | None:
        row = self._db.execute("SELECT * FROM holds WHERE service = ? AND until > ?", [service, time.time()]).fetchone()
        return _hold(row) if row else None

    def place(self, service: str, outage: Outage) -> Hold:
        """Pause for the ban's length, or else for as long as the outage has lasted, within bounds."""
        now = time.time()
        with transaction(self._db):
            earlier = self._db.execute("SELECT * FROM holds WHERE service = ?", [service]).fetchone()
            since = earlier["since"] if earlier else now
            until = now + (outage.ban_seconds or pause_after(now - since))
            if earlier and earlier["ban"] and earlier["until"] > until:
                return _hold(earlier)
            self._db.execute(
                "REPLACE INTO holds VALUES (?, ?, ?, ?, ?, ?)",
                [service, str(outage), since, until, outage.ban_seconds > 0, outage.region_blocked],
            )
        return Hold(str(outage), until, outage.ban_seconds > 0, outage.region_blocked)

    def recovered(self, service: str) -> None:
        expired = "FROM holds WHERE service = ? AND until <= ?"
        values = [service, time.time()]
        if self._db.execute(f"SELECT 1 {expired}", values).fetchone():  # reading first spares the write lock
            self._db.execute(f"DELETE {expired}", values)

    def lift(self, service: str) -> None:
        """Its cause has been put right. A ban stands until it is over."""
        self._db.execute("DELETE FROM holds WHERE service = ? AND NOT (ban AND until > ?)", [service, time.time()])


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
