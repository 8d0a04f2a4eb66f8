"""The figures, and how often luck gets past the intervals."""

import numpy as np
import pytest

from signal_veto.outcomes.statistics import figures, mean_interval


def one_a_week(count):
    return np.arange(count) * 7 * 1440


def test_a_worked_example():
    found = figures(np.array([4.0, -2, 1, -3, 5]), liquidated=np.array([0, 1, 1, 0, 0], bool))
    assert found._asdict() == pytest.approx(
        {"trades": 5, "wins": 2, "total": 5, "mean": 1, "profit_factor": 10 / 5, "sharpe": 1 / 10**0.5,
         "drawdown": 4, "liquidations": 2}
    )  # fmt: skip


def test_drawdown_counts_from_the_start():
    assert figures(np.array([-2.0, 1]), np.zeros(2, bool)).drawdown == 2


def test_without_extremes_it_is_students_interval():
    values = np.array([1.0, -1] * 10)
    half = 2.093 * values.std(ddof=1) / 20**0.5  # from a table, for 19 degrees of freedom
    assert mean_interval(values, one_a_week(20)) == pytest.approx((-half, half), abs=1e-3)


def test_a_run_of_small_wins_proves_nothing_while_the_stop_is_far():
    wins, minutes = np.full(25, 0.5), one_a_week(25)
    assert [mean_interval(wins, minutes, (stop, 0.5)).sign for stop in (-5, -0.5)] == [0, 1]


def test_copies_of_one_days_trade_do_not_narrow_the_interval():
    results, minutes = np.random.default_rng(1).normal(0, 2, 30), one_a_week(30)
    copied = mean_interval(np.repeat(results, 50), np.repeat(minutes, 50))
    assert copied == pytest.approx(mean_interval(results, minutes), abs=0.02)
    assert mean_interval(results, minutes % 9 * 1440) is None


def runs_that_call_a_channel_paying(runs, trades, stop, target, edge=0):
    """Of 40 channels. Every trade is an even bet after costs, but for the first channel's edge."""
    dice, count = np.random.default_rng(14), 0
    for _ in range(runs):
        days = dice.integers(0, 180, (40, trades))
        # A day's trades ride the same market: half of them share its luck.
        luck = np.where(dice.random(days.shape) < 0.5, dice.random(180)[days], dice.random(days.shape))
        luck[0] -= edge / (target - stop)
        results = np.where(luck < stop / (stop - target), target, stop)
        intervals = [
            mean_interval(*each, (stop, target), compared=40) for each in zip(results, days * 1440, strict=True)
        ]
        count += any(interval.sign > 0 for interval in intervals)
    return count


@pytest.mark.parametrize(("trades", "stop", "target"), [(25, -2, 2), (250, -2, 2), (25, -1, 9), (100, -5, 0.5)])
def test_at_most_one_run_in_ten_calls_one_of_40_random_channels_paying(trades, stop, target):
    assert runs_that_call_a_channel_paying(100, trades, stop, target) <= 10


def test_a_channel_with_a_real_edge_is_found_among_40():
    assert runs_that_call_a_channel_paying(20, 250, -2, 2, edge=0.75) >= 17
