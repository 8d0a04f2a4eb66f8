"""The dump files that are still to be written."""

from signal_veto.domain.verdict import Verdict
from signal_veto.store.database import Database
from signal_veto.store.verdicts import verdict_of


def any_unwritten(db: Database) -> bool:
    return bool(db.execute("SELECT 1 FROM unwritten_dumps").fetchone())


def unwritten(db: Database, limit: int) -> dict[int, tuple[Verdict, str | None]]:
    """By ticket, oldest first: each verdict, with the transcript of its review if it has had one."""
    rows = db.execute(
        """SELECT unwritten_dumps.id AS ticket, transcript, all_verdicts.*
           FROM unwritten_dumps CROSS JOIN all_verdicts USING (seq) ORDER BY unwritten_dumps.id LIMIT ?""",
        [limit],
    )
    return {row["ticket"]: (verdict_of(row), row["transcript"]) for row in rows.fetchall()}


def mark_written(db: Database, last_ticket: int) -> None:
    db.execute("DELETE FROM unwritten_dumps WHERE id <= ?", [last_ticket])
