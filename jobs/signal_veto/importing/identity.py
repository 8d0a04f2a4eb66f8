"""How a record is known again, whichever way its file is saved and whatever --timezone says."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from signal_veto.domain.text import plain

_WIDEST_ZONE_MINUTES = 26 * 60


class Mark(NamedTuple):
    """What a record said. Two files can number different messages alike, and this tells them apart."""

    trade: str  # such as "BTCUSDT long", and empty if it is no signal
    minute: int  # as written, before --timezone

    def __str__(self) -> str:
        return f"{self.trade} {self.minute}"

    @classmethod
    def read(cls, text: str) -> "Mark":
        trade, _, minute = text.rpartition(" ")
        return cls(trade, int(minute))

    def is_same_time(self, other: "Mark", in_any_zone: bool) -> bool:
        apart = abs(self.minute - other.minute)
        return apart == 0 or (in_any_zone and apart <= _WIDEST_ZONE_MINUTES and apart % 15 == 0)

    def is_other_trade(self, other: "Mark") -> bool:
        return bool(self.trade and other.trade and self.trade != other.trade)


def fingerprint(text: str) -> str:
    """The message id of a record that has none."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def signal_fingerprint(mark: Mark, prices: Iterable[float]) -> str:
    """Only the prices' digits count, since they are the same in 3,126 and 3126 and 3.126."""
    return fingerprint(f"{mark} {sorted({plain(price).replace('.', '').strip('0') for price in prices})}")


def message_id_of(value: object) -> str | None:
    """A spreadsheet turns a long id into 1.42684E+18, which no longer tells messages apart."""
    text = "" if value is None else str(value).strip().removesuffix(".0")
    return text if text.isdecimal() or (text and not re.fullmatch(r"\d[.,]\d+[eE]\+\d+", text)) else None
