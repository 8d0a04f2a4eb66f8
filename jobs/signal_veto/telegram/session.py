"""The session file. It is full access to the account, so what it holds goes nowhere else."""

import os
from pathlib import Path

from signal_veto.home import Home


def path(home: Home) -> Path:
    return home.state / "telegram.session"


def load(home: Home) -> str | None:
    try:
        if path(home).stat().st_mode & 0o077:  # as after a copy or a restore
            path(home).chmod(0o600)
        return path(home).read_text(encoding="ascii", errors="replace").strip()
    except FileNotFoundError:
        return None


def save(home: Home, session: str) -> None:
    """Call under the feed's lock."""
    unfinished = path(home).with_suffix(".new")
    unfinished.unlink(missing_ok=True)
    unfinished.touch(mode=0o600)
    with unfinished.open("w", encoding="ascii") as file:
        print(session, file=file, flush=True)
        os.fsync(file.fileno())
    unfinished.replace(path(home))
