"""Keeping under an exchange's rate limit, together with every other thread and command of the home."""

import fcntl
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_MARGIN = 1.1  # requests do not arrive as evenly as they leave


@dataclass
class Pace:
    """A ledger of the weight spent lately. Less urgent work stops at a lower allowance, which leaves room for more."""

    ledger: Path
    allowance: float
    seconds: float

    def take(self, weights: Sequence[int]) -> int:
        """Wait until the first of these requests may be sent, and return how many may be sent now."""
        while not (granted := self._take_now(weights)):
            time.sleep(self.seconds / 100)
        return granted

    def _take_now(self, weights: Sequence[int]) -> int:
        with os.fdopen(os.open(self.ledger, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            now, content = time.time(), file.read()
            spent = np.frombuffer(content, count=len(content) // 16 * 2).reshape(-1, 2)  # when, and what weight
            spent = spent[abs(now - spent[:, 0]) < self.seconds * _MARGIN]
            granted = int((spent[:, 1].sum() + np.cumsum(weights) <= self.allowance).sum())
            if granted:
                file.seek(0)
                file.write(np.append(spent, [now, sum(weights[:granted])]).tobytes())
                file.truncate()
            return granted
