"""Everything that differs between exchanges."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from signal_veto.domain.symbols import is_multiplied, split_symbol


@dataclass(frozen=True)
class Exchange:
    name: str
    market: str
    path: str
    page_size: int
    rate_limit: tuple[int, int]  # weight, in so many seconds
    query: Callable[[str, int, int], dict[str, str | int]]  # symbol, and the first and last open time in ms
    rows: Callable[[Any], Any]
    error: Callable[[Any], tuple[str, str]]  # code and message; the code is "0" on success
    unlisted: str  # a pattern for "code message"
    throttled: str = "-1003"
    weight: Callable[[int], int] = lambda limit: 1  # of a request for so many candles
    forbidden_seconds: int = 60  # how long to keep away after a 403
    archive_folder: str | None = None
    volume_column: int = 5
    closed_flag_column: int | None = None
    usdt_only: bool = False
    has_multipliers: bool = True  # in its symbols, as in 1000PEPEUSDT

    def could_list(self, symbol: str) -> bool:
        return (symbol.endswith("USDT") or not self.usdt_only) and (self.has_multipliers or not is_multiplied(symbol))


_BINANCE = Exchange(
    name="binance",
    market="spot",
    path="/api/v3/klines",
    page_size=1000,
    rate_limit=(6000, 60),
    weight=lambda limit: 2,
    archive_folder="spot",
    query=lambda symbol, first, last: {
        "symbol": symbol,
        "interval": "1m",
        "startTime": first,
        "endTime": last,
    },
    rows=lambda body: body,
    error=lambda body: ("0", "") if isinstance(body, list) else (str(body["code"]), body["msg"]),
    unlisted=r"-112[12] |-1100 .*symbol",
)


def _bybit(market: str, category: str) -> Exchange:
    return Exchange(
        name="bybit",
        market=market,
        path="/v5/market/kline",
        page_size=1000,
        rate_limit=(600, 5),
        query=lambda symbol, first, last: {
            "category": category,
            "symbol": symbol,
            "interval": "1",
            "start": first,
            "end": last,
        },
        rows=lambda body: body["result"]["list"],
        error=lambda body: (str(body["retCode"]), body["retMsg"]),
        unlisted=r"10001 .*symbol",  # every bad parameter has this code
        throttled="10006",
        forbidden_seconds=600,
        usdt_only=market == "perpetual",
    )


def _okx(market: str, suffix: str, volume_column: int) -> Exchange:
    return Exchange(
        name="okx",
        market=market,
        path="/api/v5/market/history-candles",
        page_size=300,
        rate_limit=(20, 2),
        query=lambda symbol, first, last: {
            "instId": "-".join(split_symbol(symbol)) + suffix,
            "bar": "1m",
            "before": first - 1,
            "after": last + 1,
        },
        rows=lambda body: body["data"],
        error=lambda body: (str(body["code"]), body["msg"]),
        unlisted=r"51001 |51000 .*instId",
        throttled="50011",
        volume_column=volume_column,
        closed_flag_column=8,
        has_multipliers=False,
        usdt_only=market == "perpetual",
    )


EXCHANGES = (
    _BINANCE,
    replace(
        _BINANCE,
        name="binance-futures",
        market="perpetual",
        path="/fapi/v1/klines",
        page_size=1500,
        rate_limit=(2400, 60),
        weight=lambda limit: 1 if limit < 100 else 2 if limit < 500 else 5 if limit <= 1000 else 10,
        archive_folder="futures/um",
    ),
    _bybit("spot", "spot"),
    _bybit("perpetual", "linear"),
    _okx("spot", "", volume_column=5),
    _okx("perpetual", "-SWAP", volume_column=6),
)
