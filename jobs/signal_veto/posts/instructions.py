"""Reading what a post says to do about an earlier signal. In doubt it is a cancel, since a close must be certain."""

import re
from collections.abc import Iterator
from itertools import islice

from signal_veto.domain.prices import price_readings
from signal_veto.posts.coins import is_foreign, is_ticker, symbols_of
from signal_veto.posts.kinds import FILLERS, SIDES, UNKNOWN, Kind, Line, Token, kinds_of, split, unknown_words
from signal_veto.posts.levels import written_out
from signal_veto.posts.readings import Instruction

_VERBS = {Kind.CANCEL, Kind.CLOSE, Kind.CLOSED, Kind.STOP, Kind.PROTECT, Kind.TIGHTEN, Kind.MOVE}
_ORDINALS = {Kind.FIRST: "1", Kind.SECOND: "2", Kind.THIRD: "3"}
_LEVEL_REPORTS = {Kind.RESULT, Kind.TARGET, Kind.STOP, Kind.BREAKEVEN}
_HEDGES = {Kind.MAYBE, Kind.NUMBER, Kind.NOT, Kind.MORE, Kind.PLACE, Kind.ASIDE, Kind.RATIO, Kind.INDEX, *_ORDINALS}
_UPKEEP = {Kind.PART, Kind.MOVE, Kind.PROTECT, Kind.TIGHTEN}  # of a trade that goes on
_NEXT_TRADE = {*SIDES, Kind.ENTRY, Kind.PLACE, Kind.COMMA}  # "if it dips, we buy again"
_MAX_CLAUSES = 50
_MAX_WORDS = 4  # unknown ones in a clause; with more, it is talk about the market
_ESSAY_WORDS = 15  # in a post with more, only a clause that has none is an order
_CANCEL = Instruction("cancel")


def instruction_in(lines: list[Line], text: str, is_reply: bool) -> Instruction | None:
    """The weightiest thing that the post says to do. Unless it is a reply, it must name one coin."""
    clauses = islice(_clauses(lines), _MAX_CLAUSES)
    found = [(order, clause) for clause, line in clauses if (order := _order(clause, line, lines, text))]
    if not found:
        return None
    order, clause = max(found, key=lambda each: _weight(*each))
    places = [clause], [_subjects(lines)], [] if is_reply else [each for _, each in found]
    symbols = next(filter(None, (_symbols(place, text) for place in places)), [])
    is_wordy = _unknown(clause) or sum(map(unknown_words, lines)) > _MAX_WORDS
    is_remark = order.action == "move_stop" and is_wordy and _UPKEEP.isdisjoint(kinds_of(clause))
    if not is_reply and (len(symbols) != 1 or is_remark):
        return None
    if order.action == "close" and len(symbols) > 1:
        order = _CANCEL
    if order.action == "move_stop" and len({each.stop for each, _ in found if each.stop}) > 1:
        order = Instruction("move_stop")
    return order._replace(symbol=symbols[0] if len(symbols) == 1 else None)


def _weight(order: Instruction, clause: Line) -> tuple[bool, ...]:
    """A moved stop also ends entering, so it says more than a cancel."""
    return order.action == "close", bool(order.stop), Kind.CANCEL in kinds_of(clause), order.action == "move_stop"


def _subjects(lines: list[Line]) -> Line:
    """Outside the order itself, a word in capitals is the coin only at the start."""
    marked = (Kind.PAIR, Kind.TAG, Kind.AUTHOR)
    return lines[0][:3] + [token for line in (lines[0][3:], *lines[1:]) for token in line if token.kind in marked]


def _clauses(lines: list[Line]) -> Iterator[tuple[Line, Line]]:
    """Those that hold now: not "if it dips, close", "close, unless it bounces" or "close?"."""
    most_words = _MAX_WORDS if sum(map(unknown_words, lines)) <= _ESSAY_WORDS else 0
    for line in lines:
        if _VERBS.isdisjoint(kinds_of(line)):
            continue
        unstruck = [token for part in split(line, Kind.STRIKE)[::2] for token in part if token.kind is not Kind.STRIKE]
        for sentence in split(unstruck, Kind.PERIOD, Kind.QUESTION):
            clauses = split(sentence, Kind.COMMA, Kind.AND) if sentence[-1].kind is not Kind.QUESTION else []
            for clause, following in zip(clauses, [*clauses[1:], []], strict=False):
                if Kind.CONDITION in kinds_of(clause):
                    break
                is_qualified = kinds_of(following[:1]) == [Kind.CONDITION] and _VERBS.isdisjoint(kinds_of(following))
                if not is_qualified and len(_unknown(clause)) <= most_words:
                    yield clause, line


def _order(clause: Line, line: Line, lines: list[Line], text: str) -> Instruction | None:
    kinds = kinds_of(clause)
    if _is_negated(kinds):
        return None
    if Kind.CANCEL in kinds:
        what = [kind for kind in kinds[kinds.index(Kind.CANCEL) + 1 :] if kind not in FILLERS][:1]
        return None if what == [Kind.TARGET] else Instruction("move_stop") if what == [Kind.STOP] else _CANCEL
    if (Kind.CLOSE in kinds or Kind.CLOSED in kinds) and Kind.STOP not in kinds:
        return _closing(clause, line, lines, text)
    return _stop_move(clause, text)


def _is_negated(kinds: list[Kind]) -> bool:
    """The "not" of "not filled so cancel" belongs to something else. Only a cancel gets the benefit of that doubt."""
    verb = max([index for index, kind in enumerate(kinds) if kind in _VERBS], default=0)
    between = kinds[max([index for index in range(verb) if kinds[index] is Kind.NOT], default=verb) : verb]
    is_apart = Kind.ENTRY in between or Kind.RESULT in between or between.count(Kind.WORD) > 1
    return bool(between) and not (is_apart and kinds[verb] is Kind.CANCEL)


def _closing(clause: Line, line: Line, lines: list[Line], text: str) -> Instruction | None:
    kinds = kinds_of(clause)
    verb = kinds.index(Kind.CLOSE if Kind.CLOSE in kinds else Kind.CLOSED)
    if _has_a_share(clause, verb, text) or not {Kind.PART, Kind.RANGE, Kind.TARGET}.isdisjoint(kinds):
        return None
    elsewhere = {token.kind for each in lines for token in each}
    if Kind.CLOSE not in kinds and (_unknown(clause) or not _LEVEL_REPORTS.isdisjoint(elsewhere)):
        return None  # a level did it, or it is not a trade that closed
    has_amount = any(token.kind is Kind.UNIT and not _is_signed(token, text) for token in clause)  # "in 5 minutes"
    is_hedged = not _HEDGES.isdisjoint(kinds) or Kind.JARGON in kinds[:verb] or _unknown(clause)
    goes_on = Kind.HOLD in elsewhere or not _UPKEEP.isdisjoint(kinds_of(line))
    is_certain = not (has_amount or is_hedged or goes_on or _is_qualified(clause[verb], lines, text))
    return Instruction("close") if is_certain else _CANCEL


def _is_qualified(verb: Token, lines: list[Line], text: str) -> bool:
    """By a part of the post that only makes sense with it: "whoever is afraid," before it, or "50%" after."""
    parts = [part for line in lines for part in split(line, Kind.COMMA, Kind.PERIOD)]
    at = next(index for index, part in enumerate(parts) if verb in part)
    for kinds in map(kinds_of, parts[:at][-2:]):
        is_hedge = kinds[0] is Kind.MAYBE and len(kinds) > 2 and {Kind.RESULT, Kind.PERIOD}.isdisjoint(kinds)
        if is_hedge or kinds[0] is Kind.CONDITION or kinds[-2:] == [Kind.NOT, Kind.COMMA]:
            return True
    after = kinds_of(parts[at + 1]) if at + 1 < len(parts) else []
    is_condition = after[:1] == [Kind.CONDITION] and _NEXT_TRADE.isdisjoint(after)
    bare = [part for part in parts[max(0, at - 1) : at + 3] if {*UNKNOWN, Kind.GAIN}.isdisjoint(kinds_of(part))]
    return is_condition or any(_has_a_share(part, 0, text) for part in bare)


def _has_a_share(clause: Line, verb: int, text: str) -> bool:
    """Unlike "+13%, close", "13% profit close" and "close in loss 3%", which give a result."""
    return any(
        token.kind is Kind.PERCENT
        and not (_is_signed(token, text) or text[token.span].rstrip("% ") == "100")
        and not (index < verb and clause[index + 1].kind is Kind.GAIN)
        and not (index and clause[index - 1].kind is Kind.GAIN and token.shape[1] != "1")
        for index, token in enumerate(clause)
    )


def _is_signed(token: Token, text: str) -> bool:
    """The dash of "close -50%" may be no minus."""
    is_round = token.kind is Kind.PERCENT and text[token.span].rstrip("% ")[-1] in "05" and "." not in token.shape
    before = text[max(0, token.start - 2) : token.start]
    return "+" in before + token.shape or (before.endswith("-") and not is_round)


def _stop_move(clause: Line, text: str) -> Instruction | None:
    kinds = kinds_of(clause)
    is_report = Kind.RESULT in kinds and not (Kind.MOVE in kinds and Kind.STOP in kinds[kinds.index(Kind.MOVE) :][:3])
    if is_report or Kind.CLOSED in kinds[:2]:
        return None
    if Kind.PROTECT in kinds or (Kind.MOVE in kinds and Kind.BREAKEVEN in kinds):
        return Instruction("move_stop", stop="entry")
    if Kind.STOP not in kinds:
        moves_entry = {Kind.MOVE, Kind.NUMBER} <= {*kinds} and {Kind.ENTRY, Kind.PLACE} & {*kinds}  # so the old is void
        return Instruction("move_stop") if Kind.TIGHTEN in kinds else _CANCEL if moves_entry else None
    if Kind.HOLD in kinds[: kinds.index(Kind.STOP) + 2][-3:] and Kind.NUMBER in kinds and Kind.MOVE not in kinds:
        return None  # "keep the stop at 0.4"
    stop = _new_stop(clause[kinds.index(Kind.STOP) + 1 :], text)
    return Instruction("move_stop", stop=stop or None) if stop is not None or Kind.MOVE in kinds else None


def _new_stop(after: Line, text: str) -> str | None:
    """None if no place is named, and empty if one is, but not clearly."""
    if Kind.FROM in (kinds := kinds_of(after)):
        old = kinds.index(Kind.FROM)
        after = after[:old] + after[old + 2 + (Kind.INDEX in kinds[old : old + 3]) :]
    if len(after) > 1 and re.search("→|➡|->", text[after[0].end : after[-1].start]) and after[0].kind is Kind.NUMBER:
        after = after[1:]
    after = split(after, Kind.TARGET)[0] if Kind.ENTRY in kinds_of(after[:3]) else after  # "to entry wait for TP1"
    kinds = kinds_of(after)
    place = next((index for index, kind in enumerate(kinds) if kind in (Kind.BREAKEVEN, Kind.ENTRY, Kind.TARGET)), None)
    numbers = [token for token in after if token.kind in (Kind.NUMBER, Kind.INDEX)]
    if place is None or (numbers and len(numbers[0].shape) > 1 and numbers[0].start < after[place].start):
        typed = [written_out(text[token.span]) for token in after[:place] if token in numbers]
        return None if not typed else typed[0] if len(typed) == 1 and price_readings(typed[0]) else ""
    prices = [token for token in numbers if len(token.shape) > 2]
    if len(prices) == 1:  # "SL to entry 0.52"
        return written_out(text[prices[0].span])
    if kinds[place] is Kind.TARGET:
        counts = [text[token.start] for token in after if re.match(r"1(?![1.,%])", token.shape)]
        counts += [_ORDINALS[kind] for kind in kinds if kind in _ORDINALS]
        return f"target {counts[0]}" if len(counts) == 1 and counts != ["0"] else None
    return "" if numbers or Kind.PLACE in kinds[place:] else "entry"


def _unknown(clause: Line) -> Line:
    return [token for token in clause if token.kind is Kind.WORD and not _is_coin(token, clause)]


def _is_coin(token: Token, line: Line) -> bool:
    is_word = token.kind is Kind.WORD and (is_ticker(token) or is_foreign(token, line))
    return is_word or token.kind in (Kind.PAIR, Kind.TAG, Kind.NAME) or token.shape == "NEAR"


def _symbols(lines: list[Line], text: str) -> list[str]:
    coins = [
        token
        for line in lines
        for index, token in enumerate(line)
        if _is_coin(token, line) and not (index and line[index - 1].kind is Kind.AUTHOR)
        if len(token.shape) > 1 or index == 0
    ]
    return symbols_of([token for token in coins if token.kind in (Kind.PAIR, Kind.TAG)] or coins, text)
