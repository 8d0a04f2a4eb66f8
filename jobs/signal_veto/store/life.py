"""Recording a signal's facts, and settling its state and events by them. Make each change inside a transaction."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from sqlite3 import Row

from signal_veto.domain.life import Facts, FollowUp, News, Revision, State, life, news
from signal_veto.domain.symbols import spellings
from signal_veto.domain.times import from_iso, iso, minute_of
from signal_veto.domain.verdict import Obstacle, Verdict
from signal_veto.store import backups, events, posts, verdicts
from signal_veto.store.database import Database

_FRESH_FOLLOWS = """history INDEXED BY history_actionable WHERE late = 0 AND action = 'follow' AND fresh_until > :now
                    AND withdrawn_at IS NULL AND obstacle IS NULL AND blocked IS NOT 'closed'"""
_NOT_TRADED = f"{_FRESH_FOLLOWS} AND channel IN (SELECT name FROM channels WHERE NOT trade)"
# A look at the price would bring an unchecked follow back, so it waits for posts that may cancel it.
_UNWATCHED = f"""{_FRESH_FOLLOWS} AND watched_at / 60 <> :minute AND NOT EXISTS (
                     SELECT 1 FROM posts INDEXED BY posts_unread WHERE reading IS NULL AND channel = history.channel)"""
_BATCH_SIZE = 500


def settle(db: Database, signal_ids: Collection[int]) -> None:
    """The one writer of signals' state and of their events."""
    rows = db.execute(
        f"""SELECT seq, key, signal_id, channel, symbol, direction, targets, stoploss, entry_from, entry_to, leverage,
                   published_at, action, rule, late, decided_at, edited_at, obstacle, obstacle_at, withdrawn_at,
                   overruled, blocked, current_stop, scored, json_extract(audit, '$.window.lastClose') AS last_close
            FROM history WHERE key IN (SELECT key FROM signals WHERE signal_id IN ({_listed(signal_ids)}))
            ORDER BY seq"""
    )
    by_signal = defaultdict(list)
    for row in rows:
        by_signal[row["signal_id"]].append(row)
    follow_ups = follow_ups_of(db, by_signal)
    for signal_id, stored in sorted(by_signal.items(), key=lambda item: item[1][-1]["seq"]):
        revisions = list(map(_revision, stored))
        is_live = not all(each.late for each in revisions)
        told = events.told(db, stored[0]["key"]) if is_live else []
        if is_live and (duplicate := _as_a_duplicate(db, stored[0]["key"], revisions, told)):
            revisions[-1] = revisions[-1]._replace(obstacle=duplicate)
            note_obstacle(db, revisions[-1].seq, duplicate)
        states = life(Facts(revisions, follow_ups[signal_id]))
        for row, (_, *state) in zip(stored, states, strict=True):
            if state != [row["blocked"], row["current_stop"], row["scored"]]:
                change = "UPDATE history SET blocked = ?, current_stop = ?, scored = ? WHERE seq = ?"
                db.execute(change, [*state, row["seq"]])
        if is_live:
            _announce(db, stored[-1], told, states)


def _announce(db: Database, newest: Row, told: list[News], states: list[State]) -> None:
    can_enter, has_row = db.execute(
        """SELECT is_checked AND fresh_until > ?, EXISTS (
               SELECT 1 FROM signals JOIN inbox USING (id) WHERE signals.signal_id = all_verdicts.signal_id)
           FROM all_verdicts WHERE seq = ?""",
        [iso(time.time()), newest["seq"]],
    ).fetchone()
    for event in news(told, states, can_enter, has_row):
        if event.action in ("follow", "skip") and posts.has_unread(db, newest["channel"]):
            db.execute("INSERT INTO unsettled VALUES (?)", [newest["signal_id"]])  # one may cancel or edit it
        else:
            events.log(db, newest["key"], event)


def _revision(row: Row) -> Revision:
    return Revision(
        seq=row["seq"],
        signal=verdicts.signal_of(row),
        last_close=row["last_close"],
        action=row["action"],
        rule=row["rule"],
        late=bool(row["late"]),
        decided_at=from_iso(row["decided_at"]),
        edited_at=row["edited_at"],
        obstacle=row["obstacle"] and Obstacle(row["obstacle"], row["obstacle_at"]),
        is_withdrawn=bool(row["withdrawn_at"]),
        is_overruled=bool(row["overruled"]),
    )


def _as_a_duplicate(db: Database, key: str, revisions: list[Revision], told: list[News]) -> Obstacle | None:
    """If bots have yet to hear of the newest revision, and have been sent its levels under another key."""
    newest, signal = revisions[-1], revisions[-1].signal
    if not newest.is_on_time_follow or newest.obstacle or any(each.seq == newest.seq for each in told):
        return None
    symbols = spellings(signal.symbol)
    alike = f"""symbol IN ({", ".join("?" * len(symbols))}) AND direction = ? AND action = 'follow'
                AND fresh_until > ? AND key <> ? AND abs(stoploss / ? - 1) < 0.002"""
    values = [*symbols, signal.direction, iso(signal.published_at), key, signal.stoploss]
    sent = db.execute(
        f"""SELECT * FROM history INDEXED BY history_follows WHERE late = 0 AND {alike} AND EXISTS (
                SELECT 1 FROM event_log WHERE key = history.key AND verdict = history.seq AND action = 'follow')""",
        values,
    ).fetchall()
    if restored_at := backups.restored_at(db):  # a restore forgets what was sent, and judges those signals as late
        query = f"SELECT * FROM history WHERE withdrawn_at IS NULL AND {alike} AND published_at < ? AND decided_at >= ?"
        sent += db.execute(query, [*values, iso(restored_at), iso(restored_at)]).fetchall()
    if any(signal.has_levels_of(verdicts.signal_of(row)) for row in sent):
        return Obstacle("duplicate", signal.published_at if len(revisions) == 1 else time.time())
    return None


def has_unsettled(db: Database, now: float) -> bool:
    query = f"SELECT EXISTS (SELECT 1 FROM unsettled) OR EXISTS (SELECT 1 FROM {_NOT_TRADED})"
    return bool(db.execute(query, {"now": iso(now)}).fetchone()[0])


def settle_changed(db: Database) -> None:
    """Follows whose row was edited or deleted, whose channel is no longer traded, or that waited for unread posts."""
    _block_all(db, _NOT_TRADED, Obstacle("watch_only", time.time()))
    changed = [row[0] for row in db.execute("SELECT signal_id FROM unsettled ORDER BY rowid LIMIT ?", [_BATCH_SIZE])]
    if changed:
        db.execute(f"DELETE FROM unsettled WHERE signal_id IN ({_listed(changed)})")
        settle(db, changed)


def block_as_paused(db: Database, now: float) -> int:
    """Return how many fresh follows there were."""
    return _block_all(db, _FRESH_FOLLOWS, Obstacle("paused", now))


def _block_all(db: Database, chosen: str, obstacle: Obstacle) -> int:
    rows = db.execute(f"SELECT seq, signal_id, blocked FROM {chosen}", {"now": iso(obstacle.at)}).fetchall()
    for row in rows:
        note_obstacle(db, row["seq"], obstacle)
    settle(db, [row["signal_id"] for row in rows])
    return sum(not row["blocked"] for row in rows)


def note_obstacle(db: Database, seq: int, obstacle: Obstacle) -> None:
    db.execute(
        "UPDATE history SET (obstacle, obstacle_at) = (?, ?) WHERE seq = ? AND obstacle IS NULL", [*obstacle, seq]
    )


def follow_up(db: Database, signal_id: int, said: FollowUp, scored: bool = True) -> None:
    """The user's own cancel, close or stop move."""
    db.execute("INSERT INTO follow_ups VALUES (?, ?, ?, ?, ?, NULL)", [signal_id, *said, scored])
    settle(db, [signal_id])


def set_follow_ups(
    db: Database, post_id: int, given: Iterable[tuple[int, FollowUp]], scored: Collection[int]
) -> set[int]:
    """What a post says to each signal, in place of its last reading. Return the signals for which that differs."""
    before, now = set(follow_ups_of_post(db, post_id)), set(given)
    for signal_id, _ in before - now:
        db.execute("DELETE FROM follow_ups WHERE post_id = ? AND signal_id = ?", [post_id, signal_id])
    for signal_id, said in now - before:
        db.execute("INSERT INTO follow_ups VALUES (?, ?, ?, ?, ?, ?)", [signal_id, *said, signal_id in scored, post_id])
    return {signal_id for signal_id, _ in before ^ now}


def follow_ups_of_post(db: Database, post_id: int) -> list[tuple[int, FollowUp]]:
    rows = db.execute("SELECT signal_id, at, action, stop FROM follow_ups WHERE post_id = ?", [post_id])
    return [(signal_id, FollowUp(*said)) for signal_id, *said in rows]


def follow_ups_of(db: Database, signal_ids: Collection[int], only_scored: bool = False) -> dict[int, list[FollowUp]]:
    """For each signal, oldest first. Posts are dated to the second, so within one they are as they came."""
    found = defaultdict(list)
    for row in db.execute(
        f"""SELECT * FROM follow_ups WHERE signal_id IN ({_listed(signal_ids)}) AND scored >= ?
            ORDER BY CAST(at AS INTEGER), rowid""",
        [only_scored],
    ):
        found[row["signal_id"]].append(FollowUp(row["at"], row["action"], row["stop"]))
    return found


def ignores_stop_move(db: Database, signal_id: int, said: FollowUp) -> bool:
    """Whether the move names no place, or one that is not obeyed. Without a verdict, only the first can be told."""
    if not said.stop:
        return True
    newest = "key = (SELECT key FROM signals WHERE signal_id = ?) ORDER BY seq DESC LIMIT 1"
    for verdict in verdicts.select(db, newest, signal_id):
        signal, last_close, stop = verdict.signal, verdict.audit.window.last_close, verdict.signal.stoploss
        for earlier in follow_ups_of(db, [signal_id])[signal_id]:
            stop = earlier.moved_stop(signal, last_close, stop) if earlier.at < said.at else stop
        place = said.new_stop(signal, last_close)
        return place is None or signal.side * (place - stop) < 0
    return False


def needs_watching(db: Database, now: float) -> bool:
    return bool(db.execute(f"SELECT 1 FROM {_UNWATCHED}", {"now": iso(now), "minute": minute_of(now)}).fetchone())


def unwatched(db: Database, now: float) -> list[Verdict]:
    """The fresh follows whose price has not been asked for in this minute.

    Cancelled ones too, since the price may have reached their stop before the cancel came.
    """
    seqs = db.execute(f"SELECT seq FROM {_UNWATCHED}", {"now": iso(now), "minute": minute_of(now)})
    return verdicts.select(db, f"seq IN ({_listed([row[0] for row in seqs])}) ORDER BY seq")


def note_watched(db: Database, seq: int, asked_at: float, seen_until: float) -> None:
    """A time that lies ahead was written while the clock was fast."""
    db.execute(
        """UPDATE history SET watched_at = :asked, checked_at = max(:seen, checked_at * (checked_at <= :asked + 60))
           WHERE seq = :seq""",
        {"seq": seq, "asked": int(asked_at), "seen": int(seen_until)},
    )


def _listed(numbers: Collection[int]) -> str:
    return ", ".join(map(str, numbers))
