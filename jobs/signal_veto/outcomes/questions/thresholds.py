"""Should I change a threshold?"""

from typing import NamedTuple

import numpy as np

from signal_veto.domain.candles import Array
from signal_veto.domain.text import counted, plain
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.document import Bar, Block, Lines, Section, Table, TableRow, Text, channel_command, signed
from signal_veto.outcomes.evidence import Evidence
from signal_veto.outcomes.statistics import MIN_TRADES


class Rule(NamedTuple):
    title: str
    meaning: str
    is_for_shorts: bool
    setting: str  # as Thresholds and Channel name it
    no_veto: float
    decimals: int

    def line(self, value: float, channel: str | None) -> str:
        if channel is None:
            return f"VETO_{self.setting.upper()}={plain(value)}"
        return channel_command(channel, f"--{self.setting.replace('_', '-')}={plain(value)}")


RULES = (
    Rule(
        "The SHORT rule (sleeping_coin_short)",
        "It skips a SHORT if the coin's range, the average size of its one-minute candles over the last 24 hours, "
        "is below the threshold.",
        is_for_shorts=True, setting="min_avg_range_pct", no_veto=0, decimals=3,
    ),
    Rule(
        "The LONG rule (knife_catching_long)",
        "It skips a LONG if the coin's momentum, its change in price over the last 24 hours, is below the threshold.",
        is_for_shorts=False, setting="min_momentum_pct", no_veto=-100, decimals=1,
    ),
)  # fmt: skip


class Trial(NamedTuple):
    """The threshold that did best on earlier trades, measured on later ones."""

    later: ClosedTrades
    best: float
    is_proven: bool


def answer(evidence: Evidence) -> Section:
    method = (
        "A threshold is chosen on the earlier two thirds of the trades and measured on the rest. It must let at least "
        "half of the signals through, and gets no credit for merely trading less. The report changes no setting."
    )
    blocks = [block for rule in RULES for block in _on_rule(rule, evidence)]
    return Section("Should I change a threshold?", [*blocks, Text(method, "note")])


def try_thresholds(rule: Rule, closed_trades: ClosedTrades, current: float, compared: int) -> Trial | None:
    """`closed_trades` holds the rule's own direction only."""
    if not (parts := closed_trades.split(closed_trades.closed)):
        return None
    earlier, later = parts
    grid = np.quantile(earlier.metric, np.arange(1, 11) / 20).round(rule.decimals).clip(max=100) + 0.0  # never -0
    candidates = [each for each in grid.tolist() if (earlier.metric >= each).mean() >= 0.5]
    best = max([current, rule.no_veto, *candidates], key=lambda each: round(_gains(earlier, each).sum(), 9))
    changed = (later.metric >= best) != later.followed
    # A trade that is dropped gains at its stop and loses at its targets, so it is the loss that must be proven.
    sign = 1 if best < current else -1
    interval = later.where(changed).interval(sign * _gains(later, best)[changed], compared)
    return Trial(later, best, bool(interval and interval.sign == sign))


def _gains(closed_trades: ClosedTrades, threshold: float) -> Array:
    """What the threshold would add to each trade's result. Where trades lose anyway, dropping any would save that."""
    passes, usual_loss = closed_trades.metric >= threshold, min(0, closed_trades.result.mean())
    added, dropped = passes & ~closed_trades.followed, ~passes & closed_trades.followed
    return np.asarray(added * closed_trades.result + dropped * (usual_loss - closed_trades.result))


def _on_rule(rule: Rule, evidence: Evidence) -> list[Block]:
    def threshold_of(channel: str | None) -> float:
        own = evidence.channels[channel].thresholds(evidence.thresholds) if channel else evidence.thresholds
        return float(getattr(own, rule.setting))

    channel = evidence.scope.channel
    closed_trades = evidence.overall.where(evidence.overall.short == rule.is_for_shorts)
    # The home's threshold has no say in a channel that has its own.
    own = [name for name in evidence.by_channel if getattr(evidence.channels[name], rule.setting) is not None]
    governed = (
        closed_trades
        if channel
        else closed_trades.where(np.array([name not in own for name in closed_trades.channel], dtype=bool))
    )
    current = threshold_of(channel)
    trial = try_thresholds(rule, governed, current, evidence.compared if channel else 1)
    blocks: list[Block] = [
        Text(rule.title, "subheading"),
        Text(rule.meaning, "note"),
        Text(_advice(rule, trial, current), "answer"),
    ]
    if trial and trial.is_proven:
        blocks.append(Lines([rule.line(trial.best, channel)]))
    elif not channel:  # a channel's line would pin it to what it now only inherits
        blocks.append(Lines([rule.line(current, None)]))
    if not channel:
        lines = []
        for name, every in evidence.by_channel.items():
            ours = every.where(every.short == rule.is_for_shorts)
            if (found := try_thresholds(rule, ours, threshold_of(name), evidence.compared)) and found.is_proven:
                lines.append(rule.line(found.best, name))
        if lines:
            blocks += [
                Text(f"Yes for {counted(len(lines), 'channel')}. Run this in your home:", "answer"),
                Lines(lines),
            ]
        else:
            blocks.append(Text("No single channel is shown to need another threshold."))
    return [*blocks, *_bands(rule, closed_trades)]


def _advice(rule: Rule, trial: Trial | None, current: float) -> str:
    keep = f"No, keep {plain(current)}%."
    if not trial:
        return f"{keep} There are too few trades to tell: it takes {MIN_TRADES} earlier ones and as many later ones."
    if trial.best == current:
        return f"{keep} Nothing else did better on the earlier trades."
    name = "No veto at all" if trial.best == rule.no_veto else f"A threshold of {plain(trial.best)}%"
    theirs, yours = trial.later.where(trial.later.metric >= trial.best), trial.later.passed
    found = (
        f"{name} did best on the earlier trades. On the later ones it gave {signed(theirs.result.sum(), 1)} points "
        f"in {counted(len(theirs), 'trade')}, against your {signed(yours.result.sum(), 1)} in {len(yours):,}"
    )
    if trial.is_proven:
        return f"Yes, change it as below. {found}."
    return f"{keep} {found}{', which could be luck' if theirs.result.sum() > yours.result.sum() else ''}."


def _bands(rule: Rule, closed_trades: ClosedTrades) -> list[Block]:
    """The vetoed trades and those that passed, each cut into bands of their metric."""
    rows = []
    for verdict, group, count in (("vetoed", closed_trades.vetoed, 2), ("passed", closed_trades.passed, 3)):
        for indexes in np.array_split(group.metric.argsort(), count if len(group) >= 10 * count else 1):
            if len(band := group.where(indexes)):
                edges = " to ".join(f"{edge:z.{rule.decimals}f}" for edge in band.metric[[0, -1]])
                mean = float(band.result.mean())
                rows.append(TableRow((verdict, f"{edges}%", f"{len(band):,}", signed(mean)), Bar(mean)))
    side, metric = ("SHORTs", "range") if rule.is_for_shorts else ("LONGs", "momentum")
    return [Table((side, metric, "trades", "mean"), rows, labels=2, bar_after=3)] if rows else []
