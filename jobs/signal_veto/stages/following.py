"""Keeping `posts` equal to the subscribed channels, over one connection. A push only says when to poll."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from signal_veto.domain.outage import Outage
from signal_veto.domain.times import iso
from signal_veto.home import Home
from signal_veto.settings import Settings
from signal_veto.store import posts, subscriptions
from signal_veto.store.database import Database, transaction
from signal_veto.store.holds import StoredHolds
from signal_veto.store.posts import NewPost
from signal_veto.store.subscriptions import SERVICE, Subscription
from signal_veto.telegram.connection import Connection, Refused
from signal_veto.telegram.messages import Message
from signal_veto.telegram.reading import ChannelReader

MOST_POLLED = 10  # Telegram's limit; further channels get pushes and the longest pause
LONGEST_PAUSE_SECONDS = 60
PUSH_GAP_SECONDS, GROUP_PUSH_GAP_SECONDS = 0.2, 2  # so that a burst, or members' chatter, brings no flood wait
QUICK_PAGES, PAGE_GAP_SECONDS = 10, 3  # Telegram allows about ten pages of history in 30 seconds
RECHECK_SECONDS, RECHECK_MESSAGES = 30 * 86400, 1000  # how far back to look for changes that Telegram has forgotten
_WAKE_SECONDS = 0.1
_LOST = ("CHANNEL_PRIVATE", "CHANNEL_INVALID", "CHANNEL_PUBLIC_GROUP_NA", "USER_BANNED_IN_CHANNEL")


@dataclass
class _Channel:
    reader: ChannelReader
    is_polled: bool
    stored: Subscription
    place: Subscription  # ahead of `stored` by what has been gathered
    messages: list[Message] = field(default_factory=list)
    deleted: list[int] = field(default_factory=list)
    is_behind: bool = True
    has_restarted: bool = False
    due_at: float = 0
    changed_at: float = -math.inf

    @property
    def is_written(self) -> bool:
        return self.place == self.stored and not (self.messages or self.deleted)

    def start_at(self, place: Subscription) -> None:
        self.place, self.messages, self.deleted = place, [], []


class Follower:
    """Use it under the feed's lock. An Outage ends it; trouble with one channel only goes to `on_trouble`.

    What it gathers is written when the channel is up to date, so that no signal is seen without its cancel.
    Only what is too late to trade is written sooner.
    """

    def __init__(
        self,
        db: Database,
        home: Home,
        settings: Settings,
        connection: Connection,
        on_trouble: Callable[[str, str], None],
    ) -> None:
        self._db, self._home, self._connection, self._on_trouble = db, home, connection, on_trouble
        self._late_seconds = settings.late_minutes * 60
        self._holds = StoredHolds(db)
        self._pages = 0
        self._channels = [
            _Channel(reader_of(connection, each), number < MOST_POLLED, each, each)
            for number, each in enumerate(subscriptions.every(db))
        ]

    def is_behind(self) -> bool:
        return any(channel.is_behind for channel in self._channels)

    def has_unwritten_posts(self) -> bool:
        return any(channel.messages for channel in self._channels)

    def step(self) -> None:
        """Ask once about each channel that is due.

        A hold ends only when all that was asked for is written, or trouble that comes midway would always look new.
        """
        for channel in self._channels:
            if time.monotonic() < channel.due_at:
                continue
            service = channel.stored.service
            if self._holds.active(service):
                channel.is_behind = False
                continue
            channel.is_behind = True
            try:
                if channel.place.unread_history:
                    self._read_page(channel)
                else:
                    self._read_difference(channel)
                if channel.is_written:
                    self._holds.recovered(service)
            except Refused as refusal:
                channel.start_at(channel.stored)
                channel.is_behind = channel.has_restarted = False
                outage = explain_refusal(refusal, channel.stored, self._home)
                self._holds.place(service, outage)
                self._on_trouble(service, str(outage))
        if all(channel.is_written for channel in self._channels):
            self._holds.recovered(SERVICE)

    def wait(self) -> None:
        """For a push, but only a moment, so that the caller can stop."""
        pushed = self._connection.pushes(_WAKE_SECONDS)
        for channel in self._channels:
            if channel.stored.telegram_id in pushed and not channel.is_behind:
                gap = GROUP_PUSH_GAP_SECONDS if channel.stored.is_group else PUSH_GAP_SECONDS
                channel.due_at = min(channel.due_at, channel.changed_at + gap)

    def _read_page(self, channel: _Channel) -> None:
        at = channel.place
        page = channel.reader.page(at.read_id, at.newest_id)
        channel.place = at._replace(read_id=page.last_id)
        channel.messages += page.messages
        channel.deleted += sorted(
            subscriptions.standing_ids(self._db, at.name, at.read_id, page.last_id) - page.present
        )
        self._pages += 1
        if self._pages >= QUICK_PAGES and channel.place.unread_history:
            channel.due_at = time.monotonic() + PAGE_GAP_SECONDS
        self._write_if_late(channel)

    def _read_difference(self, channel: _Channel) -> None:
        at = channel.place
        difference = channel.reader.difference(at.pts)
        if difference is None:
            if channel.has_restarted:
                raise Refused("CHANNEL_DIFFERENCE_TOO_LONG")
            channel.start_at(_restarted(channel.stored, channel.reader))
            channel.has_restarted = True
            return
        last_id = max(at.newest_id, difference.last_id)
        channel.place = at._replace(pts=difference.pts, read_id=last_id, newest_id=last_id)
        channel.messages += difference.messages
        channel.deleted += difference.deleted
        if difference.is_final:
            self._write(channel)
            pause = difference.pause if channel.is_polled else math.inf
            channel.is_behind = channel.has_restarted = False
            channel.due_at = time.monotonic() + min(pause, LONGEST_PAUSE_SECONDS)
        else:
            self._write_if_late(channel)

    def _write_if_late(self, channel: _Channel) -> None:
        if all(self._is_late(self._time_of(channel.stored.name, each)) for each in channel.messages):
            self._write(channel)

    def _write(self, channel: _Channel) -> None:
        if channel.is_written:
            return
        at = channel.place
        with transaction(self._db):
            for message in channel.messages:
                # Replies to a post from before the subscription were never read, so it must not be traded.
                if message.id > at.start_id or self._is_late(message.posted_at) or self._is_known(at.name, message.id):
                    posts.add(self._db, _post(at.name, message, self._time_of(at.name, message)))
            for message_id in channel.deleted:
                if self._is_known(at.name, message_id):
                    posts.add(self._db, NewPost(at.name, str(message_id), None, deleted=True))
            subscriptions.save(self._db, at)
        channel.stored, channel.changed_at = at, time.monotonic()
        channel.start_at(at)

    def _time_of(self, name: str, message: Message) -> float:
        """A post that was edited before it was first seen keeps its first date, so an old one is never dated now."""
        return message.edited_at if message.edited_at and self._is_known(name, message.id) else message.posted_at

    def _is_late(self, published_at: float) -> bool:
        return published_at < time.time() - self._late_seconds

    def _is_known(self, name: str, message_id: int) -> bool:
        key = self._db, name, str(message_id)
        return bool(posts.versions(*key) or posts.signal_named(*key))


def reader_of(connection: Connection, subscription: Subscription) -> ChannelReader:
    return ChannelReader(connection, subscription.telegram_id, subscription.access_hash, subscription.is_group)


def explain_refusal(refusal: Refused, subscription: Subscription, home: Home) -> Outage:
    if refusal.code not in _LOST:
        return Outage(f"{subscription.name} cannot be read just now: {refusal}")
    chat = f"@{subscription.username}" if subscription.username else subscription.telegram_id
    again = home.command(f"subscribe {chat}")
    cause = f"this account can no longer read {subscription.name}"
    return Outage(f"{cause}. Unsubscribe from it, or join it again in Telegram and run: {again}", fix=again)


def _restarted(at: Subscription, reader: ChannelReader) -> Subscription:
    """Read history instead, from far enough back to see edits and deletions that could still matter."""
    pts, newest_id = reader.position()
    recheck_id = max(at.start_id, at.read_id - RECHECK_MESSAGES, reader.last_id_before(time.time() - RECHECK_SECONDS))
    return at._replace(pts=pts, read_id=min(at.read_id, recheck_id), newest_id=max(at.newest_id, newest_id))


def _post(channel: str, message: Message, at: float) -> NewPost:
    reply_to = str(message.reply_to) if message.reply_to else None
    return NewPost(channel, str(message.id), message.text, iso(at), reply_to, edited=bool(message.edited_at))
