"""One review: ask, check, and ask again with what was wrong."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from signal_veto.domain.audit import Audit, Opinion
from signal_veto.domain.rules import Action
from signal_veto.review.answer import ModelAnswer, answer_schema
from signal_veto.review.conversation import Message, correction
from signal_veto.review.facts import Facts
from signal_veto.review.model import Model
from signal_veto.review.validators import check_reply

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
        added = correction(faults, facts)
    return result
