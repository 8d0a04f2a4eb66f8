"""What a post does, given what its channel has posted before. The tick, `add` and `import` all read posts through here.

Reading a post again gives the same result, and replaces what the last reading said. So a post that comes out of order
only has to mark the posts that depend on it as unread.
"""

import json
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from signal_veto.domain.channel import Channel
from signal_veto.domain.draft import Draft, admit
from signal_veto.domain.follow_ups import FollowUp, FollowUpAction
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.text import clip
from signal_veto.domain.times import check_against_clock, iso, read_time
from signal_veto.home import Home
from signal_veto.posts.matching import KnownSignal, Match, Thread, coins_of, match, repeats, same_levels, tightens
from signal_veto.posts.reader import is_final_notice, is_notice, order_in_edit, read
from signal_veto.posts.readings import Call, Instruction, Reading, Refusal, columns_of
from signal_veto.store import events, inbox, life, posts, signals
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database
from signal_veto.store.posts import NewPost, Post
from signal_veto.store.signals import StoredSignal

_LEVELS = ("symbol", "direction", "targets", "stoploss", "entry_from", "entry_to")
_LONGEST_THREAD = 50  # replies, none of which is about a signal
_MOST_QUOTED = 600  # characters


class Effect(NamedTuple):
    reading: Literal["signal", "edit", "refused", "other"] | FollowUpAction
    signal_id: int | None = None  # that it is, or is about
    cause: str | None = None  # a code for why it was refused, or was not fully obeyed
    error: str | None = None  # the same in words
    follow_ups: Sequence[tuple[int, FollowUp]] = ()  # each with its signal's id
    concerns: Sequence[KnownSignal] = ()  # if one of these may be running, the trader is asked to check
    row: Mapping[str, object] | None = None  # the inbox row that it wrote, with its id


class Message(NamedTuple):
    """One version of a message, among the others."""

    post: Post
    earlier: Sequence[Post]  # oldest first
    reply_to: str | None  # an edit need not repeat it

    @property
    def first(self) -> Post:
        return [*self.earlier, self.post][0]

    @property
    def text_before(self) -> str | None:
        return next((each.text for each in reversed(self.earlier) if not each.deleted), None)


@lru_cache(maxsize=2048)
def reading_of(text: str, is_reply: bool) -> Reading:
    """Cached, so that a batch's texts can be read before the write lock is taken."""
    return read(text, is_reply)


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


def dated(post: Post) -> Post:
    return post if post.at else post._replace(at=time_of(post.published_at, post.received_at)[0])


def check_row(row: Mapping[str, object], channel: Channel, received_at: float) -> None:
    """Raises BadSignal unless the tick could judge the row that a post gives."""
    levels = {
        "stop": row["stoploss"] or channel.default_stop_pct,
        "target": row["targets"] or channel.default_target_pct,
    }
    if missing := [name for name, given in levels.items() if not given]:
        advice = f"it gives no {' and no '.join(missing)} price; to admit it, {admit(channel, *missing)}"
        raise BadSignal(advice, "needs_default")
    Draft.read({**row, "received_at": received_at}, channel)


class Intake:
    """Make each call inside a transaction."""

    def __init__(self, db: Database, home: Home, fresh_minutes: float) -> None:
        self._db, self._home, self._fresh_seconds = db, home, fresh_minutes * 60
        self._channels = Channels(db)
        self._restored: set[int] = set()  # signals added again, whose replies may be in a new time zone too

    def read(self, post: Post) -> list[tuple[Post, Effect]]:
        """Read this post's message from its first unread version on, since each version depends on those before."""
        stored = posts.versions(self._db, post.channel, post.message_id) or filter(None, [posts.get(self._db, post.id)])
        versions = list(map(dated, stored))
        reply_to = next((each.reply_to for each in versions if each.reply_to), None)
        done: list[tuple[Post, Effect]] = []
        for index, version in enumerate(versions):
            if done or version.reading is None:
                message = Message(version, versions[:index], reply_to)
                effect = self._effect(message)
                versions[index] = self._record(message, effect)
                done.append((version, effect))
        return done

    def hand_over(self, new: NewPost) -> Effect | None:
        """Write a post that the user gives, and read it at once. None if it has had its effect already."""
        if post := posts.add(self._db, new):
            return self.read(post)[-1][1]
        return self.hand_over_again(posts.versions(self._db, new.channel, new.message_id)[-1], new)

    def hand_over_again(self, last: Post, new: NewPost) -> Effect | None:
        """A post that came to nothing may do better now, and a signal whose row the user has deleted is added again."""
        if last.signal_id and last.reading in ("signal", "edit") and not signals.by_id(self._db, last.signal_id).row_id:
            signals.want_back(self._db, last.signal_id)
            self._restored.add(last.signal_id)
        came_to_nothing = last.reading in (None, "refused") or (last.reading == "other" and last.cause)
        if not (came_to_nothing or last.signal_id in self._restored):
            return None
        posts.hand_over_again(self._db, last.id, new)
        return self.read(last)[-1][1]

    def _effect(self, message: Message) -> Effect:
        post = message.post
        signal = signals.named(self._db, post.channel, post.message_id)
        if not post.message_id and post.signal_id and post.id == signals.by_id(self._db, post.signal_id).post_id:
            signal = signals.by_id(self._db, post.signal_id)
        if not signal or (signal.post_id == 0 and not signal.row_id):
            return self._not_yet_a_signal(message)
        if post.id < (signal.post_id or 0):
            return Effect("other", signal.signal_id)
        if post.id == signal.post_id:
            return _as_a_signal(message, signal.signal_id)
        return self._edit(message, signal)

    def _record(self, message: Message, effect: Effect) -> Post:
        was = message.post
        post = was._replace(reading=effect.reading, cause=effect.cause, signal_id=effect.signal_id)
        posts.mark_read(self._db, post, effect.error)
        # A channel is scored on its posts as first seen, so that it cannot tidy up its record.
        is_scored = not message.earlier and effect.reading in ("cancel", "close", "move_stop") and not post.deleted
        changed = life.set_follow_ups(self._db, post.id, effect.follow_ups, is_scored)
        if changed or effect.row:
            posts.read_later_orders_again(self._db, post)
        if post.message_id:
            album = (
                [each.message_id for each in posts.album_of(self._db, post) if each.message_id] if post.album else []
            )
            is_newly_linked = post.signal_id not in (was.signal_id, *(each.signal_id for each in message.earlier[-1:]))
            before_id = None if is_newly_linked else post.id
            if is_newly_linked or not message.earlier:
                posts.read_replies_again(self._db, {post.message_id, *album}, post.channel, before_id)
        if changed or (effect.row and effect.reading == "edit"):
            life.settle(self._db, changed | {effect.signal_id or 0})
        if effect.cause not in (None, was.cause, *(each.cause for each in message.earlier[-1:])):
            self._tell(post, effect)
        return post

    def _tell(self, post: Post, effect: Effect) -> None:
        """Nothing about a running trade is dropped in silence, and nor is a fresh call."""
        now, subject = time.time(), f"post {post.message_id or post.id} of {post.channel}"
        quote = f"\nIt says: {clip(post.text, _MOST_QUOTED)}" if post.text.strip() else ""
        if running := effect.concerns and signals.running(self._db, effect.concerns, now, self._fresh_seconds):
            commands = (
                f"\nTo close {name} (id {row_id}): {self._home.command(f'cancel {row_id} --close')}"
                for row_id, name in running[-5:]
            )
            more = f"\nIt may be about {len(running) - 5} older trades too." if len(running) > 5 else ""
            events.log_notice(self._db, subject, "check", f"{effect.error}.{quote}{more}{''.join(commands)}")
        elif effect.reading == "refused" and effect.cause != "awaits_model" and self._is_fresh(post.at, now):
            coin = _fields(reading_of(post.text, False)).get("symbol")
            events.log_notice(self._db, f"{coin}, {subject}" if coin else subject, "refused", f"{effect.error}.{quote}")

    def _is_fresh(self, published_at: float, at: float) -> bool:
        return at < published_at + self._fresh_seconds

    # A message that is no signal so far

    def _not_yet_a_signal(self, message: Message) -> Effect:
        post = message.post
        if post.deleted:
            return self._deleted(message)
        reading, parent = _read(message), self._signal_behind(post.channel, message.reply_to)
        if not parent and (joined := self._joined_with_its_first_half(message, reading)):
            return joined
        if isinstance(reading, Instruction):
            return self._order(message, reading, parent)
        if isinstance(reading, Call):
            return self._call(message, reading, parent)
        if isinstance(reading, Refusal) and parent:
            return self._doubt(post, parent.known, "unreadable", f"it answers a signal, and {reading.cause}")
        if isinstance(reading, Refusal):
            awaits_model = self._channels[post.channel].model_reads and not post.model_reading
            return Effect("refused", cause="awaits_model" if awaits_model else "unreadable", error=reading.cause)
        return self._remark(post, parent.known) if parent else Effect("other")

    def _signal_behind(self, channel: str, message_id: str | None) -> StoredSignal | None:
        """The signal that a message is or is about, or that another picture of its album is."""
        if not message_id:
            return None
        if signal := signals.named(self._db, channel, message_id):
            return signal
        versions = posts.versions(self._db, channel, message_id)
        album = posts.album_of(self._db, versions[0]) if versions and versions[0].album else []
        signal_id = next((each.signal_id for each in reversed(album + versions) if each.signal_id), None)
        return signals.by_id(self._db, signal_id) if signal_id else None

    def _deleted(self, message: Message) -> Effect:
        """Deleting an order does not take it back. Deleting the first half of a signal does."""
        signal_id = next((each.signal_id for each in reversed(message.earlier) if each.signal_id), None)
        second_half = signal_id and posts.get(self._db, signals.by_id(self._db, signal_id).post_id or 0)
        if signal_id and second_half and second_half.reply_to == message.post.message_id:
            return Effect("cancel", signal_id, follow_ups=[(signal_id, FollowUp(message.post.at, "cancel"))])
        return Effect("other", signal_id)

    def _joined_with_its_first_half(self, message: Message, reading: Reading) -> Effect | None:
        """A signal may be split over a post and its reply."""
        post = message.post
        is_whole = isinstance(reading, Call) and reading.stoploss and reading.targets
        if is_whole or not (message.reply_to and any(map(str.isdigit, post.text))):
            return None
        for half in posts.versions(self._db, post.channel, message.reply_to)[-1:]:
            is_recent = half.reading and not half.deleted and self._is_fresh(half.at, post.at)
            whole = post._replace(text=f"{half.text}\n{post.text}")
            call = read(whole.text) if is_recent else None
            if isinstance(call, Call) and call.stoploss and call.targets and not (call.ticked or call.is_addition):
                effect = self._call(message._replace(post=whole), call, parent=None)
                if effect.row:
                    posts.mark_read(self._db, half._replace(reading="other", cause=None, signal_id=effect.signal_id))
                    posts.read_replies_again(self._db, [message.reply_to], post.channel, before_id=None)
                    return effect
        return None

    def _remark(self, post: Post, parent: KnownSignal) -> Effect:
        """A reply that gives no order. Of an album, only the caption or else the first picture speaks."""
        album = posts.album_of(self._db, post) if post.album and not post.text.strip() else []
        if is_notice(post.text) or any(each.text.strip() or each.id < post.id for each in album):
            return Effect("other", parent.signal_id)
        why = "it gives no order that can be obeyed" if post.text.strip() else "it has no text, so it may be a picture"
        return Effect("other", parent.signal_id, "not_obeyed", f"it answers a signal, but {why}", concerns=[parent])

    # Orders

    def _order(self, message: Message, order: Instruction, parent: StoredSignal | None) -> Effect:
        """An order that is edited means the signals that it first meant, and acts again only if it has changed."""
        post, before = message.post, message.text_before
        if before is not None and order == reading_of(before, bool(message.reply_to)):
            return Effect("other", message.earlier[-1].signal_id)
        thread, since = (Thread(parent.known), message.first) if parent else self._thread_without_a_signal(message)
        trades = parent.known.trades if parent else ()
        coins = {min(each, key=len) for each in (*map(coins_of, order.symbols), *(t.coins for t in trades)) if each}
        open_signals = signals.before(self._db, message.first, () if order.is_for_all else coins)
        # What answers a remark is about the signals that were there when that was made.
        known_then = [each for each in open_signals if each.published_at <= since.at]
        found = match(order, thread, open_signals if thread.is_lost or thread.refused is not None else known_then)
        if not any(found):
            found = Match(near=match(order, thread, open_signals).certain)
        return self._obey(post, order, found, parent.signal_id if parent else None)

    def _thread_without_a_signal(self, message: Message) -> tuple[Thread, Post]:
        """And the post that it began with."""
        start, message_id = message.first, message.reply_to
        for _ in range(_LONGEST_THREAD):
            if not message_id:
                return Thread(), start
            if not (versions := posts.versions(self._db, start.channel, message_id)):
                break
            start, message_id = dated(versions[0]), next((each.reply_to for each in versions if each.reply_to), None)
            for each in (*versions, *(posts.album_of(self._db, start) if start.album else ())):
                if isinstance(reading := reading_of(each.text, bool(message_id)), Call | Refusal):
                    return Thread(refused=_fields(reading)), start
        return Thread(is_lost=True), start

    def _obey(self, post: Post, order: Instruction, found: Match, parent_id: int | None) -> Effect:
        said = FollowUp(post.at, order.action, order.stop)
        cancels = self._cancels(post, found.doubtful)
        follow_ups = [*((each.signal_id, said) for each in found.certain), *cancels]
        if not found.certain:
            why = "it is not certain which signal it means" if any(found) else "it is about no signal that is open"
            reading: Literal["cancel", "other"] = "cancel" if cancels else "other"
            return Effect(reading, None, "unplaced", why, follow_ups, concerns=[*found.doubtful, *found.near])
        signal_id = parent_id or (found.certain[0].signal_id if len(found.certain) == 1 else None)
        effect = Effect(order.action, signal_id, follow_ups=follow_ups)
        if found.doubtful:
            why = "it is obeyed for the signal that it answers, but it may mean others too"
            return effect._replace(cause="unplaced", error=why, concerns=found.doubtful)
        if order.is_doubtful:
            why = f"it may ask for more than the {order.action.replace('move_stop', 'stop move')} that was made"
            return effect._replace(cause="not_obeyed", error=why, concerns=found.certain)
        if unmoved := [each for each in found.certain if life.ignores_stop_move(self._db, each.signal_id, said)]:
            why = "the stop stays, since its new place is unclear, is far from the market or would widen it"
            return effect._replace(cause="not_obeyed", error=why, concerns=unmoved)
        return effect

    def _cancels(self, post: Post, doubtful: Sequence[KnownSignal]) -> list[tuple[int, FollowUp]]:
        """In doubt, what could still be entered is cancelled. That costs a trade at worst."""
        fresh = [each for each in doubtful if self._is_fresh(each.published_at, post.at)]
        return [(each.signal_id, FollowUp(post.at, "cancel")) for each in fresh]

    def _doubt(self, post: Post, parent: KnownSignal, cause: str, why: str) -> Effect:
        cancels = self._cancels(post, [parent])
        return Effect("cancel" if cancels else "refused", parent.signal_id, cause, why, cancels, concerns=[parent])

    # Calls

    def _call(self, message: Message, call: Call, parent: StoredSignal | None) -> Effect:
        post = message.post
        if parent and not parent.known.is_on([call.symbol]):
            parent = None
        if call.is_addition:
            trades = [parent.known] if parent else self._signals_on(post, call)
            why = "it adds to a running trade, and that is not obeyed"
            return Effect("other", parent.signal_id if parent else None, "not_obeyed", why, concerns=trades)
        if parent and (effect := self._answer_with_levels(post, call, parent)):
            return effect
        if call.ticked:
            original = [each for each in self._signals_on(post, call, only_open=False) if repeats(call, each)]
            # Many channels tick off their targets by editing the signal, and an export has only that last text.
            if original or message.reply_to or message.earlier or not post.edited:
                return Effect("other", original[-1].signal_id if original else None)
        for earlier in signals.that_have_run(self._db, post, call, self._fresh_seconds):
            if repeats(call, earlier):
                return Effect("refused", earlier.signal_id, "repeat", "it repeats a signal whose trade has already run")
        try:
            row = self._row(post, call, post.at)
        except BadSignal as refusal:
            return Effect("refused", cause=refusal.cause, error=str(refusal))
        row["id"] = row_id = inbox.add(self._db, row)
        signal_id = signals.id_of_row(self._db, row_id) or 0
        signals.note_written_from(self._db, signal_id, post.id, begins=True)
        return _as_a_signal(message, signal_id)._replace(row=row)

    def _signals_on(self, post: Post, call: Call, only_open: bool = True) -> list[KnownSignal]:
        found = signals.before(self._db, post, [min(coins_of(call.symbol), key=len)], only_open)
        return [each for each in found if each.is_on([call.symbol])]

    def _answer_with_levels(self, post: Post, call: Call, parent: StoredSignal) -> Effect | None:
        """None if it is a new signal, which it is only once the trade that it answers is over."""
        original = reading_of(parent.note, False)
        if call.ticked or same_levels(call, original):
            return Effect("other", parent.signal_id)
        has_ended = any(map(is_final_notice, signals.remarks(self._db, parent.known, post.at)))
        if has_ended or signals.was_over(self._db, parent.known, post.at):
            return None
        has_only_another_stop = isinstance(original, Call) and same_levels(
            call, original._replace(stoploss=call.stoploss)
        )
        if has_only_another_stop and tightens(call, parent.known):
            order = Instruction("move_stop", stop=call.stoploss)
            return self._obey(post, order, Match([parent.known]), parent.signal_id)
        why = "it answers a signal with other levels, and is no new signal while that trade may be running"
        return self._doubt(post, parent.known, "other_levels", why)

    def _row(self, post: Post, call: Call, published_at: float) -> dict[str, object]:
        """Raises BadSignal."""
        if bad_time := time_of(post.published_at, post.received_at)[1]:
            raise BadSignal(f"published_at: {bad_time}", "bad_time")
        row, channel = columns_of(call), self._channels[post.channel]
        row.update(published_at=iso(published_at), channel=post.channel, message_id=post.message_id, note=post.text)
        row.update({"review_only_if_fresh": True, "import_mark": post.import_mark or None, **_given(post)})
        check_row(row, channel, post.received_at)
        return row

    # Edits of a signal

    def _edit(self, message: Message, signal: StoredSignal) -> Effect:
        post, known = message.post, signal.known
        cancel = [(known.signal_id, FollowUp(post.at, "cancel"))]
        if post.deleted:
            return Effect("cancel", known.signal_id, follow_ups=cancel)
        nothing, reading = Effect("edit", known.signal_id), _read(message._replace(reply_to=None))
        before = signal.note if message.text_before is None else message.text_before
        if post.text == before:
            return nothing
        if order := order_in_edit(before, post.text) or (reading if isinstance(reading, Instruction) else None):
            return self._written_in(post, order, known)
        if isinstance(reading, Call) and same_levels(reading, reading_of(before, False)):
            added = post.text.removeprefix(before) if post.text.startswith(before) else ""
            remark = self._remark(post._replace(text=added), known) if any(map(str.isalpha, added)) else nothing
            return remark._replace(reading="edit", error=remark.error and "words were added that are not obeyed")
        why = reading.cause if isinstance(reading, Refusal) else "it is no longer a signal"
        if isinstance(reading, Call):
            try:
                if effect := self._new_levels(post, reading, signal):
                    return effect
                why = ""
            except BadSignal as refusal:
                why = str(refusal)
            if tightens(reading, known):
                return self._written_in(post, Instruction("move_stop", stop=reading.stoploss), known)
        if why:
            why = f"the edit cannot be read, so the signal is cancelled: {why}"
            return Effect("edit", known.signal_id, "unreadable", why, cancel, concerns=[known])
        why = "it was edited to other levels when it could no longer be entered, and only a tighter stop would count"
        return Effect("edit", known.signal_id, "not_obeyed", why, concerns=[known])

    def _written_in(self, post: Post, order: Instruction, signal: KnownSignal) -> Effect:
        effect = self._obey(post, order, match(order, Thread(signal), []), signal.signal_id)
        return effect._replace(reading="edit", signal_id=signal.signal_id)

    def _new_levels(self, post: Post, call: Call, signal: StoredSignal) -> Effect | None:
        """None if it is too late for new levels. Each version is judged in its turn, since the first is scored."""
        if post.id <= signal.last_post_id:
            return Effect("edit", signal.signal_id)
        corrects_the_coin = signal.lacks_candles and not signal.known.is_on([call.symbol])
        if signal.is_queued and not corrects_the_coin and self._is_fresh(signal.known.published_at, post.at):
            return Effect("edit", signal.signal_id, "awaits_verdict", "the version before it is being judged")
        begins = not signal.was_judged and (signal.is_refused or corrects_the_coin)
        if not signal.row_id or not (begins or self._is_fresh(signal.known.published_at, post.at)):
            return None
        if call.ticked:
            raise BadSignal("it has other levels, and also tells of a result")
        row = self._row(post, call, post.at if begins else signal.known.published_at)
        inbox.rewrite(self._db, signal.row_id, row, edit_id=None if begins else post.id)
        signals.note_written_from(self._db, signal.signal_id, post.id, begins)
        effect = Effect("signal" if begins else "edit", signal.signal_id, row=row | {"id": signal.row_id})
        if begins or signal.known.is_on([call.symbol], call.direction):
            return effect
        why = "the edit changes its coin or its side, and a trade that is open stays as it is"
        return effect._replace(cause="not_obeyed", error=why, concerns=[signal.known])


def _as_a_signal(message: Message, signal_id: int) -> Effect:
    reading = _read(message)
    is_past_entering = (isinstance(reading, Call) and reading.ticked) or any(each.deleted for each in message.earlier)
    cancel = [(signal_id, FollowUp(message.post.at, "cancel"))]
    return Effect("signal", signal_id, follow_ups=cancel if is_past_entering else [])


def _read(message: Message) -> Reading:
    """By the reader in code. What that refuses, the user's flags or the model may have completed."""
    post = message.post
    reading = reading_of(post.text, bool(message.reply_to))
    if not isinstance(reading, Refusal):
        return reading
    if not (given := _given(post)).keys().isdisjoint(_LEVELS):
        fields = {**reading.fields, **given}
        if fields.get("symbol") and fields.get("direction"):
            targets = tuple(json.loads(str(reading.fields.get("targets") or "[]")))
            leverage = reading.fields.get("leverage")
            levels = {name: fields.get(name) for name in _LEVELS} | {"targets": targets}
            return Call(**levels, leverage=float(str(leverage)) if leverage else None)  # type: ignore[arg-type]
    answer = json.loads(post.model_reading or "{}")
    if call := answer.get("call"):
        return Call(**call | {"targets": tuple(call["targets"])})
    return reading._replace(cause=f"{reading.cause}; {answer['model']}: {answer['refusal']}") if answer else reading


def _given(post: Post) -> dict[str, Any]:
    return json.loads(post.given) if post.given else {}


def _fields(reading: Reading) -> Mapping[str, object]:
    return columns_of(reading) if isinstance(reading, Call) else reading.fields if isinstance(reading, Refusal) else {}
