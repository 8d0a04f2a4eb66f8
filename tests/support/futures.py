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
# Coins for tests that need their limits: the step of an amount, and the least value of an order.
SPECIAL = {"XRP": (0.001, 5), "XMR": (0.001, 4000), "ZEC": (0.001, 1500), "YFI": (7, 5)}
_SECONDS = {"m": 60, "h": 3600}


class Futures(Server):
    """Every coin trades at 100, with no spread, until `prices` says otherwise.

    A list of prices is used up one order book at a time, and its last one stays.
    """

    def __init__(self):
        super().__init__()
        self.prices = dict.fromkeys([*COINS, *SPECIAL], 100.0)

    def respond(self, request):
        answer = getattr(self, "_" + request.path.rpartition("/")[2], None)
        return Response(answer(request.query)) if answer else Response({"code": -5000, "msg": "Invalid path"}, 404)

    def price(self, symbol):
        price = self.prices[symbol.removesuffix("USDT")]
        return price[0] if isinstance(price, list) else price

    def _time(self, query):
        return {"serverTime": int(time.time() * 1000)}

    def _exchangeInfo(self, query):
        return {"timezone": "UTC", "symbols": [_market(coin) for coin in self.prices]}

    def _depth(self, query):
        level = [[str(self.price(query["symbol"])), "1000000"]]
        queue = self.prices[query["symbol"].removesuffix("USDT")]
        if isinstance(queue, list) and len(queue) > 1:
            queue.pop(0)
        return {"lastUpdateId": 1, "T": int(time.time() * 1000), "bids": level, "asks": level}

    def _klines(self, query):
        step = int(query["interval"][:-1]) * _SECONDS[query["interval"][-1]] * 1000
        now, price = int(time.time() * 1000), str(self.price(query["symbol"]))
        first = -(-int(query.get("startTime", now - 30 * step)) // step) * step
        starts = range(first, now + 1, step)[: int(query.get("limit", 500))]
        return [[start, *[price] * 4, "10", start + step - 1, "1000", 9, "5", "500", "0"] for start in starts]

    _markPriceKlines = _klines

    def _fundingRate(self, query):
        return []


def _market(coin):
    step, least = SPECIAL.get(coin, (0.001, 5))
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
            {"filterType": "MARKET_LOT_SIZE", **lot},
            {"filterType": "MIN_NOTIONAL", "notional": str(least)},
        ],
    }
