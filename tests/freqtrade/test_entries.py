"""What the real freqtrade enters, at what price and size, and what it refuses."""

from contextlib import closing
from sqlite3 import connect

import pytest

from support.desk import ZONE, Handle
from support.job import LONG, SHORT, iso

pytestmark = pytest.mark.slow


def test_from_a_raw_post_to_an_order_and_from_a_cancel_reply_to_its_cancellation(desk):
    coin = desk.coin()
    desk.job.post("4998", f"#{coin}/USDT LONG\nEntry: 99 - 99.5\nTargets: 101, 102, 103\nSL: 98\nLeverage: 10x")
    signal = Handle(desk, coin, "whales:4998", None)
    desk.enter(signal)
    assert [(o["side"], o["price"], o["status"]) for o in signal.orders] == [("buy", 99.5, "open")]
    assert (signal.trade["pair"], signal.trade["leverage"]) == (f"{coin}/USDT:USDT", 10)

    signal.reply("Cancel this one")
    desk.tick()
    desk.wait(lambda: not signal.trade)
    signal.move(99.2)
    desk.bot.loops()
    assert not signal.trade
    assert len(desk.bot.log("order fully cancelled", f"pair={coin}/")) == 1


def test_each_order_is_in_its_zone_and_its_stop_costs_one_percent(desk):
    wallet = desk.wallet()
    expected = {
        desk.signal(price=100.5): ("market", "buy", 100.5, "closed"),
        desk.signal(SHORT): ("market", "sell", 100, "closed"),
        desk.signal(LONG | ZONE, price=99.2): ("limit", "buy", 99.2, "closed"),
        desk.signal(SHORT, entry_from=100.5, entry_to=101): ("limit", "sell", 100.5, "open"),
        # freqtrade's default would pull these two to within 2% of the market.
        desk.signal(entry_from=94, entry_to=95, stoploss=92): ("limit", "buy", 95, "open"),
        desk.signal(SHORT, entry_from=108, entry_to=109, stoploss=112): ("limit", "sell", 108, "open"),
    }
    below = desk.signal(LONG | ZONE, price=98.5)
    desk.enter(*expected)
    for signal, order in expected.items():
        (placed,) = signal.orders
        assert (placed["order_type"], placed["side"], placed["price"], placed["status"]) == order
        (stop,) = desk.job.values("SELECT stoploss FROM verdicts WHERE key = ?", signal.key)
        assert placed["amount"] * abs(placed["price"] - stop) == pytest.approx(wallet / 100, rel=0.001)
        assert signal.trade["leverage"] == 10
        assert placed["status"] == "open" or signal.trade["stop_loss"] == stop

    assert not below.trade  # as in `score`, it waits for the price to come back up
    below.move(99.1)
    assert desk.wait(lambda: below.prices) == [99.1]


def test_no_entry_past_the_stop_or_the_first_target(desk):
    refused = [
        desk.signal(price=97.9),
        desk.signal(price=101),
        desk.signal(SHORT, price=102),
        desk.signal(SHORT, price=98.9),
        desk.signal(LONG | ZONE, price=97),
    ]
    last_moment = desk.signal(price=[100, 97])  # it passes the stop between the choice and the order
    desk.tick()
    desk.wait(lambda: all(signal.said("not entered") for signal in (*refused, last_moment)))
    for signal in refused:
        signal.move(99.5)  # a bounce does not revive it
    desk.bot.loops()
    assert [(signal.trade, len(signal.said("past its stop or its first target"))) for signal in refused] == [
        ({}, 1)
    ] * 5
    assert not last_moment.trade


def test_the_stop_comes_before_liquidation(desk):
    wide = desk.signal(coin="XRP", leverage=50, stoploss=95)
    worse = desk.signal(leverage=50, stoploss=98, targets="[103]", price=102)  # safe_leverage is 40, from 100
    tight = desk.signal(SHORT, leverage=75, stoploss=101)  # the maintenance margin matters here
    desk.enter(wide, worse, tight)
    assert (wide.trade["leverage"], worse.trade["leverage"]) == (16, 20)
    for signal, side, stop in ((wide, 1, 95), (worse, 1, 98), (tight, -1, 101)):
        assert side * (stop - signal.trade["liquidation_price"]) > 0
        assert signal.trade["stop_loss"] == stop


def test_an_error_while_confirming_lets_no_trade_through(desk):
    with closing(connect(desk.bot.folder / "ledger.dryrun.sqlite", isolation_level=None, timeout=30)) as ledger:
        ledger.execute("CREATE TRIGGER broken BEFORE INSERT ON positions BEGIN SELECT raise(FAIL, 'disk full'); END")
        signal = desk.signal()
        desk.tick()
        desk.wait(lambda: signal.said("because of this error"))
        desk.bot.loops(1)
        assert not signal.trade
        ledger.execute("DROP TRIGGER broken")
    assert desk.wait(lambda: signal.prices) == [100]


def test_a_busy_pair_is_logged_once_and_entered_only_if_the_price_still_allows(desk):
    first, other_first = desk.signal(), desk.signal()
    desk.enter(first, other_first)
    passed = desk.signal(coin=first.coin, message_id="passed", stoploss=97)
    waiting = desk.signal(coin=other_first.coin, message_id="waiting", stoploss=96)
    unlisted = desk.signal(coin="SPOTONLY")
    del desk.futures.prices["SPOTONLY"]
    desk.tick()
    desk.bot.loops(3)
    assert [len(signal.said("is busy")) for signal in (passed, waiting)] == [1, 1]
    assert len(unlisted.said()) == len(unlisted.said("SPOTONLY/USDT:USDT is not listed")) == 1

    first.move(103)
    other_first.move(98)
    assert desk.wait(lambda: waiting.prices) == [98]  # though the exit has locked the pair for the hour
    desk.wait(lambda: passed.said("past its stop or its first target"))
    assert (first.ending, other_first.ending, passed.trade) == ("target", "stop", {})


def test_a_stake_is_never_raised_to_the_minimum_but_is_cut_to_the_free_margin(desk):
    small = desk.signal(coin="XMR", leverage=1)  # its least order is worth a fifth more than this signal may take
    large = desk.signal(leverage=1, stoploss=99.5)
    desk.enter(large)
    desk.bot.loops()
    assert (small.trade, len(small.said()), len(small.said("under the exchange's minimum"))) == ({}, 1, 1)
    assert large.trade["stake_amount"] == pytest.approx(0.95 * desk.wallet(), rel=0.001)
    assert len(large.said("risks less")) == 1


def test_a_resting_order_lasts_only_while_its_row_is_actionable(desk):
    signals = stale, unchecked, edited, deleted = [desk.signal(LONG | ZONE) for _ in range(4)]
    desk.enter(*signals)
    edited.edit(entry_from=98.6, entry_to=98.8)
    desk.job.sql("DELETE FROM inbox WHERE id = ?", deleted.id)
    desk.tick()
    desk.job.sql("UPDATE history SET fresh_until = ? WHERE key = ?", iso(0), stale.key)
    desk.job.sql("UPDATE history SET checked_at = 0, watched_at = 0 WHERE key = ?", unchecked.key)
    desk.wait(lambda: [[order["price"] for order in signal.orders] for signal in signals] == [[], [], [98.8], []])

    desk.job.sql("UPDATE history SET checked_at = strftime('%s', 'now') WHERE key = ?", unchecked.key)
    assert desk.wait(lambda: unchecked.orders)[0]["price"] == 99.5


def test_an_order_that_the_market_leaves_behind_in_the_zone_follows_it(desk):
    signal = desk.signal(LONG | ZONE, price=[99.1, 99.1, 99.4])
    desk.tick()
    assert desk.wait(lambda: signal.prices) == [99.4]
    assert len(desk.bot.log("order fully cancelled", f"pair={signal.coin}/")) == 1


def test_an_order_that_the_user_cancels_is_placed_again_only_for_a_new_revision(desk):
    signal = desk.signal(LONG | ZONE)
    desk.enter(signal)
    desk.bot.loops(1)
    desk.bot.command("DELETE", f"trades/{signal.trade['id']}/open-order")
    desk.wait(lambda: signal.said("ordered before"))
    assert not signal.trade
    signal.edit(entry_to=99.4)
    desk.enter(signal)
    assert [order["price"] for order in signal.orders] == [99.4]


def test_a_key_too_long_for_a_tag_is_still_traded_once(desk):
    signal = desk.signal(message_id="9" * 100, channel="%" * 100)
    desk.tick()
    trades = f"SELECT * FROM trades WHERE pair = '{signal.coin}/USDT:USDT'"
    desk.wait(lambda: desk.bot.sql(trades))
    signal.move(98)
    desk.wait(lambda: desk.bot.sql(f"{trades} AND exit_reason = 'stop' AND NOT is_open"))
    signal.move(100)
    desk.bot.loops()
    assert [len(trade["enter_tag"]) for trade in desk.bot.sql(trades)] == [255]
