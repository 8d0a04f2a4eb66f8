"""One JSON file for each verdict."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from signal_veto.domain.fast_json import to_json
from signal_veto.domain.verdict import Verdict

_FILE_NAME = "{id}-{seq}.json"


def file_name(verdict: Verdict) -> str:
    return _FILE_NAME.format(id=verdict.id, seq=verdict.seq)


def write_dumps(folder: Path, dumps: Iterable[dict[str, Any]]) -> None:
    """Each file appears whole or not at all. Only one process may be writing."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = f"{folder}/.partial"
    mode = folder.stat().st_mode & 0o644  # as readable as their folder, so that a bot that was let in stays in
    for dump in dumps:
        content = to_json(dump, indent=2)
        with open(partial, "wb", buffering=1 << 16) as file:  # noqa: PTH123
            os.fchmod(file.fileno(), mode)
            file.write(content)
            if "review" in dump:  # the one part of a dump that the database does not keep
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, f"{folder}/{_FILE_NAME.format_map(dump)}")  # noqa: PTH105
