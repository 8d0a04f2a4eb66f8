"""A verdict's life: entering `actionable`, being blocked and withdrawn. Make each change inside a transaction."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence

from signal_veto.domain.follow_ups import FollowUp
from signal_veto.domain.symbols import spellings
from signal_veto.domain.times import iso
from signal_veto.domain.verdict import Blocked, Verdict
from signal_veto.store import events, verdicts
from signal_veto.store.database import Database

_STANDING = "history INDEXED BY history_standing WHERE standing AND fresh_until > ? AND withdrawn_at IS NULL"
_UNANNOUNCED = "history INDEXED BY history_unannounced WHERE standing AND withdrawn_at IS NOT NULL"
_NOT_TRADED = f"{_STANDING} AND channel IN (SELECT name FROM channels WHERE NOT trade)"


def begin(db: Database, verdict: Verdict, earlier: Sequence[Verdict], now: float) -> None:
    """Log what a verdict that has just been stored means for bots. `earlier` are its key's other verdicts."""
    if verdict.audit.action == "skip":
        if not verdict.late:
            events.log(db, verdict, "skip", verdict.audit.rule)
        return
    if verdict.blocked and not verdict.late:
        _log_withdrawal(db, verdict, verdict.blocked)
    elif verdict.is_actionable(now):
        enter(db, verdict)
        return
    # A bot may hold a trade on an earlier revision, and gets no `follow` to tell it of a tighter stop.
    before = next((each for each in reversed(earlier) if each.is_on_time_follow), None)
    is_same_trade = before and (before.signal.symbol, before.signal.side) == (
        verdict.signal.symbol,
        verdict.signal.side,
    )
    if before and is_same_trade and verdict.signal.side * (verdict.current_stop - before.current_stop) > 0:
        events.log(db, verdict, "move_stop")


def enter(db: Database, verdict: Verdict) -> None:
    """Announce a verdict that has become actionable, unless it is one that bots have had already."""
    if db.execute("SELECT entered FROM history WHERE seq = ?", [verdict.seq]).fetchone()[0]:
        return
    signal, symbols = verdict.signal, spellings(verdict.signal.symbol)
    entered = db.execute(
        f"""SELECT * FROM history INDEXED BY history_entered
            WHERE entered AND symbol IN ({", ".join("?" * len(symbols))})
              AND fresh_until > ? AND direction = ? AND key <> ?""",
        [*symbols, iso(signal.published_at), signal.direction, verdict.key],
    ).fetchall()
    if any(signal.has_levels_of(verdicts.signal_of(row)) for row in entered):
        block(db, verdict, "duplicate")
    else:
        db.execute("UPDATE history SET entered = 1 WHERE seq = ?", [verdict.seq])
        events.log(db, verdict, "follow", verdict.audit.rule)


def block(db: Database, verdict: Verdict, cause: Blocked) -> None:
    if cause != verdict.blocked:
        verdict.blocked = cause
        db.execute("UPDATE history SET blocked = ?, standing = 0 WHERE seq = ?", [cause, verdict.seq])
        if _was_on_time(db, verdict.key):
            _log_withdrawal(db, verdict, cause)


def follow_up(db: Database, signal_id: int, said: FollowUp, scored: bool = True) -> None:
    """Record a cancel, close or stop move, and apply it to the last follow, on which a bot may hold a trade."""
    db.execute("INSERT INTO follow_ups VALUES (?, ?, ?, ?, ?)", [signal_id, *said, scored])
    last_follow = "key = (SELECT key FROM signals WHERE signal_id = ?) AND action = 'follow' ORDER BY seq DESC LIMIT 1"
    for verdict in verdicts.select(db, last_follow, signal_id):
        block(db, verdict, said.blocked(verdict.blocked))
        stop = said.moved_stop(verdict.signal, verdict.audit.window.last_close, verdict.current_stop)
        if stop != verdict.current_stop:
            db.execute("UPDATE history SET current_stop = ? WHERE seq = ?", [stop, verdict.seq])
            if _was_on_time(db, verdict.key):
                events.log(db, verdict, "move_stop")


def follow_ups_of(db: Database, signal_ids: Collection[int], only_scored: bool = False) -> dict[int, list[FollowUp]]:
    """For each signal, oldest first."""
    found = defaultdict(list)
    for row in db.execute(
        f"""SELECT * FROM follow_ups WHERE signal_id IN ({", ".join("?" * len(signal_ids))}) AND scored >= ?
            ORDER BY at, rowid""",
        [*signal_ids, only_scored],
    ):
        found[row["signal_id"]].append(FollowUp(row["at"], row["action"], row["stop"]))
    return found


def has_news(db: Database, now: float) -> bool:
    query = f"SELECT EXISTS (SELECT 1 FROM {_UNANNOUNCED}) OR EXISTS (SELECT 1 FROM {_NOT_TRADED})"
    return bool(db.execute(query, [iso(now)]).fetchone()[0])


def announce(db: Database) -> None:
    """Log what users have done in SQL: follows that they edited or deleted, and channels that they stopped trading."""
    for verdict in verdicts.select(db, f"seq IN (SELECT seq FROM {_UNANNOUNCED}) ORDER BY seq"):
        lives_on = db.execute(
            "SELECT 1 FROM signals JOIN inbox USING (id) WHERE signals.signal_id = ?", [verdict.signal_id]
        )
        _log_withdrawal(db, verdict, "edited" if lives_on.fetchone() else "deleted")
        db.execute("UPDATE history SET standing = 0 WHERE seq = ?", [verdict.seq])
    for verdict in verdicts.select(db, f"seq IN (SELECT seq FROM {_NOT_TRADED})", iso(time.time())):
        block(db, verdict, "watch_only")


def needs_watching(db: Database, now: float) -> bool:
    return bool(db.execute(f"SELECT 1 FROM {_STANDING} AND watched_at < ?", [iso(now), now - now % 60]).fetchone())


def standing(db: Database, now: float) -> list[Verdict]:
    """The fresh follows that nothing has blocked, unchecked ones too."""
    return verdicts.select(db, f"seq IN (SELECT seq FROM {_STANDING}) ORDER BY seq", iso(now))


def record_watch(db: Database, verdict: Verdict, asked_at: float) -> None:
    db.execute(
        "UPDATE history SET checked_at = ?, watched_at = ? WHERE seq = ?",
        [int(verdict.checked_at), int(asked_at), verdict.seq],
    )


def _was_on_time(db: Database, key: str) -> bool:
    return bool(db.execute("SELECT 1 FROM history WHERE key = ? AND action = 'follow' AND NOT late", [key]).fetchone())


def _log_withdrawal(db: Database, verdict: Verdict, reason: str) -> None:
    # Each revision of a cancelled signal is blocked again, and that is no news.
    told = db.execute(
        "SELECT action, reason FROM event_log WHERE key = ? AND action <> 'move_stop' ORDER BY seq DESC LIMIT 1",
        [verdict.key],
    ).fetchone()
    if not told or tuple(told) != ("withdraw", reason):
        events.log(db, verdict, "withdraw", reason)
