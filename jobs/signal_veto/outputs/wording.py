"""Events as short messages that a trader can act on."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from signal_veto.domain.symbols import pair_of
from signal_veto.domain.text import clip, counted, plain, printable
from signal_veto.domain.verdict import WHY_WITHDRAWN, Event, Verdict

MAX_BODY = 1800  # characters: with its title, a message fits Discord's 2,000
MAX_IN_FULL = 3  # more events than this become a summary
_ROOM_FOR_COUNTS = 200
_NOTICE_START, _NOTICE_END = 500, 900  # characters that a long notice keeps
_MAX_TARGETS = 6

# In the order of a summary. The first kinds may concern an open trade, so a summary leaves none of them out.
_FROM_THE_BOT = ("ENTERED", "EXITED", "NOT ENTERED")
_ALWAYS_LISTED = ("CLOSE", "MOVE STOP", "CHECK", "WITHDRAWN", "DOWN", "RECOVERED", *_FROM_THE_BOT)
_COUNTED = {
    "FOLLOW": "follow",
    "WATCHING": "watched signal",
    "SKIP": "skip",
    "DO NOT TRADE": "blocked follow",
    "REFUSED": "refusal",
}
_KINDS = (*_ALWAYS_LISTED, *_COUNTED)


class Message(NamedTuple):
    title: str  # services do not all escape it, so it holds no text of a channel's
    body: str


class _Item(NamedTuple):
    event: Event
    kind: str
    trade: str  # its pair and side, if it is about one
    brief: str
    in_full: str

    @property
    def title(self) -> str:
        return f"{self.kind} {self.trade}".strip()

    @property
    def line(self) -> str:
        return f"{self.title}: {self.brief}".replace("\n", "\n> ")  # so that no line of a post passes for an item


def next_message(events: Sequence[Event]) -> tuple[Message, list[Event]]:
    """One message, and the events that it tells of. The others did not fit, and need another."""
    items = [_about_verdict(event, event.verdict) if event.verdict else _notice(event) for event in events]
    if len(items) == 1:
        return Message(items[0].title, items[0].in_full), list(events)
    body = "\n\n".join(f"{item.title}\n{item.in_full}" for item in items)
    if len(items) > MAX_IN_FULL or len(body) > MAX_BODY:
        body, items = _summary(items)
    if len(items) == 1:
        return next_message([items[0].event])
    return Message(f"{len(items):,} updates", body), [item.event for item in items]


def _summary(items: list[_Item]) -> tuple[str, list[_Item]]:
    """A line for each item, the most urgent first, and the items that it covers."""
    ordered = sorted(items, key=lambda item: _KINDS.index(item.kind))
    lines: list[str] = []
    room = MAX_BODY - _ROOM_FOR_COUNTS
    for item in ordered:
        room -= len(item.line) + 1
        if room < 0 and lines:
            break
        lines.append(item.line)
    listed, rest = ordered[: len(lines)], ordered[len(lines) :]
    if not rest or rest[0].kind in _ALWAYS_LISTED:
        return "\n".join(lines), listed
    left_out = Counter(_COUNTED[item.kind] for item in rest)
    counts = ", ".join(counted(number, noun) for noun, number in left_out.items())
    return "\n".join([*lines, f"Not listed: {counts}. They are in the database."]), ordered


def _notice(event: Event) -> _Item:
    kind, subject = event.action.upper().replace("_", " "), _as_text(event.key, 120)
    text = _with_both_ends("\n".join(map(_defused, (event.reason or "").splitlines())))
    if kind in _FROM_THE_BOT:  # its subject is a pair and a side
        return _Item(event, kind, subject, text, _capitalized(text))
    text = f"{_capitalized(subject)}: {text}"
    return _Item(event, kind, "", text, text)


def _about_verdict(event: Event, verdict: Verdict) -> _Item:
    trade = f"{pair_of(verdict.signal.symbol)} {verdict.signal.direction.upper()}"
    channel = _as_text(verdict.channel, 40)
    published = time.strftime("%d %b %H:%M UTC", time.gmtime(verdict.signal.published_at))
    origin = f"From {channel}, {published} (id {verdict.id})"

    def item(kind: str, brief: str, *details: str) -> _Item:
        return _Item(event, kind, trade, f"{brief} ({channel}, id {verdict.id})", "\n".join([*details, origin]))

    stop = plain(event.stop or verdict.current_stop)
    levels = _levels(verdict, stop)
    if event.action == "move_stop":
        # After an edit that can still be entered, a FOLLOW comes next.
        stay_out = " If you are not in yet, stay out." if verdict.blocked or verdict.withdrawn_at else ""
        return item("MOVE STOP", f"to {stop}", f"Move the stop to {stop}.{stay_out}", levels)
    if event.action == "follow":
        revised = ["These levels replace the earlier ones: it is the same trade."] if verdict.revision > 1 else []
        warnings = [f"Warning: {_as_text(text, 200)}" for text in verdict.audit.warnings[:3]]
        return item("FOLLOW", levels, levels, *revised, _why(verdict), *warnings)
    if event.reason == "closed":
        return item("CLOSE", "leave the whole trade", "If you are in this trade, leave all of it now.", levels)
    if event.reason not in WHY_WITHDRAWN:
        return item("SKIP", _why(verdict), _why(verdict), levels)
    why = WHY_WITHDRAWN[event.reason]
    if event.action == "skip" and event.reason == "watch_only":
        return item("WATCHING", levels, f"It passes the rules, and {why}.", levels)
    if event.action == "skip":
        return item("DO NOT TRADE", why, f"It passes the rules, but {why}.", levels)
    return item("WITHDRAWN", why, f"Enter no more, and cancel any unfilled order: {why}.", levels)


def _levels(verdict: Verdict, stop: str) -> str:
    signal = verdict.signal
    zone = dict.fromkeys(plain(edge) for edge in (signal.entry_from, signal.entry_to) if edge)
    targets = " / ".join(map(plain, signal.targets[:_MAX_TARGETS])) + " ..." * (len(signal.targets) > _MAX_TARGETS)
    levels = f"Entry {' - '.join(zone) or 'at market'}, targets {targets}, stop {stop}"
    if signal.leverage and verdict.safe_leverage < signal.leverage:
        return f"{levels}, at most {verdict.safe_leverage}x (posted: {plain(signal.leverage)}x)"
    return f"{levels}, {verdict.safe_leverage}x" if signal.leverage else levels


def _why(verdict: Verdict) -> str:
    check = verdict.audit.checks[verdict.signal.direction]
    limit = f"{plain(check.threshold)}%"
    if verdict.signal.direction == "long":
        market = "is falling" if check.fails else "is not falling hard"
        return f"The coin {market}: it moved {check.shown}% in 24 hours, and the limit is {limit}."
    market = "asleep" if check.fails else "awake"
    return f"The coin is {market}: it ranges {check.shown}% a minute, and a SHORT needs {limit}."


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _with_both_ends(text: str) -> str:
    """A long notice loses its middle, since it ends with what to do."""
    if len(text) <= _NOTICE_START + _NOTICE_END:
        return text
    return f"{text[:_NOTICE_START]} ... {text[-_NOTICE_END:]}"


def _as_text(text: str, length: int) -> str:
    return clip(_defused(text), length)


def _defused(text: str) -> str:
    """One line in which a zero-width space keeps chat apps from seeing a mention or a web address."""
    return re.sub(r"@|:(?=//)", "\\g<0>\u200b", printable(text))
