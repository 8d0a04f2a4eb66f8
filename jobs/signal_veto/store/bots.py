"""The bots that trade this home. Make each change inside a transaction."""

from pathlib import Path

from signal_veto.store.database import Database


def folders(db: Database) -> list[Path]:
    """The one that was set up last comes first."""
    return [Path(row[0]) for row in db.execute("SELECT folder FROM bots ORDER BY rowid DESC")]


def register(db: Database, folder: Path) -> None:
    db.execute("INSERT OR IGNORE INTO bots (folder) VALUES (?)", [str(folder)])


def forget(db: Database, folder: Path) -> bool:
    """Return whether it was known."""
    return bool(db.execute("DELETE FROM bots WHERE folder = ?", [str(folder)]).rowcount)
