"""The report's account against a real dry run of overlapping trades."""

import json

import pytest

from support.desk import open_desk
from support.exchange import Exchange, steady
from support.job import LONG, SHORT, Job, T

pytestmark = pytest.mark.slow

LIMITS = {"max_open_trades": 4, "signal_veto": {"risk_pct": 1.5, "max_daily_loss_pct": 3}}
PLAN = {"exits": "50,30,20", "move_stop": "trail"}
OWN_PLAN = ("careful", "--new", "--risk", "0.5", "--exits", "first")

# In each step the prices move, and then a signal comes on a coin that is at 100, with what the bot should say to it.
STEPS = [
    ({}, "SOL", LONG, ""),
    ({}, "BNB", SHORT, ""),
    ({}, "ADA", LONG | {"stoploss": 99.7}, ""),  # nearer than the least distance, and short of margin
    ({"SOL": 101}, "BNB", LONG, "busy"),
    ({}, "LTC", LONG | {"stoploss": 95, "channel": "careful"}, ""),
    ({}, "ETC", LONG, "max_open_trades"),
    ({"SOL": 102, "ADA": 99.5}, "BCH", LONG | {"stoploss": 99}, ""),  # sized on the wallet as it is by now
    ({"SOL": 103, "BNB": 103, "LTC": 101, "BCH": 99}, "UNI", LONG, "daily"),
]
COINS = sorted({coin for _, coin, _, _ in STEPS})


def dry_run(desk):
    """Return the wallet at the end."""
    desk.job.run("channel", *OWN_PLAN)
    for number, (moves, coin, levels, refusal) in enumerate(STEPS):
        for moved, price in moves.items():
            desk.futures.move(moved, price)
        desk.bot.loops(3)
        signal = desk.signal(levels, coin=coin, message_id=number)
        desk.tick(**PLAN)
        desk.wait(lambda signal=signal: signal.prices or signal.said("not entered"))
        assert bool(signal.prices) == (not refusal)
        if refusal:
            assert signal.said(refusal)
            desk.job.run("cancel", signal.id)  # or the bot would take it once there is room
    desk.wait(lambda: not desk.bot.sql("SELECT 1 FROM trades WHERE is_open"))
    return desk.wallet()


def candles(coin):
    """Each step takes ten minutes."""

    def series(minute):
        past = STEPS[: max(0, (minute - T) // 10 + 1)]
        return steady([100, *(moves[coin] for moves, *_ in past if coin in moves)][-1], 0.1 * (minute < T))(minute)

    return series


def reported(folder):
    with Exchange(rate_limited=False) as exchange:
        for coin in COINS:
            exchange.list(f"{coin}USDT", candles(coin))
        job = Job(folder / "home", exchange.url)
        job.set(VETO_EXITS=PLAN["exits"], VETO_MOVE_STOP=PLAN["move_stop"], VETO_SLIPPAGE_PCT=0)
        job.run("freqtrade", folder / "bot")
        config = folder / "bot/config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | LIMITS))
        job.run("channel", *OWN_PLAN)
        for number, (_, coin, levels, _) in enumerate(STEPS):
            job.insert(levels, symbol=coin, published_at=(T + 10 * number + 2) * 60)
        job.run("tick")
        job.run("score")
        return job.json("report")["account"]


def test_the_account_ends_where_the_bots_wallet_does(tmp_path):
    account = reported(tmp_path / "replay")
    with open_desk(tmp_path / "desk", **LIMITS) as desk:
        wallet, trades = dry_run(desk), desk.bot.sql("SELECT 1 FROM trades")
    assert (account["trades"], list(account["not_taken"].values())) == (len(trades), [1, 1, 1])
    assert wallet < 9_600
    assert account["end"] == pytest.approx(wallet, abs=0.5)
