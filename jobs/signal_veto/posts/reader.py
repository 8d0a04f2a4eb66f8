"""Reading a signal from a post, by keywords and the order of its prices."""

from collections.abc import Sequence
from typing import Any

from signal_veto.domain.signal import MAX_NOTE_LENGTH, BadSignal
from signal_veto.domain.text import clip
from signal_veto.posts.coins import symbols_in
from signal_veto.posts.levels import COUNT, Levels, is_near, read_prices
from signal_veto.posts.leverage import leverage_in
from signal_veto.posts.notices import is_corrected, surely_a_result, tells_of_a_result
from signal_veto.posts.readings import Call, Reading, Refusal
from signal_veto.posts.sections import Line, Sections, sort_numbers
from signal_veto.posts.tokens import tokens_of


class NotASignal(Exception):
    """A result notice, an advert or chat."""


def read(text: str, is_reply: bool = False) -> Reading:
    """What the post is. `is_reply` lets a terse follow-up be read without a coin. Never raises."""
    try:
        found = read_post(text)
    except NotASignal:
        return None
    except BadSignal as cause:
        return Refusal(str(cause))
    found["targets"] = tuple(found["targets"])
    return Call(**found)


def read_post(text: str) -> dict[str, Any]:
    """The inbox columns of the post's signal, with its prices as typed. Raises NotASignal or BadSignal."""
    lines = _lines(text)
    sections = sort_numbers(lines)
    entry, targets, stops = _prices(sections)
    symbols = symbols_in(lines)
    kinds = {token.kind for line in lines for token in line}
    if not _looks_like_a_signal(kinds, entry, targets or sections.strays["above"][1:], stops) or not (
        len(symbols) == 1 or (targets and stops)
    ):
        raise NotASignal
    if tells_of_a_result(lines, sections, len(targets)):
        if not (targets and stops) or surely_a_result(lines, sections, len(targets)):
            raise NotASignal
        raise BadSignal("it may be a result notice or an update: a level is ticked, or said to be hit or closed")
    if is_corrected(text):
        raise BadSignal("a number in it is struck out")
    if len(symbols) != 1:
        raise BadSignal(f"it names several coins: {clip(', '.join(symbols), 80)}" if symbols else "it names no coin")
    if not stops:
        raise BadSignal("it gives no stop price")
    if not targets:
        raise BadSignal("it gives no target price")
    reading = read_prices(entry, targets, stops, entry_is_labelled=bool(sections.numbers["entry"]))
    _check_direction(lines, reading.direction)
    _check_strays(sections, reading, entry)
    return {
        "symbol": symbols[0],
        "direction": reading.direction,
        "entry_from": reading.entry[0] if reading.entry else None,
        "entry_to": reading.entry[-1] if reading.entry else None,
        "targets": list(reading.targets),
        "stoploss": reading.stop,
        "leverage": leverage_in(lines),
    }


def leverage_of(text: str) -> float | None:
    return leverage_in(_lines(text))


def _lines(text: str) -> list[Line]:
    if len(text) > MAX_NOTE_LENGTH:
        raise BadSignal(f"the post is longer than {MAX_NOTE_LENGTH:,} characters")
    return [tokens for line in text.splitlines() if (tokens := tokens_of(line))]


def _prices(sections: Sections) -> tuple[list[str], list[str], list[str]]:
    entry, targets = sections.under("entry"), sections.under("target") or sections.under("cue")
    # "Buy" and "Sell" give the entry first, and then the targets.
    for side in [name for name, numbers in sections.numbers.items() if name in ("buy", "sell") and numbers]:
        if not entry:
            entry = sections.numbers[side]
        elif not targets:
            targets = sections.numbers[side]
        else:
            sections.strays[""] += sections.numbers[side]
    if not targets and (count := sections.entries_beside_label):
        entry, targets = entry[:count], entry[count:]  # a list under the entry, with no label of its own
    entry = entry or sections.under("head") or sections.under("current")[:2]
    # An unknown label's few prices, above the stop and targets, are the entry if their order bears it out.
    is_whole = targets and sections.under("stop")
    if is_whole and not entry and "entry" not in sections.labels and len(sections.strays["above"]) < 4:
        entry = sections.strays["above"]
    # Averaging in widens a zone, but does not make one.
    return entry + sections.numbers["more"] if entry else [], targets, sections.under("stop")


def _looks_like_a_signal(kinds: set[str], entry: list[str], targets: list[str], stops: list[str]) -> bool:
    """Chat mentions a target or a stop. A signal has at least two of its three parts, or its side and a list."""
    has_side = bool(kinds & {"long", "short"})
    return (
        bool(entry) + bool(targets) + ("stop" in kinds) >= 2
        or (has_side and len(targets) > 1)
        or (has_side and bool(stops) and "target" in kinds)
    )


def _check_direction(lines: Sequence[Line], direction: str) -> None:
    kinds = [token.kind for line in lines for token in line]
    stated = next((kind for kind in kinds if kind in ("long", "short")), None)
    if not stated:
        stated = next(({"buy": "long", "sell": "short"}[kind] for kind in kinds if kind in ("buy", "sell")), direction)
    if stated != direction:
        raise BadSignal(f"it says {stated.upper()}, but its stop and targets are those of a {direction.upper()}")


def _check_strays(sections: Sections, reading: Levels, entry: list[str]) -> None:
    """A price that no label accounts for may be a target or an entry, so leaving it out could misread."""
    placed = (*(entry if reading.entry else ()), *reading.targets, reading.stop)
    in_prose = ("target", "stop") if reading.entry else ("target", "stop", "entry", "head", "")
    doubtful = [
        *sections.numbers["cue"],
        *sections.strays[""],
        *(n for label in in_prose for n in sections.in_prose[label]),
    ]
    if reading.entry:  # a count above it is such as "day 12" in a heading
        doubtful += [number for number in sections.strays["above"] if not COUNT.fullmatch(number)]
    else:
        doubtful += sections.strays["above"] + sections.numbers["aside"]
    for strays, reach in ((doubtful, 1.5), (sections.strays["targets"], 4)):  # a last target can be far off
        for stray in strays:
            if stray not in placed and any(is_near(stray, price, reach) for price in placed):
                raise BadSignal(f"it is not clear what the price {stray} is")
