"""Replays of verdicts: those still to do, and the finished ones."""

from collections.abc import Iterable, Mapping
from sqlite3 import Row

from signal_veto.store.database import Database, transaction

_CURRENT = "history LEFT JOIN trades USING (seq) WHERE scored"


def unfinished(db: Database) -> list[int]:
    """Their seqs, with those that need the same candles next to each other."""
    query = f"SELECT seq FROM {_CURRENT} AND coalesce(outcome, 'open') = 'open' ORDER BY symbol, published_at"
    return [row[0] for row in db.execute(query)]


def to_replay(db: Database, seqs: list[int]) -> list[Row]:
    return db.execute(
        f"""SELECT *, json_extract(audit, '$.source') AS source, json_extract(audit, '$.market') AS market
            FROM {_CURRENT} AND seq IN ({", ".join("?" * len(seqs))})""",
        seqs,
    ).fetchall()


def save(db: Database, trades: Iterable[Mapping[str, object]]) -> None:
    with transaction(db):
        db.executemany(
            """REPLACE INTO trades VALUES (:seq, :next_minute, :outcome, :entry_minute, :entry_price,
                                           :exit_minute, :exit_price, :pnl_pct, :liquidated)""",
            trades,
        )


def outcome_counts(db: Database) -> dict[str, int]:
    return dict(map(tuple, db.execute(f"SELECT coalesce(outcome, 'unscored'), count(*) FROM {_CURRENT} GROUP BY 1")))


def closed(db: Database) -> list[Row]:
    """In the order that they closed."""
    return db.execute(
        f"""SELECT channel, direction, action, rule, sure_level, review, avg_range_pct, momentum_24h_pct, outcome,
                   strftime('%s', published_at) / 60 AS published_minute, exit_minute, pnl_pct, liquidated
            FROM {_CURRENT} AND pnl_pct IS NOT NULL ORDER BY exit_minute, seq"""
    ).fetchall()
