"""Reading CSV and TSV files."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from signal_veto.domain.text import quoted
from signal_veto.errors import Failure
from signal_veto.importing.columns import PRICE_FIELDS, field_of
from signal_veto.importing.records import FileRecord

_HEADER_WITHIN_LINES = 30
_PRICE = re.compile(r"\d[\d.,\u00a0\u202f]*")
_NO_TABLE = re.compile(r'[\s\[]*(?P<json>\{\s*")|\s*(?P<html><!DOCTYPE html)', re.IGNORECASE)


def table_records(path: Path) -> Iterator[FileRecord]:
    with path.open(encoding="utf-8-sig") as file:
        top = list(islice(file, _HEADER_WITHIN_LINES))
        if found := _NO_TABLE.match("".join(top)):
            kind = str(found.lastgroup)
            raise Failure(f"it looks like {kind.upper()}; rename it so that its name ends in .{kind}")
        header_line, delimiter = _find_header(top)
        yield from _rows(chain(top[header_line:], file), header_line, delimiter)


def _rows(lines: Iterable[str], header_line: int, delimiter: str) -> Iterator[FileRecord]:
    last_line = ""
    rows = csv.reader(((last_line := line) for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    while True:
        first = header_line + rows.line_num + 1
        try:
            row = next(rows, None)
        except csv.Error as error:
            lost = f"lines {first} to {header_line + rows.line_num}"
            yield FileRecord(f"line {first}", fault=f"{lost} cannot be read ({error}); look for a stray quote")
            continue
        if row is None:
            return
        header = header or row
        if row == header or not any(map(str.strip, row)):
            continue
        cells, last, fault = list(zip(header, row, strict=False)), header_line + rows.line_num, None
        if any(cell.strip() for cell in row[len(header) :]):
            fault = (
                f"it has {len(row)} cells and the header has {len(header)}; quote any value that holds {delimiter!r}"
            )
        elif last > first and _swallows_rows(row, header, delimiter):
            fault = f"a cell runs on over other rows, to line {last}; look for a stray quote"
        elif last_line[-1] in "0123456789.," and _ends_in_a_short_price(cells):
            fault = f"the file seems to be cut off in {quoted(row[-1])}; if that is whole, add a line break after it"
        yield FileRecord(f"line {first}", cells, fault)


def _ends_in_a_short_price(cells: list[tuple[str, str]]) -> bool:
    """Many programs end a file without a line break, so only the row's other prices can show that it was cut."""
    prices = [price for name, cell in cells if field_of(name) in PRICE_FIELDS for price in _PRICE.findall(cell)]
    if field_of(cells[-1][0]) not in PRICE_FIELDS or not _PRICE.search(cells[-1][1]) or len(prices) < 2:
        return False
    *others, last = (re.sub(r"\D", "", price) for price in prices)
    usual = sorted(others, key=len)[(len(others) - 1) // 2]
    is_just_under = last[0] >= "5" and usual[0] == "1"  # as 98 is beside 101
    return not prices[-1][-1].isdigit() or len(last) + is_just_under < len(usual)


def _swallows_rows(row: list[str], header: list[str], delimiter: str) -> bool:
    """Whether a line inside a cell has just the shape of a row, with a time in it."""
    inner_lines = (line for cell in row for line in cell.split("\n")[1:])
    return any(line.count(delimiter) == len(header) - 1 > 2 and re.search(r"\d:\d\d", line) for line in inner_lines)


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The line and delimiter that give the most known column names. A title may stand above it."""
    known, line, delimiter = max(
        (len({field_of(name) for name in next(csv.reader([line], delimiter=delimiter))} - {None}), -index, delimiter)
        for index, line in enumerate(line[:100_000] for line in lines or [""])
        for delimiter in ",;\t|"
    )
    if known < 2:
        raise Failure("it has no header row with columns such as symbol, direction, targets, stoploss and time")
    return -line, delimiter
