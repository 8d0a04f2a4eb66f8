"""The record of what is wrong."""

import time

from signal_veto.store.database import Database


def try_again_now(db: Database) -> list[tuple[str, float]]:
    """What `retry` does to trouble. Return the bans that stay, each with its end. Call inside a transaction."""
    db.execute("UPDATE holds SET until = 0 WHERE NOT ban")
    db.execute("UPDATE deliveries SET due_at = 0")
    db.execute("DELETE FROM dropped_deliveries")  # the user has seen them, and the log keeps them
    return list(map(tuple, db.execute("SELECT reason, until FROM holds WHERE until > ?", [time.time()])))
