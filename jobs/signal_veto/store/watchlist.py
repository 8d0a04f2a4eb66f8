"""Which follows await this minute's look at their price."""

from signal_veto.domain.times import iso
from signal_veto.domain.verdict import UNCHECKED_SECONDS, Verdict
from signal_veto.store import verdicts
from signal_veto.store.database import Database


def unwatched(db: Database, now: float) -> list[Verdict]:
    """The fresh follows that nothing has blocked, and whose price has not been asked for in this minute."""
    due = """SELECT seq FROM history INDEXED BY history_standing
             WHERE standing AND fresh_until > ? AND withdrawn_at IS NULL AND watched_at < ?"""
    return verdicts.select(db, f"seq IN ({due}) ORDER BY seq", iso(now), now - now % 60)


def awaits_posts(db: Database, now: float) -> bool:
    """Whether a follow that is unchecked has unread posts in its channel."""
    query = """SELECT 1 FROM history INDEXED BY history_standing WHERE standing AND fresh_until > ? AND checked_at < ?
               AND channel IN (SELECT channel FROM posts INDEXED BY posts_unread WHERE reading IS NULL)"""
    return bool(db.execute(query, [iso(now), now - UNCHECKED_SECONDS]).fetchone())
