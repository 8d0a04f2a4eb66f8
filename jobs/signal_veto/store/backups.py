"""Copying the database, and making an old copy safe to go on from."""

from signal_veto.store.database import Database


def restored_at(db: Database) -> int:
    """When a backup last took this database's place, or 0."""
    return int(db.execute("SELECT coalesce(max(at), 0) FROM restores").fetchone()[0])
