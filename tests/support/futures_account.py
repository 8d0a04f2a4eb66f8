"""A pretend account on the loopback exchange, to see what a live configuration sends. It charges no fees."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from support.futures import Futures
from support.server import Request

WALLET, MAINTENANCE = 10_000, 0.01


class Account(Futures):
    """Market orders fill at once. Limit orders rest until `fill`, and stops until the price reaches them."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.lock = threading.RLock()
        self.orders, self.stops, self.leverages, self.margin_types, self.held, self.entries = [], [], {}, {}, {}, {}

    def fill(self, order, amount, price):
        with self.lock:
            symbol, is_whole = order["symbol"], amount == float(order["origQty"])
            order.update(executedQty=amount, avgPrice=price, cumQuote=amount * price)
            order["status"] = "FILLED" if is_whole else "PARTIALLY_FILLED"
            self.held[symbol] = round(self.held.get(symbol, 0) + (amount if order["side"] == "BUY" else -amount), 9)
            self.entries.setdefault(symbol, price)

    def open_stops(self, coin):
        return [stop for stop in self.stops if (stop["symbol"], stop["algoStatus"]) == (f"{coin}USDT", "NEW")]

    def move(self, coin, price):
        with self.lock:
            self.prices[coin] = price
            for stop in self.open_stops(coin):
                if (price - float(stop["triggerPrice"])) * (1 if stop["side"] == "BUY" else -1) >= 0:
                    order = self._order(stop | {"method": "POST", "type": "MARKET"})
                    stop.update(algoStatus="FINISHED", actualOrderId=str(order["orderId"]))

    def _order(self, query):
        if query["method"] != "POST":
            order = self.orders[int(query["orderId"]) - 1]
            if query["method"] == "DELETE":
                order["status"] = "CANCELED"
            return order
        amount, symbol = float(query["quantity"]), query["symbol"]
        if query.get("reduceOnly") == "true":
            amount = min(amount, abs(self.held[symbol]))
        order = {name: query.get(name, "0") for name in ("symbol", "side", "type", "price", "reduceOnly")}
        order |= {"orderId": len(self.orders) + 1, "status": "NEW", "origQty": amount, "executedQty": 0}
        order |= {"time": int(time.time() * 1000), "updateTime": int(time.time() * 1000)}
        self.orders.append(order)
        if order["type"] == "MARKET":
            self.fill(order, amount, self.price(symbol))
        return order

    def _algoOrder(self, query):
        if query["method"] == "POST":
            stop = {name: query[name] for name in ("symbol", "side", "quantity", "triggerPrice", "reduceOnly")}
            stop |= {"algoId": 1000 + len(self.stops), "algoStatus": "NEW", "orderType": query["type"]}
            self.stops.append(stop | {"algoType": "CONDITIONAL", "createTime": int(time.time() * 1000)})
        stop = self.stops[int(query.get("algoId", 999)) - 1000]
        if query["method"] == "DELETE" and stop["algoStatus"] == "NEW":
            stop["algoStatus"] = "CANCELED"
        return stop

    def _positionRisk(self, query):
        return [self._position(symbol, amount) for symbol, amount in self.held.items() if amount]

    def _position(self, symbol, amount):
        entry, leverage, side = self.entries[symbol], self.leverages[symbol], 1 if amount > 0 else -1
        margin = abs(amount) * entry / leverage
        return {
            "symbol": symbol,
            "positionSide": "BOTH",
            "positionAmt": amount,
            "entryPrice": entry,
            "markPrice": entry,
            "notional": amount * entry,
            "unRealizedProfit": 0,
            "liquidationPrice": entry * (1 - side / leverage) / (1 - side * MAINTENANCE),
            **dict.fromkeys(("isolatedMargin", "isolatedWallet", "initialMargin"), margin),
        }

    def _account(self, query):
        used = sum(position["initialMargin"] for position in self._positionRisk(query))
        usdt = {"asset": "USDT", "marginBalance": WALLET, "initialMargin": used, "availableBalance": WALLET - used}
        return {"assets": [usdt | {"walletBalance": WALLET, "updateTime": 1}], "positions": []}

    def _leverageBracket(self, query):
        tier = {"bracket": 1, "initialLeverage": 75, "notionalFloor": 0, "notionalCap": 1e6, "cum": 0}
        return [
            {"symbol": f"{coin}USDT", "brackets": [tier | {"maintMarginRatio": MAINTENANCE}]} for coin in self.prices
        ]

    def _leverage(self, query):
        self.leverages[query["symbol"]] = int(query["leverage"])
        return {"symbol": query["symbol"], "leverage": query["leverage"]}

    def _marginType(self, query):
        self.margin_types[query["symbol"]] = query["marginType"]
        return {"code": 200, "msg": "success"}

    def _dual(self, query):
        return {"dualSidePosition": False}

    def _multiAssetsMargin(self, query):
        return {"multiAssetsMargin": False}

    _getall = _allPairs = _userTrades = _income = Futures._fundingRate  # all empty


class _Handler(BaseHTTPRequestHandler):
    """Signed requests come as forms, and their method matters."""

    def do_GET(self):
        url, form = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        query = dict(parse_qsl(f"{url.query}&{form}"), method=self.command)
        with self.server.lock:
            body, status, _ = self.server.respond(Request(url.path, query, {}, None))
            sent = json.dumps(body).encode()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(sent)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
