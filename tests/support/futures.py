"""Binance's public USD-M futures API, as far as a freqtrade dry run uses it."""

import time

from support.server import Response, Server

TICK = 0.01
# Real coins, because a dry run takes their leverage tiers from a file inside freqtrade.
_COINS = """
BTC ETH SOL BNB ADA AVAX BCH ETC LINK LTC ARB ATOM LDO OP UNI VET CRV DOGE DOT TRX AAVE ALGO APT AXS CAKE CFX CHZ COMP
DASH DYDX EGLD ENA ENS FET FIL GALA GRT HBAR ICP IMX INJ IOTA JUP KAS MANA NEAR NEO ONDO QNT RUNE SAND SEI SNX STX SUI
TAO TIA WIF WLD XLM 1INCH AERO AR BSV CVX EIGEN ETHFI GRASS HYPE JASMY JST JTO KAIA KAITO MORPHO PAXG PENDLE PENGU POL
PYTH QTUM RENDER RSR SFP SKY STRK SUSHI THETA TRUMP TWT VIRTUAL WAL
"""
COINS = _COINS.split()
USUAL_LIMITS = {"step": 0.001, "least_value": 5, "market_lot": 10_000}
# Coins for tests that need them.
SPECIAL = {
    "XMR": {"least_value": 4000},
    "ZEC": {"least_value": 300},
    "YFI": {"step": 7},
    "XRP": {"market_lot": 30},
    "XTZ": {"market_lot": 20},
    "1000PEPE": {},
    "BRANDNEW": {},  # newer than freqtrade's file
}
DEEP_BOOK = [(level * TICK, 500) for level in range(50)]
_SECONDS = {"m": 60, "h": 3600}


def limits(symbol):
    return USUAL_LIMITS | SPECIAL.get(symbol.removesuffix("USDT"), {})


class Futures(Server):
    """Every coin trades at 100, with no spread, until `prices` says otherwise.

    A coin's book is the same on both sides: a list of (distance from the price, amount), which `books` can replace.
    """

    def __init__(self):
        super().__init__()
        self.prices = dict.fromkeys([*COINS, *SPECIAL], 100.0)
        self.books = {}
        self.after_depth = {}  # by coin: its price once its book has been read

    def respond(self, request):
        answer = getattr(self, "_" + request.path.rpartition("/")[2], None)
        return Response(answer(request.query)) if answer else Response({"code": -5000, "msg": "Invalid path"}, 404)

    def move(self, coin, price):
        self.prices[coin] = price

    def price(self, symbol):
        return self.prices[symbol.removesuffix("USDT")]

    def offers(self, symbol, side):
        """(price, amount) of what a buy (+1) or a sell (-1) can take, best first."""
        book = self.books.get(symbol.removesuffix("USDT"), DEEP_BOOK)
        return [(round(self.price(symbol) + side * distance, 2), amount) for distance, amount in book]

    def _time(self, query):
        return {"serverTime": int(time.time() * 1000)}

    def _exchangeInfo(self, query):
        return {"timezone": "UTC", "symbols": [_market(coin) for coin in [*self.prices]]}

    def _depth(self, query):
        symbol, coin = query["symbol"], query["symbol"].removesuffix("USDT")
        bids, asks = (self.offers(symbol, side)[: int(query["limit"])] for side in (-1, 1))
        if coin in self.after_depth:
            self.move(coin, self.after_depth.pop(coin))
        return {"lastUpdateId": 1, "T": int(time.time() * 1000), "bids": bids, "asks": asks}

    def _bookTicker(self, query):
        return [
            {"symbol": f"{coin}USDT", "bidPrice": str(price), "askPrice": str(price)}
            | dict.fromkeys(("bidQty", "askQty"), str(self.books.get(coin, DEEP_BOOK)[0][1]))
            for coin, price in [*self.prices.items()]
        ]

    def _klines(self, query):
        step = int(query["interval"][:-1]) * _SECONDS[query["interval"][-1]] * 1000
        now, price = int(time.time() * 1000), str(self.price(query["symbol"]))
        first = max(-(-int(query.get("startTime", 0)) // step), now // step - 30) * step
        starts = range(first, now + 1, step)[: int(query.get("limit", 500))]
        return [[start, *[price] * 4, "10", start + step - 1, "1000", 9, "5", "500", "0"] for start in starts]

    _markPriceKlines = _klines

    def _fundingRate(self, query):
        return []


def _market(coin):
    step, least, market_lot = limits(coin).values()
    lot = {"minQty": str(step), "maxQty": "1000000", "stepSize": str(step)}
    return {
        "symbol": f"{coin}USDT",
        "pair": f"{coin}USDT",
        "contractType": "PERPETUAL",
        "deliveryDate": 4133404800000,
        "onboardDate": 1569398400000,
        "status": "TRADING",
        "baseAsset": coin,
        "quoteAsset": "USDT",
        "marginAsset": "USDT",
        "pricePrecision": 2,
        "quantityPrecision": 3,
        "orderTypes": ["LIMIT", "MARKET", "STOP", "STOP_MARKET"],
        "timeInForce": ["GTC", "IOC", "FOK", "GTX"],
        "filters": [
            {"filterType": "PRICE_FILTER", "minPrice": str(TICK), "maxPrice": "1000000", "tickSize": str(TICK)},
            {"filterType": "LOT_SIZE", **lot},
            {"filterType": "MARKET_LOT_SIZE", **lot, "maxQty": str(market_lot)},
            {"filterType": "MIN_NOTIONAL", "notional": str(least)},
        ],
    }
