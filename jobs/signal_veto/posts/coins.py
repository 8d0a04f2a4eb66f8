"""Finding a post's symbol."""

import re
from collections.abc import Iterator
from enum import IntEnum

from signal_veto.domain.symbols import read_symbol, split_symbol
from signal_veto.posts.kinds import FILLERS, LEVELS, PROSE_WORDS, SIDES, Kind, Line, Token, kinds_of, unknown_words
from signal_veto.posts.vocabulary import phrase_at

_WORDS_AND_COINS = {"NEAR", "MOVE", "NOT", "TAKE", "THE", "ID", "ONE", "T", "A", "SUPER", "BIG", "HIGH", "SAFE", "SOON"}
_COINS = {Kind.PAIR, Kind.TAG, Kind.NAME}
_PASSED_OVER = {Kind.COLON, Kind.DASH, Kind.COMMA, Kind.TICK, Kind.CUE, Kind.TIMES, Kind.BRACKET, Kind.END_BRACKET}
_PASSED_OVER |= {*FILLERS, Kind.JARGON, Kind.PAST, Kind.PLACE, Kind.MARKET, Kind.STRIKE}  # "BTC scalp short"
_MULTIPLIED = re.compile(r"(?:([0-9]{4,7}) (?!/))?[#$]?(.+)")
_TICKER = re.compile(r"[a-zA-Z1]{1,15}")
_MARKS_A_COIN = {Kind.PAIR, Kind.TAG, Kind.COIN, *SIDES}


class Claim(IntEnum):
    """How sure it is that a word is the post's coin."""

    FAINT = 1  # in capitals, or a tag under the prices
    ALONE = 2  # the only unknown word of a line, or a tag within a sentence
    MARKED = 3  # a tag, or a word beside the side
    SURE = 4  # a pair, the word after "coin:", or a tag beside the side


def coins_in(lines: list[Line], first_price: int) -> list[Token]:
    """The words with the best claim. Those above the first price count for more."""
    claims = [
        (claim if token.start < first_price else min(claim, Claim.ALONE if claim is Claim.SURE else Claim.FAINT), token)
        for line in lines
        if line[0].start < first_price or _may_claim_below(line)
        for claim, token in _claims(line)
        if token.start < first_price or token.kind in (Kind.PAIR, Kind.TAG) or claim >= Claim.MARKED
    ]
    best = max((claim for claim, _ in claims), default=None)
    return [token for claim, token in claims if claim == best]


def _may_claim_below(line: Line) -> bool:
    """Under the first price, a plain word is the coin only beside a side or after "coin:"."""
    return not _MARKS_A_COIN.isdisjoint(kinds_of(line))


def symbols_of(coins: list[Token], text: str) -> list[str]:
    """More than one means that it cannot be told."""
    if len(coins) == 1:
        return [symbol] if (symbol := _symbol(coins[0], text)) else []
    pairs = [_symbol(token, text) for token in coins if token.kind is Kind.PAIR]
    paired = {split_symbol(pair)[0] + "USDT" for pair in pairs}  # $SOL beside SOL/USDC is no second coin
    others = [symbol for token in coins if (symbol := _symbol(token, text)) not in paired]
    return list(filter(None, dict.fromkeys(pairs + others)))


def _symbol(token: Token, text: str) -> str:
    # The shape has look-alike letters put right, and the text has the digits.
    typed = "".join([a if b == "1" else b for a, b in zip(text[token.span], token.shape, strict=True)])
    multiplier, bare = _MULTIPLIED.findall(typed)[0]
    bare = (multiplier if int(multiplier or 1) % 1000 == 0 else "") + bare
    named = phrase_at(bare, 0) if token.kind is not Kind.PAIR else None
    if named and named[0].coin and named[1] == len(bare):
        return named[0].coin + "USDT"
    try:
        is_coin = typed[0] == "$" and token.kind is not Kind.PAIR and bare.upper() != "ETHBTC"  # $PUMPBTC is no pair
        return read_symbol(f"{bare}USDT" if is_coin else bare)
    except ValueError:
        return ""


def is_ticker(token: Token) -> bool:
    """Whether it is written as a coin would be."""
    is_word = token.kind is Kind.WORD or token.shape in _WORDS_AND_COINS
    return token.kind in _COINS or (is_word and _could_be(token) and token.shape.isupper())


def is_foreign(token: Token, line: Line) -> bool:
    """Among Russian or Chinese words, a Latin one is a coin whatever its case."""
    return bool(_TICKER.fullmatch(token.shape)) and any(t.shape.isalpha() and not t.shape.isascii() for t in line)


def _could_be(token: Token) -> bool:
    if token.kind is Kind.TAG and token.shape[0] == "#" and token.shape[1:] not in _WORDS_AND_COINS:
        named = phrase_at(token.shape, 1)
        return not named or named[1] < len(token.shape) or named[0].kind in (Kind.NAME, Kind.UNIT)  # not #SIGNAL
    return token.kind in _COINS or bool(_TICKER.fullmatch(token.shape) and not re.fullmatch("[HMDW]11?", token.shape))


def _claims(whole: Line) -> Iterator[tuple[Claim, Token]]:
    whole = [t._replace(kind=Kind.WORD) if t.shape in ("A", "I") and is_foreign(t, whole) else t for t in whole]
    dashes = {token.end + 1 for token in whole if token.kind is Kind.DASH}
    authors = {token.end + gap for token in whole if token.kind is Kind.AUTHOR for gap in (0, 1)}
    line = [t for t in whole if t.kind not in _PASSED_OVER or t.shape.upper() in _WORDS_AND_COINS]
    is_prose = unknown_words(whole) >= PROSE_WORDS
    has_side = not is_prose and any(token.kind in SIDES for token in line)
    latin = [token for token in line if token.kind in (Kind.WORD, Kind.NAME) and token.shape.isascii()]
    if is_foreign(whole[0], whole) and whole[0].kind in (Kind.FILLER, Kind.JARGON):
        yield Claim.FAINT, whole[0]
    for index, token in enumerate(line):
        beside = any(each.kind in SIDES for each in line[max(0, index - 1) : index + 2])
        if token.kind is Kind.WORD and [each.kind for each in line[index + 1 : index + 2]] == [Kind.WORD]:
            # KA ITO LONG may be one name, split.
            beside |= is_ticker(line[index + 1]) and any(each.kind in SIDES for each in line[index + 2 : index + 3])
        if token.start in authors and token.shape[0] == "#":
            continue
        if token.kind in (*_COINS, Kind.WORD) and _could_be(token):
            is_named = index == 1 and line[0].kind is Kind.COIN and not is_prose
            is_first_tag = token.kind is Kind.TAG and token.shape[0] == "$" and has_side
            is_lone = (latin == [token] or token.kind is Kind.NAME) and index < 3 and line[0].kind not in LEVELS
            if claim := Claim.SURE if is_named or is_first_tag else _claim(token, beside, is_prose, is_lone):
                yield claim, _with_multiplier(line[0], token) if index == 1 else token
        elif token.shape == "$1" or (token.shape in ("$11", "$111") and token.start in dashes):
            if sum(each.kind is Kind.NUMBER for each in line) == 1 and line[0].kind not in LEVELS:
                yield Claim.ALONE if beside else Claim.FAINT, token  # the coins called 4 and 42
        elif token.shape.upper() in _WORDS_AND_COINS and _is_named_like_a_word(token, index, beside, len(line)):
            yield Claim.FAINT, token


def _is_named_like_a_word(token: Token, index: int, beside: bool, length: int) -> bool:
    """The coin of "Near long" and "short NOT", but not of "a long"."""
    if token.shape.isupper() and len(token.shape) > 1:
        return beside or (index == 0 and (length == 1 or token.shape == "NEAR"))
    return index == 0 and (beside or length == 1) and (len(token.shape) > 3 or token.shape == "T")


def _with_multiplier(before: Token, coin: Token) -> Token:
    """1000 PEPE is not PEPE."""
    is_multiplied = before.shape in ("1111", "11111", "1111111") and before.end + 1 == coin.start
    return Token(coin.kind, f"{before.shape} {coin.shape}", before.start) if is_multiplied else coin


def _claim(token: Token, beside: bool, is_prose: bool, is_lone: bool) -> Claim | None:
    if token.kind is Kind.PAIR or (token.kind is Kind.TAG and beside):
        return Claim.SURE
    if token.kind is Kind.TAG:
        if token.shape[0] == "#" and (len(token.shape) == 2 or token.shape[1:].istitle() or not token.shape.isascii()):
            return Claim.FAINT
        return Claim.ALONE if is_prose else Claim.MARKED
    if beside and (is_lone or is_ticker(token)):
        return Claim.MARKED
    if is_lone:
        return Claim.ALONE if is_ticker(token) or not token.shape.istitle() else Claim.FAINT
    return Claim.FAINT if is_ticker(token) else None
