"""Which follows await this minute's look at their price."""

from signal_veto.domain.times import iso
from signal_veto.domain.verdict import Verdict
from signal_veto.store import verdicts
from signal_veto.store.database import Database


def unwatched(db: Database, now: float) -> list[Verdict]:
    """The fresh follows that nothing has blocked, and whose price has not been asked for in this minute."""
    due = """SELECT seq FROM history INDEXED BY history_standing
             WHERE standing AND fresh_until > ? AND withdrawn_at IS NULL AND watched_at < ?"""
    return verdicts.select(db, f"seq IN ({due}) ORDER BY seq", iso(now), now - now % 60)
