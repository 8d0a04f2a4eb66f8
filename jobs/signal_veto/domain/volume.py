"""`sure_level`: traces of accumulation in the volume of the last 32 quarter hours."""

from statistics import median
from typing import NamedTuple

from signal_veto.domain.audit import SureLevel
from signal_veto.domain.candles import Candles
from signal_veto.domain.text import counted

ANOMALY_VOLUME = 3  # times the median volume
CLEAR_MOVE = 2  # times the median range
FRESH_MINUTES = 120


class Traces(NamedTuple):
    level: SureLevel
    evidence: str


def volume_traces(quarters: Candles, end: int) -> Traces:
    """An anomaly is a run of adjacent quarter hours that each have unusual volume."""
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
