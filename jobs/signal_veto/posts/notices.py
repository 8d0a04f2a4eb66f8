"""Telling a fresh signal from one that also says what became of it."""

from itertools import pairwise

from signal_veto.posts.kinds import LEVELS, PROSE_WORDS, Kind, Line, Token, kinds_of, split, unknown_words

_LABELS = {Kind.STOP, Kind.ENTRY, Kind.LEVERAGE}
_REPORTS = {Kind.RESULT, Kind.CLOSED}


def tells_a_result(lines: list[Line], targets: set[Token], first_price: int) -> bool:
    bulleted = []
    anew = [at + 1 for at, line in enumerate(lines) if line[-1].start < first_price and Kind.ANEW in kinds_of(line)]
    for line in lines[max(anew, default=0) :]:
        kinds = kinds_of(line)
        if line[0].start < first_price and any(map(_boasts, map(kinds_of, split(line, Kind.COMMA, Kind.PERIOD)))):
            return True
        if places := [index for index, token in enumerate(line) if token.kind is Kind.NUMBER and token in targets]:
            after = pairwise([*kinds[places[0] :], None])  # a tick before the next label is only its bullet
            if any(kind is Kind.TICK and following not in _LABELS for kind, following in after):
                return True
            bulleted.append(Kind.TICK in kinds[: places[0]] and "✅" in [token.shape for token in line])
        if (not places and _claims_a_gain(line, kinds)) or (not _REPORTS.isdisjoint(kinds) and _reports(line)):
            return True
    return any(bulleted) and not all(bulleted)


def _boasts(clause: list[Kind]) -> bool:
    """It takes two signs, as in "our long is on fire" or "still holding BTC long", unlike "BTC is on fire"."""
    is_result = Kind.RESULT in clause and {Kind.WORD, Kind.CONDITION, Kind.NOT}.isdisjoint(clause)
    is_held = clause[0] is Kind.HOLD and len(clause) < 5
    return clause.count(Kind.PAST) + (is_result or is_held) + (Kind.LONG in clause or Kind.SHORT in clause) > 1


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
        first = next((index for index, kind in enumerate(kinds) if kind in _REPORTS), -1)
        is_advice = Kind.CONDITION in kinds[:first] or (Kind.MOVE in kinds[first:] and Kind.NUMBER not in kinds)
        if first < 0 or is_advice or unknown_words(sentence) > PROSE_WORDS or unknown_words(line) > 3 * PROSE_WORDS:
            continue
        nearby = kinds[max(0, first - 3) : first + 4]
        if not unknown_words(sentence) or not {Kind.TARGET, Kind.STOP, Kind.GAIN, Kind.TICK}.isdisjoint(nearby):
            return True
    return False
