"""What a post does, given what its channel has posted before. Every way in for a post comes through here."""

import time
from collections.abc import Mapping
from typing import Literal, NamedTuple

from signal_veto.domain.draft import Draft, admit
from signal_veto.domain.follow_ups import FollowUp, FollowUpAction
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.times import check_against_clock, iso, read_time
from signal_veto.posts.reader import read
from signal_veto.posts.readings import Call, Instruction, Reading, Refusal
from signal_veto.stages.calls import coins_of, columns_of, is_on, repeats, same_levels, tightens, with_stop_changed
from signal_veto.store import inbox, life, posts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database
from signal_veto.store.posts import KnownSignal, StoredPost, Version

LIVE_SECONDS = 30 * 86400  # how long after a signal its trade may still be open


class Effect(NamedTuple):
    reading: Literal["signal", "edit", "refused", "other"] | FollowUpAction
    signal_id: int | None = None
    error: str | None = None
    row: Mapping[str, object] | None = None  # the inbox row that it wrote, with its id
    follow_up: FollowUp | None = None


class _Post(NamedTuple):
    stored: StoredPost
    at: float
    earlier: Version | None  # its version before this one
    reply_to: str | None  # an edit need not repeat it
    overrides: Mapping[str, object]


def reading_of(post: StoredPost) -> Reading:
    return None if post.deleted else read(post.text, is_reply=post.reply_to is not None)


def time_of(published_at: str | None, received_at: float) -> tuple[float, str | None]:
    """When a post was posted, and what is wrong with the time that it gives."""
    if published_at is None:
        return received_at, None
    try:
        moment = read_time(published_at)
        check_against_clock(moment, received_at)
    except ValueError as error:
        return received_at, str(error)
    return moment.seconds, None


class PostEffects:
    """Use it inside one transaction."""

    def __init__(self, db: Database, fresh_minutes: float, restores: bool = False) -> None:
        """With `restores`, a post whose row the user has deleted is added again, as they are asking for."""
        self._db, self._fresh_seconds, self._restores = db, fresh_minutes * 60, restores
        self._channels = Channels(db)

    def is_fresh(self, published_at: float) -> bool:
        return time.time() < published_at + self._fresh_seconds

    def apply(self, stored: StoredPost, reading: Reading, overrides: Mapping[str, object] | None = None) -> Effect:
        """`overrides` are inbox columns that the user gave beside the post."""
        at, bad_time = time_of(stored.published_at, stored.received_at)
        if bad_time and isinstance(reading, Call):  # a cancel must act even if its time is unreadable
            reading = Refusal(f"published_at: {bad_time}")
        versions = posts.versions(self._db, stored.channel, stored.message_id)
        earlier = next((each for each in reversed(versions) if each.id < stored.id), None)
        reply_to = stored.reply_to or next((each.reply_to for each in versions if each.reply_to), None)
        post = _Post(stored, at, earlier, reply_to, overrides or {})
        signal = posts.signal_named(self._db, stored.channel, stored.message_id)
        if not signal:
            effect = self._not_yet_a_signal(post, reading)
        elif any(each.id > stored.id and each.reading == "signal" for each in versions):
            effect = Effect("other", signal.signal_id)  # read again, it must not undo the version that came after it
        elif self._restores and not signal.row_id and isinstance(reading, Call):
            posts.move_imported(self._db, stored, at)
            effect = self._add_signal(post, reading)
        else:
            effect = self._new_version(post, reading, signal)
        posts.mark_read(self._db, stored, at, effect.reading, effect.error, effect.signal_id)
        return effect

    def _not_yet_a_signal(self, post: _Post, reading: Reading) -> Effect:
        stored, reply_to = post.stored, post.reply_to
        if reply_to and not (stored.reply_to or stored.deleted):
            reading = read(stored.text, is_reply=True)
        answered = next(reversed(posts.versions(self._db, stored.channel, reply_to)), None) if reply_to else None
        parent = posts.signal_named(self._db, stored.channel, reply_to)
        if not parent and answered and answered.signal_id:
            parent = posts.signal_by_id(self._db, answered.signal_id)
        match reading:
            case Instruction() if not parent and answered and answered.reading == "refused":
                return Effect("other")  # it is about that call, and not about another on the same coin
            case Instruction():
                return self._obey(post, reading, parent)
            case Call() if parent and _may_be_on(parent, reading.symbol):
                return self._answer_with_levels(post, reading, parent)
            case Call() if not reading.ticked or (not reply_to and self._is_the_original(post, reading)):
                return self._add_signal(post, reading)
            case Call():
                return Effect("other")
            case Refusal() if parent:
                why = f"it answers a signal, and {reading.cause}"
                return self._cancel_in_doubt(post, [parent], why) or Effect("refused", parent.signal_id, why)
            case Refusal():
                return Effect("refused", error=reading.cause)
        return Effect("other", parent and parent.signal_id)

    def _is_the_original(self, post: _Post, call: Call) -> bool:
        """Whether a post with ticked targets is a signal that was edited afterwards, and not a repost of one."""
        return (
            post.stored.edited
            and not post.earlier
            and not any(repeats(call, signal) for signal in self._signals_on(post, call.symbol))
        )

    def _add_signal(self, post: _Post, call: Call) -> Effect:
        try:
            row = self._row(post, call, post.at)
        except BadSignal as refusal:
            return Effect("refused", error=str(refusal))
        row["id"] = row_id = inbox.add(self._db, row)
        signal_id = inbox.signal_id_of(self._db, row_id) or 0
        posts.read_later_ones_again(self._db, post.stored, post.at, post.at + self._fresh_seconds)
        if call.ticked or (post.earlier and post.earlier.deleted):  # it is past entering
            self._follow_up(signal_id, FollowUp(post.at, "cancel"), scored=False)
        return Effect("signal", signal_id, row=row)

    def _row(self, post: _Post, call: Call, published_at: float) -> dict[str, object]:
        """Raises BadSignal unless the tick could judge it."""
        stored, channel = post.stored, self._channels[post.stored.channel]
        row = columns_of(call)
        row.update(published_at=iso(published_at), channel=stored.channel, message_id=stored.message_id)
        row.update({"note": stored.text, "review_only_if_fresh": True, **post.overrides})
        levels = {
            "stop": row["stoploss"] or channel.default_stop_pct,
            "target": row["targets"] or channel.default_target_pct,
        }
        if missing := [name for name, given in levels.items() if not given]:
            raise BadSignal(f"it gives no {' and no '.join(missing)} price; to admit it, {admit(channel, *missing)}")
        Draft.read(row | {"received_at": stored.received_at}, channel)
        return row

    def _new_version(self, post: _Post, reading: Reading, signal: KnownSignal) -> Effect:
        """None of this changes the signal's result, since a channel is scored on its posts as first seen."""
        if post.stored.deleted:
            return self._follow_up(signal.signal_id, FollowUp(post.at, "cancel"), scored=False)
        nothing = Effect("edit", signal.signal_id)
        before = post.earlier.text if post.earlier else signal.note
        if post.stored.text == before or (isinstance(reading, Call) and same_levels(reading, read(before))):
            return nothing
        if isinstance(reading, Instruction):
            return self._edit_says(signal, FollowUp(post.at, reading.action, reading.stop))
        if isinstance(reading, Call):
            try:
                if row := self._replace_levels(post, reading, signal):
                    return nothing._replace(row=row)
                cause = None
            except BadSignal as refusal:
                cause = str(refusal)
        else:
            cause = reading.cause if reading else "it is no longer a signal"
            reading = with_stop_changed(signal.note, post.stored.text)
        if reading and tightens(reading, signal):
            return self._edit_says(signal, FollowUp(post.at, "move_stop", reading.stoploss))
        if cause:
            why = f"the edit cannot be read, so the signal is cancelled: {cause}"
            return self._edit_says(signal, FollowUp(post.at, "cancel"), why)
        return nothing

    def _edit_says(self, signal: KnownSignal, said: FollowUp, why: str | None = None) -> Effect:
        return self._follow_up(signal.signal_id, said, scored=False, why=why)._replace(reading="edit")

    def _replace_levels(self, post: _Post, call: Call, signal: KnownSignal) -> dict[str, object] | None:
        """Return the new row, or None if it is too late for that."""
        becomes_a_signal = signal.is_refused and not signal.was_judged
        if not signal.row_id or signal.is_blocked or not (becomes_a_signal or self.is_fresh(signal.published_at)):
            return None
        if call.ticked:
            raise BadSignal("it has other levels, and also tells of a result")
        row = self._row(post, call, post.at if becomes_a_signal else signal.published_at)
        # The first verdict is on the post as first seen. But a mistyped coin would wait minutes for candles.
        if signal.was_judged or signal.is_refused or not is_on(signal, call.symbol):
            inbox.edit_for_channel(self._db, signal.row_id, row)
        else:
            inbox.hold_edit(self._db, signal.row_id, row)
        return row | {"id": signal.row_id}

    def _answer_with_levels(self, post: _Post, call: Call, parent: KnownSignal) -> Effect:
        """A follow-up never becomes a new signal."""
        original = read(parent.note)
        if call.ticked or same_levels(call, original):
            return Effect("other", parent.signal_id)
        has_only_another_stop = isinstance(original, Call) and same_levels(
            call, original._replace(stoploss=call.stoploss)
        )
        if has_only_another_stop and tightens(call, parent):
            return self._follow_up(parent.signal_id, FollowUp(post.at, "move_stop", call.stoploss), not post.earlier)
        why = "it answers a signal with other levels, and a follow-up never becomes a new signal"
        return self._cancel_in_doubt(post, [parent], why) or Effect("refused", parent.signal_id, why)

    def _obey(self, post: _Post, said: Instruction, parent: KnownSignal | None) -> Effect:
        follow_up = FollowUp(post.at, said.action, said.stop)
        if parent and (not said.symbol or _may_be_on(parent, said.symbol)):
            return self._follow_up(parent.signal_id, follow_up, scored=not post.earlier)
        named = self._live_on(post, said.symbol) if said.symbol else []
        if not parent and len(named) == 1:
            return self._follow_up(named[0].signal_id, follow_up, scored=not post.earlier)
        signals, why = [*named, parent] if parent else named, "it is not certain which signal it means"
        return self._cancel_in_doubt(post, signals, why) or Effect("other", error=why if signals else None)

    def _live_on(self, post: _Post, symbol: str) -> list[KnownSignal]:
        """The signals on this coin that could be entered at that time, or else those whose trade could be open.

        What was said later does not count, or a post that is read again would find another signal.
        """
        unclosed = [signal for signal in self._signals_on(post, symbol) if signal.closed_at >= post.at]
        uncancelled = [signal for signal in unclosed if signal.cancelled_at > post.at]
        fresh = [signal for signal in unclosed if post.at < signal.published_at + self._fresh_seconds]
        return [signal for signal in fresh if signal in uncancelled] or fresh or uncancelled or unclosed

    def _signals_on(self, post: _Post, symbol: str) -> list[KnownSignal]:
        coin = min(coins_of(symbol), key=len)
        recent = posts.signals_between(self._db, post.stored.channel, coin, post.at - LIVE_SECONDS, post.at)
        return [signal for signal in recent if is_on(signal, symbol)]

    def _cancel_in_doubt(self, post: _Post, signals: list[KnownSignal], why: str) -> Effect | None:
        """That costs a trade at worst. None if none of them could be entered any more."""
        effect = None
        for signal in signals:
            if post.at < signal.published_at + self._fresh_seconds:
                effect = self._follow_up(signal.signal_id, FollowUp(post.at, "cancel"), not post.earlier, why)
        # A reply to this post is no more certain of its signal.
        return effect._replace(signal_id=None) if effect and len(signals) > 1 else effect

    def _follow_up(self, signal_id: int, said: FollowUp, scored: bool, why: str | None = None) -> Effect:
        if not posts.was_obeyed(self._db, signal_id, *said):  # a post can be read again
            life.follow_up(self._db, signal_id, said, scored)
        return Effect(said.action, signal_id, why, follow_up=said)


def _may_be_on(signal: KnownSignal, symbol: str) -> bool:
    return not signal.row_id or is_on(signal, symbol)
