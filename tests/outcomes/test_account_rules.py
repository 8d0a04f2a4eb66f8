"""The account's rules, on worked examples."""

import pytest

from signal_veto.domain.channel import Channel
from signal_veto.domain.plan import Plan
from signal_veto.domain.sizing import Sizing
from signal_veto.outcomes import money
from support.replayed import evidence, long

HOUR = 1 / 24


def account(signals, *channels, **given):
    return money.answer(evidence(signals, *channels, **given)).figures["account"]


def coins(count, targets_hit, **given):
    """One a minute, each on a coin of its own."""
    return [long(number / 1440, targets_hit, symbol=f"C{number}USDT", **given) for number in range(count)]


def test_each_trade_risks_a_share_of_the_wallet_as_it_then_is():
    found = account([long(0, 3), long(1, 0), long(2, 0, stop=90), long(3, 3, stop=99)], wallet=2000)
    assert found["end"] == pytest.approx(2000 * 1.01 * 0.99 * 0.99 * 1.03, abs=0.01)
    assert (found["start"], found["trades"], found["worst_fall_pct"]) == (2000, 4, 2.0)


def test_wide_winning_swings_do_not_hide_tight_losing_scalps():
    swing = {"stop": 80, "targets": (105, 110, 120)}  # +20% of the stake, and +1 R
    signals = [long(day, 3, **swing) if day % 5 == 0 else long(day, 0, stop=99.5) for day in range(100)]
    assert account(signals)["end"] == pytest.approx(10_000 * 1.01**20 * 0.99**80, abs=0.01)


def test_a_stop_nearer_than_the_least_distance_risks_less():
    assert account([long(0, 0, stop=99.9)])["end"] == 10_000 - 25


def test_a_channel_has_its_own_plan_and_risk():
    signals = [long(0, 2, channel="a"), long(0, 2, channel="b", symbol="ETHUSDT")]
    found = account(signals, Channel("a", exits="50,50", risk=0.5), sizing=Sizing(risk_pct=3))
    assert found["end"] == 10_000 + 150 * (0.5 * 1 + 0.5 * 2) / 3 - 300


def test_a_share_that_has_left_is_in_the_wallet_for_the_next_trade():
    signals = [long(0, 1, lasts=600), long(HOUR, 3, symbol="ETHUSDT")]
    first_share = 100 * 0.6 / 3
    expected = 10_000 + first_share - 100 * 0.4 + (10_000 + first_share) / 100 * (0.6 * 1 + 0.4 * 3) / 3
    assert account(signals, plan=Plan((60,)))["end"] == pytest.approx(expected)


def test_an_open_trade_is_valued_at_its_last_price_and_frees_its_pair_where_its_candles_end():
    found = account([long(0, 1, open_at=98.5), long(1, 3)], plan=Plan((60,)))
    assert found["end"] == pytest.approx((10_000 + 100 * (0.6 - 0.4 * 1.5) / 3) * 1.006)
    assert (found["trades"], found["open_trades"]) == (2, 1)


def test_doubled_costs_and_no_vetoes():
    found = account([long(0, 3), long(1, 0, momentum=-5)], plan=Plan(fee_pct=0.1))
    ends = [each["end"] for each in (found, found["doubled_costs"], found["without_vetoes"])]
    won = 10_000 + 100 * (3 - 0.203) / 3
    assert ends == pytest.approx([won, 10_000 + 100 * (3 - 0.406) / 3, won * (1 - 3.197 / 300)], abs=0.01)


@pytest.mark.parametrize(
    ("signals", "sizing", "taken", "not_taken"),
    [
        ([long(0, 0, lasts=61), long(HOUR, 0, stop=96), long(2 * HOUR, 0, stop=95)], {}, 2, {"its pair is busy": 1}),
        (coins(12, 0, lasts=60), {}, 10, {"max_open_trades": 2}),
        (coins(12, 0, lasts=60), {"max_open_trades": float("inf")}, 12, {}),
        ([*coins(5, 0), long(0.9, 3), long(1.1, 3)], {}, 6, {"the daily loss": 1}),
        ([*coins(4, 0), long(0.9, 3)], {}, 5, {}),
        (coins(3, 0, stop=99.6, lasts=60), {}, 2, {"there is too little free margin": 1}),
        (coins(3, 0, stop=99.6, lasts=60), {"max_leverage": 10}, 3, {}),
        ([long(0, 3, symbol="ETHBTC")], {}, 0, {"it is not a USDT pair": 1}),
    ],
)
def test_what_the_bot_could_not_take(signals, sizing, taken, not_taken):
    found = account(signals, sizing=Sizing(**sizing))
    assert (found["trades"], list(found["not_taken"].values())) == (taken, list(not_taken.values()))
    for cause, beginning in zip(found["not_taken"], not_taken, strict=True):
        assert cause.startswith(beginning)
