"""Reading what a post says to do about earlier signals. In doubt it is a cancel, since a close must be certain."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from signal_veto.domain.prices import price_readings
from signal_veto.posts.aims import Order, aimed
from signal_veto.posts.clauses import Clause, Sentence, sentences_of
from signal_veto.posts.closes import Close, close_in
from signal_veto.posts.coins import symbols_of
from signal_veto.posts.kinds import (
    CLOSES,
    FILLERS,
    ORDINALS,
    SIDES,
    VERBS,
    Kind,
    Line,
    Token,
    kinds_of,
    split,
    unknown_words,
)
from signal_veto.posts.levels import written_out
from signal_veto.posts.notices import asks_for_action
from signal_veto.posts.readings import Instruction

_MAX_WORDS = 4  # unknown ones in a clause; with more, it is talk about the market
_ESSAY_WORDS = 18  # in a post with more, an order must be certain, and have none
_MAX_ORDERS = 20
_PLACES = (Kind.BREAKEVEN, Kind.ENTRY, Kind.TARGET)
_ASKS = {*VERBS, Kind.TARGET, Kind.PART, Kind.SET, Kind.ADDITION, Kind.MORE}
_OF_A_TRADE = (Kind.TRADE, Kind.TRADES, Kind.REST, Kind.GAIN, *_PLACES, *SIDES)
_TAKES = re.compile("take|book|фикс|止盈", re.IGNORECASE)  # of the words for a target, those that are verbs too
_ARROW = re.compile("→|➡|->|=>")
_DISTANCE = re.compile(r" ?(?:[点點刀]|(?:points?|pts|pips?|ticks?|cents?|higher|lower)\b|пункт|пипс)", re.IGNORECASE)


def instruction_in(lines: list[Line], text: str, is_reply: bool) -> Instruction | None:
    """The weightiest thing that the post says to do."""
    if not any(map(_may_give_an_order, lines)):
        return None
    sentences, words = sentences_of(lines, text), sum(map(unknown_words, lines))
    is_essay = words > _ESSAY_WORDS
    said = [clause for clause in islice(_holding_now(sentences), _MAX_ORDERS) if not (is_essay and clause.unknown)]
    orders = [order for clause in said if (order := _order(clause, sentences)) and not (is_essay and order.is_doubtful)]
    if not orders:
        return None
    if any(_moves_the_entry(order.clause) for order in orders):  # a bare stop beside it is that of another trade
        orders = [order for order in orders if order.action != "move_stop" or order.clause.has(Kind.MOVE)]
    chief = max(orders, key=_weight)
    alike = [order for order in orders if (order.action, order.stop) == (chief.action, chief.stop)]
    clauses = [clause for sentence in sentences for clause in sentence]
    instruction = aimed(chief, alike, clauses, is_reply)
    if not is_reply and not _stands_alone(instruction, chief, words):
        return None
    if _has_rival_stops(chief, orders):
        instruction = instruction._replace(stop=None)
    obeyed = [order.clause for order in orders if order in alike or _is_covered(order, chief)]
    asking = [clause for clause in clauses if clause not in obeyed and asks_for_action(clause)]
    # After a close nothing is left to do, but on another coin.
    asks_more = any(instruction.action != "close" or (each.has(*VERBS) and each.coins) for each in asking)
    is_vague = instruction.action == "move_stop" and not instruction.stop
    is_mixed = chief.action == "move_stop" and chief.clause.has(*CLOSES, Kind.PART, Kind.MORE)
    return instruction._replace(is_doubtful=instruction.is_doubtful or asks_more or is_vague or is_mixed)


def coins_to_act_on(lines: list[Line], text: str) -> tuple[str, ...]:
    """A review of the market has such words too, but among many others."""
    if sum(map(unknown_words, lines)) > _ESSAY_WORDS or all(_ASKS.isdisjoint(kinds_of(line)) for line in lines):
        return ()
    clauses = [clause for sentence in sentences_of(lines, text) for clause in sentence]
    coins = [coin for clause in clauses for coin in clause.coins]
    return tuple(symbols_of(coins, text)) if any(map(_asks_of_a_trade, clauses)) else ()


def _asks_of_a_trade(clause: Clause) -> bool:
    """Unlike "the next target is 71000", which is a forecast."""
    takes_profit = any(token.kind is Kind.TARGET and _TAKES.match(token.shape) for token in clause.tokens)
    is_upkeep = clause.has(Kind.MOVE, Kind.PART, Kind.SET) and clause.has(*_OF_A_TRADE)
    has_a_verb = takes_profit or is_upkeep or clause.has(*VERBS - {Kind.MOVE}, Kind.ADDITION, Kind.MORE)
    is_securing = clause.has(Kind.SET, Kind.PART) and not clause.unknown
    return (has_a_verb or is_securing) and len(clause.unknown) <= _MAX_WORDS and asks_for_action(clause)


def _may_give_an_order(line: Line) -> bool:
    """Most posts need no closer look."""
    if VERBS.isdisjoint(kinds_of(line)):
        return False
    clauses = map(kinds_of, split(line, Kind.PERIOD, Kind.COMMA, Kind.AND))
    return any(not VERBS.isdisjoint(kinds) and kinds.count(Kind.WORD) <= 2 * _MAX_WORDS for kinds in clauses)


def _holding_now(sentences: list[Sentence]) -> Iterator[Clause]:
    """Not "if it dips, close", "close, unless it bounces" or "close?"."""
    for sentence in sentences:
        if sentence[-1].kinds[-1] is Kind.QUESTION:
            continue
        for clause, following in pairwise([*sentence, None]):
            if clause and clause.has(Kind.CONDITION):
                break
            is_qualified = following and following.is_a_condition and not following.has(*VERBS)
            if clause and clause.has(*VERBS) and not is_qualified:
                yield clause


def _weight(order: Order) -> tuple[bool, ...]:
    """A moved stop also ends entering, so it says more than a cancel."""
    return order.action == "close", bool(order.stop), order.clause.has(Kind.CANCEL), order.action == "move_stop"


def _is_covered(order: Order, chief: Order) -> bool:
    """As "remove the limit" is by "stop to entry"."""
    return order.action == "cancel" and not order.is_doubtful and not order.clause.coins and chief.action != "cancel"


def _has_rival_stops(chief: Order, orders: list[Order]) -> bool:
    """Two stops for one trade, unlike "OP SL 1.5, ARB SL 0.9", or "SL to entry" and then that price."""
    rivals = {order.stop for order in orders if order.stop and not (order.clause.coins and chief.clause.coins)}
    return chief.action == "move_stop" and len({*rivals, chief.stop} - {"entry", None}) > 1


def _stands_alone(instruction: Instruction, order: Order, words: int) -> bool:
    """Whether a post that answers nothing gives an order. Without a coin, it must say little else."""
    clause = order.clause
    if order.action == "move_stop" and not clause.has(Kind.MOVE, Kind.SET, Kind.PROTECT, Kind.TIGHTEN):
        is_plain = not clause.unknown and (words <= _MAX_WORDS or (order.stop == "entry" and words <= _ESSAY_WORDS))
        return is_plain and bool(instruction.symbols or order.stop == "entry" or clause.has(Kind.ALL) or not words)
    names_a_trade = clause.has(Kind.TRADE, Kind.TRADES, Kind.ALL, Kind.STOP, *SIDES)
    if names_a_trade:
        is_plain = words <= _ESSAY_WORDS and (order.action == "close" or not clause.unknown)
    else:
        is_plain = words <= _MAX_WORDS and not (clause.unknown or order.is_doubtful)
    return bool(instruction.symbols or instruction.is_for_all) or is_plain


def _order(clause: Clause, sentences: list[Sentence]) -> Order | None:
    if _is_negated(clause.kinds):
        return None
    is_talk = len(clause.unknown) > _MAX_WORDS
    if clause.has(Kind.CANCEL):
        return None if is_talk else _cancel(clause)
    if clause.has(*CLOSES) and not clause.has(Kind.STOP):
        close = close_in(clause, sentences)
        if close is Close.CERTAIN:
            return Order("close", clause)
        return Order("cancel", clause, is_doubtful=True) if close is Close.DOUBTFUL and not is_talk else None
    if _moves_the_entry(clause) and clause.kinds.count(Kind.MOVE) < 2:
        return None if is_talk else Order("cancel", clause, is_doubtful=True)
    is_a_loss = any(each.has(Kind.LOSS) and each.has(Kind.PERCENT) for sentence in sentences for each in sentence)
    if is_a_loss and clause.has(Kind.COLON) and not clause.has(Kind.MOVE, Kind.SET):  # it repeats the stop that was hit
        return None
    stop = _new_stop(clause)
    return None if stop is None or (is_talk and not stop) else Order("move_stop", clause, stop or None)


def _is_negated(kinds: list[Kind]) -> bool:
    """The "not" of "not filled so cancel" belongs to something else. Only a cancel gets the benefit of that doubt."""
    verb = max([index for index, kind in enumerate(kinds) if kind in VERBS], default=0)
    between = kinds[max([index for index in range(verb) if kinds[index] is Kind.NOT], default=verb) : verb]
    is_apart = Kind.ENTRY in between or Kind.RESULT in between or between.count(Kind.WORD) > 1
    return bool(between) and not (is_apart and kinds[verb] is Kind.CANCEL)


def _cancel(clause: Clause) -> Order | None:
    what = [kind for kind in clause.kinds[clause.find(Kind.CANCEL) + 1 :] if kind not in FILLERS][:1]
    if what == [Kind.TARGET]:
        return None
    is_doubtful = clause.has(Kind.WHOEVER, *CLOSES)
    return Order("move_stop" if what == [Kind.STOP] else "cancel", clause, is_doubtful=is_doubtful)


def _moves_the_entry(clause: Clause) -> bool:
    """Then the old one is void. "Move to 3140-3170" can only mean the entry."""
    kinds = clause.kinds[: clause.find(Kind.STOP, Kind.TARGET, Kind.BREAKEVEN, Kind.PROTECT, Kind.LEVERAGE)]
    if Kind.MOVE not in kinds or Kind.NUMBER not in kinds[kinds.index(Kind.MOVE) :]:
        return False
    is_zone = kinds.count(Kind.NUMBER) == 2 and kinds[0] is Kind.MOVE and not clause.unknown
    return is_zone or Kind.ENTRY in kinds or Kind.PLACE in kinds


def _new_stop(clause: Clause) -> str | None:
    """None if the stop is not moved, and empty if it is, but it is not clear where to."""
    at = clause.find(Kind.STOP)
    if _reports_the_stop(clause) or (Kind.WILL in clause.kinds[:at] and not clause.has(Kind.MARKET)):
        return None
    if clause.has(Kind.PROTECT):  # 保护到64500 is not the entry
        after = clause.tokens[clause.find(Kind.PROTECT) + 1 :]
        is_priced = [kind for kind in kinds_of(after) if kind not in FILLERS][:1] == [Kind.NUMBER]
        return (is_priced and _place_in(after, clause)) or "entry"
    if not clause.has(Kind.STOP):
        is_moved = clause.has(Kind.MOVE, Kind.SET) and Kind.MARKET not in clause.kinds[: clause.find(Kind.MOVE)]
        is_to_cost = is_moved and clause.has(Kind.BREAKEVEN) and len(clause.unknown) < 2
        return "entry" if is_to_cost else "" if clause.has(Kind.TIGHTEN) else None
    is_moved = clause.has(Kind.MOVE, Kind.TIGHTEN)
    if not clause.tokens[at].shape[0].isalpha():  # ❌ labels a stop only in a signal
        return None
    if not is_moved and Kind.HOLD in clause.kinds[: at + 2][-3:] and clause.has(Kind.NUMBER):
        return None  # "keep the stop at 0.4"
    after = clause.tokens[at + 1 :]
    lead_in = after[: next((i for i, token in enumerate(after) if token.kind in (*_PLACES, Kind.NUMBER)), len(after))]
    if sum(token in clause.unknown for token in lead_in) > 2 * clause.has(Kind.MOVE, Kind.SET):  # "stop dreaming"
        return "" if is_moved and len(clause.unknown) <= _MAX_WORDS else None
    place = _place_in(_without_the_old_stop(after, clause.text), clause)
    before = clause.tokens[:at][-1:]  # as in "move to a break-even stop" and "74600 stop"
    is_only_a_price = kinds_of(before) == [Kind.NUMBER] and len(before[0].shape) > 2 and not clause.unknown
    if place is None and (kinds_of(before) == [Kind.BREAKEVEN] if is_moved else is_only_a_price):
        return _place_in(before, clause)
    return "" if place is None and is_moved else place


def _reports_the_stop(clause: Clause) -> bool:
    """As "hit SL at entry" does, unlike "TP1 hit SL to entry" and "done move the SL"."""
    kinds, stop = clause.kinds, clause.find(Kind.STOP)
    results = [index for index, kind in enumerate(kinds) if kind is Kind.RESULT]
    is_moved = Kind.MOVE in kinds[max(0, stop - 3) : stop + 2]
    is_of_a_target = Kind.TARGET in kinds[:stop] and all(index < stop for index in results)
    is_past = Kind.WAS in kinds[stop : stop + 2] and not clause.has(Kind.MOVE)
    return is_past or Kind.CLOSED in kinds[:2] or (bool(results) and not (is_moved or is_of_a_target))


def _without_the_old_stop(after: Line, text: str) -> Line:
    """As in "from 0.9 to 0.95" and "0.9 → 0.95"."""
    if Kind.FROM in (kinds := kinds_of(after)):
        old = kinds.index(Kind.FROM)
        return after[:old] + after[old + 2 + (Kind.INDEX in kinds[old : old + 3]) :]
    for index, (one, other) in enumerate(pairwise(after)):
        if one.kind is Kind.NUMBER and _ARROW.search(text, one.end, after[-1].start) and other.kind is not Kind.BRACKET:
            return after[index + 1 :]
    return after


def _place_in(after: Line, clause: Clause) -> str | None:
    """The price or level that follows the word "stop"."""
    after = split(after, Kind.TARGET)[0] if Kind.ENTRY in kinds_of(after[:3]) else after  # "to entry wait for TP1"
    kinds, text = kinds_of(after), clause.text
    place = next((index for index, kind in enumerate(kinds) if kind in _PLACES), None)
    numbers = [token for token in after if token.kind in (Kind.NUMBER, Kind.INDEX) and not clause.is_signed(token)]
    if place is None or (numbers and len(numbers[0].shape) > 1 and numbers[0].start < after[place].start):
        typed = [written_out(text[token.span]) for token in after[:place] if token in numbers]
        if not typed or _is_a_quantity(numbers[0], clause):
            return None
        return typed[0] if len(typed) == 1 and price_readings(typed[0]) else ""
    prices = [token for token in numbers if len(token.shape) > 2]
    if len(prices) == 1 and not _is_a_quantity(prices[0], clause):  # "SL to entry 0.52"
        return written_out(text[prices[0].span])
    if kinds[place] is Kind.TARGET:
        counts = [text[token.start] for token in after if re.match(r"1(?![1.,%])", token.shape)]
        counts += [str(ORDINALS.index(kind) + 1) for kind in kinds if kind in ORDINALS]
        return f"target {counts[0]}" if len(counts) == 1 and counts != ["0"] else None
    return "" if numbers or Kind.PLACE in kinds[place:] else "entry"


def _is_a_quantity(number: Token, clause: Clause) -> bool:
    """As the numbers of "2.6 loss", "3 times", "by 500" and "500 points" are."""
    before, _, after = [None, *clause.kinds, None][clause.tokens.index(number) :][:3]
    is_a_distance = before is Kind.AUTHOR or bool(_DISTANCE.match(clause.text, number.end))
    return is_a_distance or after in (Kind.LOSS, Kind.GAIN) or (after is Kind.WORD and len(number.shape) < 3)
