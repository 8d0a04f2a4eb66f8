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


def split_symbol(symbol: str) -> tuple[str, str]:
    """The coin and its quote currency, which is empty if it is not a known one."""
    quote = next((quote for quote in QUOTES if symbol.endswith(quote)), "")
    return symbol.removesuffix(quote), quote


@lru_cache(maxsize=1024)
def pair_of(symbol: str) -> str:
    """BTCUSDT as BTC/USDT."""
    return "/".join(filter(None, split_symbol(symbol)))
