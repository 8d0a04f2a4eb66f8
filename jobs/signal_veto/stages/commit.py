"""Committing a batch's results in one transaction: its verdicts with their events, its refusals and its waits."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from signal_veto.domain.audit import Audit
from signal_veto.domain.follow_ups import FollowUp
from signal_veto.domain.outage import Wait
from signal_veto.domain.plan import Plan
from signal_veto.domain.signal import Signal
from signal_veto.domain.verdict import Blocked, Verdict
from signal_veto.settings import Settings
from signal_veto.store import events, inbox, life, posts, queue, reviews, verdicts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database, next_seq, transaction
from signal_veto.store.holds import StoredHolds
from signal_veto.store.queue import ClaimedRow


class Judged(NamedTuple):
    row: ClaimedRow
    signal: Signal
    audit: Audit
    earlier: list[Verdict]  # with the same key, oldest first
    blocked: Blocked | None = None  # by its price
    checked_at: float = 0


@dataclass
class Results:
    """Newest first."""

    judged: list[Judged] = field(default_factory=list)
    refusals: list[tuple[ClaimedRow, str]] = field(default_factory=list)
    waits: list[tuple[ClaimedRow, Wait]] = field(default_factory=list)


def is_late(
    symbol: str, direction: str, published_at: float, earlier: Sequence[Verdict], settings: Settings, now: float
) -> bool:
    """A new revision of a signal that was decided on time is not late."""
    return now > published_at + settings.late_minutes * 60 and not any(
        not each.late
        and (each.signal.symbol, each.signal.direction, each.signal.published_at)
        == (symbol, direction, int(published_at))
        for each in earlier
    )


def commit(db: Database, results: Results, settings: Settings) -> list[Verdict]:
    """What is no longer claimed is taken out of `results`."""
    with transaction(db):
        now, claimed = time.time(), queue.still_claimed(db)
        results.refusals = [(row, reason) for row, reason in results.refusals if row.id in claimed]
        results.waits = [(row, wait) for row, wait in results.waits if row.id in claimed]
        judged, results.judged = [each for each in results.judged if each.row.id in claimed], []
        for each in judged:
            # A post that is not read yet may be its cancel.
            if each.checked_at and posts.has_unread(db, each.row.values["channel"]):
                results.waits.append((each.row, Wait(None, now + 0.02)))
            else:
                results.judged.append(each)

        life.announce(db)  # the withdrawal of an old revision comes before the new one
        for row, reason in results.refusals:
            queue.refuse(db, row, reason)
            if now < row.queue_time + settings.fresh_minutes * 60:
                events.log_notice(db, f"row {row.id} of {row.values['channel']}", "refused", reason)
        stored = _store_verdicts(db, results.judged[::-1], settings, now)
        queue.postpone(db, [(wait.reason, wait.until, row.id) for row, wait in results.waits])
    return stored


def _store_verdicts(db: Database, batch: list[Judged], settings: Settings, now: float) -> list[Verdict]:
    """`batch` is oldest first, so that a bot reads it in the order of publication."""
    channels, plan = Channels(db), Plan(settings.exits, settings.move_stop)
    follow_ups = life.follow_ups_of(db, [each.row.signal_id for each in batch])
    model_hold = StoredHolds(db).active(reviews.SERVICE)
    stored = []
    for seq, each in enumerate(batch, next_seq(db, "history")):
        row, signal, audit = each.row, each.signal, each.audit
        if model_hold and audit.review == "waiting":
            audit.review_note = model_hold.reason
        verdict = Verdict(
            seq=seq,
            key=row.key or verdicts.new_key(db, row.id, row.name),
            revision=len(each.earlier) + 1,
            id=row.id,
            signal_id=row.signal_id,
            channel=row.values["channel"],
            message_id=row.values["message_id"],
            signal=signal,
            audit=audit,
            late=is_late(signal.symbol, signal.direction, signal.published_at, each.earlier, settings, now),
            decided_at=now,
            fresh_until=signal.published_at + settings.fresh_minutes * 60,
            current_stop=signal.stoploss,
            safe_leverage=signal.safe_leverage(audit.window.last_close),
            exits=channels[row.values["channel"]].plan(plan).exits(signal.targets),
            checked_at=each.checked_at,
        )
        if audit.action == "follow":
            _block(verdict, each, follow_ups[row.signal_id], channels[verdict.channel].trade)
        stored.append(verdict)
    verdicts.insert(db, stored)
    edited = inbox.apply_held_edits(db)  # their channel has edited them, so these verdicts only count for its score
    for verdict, each in zip(stored, batch, strict=True):
        if verdict.id not in edited:
            life.begin(db, verdict, each.earlier, now)
    return [verdict for verdict in stored if verdict.id not in edited]


def _block(verdict: Verdict, judged: Judged, follow_ups: list[FollowUp], is_traded: bool) -> None:
    for said in follow_ups:
        verdict.blocked = said.blocked(verdict.blocked)
        verdict.current_stop = said.moved_stop(verdict.signal, verdict.audit.window.last_close, verdict.current_stop)
    if not verdict.late:
        verdict.blocked = verdict.blocked or _hit_before(verdict.signal, judged.earlier) or judged.blocked
    verdict.blocked = verdict.blocked or (None if is_traded else "watch_only")


def _hit_before(signal: Signal, earlier: list[Verdict]) -> Blocked | None:
    """A price that was seen in the minute of publication is in no candle, so judging again would not find it.

    It has passed every level that is as near as the one that it hit, or nearer.
    """
    for each in earlier:
        old = each.signal
        if (old.symbol, old.side, old.published_at) == (signal.symbol, signal.side, int(signal.published_at)) and (
            (each.blocked == "stop_hit" and signal.side * (signal.stoploss - old.stoploss) >= 0)
            or (each.blocked == "target_hit" and signal.side * (signal.targets[0] - old.targets[0]) <= 0)
        ):
            return each.blocked
    return None
