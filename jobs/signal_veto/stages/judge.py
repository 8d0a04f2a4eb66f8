"""Judging claimed rows: read each, find its candles in the background, and apply the rules. Nothing is written here."""

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from signal_veto.domain.channel import Channel
from signal_veto.domain.draft import Draft
from signal_veto.domain.judging import write_audit
from signal_veto.domain.outage import Wait
from signal_veto.domain.prices import LOOSE_FIT
from signal_veto.domain.rules import Thresholds
from signal_veto.domain.signal import BadSignal, Signal
from signal_veto.domain.symbols import spellings
from signal_veto.domain.text import plain
from signal_veto.domain.verdict import Verdict
from signal_veto.domain.watching import check_price
from signal_veto.home import Home
from signal_veto.market.source import Span, Urgency
from signal_veto.market.sources import configured_sources
from signal_veto.market.windows import Found, Result, Wanted, find_windows, window_span
from signal_veto.settings import Settings
from signal_veto.stages.commit import Judged, Results, is_late
from signal_veto.store import verdicts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database
from signal_veto.store.holds import SharedHolds
from signal_veto.store.queue import ClaimedRow
from signal_veto.threads import in_background


class Case(NamedTuple):
    """A row that could be read."""

    row: ClaimedRow
    channel: Channel
    draft: Draft
    earlier: list[Verdict]
    span: Span


@dataclass(eq=False)
class Batch:
    """Rows that wait for their candles together."""

    cases: dict[int, Case]  # by row id
    windows: Future[dict[int, Result]]
    started_at: float  # on the monotonic clock


class Judge:
    def __init__(self, db: Database, home: Home, settings: Settings) -> None:
        self._db, self._settings = db, settings
        holds = SharedHolds(home)
        self._fresh_sources = configured_sources(home, settings, holds, urgency=Urgency.FRESH)
        self._old_sources = configured_sources(home, settings, holds, urgency=Urgency.OLD)

    def read(self, rows: list[ClaimedRow], results: Results) -> list[Case]:
        """Those that cannot be read are added to the refusals."""
        channels, now, cases = Channels(self._db), time.time(), []
        for row in rows:
            channel = channels[row.values["channel"]]
            try:
                draft = Draft.read(row.values, channel)
            except BadSignal as refusal:
                results.refusals.append((row, str(refusal)))
                continue
            earlier, published_at = verdicts.of_key(self._db, row.key), draft.published_at.seconds
            # A bot may hold a trade on the name that the markets settled before.
            settled = [v.signal.symbol for v in earlier if not v.late and v.signal.symbol in spellings(draft.symbol)]
            symbol = settled[-1] if settled else draft.symbol
            late = is_late(symbol, draft.direction, published_at, earlier, self._settings, now)
            span = window_span(symbol, published_at, live=not late and self._is_fresh(draft))
            cases.append(Case(row, channel, draft, earlier, span))
        return cases

    def start(self, cases: list[Case]) -> Batch:
        sources = self._fresh_sources if any(case.span.live for case in cases) else self._old_sources
        search = partial(find_windows, sources, {case.row.id: Wanted(case.span, case.draft.distance) for case in cases})
        return Batch({case.row.id: case for case in cases}, in_background(search), time.monotonic())

    def finish(self, batches: Sequence[Batch], results: Results) -> None:
        answered = [(case, each.windows.result()[case.row.id]) for each in batches for case in each.cases.values()]
        answered.sort(key=lambda pair: (pair[0].row.queue_time, pair[0].row.id), reverse=True)
        settled = []
        for case, found in answered:
            if isinstance(found, Wait):
                results.waits.append((case.row, found))
            elif isinstance(found, Found):
                try:
                    settled.append((case, _settle(case, found), found))
                except BadSignal as refusal:
                    results.refusals.append((case.row, str(refusal)))
            else:
                results.refusals.append((case.row, found.reason))
        neighbours = self._neighbours({case.row.id: signal for case, signal, _ in settled})
        results.judged = [
            self._apply_rules(case, signal, found, neighbours[case.row.id]) for case, signal, found in settled
        ]

    def _apply_rules(self, case: Case, signal: Signal, found: Found, neighbour: int | None) -> Judged:
        settings, last_close = self._settings, found.window.last_close
        thresholds = case.channel.thresholds(Thresholds(settings.min_avg_range_pct, settings.min_momentum_pct))
        audit = write_audit(signal, found.window, thresholds)
        audit.source, audit.market = found.source.name, found.source.market
        audit.warnings = case.draft.warnings(signal, last_close)
        if found.passed_over:
            audit.warnings.append(f"{found.passed_over}, which does not fit the signal. It is judged where {found}.")
        if neighbour is not None:
            audit.warnings.append(f"Another fresh signal, id {neighbour}, has the same symbol.")
        wants_review = settings.reviews_on and (self._is_fresh(case.draft) or not case.row.review_only_if_fresh)
        audit.review = "waiting" if wants_review else "off"
        if not case.span.live or audit.action == "skip":
            return Judged(case.row, signal, audit, case.earlier)
        blocked = check_price(signal, last_close, found.since)
        return Judged(case.row, signal, audit, case.earlier, blocked, found.seen_until)

    def _is_fresh(self, draft: Draft) -> bool:
        return time.time() < draft.published_at.seconds + self._settings.fresh_minutes * 60

    def _neighbours(self, signals: dict[int, Signal]) -> dict[int, int | None]:
        """For each row, another on its symbol that is fresh at the same time, from this batch or before."""
        fresh_minutes = self._settings.fresh_minutes
        by_symbol = defaultdict(list)
        for row_id, signal in signals.items():
            by_symbol[signal.symbol].append((signal.published_at, row_id))
        neighbours = {}
        for group in by_symbol.values():
            for (earlier_time, earlier), (later_time, later) in pairwise(sorted(group)):
                if later_time - earlier_time < fresh_minutes * 60:
                    neighbours[earlier], neighbours[later] = later, earlier
        return {
            row_id: neighbours.get(row_id) or verdicts.neighbour_of(self._db, row_id, signal, fresh_minutes)
            for row_id, signal in signals.items()
        }


def _settle(case: Case, found: Found) -> Signal:
    """Its prices must fit the market, or that is another coin or another scale."""
    draft, last_close = case.draft, found.window.last_close
    signal = draft.settle(last_close, case.channel)
    if draft.distance(last_close) > LOOSE_FIT:
        raise BadSignal(
            f"symbol: no market's price fits the signal's, {' to '.join(map(plain, draft.levels(last_close)))}. "
            f"At the nearest, {found}; check the symbol and the prices"
        )
    return signal if signal.symbol == found.symbol else replace(signal, symbol=found.symbol)
