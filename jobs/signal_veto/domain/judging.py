"""Judging a signal on its window: the rules decide, and write the audit."""

from signal_veto.domain.audit import Audit
from signal_veto.domain.candles import WINDOW_MINUTES, Candles, is_sparse, why_stale
from signal_veto.domain.metrics import measure
from signal_veto.domain.rules import Thresholds, checks
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import iso, minute_of
from signal_veto.domain.volume import volume_traces

WHOLE_WINDOW = "the window is whole"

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
