"""The job's own faults: a full disk, a database that cannot be used, a stage that fails.

The database may be what is broken, so each is kept as an empty file, which can be made even on a full disk, and is
told to the phone directly.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from signal_veto.domain.outage import Outage
from signal_veto.domain.times import duration
from signal_veto.domain.verdict import Event
from signal_veto.home import Home
from signal_veto.outputs.phone import phones
from signal_veto.settings import Settings

ALARM_SECONDS = 3 * 60
DISK, DATABASE = "disk", "database"
_MIN_FREE_BYTES = 256_000


def standing(home: Home) -> dict[str, float]:
    """Each fault of the last tick, with the time when it began."""
    found = {DISK: time.time()} if _is_full(home) else {}
    for path in home.state.glob("*.fault"):
        with suppress(FileNotFoundError):  # a tick has just cleared it
            found[path.stem] = path.stat().st_mtime
    return found


def subject(fault: str) -> str:
    return f"the {fault}" if fault in (DISK, DATABASE) else f"the {fault} stage"


def explain(fault: str, home: Home) -> str:
    if fault == DISK:
        return f"the disk that holds {home.state} is full or failing, so nothing can be decided; free some space"
    state = "cannot be used" if fault == DATABASE else "keeps failing"
    return f"{subject(fault)} {state}; the cause is in {home.log}"


def record(home: Home, settings: Settings, topics: Collection[str]) -> None:
    """Call as a tick ends, with the topics of its trouble."""
    met = {DISK} if _is_full(home) else set(filter(None, map(_fault_of, topics)))
    earlier = {path.name.split(".")[0] for path in home.state.glob("*.fault*")}
    if not (met or earlier):
        return
    try:
        with home.lock("faults") as is_ours:
            for fault in sorted(met | earlier) if is_ours else ():
                (_keep if fault in met else _clear)(home, settings, fault)
    except OSError:
        # Not even an empty file can be made, so only the clock can keep the messages few.
        if met and time.gmtime().tm_min == 0:
            for phone in phones(settings):
                with suppress(Outage):
                    phone.send([_event("down", DISK, f"no file can be made in {home.state}, so nothing is decided.")])


def _keep(home: Home, settings: Settings, fault: str) -> None:
    marker = home.state / f"{fault}.fault"
    if not marker.exists():
        marker.touch()
    lasted = time.time() - marker.stat().st_mtime
    for phone in phones(settings) if lasted >= ALARM_SECONDS else ():
        told = Path(f"{marker}.{phone.name}")
        if not told.exists():
            with suppress(Outage):  # the next tick tries again
                phone.send([_event("down", fault, f"for {duration(lasted)}, {explain(fault, home)}.")])
                told.touch()


def _clear(home: Home, settings: Settings, fault: str) -> None:
    (home.state / f"{fault}.fault").unlink(missing_ok=True)
    by_suffix = {f".{phone.name}": phone for phone in phones(settings)}
    for told in home.state.glob(f"{fault}.fault.*"):
        with suppress(Outage):
            if told.suffix in by_suffix:
                by_suffix[told.suffix].send([_event("recovered", fault, "back to normal.")])
            told.unlink()


def _event(action: Literal["down", "recovered"], fault: str, text: str) -> Event:
    return Event(0, time.time(), subject(fault), action, text, None)


def _fault_of(topic: str) -> str | None:
    if topic in ("SQLITE_FULL", "SQLITE_IOERR"):
        return DISK
    if topic.startswith("SQLITE_") or topic in ("foreign", "newer"):
        return DATABASE
    return topic.removesuffix(" failed") if topic.endswith(" failed") else None


def _is_full(home: Home) -> bool:
    disk = os.statvfs(home.state)
    return disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _MIN_FREE_BYTES
