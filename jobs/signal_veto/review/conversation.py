"""What the model is told. Only checked numbers go in, never a post's own text."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from signal_veto.domain.audit import Audit
from signal_veto.domain.candles import QUARTERS, Candles, is_sparse
from signal_veto.domain.rules import Check
from signal_veto.domain.signal import Signal
from signal_veto.domain.text import plain
from signal_veto.domain.times import minute_of

Message = dict[str, str]

CONTEXT_TOKENS = 8192
"""Constant, since a change reloads the model. A token is at least a byte, and no conversation has more bytes."""

_SYSTEM_PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8").strip()
_MINUTES = 240
_MAX_TARGETS = 12
_MAX_ECHO_BYTES = 400


@dataclass(frozen=True)
class Facts:
    """What the rules found, which the model's answer must agree with."""

    direction: str
    checks: dict[str, Check]
    candles_count: int

    @classmethod
    def of(cls, direction: str, audit: Audit) -> "Facts":
        return cls(direction, audit.checks, audit.metrics.candles_count)

    @property
    def deciding(self) -> Check:
        return self.checks[self.direction]

    @property
    def sparse(self) -> bool:
        return is_sparse(self.candles_count)

    @property
    def opening(self) -> str:
        """A sentence that a right description can begin with."""
        return self.deciding.sentence(self.direction)


def conversation(signal: Signal, window: Candles, facts: Facts) -> list[Message]:
    end = minute_of(signal.published_at)
    avg_range, momentum = facts.checks["short"], facts.checks["long"]
    targets = " ".join(map(plain, signal.targets[:_MAX_TARGETS]))
    if len(signal.targets) > _MAX_TARGETS:
        targets += f" and {len(signal.targets) - _MAX_TARGETS} more"
    quarters_from = end - end % 15 - 15 * QUARTERS
    turns = [
        "1m candles, last 4 hours, " + _table(window.between(end - _MINUTES, end), range(end - _MINUTES, end)),
        "15m candles, last 8 hours, " + _table(window.quarters(end), range(quarters_from, end - end % 15, 15)),
        f"avgRangePct {avg_range.shown}%, momentum24hPct {momentum.shown}%, candlesCount {facts.candles_count}",
        f"Signal: {signal.symbol} {signal.direction.upper()}, targets {targets}, stop {plain(signal.stoploss)}",
    ]
    system = _SYSTEM_PROMPT.format(min_range=plain(avg_range.threshold), min_momentum=plain(momentum.threshold))
    messages = [{"role": "system", "content": system}]
    for turn in turns:
        messages += [{"role": "user", "content": turn}, {"role": "assistant", "content": "Noted."}]
    return [*messages, {"role": "user", "content": "Review this signal. Answer in JSON."}]


def correction(reply: str, faults: list[str], facts: Facts) -> list[Message]:
    """The turns added for a retry. What comes before them is unchanged, so Ollama reuses its cache."""
    told = (
        f"Rejected: {'; '.join(faults)}. The action is {facts.deciding.action}."
        + (" The data is sparse, so confidence is not_reliable." if facts.sparse else "")
        + f' Answer again in JSON, and begin the description with: "{facts.opening}"'
    )
    echo = reply.encode(errors="replace")[:_MAX_ECHO_BYTES].decode(errors="ignore")
    return [{"role": "assistant", "content": echo or "(nothing)"}, {"role": "user", "content": told}]


def _table(candles: Candles, minutes: range) -> str:
    """Three integers of at most three digits a candle, which is six gpt-oss tokens."""
    starts, opens, highs, lows, closes, volumes = candles.table
    moves = np.array([highs - lows, closes - opens]) / opens * 100
    exponent = -2
    while np.abs(moves).max(initial=0) / 10.0**exponent > 999:
        exponent += 1
    relative_volume = volumes * 10 * len(volumes) / (volumes.sum() or 1)
    numbers = np.rint([*moves / 10.0**exponent, relative_volume.clip(max=999)]).astype(int).T.tolist()
    lines = {start: " ".join(map(str, three)) for start, three in zip(starts.tolist(), numbers, strict=True)}
    return f"in units of {plain(10.0**exponent)}%:\n" + "\n".join(lines.get(minute, "-") for minute in minutes)
