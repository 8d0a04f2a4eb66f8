"""What a post does, given what its channel has posted before. Every way in for a post comes through here."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from signal_veto.domain.draft import Draft, admit
from signal_veto.domain.fast_json import to_json
from signal_veto.domain.follow_ups import FollowUp, FollowUpAction
from signal_veto.domain.prices import price_readings
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.symbols import read_symbol, split_symbol
from signal_veto.domain.text import plain
from signal_veto.domain.times import check_against_clock, iso, read_time
from signal_veto.posts.reader import read
from signal_veto.posts.readings import Call, Instruction, Reading, Refusal
from signal_veto.store import events, inbox, life, posts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database
from signal_veto.store.posts import KnownSignal, StoredPost

LIVE_SECONDS = 30 * 86400  # how long after a signal its trade may still be open


class Effect(NamedTuple):
    reading: Literal["signal", "edit", "refused", "other"] | FollowUpAction
    signal_id: int | None = None
    error: str | None = None
    row: Mapping[str, object] | None = None  # what was written to the inbox, with its id
    is_fresh_refusal: bool = False


def reading_of(post: StoredPost) -> Reading:
    return None if post.deleted else read(post.text, is_reply=post.reply_to is not None)


class PostEffects:
    """Use it inside one transaction. `review_history` has the model review signals that are too old to trade."""

    def __init__(self, db: Database, fresh_minutes: float, review_history: bool = False) -> None:
        self._db, self._fresh_seconds, self._review_history = db, fresh_minutes * 60, review_history
        self._channels = Channels(db)

    def apply(self, post: StoredPost, reading: Reading) -> Effect:
        at, bad_time = _time_of(post)
        if bad_time and isinstance(reading, Call):  # a cancel must act even if its time is unreadable
            reading = Refusal(f"published_at: {bad_time}")
        if signal := posts.signal_named(self._db, post.channel, post.message_id):
            effect = self._new_version(post, reading, at, signal)
        else:
            effect = self._not_yet_a_signal(post, reading, at)
        posts.mark_read(self._db, post, at, effect.reading, effect.error, effect.signal_id)
        if effect.reading == "refused" and self._is_fresh(at):
            events.log_notice(
                self._db, f"post {post.message_id or post.id} of {post.channel}", "refused", str(effect.error)
            )
            return effect._replace(is_fresh_refusal=True)
        return effect

    def _not_yet_a_signal(self, post: StoredPost, reading: Reading, at: float) -> Effect:
        earlier = posts.last_version(self._db, post.channel, post.message_id, before=post.id)
        if earlier and earlier.signal_id:
            parent: KnownSignal | None = posts.signal_by_id(self._db, earlier.signal_id)
        else:
            parent = self._answered(post.channel, post.reply_to or (earlier and earlier.reply_to))
        if parent and post.reply_to is None and not post.deleted:  # an edit that does not repeat what it answers
            reading = read(post.text, is_reply=True)
        is_first = earlier is None
        if isinstance(reading, Instruction):
            return self._obey(post, reading, at, parent, scored=is_first)
        if isinstance(reading, Call) and parent and _is_on(parent, reading.symbol):
            if reading.ticked or _same_levels(reading, read(parent.note or "")):
                return Effect("other", parent.signal_id)
            return self._follow_up(parent, FollowUp(at, "cancel"), is_first, "it answers a signal with other levels")
        if isinstance(reading, Call) and (
            not reading.ticked or (is_first and self._is_the_original(post, reading, at))
        ):
            return self._add_signal(post, reading, at)
        if isinstance(reading, Refusal):
            return Effect("refused", parent and parent.signal_id, reading.cause)
        return Effect("other", parent and parent.signal_id)

    def _answered(self, channel: str, reply_to: str | None) -> KnownSignal | None:
        """The signal that a reply answers, directly or through other replies."""
        if reply_to is None:
            return None
        if signal := posts.signal_named(self._db, channel, reply_to):
            return signal
        between = posts.last_version(self._db, channel, reply_to)
        return posts.signal_by_id(self._db, between.signal_id) if between and between.signal_id else None

    def _is_the_original(self, post: StoredPost, call: Call, at: float) -> bool:
        """Whether a post with ticked targets is a signal that was edited afterwards, and not a repost of one."""
        return (
            post.edited
            and post.reply_to is None
            and not any(
                _same_levels(call, read(each.note or ""), ("direction", "targets"))
                for each in posts.signals_between(
                    self._db, post.channel, _coin(call.symbol), at - LIVE_SECONDS, at, closed_too=True
                )
            )
        )

    def _add_signal(self, post: StoredPost, call: Call, at: float) -> Effect:
        try:
            row = self._row(post, call, at)
        except BadSignal as refusal:
            return Effect("refused", None, str(refusal))
        row["id"], signal_id = inbox.add(self._db, row | {"review_only_if_fresh": not self._review_history})
        posts.later_versions_again(self._db, post)
        if call.ticked:
            life.follow_up(self._db, signal_id, FollowUp(at, "cancel"), scored=False)  # it is past entering
        return Effect("signal", signal_id, row=row)

    def _row(self, post: StoredPost, call: Call, at: float) -> dict[str, object]:
        """Raises BadSignal unless the tick could judge it."""
        channel = self._channels[post.channel]
        levels = {
            "stop": call.stoploss or channel.default_stop_pct,
            "target": call.targets or channel.default_target_pct,
        }
        if missing := [name for name, given in levels.items() if not given]:
            raise BadSignal(f"it gives no {' and no '.join(missing)} price; to admit it, {admit(channel, *missing)}")
        row: dict[str, object] = {
            "symbol": call.symbol,
            "direction": call.direction,
            "targets": to_json(call.targets).decode() if call.targets else None,
            "stoploss": call.stoploss,
            "entry_from": call.entry_from,
            "entry_to": call.entry_to,
            "published_at": iso(at),
            "leverage": call.leverage and plain(call.leverage),
            "channel": post.channel,
            "message_id": post.message_id,
            "note": post.text,
        }
        Draft.read(row | {"received_at": post.received_at}, channel)
        return row

    def _new_version(self, post: StoredPost, reading: Reading, at: float, signal: KnownSignal) -> Effect:
        """None of this changes the signal's result, since a channel is scored on its posts as first seen."""
        if post.deleted:
            return self._follow_up(signal, FollowUp(at, "cancel"), scored=False)
        before = read(signal.note or "")
        if post.text == signal.note or (isinstance(reading, Call) and _same_levels(reading, before)):
            return Effect("edit", signal.signal_id)
        if isinstance(reading, Instruction):
            return self._follow_up(signal, FollowUp(at, reading.action, reading.stop), scored=False)._replace(
                reading="edit"
            )
        try:
            if not isinstance(reading, Call):
                raise BadSignal(reading.cause if reading else "it is no longer a signal")
            row = self._row(post, reading, at if signal.was_never_usable else signal.published_at or at)
        except BadSignal as refusal:
            cause = f"the edit cannot be read, so the signal is cancelled: {refusal}"
            return self._follow_up(signal, FollowUp(at, "cancel"), False, cause)._replace(reading="edit")
        is_open = self._is_fresh(signal.published_at) or (signal.was_never_usable and not reading.ticked)
        if signal.row_id and is_open and not signal.is_blocked:
            inbox.edit_for_channel(self._db, signal.row_id, row)
            return Effect("edit", signal.signal_id, row=row | {"id": signal.row_id})
        if isinstance(before, Call) and _tightens(before, reading):
            self._follow_up(signal, FollowUp(at, "move_stop", reading.stoploss), scored=False)
        return Effect("edit", signal.signal_id)

    def _obey(self, post: StoredPost, said: Instruction, at: float, parent: KnownSignal | None, scored: bool) -> Effect:
        signals = [parent] if parent else self._live_on(post.channel, said.symbol, at)
        if len(signals) == 1 and (not said.symbol or not parent or not parent.row_id or _is_on(parent, said.symbol)):
            return self._follow_up(signals[0], FollowUp(at, said.action, said.stop), scored)
        # When in doubt, cancel: that costs a trade at worst.
        effect = Effect("other")
        for signal in signals:
            if at < signal.published_at + self._fresh_seconds:
                effect = self._follow_up(
                    signal, FollowUp(at, "cancel"), scored, "it is not certain which signal it means"
                )
        return effect

    def _live_on(self, channel: str, symbol: str | None, at: float) -> list[KnownSignal]:
        """The signals on this coin that could be entered at that time, or else those whose trade could be open."""
        if not symbol:
            return []
        recent = posts.signals_between(self._db, channel, _coin(symbol), at - LIVE_SECONDS, at)
        live = [signal for signal in recent if _is_on(signal, symbol)]
        return [signal for signal in live if at < signal.published_at + self._fresh_seconds] or live

    def _follow_up(self, signal: KnownSignal, said: FollowUp, scored: bool, why: str | None = None) -> Effect:
        life.follow_up(self._db, signal.signal_id, said, scored)
        return Effect(said.action, signal.signal_id, why)

    def _is_fresh(self, published_at: float) -> bool:
        return time.time() < published_at + self._fresh_seconds


def _time_of(post: StoredPost) -> tuple[float, str | None]:
    """When this version was posted, and what is wrong with the time that it gives."""
    if post.published_at is None:
        return post.received_at, None
    try:
        moment = read_time(post.published_at)
        check_against_clock(moment, post.received_at)
    except ValueError as error:
        return post.received_at, str(error)
    return moment.seconds, None


def _coin(symbol: str) -> str:
    return split_symbol(symbol)[0]


def _is_on(signal: KnownSignal, symbol: str) -> bool:
    with suppress(ValueError):
        return _coin(read_symbol(signal.symbol.strip())) == _coin(symbol)
    return False


_LEVELS = ("symbol", "direction", "entry_from", "entry_to", "targets", "stoploss", "leverage")


def _same_levels(call: Call, other: Reading, fields: tuple[str, ...] = _LEVELS) -> bool:
    def value(typed: object) -> object:
        if isinstance(typed, tuple):
            return [value(each) for each in typed]
        return price_readings(typed)[-1:] or typed if isinstance(typed, str) else typed

    return isinstance(other, Call) and all(value(getattr(call, name)) == value(getattr(other, name)) for name in fields)


def _tightens(before: Call, after: Call) -> bool:
    if (before.symbol, before.direction) != (after.symbol, after.direction) or not after.stoploss:
        return False
    old, new = price_readings(before.stoploss or "")[-1:], price_readings(after.stoploss)[-1:]
    return not old or (new > old if after.direction == "long" else new < old)
