"""Judging a signal on its window: the two metrics, the traces in the volume, and the audit that tells of them."""

from collections.abc import Callable
from fractions import Fraction
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from signal_veto.domain.audit import Audit, SureLevel
from signal_veto.domain.candles import WINDOW_MINUTES, Candles, is_sparse, why_stale
from signal_veto.domain.rules import Metrics, Thresholds, checks
from signal_veto.domain.signal import Signal
from signal_veto.domain.text import counted
from signal_veto.domain.times import iso, minute_of

WHOLE_WINDOW = "the window is whole"
ANOMALY_VOLUME = 3  # times the median volume
CLEAR_MOVE = 2  # times the median range
FRESH_MINUTES = 120

_MEANING = {
    "sleeping_coin_short": "The market is so thin that one large buy can sweep the stops.",
    "knife_catching_long": "This would be buying into a falling market.",
    "default": "No veto applies.",
}


def write_audit(signal: Signal, window: Candles, thresholds: Thresholds) -> Audit:
    end = minute_of(signal.published_at)
    metrics = measure(window, thresholds)
    both = checks(metrics, thresholds)
    check = both[signal.direction]
    quarters = window.quarters(end)
    traces = volume_traces(quarters, end)
    doubt = why_doubtful(window, quarters, end)
    confidence = "not_reliable" if doubt else "reliable"
    return Audit.model_validate({
        "action": check.action,
        "sure_level": traces.level,
        "confidence": confidence,
        "description": (
            f"{check.sentence(signal.direction)} {_MEANING[check.rule]}"
            + (f" The data is doubtful: {doubt}." if doubt else "")
        ),
        "reasoning": (
            f"1. Metrics: avgRangePct {both['short'].shown}%, momentum24hPct {both['long'].shown}%, "
            f"from {len(window)} candles.\n"
            f"2. Rule: {signal.direction.upper()}, and {check}: {check.rule} -> {check.action}.\n"
            f"3. Audit: sure_level {traces.level} ({traces.evidence}); "
            f"confidence {confidence} ({doubt or WHOLE_WINDOW})."
        ),
        "rule": check.rule,
        "author": "rules",
        "metrics": {
            "avgRangePct": metrics.avg_range_pct,
            "momentum24hPct": metrics.momentum_24h_pct,
            "candlesCount": metrics.candles_count,
        },
        "thresholds": {
            "avgRangePct": thresholds.min_avg_range_pct,
            "momentum24hPct": thresholds.min_momentum_pct,
        },
        "window": {
            "from": iso((end - WINDOW_MINUTES) * 60),
            "to": iso(end * 60),
            "lastClose": window.last_close,
        },
    })  # fmt: skip


def why_doubtful(window: Candles, quarters: Candles, end: int) -> str | None:
    if is_sparse(len(window)):
        return f"only {len(window)} of {WINDOW_MINUTES} candles exist"
    if not quarters.volumes.any():
        return "there is no volume in the last 8 hours"
    if stale := why_stale(window, end):
        return f"the window {stale}"
    return None if window.is_sound() else "a candle opens or closes outside its own range"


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


class Traces(NamedTuple):
    level: SureLevel
    evidence: str


def volume_traces(quarters: Candles, end: int) -> Traces:
    """For `sure_level`. An anomaly is a run of adjacent quarter hours that each have unusual volume."""
    minutes, opens, highs, lows, closes, volumes = quarters.table.tolist()
    traded = [volume for volume in volumes if volume > 0]
    if not traded:
        return Traces("low", "no volume in the last 8 hours")
    unusual = ANOMALY_VOLUME * median(traded)
    anomalies: list[list[int]] = []
    for index, volume in enumerate(volumes):
        if volume >= unusual:
            if anomalies and minutes[anomalies[-1][-1]] + 15 == minutes[index]:
                anomalies[-1].append(index)
            else:
                anomalies.append([index])
    if not anomalies:
        return Traces("low", "no volume anomaly in the last 8 hours")

    clear_move = CLEAR_MOVE * median([high - low for high, low in zip(highs, lows, strict=True)])
    moved = any(abs(closes[run[-1]] - opens[run[0]]) > clear_move for run in anomalies)
    age = int(end - minutes[anomalies[-1][-1]] - 15)
    level: SureLevel
    if len(anomalies) > 1:
        level = "high" if moved else "medium_high"
    else:
        level = "medium" if moved or age >= FRESH_MINUTES else "low_medium"
    bursts = counted(len(anomalies), "volume burst")
    return Traces(level, f"{bursts}, the last {age} minutes ago, {'with a' if moved else 'without a'} clear price move")
