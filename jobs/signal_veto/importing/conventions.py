"""What a file's plain cases say about its doubtful ones, such as 03/04/2026 and 3,126."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from signal_veto.importing.columns import TIME_FIELDS, field_of
from signal_veto.importing.dates import order_shown_by
from signal_veto.importing.records import FileEntry

# A last mark that cannot be one of thousands.
_DECIMAL = re.compile(r"\$?(?:(?:0|\d{4,})([.,])\d+|[\d., ]*\d([.,])(?:\d{1,2}|\d{4,}))")
_THOUSANDS_BY_DOTS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_ONE_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")
_SINGLE_PRICES = ("stoploss", "entry", "entry_from", "entry_to", "each_target", "each_entry")


class Conventions(NamedTuple):
    date_order: str | None = None
    decimal_comma: bool = False

    @classmethod
    def of(cls, records: Iterable[FileEntry]) -> "Conventions":
        orders: set[str | None] = set()
        marks: set[str] = set()
        for record in records:
            for column, value in record.cells:
                if isinstance(value, str):
                    field = field_of(column)
                    if field in TIME_FIELDS:
                        orders.add(order_shown_by(value))
                    elif len(marks) < 2 and field in _SINGLE_PRICES and (found := _DECIMAL.fullmatch(value)):
                        marks.add(found[1] or found[2])
        orders.discard(None)
        return cls(orders.pop() if len(orders) == 1 else None, marks == {","})

    def price(self, value: object) -> object:
        """In a file of decimal commas, 3,126 is three and a bit, and 111.464 is in thousands."""
        if self.decimal_comma and isinstance(value, str):
            if _ONE_COMMA.fullmatch(value):
                return value.replace(",", ".")
            if _THOUSANDS_BY_DOTS.fullmatch(value):
                return value.replace(".", "")
        return value
