"""Delivering: post verdicts to the webhook, in order and at least once."""

import time
from collections.abc import Callable

from signal_veto.domain.outage import Outage
from signal_veto.journal import Journal
from signal_veto.outputs.webhook import post
from signal_veto.store import outboxes
from signal_veto.store.database import Database
from signal_veto.store.holds import StoredHolds
from signal_veto.web import Web


def deliver(url: str, late_minutes: float, db: Database, journal: Journal, may_start: Callable[[], bool]) -> None:
    """To be called only while holding the webhook lock."""
    web, holds = Web(), StoredHolds(db)
    while may_start() and (verdict := outboxes.next_to_post(db, time.time(), late_minutes)):
        try:
            post(web, url, verdict)
        except Outage as outage:
            hold = holds.place(outboxes.WEBHOOK, Outage(f"the receiver at VETO_WEBHOOK_URL {outage}"))
            journal.trouble("webhook", f"{hold.reason}. Row {verdict['id']} is tried again, until it is late")
            return
        outboxes.mark_posted(db, verdict["seq"])
        holds.recovered(outboxes.WEBHOOK)
