"""Writing entries. A signal in columns becomes an inbox row, and a post is handed to the tick's own reading."""

import json
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from signal_veto.domain.signal import BadSignal
from signal_veto.domain.times import iso
from signal_veto.home import Home
from signal_veto.importing.entries import Entries, Entry, Options
from signal_veto.importing.identity import Mark, ids_to_try, post_fingerprint
from signal_veto.importing.rows import InboxValues, signal_row
from signal_veto.importing.tally import Tally
from signal_veto.intake.message import Effect, reading_of, time_of
from signal_veto.intake.reading import Intake
from signal_veto.posts.matching import OPEN_SECONDS
from signal_veto.posts.readings import Call, Reading, Refusal
from signal_veto.store import inbox, posts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database, transaction
from signal_veto.store.posts import NewPost, Post

BATCH_SIZE = 100  # small, so that a live signal soon gets the write lock
_ALREADY_THERE = Effect("edit")


class _Signal(NamedTuple):
    entry: Entry
    row: InboxValues
    fingerprint: str


class _Post(NamedTuple):
    entry: Entry
    reading: Reading


class Importer:
    def __init__(
        self,
        db: Database,
        home: Home,
        options: Options,
        entries: Entries,
        on_added: Callable[[Mapping[str, object]], None],
    ) -> None:
        self._db, self._options, self._entries, self._on_added = db, options, entries, on_added
        self._channels, self._intake = Channels(db), Intake(db, home, options.fresh_minutes)
        self._new_ids: dict[tuple[int, str, str | None], str] = {}  # by file, channel and the id in that file
        self._tally = Tally([file.name for file in entries.files])

    def run(self, advance: Callable[[int], None]) -> Tally:
        """What is fresh goes in last, and its posts all at once, so that no tick sees a signal without its cancel."""
        fresh: list[_Signal | _Post] = []
        remaining = iter(self._entries)
        while batch := list(islice(remaining, BATCH_SIZE)):
            stale: list[_Signal | _Post] = []
            for each in self._read(batch):  # before the write lock is taken
                (fresh if self._is_fresh(each.entry) else stale).append(each)
            self._write(stale)
            advance(len(batch))
        size = len(fresh) if any(isinstance(each, _Post) for each in fresh) else BATCH_SIZE
        for start in range(0, len(fresh), size):
            self._write(fresh[start : start + size])
        return self._tally

    def _is_fresh(self, entry: Entry) -> bool:
        """An edit of a message that is here already is dated at the edit, and may make a fresh signal of it."""
        if entry.at >= self._entries.fresh_since:
            return True
        is_edited_lately = (entry.edited_at or 0) >= self._entries.fresh_since
        return is_edited_lately and bool(self._versions(entry.channel, entry.message_id))

    def _read(self, batch: Iterable[Entry]) -> Iterator[_Signal | _Post]:
        for entry in batch:
            try:
                if each := self._read_entry(entry):
                    yield each
                else:
                    self._tally.count(entry, Effect("other"))
            except BadSignal as refusal:
                self._tally.refuse(entry, str(refusal))

    def _read_entry(self, entry: Entry) -> _Signal | _Post | None:
        """None if it is not to be kept. Raises BadSignal."""
        if entry.fault:
            raise BadSignal(entry.fault)
        if entry.fields.may_be_a_post:
            reading = reading_of(entry.text, bool(entry.reply_to))
            if reading or entry.reply_to or not entry.fields.symbol:  # or else it is a signal with a comment
                return _Post(entry, reading) if _is_worth_keeping(entry, reading) else None
        if entry.flaw:
            raise BadSignal(entry.flaw)
        conventions = self._entries.files[entry.file].conventions
        return _Signal(entry, *signal_row(entry, conventions, self._channels[entry.channel]))

    def _write(self, batch: list[_Signal | _Post]) -> None:
        with transaction(self._db):
            effects = [
                self._add_signal(*each) if isinstance(each, _Signal) else self._add_post(*each) for each in batch
            ]
        for each, effect in zip(batch, effects, strict=True):  # a slow terminal must not hold the write lock
            is_ticked = isinstance(each, _Post) and isinstance(each.reading, Call) and each.reading.ticked
            self._tally.count(each.entry, effect, is_ticked)
            if effect.row and effect.reading == "signal":
                self._on_added(effect.row)

    def _add_signal(self, entry: Entry, row: InboxValues, fingerprint: str) -> Effect:
        for message_id in ids_to_try(entry.message_id, lambda: fingerprint):
            known = inbox.row_named(self._db, entry.channel, message_id)
            # A row without a mark was not imported, but inserted under this very id.
            if not known or known.import_mark in ("", row["import_mark"]):
                break
        self._note_id(entry, message_id)
        if known:
            return _ALREADY_THERE
        row.update(message_id=message_id, review_only_if_fresh=not self._options.review)
        inbox.add(self._db, row)
        return Effect("signal", row=row)

    def _add_post(self, entry: Entry, reading: Reading) -> Effect:
        mark = Mark(f"{reading.symbol} {reading.direction}" if isinstance(reading, Call) else "", entry.minute)
        for message_id in ids_to_try(entry.message_id, lambda: post_fingerprint(mark, entry.text, reading)):
            versions = self._versions(entry.channel, message_id)
            if not versions or _is_same_message(entry, mark, versions):
                break
        self._note_id(entry, message_id)
        post = self._new_post(entry, message_id, mark)
        if versions:
            return self._add_version(post, versions[-1]) or _as_it_was(versions[-1])
        if mark.trade and self._is_a_copy(entry):
            return _ALREADY_THERE
        return self._intake.hand_over(post) or _ALREADY_THERE

    def _add_version(self, post: NewPost, last: Post) -> Effect | None:
        """Only a file that dates its edits can show that it has the newer text."""
        if last.deleted:
            return None
        if post.text == last.text:
            return self._intake.hand_over_again(last, post) if last.id else None
        if post.edited_at and post.edited_at > last.current_at:
            return self._intake.hand_over(post._replace(published_at=iso(post.edited_at)))
        return None

    def _new_post(self, entry: Entry, message_id: str, mark: Mark) -> NewPost:
        given: dict[str, object] = {"review_only_if_fresh": False} if self._options.review else {}
        if entry.fields.leverage:
            given["leverage"] = entry.fields.leverage
        return NewPost(
            entry.channel,
            message_id,
            entry.text,
            entry.published_at,
            reply_to=self._new_ids.get((entry.file, entry.channel, entry.reply_to), entry.reply_to),
            edited=entry.edited,
            import_mark=str(mark),
            edited_at=entry.edited_at,
            album=self._new_ids.get((entry.file, entry.channel, entry.album), entry.album),
            given=json.dumps(given) if given else None,
        )

    def _note_id(self, entry: Entry, message_id: str) -> None:
        """If it has had to take another id, so that replies in the same file find it."""
        if entry.message_id not in (None, message_id):
            self._new_ids[entry.file, entry.channel, entry.message_id] = message_id

    def _versions(self, channel: str, message_id: str | None) -> list[Post]:
        """A row that did not come through `posts` stands for its post, with the id 0."""
        if versions := posts.versions(self._db, channel, message_id):
            return versions
        if row := inbox.row_named(self._db, channel, message_id):
            post = Post(0, channel, message_id, row.note or "", reading="signal")
            return [post._replace(import_mark=row.import_mark, current_at=row.received_at)]
        return []

    def _is_a_copy(self, entry: Entry) -> bool:
        """A forward of the channel's own signal, or a signal that is there under an id that it does not give."""
        if entry.exported and entry.exported.is_forward:
            return inbox.has_note(self._db, entry.channel, entry.text, entry.at - OPEN_SECONDS, entry.at)
        return not entry.message_id and inbox.has_note(self._db, entry.channel, entry.text, entry.at, entry.at)


def _is_worth_keeping(entry: Entry, reading: Reading) -> bool:
    """Talk is kept only because a reply may lead through it. Raises BadSignal for what the user would miss."""
    if entry.is_untrusted and entry.exported:
        if isinstance(reading, Call):
            sender = entry.exported.sender
            option = f"--sender {shlex.quote(str(entry.exported.sender_id or sender))}"
            raise BadSignal(f"anyone can post in a group, and this is by {sender}; to trust them: {option}")
        return False
    if not reading:
        return bool(entry.message_id) and not (entry.is_private or entry.flaw)
    if entry.flaw:
        raise BadSignal(reading.cause if isinstance(reading, Refusal) else entry.flaw)
    if isinstance(reading, Call) and (bad_time := time_of(entry.published_at, time.time())[1]):
        raise BadSignal(f"published_at: {bad_time}")  # before it is stored, or it could not be imported with a zone
    return True


def _is_same_message(entry: Entry, mark: Mark, versions: list[Post]) -> bool:
    if not versions[0].import_mark:  # it was not imported, but written under this very id
        return True
    first = Mark.read(versions[0].import_mark)
    if not mark.is_same_time(first, in_any_zone=bool(entry.exported)):  # Telegram's two formats use different zones
        return False
    may_be_an_edit = entry.edited or any(version.edited or version.text == entry.text for version in versions)
    return may_be_an_edit or not mark.is_other_trade(first)


def _as_it_was(last: Post) -> Effect:
    is_a_signal = last.reading in ("signal", "edit") or (last.deleted and last.signal_id)
    return _ALREADY_THERE if is_a_signal else Effect("other")
