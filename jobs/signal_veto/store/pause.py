"""Whether the trader has paused the home."""

from signal_veto.store.database import Database


def since(db: Database) -> float | None:
    row = db.execute("SELECT since FROM pause").fetchone()
    return float(row[0]) if row else None


def begin(db: Database, now: float) -> None:
    db.execute("INSERT INTO pause SELECT ? WHERE NOT EXISTS (SELECT 1 FROM pause)", [now])


def end(db: Database) -> None:
    db.execute("DELETE FROM pause")
