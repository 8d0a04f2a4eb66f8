"""One review: ask, check, and ask again with what was wrong."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from signal_veto.domain.rules import Action
from signal_veto.review.conversation import Facts, Message, correction
from signal_veto.review.model import Model
from signal_veto.review.validators import ModelAudit, answer_schema, check_reply

# Later attempts are warmer, so that they do not repeat a mistake.
_TEMPERATURES = (0.0, 0.2, 0.4)


@dataclass
class Review:
    accepted: ModelAudit | None = None
    first_action: Action | None = None  # what the model said before it was told the action
    attempts: list[dict[str, Any]] = field(default_factory=list)


def review(model: Model, messages: list[Message], facts: Facts, redact: Callable[[str], str]) -> Review:
    result = Review()
    added: list[Message] = []
    for temperature in _TEMPERATURES:
        started = time.monotonic()
        response = model.chat(messages + added, answer_schema(facts.opening if added else None), temperature)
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
        added = correction(reply, faults, facts)
    return result
