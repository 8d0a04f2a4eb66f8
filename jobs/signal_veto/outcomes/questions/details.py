"""The usual figures of a backtest, for those who want them."""

from typing import get_args

import numpy as np

from signal_veto.domain.audit import SureLevel
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.document import Block, Section, Table, TableRow, Terms, Text, rate, signed
from signal_veto.outcomes.evidence import Evidence

_FIGURES = ("trades", "won", "total", "mean", "profit factor", "Sharpe", "drawdown", "liquidated")
_TERMS = {
    "profit factor": "All gains divided by all losses. Above 1 is a profit.",
    "Sharpe": "The mean result divided by how much results vary, per trade. Higher is steadier.",
    "drawdown": "The largest fall of the running total, in points.",
    "sure_level": "The audit's rating of unusual volume before the signal, set by the model or by the rules. "
    "It never changes a verdict.",
}


def answer(evidence: Evidence) -> Section:
    closed_trades, passed, vetoed = evidence.overall, evidence.overall.passed, evidence.overall.vetoed
    groups = {
        "every signal": closed_trades,
        "passed": passed,
        "vetoed SHORTs": vetoed.where(vetoed.short),
        "vetoed LONGs": vetoed.where(~vetoed.short),
    }
    levels = np.array([each.scored.sure_level for each in passed.entries], dtype=object)
    reviewed = np.array([each.scored.is_reviewed for each in passed.entries], dtype=bool)
    by_level = {
        f"{level}, by the {author}": passed.where((levels == level) & wrote)
        for author, wrote in (("model", reviewed), ("rules", ~reviewed))
        for level in get_args(SureLevel)
    }
    blocks: list[Block] = [_table("signals", groups)]
    if len(passed):
        blocks += [Text("The signals that passed, by sure_level", "subheading"), _table("sure_level", by_level)]
    return Section("More figures", [*blocks, Terms(_TERMS)])


def _table(title: str, groups: dict[str, ClosedTrades]) -> Table:
    return Table(
        (title, *_FIGURES),
        [_row(name, closed_trades) for name, closed_trades in groups.items() if len(closed_trades)],
        per_line=4,
    )


def _row(name: str, closed_trades: ClosedTrades) -> TableRow:
    each = closed_trades.figures
    cells = (
        name,
        f"{each.trades:,}",
        rate(each.wins, each.trades),
        signed(each.total, 1),
        signed(each.mean),
        "-" if each.profit_factor is None else f"{each.profit_factor:.2f}",
        signed(each.sharpe),
        f"{each.drawdown:,.1f}",
        f"{each.liquidations:,}",
    )
    return TableRow(cells)
