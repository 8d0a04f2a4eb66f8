"""The dump files that are still to be written."""

from typing import Any

from signal_veto.domain.fast_json import from_json
from signal_veto.store.database import Database

_HEAD = ("seq", "key", "revision", "id", "late", "decided_at")
_SIGNAL = (
    "channel", "message_id", "published_at", "symbol", "direction", "entry_from", "entry_to", "stoploss", "leverage",
)  # fmt: skip


def any_unwritten(db: Database) -> bool:
    return bool(db.execute("SELECT 1 FROM unwritten_dumps").fetchone())


def unwritten(db: Database, limit: int) -> dict[int, dict[str, Any]]:
    """What each file is to hold, by ticket, oldest first. It is only passed on, so it is not made a typed object."""
    rows = db.execute(
        f"""SELECT unwritten_dumps.id, targets, audit, transcript, history.{", history.".join((*_HEAD, *_SIGNAL))}
            FROM unwritten_dumps CROSS JOIN history USING (seq) ORDER BY unwritten_dumps.id LIMIT ?""",
        [limit],
    )
    dumps = {}
    for ticket, targets, audit, transcript, *values in rows.fetchall():
        dump = dumps[ticket] = dict(zip(_HEAD, values, strict=False))
        dump["signal"] = dict(zip(_SIGNAL, values[len(_HEAD) :], strict=True), targets=from_json(targets))
        dump["audit"] = from_json(audit)
        if transcript:
            dump["review"] = from_json(transcript)
    return dumps


def mark_written(db: Database, last_ticket: int) -> None:
    db.execute("DELETE FROM unwritten_dumps WHERE id <= ?", [last_ticket])
