"""Each entry and exit rule, and the statistics."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signal_veto.domain.candles import Candles
from signal_veto.domain.signal import Signal
from signal_veto.outcomes.replay import Position, advance, pnl_pct
from signal_veto.outcomes.statistics import figures, total_interval

FLAT = (100, 100.5, 99.5, 100)
START = 1000


def replay(
    bars, direction="long", zone=(None, None), targets=(102, 104, 106, 108), leverage=None, fresh=240, step=None
):
    """Prices are given for a LONG, and mirrored about 100 for a SHORT. A bar that is None is a hole."""

    def mirror(*prices):
        return [price and (price if direction == "long" else 200 - price) for price in prices]

    low, high = sorted(mirror(*zone)) if zone[0] else zone
    signal = Signal("X", direction, mirror(*targets), *mirror(95), low, high, leverage, (START - 1) * 60)
    rows = [(minute * 60_000, *mirror(bar[0]), *sorted(mirror(*bar[1:3]), reverse=True), *mirror(bar[3]), 1)
            for minute, bar in enumerate(bars, START) if bar]  # fmt: skip
    candles, trade = Candles.from_rows(np.array(rows)), Position(START)
    for end in range(START, START + len(bars), step or len(bars)):
        if trade.outcome == "open":
            advance(
                trade, signal, (START - 1 + fresh) * 60, candles.between(trade.next_minute, end + (step or len(bars)))
            )
    trade.entry_price, trade.exit_price = mirror(trade.entry_price, trade.exit_price)
    return trade


RULES = {
    "no zone enters at the first open": ([(101, 101, 100, 100)], {}, ("open", 101, None)),
    "an open inside the zone": ([FLAT], {"zone": (99, 101)}, ("open", 100, None)),
    "the nearer edge, from above": ([FLAT, (100, 100, 97, 98)], {"zone": (97.5, 99)}, ("open", 99, None)),
    "the nearer edge, from below": ([(100, 103, 100, 101)], {"zone": (101, 102)}, ("open", 101, None)),
    "the zone is not touched yet": ([FLAT] * 9, {"zone": (97, 98)}, ("open", None, None)),
    "touched in the last fresh minute": ([FLAT] * 238 + [(100, 100, 97, 98)], {"zone": (97, 98)}, ("open", 98, None)),
    "touched too late": ([FLAT] * 239 + [(100, 100, 97, 98)], {"zone": (97, 98)}, ("missed", None, None)),
    "entry beyond the stop": ([(94, 94, 94, 94)], {}, ("missed", None, None)),
    "entry beyond the exit target": ([(107, 107, 107, 107)], {}, ("missed", None, None)),
    "the third target, by a wick": ([FLAT, (100, 105, 100, 100), (100, 109, 100, 100)], {}, ("target", 100, 106)),
    "the last target, if fewer": ([FLAT, (100, 104, 100, 100)], {"targets": (102, 104)}, ("target", 100, 104)),
    "a gap past the target gains nothing": ([FLAT, (110, 110, 110, 110)], {}, ("target", 100, 106)),
    "the stop, by a wick": ([FLAT, (100, 100, 95, 100)], {}, ("stop", 100, 95)),
    "no target in the entry candle": ([(100, 109, 100, 100)], {}, ("open", 100, None)),
    "the stop in the entry candle": ([(100, 100, 90, 100)], {}, ("stop", 100, 95)),
    "both in one candle": ([FLAT, (100, 109, 94, 100)], {}, ("stop", 100, 95)),
    "a gap past the stop": ([FLAT, (92, 93, 91, 92)], {}, ("stop", 100, 92)),
    "30 days": ([FLAT] * 43_199 + [(100, 101, 100, 101), (100, 109, 100, 100)], {}, ("timeout", 100, 101)),
    "an hour's hole": ([FLAT, *[None] * 60, (100, 109, 100, 100)], {}, ("target", 100, 106)),
    "a longer hole": ([FLAT, *[None] * 61, (100, 109, 100, 100)], {}, ("open", 100, None)),
    "a longer hole is not a missed entry": ([*[None] * 300, FLAT], {}, ("open", None, None)),
}


@pytest.mark.parametrize("direction", ["long", "short"])
@pytest.mark.parametrize("rule", RULES)
def test_rule(rule, direction):
    bars, options, expected = RULES[rule]
    trade = replay(bars, direction, **options)
    assert (trade.outcome, trade.entry_price, trade.exit_price) == expected


@pytest.mark.parametrize("direction", ["long", "short"])
@pytest.mark.parametrize(
    ("low", "leverage", "liquidated"),
    [(96, 25, True), (96.5, 25, False), (96, None, False), (80, 10, False), (80, 25, True)],
)
def test_liquidation_counts_only_before_the_exit_and_leaves_the_result(direction, low, leverage, liquidated):
    bars = [FLAT, (100, 100, low, 100), (100, 109, 100, 100), (100, 100, 50, 50)]
    trade = replay(bars, direction, leverage=leverage)
    assert (trade.liquidated, trade.pnl_pct) == (liquidated, replay(bars, direction).pnl_pct)


@given(
    st.lists(st.none() | st.tuples(st.integers(94, 107), st.integers(0, 2)), min_size=1, max_size=40), st.integers(1, 9)
)
def test_resuming_gives_the_same_trade(moves, step):
    bars = [move and (move[0], move[0] + move[1], move[0] - move[1], move[0]) for move in moves]
    whole, pieces = (vars(replay(bars, zone=(98, 100), leverage=40, fresh=20, step=size)) for size in (None, step))
    assert whole | {"next_minute": 0} == pieces | {"next_minute": 0}


def test_the_originals_22_trades(data):
    trades = [json.loads(line) for line in (data / "reference/trades.jsonl").read_text().splitlines()]
    results = [
        pnl_pct(1 if each["direction"] == "long" else -1, each["entry_price"], each["exit_price"]) for each in trades
    ]
    assert results == pytest.approx([each["pnl_pct"] for each in trades], abs=1e-9)
    found = figures(np.array(results))
    assert (found.trades, found.wins, round(found.total, 2)) == (22, 15, 52.22)
    assert (round(found.profit_factor, 2), round(found.sharpe, 3)) == (2.73, 0.309)


def test_drawdown_counts_from_the_start_and_from_each_peak():
    assert (figures(np.array([-2.0, 1])).drawdown, figures(np.array([5.0, -1, 1, -3, -1, 9])).drawdown) == (2, 4)


def test_copies_of_one_days_trade_do_not_narrow_the_interval():
    results, days = np.random.default_rng(1).normal(0, 2, 30), np.arange(30)
    low, high = total_interval(results, days)
    assert low < results.sum() < high
    assert total_interval(np.repeat(results / 50, 50), np.repeat(days, 50)) == pytest.approx((low, high))
    assert total_interval(results, days % 9) is None
