"""Whether a clause with a word for "close" orders one. It does, unless something qualifies it."""

import re
from enum import Enum, auto
from itertools import dropwhile, takewhile

from signal_veto.posts.clauses import Clause, Sentence
from signal_veto.posts.kinds import CLOSES, HEDGES, ORDINALS, SIDES, Kind, Line, Token

_TRADES = {Kind.TRADE, Kind.TRADES, Kind.REST, Kind.LONG, Kind.SHORT}
_UPKEEP = (Kind.PART, Kind.MOVE, Kind.PROTECT, Kind.TIGHTEN)  # of a trade that goes on
_PICKS = (Kind.PAST, Kind.LEVERAGE, Kind.OR, Kind.NOT, Kind.MORE, Kind.RATIO, Kind.INDEX, *ORDINALS)
_OUTCOMES = {Kind.GAIN, Kind.LOSS}
_NEXT_TRADE = (*SIDES, Kind.ENTRY, Kind.PLACE)  # "if it dips, we buy again"
_BREAK = re.compile(r"[^\w\s'\"*`/%$#+]")  # a dash, a colon or an emoji


class Close(Enum):
    CERTAIN = auto()
    DOUBTFUL = auto()
    PARTIAL = auto()  # or planned for a target
    REPORTED = auto()  # a level did it, or it is no trade that closed


def close_in(clause: Clause, sentences: list[Sentence]) -> Close:
    verb = clause.find(*CLOSES)
    is_passive = clause.kinds[verb] is Kind.CLOSED and not _names_the_trade(clause, clause.tokens[verb + 1 :][:2])
    others = [each for sentence in sentences for each in sentence]
    if Kind.CANDLE in clause.kinds[max(0, verb - 1) : verb + 3]:
        return Close.REPORTED
    if clause.has(Kind.PART, Kind.RANGE) or _has_a_share(clause, verb):
        return Close.PARTIAL
    is_of_another = _has_another_subject(clause, verb) or _has_another_object(clause, verb)
    if (is_of_another and clause.kinds[verb] is Kind.CLOSED) or (is_passive and any(map(_reports_a_level, others))):
        return Close.REPORTED
    if Kind.TARGET in clause.kinds[verb:]:
        return Close.PARTIAL if clause.kinds[verb] is Kind.CLOSE else Close.REPORTED
    if is_of_another or _is_hedged(clause) or _is_for_later(clause, verb) or _is_qualified_nearby(clause, sentences):
        return Close.DOUBTFUL
    return Close.DOUBTFUL if any(_keeps_it_open(each, clause) for each in others) else Close.CERTAIN


def _reports_a_level(clause: Clause) -> bool:
    return clause.has(Kind.TARGET, Kind.STOP, Kind.BREAKEVEN) or clause.is_stopped_out


def _names_the_trade(clause: Clause, tokens: Line) -> bool:
    return any(token.kind in _TRADES or token in clause.coins for token in tokens)


def _has_another_subject(clause: Clause, verb: int) -> bool:
    """As in "the gate is closing" and "too early to close", but not "weak chart - close"."""
    before = [token for token in clause.tokens[:verb] if token in clause.unknown or token.kind is Kind.JARGON]
    return bool(before) and not _BREAK.search(clause.text, before[-1].end, clause.tokens[verb].start)


def _has_another_object(clause: Clause, verb: int) -> bool:
    """As in "close the gap" and "exit strategy", but not "close the damn trade" or "вышел в мелкий плюс"."""
    after = [token for token in clause.tokens[verb + 1 :] if token.kind not in (Kind.FILLER, Kind.ALL)]
    after = list(dropwhile(lambda token: token.kind is Kind.JARGON, after))
    if not after or (after[0] not in clause.unknown and after[0].kind is not Kind.ASIDE):
        return False
    is_apart = _BREAK.search(clause.text, clause.tokens[verb].end, after[0].start)
    at = clause.tokens.index(after[0])
    is_an_outcome = at > verb + 1 and not _OUTCOMES.isdisjoint(clause.kinds[at + 1 : at + 2])
    picks_some = clause.kinds[at + 1 : at + 2] == [Kind.TRADES] and not clause.has(Kind.ALL)  # "the losing trades"
    return picks_some or not (is_apart or is_an_outcome or _names_the_trade(clause, after[1:2]))


def _is_hedged(clause: Clause) -> bool:
    """It leaves a choice, picks one of several entries, or recalls a close that may be of an older trade."""
    is_now = clause.has(Kind.MARKET, Kind.HERE)
    picks_an_entry = any(
        one is Kind.ENTRY
        and other in (Kind.NUMBER, Kind.MARKET, Kind.PLACE)
        and clause.kinds[index - 1] not in (Kind.AT, Kind.ALL)
        for index, (one, other) in enumerate(zip(clause.kinds, clause.kinds[1:], strict=False))
    )
    return picks_an_entry or clause.has(Kind.MAYBE, Kind.WHOEVER, *_PICKS) or (clause.has(Kind.WILL) and not is_now)


def _is_for_later(clause: Clause, verb: int) -> bool:
    """A price, place or time, as in "close at 0.55" or "on a bounce". Beside "now" or "closed", it says where it is."""
    is_now = clause.has(Kind.MARKET, Kind.HERE)
    is_done = is_now or clause.kinds[verb] is not Kind.CLOSE or any(map(clause.is_signed, clause.tokens[verb + 2 :]))
    for index, token in enumerate(clause.tokens):
        following = clause.tokens[index + 1 :]
        is_result = clause.is_signed(token) or any(each.kind in _OUTCOMES for each in following[:2])
        if clause.kinds[index] is Kind.NUMBER and not is_result and (_is_count(token, following) or not is_done):
            return True
        if token.kind is Kind.UNIT and not (is_result or is_now):  # "in 5 minutes"
            return True
        if token.kind is Kind.AT and index > verb and _is_a_place(clause, following, is_done):
            return True
    return clause.has(Kind.PLACE) and not is_now


def _is_count(number: Token, following: Line) -> bool:
    """As in "closing 2 positions" and "closed 1 lot"."""
    return len(number.shape) < 3 and any(token.kind in (*_TRADES, Kind.ENTRY, Kind.WORD) for token in following[:1])


def _is_a_place(clause: Clause, after_at: Line, is_done: bool) -> bool:
    """Unlike "at a tiny loss", "at market" and "at entry"."""
    phrase = list(takewhile(lambda token: token.kind not in (Kind.AT, Kind.WITH, Kind.BRACKET), after_at))
    head = next((token for token in phrase if token.kind is not Kind.FILLER), None)
    if head and head.kind is Kind.PERCENT:
        return not is_done
    is_vague = head in clause.unknown or (head is not None and head.kind in (Kind.ASIDE, Kind.JARGON))
    return is_vague and not any(token.kind in (*_OUTCOMES, *_TRADES, Kind.MARKET) for token in phrase)


def _has_a_share(clause: Clause, verb: int) -> bool:
    """Unlike the results in "+13%, close", "13% profit close" and "close with 3% loss", or "the remaining 50%"."""
    kinds = [Kind.PERIOD, *clause.kinds, Kind.PERIOD]
    for index, token in enumerate(clause.tokens):
        if token.kind is not Kind.PERCENT or clause.is_signed(token) or clause.text[token.span].startswith("100"):
            continue
        before, after = kinds[index], kinds[index + 2]
        is_introduced = before in (Kind.WITH, Kind.FROM, Kind.AT) or index < verb
        is_result = after is Kind.LOSS or (after is Kind.GAIN and is_introduced)
        is_result |= not _OUTCOMES.isdisjoint(kinds[max(0, index - 1) : index + 1]) and not clause.is_round(token)
        if not (is_result or Kind.REST in clause.kinds[:index]):
            return True
    return False


def _is_qualified_nearby(close: Clause, sentences: list[Sentence]) -> bool:
    at = next(index for index, sentence in enumerate(sentences) if close in sentence)
    above, own, below = ([[], *sentences, []])[at : at + 3]
    before, after = above + own[: own.index(close)], own[own.index(close) + 1 :] or below
    return (
        _is_an_open_condition(above)
        or _is_a_proviso(after)
        or (any(each.has(Kind.WILL) for each in own[: own.index(close)]) and not close.has(Kind.MARKET, Kind.HERE))
        or any(map(_narrows_it, before[-2:] + after[:1]))
        or any(map(_is_only_a_share, before[-1:] + after[:2]))
        or any(each.has(*_UPKEEP) and not (each.has(Kind.NOT) or _is_about_another_coin(each, close)) for each in own)
    )


def _is_an_open_condition(above: Sentence) -> bool:
    """As the line "if it loses 90k" is, above the order."""
    return len(above) == 1 and above[0].has(Kind.CONDITION) and not above[0].has(Kind.RESULT, Kind.PERIOD)


def _is_a_proviso(after: Sentence) -> bool:
    """As "if you like", "or wait" and "optional" are, unlike "if it dips, we buy again"."""
    kinds = [kind for kind in after[0].kinds if kind is not Kind.BRACKET] if after else []
    if after and after[0].is_a_condition:
        return len(after) == 1 and not after[0].has(*_NEXT_TRADE)
    return bool(kinds) and (kinds[0] is Kind.OR or (kinds[0] in HEDGES and len(kinds) < 3))


def _narrows_it(clause: Clause) -> bool:
    """As "whoever is afraid," and "do not, I repeat," do."""
    return clause.has(Kind.WHOEVER) or clause.kinds[-2:] == [Kind.NOT, Kind.COMMA]


def _is_only_a_share(clause: Clause) -> bool:
    is_bare = not (clause.unknown or clause.has(*_OUTCOMES, *CLOSES, Kind.JARGON))
    return is_bare and (clause.has(Kind.PART) or _has_a_share(clause, 0))


def _keeps_it_open(other: Clause, close: Clause) -> bool:
    """As "hold the rest" does, unlike "support did not hold" and "keep $ARB" after "close $OP"."""
    is_held = other.has(Kind.HOLD) and Kind.NOT not in other.kinds[: other.find(Kind.HOLD)]
    is_refused = other.has(*CLOSES) and Kind.NOT in other.kinds[: other.find(*CLOSES)]
    return (is_held or is_refused) and not _is_about_another_coin(other, close)


def _is_about_another_coin(other: Clause, close: Clause) -> bool:
    ours, theirs = ({coin.shape.lstrip("#$").upper()[:3] for coin in each.coins} for each in (close, other))
    return bool(ours and theirs) and ours.isdisjoint(theirs)
