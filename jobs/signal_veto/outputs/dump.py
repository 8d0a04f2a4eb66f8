"""One JSON file for each verdict."""

import os
from collections.abc import Iterable
from pathlib import Path
from sqlite3 import Row

from pydantic_core import from_json, to_json

_HEAD = ("seq", "key", "revision", "id", "late", "decided_at")
_SIGNAL = (
    "channel", "message_id", "published_at", "symbol", "direction", "entry_from", "entry_to", "stoploss", "leverage",
)  # fmt: skip


def file_name(row_id: int, seq: int) -> str:
    return f"{row_id}-{seq}.json"


def write_dumps(folder: Path, verdicts: Iterable[Row]) -> None:
    """Each file appears whole or not at all. Only one process may be writing."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = f"{folder}/.partial"
    for verdict in verdicts:
        dump = {name: verdict[name] for name in _HEAD}
        dump["signal"] = {name: verdict[name] for name in _SIGNAL} | {"targets": from_json(verdict["targets"])}
        dump["audit"] = from_json(verdict["audit"])
        if verdict["exchange"]:
            dump["review"] = from_json(verdict["exchange"])
        with open(partial, "wb") as file:  # noqa: PTH123
            file.write(to_json(dump, indent=2))
            if verdict["exchange"]:  # the one part of a dump that the database does not keep
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, f"{folder}/{file_name(verdict['id'], verdict['seq'])}")  # noqa: PTH105
