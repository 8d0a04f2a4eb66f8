"""The candles since publication, for follows that are being watched."""

import math
import time
from collections.abc import Sequence

from signal_veto.domain.candles import QUIET_MINUTES
from signal_veto.domain.outage import Hold
from signal_veto.domain.times import minute_of
from signal_veto.domain.verdict import Verdict
from signal_veto.market.source import Loaded, Source, Span, find_source

STAND_IN_AFTER_SECONDS = 150  # two looks have failed by then, and the follow is not `unchecked` yet
STAND_IN_SECONDS = 40  # after this no other is asked, so that the next minute's look is not held up
MAX_DIFFERENCE = 0.01  # between two markets' last closes before publication


def prices_since(sources: Sequence[Source], follows: list[Verdict], now: float) -> dict[int, Loaded]:
    """By seq. The follows all have one source; if that has been silent for a while, another may stand in."""
    audit = follows[0].audit
    if own := find_source(sources, audit.source, audit.market):
        loaded = _load(own, follows, now)
    else:
        loaded = {each.seq: Loaded(hold=Hold(f"{audit.source} is no longer in VETO_SOURCES", 0)) for each in follows}
    down = {audit.source} if all(answer.hold for answer in loaded.values()) else set()
    for other in (source for source in sources if source is not own and source.name not in down):
        unseen = [
            each
            for each in follows
            if max(each.checked_at, loaded[each.seq].seen_until(now)) < now - STAND_IN_AFTER_SECONDS
        ]
        if not unseen or time.time() > now + STAND_IN_SECONDS:
            break
        answers = _load(other, unseen, now)
        if all(answer.hold for answer in answers.values()):
            down.add(other.name)
        for each in unseen:
            if answers[each.seq].is_current(now) and _is_same_coin(each, answers[each.seq]):
                loaded[each.seq] = answers[each.seq]
    return loaded


def _load(source: Source, follows: list[Verdict], now: float) -> dict[int, Loaded]:
    # From a little before publication, to show whether the coin is traded at all.
    spans = [
        Span(each.signal.symbol, minute_of(each.signal.published_at) - QUIET_MINUTES, minute_of(now) + 1, live=True)
        for each in follows
    ]
    return dict(zip((each.seq for each in follows), source.load(spans), strict=True))


def _is_same_coin(follow: Verdict, answer: Loaded) -> bool:
    """One name can be two coins, or two scales, on two markets."""
    before = answer.candles.between(0, minute_of(follow.signal.published_at))
    return bool(before) and math.isclose(before.last_close, follow.audit.window.last_close, rel_tol=MAX_DIFFERENCE)
