"""Bringing a database to today's format, and putting back views and triggers that other tools have dropped."""

import re
import sqlite3
from pathlib import Path

_FOLDER = Path(__file__).parent
MIGRATIONS = sorted(_FOLDER.glob("migrations/*.sql"))
_DEFINITIONS = "\n".join(path.read_text(encoding="utf-8") for path in sorted(_FOLDER.glob("definitions/*.sql")))
_DEFINED = re.findall(r"^CREATE (VIEW|TRIGGER) (\w+)", _DEFINITIONS, re.MULTILINE)


def stamp(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def is_current(db: sqlite3.Connection) -> bool:
    """`sqlite-utils transform`, for one, rebuilds a table without its triggers."""
    present = {row[0] for row in db.execute("SELECT name FROM sqlite_master")}
    return stamp(db) == len(MIGRATIONS) and all(name in present for _, name in _DEFINED)


def make_current(db: sqlite3.Connection) -> None:
    """Call inside a transaction."""
    import sqlite_utils  # slow to import, and an idle tick never gets here

    migrations = sqlite_utils.Migrations("signal-veto")
    for script in MIGRATIONS:

        @migrations(name=script.stem)
        def apply(database: sqlite_utils.Database, script: Path = script) -> None:
            database.executescript(script.read_text(encoding="utf-8"))

    database = sqlite_utils.Database(db, execute_plugins=False, recursive_triggers=False)
    migrations.apply(database)
    for kind, name in _DEFINED:
        db.execute(f"DROP {kind} IF EXISTS {name}")
    database.executescript(_DEFINITIONS + (_FOLDER / "catch_up.sql").read_text(encoding="utf-8"))
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
