"""The alarms that stand. Raise and clear each inside a transaction."""

from typing import NamedTuple

from signal_veto.store import events
from signal_veto.store.database import Database


class StandingAlarm(NamedTuple):
    topic: str
    subject: str
    since: float


def standing(db: Database) -> list[StandingAlarm]:
    return [StandingAlarm(*row) for row in db.execute("SELECT topic, subject, since FROM alarms")]


def sound(db: Database, alarm: StandingAlarm, text: str) -> None:
    db.execute("INSERT INTO alarms VALUES (?, ?, ?)", alarm)
    events.log_notice(db, alarm.subject, "down", text)


def clear(db: Database, alarm: StandingAlarm, text: str) -> None:
    db.execute("DELETE FROM alarms WHERE topic = ?", [alarm.topic])
    events.log_notice(db, alarm.subject, "recovered", text)
