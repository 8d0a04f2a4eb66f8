"""What was left out?"""

import re
from collections import Counter, defaultdict

from signal_veto.domain.text import clip, counted
from signal_veto.domain.trade import WHY_MISSED
from signal_veto.market.files import day_stem
from signal_veto.market.source import Span, find_source
from signal_veto.market.windows import window_span
from signal_veto.outcomes.document import Block, Folded, Lines, Section, Table, TableRow, Terms, Text
from signal_veto.outcomes.evidence import Evidence

_KINDS = ("closed", "refused", "waiting", "missed", "open")
_LACKING = re.compile(r"files lacks ((\S+)-1m-\d{4}-\d\d-\d\d)")
_COMMONEST = 3
_FILES_SHOWN = 20


def answer(evidence: Evidence) -> Section:
    counts = _count(evidence)
    total = sum(counts.values(), Counter[str]())
    rows = [_row(name, each) for name, each in counts.items()]
    blocks: list[Block] = [Text(_summary(total), "answer")]
    if rows:
        overall = [_row("all channels", total)._replace(is_marked=True)] if len(rows) > 1 else []
        blocks += [Table(("channel", "signals", *_KINDS), [*overall, *rows], per_line=6), _terms()]
    if unscored := sum(not each.course for each in evidence.signals):
        blocks.append(Text(f"Run `signal-veto score`: it has {counted(unscored, 'signal')} still to replay."))
    if evidence.repeats:
        words = "A bot takes a repeated signal once, so the overall figures leave out {} that a channel's own include."
        blocks.append(Text(words.format(counted(evidence.repeats, "closed trade"))))
    return Section("What was left out?", [*blocks, *_causes(evidence), *_missing_files(evidence)])


def _count(evidence: Evidence) -> dict[str, Counter[str]]:
    counts = {name: Counter(closed=len(closed_trades)) for name, closed_trades in evidence.by_channel.items()}
    for undecided in evidence.undecided:
        counts[undecided.channel]["refused" if undecided.is_refused else "waiting"] += 1
    closed = {each.scored.seq for closed_trades in evidence.by_channel.values() for each in closed_trades.entries}
    for each in evidence.signals:
        if each.seq not in closed:
            counts[each.channel]["waiting" if not each.course else "missed" if each.course.missed else "open"] += 1
    return counts


def _row(name: str, counts: Counter[str]) -> TableRow:
    return TableRow((name, f"{counts.total():,}", *(f"{counts[kind]:,}" for kind in _KINDS)))


def _summary(total: Counter[str]) -> str:
    if not total:
        return "There are no signals to report on."
    if total["closed"] == total.total():
        return "Nothing: every signal became a closed trade."
    kinds = ", ".join(f"{total[kind]:,} {kind}" for kind in _KINDS[1:] if total[kind])
    return f"The results leave out {total.total() - total['closed']:,} of {counted(total.total(), 'signal')}: {kinds}."


def _terms() -> Terms:
    return Terms({
        "closed": "The trade was entered and has ended, whether it passed or was vetoed. Only these have a result.",
        "refused": "The signal could not be used, for instance because it has no stop.",
        "waiting": "It has not been judged or replayed yet.",
        "missed": "It could not be entered.",
        "open": "It had not ended when the candles ran out.",
    })  # fmt: skip


def _causes(evidence: Evidence) -> list[Block]:
    """The commonest of each kind. Causes that differ only in a number or a quoted word count as one."""
    causes = {
        "refused": [each.cause for each in evidence.undecided if each.is_refused],
        "waiting": [each.cause for each in evidence.undecided if not each.is_refused],
        "missed": [WHY_MISSED[each.course.missed] for each in evidence.signals if each.course and each.course.missed],
        "stopped short": [each.stall for each in evidence.signals if each.stall],
    }
    lines: list[Block] = []
    for kind, texts in causes.items():
        alike = defaultdict(list)
        for text in texts:
            if text and not _LACKING.search(text):
                alike[re.sub(r"'.*'|;.*|[A-Z\d.]+", "", text)].append(text)
        for group in sorted(alike.values(), key=len, reverse=True)[:_COMMONEST]:
            example = ", such as" if len(set(group)) > 1 else ""
            lines.append(Text(f"{len(group):,} {kind}{example}: {clip(group[0], 240).rstrip('.')}.", "note"))
    return [Text("The commonest causes", "subheading"), *lines] if lines else []


def _missing_files(evidence: Evidence) -> list[Block]:
    stems = {found[1] for each in evidence.signals if (found := _LACKING.search(each.stall or ""))}
    last_days = set()
    for each in evidence.undecided:
        if found := _LACKING.search(each.cause):
            stems.add(found[1])
            last_days.add((found[2], window_span(found[2], each.published_at).end // 1440))
    # A cause names only the first file that a signal lacks, and its 24 hours lie in two.
    if files := find_source(evidence.sources, "files", None):
        spans = [Span(symbol, day * 1440, day * 1440 + 1) for symbol, day in last_days]
        stems |= {day_stem(s.symbol, s.days[0]) for s, got in zip(spans, files.load(spans), strict=True) if got.hold}
    if not stems:
        return []
    names = [f"{stem}.zip" for stem in sorted(stems)]
    advice = (
        "Put these in VETO_CANDLES_DIR, and run `signal-veto tick --drain` and `signal-veto score`. "
        "The whole month's file will do too, and covers a trade that runs on into later days."
    )
    listed = Lines(names) if len(names) <= _FILES_SHOWN else Folded(counted(len(names), "file"), [Lines(names)], True)
    return [Text("Missing candle files", "subheading"), Text(advice), listed]
