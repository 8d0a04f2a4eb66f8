"""Letting a user who may not write to state/ read the database."""

import sqlite3
import stat
from contextlib import closing, suppress
from pathlib import Path


def close_for_readers(db: sqlite3.Connection, path: Path) -> None:
    """Close it. If others may read it, leave them its -wal and -shm files, which they need and cannot make.

    The last connection to close removes those files, unless it is read-only.
    """
    with closing(db), suppress(sqlite3.Error, OSError):
        if path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
            db.rollback()
            db.execute("PRAGMA busy_timeout = 0")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # so that the one file is whole, as after a plain close
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as last:
                last.execute("PRAGMA user_version").fetchall()
                db.close()
