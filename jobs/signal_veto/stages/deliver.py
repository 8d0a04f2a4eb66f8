"""Delivering: take the event log to one destination, in order within each key, and at least once."""

import time
from dataclasses import replace

from signal_veto.domain.outage import Outage, pause_after
from signal_veto.domain.text import counted
from signal_veto.domain.verdict import Event
from signal_veto.outputs.destination import Destination, Fate, Rejected
from signal_veto.outputs.phone import phones
from signal_veto.outputs.webhook import Webhook
from signal_veto.settings import Settings
from signal_veto.stages.stage import Stage, Tick
from signal_veto.store.database import Database, transaction
from signal_veto.store.deliveries import Deliveries
from signal_veto.store.holds import StoredHolds

_MAX_CONSIDERED = 500
_MAX_REJECTED_SECONDS = 86400


def destinations(settings: Settings) -> list[Destination]:
    webhook = [Webhook(settings.webhook_url, settings.late_minutes * 60)] if settings.webhook_url else []
    return [*webhook, *phones(settings)]


class Deliver(Stage):
    def __init__(self, tick: Tick, destination: Destination) -> None:
        super().__init__(tick)
        self.name, self._destination = destination.name, destination
        self._late_seconds = tick.settings.late_minutes * 60

    def is_due(self, db: Database, now: float) -> bool:
        return not StoredHolds(db).active(self.name) and self._deliveries(db).is_due(now)

    def warm_up(self, db: Database) -> None:
        self._destination.warm_up()

    def run(self, db: Database) -> None:
        deliveries = self._deliveries(db)
        gap = self._destination.gap_seconds  # what comes meanwhile joins the batch
        time.sleep(min(max(deliveries.sent_at() + gap - time.time(), 0), gap))
        now = time.time()
        with transaction(db):
            deliveries.read_log(now)
            events = self._next_events(deliveries, now)
            # Noted beforehand, so that a withdrawal is sent even if this tick dies before the answer comes.
            first_follows = [
                each.key for each in events if each.action == "follow" and not deliveries.has_sent_follow(each.key)
            ]
            deliveries.mark_follows(first_follows, sent=True)
        if not events:
            return
        try:
            self._destination.send(events)
        except Outage as outage:
            with transaction(db):
                if not outage.may_have_arrived:
                    deliveries.mark_follows(first_follows, sent=False)
                self._failed(deliveries, events, outage)
            if not isinstance(outage, Rejected):
                outage.args = (f"{self._destination.label} {outage}",)
                StoredHolds(db).place(self.name, outage)
        else:
            with transaction(db):
                deliveries.finish(events)
                deliveries.mark_sent(time.time())
                StoredHolds(db).recovered(self.name)

    def _deliveries(self, db: Database) -> Deliveries:
        return Deliveries(db, self.name, look_back=self._late_seconds)

    def _next_events(self, deliveries: Deliveries, now: float) -> list[Event]:
        """The next batch to send. Those before it that are not to be sent are cleared away."""
        batch: list[Event] = []
        too_old = []
        for event in deliveries.due(now, _MAX_CONSIDERED):
            fate = self._destination.fate(event, now, deliveries.has_sent_follow(event.key))
            if fate is Fate.PASS:
                deliveries.finish([event])
            elif fate is Fate.TOO_OLD:
                too_old.append(event)
            else:
                batch.append(replace(event, action="skip") if fate is Fate.SEND_AS_SKIP else event)
                if len(batch) == self._destination.batch_size:
                    break
        self._drop(deliveries, too_old, f"it became too old before {self._destination.label} took it")
        return batch

    def _failed(self, deliveries: Deliveries, events: list[Event], outage: Outage) -> None:
        now, failure = time.time(), f"{self._destination.label} {outage}"
        waited = now - events[0].at
        if isinstance(outage, Rejected):
            patience = self._late_seconds if outage.for_good else _MAX_REJECTED_SECONDS
            if waited > patience or all(map(deliveries.holds_up_a_follow, events)):
                self._drop(deliveries, events, failure)
                return
            deliveries.postpone(events, failure, now + pause_after(waited))
        else:  # the hold does the waiting, but events that may have caused a time-out go behind the others
            deliveries.postpone(events, failure, now if outage.may_have_arrived else 0)
        self.tick.journal.trouble(self.name, f"{failure}, so {_named(events)} will be tried again")

    def _drop(self, deliveries: Deliveries, events: list[Event], cause: str) -> None:
        for event in events:
            deliveries.drop(event, cause, time.time())
        if events:
            self.tick.journal.trouble(None, f"dropped {_named(events)}: {cause}")


def _named(events: list[Event]) -> str:
    names = ", ".join(f"the {event.action} of {event.key}" for event in events[:10])
    return names + (f" and {counted(len(events) - 10, 'other event')}" if len(events) > 10 else "")
