"""How bad the trouble on record is, with what else the tables show. `status`, alarms and the heartbeat go by it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from signal_veto import faults
from signal_veto.domain.text import counted
from signal_veto.domain.times import duration
from signal_veto.home import Home
from signal_veto.journal import stage_topic
from signal_veto.outputs import destinations
from signal_veto.outputs.webhook import WEBHOOK
from signal_veto.settings import SOURCES, Settings
from signal_veto.store import health, outbox, reviews, subscriptions, trouble
from signal_veto.store.database import Database
from signal_veto.store.outbox import Failures
from signal_veto.store.trouble import Trouble

DEAD_SECONDS = 5 * 60
STUCK_SECONDS = 10 * 60
DROPPED_SECONDS = 3600  # how long a lost event fails `status`
HEARTBEAT = "heartbeat"
CANDLES = "candles"
_LAPSE_SECONDS = 120  # a source's hold that ran out longer ago than this is history: nothing needs that source
_HARMLESS_FAULTS = {stage_topic(name) for name in ("dump", "review", "replay")}  # verdicts reach the user without them


class Problem(NamedTuple):
    topic: str
    kind: Literal[trouble.Kind, "cron", "delivery", "candles", "withheld"]
    text: str
    since: float
    fails: bool  # it makes `status` exit with 1, and stops the heartbeat
    subject: str | None = None  # what an alarm calls it, if it is for the alarm stage to tell


@dataclass
class Checkup:
    problems: list[Problem] = field(default_factory=list)
    outages: list[Trouble] = field(default_factory=list)
    unproven: set[str] = field(default_factory=set)  # topics that failed, and have not been seen to work since

    @property
    def passes(self) -> bool:
        return not any(problem.fails for problem in self.problems)


def why_dead(home: Home, now: float) -> str | None:
    last_tick = home.last_tick()
    if last_tick is None:
        return "no tick has ever run"
    return f"no tick has run for {duration(now - last_tick)}" if now - last_tick > DEAD_SECONDS else None


def check_up(home: Home, settings: Settings, db: Database, now: float) -> Checkup:
    found = Checkup()
    for each in trouble.standing(db, "urgent"):
        found.problems.append(Problem(each.topic, "urgent", each.reason, each.since, True, each.subject))
    if dead := why_dead(home, now):
        found.problems.append(Problem("cron", "cron", f"{dead}; see why with: {home.command('doctor')}", now, True))
    for fault in faults.standing(home, db):
        is_lasting = now - fault.since > STUCK_SECONDS
        fails = fault.topic == faults.DISK or (is_lasting and fault.topic not in _HARMLESS_FAULTS)
        found.problems.append(Problem(fault.topic, "fault", fault.reason, fault.since, fails))
        found.unproven.add(fault.topic)
    labels = {each.name: "the webhook" if each.name == WEBHOOK else each.label for each in destinations(settings)}
    _services(found, db, settings, labels, now)
    found.problems += _deliveries(db, labels, {outage.topic for outage in found.outages}, now)
    _candles(found, db, now)
    for posts in subscriptions.withheld(db, now):  # the phone gets a CHECK for each, so they need no alarm
        found.problems.append(Problem(f"withheld {posts.name}", "withheld", str(posts), posts.since, True))
    return found


def _services(found: Checkup, db: Database, settings: Settings, labels: dict[str, str], now: float) -> None:
    """A service is down from its first failure until it next works."""
    subjects = labels | ({reviews.SERVICE: "the model"} if settings.reviews_on else {})
    subjects |= {HEARTBEAT: "the heartbeat"} if settings.heartbeat_url else {}
    subjects |= {subscriptions.SERVICE: "the Telegram feed"}
    subjects |= {each.service: f"the Telegram channel {each.name}" for each in subscriptions.every(db)}
    for outage in trouble.standing(db, "outage"):
        if subject := subjects.get(outage.topic):
            found.unproven.add(outage.topic)
            if outage.until:  # `retry` wipes the slate
                fails = outage.topic not in (reviews.SERVICE, HEARTBEAT) and now - outage.since > STUCK_SECONDS
                found.problems.append(Problem(outage.topic, "outage", outage.reason, outage.since, fails, subject))
                found.outages.append(outage)
        elif _is_source(outage) and outage.until > now - _LAPSE_SECONDS:
            found.outages.append(outage)


def _deliveries(db: Database, labels: dict[str, str], down: set[str], now: float) -> Iterator[Problem]:
    for name, subject in labels.items():
        if name not in down and (first := outbox.failing(db, name)):
            text = f"{_named(first)} cannot be delivered: {first.cause}"
            yield Problem(name, "delivery", text, first.at, now - first.at > STUCK_SECONDS, subject)
        if last := outbox.dropped(db, name, now - DROPPED_SECONDS):
            yield Problem(name, "delivery", f"dropped {_named(last)}: {last.cause}", last.at, fails=True)


def _candles(found: Checkup, db: Database, now: float) -> None:
    """A source that is down is worth an alarm only while a signal waits for it: another may stand in."""
    down = list(filter(_is_source, found.outages))
    causes = "; ".join(dict.fromkeys(outage.reason for outage in down))
    down_since = min((outage.since for outage in down), default=now)
    oldest, unseen = health.oldest_waiting(db), health.unseen_prices(db, now)
    problems = []
    is_stuck = oldest is not None and now - oldest["queued_at"] > STUCK_SECONDS
    if oldest and (is_stuck or (down and oldest["error"])):
        waited, why = duration(now - oldest["queued_at"]), oldest["error"] or "no tick has reached it yet"
        text = f"row {oldest['id']} has {'been stuck' if is_stuck else 'waited'} for {waited}: {why}"
        since = max(oldest["queued_at"], down_since) if down else oldest["queued_at"]
        problems.append(Problem(CANDLES, "candles", text, since, is_stuck, CANDLES if oldest["error"] else None))
    if unseen:
        text = f"the price of {counted(unseen['count'], 'follow')} cannot be seen" + (f": {causes}" if down else "")
        problems.append(Problem(CANDLES, "candles", text, unseen["since"], False, CANDLES))
    if down and not problems:
        problems.append(Problem(CANDLES, "candles", causes, down_since, fails=False))
    if unseen or (oldest and oldest["error"]):
        found.unproven.add(CANDLES)
    found.problems += problems


def _is_source(outage: Trouble) -> bool:
    return outage.topic.startswith(SOURCES)


def _named(failures: Failures) -> str:
    others = failures.events - 1
    return f"the {failures.action} of {failures.key}" + (f" and {counted(others, 'other')}" if others else "")
