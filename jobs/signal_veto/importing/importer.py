"""Writing entries: each is added, already there, not a signal, or refused."""

import json
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from signal_veto.domain.prices import price_readings
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.times import iso
from signal_veto.home import Home
from signal_veto.importing.entries import Entries, Entry, ImportedFile, Options
from signal_veto.importing.identity import Mark, fingerprint, signal_fingerprint
from signal_veto.importing.rows import InboxValues, signal_row
from signal_veto.importing.tally import Tally
from signal_veto.intake import Effect, Intake, reading_of, time_of
from signal_veto.posts.matching import OPEN_SECONDS
from signal_veto.posts.readings import Call, Reading, Refusal
from signal_veto.store import inbox, posts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database, transaction
from signal_veto.store.posts import NewPost, Post

BATCH_SIZE = 100  # small, so that a live signal soon gets the write lock


class _Signal(NamedTuple):
    entry: Entry
    row: InboxValues


class _Post(NamedTuple):
    entry: Entry
    reading: Reading


class Importer:
    def __init__(
        self, db: Database, home: Home, options: Options, on_row: Callable[[Mapping[str, object]], None]
    ) -> None:
        self._db, self._options, self._on_row = db, options, on_row
        self._channels, self._intake = Channels(db), Intake(db, home, options.fresh_minutes)
        self._renamed: dict[tuple[ImportedFile, str, str], str] = {}
        self._fresh: list[_Signal | _Post] = []
        self.tally = Tally()

    def take(self, entries: Entries, advance: Callable[[int], None]) -> None:
        """What is fresh goes in last and all at once, so that no tick sees a signal without its cancel."""
        remaining = iter(entries)
        while batch := list(islice(remaining, BATCH_SIZE)):  # the write lock is free while a batch is read
            stale: list[_Signal | _Post] = []
            for each in self._read(batch):
                (self._fresh if each.entry.fields["at"] >= entries.fresh_since else stale).append(each)
            self._write(stale, entries.fresh_since)
            advance(len(batch))
        has_posts = any(isinstance(each, _Post) for each in self._fresh)
        size = len(self._fresh) if has_posts else BATCH_SIZE
        for start in range(0, len(self._fresh), size):
            self._write(self._fresh[start : start + size], float("inf"))

    def _read(self, batch: list[Entry]) -> Iterator[_Signal | _Post]:
        for entry in batch:
            try:
                if each := self._read_entry(entry):
                    yield each
                else:
                    self.tally.counts["not a signal"] += 1
            except BadSignal as refusal:
                self.tally.refuse(entry, str(refusal))

    def _read_entry(self, entry: Entry) -> _Signal | _Post | None:
        fields = entry.fields
        if "fault" in fields:
            raise BadSignal(fields["fault"])
        reading = reading_of(fields["note"], bool(fields["reply_to"])) if entry.may_be_a_post else None
        if not entry.may_be_a_post or (not reading and "symbol" in fields and not fields["reply_to"]):
            if "bad_time" in fields:
                raise BadSignal(fields["bad_time"])
            return _Signal(entry, signal_row(fields, entry.file.conventions, self._channels[fields["channel"]]))
        if fields.get("is_untrusted"):
            if isinstance(reading, Call):
                trust = f"--sender {shlex.quote(str(fields.get('sender_id') or fields['sender']))}"
                raise BadSignal(
                    f"anyone can post in a group, and this is by {fields['sender']}; to trust them: {trust}"
                )
            return None
        if not reading and (fields.get("is_personal") or "bad_time" in fields or not fields["message_id"]):
            return None  # it is not kept: it is private, or nothing can refer to it
        if "bad_time" in fields:
            raise BadSignal(reading.cause if isinstance(reading, Refusal) else fields["bad_time"])
        if isinstance(reading, Call) and (bad_time := time_of(fields["published_at"], time.time())[1]):
            raise BadSignal(f"published_at: {bad_time}")
        return _Post(entry, reading)

    def _write(self, batch: list[_Signal | _Post], fresh_since: float) -> None:
        added = []
        with transaction(self._db):
            for each in batch:
                effect = self._write_signal(*each) if isinstance(each, _Signal) else self._write_post(each, fresh_since)
                if effect:
                    self.tally.count(each.entry, effect, is_ticked=getattr(each[1], "ticked", False))
                if effect and effect.row and effect.reading == "signal":
                    added.append(effect.row)
        for row in added:  # a slow terminal must not hold the write lock
            self._on_row(row)

    def _write_signal(self, entry: Entry, row: InboxValues) -> Effect:
        for message_id in _candidates(row["message_id"], lambda: row["fingerprint"]):
            known = inbox.row_named(self._db, row["channel"], message_id)
            # An empty mark is that of a row which was not imported, but inserted under this very id.
            if not known or known.import_mark in ("", row["import_mark"]):
                self._remember(entry, message_id)
                break
        if known or self._has_a_former_name(entry, row["import_mark"], lambda: row["fingerprint"]):
            return _ALREADY_THERE
        row.update(message_id=message_id, review_only_if_fresh=not self._options.review)
        inbox.add(self._db, row)
        return Effect("signal", row=row)

    def _write_post(self, each: _Post, fresh_since: float) -> Effect | None:
        """None if it is put off, to go in with what is fresh."""
        entry, reading = each
        fields, channel, text = entry.fields, entry.fields["channel"], entry.fields["note"]
        mark = Mark(f"{reading.symbol} {reading.direction}" if isinstance(reading, Call) else "", fields["minute"])
        by_content = partial(_fingerprint, mark, text, reading)
        for message_id in _candidates(fields["message_id"], by_content):
            versions = self._versions(channel, message_id)
            if not versions or _is_same_message(versions, mark, fields):
                break
        self._remember(entry, message_id)
        reply_to = self._renamed.get((entry.file, channel, fields["reply_to"]), fields["reply_to"])
        post = NewPost(
            channel, message_id, text, fields["published_at"], reply_to,
            edited=fields["edited"], import_mark=str(mark), edited_at=fields.get("edited_at"),
        )  # fmt: skip
        given: dict[str, object] = {"review_only_if_fresh": False} if self._options.review else {}
        if "leverage" in fields:
            given["leverage"] = str(fields["leverage"])
        post = post._replace(given=json.dumps(given) if given else None)
        if not versions:
            if mark.trade and (self._is_a_copy(fields) or self._has_a_former_name(entry, str(mark), by_content)):
                return _ALREADY_THERE
            return self._intake.hand_over(post)
        last = versions[-1]
        if text == last.text and last.id and not last.deleted:
            return self._intake.hand_over_again(last, post) or _known(last)
        # Only a file that dates its edits can show that it has the newer text.
        if text == last.text or last.deleted or fields.get("edited_at", 0) <= last.current_at:
            return _known(last)
        if fields["edited_at"] >= fresh_since:  # the edit may make a fresh signal of an old post
            self._fresh.insert(0, each)
            return None
        return self._intake.hand_over(post._replace(published_at=iso(fields["edited_at"])))

    def _versions(self, channel: str, message_id: str) -> list[Post]:
        """A row that did not come through `posts` stands for its post."""
        versions = posts.versions(self._db, channel, message_id)
        if not versions and (row := inbox.row_named(self._db, channel, message_id)):
            return [
                Post(
                    0,
                    channel,
                    message_id,
                    row.note or "",
                    reading="signal",
                    import_mark=row.import_mark,
                    current_at=row.received_at,
                )
            ]
        return versions

    def _is_a_copy(self, fields: dict[str, Any]) -> bool:
        """A forward of the channel's own signal, or a signal that is there under an id that it does not give."""
        at = int(fields["at"])
        if fields.get("is_forward"):
            return inbox.has_note(self._db, fields["channel"], fields["note"], at - OPEN_SECONDS, at)
        return not fields["message_id"] and inbox.has_note(self._db, fields["channel"], fields["note"], at, at)

    def _has_a_former_name(self, entry: Entry, mark: str, by_content: Callable[[], str]) -> bool:
        if "former_name" not in entry.fields:
            return False
        channel, given = entry.fields["former_name"]
        for message_id in _candidates(given, by_content):
            if (row := inbox.row_named(self._db, channel, message_id)) and row.import_mark == mark:
                return not posts.versions(self._db, channel, message_id)  # format 2 kept no posts
        return False

    def _remember(self, entry: Entry, message_id: str) -> None:
        """So that replies in the same file find it."""
        if entry.fields["message_id"] not in (None, message_id):
            self._renamed[entry.file, entry.fields["channel"], entry.fields["message_id"]] = message_id


_ALREADY_THERE = Effect("edit")


def _known(last: Post) -> Effect:
    return (
        _ALREADY_THERE if last.reading in ("signal", "edit") or (last.deleted and last.signal_id) else Effect("other")
    )


def _candidates(given: str | None, by_content: Callable[[], str]) -> Iterator[str]:
    """The ids to try. Two files can number different signals alike, and neither may be lost."""
    if given:
        yield given
    yield f"{given[:150]}-{by_content()}" if given else by_content()


def _fingerprint(mark: Mark, text: str, reading: Reading) -> str:
    if not isinstance(reading, Call):
        return fingerprint(f"{mark} {text}")
    typed = (reading.stoploss, *reading.targets, reading.entry_from, reading.entry_to)
    return signal_fingerprint(mark, (price for each in typed for price in price_readings(each or "")[:1]))


def _is_same_message(versions: list[Post], mark: Mark, fields: dict[str, Any]) -> bool:
    if not versions[0].import_mark:  # it was not imported, but written under this very id
        return True
    first = Mark.read(versions[0].import_mark)
    # Telegram's two formats write one time in different zones.
    return mark.is_same_time(first, in_any_zone="sender" in fields) and (
        not mark.is_other_trade(first)
        or fields["edited"]
        or any(version.edited or version.text == fields["note"] for version in versions)
    )
