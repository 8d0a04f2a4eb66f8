"""Telling a fresh signal from one that also says what became of it."""

from itertools import pairwise

from signal_veto.posts.kinds import LEVELS, PROSE_WORDS, Kind, Line, Token, kinds_of, split, unknown_words

_LABELS = {Kind.STOP, Kind.ENTRY, Kind.LEVERAGE}
_REPORTS = {Kind.RESULT, Kind.CLOSED}


def tells_a_result(lines: list[Line], targets: set[Token]) -> bool:
    bulleted = []
    for line in lines:
        kinds = kinds_of(line)
        if places := [index for index, token in enumerate(line) if token.kind is Kind.NUMBER and token in targets]:
            if _is_ticked(kinds[places[0] :]):
                return True
            bulleted.append(Kind.TICK in kinds[: places[0]] and "✅" in [token.shape for token in line])
        if (not places and _claims_a_gain(line, kinds)) or (not _REPORTS.isdisjoint(kinds) and _reports(line)):
            return True
    return any(bulleted) and not all(bulleted)


def _is_ticked(kinds: list[Kind]) -> bool:
    """A tick that stands before the next label is only its bullet."""
    return any(kind is Kind.TICK and following not in _LABELS for kind, following in pairwise([*kinds, None]))


def _claims_a_gain(line: Line, kinds: list[Kind]) -> bool:
    """As "Profit: 40%" does, or "Lucro: +40%" in a language that is not known."""
    if Kind.PERCENT not in kinds or not {Kind.RANGE, Kind.CONDITION, Kind.PROSPECT, Kind.TARGET}.isdisjoint(kinds):
        return False
    if any(one.shape[0] == "+" and other.kind is Kind.GAIN for one, other in pairwise(line)):
        return True
    if Kind.NUMBER in kinds or not LEVELS.isdisjoint(kinds):
        return False
    words = unknown_words(line)
    return (Kind.GAIN in kinds and not words) or (words < 3 and any(token.shape[0] == "+" for token in line))


def _reports(line: Line) -> bool:
    """Unlike "once TP1 is hit" and "TP1 hit, move the stop", which are advice, and "reached weekly demand"."""
    for sentence in split(line, Kind.PERIOD):
        kinds = kinds_of(sentence)
        first = next((index for index, kind in enumerate(kinds) if kind in _REPORTS), None)
        if (
            first is None
            or Kind.CONDITION in kinds[:first]
            or (Kind.MOVE in kinds[first:] and Kind.NUMBER not in kinds)
        ):
            continue
        nearby = kinds[max(0, first - 3) : first + 4]
        if unknown_words(sentence) > PROSE_WORDS or unknown_words(line) > 3 * PROSE_WORDS:
            continue
        if not unknown_words(sentence) or not {Kind.TARGET, Kind.STOP, Kind.GAIN, Kind.TICK}.isdisjoint(nearby):
            return True
    return False
