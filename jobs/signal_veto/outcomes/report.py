"""What the report says, once for the terminal and the page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import get_args

from signal_veto.domain.audit import SureLevel
from signal_veto.domain.candles import Array
from signal_veto.domain.rules import Rule, Thresholds
from signal_veto.domain.text import counted, plain
from signal_veto.domain.times import iso
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.statistics import MIN_VETOED_DAYS, MIN_VETOED_TRADES, total_interval
from signal_veto.outcomes.tuning import MIN_TRADES, NO_VETO, tune

_FIGURES = ("trades", "win rate", "total", "mean", "profit factor", "Sharpe", "drawdown", "liquidations")


@dataclass
class Section:
    title: str
    note: str = ""
    labels: tuple[str, ...] = ("",)
    rows: list[tuple[str, ...]] = field(default_factory=list)

    @property
    def header(self) -> tuple[str, ...]:
        return (*self.labels, *_FIGURES)


@dataclass
class Report:
    coverage: str
    finding: str
    sections: list[Section]


def build_report(book: ClosedTrades, outcomes: Mapping[str, int], thresholds: Thresholds) -> Report:
    coverage = _coverage(outcomes)
    if not len(book.result):
        return Report(coverage, "No trade has closed, so there are too few trades to tell whether the vetoes pay.", [])
    overall = [(("every signal",), book.every), (("followed only",), book.followed), (("vetoed",), ~book.followed)]
    by_channel = (
        ((channel, name), (book.channel == channel) & chosen)
        for channel in sorted(set(book.channel))
        for name, chosen in (("every", book.every), ("followed", book.followed))
    )
    by_level = (
        ((level, author, name), group & chosen)
        for author, wrote in (("model", book.reviewed), ("rules", ~book.reviewed))
        for level in get_args(SureLevel)
        if (group := (book.sure_level == level) & wrote).any()
        for name, chosen in (("every", book.every), ("followed", book.followed))
    )
    sections = [
        Section("Every signal against followed only", rows=_rows(book, overall)),
        _thresholds(book, thresholds),
        Section("By rule", "", ("rule",), _rows(book, (((rule,), book.rule == rule) for rule in get_args(Rule)))),
        Section("By channel", "", ("channel", "signals"), _rows(book, by_channel)),
        Section(
            "By sure_level",
            "The level is the model's where its review was accepted, and else the rules' own.",
            ("sure_level", "set by", "signals"),
            _rows(book, by_level),
        ),
    ]
    return Report(coverage, _finding(book), sections)


def _coverage(outcomes: Mapping[str, int]) -> str:
    closed = sum(outcomes.get(name, 0) for name in ("target", "stop", "timeout"))
    text = f"Of {counted(sum(outcomes.values()), 'decided signal')}, {closed:,} became closed trades"
    text += f", {outcomes.get('missed', 0):,} missed their entry and {outcomes.get('open', 0):,} are still open."
    if unscored := outcomes.get("unscored"):
        text += f" {unscored:,} are not scored yet: run `signal-veto score`."
    return text


def _finding(book: ClosedTrades) -> str:
    saved = -book.result[~book.followed]
    if not len(saved):
        return "No vetoed trade has closed, so there are too few trades to tell whether the vetoes pay."
    total = saved.sum()
    text = f"The vetoes {'saved' if total >= 0 else 'cost'} {abs(total):,.2f} points on {counted(len(saved), 'trade')}."
    interval = total_interval(saved, book.published[~book.followed] // 1440)
    if not interval:
        needed = f"{MIN_VETOED_TRADES} vetoed trades on {MIN_VETOED_DAYS} different days"
        return f"{text} There are too few trades to tell that from luck: it takes {needed}."
    # Where signals lose on average, if only by their fees, skipping any of them saves money.
    vetoed = ~book.followed
    beyond_chance = (vetoed.mean() - vetoed) * (book.result - book.result.mean())
    low, high = total_interval(beyond_chance, book.published // 1440) or (0, 0)
    meaning = "did better than that" if low > 0 else "did worse than that" if high < 0 else "cannot be told from that"
    return (
        f"{text} The 95% bootstrap interval for the points saved is {interval[0]:+,.2f} to {interval[1]:+,.2f}. "
        f"Skipping as many trades at random would have saved {total - beyond_chance.sum():+,.2f}, and the rules "
        f"{meaning}: the difference is {beyond_chance.sum():+,.2f} ({low:+,.2f} to {high:+,.2f})."
    )


def _thresholds(book: ClosedTrades, current: Thresholds) -> Section:
    title = "Thresholds, measured on later signals only"
    tuning = tune(book, current)
    if not tuning:
        return Section(
            title, f"There are too few trades to tell: it takes {MIN_TRADES} earlier and as many later ones."
        )
    note = (
        f"The chosen thresholds did best on the {counted(tuning.earlier.sum(), 'trade')} that closed before "
        f"{iso(tuning.split_minute * 60)}. Every row measures only the signals published from then on. "
        "No setting was changed."
    )
    groups = (
        ((name, *_shown(limits)), tuning.later & book.followed_under(limits))
        for name, limits in (("no vetoes", NO_VETO), ("current", current), ("chosen earlier", tuning.chosen))
    )
    return Section(title, note, ("", "avgRangePct", "momentum24hPct"), _rows(book, groups))


def _shown(limits: Thresholds) -> tuple[str, str]:
    return (
        "off" if limits.min_avg_range_pct == NO_VETO.min_avg_range_pct else plain(limits.min_avg_range_pct),
        "off" if limits.min_momentum_pct == NO_VETO.min_momentum_pct else plain(limits.min_momentum_pct),
    )


def _rows(book: ClosedTrades, groups: Iterable[tuple[tuple[str, ...], Array]]) -> list[tuple[str, ...]]:
    rows = []
    for labels, chosen in groups:
        each = book.figures(chosen)
        cells = (
            f"{each.trades:,}",
            f"{each.wins / each.trades:.0%}" if each.trades else "-",
            f"{each.total:+,.2f}%",
            "-" if each.mean is None else f"{each.mean:+.2f}%",
            "-" if each.profit_factor is None else f"{each.profit_factor:.2f}",
            "-" if each.sharpe is None else f"{each.sharpe:.3f}",
            f"{each.drawdown:,.2f}%",
            f"{each.liquidations:,}",
        )
        rows.append((*labels, *cells))
    return rows
