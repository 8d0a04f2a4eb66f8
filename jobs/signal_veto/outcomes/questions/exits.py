"""Which exits suit this channel?"""

from typing import NamedTuple

import numpy as np

from signal_veto.domain.plan import Plan
from signal_veto.domain.text import counted
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.document import (
    Bar,
    Block,
    Folded,
    Lines,
    Section,
    Table,
    TableRow,
    Terms,
    Text,
    day_of,
    signed,
)
from signal_veto.outcomes.evidence import Evidence
from signal_veto.outcomes.statistics import MIN_TRADES

_TOO_FEW = f"There are too few trades to choose a plan: it takes {MIN_TRADES} earlier ones and as many later ones."
_TERMS = {
    "even shares": "The same part of the position leaves at each target.",
    "halving shares": "Each target takes half as much as the one before it.",
    "stop to break-even": "At target 1, the stop moves to the entry.",
    "stop trailing": "The same, and after that the stop stays one target behind.",
}
_CHANNEL_TERMS = {
    "advice": "Change if the plan that was best earlier also beat yours later, by more than luck explains. "
    "Not proven if it beat yours by less. Otherwise, keep your plan.",
    "later": "Points per trade on the channel's later trades, under that plan and under yours.",
}


class Trial(NamedTuple):
    """The plan that did best on earlier trades, measured on later ones."""

    earlier: ClosedTrades
    later: ClosedTrades
    best: int  # among the plans, of which the user's is the first
    advice: str


def answer(evidence: Evidence) -> Section:
    plans, is_one = evidence.plans, len(evidence.by_channel) == 1
    closed_trades = _comparable(evidence.overall)
    trial = try_plans(closed_trades, evidence.compared if is_one else 1)
    blocks = [*_advice(trial, plans), *_side_by_side(closed_trades, trial, plans), Terms(_TERMS)]
    if is_one:
        return Section("Which exits suit this channel?", blocks)
    return Section("Which exits suit these channels?", [*blocks, *_by_channel(evidence)])


def try_plans(closed_trades: ClosedTrades, compared: int) -> Trial | None:
    if not (parts := closed_trades.split(closed_trades.closed_under_all)):
        return None
    earlier, later = parts
    best = int(earlier.results.mean(axis=0).round(9).argmax())  # the user's wins a tie
    gains = later.results[:, best] - later.result
    interval = later.interval(gains, compared)
    advice = "keep" if gains.mean() < 0.005 else "change" if interval and interval.sign > 0 else "not proven"
    return Trial(earlier, later, best, advice)


def _comparable(closed_trades: ClosedTrades) -> ClosedTrades:
    return closed_trades.where(closed_trades.followed & np.isfinite(closed_trades.closed_under_all))


def _advice(trial: Trial | None, plans: list[Plan]) -> list[Block]:
    if not trial:
        return [Text(_TOO_FEW, "answer")]
    if not trial.best:
        return [Text("Keep your plan: no other did better on the earlier trades.", "answer")]
    plan, means = plans[trial.best], trial.later.results.mean(axis=0)
    found = (
        f'"{plan.name.capitalize()}" did best on the earlier trades. On the later ones it gave '
        f"{signed(means[trial.best])} points a trade, against your {signed(means[0])}"
    )
    if trial.advice == "keep":
        return [Text(f"Keep your plan. {found}.", "answer")]
    said = f"Change your plan. {found}." if trial.advice == "change" else f"Not proven. {found}, which could be luck."
    return [Text(said, "answer"), Text("These lines in .env set that plan, for every channel:"), Lines(plan.env_lines)]


def _side_by_side(closed_trades: ClosedTrades, trial: Trial | None, plans: list[Plan]) -> list[Block]:
    if not len(closed_trades):
        return []
    parts = {"earlier": trial.earlier, "later": trial.later} if trial else {"mean": closed_trades}
    means = np.array([part.results.mean(axis=0) for part in parts.values()]).T.tolist()
    rows = []
    for index, plan in enumerate(plans):
        marks = [mark for mark, chosen in (("yours", 0), ("best earlier", trial and trial.best)) if index == chosen]
        name = f"{plan.name} ({', '.join(marks)})" if marks else plan.name
        rows.append(TableRow((name, *map(signed, means[index])), Bar(means[index][-1]), bool(marks)))
    note = "The figures are points per trade, on the trades that passed the vetoes and have ended under every plan."
    if trial:
        note += (
            f" Earlier means the {len(trial.earlier):,} that ended before {day_of(trial.later.published.min() * 60)},"
            f" and later the {len(trial.later):,} published from then on. Only the later ones are a fair test."
        )
    return [Table(("plan", *parts), rows, bar_after=len(parts)), Text(note, "note")]


def _by_channel(evidence: Evidence) -> list[Block]:
    plans, rows = evidence.plans, []
    tables: list[Block] = []
    for name, every in evidence.by_channel.items():
        closed_trades = _comparable(every)
        if trial := try_plans(closed_trades, evidence.compared):
            means = trial.later.results.mean(axis=0)
            best = plans[trial.best].name if trial.best else "your plan"
            rows.append(TableRow((name, best, trial.advice, signed(means[trial.best]), signed(means[0]))))
        if len(closed_trades):
            tables.append(Folded(name, [*_advice(trial, plans), *_side_by_side(closed_trades, trial, plans)]))
    blocks: list[Block] = [Text("Channel by channel", "subheading")]
    if rows:
        blocks.append(Table(("channel", "best earlier", "advice", "later", "yours, later"), rows, labels=3, per_line=3))
        blocks.append(Terms(_CHANNEL_TERMS))
    note = "`signal-veto report --channel NAME` sets one channel's plans side by side."
    if too_few := len(evidence.by_channel) - len(rows):
        note = f"There are too few trades to choose for {counted(too_few, 'channel')}. {note}"
    return [*blocks, Text(note, "note"), Folded("Every plan for each channel", tables)]
