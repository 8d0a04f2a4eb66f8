"""One JSON file for each verdict."""

import os
from collections.abc import Iterable
from pathlib import Path

from signal_veto.domain.fast_json import from_json, to_json
from signal_veto.domain.verdict import Verdict

_HEAD = ("seq", "key", "revision", "id", "late", "decided_at")
_SIGNAL = (
    "channel", "message_id", "published_at", "symbol", "direction", "entry_from", "entry_to", "stoploss", "leverage",
    "targets",
)  # fmt: skip


def file_name(verdict: Verdict) -> str:
    return f"{verdict.id}-{verdict.seq}.json"


def write_dumps(folder: Path, verdicts: Iterable[tuple[Verdict, str | None]]) -> None:
    """Each comes with its review's transcript, if any. A file appears whole or not at all. One writer at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = f"{folder}/.partial"
    for verdict, transcript in verdicts:
        columns = verdict.columns()
        dump = {name: columns[name] for name in _HEAD}
        dump["signal"] = {name: columns[name] for name in _SIGNAL}
        dump["audit"] = verdict.audit
        if transcript:
            dump["review"] = from_json(transcript)
        with open(partial, "wb") as file:  # noqa: PTH123
            file.write(to_json(dump, indent=2))
            if transcript:  # the one part of a dump that the database does not keep
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, f"{folder}/{file_name(verdict)}")  # noqa: PTH105
