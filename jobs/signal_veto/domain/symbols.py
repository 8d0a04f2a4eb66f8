"""Trading pairs, from the ways people write them to BASEQUOTE."""

import re
from functools import lru_cache

from signal_veto.domain.text import quoted

QUOTES = ("USDT", "USDC", "FDUSD", "BUSD", "USD", "BTC", "ETH", "BNB", "EUR", "TRY")

_SYMBOL = re.compile(
    r"""(?:(?:BINANCE|BYBIT|OKX):)? [#$]? (?P<base>[^\W_]{1,30}?)
        (?:(?:\s?[-/_]\s?|\s(?=USD|BTC|ETH))(?!PERP|SWAP)(?P<quote>[A-Z]{3,5}))?
        (?::USD[TC] | \.P | [-_\s](?:PERP|SWAP) | (?<=USDT)PERP)?""",
    re.VERBOSE,
)
_MULTIPLIED = re.compile(r"(?P<before>10{3,}|1M(?=[A-Z]{3}))?(?P<coin>\D.*?)(?P<after>10{3,})?(?P<quote>USD[TC])")


@lru_cache(maxsize=1024)
def read_symbol(text: str) -> str:
    match = _SYMBOL.fullmatch(text.upper())
    if not match or (match["base"].isdigit() and len(match["base"]) > 1):
        raise ValueError(f"{quoted(text)} is not a trading pair; write one such as BTCUSDT")
    base, quote = match["base"], match["quote"]
    if quote:
        return base + quote
    # WBTC, STETH and PYUSD are coins, whereas SOLBTC and OPUSDT are pairs.
    is_pair = any(
        base.endswith(known) and len(base) - len(known) >= (1 if known in ("USDT", "USDC") else 3) for known in QUOTES
    )
    return base if is_pair else base + "USDT"


@lru_cache(maxsize=1024)
def spellings(symbol: str) -> tuple[str, ...]:
    """The symbol, and then the other names that it may be listed under. Only its price can tell which is meant."""
    coin, quote = split_symbol(symbol)
    others = []
    if symbol.endswith("USD"):
        others.append(symbol + "T")  # BTC/USD
    if quote and quote not in ("USDT", "USDC"):
        others.append(symbol + "USDT")  # NEIROETH is a coin
    if quote == "USDT" and re.fullmatch(r"\w\w?(BTC|ETH|BNB|EUR|TRY)", coin):
        others.append(coin)  # OPBTC is a pair
    if match := _MULTIPLIED.fullmatch(others[0] if symbol.endswith("USD") else symbol):
        # Exchanges list a cheap coin by the thousand or the million, and each spells that in its own way.
        coin, written = match["coin"], (match["before"] or match["after"] or "").replace("1M", "1000000")
        for times in dict.fromkeys([written, "", "1000", "10000", "1000000"]):
            names = {"1000": ["1000" + coin, coin + "1000"], "1000000": ["1000000" + coin, "1M" + coin]}
            others += [name + match["quote"] for name in names.get(times, [times + coin])]
    return tuple(dict.fromkeys([symbol, *others]))


def is_multiplied(symbol: str) -> bool:
    match = _MULTIPLIED.fullmatch(symbol)
    return bool(match and (match["before"] or match["after"]))


def split_symbol(symbol: str) -> tuple[str, str]:
    """The coin and its quote currency, which is empty if it is not a known one."""
    quote = next((quote for quote in QUOTES if symbol.endswith(quote)), "")
    return symbol.removesuffix(quote), quote


@lru_cache(maxsize=1024)
def pair_of(symbol: str) -> str:
    """BTCUSDT as BTC/USDT."""
    return "/".join(filter(None, split_symbol(symbol)))
