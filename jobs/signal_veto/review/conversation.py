"""One review: tell the model the facts, check its answer, and ask again with what was wrong.

Only checked numbers go in, never a post's own text. A small model copies what it read last, so the order is candles,
rules, examples, and then this signal's facts.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from signal_veto.domain.audit import Audit, Opinion
from signal_veto.domain.candles import QUARTERS, Candles
from signal_veto.domain.judging import WHOLE_WINDOW, Traces
from signal_veto.domain.rules import Action, Check
from signal_veto.domain.text import plain
from signal_veto.review.facts import MINUTES_SHOWN, Facts
from signal_veto.review.model import Message, Model
from signal_veto.review.validators import ModelAnswer, answer_schema, check_reply

_SYSTEM = (
    'You review a crypto signal. Its candles, oldest first, give range, change and volume (10 = average); "-" is a gap.'
)
_RULES = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8").strip()
_MAX_FAULT_BYTES = 600

# Later attempts are warmer, so that they do not repeat a mistake.
_TEMPERATURES = (0.0, 0.2, 0.4)


@dataclass
class Review:
    accepted: ModelAnswer | None = None
    first_action: Action | None = None  # what the model said before it was told the action
    attempts: list[dict[str, Any]] = field(default_factory=list)

    def applied_to(self, audit: Audit, author: str) -> Audit:
        changes: dict[str, Any]
        if self.accepted:
            rules_audit = Opinion(**audit.model_dump(include=set(Opinion.model_fields)))
            changes = self.accepted.model_dump(exclude={"action"})
            changes |= {"review": "accepted", "author": author, "rules_audit": rules_audit}
        else:
            changes = {"review": "rejected", "review_note": "; ".join(self.attempts[-1]["rejected_because"])}
        return audit.without_note().model_copy(update=changes | {"model_action": self.first_action})


def review(model: Model, messages: list[Message], facts: Facts, redact: Callable[[str], str]) -> Review:
    result = Review()
    added: list[Message] = []
    for temperature in _TEMPERATURES:
        started = time.monotonic()
        response = model.chat(messages + added, answer_schema(), temperature)
        reply = redact(response.message.content or "")
        answer, faults = check_reply(reply, facts)
        if not response.done or response.done_reason == "length":
            answer, faults = None, ["the reply was cut off; be brief"]
        if answer and not added:
            result.first_action = answer.action
        result.attempts.append({
            "added_messages": added,
            "reply": reply,
            "thinking": redact(response.message.thinking or ""),
            "rejected_because": faults,
            "prompt_tokens": response.prompt_eval_count,
            "reply_tokens": response.eval_count,
            "prompt_seconds": round((response.prompt_eval_duration or 0) / 1e9, 3),
            "seconds": round(time.monotonic() - started, 3),
        })  # fmt: skip
        if not faults:
            result.accepted = answer
            break
        added = _correction(faults, facts)
    return result


def conversation(window: Candles, end: int, facts: Facts) -> list[Message]:
    quarter = end - end % 15
    minutes = _table(window.between(end - MINUTES_SHOWN, end), range(end - MINUTES_SHOWN, end))
    quarters = _table(window.quarters(end), range(quarter - 15 * QUARTERS, quarter, 15))
    rules = _RULES.format(
        min_range=plain(facts.checks["short"].threshold), min_momentum=plain(facts.checks["long"].threshold)
    )
    vetoed, passed = _examples(facts)
    (other,) = (check for check in facts.checks.values() if check is not facts.deciding)
    prices = f"targets {' '.join(map(plain, facts.targets))}, stop {plain(facts.stop)}"
    turns = [
        ("system", _SYSTEM),
        ("user", f"1m candles {minutes}\n15m candles {quarters}\n\n{rules}\n\nExample: {_findings(vetoed)}"),
        ("assistant", _answer(vetoed)),
        ("user", f"Example: {_findings(passed)}"),
        ("assistant", _answer(passed)),
        ("user", f"{prices}, {other.metric}={other.shown}%\nSignal: {_findings(facts)}"),
    ]
    return [{"role": role, "content": content} for role, content in turns]


def _correction(faults: list[str], facts: Facts) -> list[Message]:
    """The turn added for a retry. What comes before it is unchanged, so Ollama reuses its cache.

    The rejected reply is left out, since a small model would only say it again.
    """
    reasons = "; ".join(faults).encode(errors="replace")[:_MAX_FAULT_BYTES].decode(errors="ignore")
    told = f"Your answer was rejected: {reasons}. Answer again.\nSignal: {_findings(facts, facts.ruling)}"
    return [{"role": "user", "content": told}]


def _findings(facts: Facts, ruling: str = "") -> str:
    conclusion = f"{facts.state} and {ruling}" if ruling else facts.state
    return f"{facts.symbol} {facts.direction.upper()}\n{facts.comparison}, so {conclusion}\n{facts.ratings}"


def _examples(facts: Facts) -> tuple[Facts, Facts]:
    """One on each side of the deciding threshold, so that they do not give the action away."""
    check = facts.deciding
    step = 173 / 10**check.decimals

    def at(value: float) -> dict[str, Check]:
        return facts.checks | {facts.direction: replace(check, value=value)}

    quiet, burst = Traces("low", "no volume anomaly"), Traces("medium", "1 volume burst")
    below, above = at(check.threshold - step), at(check.threshold + step)
    return (
        replace(facts, symbol="ABC", checks=below, volume=quiet, confidence="reliable", data=WHOLE_WINDOW),
        replace(facts, symbol="XYZ", checks=above, volume=burst, confidence="not_reliable", data="it has gaps"),
    )


def _answer(facts: Facts) -> str:
    action = facts.deciding.action
    answer = {
        "reasoning": f"{facts.comparison}, so {facts.state} and {facts.ruling}\n{facts.ratings}",
        "action": action,
        "sure_level": facts.volume.level,
        "confidence": facts.confidence,
        "description": (
            f"{action.capitalize()} this {facts.direction.upper()} on {facts.symbol}, because {facts.state}: "
            f"{facts.comparison}. The data is {facts.confidence.replace('_', ' ')} and shows {facts.volume.evidence}."
        ),
    }
    return json.dumps(answer, separators=(",", ":"))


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
