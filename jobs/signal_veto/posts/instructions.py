"""Reading what a post says to do about an earlier signal. In doubt it is a cancel, since a close must be certain."""

from collections.abc import Iterator
from itertools import pairwise

from signal_veto.domain.prices import price_readings
from signal_veto.posts.coins import is_ticker, symbols_of
from signal_veto.posts.kinds import Kind, Line, Token, kinds_of, split, unknown_words
from signal_veto.posts.levels import written_out
from signal_veto.posts.readings import Instruction

_VERBS = {Kind.CANCEL, Kind.CLOSE, Kind.CLOSED, Kind.STOP, Kind.PROTECT, Kind.TIGHTEN, Kind.MOVE}
_ORDINALS = {Kind.FIRST: "1", Kind.SECOND: "2", Kind.THIRD: "3"}
_LEVEL_REPORTS = {Kind.RESULT, Kind.TARGET, Kind.STOP, Kind.BREAKEVEN}
_HEDGES = {Kind.MAYBE, Kind.NUMBER, Kind.NOT, Kind.MORE, *_ORDINALS}
_UPKEEP = {Kind.PART, Kind.MOVE, Kind.PROTECT, Kind.TIGHTEN}  # of a trade that goes on
_MAX_WORDS = 4  # unknown ones in a clause; with more, it is talk about the market
_ESSAY_WORDS = 15  # in a post with more, only a clause that has none is an order
_CANCEL = Instruction("cancel")


def instruction_in(lines: list[Line], text: str, is_reply: bool) -> Instruction | None:
    """The weightiest thing that the post says to do. Unless it is a reply, it must name one coin."""
    found = [(order, clause) for clause, line in _clauses(lines) if (order := _order(clause, line, lines, text))]
    if not found:
        return None
    order, clause = max(found, key=lambda each: _weight(each[0]))
    symbols = _symbols([clause], text) or _symbols(lines, text)
    is_remark = order.action == "move_stop" and _unknown(clause) and Kind.MOVE not in kinds_of(clause)
    if not is_reply and (len(symbols) != 1 or is_remark):
        return None
    if order.action == "close" and len(symbols) > 1:
        order = _CANCEL
    if len({each.stop for each, _ in found if each.stop}) > 1 and order.action == "move_stop":
        order = Instruction("move_stop")
    return order._replace(symbol=symbols[0] if len(symbols) == 1 else None)


def _weight(order: Instruction) -> int:
    """A moved stop also ends entering, so it says more than a cancel."""
    return 3 if order.action == "close" else 2 if order.stop else int(order.action == "cancel")


def _clauses(lines: list[Line]) -> Iterator[tuple[Line, Line]]:
    """Those that hold now: not "if it dips, close", "close, unless it bounces" or "close?"."""
    most_words = _MAX_WORDS if sum(map(unknown_words, lines)) <= _ESSAY_WORDS else 0
    for line in lines:
        if _VERBS.isdisjoint(kinds_of(line)):
            continue
        for sentence in split(line, Kind.PERIOD, Kind.QUESTION):
            clauses = split(sentence, Kind.COMMA, Kind.AND) if sentence[-1].kind is not Kind.QUESTION else []
            for clause, following in zip(clauses, [*clauses[1:], []], strict=False):
                if Kind.CONDITION in kinds_of(clause):
                    break
                is_qualified = kinds_of(following[:1]) == [Kind.CONDITION] and _VERBS.isdisjoint(kinds_of(following))
                if not is_qualified and len(_unknown(clause)) <= most_words:
                    yield clause, line


def _order(clause: Line, line: Line, lines: list[Line], text: str) -> Instruction | None:
    kinds = kinds_of(clause)
    if Kind.NOT in kinds[: _last_verb(kinds)]:
        return None
    if Kind.CANCEL in kinds:
        what = [kind for kind in kinds[kinds.index(Kind.CANCEL) + 1 :] if kind is not Kind.FILLER][:1]
        return None if what == [Kind.TARGET] else Instruction("move_stop") if what == [Kind.STOP] else _CANCEL
    if (Kind.CLOSE in kinds or Kind.CLOSED in kinds) and Kind.STOP not in kinds:
        return _closing(clause, line, lines, text)
    return _stop_move(clause, text)


def _last_verb(kinds: list[Kind]) -> int:
    return max([index for index, kind in enumerate(kinds) if kind in _VERBS], default=0)


def _closing(clause: Line, line: Line, lines: list[Line], text: str) -> Instruction | None:
    kinds = kinds_of(clause)
    verb = kinds.index(Kind.CLOSE if Kind.CLOSE in kinds else Kind.CLOSED)
    if _is_partial(clause[verb:], text) or not {Kind.PART, Kind.RANGE, Kind.TARGET}.isdisjoint(kinds):
        return None
    elsewhere = {token.kind for each in lines for token in each}
    if Kind.CLOSE not in kinds and (_unknown(clause) or not _LEVEL_REPORTS.isdisjoint(elsewhere)):
        return None  # a level did it, or it is not a trade that closed
    one_entry = any(pair in ((Kind.ENTRY, Kind.PLACE), (Kind.ENTRY, Kind.INDEX)) for pair in pairwise(kinds))
    is_hedged = not _HEDGES.isdisjoint(kinds) or Kind.JARGON in kinds[:verb] or _unknown(clause)
    goes_on = Kind.HOLD in elsewhere or not _UPKEEP.isdisjoint(kinds_of(line))
    return _CANCEL if one_entry or is_hedged or goes_on else Instruction("close")


def _is_partial(after: Line, text: str) -> bool:
    """The +13% of "close +13%" is a result, and no share."""
    shares = [token for token in after if token.kind is Kind.PERCENT and token.shape[0] != "+"]
    return any(text[token.start - 1] != "-" and text[token.span].rstrip("% ") != "100" for token in shares)


def _stop_move(clause: Line, text: str) -> Instruction | None:
    kinds = kinds_of(clause)
    if Kind.RESULT in kinds or Kind.CLOSED in kinds[:2]:
        return None
    if Kind.PROTECT in kinds or (Kind.MOVE in kinds and Kind.BREAKEVEN in kinds):
        return Instruction("move_stop", stop="entry")
    if Kind.STOP not in kinds:
        if Kind.TIGHTEN in kinds:
            return Instruction("move_stop")
        # The entry has moved, so the old one no longer stands.
        return _CANCEL if Kind.MOVE in kinds and Kind.NUMBER in kinds and {Kind.ENTRY, Kind.PLACE} & {*kinds} else None
    stop = _new_stop(clause[kinds.index(Kind.STOP) + 1 :], text)
    return Instruction("move_stop", stop=stop or None) if stop is not None or Kind.MOVE in kinds else None


def _new_stop(after: Line, text: str) -> str | None:
    """None if no place is named, and empty if one is, but not clearly."""
    after = split(after, Kind.TARGET)[0] if Kind.ENTRY in kinds_of(after[:3]) else after  # "to entry wait for TP1"
    kinds = kinds_of(after)
    place = next((index for index, kind in enumerate(kinds) if kind in (Kind.BREAKEVEN, Kind.ENTRY, Kind.TARGET)), None)
    numbers = [token for token in after if token.kind in (Kind.NUMBER, Kind.INDEX)]
    if place is None or (numbers and len(numbers[0].shape) > 1 and numbers[0].start < after[place].start):
        prices = [
            written_out(text[token.span]) for token in numbers if place is None or token.start < after[place].start
        ]
        return None if not prices else prices[0] if len(prices) == 1 and price_readings(prices[0]) else ""
    if kinds[place] is Kind.TARGET:
        counts = [text[token.span] for token in numbers] + [_ORDINALS[kind] for kind in kinds if kind in _ORDINALS]
        is_count = len(counts) == 1 and counts[0] in tuple("123456789")
        return f"target {counts[0]}" if is_count else None
    if len(numbers) == 1 and len(numbers[0].shape) > 2:  # "SL to entry 0.52"
        return written_out(text[numbers[0].span])
    return "" if numbers or Kind.PLACE in kinds[place:] else "entry"


def _unknown(clause: Line) -> Line:
    return [token for token in clause if token.kind is Kind.WORD and not _is_coin(token, clause)]


def _is_coin(token: Token, line: Line) -> bool:
    """Among Russian or Chinese words, a Latin one is a coin whatever its case."""
    is_foreign = token.kind is Kind.WORD and token.shape.isascii()
    return (is_ticker(token) and (token.kind is Kind.WORD or len(token.shape) > 2)) or (
        is_foreign and any(not each.shape.isascii() and each.shape.isalpha() for each in line)
    )


def _symbols(lines: list[Line], text: str) -> list[str]:
    coins = [
        token
        for line in lines
        for index, token in enumerate(line)
        if _is_coin(token, line) and not (index and line[index - 1].kind is Kind.AUTHOR)
        if token.kind in (Kind.PAIR, Kind.TAG, Kind.NAME, Kind.WORD) or token.shape == "NEAR"
        if len(token.shape) > 1 or index == 0
    ]
    return symbols_of([token for token in coins if token.kind in (Kind.PAIR, Kind.TAG)] or coins, text)
