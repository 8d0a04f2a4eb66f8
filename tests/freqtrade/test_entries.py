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
    assert (signal.trade["pair"], signal.trade["leverage"]) == (f"{coin}/USDT:USDT", 5)

    signal.reply("Cancel this one")
    desk.tick()
    desk.wait(lambda: not signal.trade)
    signal.move(99.2)
    desk.bot.loops()
    assert not signal.trade
    assert len(desk.bot.log("order fully cancelled", f"pair={coin}/")) == 1
    assert signal.refusal == "the signal was blocked (cancelled) before an order filled"


def test_each_order_is_in_its_zone_and_its_stop_costs_one_percent(desk):
    wallet = desk.wallet()
    expected = {
        desk.signal(price=100.5, stoploss=96): ("market", "buy", 100.5, "closed"),
        desk.signal(SHORT): ("market", "sell", 100, "closed"),
        desk.signal(LONG | ZONE, price=99.2, stoploss=96): ("limit", "buy", 99.2, "closed"),
        desk.signal(SHORT, entry_from=100.5, entry_to=101): ("limit", "sell", 100.5, "open"),
        # freqtrade's default would pull these two to within 2% of the market.
        desk.signal(entry_from=94, entry_to=95, stoploss=92): ("limit", "buy", 95, "open"),
        desk.signal(SHORT, entry_from=108, entry_to=109, stoploss=112): ("limit", "sell", 108, "open"),
    }
    below = desk.signal(entry_from=99, entry_to=99.5, stoploss=95, price=98.5)
    desk.enter(*expected)
    for signal, order in expected.items():
        (placed,) = signal.orders
        assert (placed["order_type"], placed["side"], placed["price"], placed["status"]) == order
        (stop,) = desk.job.values("SELECT stoploss FROM verdicts WHERE key = ?", signal.key)
        assert placed["amount"] * abs(placed["price"] - stop) == pytest.approx(wallet / 100, rel=0.001)
        assert placed["status"] == "open" or signal.trade["stop_loss"] == stop

    assert not below.trade  # as in `score`, it waits for the price to come back up
    below.move(99.1)
    assert desk.wait(lambda: below.prices) == [99.1]
    assert below.refusal == ""


def test_no_entry_past_the_stop_or_the_first_target(desk):
    refused = [
        desk.signal(price=97.9),
        desk.signal(price=101),
        desk.signal(SHORT, price=102),
        desk.signal(SHORT, price=98.9),
        desk.signal(LONG | ZONE, price=97),
    ]
    desk.tick()
    desk.wait(lambda: all(signal.refusal for signal in refused))
    for signal in refused:
        signal.move(99.5)  # a bounce does not revive it
    desk.bot.loops()
    assert [(signal.trade, len(signal.said("past its stop or its first target"))) for signal in refused] == [
        ({}, 1)
    ] * 5


def test_leverage_is_the_lowest_that_fits_and_a_channel_has_its_share_of_the_risk(desk):
    desk.job.run("channel", "minnows", "--risk", 0.5, "--new")
    wallet = desk.wallet()
    wide, tight = desk.signal(leverage=50, stoploss=88), desk.signal(SHORT, leverage=75, stoploss=101)
    halved = desk.signal(channel="minnows")
    desk.enter(wide, tight, halved)
    assert [signal.trade["leverage"] for signal in (wide, tight, halved)] == [1, 5, 3]
    assert halved.trade["amount"] * 2 == pytest.approx(wallet / 200, rel=0.001)
    for signal, side, stop in ((wide, 1, 88), (tight, -1, 101)):
        assert side * (stop - signal.trade["liquidation_price"]) > 0
        assert signal.trade["stop_loss"] == stop


def test_a_pair_that_is_newer_than_freqtrade_is_refused_once(desk):
    tracebacks = desk.bot.log("Traceback")
    signal = desk.signal(coin="BRANDNEW")
    desk.tick()
    desk.wait(lambda: "no margin rules" in signal.refusal)
    desk.bot.loops()
    assert len(signal.said()) == 1
    assert desk.bot.log("Traceback") == tracebacks


def test_a_paused_freqtrade_is_told_and_enters_once_it_goes_on(desk):
    desk.bot.command("POST", "pause")
    signal = desk.signal()
    desk.tick()
    desk.wait(lambda: "paused" in signal.refusal)
    desk.bot.command("POST", "start")
    assert desk.wait(lambda: signal.prices) == [100]


def test_an_error_while_confirming_lets_no_trade_through(desk):
    with closing(connect(desk.bot.folder / "ledger.dryrun.sqlite", isolation_level=None, timeout=30)) as ledger:
        ledger.execute(
            "CREATE TRIGGER broken BEFORE INSERT ON positions WHEN new.state = 'sent' "
            "BEGIN SELECT raise(FAIL, 'disk full'); END"
        )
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
    desk.tick()
    desk.bot.loops(3)
    assert [len(signal.said("is busy")) for signal in (passed, waiting)] == [1, 1]
    assert len(unlisted.said()) == len(unlisted.said("SPOTONLY/USDT is not among")) == 1

    first.move(103)
    other_first.move(98)
    assert desk.wait(lambda: waiting.prices) == [98]  # though the exit has locked the pair for the hour
    desk.wait(lambda: passed.said("past its stop or its first target"))
    assert (first.ending, other_first.ending, passed.trade) == ("target", "stop", {})


def test_a_size_is_never_raised_to_the_minimum_and_is_cut_by_half_at_most(desk):
    wallet = desk.wallet()
    small = desk.signal(coin="XMR")  # its least order is worth a fifth more than this signal may take
    first, second = desk.signal(stoploss=99.6), desk.signal(stoploss=99.4)
    desk.futures.books[first.coin] = desk.futures.books[second.coin] = [(0, 5000)]
    desk.enter(first, second)
    desk.enter(cut := desk.signal(stoploss=99.2))
    refused = desk.signal(stoploss=99)
    desk.tick()
    desk.wait(lambda: "too little free margin" in refused.refusal)
    assert "under the exchange's minimum" in small.refusal
    assert (small.trade, refused.trade) == ({}, {})
    stakes = [signal.trade["stake_amount"] / wallet for signal in (first, second, cut)]
    assert stakes == pytest.approx([1 / 2, 1 / 3, 0.95 / 6], rel=0.001)


def test_a_resting_order_lasts_only_while_its_row_is_actionable(desk):
    signals = stale, unchecked, edited, deleted = [desk.signal(LONG | ZONE, stoploss=96) for _ in range(4)]
    desk.enter(*signals)
    edited.edit(entry_from=98.6, entry_to=98.8)
    desk.job.sql("DELETE FROM inbox WHERE id = ?", deleted.id)
    desk.tick()
    desk.job.sql("UPDATE history SET fresh_until = ? WHERE key = ?", iso(0), stale.key)
    desk.job.sql("UPDATE history SET checked_at = 0, watched_at = 0 WHERE key = ?", unchecked.key)
    desk.wait(lambda: [[order["price"] for order in signal.orders] for signal in signals] == [[], [], [98.8], []])

    desk.job.sql("UPDATE history SET checked_at = strftime('%s', 'now') WHERE key = ?", unchecked.key)
    assert desk.wait(lambda: unchecked.orders)[0]["price"] == 99.5
    desk.wait(lambda: "while the signal was fresh" in stale.refusal and "deleted" in deleted.refusal)
    assert edited.refusal == ""


def test_an_order_that_the_market_leaves_behind_in_the_zone_follows_it(desk):
    signal = desk.signal(LONG | ZONE, price=99.1)
    desk.futures.after_depth[signal.coin] = 99.4
    desk.tick()
    assert desk.wait(lambda: signal.prices) == [99.4]
    assert len(desk.bot.log("order fully cancelled", f"pair={signal.coin}/")) == 1


def test_an_order_that_the_user_cancels_is_placed_again_only_for_a_new_revision(desk):
    signal = desk.signal(LONG | ZONE)
    desk.enter(signal)
    desk.bot.loops(1)
    desk.bot.command("DELETE", f"trades/{signal.trade['id']}/open-order")
    desk.wait(lambda: "cancelled, and not by the bot" in signal.refusal)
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
