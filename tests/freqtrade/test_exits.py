"""What the real freqtrade does with an open trade."""

import time

import pytest

from support.desk import ZONE
from support.exchange import Exchange, steady
from support.futures import TICK
from support.job import LONG, PAST, SHORT, Job, T

pytestmark = pytest.mark.slow


def test_a_long_and_a_short_through_partial_exits_a_moved_stop_and_a_kill(desk):
    long, short, resting, stopped = desk.signal(), desk.signal(SHORT), desk.signal(LONG | ZONE), desk.signal()
    desk.enter(long, short, resting, stopped, exits="50,30,20")
    long.move(101), short.move(99), stopped.move(98)
    desk.wait(lambda: len(long.prices) == len(short.prices) == 2 and stopped.ending)
    desk.wait(lambda: long.trade["stop_loss"] == short.trade["stop_loss"] == 100)
    order = resting.orders[0]["order_id"]

    desk.bot.kill()
    stopped.move(100)  # its row is still actionable
    desk.bot.start()
    desk.bot.loops(1)
    assert (long.shares, short.shares, stopped.prices) == ([0.5], [0.5], [100, 98])
    assert (long.trade["stop_loss"], short.trade["stop_loss"]) == (100, 100)
    assert [each["order_id"] for each in resting.orders] == [order]

    long.move(102), short.move(98), resting.move(99.5)
    desk.wait(lambda: (long.trade["stop_loss"], short.trade["stop_loss"]) == (101, 99) and resting.prices)
    long.move(101), short.move(97)
    desk.wait(lambda: long.ending and short.ending)
    assert (long.prices, long.shares, long.ending) == ([100, 101, 102, 101], [0.5, 0.3, 0.2], "stop")
    assert (short.prices, short.shares, short.ending) == ([100, 99, 98, 97], [0.5, 0.3, 0.2], "target")


def test_a_clean_stop_takes_resting_orders_back_and_the_next_start_catches_up(desk):
    resting, closed, old = desk.signal(LONG | ZONE), desk.signal(), desk.signal()
    desk.enter(resting, closed, old)
    desk.bot.loops(1)
    desk.bot.stop()
    assert not resting.trade
    desk.job.run("cancel", closed.id, "--close")
    desk.bot.sql(
        "UPDATE orders SET order_filled_date = datetime('now', '-30 days') WHERE ft_trade_id = ?", old.trade["id"]
    )
    desk.bot.start()
    desk.wait(lambda: resting.orders and (closed.ending, old.ending) == ("closed", "timeout"))


def test_a_stop_that_the_price_has_passed_ends_the_trade(desk):
    gapped, moved = desk.signal(LONG | ZONE), desk.signal()
    desk.enter(gapped, moved)
    gapped.move(97), moved.move(99)
    moved.reply("Move SL to entry")
    desk.tick()
    desk.wait(lambda: gapped.ending == moved.ending == "stop")
    assert (gapped.prices, moved.prices) == ([99.5, 97], [100, 99])


def test_shares_through_jumps_and_the_exchanges_limits(desk):
    jump, crumb, coarse = desk.signal(), desk.signal(coin="ZEC", stoploss=90), desk.signal(coin="YFI", stoploss=97)
    desk.enter(jump, crumb, coarse)
    jump.move(102.5), crumb.move(101), coarse.move(101)
    desk.wait(lambda: len(jump.prices) == len(crumb.prices) == len(coarse.prices) == 2)
    crumb.move(102), coarse.move(102)
    desk.wait(lambda: crumb.ending and len(coarse.prices) == 3)
    coarse.move(103)
    desk.wait(lambda: coarse.ending)
    assert (jump.shares, jump.trade["stop_loss"]) == ([0.667], 101)
    assert crumb.shares == [0.333, 0.667]  # the last third would have been under the minimum
    assert [amount for _, amount in desk.bot.fills(coarse.key)] == [28, 7, 7, 14]  # in steps of 7
    assert not desk.bot.log("exit amount is now 0.0") + desk.bot.log("smaller than the minimum")


def test_follow_ups_and_revisions_of_an_open_trade(desk):
    signals = cancelled, moved, tighter, wider, flipped, renamed, gone = [desk.signal() for _ in range(7)]
    desk.enter(*signals, exits="third", move_stop="breakeven")
    cancelled.reply("Cancel this one")
    moved.reply("Move SL to 99.2")
    tighter.edit(stoploss=99, targets="[104, 105, 106]")
    wider.edit(stoploss=90)
    flipped.edit(direction="short", targets="[97]", stoploss=102)
    renamed.edit(symbol=desk.coin(), stoploss=99.5)
    desk.tick(exits="third", move_stop="breakeven")
    desk.job.run("cancel", gone.id, "--close")
    desk.job.sql("DELETE FROM inbox WHERE id = ?", gone.id)
    desk.wait(lambda: gone.ending == "closed")
    desk.bot.loops()
    assert [signal.trade["stop_loss"] for signal in signals[:6]] == [98, 99.2, 99, 98, 98, 98]
    assert [len(signal.notes("alarm")) for signal in signals[:6]] == [0, 0, 0, 1, 1, 1]

    cancelled.move(101), tighter.move(103), flipped.move(103)
    desk.wait(lambda: flipped.ending == "target" and cancelled.trade["stop_loss"] == 100)  # a step with no share
    flipped.move(100)
    desk.bot.loops()
    assert [signal.prices for signal in (cancelled, tighter, flipped, renamed)] == [[100], [100], [100, 103], [100]]


def test_without_the_database_nothing_is_entered_and_open_trades_go_on(desk):
    winner, loser, resting = desk.signal(), desk.signal(SHORT), desk.signal(LONG | ZONE)
    desk.enter(winner, loser, resting)
    state, away = desk.job.home / "state", desk.job.home / "away"
    state.rename(away)
    try:
        desk.wait(lambda: not resting.trade)
        state.mkdir()
        desk.job.database.write_text("This is no database. " * 100)
        winner.move(101), loser.move(102), resting.move(99.2)
        desk.wait(lambda: loser.ending == "stop" and winner.trade["stop_loss"] == 100)
        desk.wait(lambda: any("cannot read the signals" in problem for problem in desk.bot.heartbeat.problems))
        assert (winner.shares, resting.trade, resting.refusal) == ([0.333], {}, "")
    finally:
        if state.exists():
            state.rename(desk.job.home / "broken")
        away.rename(state)
    assert desk.wait(lambda: resting.prices) == [99.2]
    desk.wait(lambda: not desk.bot.heartbeat.problems)


# Each price is one flat candle for `score`. They land on the targets, since `score` gives a jump past one no credit.
PATHS = [
    (LONG, [100, 101, 102, 103]),
    (LONG, [100, 99, 98]),
    (LONG, [100, 101, 100.5, 100, 98]),
    (LONG, [100, 101, 102, 96.5]),
    (LONG | ZONE, [100, 99.5, 101, 99.5, 98]),
    (SHORT, [100, 99, 98, 97]),
    (SHORT, [100, 99, 98, 99, 102]),
    (SHORT, [100, 101, 103.3]),
]


@pytest.mark.parametrize(("exits", "move_stop"), [("50,30,20", "trail"), ("even", "breakeven"), ("third", "never")])
def test_the_exits_agree_with_score(desk, tmp_path, exits, move_stop):
    signals = [desk.signal(levels) for levels, _ in PATHS]
    desk.enter(*signals, exits=exits, move_stop=move_stop)
    for step in range(1, 5):
        for signal, (_, path) in zip(signals, PATHS, strict=True):
            signal.move(path[min(step, len(path) - 1)])
        time.sleep(0.5)  # for which the bot keeps a price
        desk.bot.loops()

    with Exchange(rate_limited=False) as exchange:
        replay = Job(tmp_path / "replay", exchange.url)
        replay.set(VETO_EXITS=exits, VETO_MOVE_STOP=move_stop, VETO_FEE_PCT=0.05, VETO_SLIPPAGE_PCT=0)
        replay.run("init")
        for signal, (levels, path) in zip(signals, PATHS, strict=True):
            exchange.list(f"{signal.coin}USDT", _candles(path))
            replay.insert(levels, symbol=signal.coin, published_at=PAST)
        replay.run("tick")
        replay.run("score")
    for signal, scored in zip(signals, replay.sql("SELECT * FROM outcomes ORDER BY id"), strict=True):
        (entry, amount), *fills = desk.bot.fills(signal.key)
        assert (signal.ending, entry) == (scored["outcome"], scored["entry_price"])
        assert sum(price * part for price, part in fills) / amount == pytest.approx(scored["exit_price"], abs=TICK)
        pnl_pct = 100 * signal.trade["close_profit_abs"] / (entry * amount)
        assert pnl_pct == pytest.approx(scored["pnl_pct"], abs=0.03)  # a resting entry pays the lower, maker's fee


def _candles(path):
    return lambda minute: steady()(minute) if minute <= T else steady(path[min(minute - T, len(path)) - 1], 0)(minute)
