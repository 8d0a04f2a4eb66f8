"""Making an old copy of the database safe to go on from. Bots and the trader have lived through more than it has."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from signal_veto.domain.channel import Channel
from signal_veto.domain.life import FollowUp
from signal_veto.domain.text import plain
from signal_veto.domain.times import iso
from signal_veto.domain.verdict import Event, Verdict
from signal_veto.posts.matching import OPEN_SECONDS
from signal_veto.store import bots, channels, life, outbox, subscriptions, verdicts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database, transaction

_UNSEEN_IDS = 1000  # skipped, so that an id in a message on the phone does not come to mean another signal


class ReplacedState(NamedTuple):
    """What the database that is replaced can tell. One that cannot be read tells nothing."""

    last_seq: int = 0
    last_id: int = 0
    follows: Sequence[Verdict] = ()  # the last of each key whose trade may be open, or was closed lately
    unsent: Sequence[Event] = ()
    channels: Sequence[Channel] = ()
    subscribed: Sequence[str] = ()
    paused_since: float | None = None
    bot_folders: Sequence[Path] = ()

    @property
    def has_history(self) -> bool:
        """A new home has none, though the user may have paused it or set up its channels."""
        return self.last_seq > 0


class LooseEnds(NamedTuple):
    """What the trader must know of afterwards."""

    cancelled: Sequence[Verdict]
    forgotten: Sequence[Verdict]  # followed since the backup
    unsent: Sequence[Event]
    resubscribed: Sequence[str]
    unsubscribed: Sequence[str]
    settings_undone: Sequence[str]  # the names of the channels


def read_replaced(db: Database, now: float) -> ReplacedState:
    last_follows = """seq IN (SELECT max(seq) FROM history WHERE action = 'follow' AND key IN (
                          SELECT key FROM events WHERE action = 'follow' AND at > ?) GROUP BY key) ORDER BY seq"""
    return ReplacedState(
        last_seq=_last_seq(db),
        last_id=_last_id(db),
        follows=verdicts.select(db, last_follows, iso(now - OPEN_SECONDS)),
        unsent=outbox.unsent(db),
        channels=list(Channels(db).values()),
        subscribed=subscriptions.names(db),
        paused_since=channels.paused_since(db),
        bot_folders=bots.folders(db),
    )


def go_on_from(db: Database, replaced: ReplacedState, now: int) -> LooseEnds:
    """Afterwards, nothing that was published before `now` can be entered, and no old event is sent.

    All that has been done since the backup to lessen risk is done again.
    """
    with transaction(db):
        _use_new_numbers(db, replaced, now)
        forgotten = _repeat_orders(db, replaced.follows, now)
        settings_undone = _keep_safer_settings(db, replaced)
        resubscribed = _only_watch_what_was_unsubscribed(db, replaced)
        for folder in reversed(replaced.bot_folders):
            bots.register(db, folder)
        life.settle_changed(db)
        unsent = outbox.skip_all(db)
        fresh = verdicts.select(db, "NOT late AND fresh_until > ? ORDER BY seq", iso(now))
        for signal_id in dict.fromkeys(each.signal_id for each in fresh):  # a skip too, which an edit could turn
            life.follow_up(db, signal_id, FollowUp(now, "cancel"), scored=False)
    follows = [each for each in fresh if each.is_on_time_follow and not each.withdrawn_at]
    return LooseEnds(
        cancelled=[each for each in follows if each.blocked in (None, "unchecked")],
        forgotten=forgotten,
        unsent=replaced.unsent if replaced.has_history else unsent,
        resubscribed=resubscribed,
        unsubscribed=sorted(set(replaced.subscribed) - set(subscriptions.names(db))),
        settings_undone=settings_undone,
    )


def _use_new_numbers(db: Database, replaced: ReplacedState, now: int) -> None:
    """The row in `restores` also makes late what comes again, and keeps new keys apart from old ones."""
    db.execute("INSERT INTO restores VALUES (?, ?)", [now, max(_last_seq(db), replaced.last_seq)])
    last_id = max(_last_id(db), replaced.last_id) + (0 if replaced.has_history else _UNSEEN_IDS)
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'inbox'")
    db.execute("INSERT INTO sqlite_sequence VALUES ('inbox', ?)", [last_id])


def _repeat_orders(db: Database, follows: Sequence[Verdict], now: int) -> list[Verdict]:
    """Return the follows that the backup lacks, unless they are closed."""
    forgotten = []
    for theirs in follows:
        ours = [each for each in verdicts.of_key(db, theirs.key) if each.is_on_time_follow]
        is_known = any(_are_one_signal(each, theirs) for each in ours)
        if not (is_known and _are_one_trade(ours[-1], theirs)) and theirs.blocked != "closed":
            forgotten.append(theirs)
        if is_known:
            for order in _orders_between(ours[-1], theirs, now):
                life.follow_up(db, theirs.signal_id, order, scored=False)
    return forgotten


def _orders_between(ours: Verdict, theirs: Verdict, now: int) -> Iterator[FollowUp]:
    if _are_one_trade(ours, theirs) and theirs.current_stop != ours.current_stop:
        yield FollowUp(now, "move_stop", plain(theirs.current_stop))
    if theirs.blocked not in (ours.blocked, None, "unchecked"):
        yield FollowUp(now, "close" if theirs.blocked == "closed" else "cancel")


def _are_one_signal(ours: Verdict, theirs: Verdict) -> bool:
    """The backup may be another home's, in which the same key meant something else."""
    mine, other = ((each.signal_id, each.signal.symbol, each.signal.published_at) for each in (ours, theirs))
    return mine == other


def _are_one_trade(ours: Verdict, theirs: Verdict) -> bool:
    """An edit may have given the signal another coin or side, whose stop means nothing to the first."""
    return (ours.signal.symbol, ours.signal.direction) == (theirs.signal.symbol, theirs.signal.direction)


def _keep_safer_settings(db: Database, replaced: ReplacedState) -> list[str]:
    """Keep the pause, watch-only channels and lower risks. Return the channels whose other settings are undone."""
    if replaced.paused_since:
        channels.pause(db, replaced.paused_since)
    stored, undone = Channels(db), []
    for theirs in replaced.channels:
        ours = stored[theirs.name]
        risk = min(ours.risk, theirs.risk, key=lambda share: 1 if share is None else share)
        safer = ours._replace(trade=ours.trade and theirs.trade, risk=risk)
        if safer != ours:
            channels.save(db, safer)
        if safer != theirs:
            undone.append(theirs.name)
    return undone


def _only_watch_what_was_unsubscribed(db: Database, replaced: ReplacedState) -> list[str]:
    """Return their names. They are still read, since the backup may be another home's, with trades to close."""
    stored, known = Channels(db), {channel.name for channel in replaced.channels}
    lacking = [name for name in subscriptions.names(db) if name not in replaced.subscribed]
    unsubscribed = [name for name in lacking if replaced.has_history or name in known]
    for name in unsubscribed:
        channels.save(db, stored[name]._replace(trade=False))
    return unsubscribed


def _last_seq(db: Database) -> int:
    query = """SELECT coalesce(max(seq), 0) FROM (
                   SELECT max(seq) AS seq FROM history UNION ALL SELECT max(seq) FROM event_log
                   UNION ALL SELECT max(last_seq) FROM restores)"""
    return int(db.execute(query).fetchone()[0])


def _last_id(db: Database) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'inbox'").fetchone()[0])
