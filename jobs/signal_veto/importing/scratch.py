"""Temporary databases, which SQLite keeps on disk and removes by itself."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from signal_veto.store.database import Database


class Spool:
    """Plain values, given back in the order of their keys, and in a fixed amount of memory."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE items (key REAL, item BLOB)")
        self.count = 0

    def extend(self, items: Iterable[tuple[float, Any]]) -> None:
        rows = ((key, marshal.dumps(item)) for key, item in items)
        self.count += self._db.executemany("INSERT INTO items VALUES (?, ?)", rows).rowcount

    def __iter__(self) -> Iterator[Any]:
        return (marshal.loads(item) for (item,) in self._db.execute("SELECT item FROM items ORDER BY key, rowid"))

    def close(self) -> None:
        self._db.close()


@contextmanager
def copy_of(db: Database) -> Iterator[Database]:
    """For a dry run, which does all that a real one does."""
    with closing(sqlite3.connect("", isolation_level=None)) as copy:
        copy.row_factory, copy.text_factory = db.row_factory, db.text_factory
        db.backup(copy)
        yield copy
