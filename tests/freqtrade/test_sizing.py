"""The size and the leverage of a trade."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signal_veto.domain.sizing import Contract, NoSize, Sizing, leverage_before_liquidation


@pytest.mark.parametrize(
    ("settings", "free", "stop", "risk", "contract", "value", "leverage"),
    [
        ({}, 10_000, 98, 1, {}, 5000, 5),
        ({}, 10_000, 102, 1, {}, 5000, 5),
        ({}, 10_000, 97, 1, {}, 3333.33, 4),
        ({}, 10_000, 90, 1, {}, 1000, 1),
        ({}, 10_000, 98, 0.5, {}, 2500, 3),
        ({}, 10_000, 99.999, 1, {}, 25_000, 5),  # sized as if the stop were 0.4% away, on more than its share
        ({"max_leverage": 20}, 10_000, 99, 1, {}, 10_000, 10),
        ({"max_leverage": 20}, 10_000, 99, 1, {"max_leverage": 8}, 10_000, 8),
        ({"risk_pct": 10}, 10_000, 75, 1, {}, 4000, 3),  # at 4x, liquidation would come first
        ({"max_open_trades": 2}, 10_000, 98, 1, {}, 5000, 1),
        ({"max_open_trades": math.inf}, 10_000, 90, 1, {}, 1000, 5),
        ({}, 500, 90, 1, {}, 1000, 3),  # less than its share is free
        ({}, 600, 98, 1, {}, 2850, 5),
        ({}, 10_000, 98, 1, {"most_value": 2500}, 2500, 3),
    ],
)
def test_the_size(settings, free, stop, risk, contract, value, leverage):
    size = Sizing(**settings).size(10_000, free, 100, stop, risk, Contract(**contract))
    assert size == (pytest.approx(value, abs=0.01), leverage)


@pytest.mark.parametrize(
    ("free", "stop", "contract", "reason"),
    [
        (520, 98, {}, "too little free margin"),
        (0, 98, {}, "too little free margin"),
        (10_000, 98, {"most_value": 2499}, "largest order"),
        (10_000, 98, {"least_value": 5001}, "minimum"),
        (10_000, 200, {}, "liquidated"),
    ],
)
def test_a_trade_that_has_no_size(free, stop, contract, reason):
    with pytest.raises(NoSize, match=reason):
        Sizing().size(10_000, free, 100, stop, contract=Contract(**contract))


@given(st.sampled_from([1, -1]), st.floats(0.01, 63), st.floats(0.004, 0.17))
def test_the_stop_always_comes_before_liquidation(side, distance, maintenance):
    stop = 100 - side * distance
    leverage = leverage_before_liquidation(100, stop, Contract(maintenance))
    liquidation = 100 * (1 - side / leverage) / (1 - side * maintenance)  # Binance's formula for isolated margin
    assert side * (stop - (liquidation + 0.05 * (100 - liquidation))) >= -1e-9


def test_the_daily_limit():
    results = (600, 0, -499, -500, -900)
    assert [result for result in results if Sizing().has_lost_too_much(10_000, result)] == [-500, -900]


def test_the_settings_come_from_freqtrades_configuration():
    assert Sizing.from_config({}) == (1, 5, 5, 10)
    config = {"signal_veto": {"database": "x", "risk_pct": 0.5, "max_leverage": 3}, "max_open_trades": -1}
    assert Sizing.from_config(config) == (0.5, 3, 5, math.inf)


@pytest.mark.parametrize("key", ["risk_pct", "max_leverage", "max_daily_loss_pct"])
@pytest.mark.parametrize("value", [0, -1, "1", True, None, 200, math.nan])
def test_a_wrong_setting_is_named(key, value):
    with pytest.raises(ValueError, match=f"signal_veto.{key} must be a number"):
        Sizing.from_config({"signal_veto": {key: value}})
