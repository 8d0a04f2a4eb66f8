"""Which signal to order next, at what price and size, and why the others are not entered."""

# mypy: disable-error-code="import-not-found"

import math
import re
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

from freqtrade.exceptions import DependencyException
from freqtrade.persistence import Trade
from freqtrade.strategy import IStrategy
from veto_exchange import Binance
from veto_sizing import LEAST_SHARE_OF_SIZE, LOSS_WINDOW_SECONDS, NoSize, Size, Sizing
from veto_store import Ledger, News, Notebook, plain_pair
from veto_trade import Position, Signal

RETRY_SECONDS = 10  # after a refusal that took requests to find
LONGEST_RETRY_SECONDS = 60
EDIT_SECONDS = 10  # an edited signal is out of `actionable` until it has been judged again
TOO_MUCH_LEVERAGE = (-2027, -4028, -4421)  # Binance's codes


class Entry(NamedTuple):
    signal: Signal
    price: float  # the worst that it should fill at, which it is sized for
    size: Size


class NotNow(Exception):
    """The message is the reason, which the trader is told."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


class Entries:
    def __init__(self, strategy: IStrategy, binance: Binance, ledger: Ledger, notes: Notebook, sizing: Sizing) -> None:
        self._strategy, self._binance, self._ledger, self._notes = strategy, binance, ledger, notes
        self._sizing = sizing
        self._chosen_at = 0.0
        self._wallet = self._free = 0.0  # as they were last read
        # Each of these is by the signal's seq, so that a new revision starts afresh.
        self._not_before: dict[int, float] = {}
        self._failures: Counter[int] = Counter()
        self._leverages: dict[int, float] = {}  # the highest that Binance may still accept
        self._absent_since: dict[int, float] = {}

    def choose(self, news: News) -> Entry | None:
        """At most one for each loop, since freqtrade places no stop until all of a loop's entries have been sent."""
        self._give_up_withdrawn(news)
        waiting = [signal for signal in news.actionable.values() if self._admit(signal)]
        if not self._binance.has_weight_to_spare() and time.time() - self._chosen_at < RETRY_SECONDS:
            return None  # a run of entries must not use up the requests that exits need
        for signal in waiting:
            if time.time() < self._not_before.get(signal.seq, 0):
                continue
            try:
                if entry := self._plan(signal):
                    self._chosen_at = time.time()
                    return entry
            except NotNow as refusal:
                self.refuse(signal, str(refusal), refusal.wait)
            except DependencyException as error:
                self._notes.log(signal, f"it waits, since Binance did not answer ({type(error).__name__})")
        return None

    def refuse(self, signal: Signal, reason: str, wait: float = RETRY_SECONDS) -> None:
        self._notes.not_entered(signal, reason)
        self._not_before[signal.seq] = time.time() + wait

    def retry(self, signal: Signal) -> None:
        """Its order is known not to have been placed."""
        refusal = self._binance.refusals.pop(signal.pair, None)
        if refusal and refusal.code in TOO_MUCH_LEVERAGE:
            named = re.search(r"greater than (\d+)x", refusal.text)
            self._leverages[signal.seq] = int(named[1]) if named else max(1, self._highest_leverage(signal) // 2)
        self._failures[signal.seq] += 1
        what = "its order was lost"
        if refusal and refusal.is_certain:
            what = f"Binance refused its order ({refusal.text})"
        wait = min(2 ** self._failures[signal.seq], LONGEST_RETRY_SECONDS)
        self.refuse(signal, f"{what}; the bot tries again while the signal is fresh", wait)

    def _admit(self, signal: Signal) -> bool:
        """Whether it has no order and may have one. If so, the ledger has it as waiting."""
        position = self._ledger.get(signal.tag)
        if (position and not position.may_order(signal)) or _has_trade(signal):
            return False
        self._ledger.save(Position(signal))
        return True

    def _give_up_withdrawn(self, news: News) -> None:
        absent = [
            position
            for position in self._ledger.unfinished()
            if position.state == "waiting" and position.signal.tag not in news.actionable and not news.error
        ]
        since = {each.signal.seq: self._absent_since.get(each.signal.seq, time.time()) for each in absent}
        self._absent_since = since
        for position in absent:
            signal = position.signal
            is_settled = news.blocked.get(signal.key) or time.time() - since[signal.seq] > EDIT_SECONDS
            if is_settled and not _has_trade(signal):
                self._notes.not_entered(signal, _why_absent(signal, news))
                position.state = "missed"
                self._ledger.save(position)

    def _plan(self, signal: Signal) -> Entry | None:
        """None while the price has yet to come into its zone."""
        self._check_pair(signal.pair)
        self._check_room(signal.pair)
        market = self._binance.price(signal.pair, signal.side)
        if signal.is_over(market):
            raise NotNow("the price is past its stop or its first target", wait=math.inf)
        if not (price := signal.entry_price(market)):
            self._notes.log(signal, "it waits for the price to come into its zone")
            return None
        wallets = self._strategy.wallets
        wallets.update()
        self._wallet, self._free = wallets.get_total_stake_amount(), wallets.get_available_stake_amount()
        self._check_account(signal)
        return self._order(signal, price, takes_offers=price == market)

    def _check_pair(self, pair: str) -> None:
        market = self._strategy.dp.market(pair)
        if not market or not market["active"] or market["quote"] != "USDT":
            raise NotNow(f"{plain_pair(pair)} is not among Binance's USDT futures")
        if self._binance.is_blacklisted(pair):
            raise NotNow(f"{pair} is in pair_blacklist")
        if not self._binance.has_margin_tiers(pair):
            raise NotNow(f"freqtrade knows no margin rules for {plain_pair(pair)}, as in a dry run on a new pair")

    def _check_room(self, pair: str) -> None:
        busy = {trade.pair for trade in Trade.get_open_trades()} | {order.pair for order in self._ledger.sent()}
        if pair in busy:
            raise NotNow(f"{plain_pair(pair)} is busy with another signal")
        if len(busy) >= self._sizing.max_open_trades:
            raise NotNow("max_open_trades is reached")

    def _check_account(self, signal: Signal) -> None:
        strategy = self._strategy
        if signal.pair in strategy.wallets.get_all_positions():
            raise NotNow(f"the account already has a position in {plain_pair(signal.pair)}", RETRY_SECONDS)
        since = datetime.now(UTC) - timedelta(seconds=LOSS_WINDOW_SECONDS)
        result = sum(trade.close_profit_abs or 0 for trade in Trade.get_trades_proxy(is_open=False, close_date=since))
        if result < 0 and self._sizing.has_lost_too_much(self._wallet, result):
            raise NotNow(f"max_daily_loss_pct is reached, with {-result:,.2f} USDT lost in 24 hours", RETRY_SECONDS)
        strategy.unlock_reason("Auto lock")  # an exit locks its pair until the next candle
        if strategy.is_pair_locked(signal.pair, side=signal.direction):
            raise NotNow("one of freqtrade's protections has locked its pair", RETRY_SECONDS)

    def _order(self, signal: Signal, price: float, takes_offers: bool) -> Entry | None:
        size = self._size(signal, price)  # first, so that the book is not asked for in vain
        if not takes_offers:
            return Entry(signal, price, size)
        price, on_offer = signal.reach(
            self._binance.offers(signal.pair, signal.side), partial(self._full_value, signal)
        )
        if not price:
            return None  # it has just moved
        if on_offer < self._full_value(signal, price) * LEAST_SHARE_OF_SIZE:
            raise NotNow("under half of its size is on offer at its prices", RETRY_SECONDS)
        return Entry(signal, price, self._size(signal, price))

    def _size(self, signal: Signal, price: float) -> Size:
        limits = self._binance.limits(signal.pair, price, self._full_value(signal, price), self._strategy.stoploss)
        sizing = self._sizing._replace(max_leverage=self._highest_leverage(signal))
        try:
            return sizing.size(self._wallet, self._free, price, signal.stop, signal.risk, limits)
        except NoSize as error:
            raise NotNow(str(error), RETRY_SECONDS) from None

    def _full_value(self, signal: Signal, price: float) -> float:
        return float(self._sizing.full_value(self._wallet, price, signal.stop, signal.risk))

    def _highest_leverage(self, signal: Signal) -> float:
        return float(min(self._sizing.max_leverage, self._leverages.get(signal.seq, math.inf)))


def _has_trade(signal: Signal) -> bool:
    return bool(Trade.get_trades([Trade.enter_tag == signal.tag]).first())


def _why_absent(signal: Signal, news: News) -> str:
    if cause := news.blocked.get(signal.key):
        return f"the signal was blocked ({cause}) before an order filled"
    if signal.key in news.latest and news.latest[signal.key].seq == signal.seq:
        return "no order filled while the signal was fresh"
    return "the signal was edited or deleted before an order filled"
