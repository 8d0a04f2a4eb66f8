"""How often luck gets past the intervals."""

import numpy as np
import pytest

from signal_veto.outcomes.statistics import mean_interval, more_trades_needed


def one_a_week(count):
    return np.arange(count) * 7 * 1440


def test_without_extremes_it_is_students_interval():
    values = np.array([1.0, -1] * 10)
    half = 2.861 * values.std(ddof=1) / 20**0.5  # from a table, for 19 degrees of freedom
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


@pytest.mark.slow
@pytest.mark.parametrize(("trades", "stop", "target"), [(25, -2, 2), (250, -2, 2), (25, -1, 9), (100, -5, 0.5)])
def test_at_most_one_run_in_ten_calls_one_of_40_random_channels_paying(trades, stop, target):
    assert runs_that_call_a_channel_paying(100, trades, stop, target) <= 10


def test_a_channel_with_a_real_edge_is_found_among_40():
    assert runs_that_call_a_channel_paying(20, 350, -2, 2, edge=0.75) >= 17


def test_a_channel_with_no_edge_that_is_looked_at_every_three_days_for_a_year_is_seldom_called_paying():
    dice, runs, misled = np.random.default_rng(23), 300, 0
    for _ in range(runs):
        minutes, results = np.sort(dice.integers(0, 365 * 1440, 365)), dice.choice([-1.0, 1.0], 365)
        counts = minutes.searchsorted(np.arange(3, 366, 3) * 1440)
        # No interval is narrower than 1.9 standard errors, so the other looks need not be worked out.
        hopeful = [count for count in counts if results[:count].sum() > 1.9 * count**0.5]
        intervals = (mean_interval(results[:count], minutes[:count], (-1, 1)) for count in hopeful)
        misled += any(interval and interval.sign > 0 for interval in intervals)
    assert 0 < misled < 0.05 * runs


@pytest.mark.parametrize("sign", [1, -1])
def test_a_verdict_comes_after_about_as_many_more_trades_as_was_said(sign):
    def interval_of(count):
        return mean_interval(sign * np.resize([1.0, -1, 1, -1, 1], count), one_a_week(count), (-1, 1))

    needed = 50 + more_trades_needed(50, sign * 0.2, interval_of(50))
    assert [interval_of(5 * round(share * needed / 5)).sign for share in (0.7, 1)] == [0, sign]
