"""From files' records to entries that have a channel and a time, in the order in which they are to be written."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from signal_veto.domain.signal import BadSignal
from signal_veto.domain.times import minute_of
from signal_veto.importing.columns import fields_of, unknown_columns
from signal_veto.importing.conventions import Conventions
from signal_veto.importing.dates import in_zone, joined, read_date, read_zone
from signal_veto.importing.identity import message_id_of
from signal_veto.importing.records import Chat, FileRecord
from signal_veto.importing.scratch import Spool
from signal_veto.store import channels
from signal_veto.store.database import Database, transaction

_PRICE_FIELDS = {"targets", "each_target", "stoploss"}
_TELEGRAM_CHAT_ID = re.compile(r"-100(\d{6,15})")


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
    unknown_columns: list[str]


class Entry(NamedTuple):
    file: ImportedFile
    place: str
    fields: dict[str, Any]

    @property
    def may_be_a_post(self) -> bool:
        return _may_be_a_post(self.fields)


class Entries:
    """Posts come in the order of their times, whichever file they are in, so that a reply finds its signal."""

    def __init__(self, db: Database, options: Options) -> None:
        self._db, self._options = db, options
        self._files: list[ImportedFile] = []
        self._names: dict[object, str] = {}
        self._spool = Spool()
        self.fresh_since = time.time() - options.fresh_minutes * 60

    def __len__(self) -> int:
        return self._spool.count

    def __iter__(self) -> Iterator[Entry]:
        return (Entry(self._files[file], place, fields) for file, place, fields in self._spool)

    def close(self) -> None:
        self._spool.close()

    def add_file(self, name: str, records: Iterable[FileRecord]) -> ImportedFile:
        """Nothing of a file is taken unless all of it can be read, since a doubtful date may hang on its last line."""
        file = ImportedFile(name, Conventions(self._options.date_order), [])
        chats: dict[Chat | None, int] = {}
        with closing(Spool()) as unsettled:
            unsettled.extend(
                (0, (record.place, _fields(record, file, number), chats.setdefault(record.chat, len(chats))))
                for number, record in enumerate(records)
            )
            self._files.append(file)
            by_number = list(chats)
            self._spool.extend(
                (self._settle(fields, by_number[chat], file), (len(self._files) - 1, place, fields))
                for place, fields, chat in unsettled
            )
        return file

    def _settle(self, fields: dict[str, Any], chat: Chat | None, file: ImportedFile) -> float:
        """Fill in what only the whole file can tell, and return the entry's place in the order."""
        self._set_name(fields, chat)
        reply_to = message_id_of(fields.get("reply_to"))
        is_topic = reply_to == message_id_of(fields.get("topic")) or (chat and reply_to in chat.notices)
        fields["reply_to"] = None if is_topic or reply_to == "0" else reply_to
        if chat:
            fields["is_personal"] = chat.is_personal
            sender = fields.get("sender"), fields.get("sender_id")
            fields["is_untrusted"] = chat.is_by_a_member(*sender) and self._options.senders.isdisjoint(map(str, sender))
        try:
            self._set_times(fields, file.conventions)
        except (ValueError, OverflowError) as error:
            fields["bad_time"] = str(error)
            return 0
        # Signals in columns keep their file's order, and go before the posts that may answer them.
        at: float = fields["at"]
        return at if _may_be_a_post(fields) else self.fresh_since if at >= self.fresh_since else 0

    def _set_name(self, fields: dict[str, Any], chat: Chat | None) -> None:
        """Format 2 knew no Telegram ids and no scrapers' columns, so its rows may have another name."""
        channel = self._options.channel or str(fields.get("channel") or (chat and chat.title) or "").strip()
        message_id = message_id_of(fields.get("message_id"))
        fields["channel"] = self._channel(channel or str(fields.get("chat", "import")), chat)
        fields["message_id"] = message_id_of(fields.get("id_in_chat")) or message_id
        if (former := (channel or "import", message_id)) != (fields["channel"], fields["message_id"]):
            fields["former_name"] = former

    def _channel(self, name: str, chat: Chat | None) -> str:
        """A channel is known by its Telegram id where there is one, so that a rename doubles nothing."""
        given = self._options.channel
        found = _TELEGRAM_CHAT_ID.fullmatch(name)
        if not (telegram_id := chat.telegram_id if chat else found and int(found[1])):
            return name
        if telegram_id not in self._names:
            with transaction(self._db):
                is_taken = given and channels.is_named(self._db, given)
                self._names[telegram_id] = given if is_taken else channels.name_for(self._db, telegram_id, name)
        return given or self._names[telegram_id]

    def _set_times(self, fields: dict[str, Any], conventions: Conventions) -> None:
        text = str(fields.get("published_at", "")) or joined(str(fields.get("date", "")), str(fields.get("time", "")))
        if not text:
            raise ValueError("it has no time; give it a time or date field")
        try:
            written, moment = self._time(text, fields, conventions)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"time: {error}") from None
        if first_posted_at := fields.get("first_posted_at"):
            moment = datetime.fromtimestamp(first_posted_at, UTC)
        fields.update(minute=minute_of(_seconds(written)), at=_seconds(moment), published_at=moment.isoformat())
        fields["taken_as_utc"] = not moment.tzinfo
        edit = str(fields.pop("edited_at", ""))
        fields["edited"] = fields.get("edited") or edit.lower() in ("true", "1", "yes")
        if edit:
            with suppress(ValueError, OverflowError):  # old exports date a message that was never edited in 1970
                if (edited_at := _seconds(self._time(edit, fields, conventions)[1])) >= fields["at"]:
                    fields.update(edited=True, edited_at=edited_at)

    def _time(self, text: str, fields: dict[str, Any], conventions: Conventions) -> tuple[datetime, datetime]:
        """As the record gives it, and with --timezone applied."""
        written = read_date(text, conventions.date_order(text))
        if "zone" in fields and not written.tzinfo:
            written = in_zone(written, read_zone(fields["zone"]))
        zone = self._options.zone
        return written, in_zone(written, zone) if zone and not written.tzinfo else written


def _fields(record: FileRecord, file: ImportedFile, number: int) -> dict[str, Any]:
    if number == 0:
        file.unknown_columns = unknown_columns(record.cells)
    try:
        fields = {"fault": record.fault} if record.fault else fields_of(record.cells)
    except BadSignal as refusal:
        return {"fault": str(refusal)}
    file.conventions.learn_from(fields)
    return {**fields, **record.telegram} if record.telegram else fields


def _may_be_a_post(fields: dict[str, Any]) -> bool:
    return "note" in fields and _PRICE_FIELDS.isdisjoint(fields)


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
