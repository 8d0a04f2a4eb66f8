"""The verdicts that are scored, each with its replay so far, and what a report leaves out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from sqlite3 import Row
from typing import Any, NamedTuple

from signal_veto.domain.fast_json import from_json, to_json
from signal_veto.domain.plan import Plan
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import from_iso, iso
from signal_veto.domain.trade import OUTCOMES, TIMEOUT_MINUTES, Course, Ending, TradeResult, settle
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database, transaction
from signal_veto.store.verdicts import signal_of

_SCORED = "history LEFT JOIN trades USING (seq) WHERE scored"
_LIVE = "history INDEXED BY history_on_time WHERE late = 0 AND fresh_until > ?"
_LIVE_SECONDS = (TIMEOUT_MINUTES + 7 * 1440) * 60  # with a week to spare, for a home that was switched off
# Orders can arrive late or be read anew, so a replay starts again whenever they differ from those that it obeyed.
_ORDERS = """(SELECT coalesce(group_concat(printf('%s %s %s', at, action, stop)), '') FROM follow_ups
              WHERE signal_id = history.signal_id AND follow_ups.scored)"""
_EVER = 32_503_680_000  # the year 3000


@dataclass(slots=True)
class Scored:
    seq: int
    id: int
    signal_id: int
    channel: str
    signal: Signal
    fresh_until: float
    was_followed: bool
    metric: float  # the one that decides its direction
    source: str
    market: str | None
    last_close: float
    course: Course | None  # None if it is still to be replayed from the start
    stall: str | None  # why the replay could not go on
    orders: str  # as text, to tell when they change
    has_result: bool = False  # an earlier replay came to its end


def any_live(db: Database, now: float, but_last_seconds: float) -> bool:
    """Whether there is an on-time signal whose trade could be running, leaving out those that were just decided."""
    query = f"SELECT 1 FROM {_LIVE} AND decided_at NOT BETWEEN ? AND ?"
    return bool(db.execute(query, [iso(now - _LIVE_SECONDS), iso(now - but_last_seconds), iso(now)]).fetchone())


def outdated(db: Database, home_plan: Plan, live_at: float | None = None) -> list[int]:
    """The seqs of verdicts whose result could still change, with those that need the same candles next to each other.

    With `live_at`, only of the on-time signals whose trades could be running at that time.
    """
    only_live, values = (
        (f"AND seq IN (SELECT seq FROM {_LIVE})", [iso(live_at - _LIVE_SECONDS)]) if live_at else ("", [])
    )
    rows = db.execute(
        f"""SELECT seq, channel, CASE WHEN is_over AND obeyed = {_ORDERS} THEN plan END
            FROM {_SCORED} {only_live} ORDER BY symbol, published_at""",
        values,
    )
    channels = Channels(db)
    wanted = cache(lambda name: channels[name].plan(home_plan).description)
    return [seq for seq, channel, final_plan in rows if final_plan != wanted(channel)]


def select(db: Database, condition: str, *values: object) -> list[Scored]:
    """Oldest first. `condition` is SQL on the table history."""
    rows = db.execute(
        f"""SELECT seq, id, signal_id, channel, symbol, direction, targets, stoploss, entry_from, entry_to, leverage,
                   published_at, fresh_until, action, avg_range_pct, momentum_24h_pct,
                   stall, outcome <> 'open' AS has_result,
                   json_extract(audit, '$.source', '$.market', '$.window.lastClose') AS candles,
                   CASE WHEN obeyed = {_ORDERS} THEN course END AS course, {_ORDERS} AS orders
            FROM {_SCORED} AND {condition} ORDER BY published_at, id""",
        values,
    )
    return list(map(_scored, rows))


def _scored(row: Row) -> Scored:
    source, market, last_close = from_json(row["candles"])
    course = Course(**from_json(row["course"])) if row["course"] else None
    if course:
        course.endings = {name: Ending(*ending) for name, ending in course.endings.items()}
    return Scored(
        seq=row["seq"],
        id=row["id"],
        signal_id=row["signal_id"],
        channel=row["channel"],
        signal=signal_of(row),
        fresh_until=from_iso(row["fresh_until"]),
        was_followed=row["action"] == "follow",
        metric=row["avg_range_pct" if row["direction"] == "short" else "momentum_24h_pct"],
        source=source,
        market=market,
        last_close=last_close,
        course=course,
        stall=row["stall"],
        has_result=bool(row["has_result"]),
        orders=row["orders"],
    )


def save(db: Database, replayed: Iterable[Scored], home_plan: Plan) -> None:
    channels, rows = Channels(db), []
    for each in replayed:
        if course := each.course:
            plan = channels[each.channel].plan(home_plan)
            result = settle(course, each.signal, plan)
            progress = (to_json(course).decode(), course.next_minute, course.is_over, each.orders, each.stall)
            rows.append((each.seq, plan.description, *progress, *result))
    columns = ("seq", "plan", "course", "next_minute", "is_over", "obeyed", "stall", *TradeResult._fields)
    with transaction(db):
        db.executemany(f"REPLACE INTO trades ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", rows)


def outcome_counts(db: Database) -> dict[str, int]:
    counts = db.execute("SELECT outcome, count(*) FROM outcomes GROUP BY outcome")
    return dict.fromkeys(OUTCOMES, 0) | dict(map(tuple, counts))


def outcome_of(db: Database, row_id: int) -> dict[str, Any] | None:
    """Its row of the view `outcomes`."""
    row = db.execute("SELECT * FROM outcomes WHERE id = ?", [row_id]).fetchone()
    return dict(row) if row else None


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
    return select(db, condition, scope.channel, iso(scope.since), iso(scope.until))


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
