"""Signals as their channel's later posts see them, whatever has become of their inbox rows."""

from collections.abc import Collection
from sqlite3 import Row
from typing import NamedTuple

from signal_veto.domain.times import iso
from signal_veto.posts.matching import OPEN_SECONDS, KnownSignal, Trade
from signal_veto.posts.readings import Call
from signal_veto.store import events
from signal_veto.store.database import Database
from signal_veto.store.posts import Post

_MOST_AT_ONCE = 300  # of one channel; a bound keeps the reading of a dense history linear

_SIGNALS = """
    SELECT signals.signal_id, signals.post_id, signals.last_post_id, signals.key, inbox.id AS row_id, inbox.status,
           inbox.error, trim(printf('%s', inbox.symbol)) AS symbol, trim(printf('%s', inbox.direction)) AS direction,
           printf('%s', inbox.targets) AS targets, printf('%s', inbox.stoploss) AS stoploss,
           printf('%s', inbox.note) AS note,
           coalesce(inbox.queue_time,
                    (SELECT max(strftime('%s', published_at) + 0) FROM history WHERE key = signals.key), 0) AS at,
           (SELECT group_concat(DISTINCT symbol || ' ' || direction) FROM history
            WHERE key = signals.key AND ((action = 'follow' AND NOT late) OR inbox.id IS NULL)) AS judged_trades
    FROM signals LEFT JOIN inbox USING (id)"""
_SAID = "SELECT 1 FROM follow_ups WHERE follow_ups.signal_id = signals.signal_id"
_NOTICES = """SELECT 1 FROM posts INDEXED BY posts_of_signals WHERE posts.signal_id = signals.signal_id
              AND reading = 'other' AND cause IS NULL AND posted_at <= :at"""
_JUDGED = "SELECT 1 FROM history LEFT JOIN trades USING (seq) WHERE history.key = signals.key"


class StoredSignal(NamedTuple):
    known: KnownSignal
    row_id: int | None  # None if the user has deleted its row
    note: str
    post_id: int | None  # the version of its post that made it a signal. None if it came as a row
    last_post_id: int  # the last version that its row was written from
    was_judged: bool
    is_refused: bool
    is_queued: bool
    lacks_candles: bool

    @property
    def signal_id(self) -> int:
        return self.known.signal_id


class Running(NamedTuple):
    row_id: int
    name: str  # such as BTCUSDT LONG


def named(db: Database, channel: str, message_id: str | None) -> StoredSignal | None:
    """The signal that has or had this channel and message id, whether or not it came as a post."""
    query = f"{_SIGNALS} WHERE signals.channel = ? AND signals.message_id = ?"
    row = db.execute(query, [channel, message_id]).fetchone()
    return _stored(row) if row else None


def by_id(db: Database, signal_id: int) -> StoredSignal:
    return _stored(db.execute(f"{_SIGNALS} WHERE signals.signal_id = ?", [signal_id]).fetchone())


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
    note_written_from(db, signal_id, 0, begins=True)


def before(db: Database, post: Post, coins: Collection[str], only_open: bool = True) -> list[KnownSignal]:
    """The channel's signals of the 30 days before a post, oldest first. `coins` narrows them roughly, unless empty.

    A bot may hold a trade whose row has since been edited to another coin, refused or deleted, so those count too.
    """
    names = {f"coin{index}": coin for index, coin in enumerate(coins)}
    on_coins = " OR ".join(f"instr(upper(symbol), :{name})" for name in names) or "1"
    rows = db.execute(
        f"""{_SIGNALS} WHERE signals.signal_id IN (
                SELECT signal_rows.signal_id FROM (
                    SELECT id, symbol, status FROM inbox INDEXED BY inbox_channel
                    WHERE channel = :channel AND queue_time BETWEEN :since AND :at ORDER BY queue_time DESC LIMIT :most
                ) CROSS JOIN signal_rows USING (id) WHERE ({on_coins}) AND status <> 'error'
                UNION ALL
                SELECT signal_id FROM history INDEXED BY history_withdrawn_follows
                WHERE late = 0 AND action = 'follow' AND withdrawn_at IS NOT NULL AND channel = :channel
                  AND published_at BETWEEN :since_text AND :at_text)
            AND (at < :second OR at <= :at AND coalesce(signals.post_id, 0) < :post)
            AND NOT (:only_open AND EXISTS ({_SAID} AND action = 'close' AND follow_ups.at < :at))
            ORDER BY at, signals.signal_id""",
        names
        | _around(post)
        | {"second": int(post.at), "post": post.id, "most": _MOST_AT_ONCE, "only_open": only_open},
    )
    return [_stored(row).known for row in rows]


def that_have_run(db: Database, post: Post, call: Call, fresh_seconds: float) -> list[KnownSignal]:
    """The channel's last signals with this entry and stop that were under way or over, by its word or the price."""
    rows = db.execute(
        f"""{_SIGNALS} WHERE signals.signal_id IN (
                SELECT signal_rows.signal_id FROM (
                    SELECT id FROM inbox INDEXED BY inbox_stops
                    WHERE channel = :channel AND stoploss = :stop AND queue_time BETWEEN :since AND :at
                      AND (:entry IS NULL OR entry_from = :entry)
                    ORDER BY queue_time DESC LIMIT 3
                ) CROSS JOIN signal_rows USING (id))
            AND (EXISTS ({_SAID} AND action <> 'cancel' AND follow_ups.at <= :at)
                 OR at < :stale AND (EXISTS ({_NOTICES}) OR EXISTS ({_JUDGED} AND entry_minute * 60 <= :at))
                 OR EXISTS ({_JUDGED} AND (obstacle IN ('stop_hit', 'target_hit') AND obstacle_at <= :at
                                           OR exit_minute * 60 <= :at)))""",
        _around(post) | {"stop": call.stoploss, "entry": call.entry_from, "stale": post.at - fresh_seconds},
    )
    return [_stored(row).known for row in rows]


def was_over(db: Database, signal: KnownSignal, at: float) -> bool:
    """By its channel's word, or by the price. A cancel that was only made in doubt is no word of the channel's."""
    query = f"""SELECT 1 FROM signals WHERE signal_id = :signal AND (
                    EXISTS ({_SAID} AND at <= :at AND (action = 'close' OR action = 'cancel' AND NOT EXISTS (
                        SELECT 1 FROM posts WHERE id = follow_ups.post_id AND cause IS NOT NULL)))
                    OR EXISTS ({_JUDGED} AND (obstacle = 'stop_hit' AND obstacle_at <= :at OR scored AND (
                        exit_minute * 60 <= :at OR outcome = 'missed' AND fresh_until <= :at_text))))"""
    values = {"signal": signal.signal_id, "at": at, "at_text": iso(at)}
    return at > signal.published_at + OPEN_SECONDS or bool(db.execute(query, values).fetchone())


def remarks(db: Database, signal: KnownSignal, at: float) -> list[str]:
    """What the channel had said about it by then, other than orders."""
    query = """SELECT CAST(text AS TEXT) FROM posts INDEXED BY posts_of_signals
               WHERE signal_id = ? AND reading = 'other' AND posted_at <= ? AND text IS NOT NULL"""
    return [row[0] for row in db.execute(query, [signal.signal_id, at])]


def running(db: Database, signals: Collection[KnownSignal], now: float, fresh_seconds: float) -> list[Running]:
    """Those that a bot, or a trader who reads the phone, may be in or may be about to enter."""
    recent = [str(each.signal_id) for each in signals if now < each.published_at + OPEN_SECONDS]
    rows = db.execute(
        f"""SELECT signals.id, signals.key, coalesce(
                       (SELECT symbol || ' ' || direction FROM history
                        WHERE key = signals.key AND action = 'follow' AND NOT late
                          AND (coalesce(obstacle, 'watch_only') = 'watch_only' OR seq IN (
                               SELECT verdict FROM event_log WHERE key = history.key AND action = 'follow'))),
                       (SELECT symbol || ' ' || direction FROM inbox
                        WHERE id = signals.id AND status IN ('pending', 'processing') AND queue_time > ?)) AS name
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


def _around(post: Post) -> dict[str, object]:
    since = post.at - OPEN_SECONDS
    return {"channel": post.channel, "at": post.at, "at_text": iso(post.at), "since": since, "since_text": iso(since)}


def _stored(row: Row) -> StoredSignal:
    judged = [each.rsplit(" ", 1) for each in row["judged_trades"].split(",")] if row["judged_trades"] else []
    trades = frozenset(Trade.of(*each) for each in [(row["symbol"], row["direction"]), *judged])
    is_queued = row["status"] in ("pending", "processing")
    return StoredSignal(
        known=KnownSignal(row["signal_id"], row["at"], trades, row["targets"], row["stoploss"]),
        row_id=row["row_id"],
        note=row["note"],
        post_id=row["post_id"],
        last_post_id=row["last_post_id"] or 0,
        was_judged=row["key"] is not None,
        is_refused=row["status"] == "error",
        is_queued=is_queued,
        lacks_candles=is_queued and bool(row["error"]),
    )
