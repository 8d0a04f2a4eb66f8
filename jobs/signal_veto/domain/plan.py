"""The trade plan: how much leaves at each target, and where the stop goes then."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Exit(NamedTuple):
    price: float
    share: float  # of the whole position; 0 where the target only moves the stop
    then_stop: float | Literal["entry"] | None


class Plan(NamedTuple):
    shares: str | tuple[float, ...] = "third"  # a standard plan's name, or a percentage for each target
    move_stop: str = "never"

    def exits(self, targets: Sequence[float]) -> list[Exit]:
        """The plan worked out for targets that are in order, nearest first."""
        shares = self._shares(len(targets))
        last = max(index for index, share in enumerate(shares) if share)
        steps = [
            Exit(targets[index], shares[index], self._then_stop(targets, index) if index < last else None)
            for index in range(last + 1)
        ]
        return [step for step in steps if step.share or step.then_stop]

    def _shares(self, count: int) -> list[float]:
        if self.shares in ("even", "halving"):
            weights = [1 if self.shares == "even" else 0.5**index for index in range(count)]
            return [weight / sum(weights) for weight in weights]
        percents = {"first": (100,), "third": (0, 0, 100)}[self.shares] if isinstance(self.shares, str) else self.shares
        earlier = [*percents, *[0] * count][: count - 1]
        return [round(percent / 100, 9) for percent in (*earlier, 100 - sum(earlier))]

    def _then_stop(self, targets: Sequence[float], index: int) -> float | Literal["entry"] | None:
        if index == 0:
            return None if self.move_stop == "never" else "entry"
        return targets[index - 1] if self.move_stop == "trail" else None
