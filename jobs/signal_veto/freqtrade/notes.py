"""The notes and the heartbeat that the bot keeps in its folder, and that the tick reads.

This file is copied into the bot's folder, so it imports only the standard library.
"""

import json
import os
from pathlib import Path
from typing import Any, Literal, NamedTuple

NOTES = "signal-veto-notes.jsonl"
HEARTBEAT = "signal-veto-heartbeat.json"


class Note(NamedTuple):
    """Something that the bot did. Prices and amounts are those of `pair`, and money is in USDT."""

    id: str  # no other note has it
    at: float  # when it happened, which for a stop on the exchange can be long before it was noted
    kind: Literal["entered", "exited", "not_entered", "alarm"]
    key: str
    pair: str  # the contract, such as 1000PEPE/USDT
    direction: str
    dry_run: bool
    reason: str = ""  # of an exit, a word such as "target"; otherwise a clause, with no capital and no full stop
    price: float = 0
    amount: float = 0
    scale: float = 1  # the contract's prices are this many times the signal's
    stop: float = 0  # of an entry
    leverage: float = 0  # of an entry
    share: float = 0  # of an exit: how much of the entered amount left
    result: float = 0  # of an exit, after fees and funding
    total: float | None = None  # of the exit that ended the trade: the whole trade's result


class OpenTrade(NamedTuple):
    key: str
    pair: str
    direction: str
    amount: float  # 0 while its entry rests
    price: float
    stop: float


class Heartbeat(NamedTuple):
    """Written every few seconds while the bot runs, and once more when it is stopped cleanly."""

    at: float
    dry_run: bool
    stopped: bool = False
    trades: tuple[OpenTrade, ...] = ()
    problems: tuple[str, ...] = ()  # clauses on what has been wrong for ten seconds, such as a position with no stop
    sizing: dict[str, float] | None = None  # the settings in force, as the fields of `Sizing`


def write_note(folder: Path, note: Note) -> None:
    with (folder / NOTES).open("a+b") as file:
        file.seek(max(0, file.tell() - 1))
        is_torn = file.read(1) not in (b"", b"\n")  # by a full disk or a power cut
        file.write(b"\n" * is_torn + json.dumps(note._asdict()).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read_notes(folder: Path, offset: int = 0) -> tuple[list[Note], int]:
    """The notes from this offset on, and the offset to ask for next. A file that has shrunk is read anew."""
    try:
        with (folder / NOTES).open("rb") as file:
            offset = file.seek(offset if offset <= os.fstat(file.fileno()).st_size else 0)
            lines = [line for line in file if line.endswith(b"\n")]
    except FileNotFoundError:
        return [], 0
    notes = []
    for line in lines:
        try:
            notes.append(Note(**_fields(line, Note._fields)))
        except (ValueError, TypeError):
            continue  # a torn note, which the bot writes again
    return notes, offset + sum(map(len, lines))


def write_heartbeat(folder: Path, heartbeat: Heartbeat) -> None:
    draft = folder / f"{HEARTBEAT}.new"
    with draft.open("w") as file:
        json.dump(heartbeat._asdict() | {"trades": [trade._asdict() for trade in heartbeat.trades]}, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / HEARTBEAT)


def read_heartbeat(folder: Path) -> Heartbeat | None:
    """None if the bot has never run. Raises OSError, or ValueError if the file is damaged."""
    try:
        fields = _fields((folder / HEARTBEAT).read_bytes(), Heartbeat._fields)
        fields["trades"] = tuple(OpenTrade(**trade) for trade in fields["trades"])
        fields["problems"] = tuple(fields["problems"])
        return Heartbeat(**fields)
    except FileNotFoundError:
        return None
    except (KeyError, TypeError) as error:
        raise ValueError(f"it is not a heartbeat ({error})") from None


def _fields(text: bytes, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in dict(json.loads(text)).items() if name in names}
