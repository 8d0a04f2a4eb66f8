"""A verdict as it is stored, and the events of its life."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from signal_veto.domain.audit import Audit
from signal_veto.domain.plan import Exit
from signal_veto.domain.signal import Signal
from signal_veto.domain.symbols import pair_of
from signal_veto.domain.times import iso

Blocked = Literal[
    "stop_hit", "target_hit", "cancelled", "closed", "stop_moved", "duplicate", "watch_only", "paused", "unchecked"
]
UNCHECKED_SECONDS = 300  # as in the view checked_verdicts

WHY_WITHDRAWN = {
    "stop_hit": "the price has reached its stop",
    "target_hit": "the price has already reached its first target",
    "cancelled": "it was cancelled",
    "closed": "it was closed, so leave the whole trade",
    "stop_moved": "its stop was moved, so the trade is under way",
    "duplicate": "it repeats an earlier signal",
    "watch_only": "its channel is only watched, not traded",
    "paused": "trading was paused",
    "unchecked": "its price or its channel has not been seen for five minutes",
    "edited": "it was changed, and is judged again",
    "deleted": "it was deleted",
}


class Obstacle(NamedTuple):
    """What keeps a follow from being entered, and since when."""

    cause: Blocked
    at: float


@dataclass(slots=True)
class Verdict:
    seq: int
    key: str
    revision: int
    id: int  # of the inbox row
    signal_id: int
    channel: str
    message_id: str | None
    signal: Signal
    audit: Audit
    late: bool
    decided_at: float
    fresh_until: float
    current_stop: float
    safe_leverage: int
    exits: list[Exit]
    blocked: Blocked | None = None
    checked_at: float = 0  # up to when its price has been seen
    withdrawn_at: float | None = None
    risk: float = 1

    @property
    def is_on_time_follow(self) -> bool:
        return self.audit.action == "follow" and not self.late

    @property
    def is_blocked(self) -> bool:
        """For good, unlike `unchecked`."""
        return self.blocked not in (None, "unchecked")

    def is_actionable(self, now: float) -> bool:
        is_checked = self.checked_at >= now - UNCHECKED_SECONDS
        return (
            self.is_on_time_follow and is_checked and now < self.fresh_until and not (self.blocked or self.withdrawn_at)
        )

    def columns(self) -> dict[str, object]:
        """Its row of the view `verdicts`, with the JSON columns as lists."""
        signal, audit = self.signal, self.audit
        return {
            "seq": self.seq,
            "key": self.key,
            "revision": self.revision,
            "id": self.id,
            "channel": self.channel,
            "message_id": self.message_id,
            "published_at": iso(signal.published_at),
            "symbol": signal.symbol,
            "direction": signal.direction,
            "entry_from": signal.entry_from,
            "entry_to": signal.entry_to,
            "targets": signal.targets,
            "stoploss": signal.stoploss,
            "leverage": signal.leverage,
            "action": audit.action,
            "rule": audit.rule,
            "avg_range_pct": audit.metrics.avg_range_pct,
            "momentum_24h_pct": audit.metrics.momentum_24h_pct,
            "sure_level": audit.sure_level,
            "confidence": audit.confidence,
            "description": audit.description,
            "warnings": audit.warnings,
            "author": audit.author,
            "review": audit.review,
            "late": int(self.late),
            "decided_at": iso(self.decided_at),
            "blocked": self.blocked,
            "pair": pair_of(signal.symbol),
            "current_stop": self.current_stop,
            "safe_leverage": self.safe_leverage,
            "exits": [step._asdict() for step in self.exits],
            "risk": self.risk,
        }


@dataclass(slots=True)
class Event:
    seq: int
    at: float
    key: str  # without a verdict, words that say what it is about
    action: Literal[
        "follow", "skip", "withdraw", "move_stop",
        "refused", "check", "entered", "exited", "not_entered", "down", "recovered",
    ]  # fmt: skip
    reason: str | None
    verdict: Verdict | None  # as it stands now. Only events that have one are public.
    stop: float | None = None  # of a follow or a stop move
    is_over: bool = False  # the replay had found its trade to be over before this happened
