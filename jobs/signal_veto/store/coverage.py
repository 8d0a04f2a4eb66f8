"""What a report covers: its signals, those that have no verdict to score, and posts that changed afterwards."""

from typing import NamedTuple

from signal_veto.domain.times import iso
from signal_veto.store import trades
from signal_veto.store.database import Database
from signal_veto.store.trades import Scored

_EVER = 32_503_680_000  # the year 3000


class Scope(NamedTuple):
    """Signals of one channel or of all, published in the Unix seconds [since, until)."""

    channel: str | None = None
    since: float = 0
    until: float = _EVER


class Undecided(NamedTuple):
    channel: str
    is_refused: bool  # or else it is waiting
    cause: str
    published_at: float


class Changes(NamedTuple):
    """Ids of signals."""

    posted: set[int]  # only these came as posts, so that a change could be seen
    edited: set[int]
    deleted: set[int]


def scored(db: Database, scope: Scope) -> list[Scored]:
    condition = "channel = coalesce(?, channel) AND published_at >= ? AND published_at < ?"
    return trades.select(db, condition, scope.channel, iso(scope.since), iso(scope.until))


def undecided(db: Database, scope: Scope) -> list[Undecided]:
    rows = db.execute(
        """SELECT * FROM (
               SELECT channel, status = 'error', coalesce(error, ''), coalesce(queue_time, 0) AS at FROM inbox
               WHERE status IN ('error', 'pending', 'processing')
                 AND NOT EXISTS (SELECT 1 FROM history WHERE history.id = inbox.id AND scored)
               UNION ALL
               SELECT channel, 1, coalesce(error, ''), min(posted_at) FROM posts AS post
               WHERE reading = 'refused' AND signal_id IS NULL AND NOT EXISTS (
                   SELECT 1 FROM posts WHERE channel = post.channel AND message_id = post.message_id AND signal_id)
               GROUP BY channel, coalesce(message_id, -id))
           WHERE channel = coalesce(?, channel) AND at >= ? AND at < ?""",
        scope,
    )
    return [Undecided(*row) for row in rows]


def changes(db: Database) -> Changes:
    def ids(query: str) -> set[int]:
        return {row[0] for row in db.execute(query)}

    deleted = ids("SELECT signal_id FROM posts WHERE deleted AND reading = 'cancel'")
    # A post that was first seen with its targets ticked has no later version, but has a follow-up that is not scored.
    edited = ids("SELECT signal_id FROM posts WHERE reading = 'edit'")
    edited |= ids("SELECT signal_id FROM follow_ups WHERE NOT scored") - deleted
    return Changes(ids("SELECT signal_id FROM posts WHERE reading IN ('signal', 'edit')") | deleted, edited, deleted)


def channels_with_trades(db: Database, at_least: int) -> int:
    query = """SELECT count(*) FROM (SELECT 1 FROM trades JOIN history USING (seq) WHERE scored AND entry_price
                                     GROUP BY channel HAVING count(*) >= ?)"""
    return int(db.execute(query, [at_least]).fetchone()[0])
