"""Reading records a batch at a time, on two cores if there are many."""

import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from functools import partial

from signal_veto.domain.signal import BadSignal
from signal_veto.importing.columns import fields_of
from signal_veto.importing.records import FileEntry
from signal_veto.importing.rows import InboxValues, RowReader
from signal_veto.posts.reader import NotASignal

BATCH_SIZE = 1000
_WORTH_SHARING = 10_000
_WORKERS = 2  # with more, the writer would hold the write lock nearly all the time

Reading = InboxValues | BadSignal | None
"""None is a record that is not a signal."""


def read_in_batches(records: Sequence[FileEntry], reader: RowReader) -> Iterator[list[tuple[FileEntry, Reading]]]:
    batches = [records[start : start + BATCH_SIZE] for start in range(0, len(records), BATCH_SIZE)]
    for batch, readings in zip(batches, _read_all(batches, reader, len(records) > _WORTH_SHARING), strict=True):
        yield list(zip(batch, readings, strict=True))


def _read_all(batches: list[Sequence[FileEntry]], reader: RowReader, share: bool) -> Iterator[list[Reading]]:
    read = partial(_read_batch, reader)
    if not share:
        yield from map(read, batches)
        return
    # Spawned, since an open database must not be forked. Ctrl-C is for the parent, which then ends them.
    with multiprocessing.get_context("spawn").Pool(_WORKERS, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap(read, batches)


def _read_batch(reader: RowReader, records: Sequence[FileEntry]) -> list[Reading]:
    return [_read(reader, record) for record in records]


def _read(reader: RowReader, record: FileEntry) -> Reading:
    try:
        return BadSignal(record.fault) if record.fault else reader.read(fields_of(record.cells))
    except BadSignal as refusal:
        return refusal
    except NotASignal:
        return None
