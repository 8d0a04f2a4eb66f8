"""The two metrics of a window."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from signal_veto.domain.candles import Candles
from signal_veto.domain.rules import Metrics, Thresholds


def measure(window: Candles, thresholds: Thresholds) -> Metrics:
    return Metrics(
        _evaluate(_avg_range_pct, window, thresholds.min_avg_range_pct),
        _evaluate(_momentum_pct, window, thresholds.min_momentum_pct),
        len(window),
    )


def _avg_range_pct(window: Candles) -> Any:
    return ((window.highs - window.lows) / window.closes).sum() / len(window) * 100


def _momentum_pct(window: Candles) -> Any:
    first_open, last_close = window.opens[0], window.closes[-1]
    return (last_close - first_open) / first_open * 100


def _evaluate(formula: Callable[[Candles], Any], window: Candles, threshold: float) -> float:
    value = float(formula(window))
    if abs(value - threshold) > 1e-9:
        return value
    # Too close for binary floating point to call, so work from the prices' decimal digits.
    exact = np.array([[Fraction(repr(number)) for number in row] for row in window.table.tolist()])
    return float(formula(Candles(exact)))
