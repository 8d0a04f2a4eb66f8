"""Reading JSON and JSON Lines, and Telegram Desktop's result.json, as a stream."""

import codecs
import io
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import ijson  # type: ignore[import-untyped]

from signal_veto.errors import Failure
from signal_veto.importing.columns import field_of
from signal_veto.importing.records import Chat, Exported, FileRecord

_FAULTS = (ijson.JSONError, ValueError, ArithmeticError)  # the last two for a number of thousands of digits
_STARTS, _ENDS = {"start_map", "start_array"}, {"end_map", "end_array"}
_DEEPEST = 60  # nothing that is read lies deeper, and what does would exhaust the stack
# Telegram writes a control character as \x0C, and leaves two stray bytes after \u2028. Other programs write half
# an emoji, or NaN. What is sound is matched too, so that it is passed over.
_BAD_ESCAPE = re.compile(
    rb"""\\(?: \\ | u[dD][89abAB]..\\u[dD][c-fC-F].. | x(?P<control>[0-9a-fA-F]{2}) | (?P<half>u[dD][89a-fA-F]..)
             | (?P<separator>u202[89])\x80[\xa8\xa9])""",
    re.VERBOSE,
)
_NOT_A_NUMBER = re.compile(rb"NaN(?<![^:,\[ ]NaN)(?=\s*[,}\]])")

_Events = Iterator[tuple[str, Any]]


def json_records(path: Path) -> Iterator[FileRecord]:
    """A file may hold several values, one after another, as MongoDB's exports do."""
    try:
        with path.open("rb") as file:
            events = ijson.basic_parse(_Mended(file), multiple_values=True)
            for number, (event, value) in enumerate(events, 1):
                if event == "start_array":
                    yield from _listed(events)
                elif event == "start_map":
                    yield from _document_records(events, number)
                else:
                    yield _record(f"record {number}", value)
    except _FAULTS as error:
        raise Failure(_fault(error)) from None


def json_line_records(path: Path) -> Iterator[FileRecord]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line := _mended(line).strip(b", \t\r\n"):
                try:
                    events = iter(list(ijson.basic_parse(io.BytesIO(line))))
                    yield _record(f"line {number}", _value(events, *next(events)))
                except _FAULTS as error:
                    yield FileRecord(f"line {number}", fault=_fault(error))


class _Mended:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._rest = file, b""

    def read(self, size: int) -> bytes:
        """Up to a comma, so that no escape or character is cut in two."""
        data = [self._rest]
        while chunk := self._file.read(size):
            head, comma, self._rest = chunk.rpartition(b",")
            if comma:
                return _mended(b"".join([*data, head, comma]))
            data.append(chunk)
        self._rest = b""
        return _mended(b"".join(data))


def _mended(data: bytes) -> bytes:
    def mend(found: re.Match[bytes]) -> bytes:
        if found["control"]:
            return b"\\u00" + found["control"]
        return b"\\" + found["separator"] if found["separator"] else b"?" if found["half"] else found[0]

    data = _NOT_A_NUMBER.sub(b"null", _BAD_ESCAPE.sub(mend, data.removeprefix(codecs.BOM_UTF8)))
    data.decode()  # so that another encoding is named as the cause
    return data


def _fault(error: Exception) -> str:
    if not isinstance(error, ijson.JSONError):
        return "it is not UTF-8 text" if isinstance(error, UnicodeError) else "a number in it is too large"
    said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
    cause, _, rest = said.partition("\n")
    near = " ".join(rest.partition("(right here)")[0].split())
    return f"it is not valid JSON: {cause.rstrip('.')}" + (f", near {near!r}" if near else "")


def _items(events: _Events) -> _Events:
    """The first event of each item of the array that has just begun. The caller reads the rest of the item."""
    return iter(events.__next__, ("end_array", None))


def _names(events: _Events) -> Iterator[str]:
    return (name for _, name in iter(events.__next__, ("end_map", None)))


def _value(events: _Events, *first: Any) -> Any:
    """The value that begins with the event `first`."""
    builder, depth = ijson.ObjectBuilder(), 0
    for event, value in chain([first], events):
        depth += event in _STARTS
        if depth <= _DEEPEST:
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
        depth -= event in _ENDS
        if not depth:
            break
    return builder.value


def _document_records(events: _Events, number: int) -> Iterator[FileRecord]:
    """Of an object that has just begun: a chat, a whole account with its chats, a list in a wrapper, or one record."""
    chat, is_export, is_wrapper = Chat(), False, False
    rest: dict[str, Any] = {}
    for name in _names(events):
        event, value = next(events)
        if (name, event) == ("messages", "start_array"):
            is_export = True
            yield from _messages(events, chat)
        elif name in ("chats", "left_chats") and event == "start_map":
            is_export = True
            yield from _chats(events)
        elif (event, number) == ("start_array", 1) and not (is_export or field_of(name) or _is_record(rest)):
            for record in _listed(events):  # such as {"signals": [...]}, and not a record's own list of tags
                is_wrapper = is_wrapper or any(field_of(column) for column, _ in record.cells)
                if is_wrapper:
                    yield record
        else:
            rest[name] = _value(events, event, value)
    if is_export:
        _describe(chat, rest)
    elif number > 1 or (_is_record(rest) and not is_wrapper):
        yield _record(f"record {number}", rest)
    elif not is_wrapper:
        raise Failure("it holds no list of signals or messages")


def _chats(events: _Events) -> Iterator[FileRecord]:
    """Of an object such as {"about": "...", "list": [chat, ...]} that has just begun."""
    for name in _names(events):
        event, value = next(events)
        if (name, event) != ("list", "start_array"):
            _value(events, event, value)
            continue
        for item in _items(events):
            if item[0] == "start_map":
                yield from _chat(events)
            else:
                _value(events, *item)


def _chat(events: _Events) -> Iterator[FileRecord]:
    chat, rest = Chat(), {}
    for name in _names(events):
        event, value = next(events)
        if (name, event) == ("messages", "start_array"):
            yield from _messages(events, chat)
        else:
            rest[name] = _value(events, event, value)
    _describe(chat, rest)


def _describe(chat: Chat, header: dict[str, Any]) -> None:
    chat.title, chat.kind = str(header.get("name") or header.get("id") or ""), str(header.get("type", ""))
    has_id = isinstance(header.get("id"), int) and 0 < header["id"] < 2**63
    chat.telegram_id = header["id"] if has_id and chat.kind.endswith(("channel", "supergroup")) else None


def _messages(events: _Events, chat: Chat) -> Iterator[FileRecord]:
    return (_message(number, _value(events, *item), chat) for number, item in enumerate(_items(events), 1))


def _is_record(item: dict[str, Any]) -> bool:
    return any(field_of(name) in ("symbol", "note", "published_at", "date") for name in item)


def _message(number: int, message: Any, chat: Chat) -> FileRecord:
    if not isinstance(message, dict):
        return _record(f"record {number}", message)
    place = f"message {message.get('id', number)}"
    if message.get("type") == "service":
        chat.notices.add(str(message.get("id")))
    elif message.get("type") == "unsupported":
        chat.unsupported += 1
    else:
        message["text"] = message.get("text") or [message.get("rich_message")]
        exported = Exported(
            message.get("from"),
            message.get("from_id"),
            is_forward="forwarded_from" in message,
            has_media="photo" in message or "file" in message,
            answered_chat=message.get("reply_to_peer_id"),
        )
        return FileRecord(place, message.items(), chat=chat, exported=exported)
    return FileRecord(place, [("text", "")], chat=chat)


def _listed(events: _Events) -> Iterator[FileRecord]:
    return (_record(f"record {number}", _value(events, *item)) for number, item in enumerate(_items(events), 1))


def _record(place: str, item: Any) -> FileRecord:
    return (
        FileRecord(place, item.items())
        if isinstance(item, dict)
        else FileRecord(place, fault="it is not a JSON object")
    )
