"""The webhook: a verdict's row in an HTTP POST, for a bot."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from signal_veto.domain.outage import Outage
from signal_veto.domain.verdict import Event
from signal_veto.outputs.destination import Fate, Rejected

if TYPE_CHECKING:
    from signal_veto.web import Web

WEBHOOK = "webhook"
_BUSY_OR_DOWN = (408, 429, 502, 503, 504)
_BAD_POST = (400, 409, 413, 415, 422)


@dataclass
class Webhook:
    url: str
    late_seconds: float
    name = WEBHOOK
    label = "the receiver at VETO_WEBHOOK_URL"
    batch_size = 1
    gap_seconds = 0

    def fate(self, event: Event, now: float, has_follow: bool) -> Fate:
        verdict = event.verdict
        if not verdict:
            return Fate.PASS
        if event.action not in ("follow", "skip"):
            return Fate.SEND if has_follow else Fate.PASS
        if verdict.withdrawn_at or verdict.blocked:
            return Fate.PASS
        in_time = verdict.is_actionable(now) if event.action == "follow" else now <= event.at + self.late_seconds
        return Fate.SEND if in_time else Fate.TOO_OLD

    def warm_up(self) -> None:
        _ = self._web

    def send(self, events: Sequence[Event]) -> None:
        (event,) = events
        assert event.verdict
        body = event.verdict.columns() | {"action": event.action, "reason": event.reason, "stop": event.stop}
        if event.action == "move_stop":  # the row may be of a revision that has since been replaced
            body["current_stop"] = event.stop
        # A verdict is followed or skipped once, but may be withdrawn for several reasons.
        seq = event.verdict.seq if event.action in ("follow", "skip") else f"{event.action}:{event.seq}"
        # A header cannot hold a channel's name as it is, and two homes can share a seq.
        key = uuid.uuid5(uuid.NAMESPACE_URL, f"signal-veto:{seq}:{event.key}")
        status = self._web.start("POST", self.url, json=body, headers={"Idempotency-Key": str(key)})().status
        if status in _BUSY_OR_DOWN:
            raise Outage(f"answered HTTP {status}", may_have_arrived=status == 504)
        if not 200 <= status < 300:
            raise Rejected(f"answered HTTP {status}", for_good=status in _BAD_POST)

    @cached_property
    def _web(self) -> "Web":
        from signal_veto.web import Web

        return Web()
