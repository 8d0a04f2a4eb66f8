"""What the price has done to a signal since it was published."""

from typing import NamedTuple

import numpy as np

from signal_veto.domain.candles import Candles, first_true
from signal_veto.domain.signal import Signal
from signal_veto.domain.times import minute_of
from signal_veto.domain.verdict import Blocked


class PriceCheck(NamedTuple):
    blocked: Blocked | None
    seen_until: float  # Unix seconds


def check_price(signal: Signal, last_close: float, since: Candles, now: float) -> PriceCheck:
    """`since` holds the candles from the minute of publication on, the one that is still open included."""
    start = minute_of(signal.published_at)
    since = since.where(since.possible())
    # The highs and lows of the first minute may be from before the post, so only its newest price counts.
    highs, lows = (np.where(since.minutes == start, since.closes, prices) for prices in (since.highs, since.lows))
    # A SHORT's prices are negated, so that up is good for both directions.
    best, worst, closes = (
        np.append(last_close, prices) * signal.side for prices in (*(highs, lows)[:: signal.side], since.closes)
    )
    stop, target = signal.stoploss * signal.side, signal.targets[0] * signal.side
    if signal.entry_from and closes[0] >= target:  # it awaits a pull-back into its zone
        back = first_true(worst < target)
        best[:back] = -np.inf
        best[back : back + 1] = closes[back : back + 1]  # that candle's best may have come before its worst
    stopped, reached = first_true(worst <= stop), first_true(best >= target)
    seen_until = min(now, 60 * (since.minutes[-1] + 1 if len(since) else start))
    if min(stopped, reached) == len(closes):
        return PriceCheck(None, seen_until)
    return PriceCheck("stop_hit" if stopped <= reached else "target_hit", seen_until)
