"""Reading a file into records, whatever its format."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from signal_veto.errors import Failure
from signal_veto.importing.columns import field_of

MAX_FILE_BYTES = 256_000_000
_HEADER_WITHIN_LINES = 30


class FileEntry(NamedTuple):
    place: str
    cells: list[tuple[str, Any]]  # column name and value
    fault: str | None = None


def read_records(path: Path) -> list[FileEntry]:
    """Raises Failure if the file as a whole cannot be read."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Failure(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB; split it")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Failure(str(error.strerror)) from None
    except UnicodeDecodeError:
        raise Failure("it is not UTF-8 text; save it as CSV UTF-8, or as JSON") from None
    if not text.strip():
        raise Failure("it is empty")
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text)
    return list(_json_records(text) if is_json else _table_records(text))


def unknown_columns(records: list[FileEntry]) -> list[str]:
    """Of a file of signals, since one of them may be an entry or a target. An export of posts has many more."""
    columns = [name for name, _ in records[0].cells] if records else []
    has_signals = any(field_of(name) == "symbol" for name in columns)
    return [name for name in columns if has_signals and name.strip() and not field_of(name)]


def _json_records(text: str) -> Iterator[FileEntry]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        # JSON Lines has its objects at the margin. A document that is broken or cut short does not.
        if sum(line.lstrip(" ")[:2] == '{"' or line[:2] == "{ " for _, line in lines[:10]) * 2 <= len(lines[:10]):
            raise Failure(f"it is not valid JSON: {error}") from None
        for number, line in lines:
            try:
                yield _record(f"line {number}", json.loads(line.rstrip(", ")))
            except (ValueError, RecursionError) as line_error:
                yield FileEntry(f"line {number}", [], f"it is not valid JSON: {getattr(line_error, 'msg', line_error)}")
    else:
        yield from _document_records(document)


def _document_records(document: Any) -> Iterator[FileEntry]:
    match document:
        case {"chats": {"list": list(chats)}}:  # Telegram's export of a whole account
            left = document.get("left_chats")
            for chat in chats + (left.get("list", []) if isinstance(left, dict) else []):
                yield from _document_records(chat)
        case {"messages": list(messages)}:
            channel = document.get("name") or document.get("id")
            for number, message in enumerate(messages, 1):
                yield _telegram_message(number, message, channel)
        case list():
            for number, item in enumerate(document, 1):
                yield _record(f"record {number}", item)
        case dict() if not any(field_of(name) in ("symbol", "note", "published_at", "date") for name in document):
            lists = [value for value in document.values() if isinstance(value, list)]
            if len(lists) != 1:
                raise Failure("it holds no list of signals or messages")
            yield from _document_records(lists[0])
        case _:
            yield _record("record 1", document)


def _telegram_message(number: int, message: Any, channel: object) -> FileEntry:
    if not isinstance(message, dict):
        return _record(f"record {number}", message)
    cells = {"chat": channel} | ({"text": ""} if message.get("type") == "service" else message)
    return FileEntry(f"message {message.get('id', number)}", list(cells.items()))


def _record(place: str, item: Any) -> FileEntry:
    return (
        FileEntry(place, list(item.items()))
        if isinstance(item, dict)
        else FileEntry(place, [], "it is not a JSON object")
    )


def _table_records(text: str) -> Iterator[FileEntry]:
    header_line, delimiter = _find_header(text)
    file = io.StringIO(text)
    for _ in range(header_line):
        next(file)
    rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    while True:
        first_line = header_line + rows.line_num + 1
        place = f"line {first_line}"
        try:
            row = next(rows, None)
        except csv.Error as error:
            lost = f"lines {first_line} to {header_line + rows.line_num}"
            yield FileEntry(place, [], f"{lost} cannot be read ({error}); look for a stray quote")
            continue
        if row is None:
            return
        if not header:
            header = row
        elif any(cell.strip() for cell in row[len(header) :]):
            cause = (
                f"it has {len(row)} cells and the header has {len(header)}; quote any value that holds {delimiter!r}"
            )
            yield FileEntry(place, [], cause)
        elif header_line + rows.line_num > first_line and _swallows_rows(row, header, delimiter):
            yield FileEntry(
                place,
                [],
                f"a cell runs on over other rows, to line {header_line + rows.line_num}; look for a stray quote",
            )
        elif row != header and any(map(str.strip, row)):
            yield FileEntry(place, list(zip(header, row, strict=False)))


def _swallows_rows(row: list[str], header: list[str], delimiter: str) -> bool:
    """Whether a line inside a cell has just the shape of a row, with a time in it."""
    inner_lines = (line for cell in row for line in cell.split("\n")[1:])
    return any(line.count(delimiter) == len(header) - 1 > 2 and re.search(r"\d:\d\d", line) for line in inner_lines)


def _find_header(text: str) -> tuple[int, str]:
    """The line and delimiter that give the most known column names. A title may stand above it."""
    lines = text[:100_000].split("\n")[:_HEADER_WITHIN_LINES]
    known, line, delimiter = max(
        (len({field_of(name) for name in next(csv.reader([line], delimiter=delimiter))} - {None}), -index, delimiter)
        for index, line in enumerate(lines)
        for delimiter in ",;\t|"
    )
    if known < 2:
        raise Failure("it has no header row with columns such as symbol, direction, targets, stoploss and time")
    return -line, delimiter
