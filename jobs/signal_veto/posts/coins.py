"""Finding a post's symbol."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from signal_veto.domain.symbols import read_symbol, split_symbol
from signal_veto.posts.sections import Line
from signal_veto.posts.vocabulary import SIDES

_CHANNEL_WORDS = """
    signal signals vip free premium new alert update futures future spot scalp scalping swing trade trading setup set
    crypto usdt usd usdc perp perpetual regular
    type direction side position open opening now call idea gem mode exchange exchanges strong go going my we i is it
    limit market zone term daily intraday midterm quick risky high low ai dyor nfa leverage margin order up and or at
    to in on for the this here from again day analysis action risk
    area range entry price level point loss close candle above below between around only over under with use
"""
_EXCHANGES = {"binance", "bybit", "okx", "bingx", "mexc", "bitget", "kucoin", "kraken", "gate", "huobi", "coinbase"}
_NOT_COINS = _EXCHANGES.union(_CHANNEL_WORDS.split())
_FULL_NAMES = {"bitcoin": "BTC", "биткоин": "BTC", "ethereum": "ETH", "эфир": "ETH", "solana": "SOL"}
_BELOW = {"tag": "faint", "cash": "faint", "pair": "pair below"}
_NAMES = {"pair", "tag", "word", "filler", "aside"}  # NEAR and ID are coins too


def symbols_in(lines: Sequence[Line]) -> list[str]:
    """The symbols with the best claim to be the post's. More than one means that it cannot be told."""
    claims: dict[str, set[str]] = {}
    in_heading, has_coin_label = True, any(line[0].kind == "coin" for line in lines)
    for line in lines:
        kinds = {token.kind for token in line}
        if not kinds.isdisjoint(_NAMES):
            for text, claim in _claims(line):
                # Below the prices, a tag is as likely to be the channel's own, and a pair only a remark.
                if claim != "capitals" or (in_heading and not has_coin_label):
                    with suppress(ValueError):
                        claims.setdefault(read_symbol(text), set()).add(
                            claim if in_heading else _BELOW.get(claim, claim)
                        )
        in_heading = in_heading and not ("number" in kinds and kinds & {"entry", "target", "stop"})
    if pairs := [symbol for symbol, made in claims.items() if "pair" in made]:
        coins = {split_symbol(pair)[0] for pair in pairs}
        rivals = [symbol for symbol, made in claims.items() if "cash" in made or {"tag", "beside"} <= made]
        return pairs + [symbol for symbol in rivals if not any(symbol.startswith(coin) for coin in coins)]
    for wanted in ({"named"}, {"tag", "beside"}, {"faint", "beside"}):
        if found := [symbol for symbol, made in claims.items() if wanted <= made]:
            return found
    return [symbol for symbol, made in claims.items() if made & {"tag", "beside", "pair below"}] or list(claims)


def _is_jargon(text: str) -> bool:
    return text.lstrip("#").lower() in _NOT_COINS  # but $AI is a coin


def _matters(kind: str, text: str) -> bool:
    """What does not is passed over, so that in "BTC scalp short" the coin stands beside its side."""
    is_punctuation = kind in ("colon", "tick", "times", "cue", "bracket")
    return not (is_punctuation or (kind in ("word", "tag") and _is_jargon(text)))


def _claims(line: Line) -> Iterator[tuple[str, str]]:
    line = [token for token in line if _matters(*token)]
    lone_word = sum(token.kind == "word" for token in line) == 1
    for index, (kind, text) in enumerate(line):
        bare = text.lstrip("#$")
        bare = _FULL_NAMES.get(bare.lower(), bare)
        if kind != "pair" and not (kind in _NAMES and bare.isascii() and bare.isalnum() and not _is_jargon(text)):
            continue
        before = line[index - 1] if index else None
        after = line[index + 1] if index + 1 < len(line) else None
        if before and re.fullmatch("10{3,}", before.text):
            bare = before.text + bare  # 1000 PEPE is not PEPE
        marked = kind == "tag" or text.isupper()
        if kind == "pair":
            if bare.lower().removesuffix("usdt") not in _EXCHANGES:
                yield bare, "pair"
        elif marked or (kind == "word" and lone_word and index < 2 and (len(bare) < 6 or bare.islower())):
            if before and before.kind == line[0].kind == "coin" and index < 3:
                yield bare, "named"
            if any(token and token.kind in SIDES for token in (before, after)) or (after and after.text == "USDT"):
                yield bare, "beside"
            if text[0] == "$" and index == 0:
                yield bare, "cash"
            if kind == "tag":
                yield bare, "faint" if bare.istitle() and len(bare) > 1 else "tag"
            elif marked and (kind == "word" or text == "NEAR"):
                yield bare, "capitals"
