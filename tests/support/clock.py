"""A clock that tests can set. The job takes the time from time.time(), from SQLite's 'now', and from files' dates."""

import os
import sqlite3
import threading
import time
from pathlib import Path

_real_time, _real_connect, _real_touch = time.time, sqlite3.connect, Path.touch
_calendar = _real_connect(":memory:", check_same_thread=False)
_asking = threading.Lock()


class Clock:
    """It runs, unless it is stopped. Sleeps and deadlines are on the monotonic clock, and stay real."""

    installed = None

    def __init__(self, ahead=0.0, stopped_at=None):
        self.ahead, self.stopped_at = ahead, stopped_at

    def now(self):
        return (self.stopped_at or _real_time()) + self.ahead

    def advance(self, seconds):
        self.ahead += seconds

    def set(self, seconds):
        self.advance(seconds - self.now())

    def stop(self):
        self.stopped_at = self.stopped_at or _real_time()

    def install(self, setattr=setattr):
        setattr(Clock, "installed", self)
        setattr(time, "time", self.now)
        setattr(sqlite3, "connect", self._connect)
        setattr(Path, "touch", lambda path, *given, **named: self._touch(path, *given, **named))

    def for_a_process(self):
        """Python that gives a new process this clock, as it stands now."""
        return (
            f"import sys; sys.path.append({str(Path(__file__).parents[1])!r}); from support.clock import Clock\n"
            f"Clock({self.ahead}, {self.stopped_at}).install()\n"
        )

    def _connect(self, *given, **named):
        db = _real_connect(*given, **named)
        db.create_function("strftime", -1, self._strftime, deterministic=True)
        return db

    def _strftime(self, form, moment, *modifiers):
        values = [form, *([self.now(), "unixepoch"] if moment == "now" else [moment]), *modifiers]
        with _asking:
            return _calendar.execute(f"SELECT strftime({', '.join('?' * len(values))})", values).fetchone()[0]

    def _touch(self, path, *given, **named):
        _real_touch(path, *given, **named)
        os.utime(path, (self.now(), self.now()))
