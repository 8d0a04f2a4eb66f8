"""Which trades an order is for: its coins, its side, or all of them."""

from itertools import takewhile
from typing import NamedTuple

from signal_veto.domain.life import FollowUpAction
from signal_veto.domain.prices import price_readings
from signal_veto.posts.clauses import Clause
from signal_veto.posts.coins import symbols_of
from signal_veto.posts.kinds import SIDES, VERBS, Kind, Token
from signal_veto.posts.readings import Instruction

_MARKET = "BTCUSDT"  # talk about it explains an order on any coin


class Order(NamedTuple):
    action: FollowUpAction
    clause: Clause
    stop: str | None = None
    is_doubtful: bool = False


def aimed(chief: Order, alike: list[Order], clauses: list[Clause], is_reply: bool) -> Instruction:
    says_every_trade = _says_every_trade(chief.clause)
    named = [order.clause for order in alike if _symbols([order.clause])]
    about = named or _subjects(chief, clauses, is_reply, says_every_trade)
    symbols = _symbols(about)
    sides = _sides([chief.clause, *named]) or _sides([each for each in about if not each.unknown])
    direction = next(iter(sides)) if len(sides) == 1 else None
    is_a_list = named or any(map(_is_several, chief.clause.tokens)) or all(each.only_names_coins for each in about)
    if len(symbols) > 1 and not is_a_list:  # each coin has news of its own, and the order may be for one
        return Instruction("cancel", symbols, None, direction, is_doubtful=True)
    has_exception = any(each.coins and each.has(Kind.NOT, Kind.HOLD) for each in clauses)
    is_for_all = says_every_trade or _says_everything(chief.clause)
    is_for_all &= not (is_reply or symbols or chief.is_doubtful or has_exception)
    is_doubtful = chief.is_doubtful or len(sides) > 1 or (says_every_trade and not (symbols or is_for_all))
    is_one_price_for_many = (len(symbols) > 1 or is_for_all) and price_readings(chief.stop or "")
    stop = None if is_one_price_for_many else chief.stop
    return Instruction(chief.action, symbols, stop, direction, is_for_all, is_doubtful)


def _symbols(clauses: list[Clause]) -> tuple[str, ...]:
    coins = [coin for clause in clauses for coin in _objects(clause)]
    return tuple(symbols_of(coins, clauses[0].text)) if coins else ()


def _objects(clause: Clause) -> list[Token]:
    """Not the BTC of "close all except BTC", "close OP to cover BTC" or "BTC dumping - close OP"."""
    verb = clause.find(*VERBS)
    goes_on = takewhile(lambda t: t.kind not in (Kind.NOT, Kind.HOLD) and t not in clause.unknown, clause.tokens[verb:])
    before, after = ([token for token in part if token in clause.coins] for part in (clause.tokens[:verb], goes_on))
    if not (before or after or clause.has(Kind.NOT, Kind.HOLD)):
        return clause.coins[:1]
    return after or before


def _subjects(order: Order, clauses: list[Clause], is_reply: bool, says_every_trade: bool) -> list[Clause]:
    """Where an order that names no coin has them: in a heading or a list, or else where the post begins."""
    at = clauses.index(order.clause)
    others = [each for each in clauses if each.coins and (order.action == "move_stop" or not _is_spared(each))]
    opening = [each for each in others if each in clauses[: min(at, 3)]]
    known = [each for each in others if not each.unknown]
    bare = [each for each in known if not (each.has(Kind.JARGON, Kind.STILL) and each.has(Kind.FILLER))]
    if is_reply:  # its parent is the subject, and most other coins are only mentioned
        bare = [each for each in bare if each.only_names_coins or each in opening]
    above = [each for each in bare if each.tokens[0].start < order.clause.tokens[0].start]
    is_a_list_of_results = says_every_trade and len(bare) > 1
    below = [] if is_a_list_of_results else [each for each in bare if not each.opens_a_trade]
    talk = [each for each in opening if each.coins[0].kind is not Kind.WORD or each.coins[0] in each.tokens[:2]]
    talk = [each for each in talk if _symbols([each]) != (_MARKET,) or not (is_reply or says_every_trade)]
    return above or below or talk


def _is_spared(clause: Clause) -> bool:
    """As in "keep $ARB", but not "ARB hold entry 2"."""
    return clause.has(Kind.HOLD, Kind.NOT, Kind.CONDITION, Kind.WILL) and not clause.has(Kind.RESULT, Kind.ENTRY)


def _is_several(token: Token) -> bool:
    return token.kind is Kind.TRADES or (token.kind in (*SIDES, Kind.STOP, Kind.ENTRY) and token.shape[-1] in "sSиы")


def _sides(clauses: list[Clause]) -> set[str]:
    """Before the verb, "buy" and "sell" may be verbs themselves."""
    return {
        SIDES[kind]
        for clause in clauses
        for index, kind in enumerate(clause.kinds)
        if kind in (Kind.LONG, Kind.SHORT) or (kind in SIDES and (index > clause.find(*VERBS) or clause.coins))
    }


def _says_every_trade(clause: Clause) -> bool:
    """As "all longs" and "all open positions" do, unlike "all meme positions"."""
    for token in clause.tokens[clause.find(Kind.ALL) + 1 :]:
        if _is_several(token):
            return not clause.unknown
        if token.kind not in (Kind.FILLER, Kind.PLACE, Kind.MARKET, Kind.REST, *SIDES):
            break
    return False


def _says_everything(clause: Clause) -> bool:
    """As a bare "close all" does."""
    verb = clause.find(Kind.CLOSE, Kind.CLOSING, Kind.CANCEL)
    is_narrowed = clause.unknown or clause.has(Kind.TRADE, Kind.JARGON)
    return clause.kinds[verb + 1 : verb + 2] == [Kind.ALL] and not is_narrowed
