"""Hearing from the bots: tell what their notes say, and raise the alarm when one is silent or in trouble."""

import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from signal_veto.domain.text import counted, plain
from signal_veto.domain.times import iso
from signal_veto.errors import Failure
from signal_veto.freqtrade.folder import BotFolder
from signal_veto.freqtrade.notes import Heartbeat, Note
from signal_veto.home import Home
from signal_veto.stages.stage import Stage
from signal_veto.store import bots, events, trouble, verdicts
from signal_veto.store.database import Database, transaction

SILENT_SECONDS = 90  # it beats every five, and a restart takes up to thirty
TOPIC = "bot "  # how the topic of its trouble starts

_WHY_EXITED = {
    "target": "at a target",
    "stop": "at its stop",
    "closed": "because the signal was closed",
    "timeout": "since its time was up",
    "manual": "by your own order",
    "liquidation": "by liquidation",
    "emergency": "since its stop could not be placed",
}


class Bot(Stage):
    name = "bot"

    def is_due(self, db: Database, now: float) -> bool:
        has_notes = any(_unread(folder, place)[1] != place for folder, place in bots.places(db).items())
        return has_notes or any(self._changes(db, now))

    def run(self, db: Database) -> None:
        with transaction(db):
            for note in take_notes(db):
                _tell(db, note)
            begun, ended = self._changes(db, time.time())
            for topic, text in begun.items():
                trouble.report(db, topic, "the bot", text)
            for topic in ended:
                trouble.end(db, topic)

    def _changes(self, db: Database, now: float) -> tuple[dict[str, str], set[str]]:
        """The trouble that has begun, and the topics of that which has ended."""
        reported = {topic for topic in trouble.reported(db) if topic.startswith(TOPIC)}
        begun: dict[str, str] = {}
        ended = set(reported)
        for folder, place in bots.places(db).items():
            prefix, faults = f"{TOPIC}{folder}: ", faults_of(self.tick.home, folder, place, now)
            begun |= {prefix + name: text for name, text in faults.items() if prefix + name not in reported}
            # Only the bot itself can say that a position has its stop again.
            ended -= {topic for topic in reported if topic.startswith(prefix) and "unreadable" in faults}
            ended -= {prefix + name for name in faults}
        return begun, ended


def faults_of(home: Home, folder: Path, place: int, now: float) -> dict[str, str]:
    """What is wrong with one bot, each by a name that stays the same while it lasts. Notes are tried at `place`."""
    if not folder.is_dir():
        forget = home.command(f"freqtrade {shlex.quote(str(folder))} --forget")
        return {"unreadable": f"the bot's folder {folder} is gone. If that is as you want it, run: {forget}"}
    try:
        bot = BotFolder(folder)
        beat = bot.heartbeat()
        bot.notes(place)
    except Failure as failure:
        return {"unreadable": f"the bot cannot be heard: {failure}"}
    if not beat:
        return {}
    name = f"the {'dry-run' if beat.dry_run else 'live'} bot in {folder}"
    faults = {problem: f"{name} says that {problem}" for problem in beat.problems}
    if is_down(beat, now):
        state = "stopped" if beat.stopped else "silent"
        faults["silent"] = f"{name} has been {state} since {iso(beat.at)}, with {_at_stake(beat)}"
    return faults


def is_down(beat: Heartbeat, now: float) -> bool:
    return now - beat.at > SILENT_SECONDS and bool(beat.trades or not beat.stopped)


def _at_stake(beat: Heartbeat) -> str:
    if not beat.trades:
        return "no trade open"
    pairs = ", ".join(f"{trade.pair} {trade.direction.upper()}" for trade in beat.trades)
    return f"{counted(len(beat.trades), 'trade')} open ({pairs}). No target or close is taken until it runs"


def take_notes(db: Database) -> Iterator[Note]:
    """Store each note that is new, and yield it. Call inside a transaction."""
    for folder, place in bots.places(db).items():
        notes, next_place = _unread(folder, place)
        yield from (note for note in notes if bots.add_note(db, note._asdict()))
        bots.set_place(db, folder, next_place)


def _unread(folder: Path, place: int) -> tuple[list[Note], int]:
    try:
        return BotFolder(folder).notes(place)
    except Failure:  # it is among the bot's faults
        return [], place


def _tell(db: Database, note: Note) -> None:
    lines = [describe(note)]
    if time.time() - note.at > SILENT_SECONDS:
        lines.append(f"This was at {iso(note.at)}.")
    for verdict in verdicts.of_key(db, note.key)[-1:]:
        lines.append(f"From {verdict.channel} (id {verdict.id})")
    events.log_notice(db, trade_of(note), "check" if note.kind == "alarm" else note.kind, "\n".join(lines))


def trade_of(note: Note) -> str:
    return f"{note.pair} {note.direction.upper()}"


def describe(note: Note) -> str:
    """In sentences, for the phone and for `show`."""
    coins = f"{figure(note.amount)} {note.pair.partition('/')[0]}"
    if note.kind == "entered":
        size = f"{coins} ({note.amount * note.price:,.0f} USDT, {figure(note.leverage)}x)"
        text = f"Price {figure(note.price)}, size {size}, stop {figure(note.stop)}."
    elif note.kind == "exited":
        why = _WHY_EXITED.get(note.reason, f"({note.reason})")
        text = f"{note.result:+,.2f} USDT: {note.share:.0%} of the trade left {why}, {coins} at {figure(note.price)}. "
        text += "The rest goes on." if note.total is None else f"The whole trade made {note.total:+,.2f} USDT."
    else:
        text = f"{'Not entered, since' if note.kind == 'not_entered' else 'The bot says that'} {note.reason}."
    return f"{text} This is a dry run." if note.dry_run else text


def figure(number: float) -> str:
    return plain(float(f"{number:.8g}"))
