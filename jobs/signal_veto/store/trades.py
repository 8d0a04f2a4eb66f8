"""The verdicts that are scored, each with its replay so far."""

from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Row
from typing import Any

from signal_veto.domain.fast_json import from_json, to_json
from signal_veto.domain.plan import Plan
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import from_iso
from signal_veto.domain.trade import OUTCOMES, Course, Ending, TradeResult, settle
from signal_veto.store.database import Database, transaction
from signal_veto.store.verdicts import signal_of

_SCORED = "history LEFT JOIN trades USING (seq) WHERE scored"
# A follow-up that is dated within the candles that have been replayed, and came since, calls for a new replay.
_IS_TRUE = """obeyed = (SELECT count(*) FROM follow_ups
                        WHERE signal_id = history.signal_id AND follow_ups.scored AND at < next_minute * 60)"""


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
    sure_level: str
    is_reviewed: bool
    source: str
    market: str | None
    last_close: float
    course: Course | None  # None if it is still to be replayed from the start
    stall: str | None
    obeyed: int


def to_score(db: Database, plan: Plan) -> list[int]:
    """Their seqs, with those that need the same candles next to each other."""
    query = f"""SELECT seq FROM {_SCORED} AND (is_over AND plan = ? AND {_IS_TRUE}) IS NOT 1
                ORDER BY symbol, published_at"""
    return [row[0] for row in db.execute(query, [plan.description])]


def select(db: Database, condition: str, *values: object) -> list[Scored]:
    """Oldest first. `condition` is SQL on the table history."""
    rows = db.execute(
        f"""SELECT seq, id, signal_id, channel, symbol, direction, targets, stoploss, entry_from, entry_to, leverage,
                   published_at, fresh_until, action, avg_range_pct, momentum_24h_pct, sure_level, review,
                   stall, obeyed, json_extract(audit, '$.source', '$.market', '$.window.lastClose') AS candles,
                   CASE WHEN {_IS_TRUE} THEN course END AS course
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
        sure_level=row["sure_level"],
        is_reviewed=row["review"] == "accepted",
        source=source,
        market=market,
        last_close=last_close,
        course=course,
        stall=row["stall"],
        obeyed=row["obeyed"],
    )


def save(db: Database, replayed: Iterable[Scored], plan: Plan) -> None:
    columns = ("next_minute", *TradeResult._fields, "plan", "course", "is_over", "obeyed", "stall")
    description = plan.description
    rows = [
        (each.seq, course.next_minute, *settle(course, each.signal, plan), description, to_json(course).decode(),
         course.is_over, each.obeyed, each.stall)
        for each in replayed if (course := each.course)
    ]  # fmt: skip
    with transaction(db):
        # A result from before courses were kept is not lost for want of candles.
        db.executemany(
            f"""INSERT INTO trades (seq, {", ".join(columns)}) VALUES (?{", ?" * len(columns)})
                ON CONFLICT (seq) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in columns)}
                WHERE course IS NOT NULL OR outcome = 'open' OR excluded.outcome <> 'open'""",
            rows,
        )


def outcome_counts(db: Database) -> dict[str, int]:
    counts = db.execute("SELECT outcome, count(*) FROM outcomes GROUP BY outcome")
    return dict.fromkeys(OUTCOMES, 0) | dict(map(tuple, counts))


def outcome_of(db: Database, row_id: int) -> dict[str, Any] | None:
    """Its row of the view `outcomes`."""
    row = db.execute("SELECT * FROM outcomes WHERE id = ?", [row_id]).fetchone()
    return dict(row) if row else None
