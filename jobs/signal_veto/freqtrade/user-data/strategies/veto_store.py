"""signal-veto's public views, which the bot only reads, and the bot's own ledger."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from veto_trade import Position, Signal, State


class News(NamedTuple):
    actionable: dict[str, Signal]  # by tag, oldest first
    latest: dict[str, Signal]  # by key. A row is missing while an edit awaits its verdict, and once it is deleted
    closed: set[str]


class Views:
    """One connection is kept, since a reader with no write access needs the -wal and -shm files to stay."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db: sqlite3.Connection | None = None
        self._inode = 0

    def read(self, keys: Collection[str] = ()) -> News:
        """What can be entered now, and what has become of these keys. Raises OSError or sqlite3.Error."""
        wanted = f"key IN ({', '.join('?' * len(keys))})"
        try:
            with self._connection() as db:
                db.execute("BEGIN")
                actionable = map(_signal, db.execute("SELECT * FROM actionable ORDER BY seq"))
                latest = map(_signal, db.execute(f"SELECT * FROM verdicts WHERE {wanted} ORDER BY seq", [*keys]))
                closed = db.execute(f"SELECT key FROM events WHERE {wanted} AND reason = 'closed'", [*keys])
                return News(
                    {signal.tag: signal for signal in actionable},
                    {signal.key: signal for signal in latest},
                    {row["key"] for row in closed},
                )
        except (OSError, sqlite3.Error):
            self.close()
            raise

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _connection(self) -> sqlite3.Connection:
        inode = self.path.stat().st_ino
        if not self._db or inode != self._inode:  # an open file that was replaced would never change again
            self.close()
            self._db, self._inode = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, timeout=1), inode
            self._db.row_factory = sqlite3.Row
            self._db.text_factory = lambda data: data.decode(errors="replace")
        return self._db


def _signal(row: sqlite3.Row) -> Signal:
    return Signal(
        key=row["key"],
        seq=row["seq"],
        pair=f"{row['pair']}:{row['pair'].rpartition('/')[2]}",
        side=1 if row["direction"] == "long" else -1,
        entry_from=row["entry_from"],
        entry_to=row["entry_to"],
        first_target=json.loads(row["targets"])[0],
        stop=row["current_stop"],
        safe_leverage=row["safe_leverage"],
        exits=json.loads(row["exits"]),
    )


class Ledger:
    """Every key that was ever ordered. freqtrade's own trades cannot tell, since it deletes the unfilled ones."""

    def __init__(self, path: Path) -> None:
        # freqtrade's Telegram and API commands call the strategy from their own threads.
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._db.executescript(
            """CREATE TABLE IF NOT EXISTS positions (
                   tag TEXT PRIMARY KEY, signal TEXT, state TEXT, reached INTEGER, closed INTEGER);
               CREATE INDEX IF NOT EXISTS positions_state ON positions (state);"""
        )

    def close(self) -> None:
        self._db.close()

    def get(self, tag: str) -> Position | None:
        row = self._db.execute("SELECT signal, state, reached, closed FROM positions WHERE tag = ?", [tag]).fetchone()
        return Position(Signal(**json.loads(row[0])), row[1], row[2], bool(row[3])) if row else None

    def save(self, position: Position) -> None:
        signal = position.signal
        if position != self.get(signal.tag):
            values = [signal.tag, json.dumps(asdict(signal)), position.state, position.reached, position.closed]
            self._db.execute("REPLACE INTO positions VALUES (?, ?, ?, ?, ?)", values)

    def claim(self, signal: Signal) -> bool:
        """Record a key before its order goes out, so that a kill can cost a trade but never double one."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            earlier = self.get(signal.tag)
            if earlier and not earlier.may_order_again(signal):
                return False
            self.save(Position(signal))
        return True

    def mark_vanished(self, open_tags: Collection[str], state: State) -> None:
        """A resting order whose trade has gone was cancelled unfilled."""
        for (tag,) in self._db.execute("SELECT tag FROM positions WHERE state = 'resting'").fetchall():
            if tag not in open_tags:
                self._db.execute("UPDATE positions SET state = ? WHERE tag = ?", [state, tag])
