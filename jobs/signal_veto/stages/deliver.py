"""Delivering: take the event log to one destination, in order within each key, and at least once."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from signal_veto.domain.outage import Outage, pause_after
from signal_veto.domain.text import counted
from signal_veto.domain.verdict import Event
from signal_veto.outputs.destination import Destination, Fate, Rejected
from signal_veto.stages.stage import Stage, Tick
from signal_veto.store.database import Database, transaction
from signal_veto.store.holds import StoredHolds
from signal_veto.store.outbox import Outbox

_RUN_SECONDS = 1
_MAX_CLEARED = 500  # in one transaction
_MAX_REJECTED_SECONDS = 86400


class Deliver(Stage):
    def __init__(self, tick: Tick, destination: Destination) -> None:
        super().__init__(tick)
        self.name, self._destination = destination.name, destination
        self._late_seconds = tick.settings.late_minutes * 60

    def is_due(self, db: Database, now: float) -> bool:
        if hold := StoredHolds(db).active(self.name):  # another event failed, but a close is worth a try of its own
            return not hold.ban and self._outbox(db).has_new_order(now)
        return self._outbox(db).is_due(now)

    def warm_up(self, db: Database) -> None:
        self._destination.warm_up()

    def run(self, db: Database) -> None:
        stop_at = time.monotonic() + _RUN_SECONDS
        while time.monotonic() < stop_at and self.is_due(db, time.time()):
            self._send_once(db)

    def _send_once(self, db: Database) -> None:
        outbox, limit = self._outbox(db), self._destination.rate_limit
        pace = outbox.pace()
        time.sleep(limit.wait(*pace, time.time()))  # what comes meanwhile joins the batch
        with transaction(db):
            batch = self._next_batch(outbox, time.time())
            # Noted beforehand, so that a withdrawal is sent even if this tick dies before the answer comes.
            first_follows = [each for each in batch if each.action == "follow" and not outbox.has_follow(each.key)]
            outbox.mark_follows(first_follows, may_have_arrived=True)
        if not batch:
            return
        outage = self._try_to_send(batch)
        now = time.time()
        with transaction(db):
            outbox.record_pace(now, limit.rested_after(*pace, now))
            if not outage:
                outbox.finish(batch, now)
                StoredHolds(db).lift(self.name)
                return
            outbox.mark_follows(first_follows, may_have_arrived=outage.may_have_arrived)
            self._failed(outbox, batch, outage, now)
        if not isinstance(outage, Rejected):
            StoredHolds(db).place(self.name, outage)

    def _outbox(self, db: Database) -> Outbox:
        return Outbox(db, self.name, self._late_seconds, self._destination.split_from)

    def _next_batch(self, outbox: Outbox, now: float) -> Sequence[Event]:
        """The events before it that are not to be sent are cleared away."""
        destination = self._destination
        outbox.read_log(now)
        cleared = 0
        too_old: list[Event] = []
        cause = f"it became too old before {destination.label} took it"
        batch: Sequence[Event] = []
        while not batch and cleared < _MAX_CLEARED and (due := outbox.due(now, destination.batch_size)):
            by_fate: dict[Fate, list[Event]] = {fate: [] for fate in Fate}
            for event in due:
                by_fate[destination.fate(event, now, outbox.has_follow(event.key))].append(event)
            outbox.finish(by_fate[Fate.PASS], now)
            outbox.drop(by_fate[Fate.TOO_OLD], cause, now)
            too_old += by_fate[Fate.TOO_OLD]
            sendable = by_fate[Fate.SEND] + [replace(event, action="skip") for event in by_fate[Fate.SEND_AS_SKIP]]
            cleared += len(due) - len(sendable)
            if len(sendable) == len(due):  # or else the next events of the cleared keys may join them
                batch = destination.first_batch(sendable)
        self._report_dropped(too_old, cause)
        return batch

    def _try_to_send(self, batch: Sequence[Event]) -> Outage | None:
        try:
            self._destination.send(batch)
        except Outage as outage:
            outage.args = (f"{self._destination.label} {outage}",)
            return outage
        return None

    def _failed(self, outbox: Outbox, batch: Sequence[Event], outage: Outage, now: float) -> None:
        if isinstance(outage, Rejected):
            waited = now - batch[0].at
            if waited > self._patience(batch, outage) or all(map(outbox.is_overtaken, batch)):
                outbox.drop(batch, str(outage), now)
                self._report_dropped(batch, str(outage))
                return
            due_at = now + pause_after(waited)
        else:  # the hold does the waiting, but events that may have caused a time-out go behind the others
            due_at = now if outage.may_have_arrived else 0
        outbox.postpone(batch, str(outage), due_at)
        self.tick.journal.trouble(self.name, f"{outage}, so {_named(batch)} will be tried again")

    def _patience(self, batch: Sequence[Event], rejection: Rejected) -> float:
        """How old rejected events may grow before they are dropped."""
        if rejection.for_good:
            return self._late_seconds
        guards_a_trade = any(event.action == "move_stop" or event.reason == "closed" for event in batch)
        return math.inf if guards_a_trade else _MAX_REJECTED_SECONDS

    def _report_dropped(self, events: Sequence[Event], cause: str) -> None:
        if events:
            self.tick.journal.trouble(None, f"dropped {_named(events)}: {cause}")


def _named(events: Sequence[Event]) -> str:
    names = ", ".join(f"the {event.action} of {event.key}" for event in events[:10])
    return names + (f" and {counted(len(events) - 10, 'other event')}" if len(events) > 10 else "")
