"""Trades signal-veto's verdicts. Written by `signal-veto freqtrade`, and described in its docs/freqtrade.md."""

# mypy: disable-error-code="import-not-found,import-untyped"

import logging
import sqlite3
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar

from freqtrade.exceptions import ConfigurationError, ExchangeError
from freqtrade.persistence import Order, Trade
from freqtrade.strategy import IStrategy
from pandas import DataFrame
from veto_exits import Exits
from veto_store import Ledger, News, Views
from veto_trade import Signal

logger = logging.getLogger("SignalVeto")

REPRICE_AFTER = timedelta(seconds=5)  # for an order inside the zone that the market has moved away from
RETRY_SECONDS = 60  # after a refusal that may pass, such as a full wallet
USABLE_SHARE = 0.95  # of the free balance, since fees are paid from it too


class SignalVeto(Exits, IStrategy):  # type: ignore[misc]
    INTERFACE_VERSION = 3
    timeframe = "1h"  # no candle is used, but freqtrade needs some to carry an entry
    process_only_new_candles = False
    can_short = True
    minimal_roi: ClassVar[dict[str, float]] = {}
    stoploss = -0.99  # only until the entry fills
    use_custom_stoploss = True
    max_entry_position_adjustment = 0  # a trade is never added to

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.order_types = {
            "entry": "limit",
            "exit": "market",
            "stoploss": "market",
            # A dry run would fill such a stop at its own price, however far the market had jumped past it.
            "stoploss_on_exchange": not config.get("dry_run"),
            "stoploss_on_exchange_interval": 1,
        }
        self.actionable: dict[str, Signal] = {}  # by tag
        self.chosen: dict[str, Signal] = {}  # by pair: what to order in this loop
        self.not_before: dict[int, float] = {}  # by seq
        self.said: set[tuple[str, str]] = set()
        self.is_blind = False

    def bot_start(self, **_: Any) -> None:
        settings, is_dry = self.config.get("signal_veto", {}), self.config["dry_run"]
        self.risk_pct = settings.get("risk_pct", 1)
        if not settings.get("database") or type(self.risk_pct) not in (int, float) or not 0 < self.risk_pct <= 100:
            raise ConfigurationError('"signal_veto" needs a "database", and a "risk_pct" above 0 and up to 100')
        if (self.config["trading_mode"], self.config["margin_mode"]) != ("futures", "isolated"):
            raise ConfigurationError("this strategy trades only isolated futures")
        orders = (order for trade in Trade.get_trades_proxy() for order in trade.orders)
        if any(order.order_id.startswith("dry_run") != is_dry for order in orders):
            raise ConfigurationError('dry and live trades must not share a file: change the name in "db_url"')
        self.views = Views(Path(settings["database"]).expanduser().resolve())
        self.ledger = Ledger(self.config["user_data_dir"] / f"ledger.{'dryrun' if is_dry else 'live'}.sqlite")
        # A clean stop cancels resting entries, since one that filled meanwhile would have no stop.
        self.ledger.mark_vanished({trade.enter_tag for trade in Trade.get_open_trades()}, "recalled")
        # freqtrade has no public way to ask for margin tiers, or to trade a new pair without waiting for loops.
        self.exchange, self.pairlists = self.dp._exchange, self.dp._pairlists
        logger.info(
            "Trading the verdicts in %s, with %s%% of the wallet at risk in each.", self.views.path, self.risk_pct
        )

    def bot_loop_start(self, **_: Any) -> None:
        self.actionable, self.chosen = {}, {}
        self.position_adjustment_enable = False  # until a partial exit is due: it costs a request for each trade
        trades = Trade.get_open_trades()
        self.ledger.mark_vanished({trade.enter_tag for trade in trades}, "dropped")
        positions = {trade: self.ledger.get(trade.enter_tag) for trade in trades}
        news = self._read([position.signal.key for position in positions.values() if position])
        self.actionable = news.actionable
        for trade, position in positions.items():
            if not position:
                self._say_once(trade.enter_tag, f"its {trade.pair} trade is not in the ledger, so close it yourself")
                continue
            key = position.signal.key
            position.closed |= key in news.closed
            if trade.has_open_position and key in news.latest and (left := position.revise(news.latest[key])):
                self._say_once(key, left)
            self.ledger.save(position)
        for signal in self.actionable.values():
            if self._is_wanted(signal) and self._has_room(signal, trades) and self._is_priced_right(signal):
                self.chosen[signal.pair] = signal
        if self.chosen:
            self.unlock_reason("Auto lock")  # an exit locks its pair until the next candle
            whitelist = self.pairlists.whitelist
            whitelist += [pair for pair in self.chosen if pair not in whitelist]
            self.dp.refresh(self.pairlists.create_pair_list([*self.chosen]))

    def _read(self, keys: list[str]) -> News:
        try:
            news = self.views.read(keys)
        except (OSError, sqlite3.Error) as error:
            if not self.is_blind:
                logger.error("Cannot read %s: %s. Nothing is entered, and open trades go on.", self.views.path, error)
            self.is_blind = True
            return News({}, {}, set())
        if self.is_blind:
            logger.info("%s can be read again.", self.views.path)
        self.is_blind = False
        return news

    def _is_wanted(self, signal: Signal) -> bool:
        if time.time() < self.not_before.get(signal.seq, 0):
            return False
        if Trade.get_trades([Trade.enter_tag == signal.tag]).first():
            return False
        if (earlier := self.ledger.get(signal.tag)) and not earlier.may_order_again(signal):
            return self._refuse(signal, "it was ordered before, though freqtrade has no trade for it")
        market, currency = self.dp.market(signal.pair), self.config["stake_currency"]
        if not market or market["active"] is False or market["quote"] != currency:
            return self._refuse(signal, f"{signal.pair} is not listed among the exchange's {currency} futures")
        if not self.pairlists.verify_blacklist([signal.pair], logger.debug):
            return self._refuse(signal, f"{signal.pair} is in pair_blacklist")
        return True

    def _has_room(self, signal: Signal, trades: list[Trade]) -> bool:
        busy = [*self.chosen, *(trade.pair for trade in trades)]
        if signal.pair in busy:
            return self._refuse(signal, f"{signal.pair} is busy with another signal")
        if 0 <= self.config["max_open_trades"] <= len(busy):
            return self._refuse(signal, "max_open_trades is reached")
        return True

    def _is_priced_right(self, signal: Signal) -> bool:
        try:
            market = self.exchange.get_rate(signal.pair, refresh=True, side="entry", is_short=signal.side < 0)
        except ExchangeError:
            return self._refuse(signal, "the exchange gives no price for it")
        if signal.is_over(market):
            return self._refuse(signal, "the price is past its stop or its first target", wait=float("inf"))
        return bool(signal.entry_price(market)) or self._refuse(signal, "the price has yet to come into its zone")

    def populate_indicators(self, dataframe: DataFrame, metadata: dict[str, str]) -> DataFrame:
        return dataframe

    populate_exit_trend = populate_indicators

    def populate_entry_trend(self, dataframe: DataFrame, metadata: dict[str, str]) -> DataFrame:
        if signal := self.chosen.get(metadata["pair"]):
            column = "enter_long" if signal.side > 0 else "enter_short"
            dataframe.loc[dataframe.index[-1], [column, "enter_tag"]] = (1, signal.tag)
        return dataframe

    def custom_entry_price(self, pair: str, proposed_rate: float, **_: Any) -> float:
        signal = self.chosen[pair]
        self.order_types["entry"] = "limit" if signal.worst_entry else "market"
        return signal.entry_price(proposed_rate) or proposed_rate  # which confirm_trade_entry then refuses

    def leverage(self, pair: str, current_rate: float, **_: Any) -> float:
        signal = self.chosen[pair]
        maintenance = self.exchange.get_maintenance_ratio_and_amt(pair, self._full_size(signal, current_rate))[0]
        return signal.leverage(current_rate, maintenance, self.exchange.liquidation_buffer)

    def custom_stake_amount(
        self, pair: str, current_rate: float, min_stake: float | None, max_stake: float, leverage: float, **_: Any
    ) -> float:
        signal = self.chosen[pair]
        full = self._full_size(signal, current_rate) / leverage
        stake = min(full, max_stake * USABLE_SHARE)
        if stake < (min_stake or 0):  # freqtrade would raise it, and the risk with it
            return self._refuse(signal, "its stake would be under the exchange's minimum", wait=RETRY_SECONDS)
        if stake < full:
            self._say_once(signal.key, "there is too little free margin for its full size, so it risks less")
        return stake

    def _full_size(self, signal: Signal, price: float) -> float:
        return signal.size(price, self.wallets.get_total_stake_amount() * self.risk_pct / 100)

    def confirm_trade_entry(self, pair: str, amount: float, rate: float, entry_tag: str, **_: Any) -> bool:
        """freqtrade carries on with defaults when a callback raises, even this one. So all is checked again here."""
        try:
            signal = self.chosen[pair]
            if not signal.allows(rate):
                return self._refuse(signal, "its order would be outside its zone, stop or first target", wait=5)
            if amount * rate > self._full_size(signal, rate) * 1.001 or not self.leverage(pair, rate):
                return self._refuse(signal, "no size or leverage keeps its loss to the set share", wait=RETRY_SECONDS)
            return self.views.read().actionable.get(entry_tag) == signal and self.ledger.claim(signal)
        except Exception:
            logger.exception("%r is not entered, because of this error:", entry_tag)
            return False

    def check_entry_timeout(self, trade: Trade, order: Order, current_time: datetime, **_: Any) -> bool:
        position = self.ledger.get(trade.enter_tag)
        # freqtrade sets no stop for the filled part of an order until the rest is cancelled.
        if not position or order.safe_filled:
            return True
        signal = position.signal
        is_at_edge = abs(trade.open_rate_requested / (signal.worst_entry or float("inf")) - 1) < 1e-9
        is_left_behind = not is_at_edge and current_time - order.order_date_utc > REPRICE_AFTER
        is_recalled = is_left_behind or self.actionable.get(signal.tag) != signal
        position.state = "recalled" if is_recalled else "resting"
        self.ledger.save(position)
        return is_recalled

    def _refuse(self, signal: Signal, reason: str, wait: float = 0) -> bool:
        self._say_once(signal.key, f"not entered, since {reason}")
        if wait:
            self.not_before[signal.seq] = time.time() + wait
        return False

    def _say_once(self, key: str, text: str) -> None:
        if (key, text) not in self.said:
            self.said.add((key, text))
            logger.warning("%r: %s.", key, text)
