"""Making an old copy of the database safe to go on from. Bots and the trader have lived through more than it has."""

from pathlib import Path
from typing import NamedTuple

from signal_veto.domain.life import FollowUp
from signal_veto.domain.text import plain
from signal_veto.domain.times import iso
from signal_veto.domain.verdict import Event, Verdict
from signal_veto.store import bots, channels, life, outbox, verdicts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database, transaction

_UNSEEN_IDS = 1000  # skipped, so that an id in a message on the phone does not come to mean another signal
_OPEN_SECONDS = 30 * 86400


class Later(NamedTuple):
    """What the database that is replaced can tell."""

    last_seq: int
    last_id: int
    follows: list[Verdict]  # the last of each key whose trade may be open, or was closed lately
    unsent: list[Event]
    watched_only: list[str]
    paused_since: float | None
    bot_folders: list[Path]


class Loose(NamedTuple):
    """What the trader must know of afterwards."""

    cancelled: list[Verdict]
    forgotten: list[Verdict]  # followed since the backup
    unsent: list[Event]


def read_later(db: Database, now: float) -> Later:
    last_follows = """seq IN (SELECT max(seq) FROM history WHERE action = 'follow' AND key IN (
                          SELECT key FROM events WHERE action = 'follow' AND at > ?) GROUP BY key) ORDER BY seq"""
    return Later(
        last_seq=_last_seq(db),
        last_id=_last_id(db),
        follows=verdicts.select(db, last_follows, iso(now - _OPEN_SECONDS)),
        unsent=outbox.unsent(db),
        watched_only=[each.name for each in Channels(db).values() if not each.trade],
        paused_since=channels.paused_since(db),
        bot_folders=bots.folders(db),
    )


def go_on_from(db: Database, later: Later | None, now: int) -> Loose:
    """Afterwards, nothing that was published before `now` can be entered, and no old event is sent."""
    with transaction(db):
        _use_new_numbers(db, later, now)
        forgotten = _catch_up(db, later, now) if later else []
        life.settle_changed(db)
        unsent = outbox.skip_all(db)
        fresh = verdicts.select(db, "NOT late AND fresh_until > ? ORDER BY seq", iso(now))
        for signal_id in dict.fromkeys(each.signal_id for each in fresh):  # a skip too, which an edit could turn
            life.follow_up(db, signal_id, FollowUp(now, "cancel"), scored=False)
    follows = [each for each in fresh if each.is_on_time_follow and not each.withdrawn_at]
    cancelled = [each for each in follows if each.blocked in (None, "unchecked")]
    return Loose(cancelled, forgotten, later.unsent if later else unsent)


def _use_new_numbers(db: Database, later: Later | None, now: int) -> None:
    """The row in `restores` also makes late what comes again, and keeps new keys apart from old ones."""
    db.execute("INSERT INTO restores VALUES (?, ?)", [now, max(_last_seq(db), later.last_seq if later else 0)])
    last_id = max(_last_id(db), later.last_id) if later else _last_id(db) + _UNSEEN_IDS
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'inbox'")
    db.execute("INSERT INTO sqlite_sequence VALUES ('inbox', ?)", [last_id])


def _catch_up(db: Database, later: Later, now: int) -> list[Verdict]:
    """Repeat all that has been done since to lessen risk. Return the follows that the backup lacks."""
    forgotten = []
    for theirs in later.follows:
        ours = [each for each in verdicts.of_key(db, theirs.key) if each.is_on_time_follow]
        if not any(_are_one_signal(each, theirs) for each in ours):
            forgotten += [theirs] if theirs.blocked != "closed" else []
            continue
        orders = []
        if theirs.current_stop != ours[-1].current_stop:
            orders.append(FollowUp(now, "move_stop", plain(theirs.current_stop)))
        if theirs.blocked not in (ours[-1].blocked, None, "unchecked"):
            orders.append(FollowUp(now, "close" if theirs.blocked == "closed" else "cancel"))
        for order in orders:
            life.follow_up(db, theirs.signal_id, order, scored=False)
    for name in later.watched_only:
        channels.save(db, Channels(db)[name]._replace(trade=False))
    if later.paused_since:
        channels.pause(db, later.paused_since)
    for folder in reversed(later.bot_folders):
        bots.register(db, folder)
    return forgotten


def _are_one_signal(ours: Verdict, theirs: Verdict) -> bool:
    """The backup may be another home's, in which the same key meant something else."""
    mine, other = ((each.signal_id, each.signal.symbol, each.signal.published_at) for each in (ours, theirs))
    return mine == other


def _last_seq(db: Database) -> int:
    query = """SELECT coalesce(max(seq), 0) FROM (
                   SELECT max(seq) AS seq FROM history UNION ALL SELECT max(seq) FROM event_log
                   UNION ALL SELECT max(last_seq) FROM restores)"""
    return int(db.execute(query).fetchone()[0])


def _last_id(db: Database) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'inbox'").fetchone()[0])
