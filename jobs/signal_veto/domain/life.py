"""A signal's life: its state is worked out from its facts, and the difference from what bots were told is the news."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from signal_veto.domain.prices import are_near, price_readings
from signal_veto.domain.signal import Signal
from signal_veto.domain.verdict import Blocked, Obstacle

FollowUpAction = Literal["cancel", "close", "move_stop"]
_BLOCKS: dict[str, Blocked] = {"cancel": "cancelled", "close": "closed", "move_stop": "stop_moved"}


class FollowUp(NamedTuple):
    at: float
    action: FollowUpAction
    stop: str | None = None  # of a move: a price as typed, "entry", "target 2", or None if it is not known

    def moved_stop(self, signal: Signal, last_close: float, current: float) -> float:
        """The stop after this follow-up. It only tightens."""
        price = self.new_stop(signal, last_close)
        return price if price and signal.side * (price - current) > 0 else current

    def new_stop(self, signal: Signal, last_close: float) -> float | None:
        """The price that it names, if that is near the market and short of the last target."""
        fitting = [
            price
            for price in self._prices(signal, last_close)
            if are_near([price], last_close) and signal.side * (signal.targets[-1] - price) > 0
        ]
        return fitting[0] if len(fitting) == 1 else None

    def _prices(self, signal: Signal, last_close: float) -> tuple[float, ...]:
        if not self.stop:
            return ()
        if self.stop == "entry":
            zone = signal.entry_from and signal.entry_to and (signal.entry_from + signal.entry_to) / 2
            return (float(f"{zone or last_close:.12g}"),)
        if self.stop.startswith("target "):
            return tuple(signal.targets[int(self.stop.split()[1]) - 1 :][:1])
        return price_readings(self.stop)


class Revision(NamedTuple):
    """The facts of one verdict."""

    seq: int
    signal: Signal
    last_close: float
    action: Literal["follow", "skip"]
    rule: str
    late: bool
    decided_at: float
    edited_at: float | None = None  # when the channel edited its post to these values
    obstacle: Obstacle | None = None
    is_withdrawn: bool = False  # its row has been changed, reset or deleted since
    is_overruled: bool = False  # and it was the user who changed or deleted it

    @property
    def trade(self) -> tuple[str, str]:
        return self.signal.symbol, self.signal.direction

    @property
    def is_on_time_follow(self) -> bool:
        return self.action == "follow" and not self.late


class Facts(NamedTuple):
    revisions: Sequence[Revision]  # oldest first, as are the follow-ups
    follow_ups: Sequence[FollowUp] = ()


class State(NamedTuple):
    revision: Revision
    blocked: Blocked | None
    stop: float
    is_scored: bool


class News(NamedTuple):
    action: Literal["follow", "skip", "withdraw", "move_stop"]
    seq: int  # of the verdict
    reason: str | None = None
    stop: float | None = None


def life(facts: Facts) -> list[State]:
    """The state of each revision. A channel is scored on its post as first seen, or as the user has corrected it."""
    as_posted = [each for each in facts.revisions if each.edited_at is None and not each.is_overruled]
    states: list[State] = []
    for revision in facts.revisions:
        causes = _causes(revision, facts)
        blocked = _blocked(causes) if revision.action == "follow" else None
        stop = _stop(revision, facts, causes, states)
        states.append(State(revision, blocked, stop, is_scored=revision in as_posted[-1:]))
    return states


def _causes(revision: Revision, facts: Facts) -> list[Obstacle]:
    """All that keeps it from being entered, in the order of time. Posts are dated to the second."""
    causes = [each.obstacle for each in facts.revisions if each.obstacle and _still_holds(each, revision, facts)]
    causes += [Obstacle(_BLOCKS[said.action], said.at) for said in facts.follow_ups]
    return sorted(causes, key=lambda cause: int(cause.at))


def _blocked(causes: list[Obstacle]) -> Blocked | None:
    """The first cause stands, but a close replaces any other."""
    names = [each.cause for each in causes]
    return "closed" if "closed" in names else next(iter(names), None)


def _still_holds(found_on: Revision, revision: Revision, facts: Facts) -> bool:
    """Whether the obstacle that one revision met also stands in the way of another."""
    if not found_on.obstacle or found_on.seq > revision.seq:
        return False
    cause, at = found_on.obstacle
    if found_on.seq == revision.seq or cause == "paused":
        return True
    # A channel cannot edit its way past an obstacle that its signal had met by then.
    edits = [each for each in facts.revisions if each.seq > found_on.seq and each.edited_at != found_on.edited_at]
    if _was_edited_after(revision, at) and all(_was_edited_after(each, at) for each in edits[:1]):
        return True
    # The price has passed every level that is as near as the one that it hit. A new look may not show it, since a
    # price from the minute of publication is in no candle.
    old, new = found_on.signal, revision.signal
    return (found_on.trade, old.published_at) == (revision.trade, new.published_at) and (
        (cause == "stop_hit" and new.side * (new.stoploss - old.stoploss) >= 0)
        or (cause == "target_hit" and new.side * (new.targets[0] - old.targets[0]) <= 0)
    )


def _was_edited_after(revision: Revision, at: float) -> bool:
    return revision.edited_at is not None and int(at) <= revision.edited_at


def _stop(revision: Revision, facts: Facts, causes: list[Obstacle], earlier: list[State]) -> float:
    """A channel may widen its stop only while the signal can be entered."""
    signal, stop = revision.signal, revision.signal.stoploss
    if causes and _was_edited_after(revision, causes[0].at + 1):  # within one second, the edit may have come first
        stops = [each.stop for each in earlier if each.revision.trade == revision.trade]
        stop = max([stop, *stops[-1:]], key=lambda price: signal.side * price)
    for said in facts.follow_ups:
        if said.stop and _trade_at(said.at, facts.revisions) == revision.trade:
            stop = said.moved_stop(signal, revision.last_close, stop)
    return stop


def _trade_at(at: float, revisions: Sequence[Revision]) -> tuple[str, str]:
    """The one that was last followed. After an edit of the side, a SHORT's new stop would end a LONG at once."""
    begun = [each for each in revisions[1:] if each.action == "follow" and (each.edited_at or each.decided_at) <= at]
    return [revisions[0], *begun][-1].trade


def news(told: Sequence[News], states: Sequence[State], can_enter: bool, has_row: bool) -> list[News]:
    """What bots have yet to hear. `can_enter` is whether the newest revision is fresh, and has been checked lately."""
    log = list(told)
    by_seq = {each.revision.seq: each for each in states}
    log += _end_of_entered(log, by_seq, has_row)
    log += _new_block(log, states)
    log += _tighter_stop(log, states, by_seq)
    log += _new_verdict(log, states[-1], can_enter)
    return log[len(told) :]


def _last_word(log: list[News]) -> News | None:
    """The event that says whether the key can be entered."""
    return next((each for each in reversed(log) if each.action in ("follow", "withdraw")), None)


def _end_of_entered(log: list[News], by_seq: dict[int, State], has_row: bool) -> list[News]:
    last = _last_word(log)
    if last and last.action == "follow" and by_seq[last.seq].revision.is_withdrawn:
        return [News("withdraw", last.seq, by_seq[last.seq].blocked or ("edited" if has_row else "deleted"))]
    return []


def _new_block(log: list[News], states: Sequence[State]) -> list[News]:
    """Also for a follow that has been withdrawn, since a bot may hold its trade."""
    follow = next((each for each in reversed(states) if each.revision.is_on_time_follow), None)
    last = _last_word(log)
    if not (follow and follow.blocked) or (last and last.reason == follow.blocked):
        return []
    was_told_of_a_block = last and last.seq == follow.revision.seq and last.action == "withdraw"
    if was_told_of_a_block and not follow.revision.is_withdrawn and follow.blocked != "closed":
        return []
    return [News("withdraw", follow.revision.seq, follow.blocked)]


def _tighter_stop(log: list[News], states: Sequence[State], by_seq: dict[int, State]) -> list[News]:
    """For the trade that bots first heard of. Its newest revision may be a skip."""
    heard = [each for each in log if each.action == "follow"] or [each for each in log if each.action == "withdraw"]
    if not heard:
        return []
    first = by_seq[heard[0].seq].revision
    same_trade = [each for each in states if each.revision.trade == first.trade]
    told_stops = [each.stop for each in log if each.stop and by_seq[each.seq].revision.trade == first.trade]
    stop, told_stop = same_trade[-1].stop, [first.signal.stoploss, *told_stops][-1]
    if first.signal.side * (stop - told_stop) <= 0:
        return []
    follows = [first, *(each.revision for each in same_trade if each.revision.is_on_time_follow)]
    return [News("move_stop", follows[-1].seq, stop=stop)]


def _new_verdict(log: list[News], newest: State, can_enter: bool) -> list[News]:
    revision = newest.revision
    if revision.late or revision.is_withdrawn:
        return []
    if revision.action == "skip":
        skip = News("skip", revision.seq, revision.rule)
        return [] if skip in log else [skip]
    last = _last_word(log)
    is_entered = last and last.action == "follow"
    return (
        []
        if is_entered or newest.blocked or not can_enter
        else [News("follow", revision.seq, revision.rule, newest.stop)]
    )
