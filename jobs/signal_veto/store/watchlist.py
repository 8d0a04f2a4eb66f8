"""Which follows await this minute's look at their price."""

from signal_veto.domain.times import iso
from signal_veto.domain.verdict import UNCHECKED_SECONDS, Verdict
from signal_veto.store import verdicts
from signal_veto.store.database import Database
from signal_veto.store.subscriptions import SERVICE


def unwatched(db: Database, now: float) -> list[Verdict]:
    """The fresh follows that nothing has blocked, and whose price has not been asked for in this minute."""
    due = """SELECT seq FROM history INDEXED BY history_standing
             WHERE standing AND fresh_until > ? AND withdrawn_at IS NULL AND watched_at < ?"""
    return verdicts.select(db, f"seq IN ({due}) ORDER BY seq", iso(now), now - now % 60)


def awaits_posts(db: Database, now: float, feed_caught_up_at: float) -> bool:
    """Whether a follow that is unchecked has posts in its channel that are unread, or that the feed is about to bring.

    A feed that is known to be down is not waited for.
    """
    query = """SELECT 1 FROM history INDEXED BY history_standing
               WHERE standing AND fresh_until > :now AND checked_at < :lately AND channel IN (
                   SELECT channel FROM posts INDEXED BY posts_unread WHERE reading IS NULL
                   UNION ALL
                   SELECT name FROM subscriptions JOIN channel_names USING (telegram_id)
                   WHERE :caught_up_at < :lately
                     AND NOT EXISTS (SELECT 1 FROM holds WHERE service IN (:feed, :feed || ' ' || name)))"""
    values = {"now": iso(now), "lately": now - UNCHECKED_SECONDS, "caught_up_at": feed_caught_up_at, "feed": SERVICE}
    return bool(db.execute(query, values).fetchone())
