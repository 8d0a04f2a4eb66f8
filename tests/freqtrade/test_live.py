"""The configuration as a user edits it to go live, against a pretend account on loopback."""

import json

import pytest

from support.desk import ZONE, open_desk
from support.futures_account import Account
from support.job import LONG, SHORT

pytestmark = pytest.mark.slow


def test_a_live_configuration_keeps_the_stop_on_the_exchange(tmp_path):
    with open_desk(tmp_path, Account) as desk:
        account, bot = desk.futures, desk.bot
        desk.enter(desk.signal())
        assert account.orders == account.stops == []
        bot.kill()

        path = bot.folder / "config.json"
        config = json.loads(path.read_text()) | {"dry_run": False}
        config["exchange"] |= {"key": "pretend", "secret": "pretend"}
        config["signal_veto"]["risk_pct"] = 2
        path.write_text(json.dumps(config))
        bot.launch()
        assert bot.process.wait(300) != 0
        assert bot.log('change the name in "db_url"')
        desk.job.run("cancel", 1)

        path.write_text(json.dumps(config).replace("trades.dryrun", "trades.live"))
        bot.trades_file = bot.folder / "trades.live.sqlite"
        bot.start()
        long, short, partly = desk.signal(), desk.signal(SHORT), desk.signal(LONG | ZONE)
        desk.enter(long, short, partly, exits="50,30,20")

        def stops(signal):
            return [(stop["side"], float(stop["triggerPrice"])) for stop in account.open_stops(signal.coin)]

        desk.wait(lambda: (stops(long), stops(short)) == ([("SELL", 98)], [("BUY", 102)]))
        assert len(account.stops) == 2  # neither was first placed anywhere else
        assert {(stop["orderType"], stop["reduceOnly"]) for stop in account.stops} == {("STOP_MARKET", "true")}
        assert (set(account.leverages.values()), set(account.margin_types.values())) == ({10}, {"ISOLATED"})

        (resting,) = [order for order in account.orders if order["type"] == "LIMIT"]
        account.fill(resting, 20, 99.5)
        account.move(long.coin, 101)
        desk.wait(lambda: (stops(long), stops(partly)) == ([("SELL", 100)], [("SELL", 98)]))
        assert resting["status"] == "CANCELED"
        assert account.held == {f"{long.coin}USDT": 50, f"{short.coin}USDT": -100, f"{partly.coin}USDT": 20}

        bot.kill()
        account.move(long.coin, 100)
        assert account.held[f"{long.coin}USDT"] == 0
        account.move(short.coin, 97)
        bot.start()
        desk.wait(lambda: (long.ending, short.ending) == ("stoploss_on_exchange", "target"))
        bot.loops()
        assert (stops(short), [*filter(None, account.held.values())]) == ([], [20])
