"""Importing records: each is added, already there, not a signal, or refused."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from signal_veto.domain.signal import BadSignal
from signal_veto.importing.batches import Reading, read_in_batches
from signal_veto.importing.records import FileEntry
from signal_veto.importing.rows import InboxValues, RowReader
from signal_veto.store import inbox
from signal_veto.store.database import Database


@dataclass
class Importer:
    db: Database
    dry_run: bool
    review: bool
    on_row: Callable[[InboxValues], None]
    on_refusal: Callable[[FileEntry, str], None]
    counts: Counter[str] = field(default_factory=Counter)
    _unwritten: dict[tuple[str, str], str] = field(default_factory=dict)

    def take(self, records: Sequence[FileEntry], reader: RowReader, advance: Callable[[int], None]) -> None:
        for batch in read_in_batches(records, reader):  # the write lock is free while the next one is read
            rows = [row for record, reading in batch if (row := self._new_row(record, reading))]
            added = len(rows)
            if rows and not self.dry_run:
                added = inbox.insert(self.db, rows)
                self._unwritten.clear()
            self.counts.update({"added": added, "already there": len(rows) - added})
            advance(len(batch))

    def _new_row(self, record: FileEntry, row: Reading) -> InboxValues | None:
        if row is None:
            self.counts["not a signal"] += 1
            return None
        if isinstance(row, BadSignal):
            self.counts["refused"] += 1
            self.on_refusal(record, str(row))
            return None
        if not self._name(row):
            self.counts["already there"] += 1
            return None
        self.counts["taken as UTC"] += row["taken_as_utc"]
        row["review_only_if_fresh"] = not self.review
        self.on_row(row)
        return row

    def _name(self, row: InboxValues) -> bool:
        """Give the row a message id that is free, and return False if this signal is there already."""
        given, by_content = row["message_id"], row["content_id"]
        # Two files can number different signals alike, and neither may be lost.
        for message_id in (given, f"{given[:150]}-{by_content}") if given else (by_content,):
            name = (row["channel"], message_id)
            mark = self._unwritten.get(name) or inbox.import_mark(self.db, *name)
            if mark is None:
                row["message_id"], self._unwritten[name] = message_id, row["import_mark"]
                return True
            # An empty mark is that of a row which was not imported, but inserted under this very id.
            if mark in ("", row["import_mark"]):
                break
        return False
