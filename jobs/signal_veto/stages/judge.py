"""Judging claimed rows: read each, find its candles, and apply the rules. Nothing is written here."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from signal_veto.domain.cautions import warnings_for
from signal_veto.domain.channel import Channel
from signal_veto.domain.draft import Draft
from signal_veto.domain.judging import write_audit
from signal_veto.domain.outage import Wait
from signal_veto.domain.rules import Thresholds
from signal_veto.domain.signal import BadSignal, Signal
from signal_veto.domain.verdict import Verdict
from signal_veto.domain.watching import check_price
from signal_veto.market.source import Source
from signal_veto.market.windows import Found, find_windows, window_span
from signal_veto.settings import Settings
from signal_veto.stages.commit import Judged, Results, is_late
from signal_veto.store import verdicts
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database
from signal_veto.store.queue import ClaimedRow


class _Read(NamedTuple):
    row: ClaimedRow
    channel: Channel
    draft: Draft
    earlier: list[Verdict]
    late: bool


@dataclass
class Judge:
    db: Database
    settings: Settings
    sources: Sequence[Source]

    def judge(self, rows: list[ClaimedRow]) -> Results:
        results, channels, now = Results(), Channels(self.db), time.time()
        readable = []
        for row in rows:
            channel = channels[row.values["channel"]]
            try:
                draft = Draft.read(row.values, channel)
            except BadSignal as refusal:
                results.refusals.append((row, str(refusal)))
            else:
                earlier = verdicts.of_key(self.db, row.key)
                late = is_late(draft.symbol, draft.direction, draft.published_at.seconds, earlier, self.settings, now)
                readable.append(_Read(row, channel, draft, earlier, late))

        spans = [window_span(each.draft.symbol, each.draft.published_at.seconds) for each in readable]
        live = {
            span for each, span in zip(readable, spans, strict=True) if not each.late and self._is_fresh(each.draft)
        }
        windows = find_windows(self.sources, spans, live)
        settled = []
        for each, span in zip(readable, spans, strict=True):
            found = windows[span]
            if isinstance(found, Wait):
                results.waits.append((each.row, found))
            elif isinstance(found, Found):
                try:
                    settled.append((each, each.draft.settle(found.window.last_close, each.channel), found))
                except BadSignal as refusal:
                    results.refusals.append((each.row, str(refusal)))
            else:
                results.refusals.append((each.row, found.reason))

        neighbours = self._neighbours({each.row.id: signal for each, signal, _ in settled})
        results.judged = [
            self._apply_rules(each, signal, found, neighbours[each.row.id]) for each, signal, found in settled
        ]
        return results

    def _apply_rules(self, read: _Read, signal: Signal, found: Found, neighbour: int | None) -> Judged:
        settings, last_close = self.settings, found.window.last_close
        thresholds = read.channel.thresholds(Thresholds(settings.min_avg_range_pct, settings.min_momentum_pct))
        audit = write_audit(signal, found.window, thresholds)
        audit.source, audit.market = found.source.name, found.source.market
        audit.warnings = warnings_for(read.draft, signal, last_close, neighbour)
        wants_review = settings.reviews_on and (self._is_fresh(read.draft) or not read.row.review_only_if_fresh)
        audit.review = "waiting" if wants_review else "off"
        if found.since is None or audit.action == "skip":
            return Judged(read.row, signal, audit, read.earlier)
        return Judged(read.row, signal, audit, read.earlier, *check_price(signal, last_close, found.since, time.time()))

    def _is_fresh(self, draft: Draft) -> bool:
        return time.time() < draft.published_at.seconds + self.settings.fresh_minutes * 60

    def _neighbours(self, signals: dict[int, Signal]) -> dict[int, int | None]:
        """For each row, another on its symbol that is fresh at the same time, from this batch or before."""
        fresh_minutes = self.settings.fresh_minutes
        by_symbol = defaultdict(list)
        for row_id, signal in signals.items():
            by_symbol[signal.symbol].append((signal.published_at, row_id))
        neighbours = {}
        for group in by_symbol.values():
            for (earlier_time, earlier), (later_time, later) in pairwise(sorted(group)):
                if later_time - earlier_time < fresh_minutes * 60:
                    neighbours[earlier], neighbours[later] = later, earlier
        return {
            row_id: neighbours.get(row_id) or verdicts.neighbour_of(self.db, row_id, signal, fresh_minutes)
            for row_id, signal in signals.items()
        }
