"""Signals as their channel's later posts see them, whatever has become of their inbox rows."""

import math
from collections.abc import Collection, Mapping, Sequence
from sqlite3 import Row
from typing import NamedTuple

from signal_veto.domain.times import iso
from signal_veto.posts.matching import OPEN_SECONDS, KnownSignal, Trade, coins_of
from signal_veto.posts.readings import Call, columns_of
from signal_veto.store import events
from signal_veto.store.database import Database
from signal_veto.store.posts import Post

_NO_POST = 0  # as the post_id of a signal whose deleted row is to be written again
_MOST_AT_ONCE = 300  # of one channel; a bound keeps the reading of a dense history linear

_SAID = "SELECT 1 FROM follow_ups WHERE follow_ups.signal_id = signals.signal_id"
_FIRST_TARGET = "rtrim(substr({0}, 1, instr({0} || ',', ',') - 1), ']')"  # as in the index inbox_first_target
_WITH_FIRST_TARGET = f"""SELECT id FROM inbox INDEXED BY inbox_first_target
                         WHERE channel = :channel
                           AND {_FIRST_TARGET.format("targets")} = {_FIRST_TARGET.format(":targets")}
                           AND queue_time BETWEEN :since AND :at ORDER BY queue_time DESC"""
_SIGNALS = f"""
    SELECT signals.signal_id, signals.post_id, signals.last_post_id, signals.key, inbox.id AS row_id, inbox.status,
           inbox.error, trim(printf('%s', inbox.symbol)) AS symbol, trim(printf('%s', inbox.direction)) AS direction,
           printf('%s', inbox.targets) AS targets, printf('%s', inbox.stoploss) AS stoploss,
           printf('%s', inbox.note) AS note, inbox.entry_from, inbox.entry_to, signals.first_half,
           EXISTS ({_SAID} AND action = 'cancel' AND follow_ups.at <= :at AND follow_ups.post_id <> :post)
               AS is_taken_back,
           coalesce(inbox.queue_time,
                    (SELECT max(strftime('%s', published_at) + 0) FROM history WHERE key = signals.key), 0) AS at,
           coalesce((SELECT posted_at FROM posts WHERE id = inbox.edit_id), 0) <= :at AS had_its_values,
           (SELECT group_concat(DISTINCT symbol || ' ' || direction) FROM history
            WHERE key = signals.key AND coalesce(edited_at, 0) <= :at
              AND (NOT overruled OR (action = 'follow' AND NOT late) OR inbox.id IS NULL)) AS judged_trades
    FROM signals LEFT JOIN (  -- only these, since users may add columns under any name
        SELECT id, status, error, symbol, direction, targets, stoploss, entry_from, entry_to, note, queue_time, edit_id
        FROM inbox) AS inbox USING (id)"""
_NOTICES = """SELECT 1 FROM posts INDEXED BY posts_of_signals WHERE posts.signal_id = signals.signal_id
              AND reading = 'other' AND posted_at <= :at"""
_IS_OPEN = f"NOT EXISTS ({_SAID} AND action = 'close' AND follow_ups.at < :at)"
_JUDGED = "SELECT 1 FROM history LEFT JOIN trades USING (seq) WHERE history.key = signals.key"


class StoredSignal(NamedTuple):
    known: KnownSignal
    row_id: int | None  # None if the user has deleted its row
    note: str
    post_id: int | None  # the version of its post that made it a signal. None if it came as a row
    last_post_id: int  # the last version that its row was written from
    first_half: str | None  # the id of the message that it completes, if it was split over a post and its reply
    was_judged: bool
    is_refused: bool
    is_queued: bool
    lacks_candles: bool

    @property
    def signal_id(self) -> int:
        return self.known.signal_id

    @property
    def is_wanted_back(self) -> bool:
        return self.post_id == _NO_POST and not self.row_id


class Running(NamedTuple):
    row_id: int
    name: str  # such as BTCUSDT LONG


def named(db: Database, channel: str, message_id: str | None, at: float = math.inf) -> StoredSignal | None:
    """The signal that has or had this channel and message id, whether or not it came as a post.

    With `at`, it is on the coins and sides that it had been on by then, so that a later edit changes no order.
    """
    query = f"{_SIGNALS} WHERE signals.channel = :channel AND signals.message_id = :name"
    row = db.execute(query, {"channel": channel, "name": message_id, "at": at, "post": 0}).fetchone()
    return _stored(row) if row else None


def by_id(db: Database, signal_id: int, at: float = math.inf) -> StoredSignal:
    query = f"{_SIGNALS} WHERE signals.signal_id = :signal"
    return _stored(db.execute(query, {"signal": signal_id, "at": at, "post": 0}).fetchone())


def id_of_row(db: Database, row_id: int) -> int | None:
    """Also for a row that has been deleted or replaced."""
    row = db.execute("SELECT signal_id FROM signal_rows WHERE id = ?", [row_id]).fetchone()
    return int(row[0]) if row else None


def note_written_from(db: Database, signal_id: int, post_id: int, begins: bool) -> None:
    db.execute(
        """UPDATE signals SET last_post_id = :post, post_id = CASE WHEN :begins THEN :post ELSE post_id END
           WHERE signal_id = :signal""",
        {"signal": signal_id, "post": post_id, "begins": begins},
    )


def want_back(db: Database, signal_id: int) -> None:
    """No version of its post counts as written, so the next reading writes its deleted row again."""
    note_written_from(db, signal_id, _NO_POST, begins=True)


def note_first_half(db: Database, signal_id: int, message_id: str) -> None:
    db.execute("UPDATE signals SET first_half = ? WHERE signal_id = ?", [message_id, signal_id])


def before(db: Database, post: Post, symbols: Sequence[str], only_open: bool = True) -> list[KnownSignal]:
    """The channel's signals of the 30 days before a post, on these coins or else on any, oldest first.

    A bot may hold a trade whose row has since been edited to another coin or deleted, so those count too.
    """
    coins = {f"coin{index}": min(coins_of(symbol), key=len) for index, symbol in enumerate(symbols)}
    on_coins = " OR ".join(f"instr(upper(symbol), :{name})" for name in coins) or "1"
    chosen = f"""SELECT signal_rows.signal_id FROM (
                     SELECT id FROM inbox INDEXED BY inbox_channel
                     WHERE channel = :channel AND queue_time BETWEEN :since AND :at AND ({on_coins})
                     ORDER BY queue_time DESC LIMIT {_MOST_AT_ONCE}
                 ) CROSS JOIN signal_rows USING (id)
                 UNION ALL
                 SELECT signal_id FROM history INDEXED BY history_withdrawn_follows
                 WHERE late = 0 AND action = 'follow' AND withdrawn_at IS NOT NULL AND channel = :channel
                   AND published_at BETWEEN :since_text AND :at_text AND ({on_coins})"""
    found = _posted_before(db, post, chosen, _IS_OPEN if only_open else "1", coins)
    return [each for each in found if each.is_on(symbols)]


def that_have_run(db: Database, post: Post, call: Call, fresh_seconds: float) -> list[KnownSignal]:
    """The channel's last signals with this first target that were under way or over, by its word or by the price."""
    chosen = f"SELECT signal_rows.signal_id FROM ({_WITH_FIRST_TARGET} LIMIT 3) CROSS JOIN signal_rows USING (id)"
    by_an_order = f"EXISTS ({_SAID} AND action <> 'cancel' AND follow_ups.at <= :at)"
    by_its_age = f"at < :stale AND (EXISTS ({_NOTICES}) OR EXISTS ({_JUDGED} AND entry_minute * 60 <= :at))"
    by_the_price = f"""EXISTS ({_JUDGED} AND (exit_minute * 60 <= :at
                                              OR obstacle IN ('stop_hit', 'target_hit') AND obstacle_at <= :at))"""
    values = {"targets": columns_of(call)["targets"], "stale": post.at - fresh_seconds}
    return _posted_before(db, post, chosen, f"{by_an_order} OR {by_its_age} OR {by_the_price}", values)


def _posted_before(
    db: Database, post: Post, chosen: str, condition: str, values: Mapping[str, object]
) -> list[KnownSignal]:
    """Within one second, posts are in the order in which they came."""
    since = post.at - OPEN_SECONDS
    times = {"at": post.at, "at_text": iso(post.at), "second": int(post.at), "since": since, "since_text": iso(since)}
    rows = db.execute(
        f"""{_SIGNALS} WHERE signals.signal_id IN ({chosen}) AND ({condition})
            AND (at < :second OR at <= :at AND coalesce(signals.post_id, 0) < :post) ORDER BY at, signals.signal_id""",
        {"channel": post.channel, "post": post.id, **times, **values},
    )
    return [_stored(row).known for row in rows]


def was_over(db: Database, signal: KnownSignal, at: float) -> bool:
    """By the price, by a close, or by the channel's plain cancel of a trade that had not been entered."""
    closed = f"EXISTS ({_SAID} AND at <= :at AND action = 'close')"
    cancelled = f"""EXISTS ({_SAID} AND at <= :at AND action = 'cancel'
                            AND (SELECT cause IS NULL FROM posts WHERE id = follow_ups.post_id))
                    AND NOT EXISTS ({_JUDGED} AND entry_minute)"""
    stopped = f"EXISTS ({_JUDGED} AND obstacle = 'stop_hit' AND obstacle_at <= :at)"
    ended = (
        f"EXISTS ({_JUDGED} AND scored AND (exit_minute * 60 <= :at OR outcome = 'missed' AND fresh_until <= :at_text))"
    )
    query = f"SELECT 1 FROM signals WHERE signal_id = :signal AND ({closed} OR {cancelled} OR {stopped} OR {ended})"
    values = {"signal": signal.signal_id, "at": at, "at_text": iso(at)}
    return at > signal.published_at + OPEN_SECONDS or bool(db.execute(query, values).fetchone())


def is_open_after(db: Database, signal: KnownSignal, at: float) -> bool | None:
    """Whether the replay holds its trade past that time. None until it has come that far."""
    query = """SELECT CASE WHEN outcome <> 'open' THEN 0 WHEN next_minute * 60 > ? THEN entry_minute IS NOT NULL END
               FROM signals JOIN history USING (key) JOIN trades USING (seq) WHERE signals.signal_id = ? AND scored"""
    row = db.execute(query, [at, signal.signal_id]).fetchone()
    return None if not row or row[0] is None else bool(row[0])


def remarks(db: Database, signal: KnownSignal, at: float) -> list[str]:
    """What the channel had said about it by then, other than orders."""
    query = """SELECT CAST(text AS TEXT) FROM posts INDEXED BY posts_of_signals
               WHERE signal_id = ? AND reading = 'other' AND posted_at <= ? AND text IS NOT NULL"""
    return [row[0] for row in db.execute(query, [signal.signal_id, at])]


def running(db: Database, signals: Collection[KnownSignal], now: float, fresh_seconds: float) -> list[Running]:
    """Those that a bot, or a trader who reads the phone, may be in or may be about to enter."""
    recent = [str(each.signal_id) for each in signals if now < each.published_at + OPEN_SECONDS]
    if not recent:
        return []
    rows = db.execute(
        f"""SELECT signals.id, signals.key, coalesce(
                       (SELECT symbol || ' ' || direction FROM history
                        WHERE key = signals.key AND action = 'follow' AND NOT late
                          AND (blocked IS NULL OR obstacle = 'watch_only' OR seq IN (
                               SELECT verdict FROM event_log WHERE key = history.key AND action = 'follow'))),
                       (SELECT symbol || ' ' || direction FROM inbox
                        WHERE id = signals.id AND status IN ('pending', 'processing') AND queue_time > ?
                          AND NOT EXISTS ({_SAID}))) AS name
            FROM signals WHERE signal_id IN ({", ".join(recent)}) AND name IS NOT NULL
            AND NOT EXISTS ({_SAID} AND action = 'close')""",
        [now - fresh_seconds],
    )
    return [Running(row_id, name.upper()) for row_id, key, name in rows if not events.trade_is_over(db, key)]


def sent_and_open(db: Database, now: float) -> list[int]:
    """The ids of the signals that bots were sent, and that have been neither closed nor left for 30 days."""
    rows = db.execute(
        f"""SELECT signal_id FROM signals WHERE signal_id IN (
                SELECT signal_id FROM history INDEXED BY history_actionable
                WHERE late = 0 AND action = 'follow' AND fresh_until > ?
                  AND EXISTS (SELECT 1 FROM event_log WHERE key = history.key AND action = 'follow'))
            AND NOT EXISTS ({_SAID} AND action = 'close')""",
        [iso(now - OPEN_SECONDS)],
    )
    return [row[0] for row in rows]


def _stored(row: Row) -> StoredSignal:
    judged = [each.rsplit(" ", 1) for each in row["judged_trades"].split(",")] if row["judged_trades"] else []
    own = [(row["symbol"], row["direction"])] if row["had_its_values"] else []
    trades = frozenset(Trade.of(*each) for each in (*own, *judged))
    zone = tuple(str(row[edge]) for edge in ("entry_from", "entry_to") if row[edge])
    is_queued = row["status"] in ("pending", "processing")
    return StoredSignal(
        known=KnownSignal(
            row["signal_id"], row["at"], trades, row["targets"], row["stoploss"], zone, bool(row["is_taken_back"])
        ),
        row_id=row["row_id"],
        note=row["note"],
        post_id=row["post_id"],
        last_post_id=row["last_post_id"] or 0,
        first_half=row["first_half"],
        was_judged=row["key"] is not None,
        is_refused=row["status"] == "error",
        is_queued=is_queued,
        lacks_candles=is_queued and bool(row["error"]),
    )
