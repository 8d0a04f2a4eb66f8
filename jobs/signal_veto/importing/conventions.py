"""What a file's plain cases say about its doubtful ones, such as 03/04/2026 and 3,126."""

import re
from typing import Any

from signal_veto.importing.columns import TIME_FIELDS
from signal_veto.importing.dates import order_shown_by

# A last mark that cannot be one of thousands.
_DECIMAL = re.compile(r"\$?(?:(?:0|\d{4,})([.,])\d+|[\d.,\s'’]*\d([.,])(?:\d{1,2}|\d{4,}))")
_THOUSANDS_BY_DOTS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_ONE_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")
_SINGLE_PRICES = ("stoploss", "entry", "entry_from", "entry_to", "each_target", "each_entry")


class Conventions:
    def __init__(self, date_order: str | None = None) -> None:
        self._given_order = date_order
        self._orders: set[str] = set()
        self._marks: set[str] = set()

    def learn_from(self, fields: dict[str, Any]) -> None:
        for field, value in fields.items():
            if field in TIME_FIELDS and isinstance(value, str) and (order := order_shown_by(value)):
                self._orders.add(order)
            elif field in _SINGLE_PRICES and len(self._marks) < 2:
                for price in value if field.startswith("each_") else [value]:
                    if isinstance(price, str) and (found := _DECIMAL.fullmatch(price)):
                        self._marks.add(found[1] or found[2])

    def date_order(self, text: str) -> str | None:
        return self._given_order or (min(self._orders) if len(self._orders) == 1 else order_shown_by(text))

    def price(self, value: object) -> object:
        """In a file of decimal commas, 3,126 is three and a bit, and 111.464 is in thousands."""
        if self._marks == {","} and isinstance(value, str):
            if _ONE_COMMA.fullmatch(value):
                return value.replace(",", ".")
            if _THOUSANDS_BY_DOTS.fullmatch(value):
                return value.replace(".", "")
        return value
