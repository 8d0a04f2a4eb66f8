"""Writing the folder, without ever replacing what its user has changed."""

import hashlib
import json
from pathlib import Path
from urllib.parse import quote

TESTED_VERSION = "2026.9"

_TEMPLATE = Path(__file__).with_name("user-data")


def write_config(folder: Path, database: Path) -> bool:
    """Return whether it was written. One that exists belongs to the user."""
    path = folder / "config.json"
    if path.exists():
        return False
    config = json.loads((_TEMPLATE / path.name).read_bytes())
    config["signal_veto"]["database"] = str(database)
    # freqtrade's default depends on where it is started from, and a bot that lost that file would forget its trades.
    config["db_url"] = f"sqlite:///{quote(str(folder))}/trades.dryrun.sqlite"
    path.touch(mode=0o600)  # it will hold the exchange's keys
    path.write_text(json.dumps(config, indent=4, ensure_ascii=False) + "\n", encoding="utf-8")
    return True


def reads(folder: Path, database: Path) -> bool:
    """Whether the configuration names this database. It is not parsed, since freqtrade allows comments in it."""
    text = (folder / "config.json").read_text(encoding="utf-8", errors="replace")
    return any(json.dumps(str(database), ensure_ascii=escaped) in text for escaped in (False, True))


def write_strategy(folder: Path) -> list[Path]:
    """Return the files that the user has edited. If there are any, none is replaced, since they work as a set."""
    strategies = folder / "strategies"
    strategies.mkdir(parents=True, exist_ok=True)
    files = {strategies / source.name: source.read_bytes() for source in sorted(_TEMPLATE.glob("strategies/*.py"))}
    record = strategies / ".signal-veto.sha256"  # of each file as it was last written
    ours = {*map(_digest, files.values()), *(record.read_text().split() if record.exists() else ())}
    edited = [path for path in files if path.exists() and _digest(path.read_bytes()) not in ours]
    for path, content in files.items():
        if not (edited and path.exists()):
            path.write_bytes(content)
    record.write_text("\n".join(sorted(ours)) + "\n")
    return edited


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
