"""Reading CSV and TSV files."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from signal_veto.errors import Failure
from signal_veto.importing.columns import field_of
from signal_veto.importing.records import FileRecord

_HEADER_WITHIN_LINES = 30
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
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    while True:
        first_line = header_line + rows.line_num + 1
        place = f"line {first_line}"
        try:
            row = next(rows, None)
        except csv.Error as error:
            lost = f"lines {first_line} to {header_line + rows.line_num}"
            yield FileRecord(place, [], f"{lost} cannot be read ({error}); look for a stray quote")
            continue
        if row is None:
            return
        if not header:
            header = row
        elif any(cell.strip() for cell in row[len(header) :]):
            cause = (
                f"it has {len(row)} cells and the header has {len(header)}; quote any value that holds {delimiter!r}"
            )
            yield FileRecord(place, [], cause)
        elif header_line + rows.line_num > first_line and _swallows_rows(row, header, delimiter):
            yield FileRecord(
                place,
                [],
                f"a cell runs on over other rows, to line {header_line + rows.line_num}; look for a stray quote",
            )
        elif row != header and any(map(str.strip, row)):
            yield FileRecord(place, list(zip(header, row, strict=False)))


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
