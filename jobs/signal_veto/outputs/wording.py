"""Events as short messages that a trader can act on."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from signal_veto.domain.symbols import pair_of
from signal_veto.domain.text import clip, counted, plain, printable
from signal_veto.domain.verdict import WHY_WITHDRAWN, Event, Verdict

MAX_BODY = 1800  # characters: with its title, a message fits Discord's 2,000
MAX_IN_FULL = 3  # more events than this become a summary
_MAX_TARGETS = 6

# In the order of a summary. The first kinds may concern an open trade, so a summary leaves none of them out.
_ALWAYS_LISTED = ("CLOSE", "MOVE STOP", "WITHDRAWN", "DOWN", "RECOVERED")
_COUNTED = {"FOLLOW": "follow", "SKIP": "skip", "DO NOT TRADE": "blocked follow", "REFUSED": "refusal"}


class Message(NamedTuple):
    title: str  # services do not all escape it, so it holds no text of a channel's
    body: str


class _Item(NamedTuple):
    kind: str
    trade: str  # its pair and side, if it is about one
    brief: str
    details: Sequence[str] = ()

    @property
    def title(self) -> str:
        return f"{self.kind} {self.trade}".strip()

    @property
    def line(self) -> str:
        return f"{self.title}: {self.brief}"


def messages(events: Sequence[Event]) -> list[Message]:
    items = [_about_verdict(event, event.verdict) if event.verdict else _notice(event) for event in events]
    if len(items) == 1:
        return [Message(items[0].title, "\n".join(items[0].details or [items[0].brief]))]
    title = f"{len(items):,} updates"
    in_full = "\n\n".join("\n".join([item.title, *(item.details or [item.brief])]) for item in items)
    if len(items) <= MAX_IN_FULL and len(in_full) <= MAX_BODY:
        return [Message(title, in_full)]
    return [Message(title, body) for body in _summary(items)]


def clock(seconds: float) -> str:
    return time.strftime("%d %b %H:%M UTC", time.gmtime(seconds))


def _notice(event: Event) -> _Item:
    subject = _as_text(event.key, 120)
    return _Item(event.action.upper(), "", f"{subject[:1].upper()}{subject[1:]}: {_as_text(event.reason or '', 400)}")


def _about_verdict(event: Event, verdict: Verdict) -> _Item:
    trade = f"{pair_of(verdict.signal.symbol)} {verdict.signal.direction.upper()}"
    channel = _as_text(verdict.channel, 40)
    origin = f"From {channel}, {clock(verdict.signal.published_at)} (id {verdict.id})"

    def item(kind: str, brief: str, *details: str) -> _Item:
        return _Item(kind, trade, f"{brief} ({channel}, id {verdict.id})", [*details, origin])

    levels = _levels(verdict)
    if event.action == "move_stop":
        stop = plain(verdict.current_stop)
        return item("MOVE STOP", f"to {stop}", f"Move the stop to {stop}. If you are not in yet, stay out.", levels)
    if event.action == "follow":
        revised = ["These levels replace the earlier ones: it is the same trade."] if verdict.revision > 1 else []
        warnings = [f"Warning: {_as_text(text, 200)}" for text in verdict.audit.warnings[:3]]
        return item("FOLLOW", levels, levels, *revised, _why(verdict), *warnings)
    if event.reason == "closed":
        return item("CLOSE", "leave the whole trade", "If you are in this trade, leave all of it now.", levels)
    if event.reason not in WHY_WITHDRAWN:
        return item("SKIP", _why(verdict), _why(verdict), levels)
    why = WHY_WITHDRAWN[event.reason]
    if event.action == "skip":
        return item("DO NOT TRADE", why, f"It passes the rules, but {why}.", levels)
    return item("WITHDRAWN", why, f"Enter no more, and cancel any unfilled order: {why}.", levels)


def _levels(verdict: Verdict) -> str:
    signal = verdict.signal
    zone = dict.fromkeys(plain(edge) for edge in (signal.entry_from, signal.entry_to) if edge)
    targets = " / ".join(map(plain, signal.targets[:_MAX_TARGETS])) + " ..." * (len(signal.targets) > _MAX_TARGETS)
    levels = f"Entry {' - '.join(zone) or 'at market'}, targets {targets}, stop {plain(verdict.current_stop)}"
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


def _summary(items: Sequence[_Item]) -> Iterator[str]:
    """A follow is listed only if all fits one message: a later one would be sent after the follow was checked."""
    lines = [item.line for kind in _ALWAYS_LISTED for item in items if item.kind == kind]
    room = MAX_BODY - 200 - sum(len(line) + 1 for line in lines)
    left_out: Counter[str] = Counter()
    for kind, noun in _COUNTED.items():
        for item in (item for item in items if item.kind == kind):
            room -= len(item.line) + 1
            if room >= 0:
                lines.append(item.line)
            else:
                left_out[noun] += 1
    if left_out:
        counts = ", ".join(counted(number, noun) for noun, number in left_out.items())
        lines.append(f"Not listed: {counts}. They are in the database.")
    body = lines[0]
    for line in lines[1:]:
        if len(body) + len(line) >= MAX_BODY:
            yield body
            body = line
        else:
            body += f"\n{line}"
    yield body


def _as_text(text: str, length: int) -> str:
    """One line in which a zero-width space keeps chat apps from seeing a mention or a web address."""
    return re.sub(r"@|:(?=//)", "\\g<0>\u200b", clip(printable(text), length))
