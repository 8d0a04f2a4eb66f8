"""Reviewing: have the model write the audit of each verdict that waits for it."""

import time
from collections.abc import Callable
from sqlite3 import Row

from signal_veto.domain.audit import Audit
from signal_veto.domain.outage import Outage
from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.market.source import Source
from signal_veto.market.sources import configured_sources
from signal_veto.market.windows import NoWindow, window_of
from signal_veto.review.attempts import review
from signal_veto.review.conversation import Facts, conversation
from signal_veto.review.model import Model
from signal_veto.settings import Settings
from signal_veto.store import reviews
from signal_veto.store.database import Database
from signal_veto.store.holds import StoredHolds
from signal_veto.store.verdicts import signal_of

_CANDLES_PAUSE_SECONDS = 110


def review_waiting(
    home: Home, settings: Settings, db: Database, journal: Journal, may_start: Callable[[], bool]
) -> None:
    """To be called only while holding the review lock."""
    holds = StoredHolds(db)
    sources = configured_sources(home, settings, holds, background=True)
    try:
        model = Model(settings)
        while may_start() and (verdict := reviews.next_due(db, time.time())):
            # It goes behind those not yet tried, in case it is this one that fails.
            reviews.set_due(db, verdict["seq"], time.time())
            try:
                _review_one(model, settings, db, journal, verdict, sources)
                holds.recovered(reviews.SERVICE)
            except NoWindow as cause:
                reviews.set_due(db, verdict["seq"], time.time() + _CANDLES_PAUSE_SECONDS)
                reviews.explain_wait(db, f"the review needs its candles again: {cause}", verdict["seq"])
                journal.trouble("review candles", f"the review of row {verdict['id']} waits for candles: {cause}")
    except Outage as outage:
        holds.place(reviews.SERVICE, outage)
        reviews.explain_wait(db, str(outage))
        journal.trouble("ollama", f"verdicts stand, but their reviews wait: {outage}")


def _review_one(
    model: Model, settings: Settings, db: Database, journal: Journal, verdict: Row, sources: list[Source]
) -> None:
    audit = Audit.model_validate_json(verdict["audit"]).without_note()
    window = window_of(sources, verdict["symbol"], audit)
    facts = Facts.of(verdict["direction"], audit)
    messages = conversation(signal_of(verdict), window, facts)
    result = review(model, messages, facts, settings.redact)
    audit.model_action = result.first_action
    if result.accepted:
        audit = audit.model_copy(update=result.accepted.model_dump(exclude={"action"}))
        audit.author, audit.review = settings.model, "accepted"
    else:
        audit.review, audit.review_note = "rejected", "; ".join(result.attempts[-1]["rejected_because"])
    transcript = {"model": settings.model, "conversation": messages, "attempts": result.attempts}
    disagreed = result.first_action not in (None, verdict["action"])
    if reviews.finish(db, verdict["seq"], audit, disagreed, transcript):
        journal.note(f"row {verdict['id']}: the review by {settings.model} is {audit.review}")
