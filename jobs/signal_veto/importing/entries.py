"""From files' records to entries that have a channel and a time, in the order in which they are to be written."""

import marshal
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import NamedTuple

from signal_veto.domain.signal import BadSignal
from signal_veto.domain.text import quoted
from signal_veto.domain.times import Moment, iso, minute_of
from signal_veto.importing.columns import Conventions, Fields, fields_of, unknown_columns
from signal_veto.importing.dates import in_zone, joined, read_date, read_zone
from signal_veto.importing.identity import message_id_of
from signal_veto.importing.records import Chat, Exported, FileRecord
from signal_veto.store import channels
from signal_veto.store.database import Database, transaction

_TELEGRAM_CHAT_ID = re.compile(r"-100(\d{6,15})(?:\.0)?")


class Options(NamedTuple):
    channel: str
    zone: tzinfo | None
    date_order: str | None
    senders: frozenset[str]
    review: bool
    fresh_minutes: float


@dataclass(eq=False)
class ImportedFile:
    name: str
    conventions: Conventions
    unknown_columns: list[str] = field(default_factory=list)
    chats: dict[Chat | None, int] = field(default_factory=dict)  # each with its number


@dataclass
class Entry:
    fields: Fields
    exported: Exported | None
    file: int  # its number in Entries.files
    chat: int  # its number in that file's chats
    place: str
    fault: str | None  # why it cannot be read at all
    # The rest is filled in once the whole file is known.
    channel: str = ""
    message_id: str | None = None
    reply_to: str | None = None
    album: str | None = None
    is_private: bool = False  # it is of a one-to-one chat
    is_untrusted: bool = False  # it is by a member of a group
    flaw: str | None = None  # why it cannot be a signal or an order, such as a time that cannot be read
    at: float = 0
    has_zone: bool = True
    minute: int = 0  # as written, before --timezone
    edited: bool = False
    edited_at: float | None = None

    @property
    def text(self) -> str:
        return self.fields.note or ""

    @property
    def published_at(self) -> str:
        return iso(self.at) if self.has_zone else iso(self.at).removesuffix("Z")


class Entries:
    """Posts come in the order of their times, whichever file they are in, so that a reply finds its signal."""

    def __init__(self, db: Database, options: Options) -> None:
        self._db, self._options = db, options
        self._names: dict[int, str] = {}
        self._spool = _Spool()
        self.files: list[ImportedFile] = []
        self.fresh_since = time.time() - options.fresh_minutes * 60

    def __len__(self) -> int:
        return self._spool.count

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._spool)

    def close(self) -> None:
        self._spool.close()

    def add_file(self, name: str, records: Iterable[FileRecord]) -> ImportedFile:
        """Nothing of a file is taken unless all of it can be read, since a doubtful date may hang on its last line."""
        file = ImportedFile(name, Conventions(self._options.date_order))
        with closing(_Spool()) as unsettled:
            unsettled.extend((0, self._read(record, file, number)) for number, record in enumerate(records))
            self.files.append(file)
            chats = list(file.chats)
            settled = (self._settled(entry, chats[entry.chat], file.conventions) for entry in unsettled)
            self._spool.extend((self._rank(entry), entry) for entry in _with_albums(settled))
        return file

    def _read(self, record: FileRecord, file: ImportedFile, number: int) -> Entry:
        if number == 0:
            file.unknown_columns = unknown_columns(record.cells)
        fields, fault = Fields(), record.fault
        try:
            fields = fields if fault else fields_of(record.cells)
        except BadSignal as refusal:
            fault = str(refusal)
        file.conventions.learn_from(fields)
        chat = file.chats.setdefault(record.chat, len(file.chats))
        return Entry(fields, record.exported, len(self.files), chat, record.place, fault)

    def _settled(self, entry: Entry, chat: Chat | None, conventions: Conventions) -> Entry:
        fields, exported = entry.fields, entry.exported
        entry.channel = self._channel(fields.channel or (chat.title.strip() if chat else "") or fields.chat, chat)
        entry.message_id = message_id_of(fields.id_in_chat) or message_id_of(fields.message_id)
        entry.album = message_id_of(fields.album)
        if chat and exported:
            is_named = not self._options.senders.isdisjoint(map(str, (exported.sender, exported.sender_id)))
            entry.is_untrusted = chat.is_by_a_member(exported.sender, exported.sender_id) and not is_named
            entry.is_private = chat.is_personal
        entry.reply_to = _answered(entry, chat)
        try:
            _check_id(fields.reply_to)
            self._set_times(entry, conventions)
        except ValueError as error:
            entry.flaw = str(error)
        return entry

    def _rank(self, entry: Entry) -> float:
        """Signals in columns keep their file's order, and go before the posts that may answer them."""
        if entry.fields.may_be_a_post:
            return entry.at
        return self.fresh_since if entry.at >= self.fresh_since else 0

    def _channel(self, in_the_file: str, chat: Chat | None) -> str:
        """A channel is known by its Telegram id where there is one, so that a rename doubles nothing."""
        given = self._options.channel
        name = given or in_the_file or "import"
        found = _TELEGRAM_CHAT_ID.fullmatch(name)
        if not (telegram_id := chat.telegram_id if chat else found and int(found[1])):
            return name
        if telegram_id not in self._names:
            with transaction(self._db):
                is_taken = given and channels.is_named(self._db, given)
                self._names[telegram_id] = given if is_taken else channels.name_for(self._db, telegram_id, name)
        return given or self._names[telegram_id]

    def _set_times(self, entry: Entry, conventions: Conventions) -> None:
        fields = entry.fields

        def as_written(text: str) -> Moment:
            moment = read_date(text, conventions.date_order(text))
            return in_zone(moment, read_zone(fields.zone)) if fields.zone else moment

        if not (text := fields.published_at or joined(fields.date, fields.time)):
            raise ValueError("it has no time; give it a time or date field")
        try:
            written = as_written(text)
            seconds, entry.has_zone = in_zone(written, self._options.zone)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"time: {error}") from None
        entry.at = (entry.exported and entry.exported.first_posted_at) or int(seconds)
        entry.minute = minute_of(written.seconds)
        if fields.edited_at.lower() in ("true", "1", "yes"):
            entry.edited = True
        elif fields.edited_at:
            with suppress(ValueError, OverflowError):  # old exports date a message that was never edited in 1970
                if (edited_at := in_zone(as_written(fields.edited_at), self._options.zone).seconds) >= entry.at:
                    entry.edited, entry.edited_at = True, edited_at


def _answered(entry: Entry, chat: Chat | None) -> str | None:
    """In a forum, a plain post answers its topic, and that is no reply. Nor is one to a message of another chat."""
    written = entry.fields.reply_to
    if written is None:
        return None
    reply_to = message_id_of(written) or written
    if reply_to in ("0", message_id_of(entry.fields.topic)) or (chat and reply_to in chat.notices):
        return None
    return None if chat and entry.exported and entry.exported.answered_chat not in (None, chat.peer) else reply_to


def _check_id(reply_to: str | None) -> None:
    if reply_to and not message_id_of(reply_to):
        raise ValueError(f"the id that it answers, {quoted(reply_to)}, has lost digits; save that column as text")


def _with_albums(entries: Iterable[Entry]) -> Iterator[Entry]:
    """An export does not name albums. Their pictures follow each other within a second, and one has the caption."""
    album: list[Entry] = []
    for entry in entries:
        if entry.exported and entry.exported.has_media and not entry.album:
            is_next = album and album[-1].channel == entry.channel and 0 <= entry.at - album[0].at <= 1
            has_two_captions = entry.text and any(each.text for each in album)
            album = [*album[-9:], entry] if is_next and not has_two_captions else [entry]
            entry.album = album[0].album or entry.message_id
        else:
            album = []
        yield entry


class _Spool:
    """Entries, given back in the order of their ranks. SQLite keeps them in a temporary file, and not in memory."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE entries (rank REAL, entry BLOB)")
        self.count = 0

    def extend(self, ranked: Iterable[tuple[float, Entry]]) -> None:
        rows = ((rank, _packed(entry)) for rank, entry in ranked)
        self.count += self._db.executemany("INSERT INTO entries VALUES (?, ?)", rows).rowcount

    def __iter__(self) -> Iterator[Entry]:
        return (_unpacked(data) for (data,) in self._db.execute("SELECT entry FROM entries ORDER BY rank, rowid"))

    def close(self) -> None:
        self._db.close()


def _packed(entry: Entry) -> bytes:
    """As plain tuples, which are several times quicker to store than a pickle."""
    fields, exported, *rest = vars(entry).values()
    return marshal.dumps((tuple(fields), exported and tuple(exported), rest))


def _unpacked(data: bytes) -> Entry:
    fields, exported, rest = marshal.loads(data)
    return Entry(Fields._make(fields), exported and Exported._make(exported), *rest)
