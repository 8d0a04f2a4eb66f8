"""Which channels should I keep?"""

from collections import Counter, defaultdict
from typing import NamedTuple

from signal_veto.domain.text import counted
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.document import (
    Bar,
    Block,
    Lines,
    Section,
    Table,
    TableRow,
    Terms,
    Text,
    channel_command,
    rate,
    signed,
    spanning,
)  # fmt: skip
from signal_veto.outcomes.evidence import Evidence
from signal_veto.outcomes.statistics import ENOUGH, Interval
from signal_veto.store.coverage import Changes

VERDICTS = {1: "pays", 0: "cannot tell", -1: "loses"}
_HEADER = (
    "channel", "verdict", "trades", "mean", "likely range", "no vetoes",
    "won", "needs", "targets hit", "liquidated", "edited", "deleted",
)  # fmt: skip


class _Card(NamedTuple):
    name: str
    every: ClosedTrades
    passed: ClosedTrades
    interval: Interval | None

    @property
    def sign(self) -> int:
        return self.interval.sign if self.interval else 0

    @property
    def rank(self) -> tuple[bool, bool, int, float]:
        return not len(self.passed), not self.interval, -self.sign, -(self.passed.figures.mean or 0)


def answer(evidence: Evidence) -> Section:
    cards = [
        _Card(name, closed_trades, passed := closed_trades.passed, passed.interval(passed.result, evidence.compared))
        for name, closed_trades in evidence.by_channel.items()
    ]
    cards.sort(key=lambda card: card.rank)
    signal_ids, undecided = defaultdict(set), Counter(each.channel for each in evidence.undecided)
    for each in evidence.signals:
        signal_ids[each.channel].add(each.signal_id)
    rows = [_row(card, signal_ids[card.name], undecided[card.name], evidence) for card in cards]
    blocks: list[Block] = [
        Text(_summary(cards), "answer"),
        Table(_HEADER, rows, labels=2, bar_after=4, break_at=6, per_line=3),
        _terms(evidence.compared),
    ]
    changes = [
        channel_command(card.name, "--trade" if card.sign > 0 else "--watch-only")
        for card in cards
        if card.sign == (-1 if evidence.channels[card.name].trade else 1)
    ]
    if changes:
        blocks += [Text("To act on these verdicts, run this in your home:"), Lines(changes)]
    return Section("Which channels should I keep?", blocks)


def needed_win_rate(closed_trades: ClosedTrades) -> float:
    """The share of wins at which it breaks even. Until there is a win or a loss, the levels say how large one is."""
    at_stop, at_targets = closed_trades.extremes.mean(axis=0)
    wins, losses = closed_trades.result[closed_trades.result > 0], closed_trades.result[closed_trades.result <= 0]
    win, loss = wins.mean() if len(wins) else at_targets, -(losses.mean() if len(losses) else at_stop)
    return float(loss / (win + loss)) if win > 0 else 1


def _summary(cards: list[_Card]) -> str:
    paying, losing = ([card.name for card in cards if card.sign == sign] for sign in (1, -1))
    said = [f"Keep {_named(paying)}: the gain is more than luck explains." if paying else "No channel is shown to pay."]
    if losing:
        said.append(f"Do not trade {_named(losing)}: the loss is more than luck explains.")
    if unsure := len(cards) - len(paying) - len(losing):
        said.append(f"For {counted(unsure, 'channel')}, the results so far prove nothing either way.")
    return " ".join(said)


def _named(names: list[str]) -> str:
    return " and ".join(names) if len(names) <= 2 else f"the {len(names)} channels marked below"


def _row(card: _Card, signal_ids: set[int], undecided: int, evidence: Evidence) -> TableRow:
    each = card.passed.figures
    cells = (
        card.name + ("" if evidence.channels[card.name].trade else " (watch-only)"),
        VERDICTS[card.sign],
        f"{each.trades:,} of {len(signal_ids) + undecided:,}",
        signed(each.mean),
        spanning(card.interval),
        signed(card.every.figures.mean),
        rate(each.wins, each.trades),
        rate(needed_win_rate(card.passed), 1) if each.trades else "-",
        _targets_hit(card.passed),
        f"{each.liquidations:,}",
        *_changed(signal_ids, evidence.changes),
    )
    return TableRow(cells, None if each.mean is None or not card.interval else Bar(each.mean, card.interval))


def _targets_hit(closed_trades: ClosedTrades) -> str:
    offered, hit = Counter[int](), Counter[int]()
    for each in closed_trades.entries:
        if ending := each.scored.course.endings.get("never"):
            offered.update(range(len(each.scored.signal.targets)))
            hit.update(range(ending.targets_hit))
    return " ".join(rate(hit[index], offered[index]) for index in sorted(offered)) or "-"


def _changed(signal_ids: set[int], changes: Changes) -> list[str]:
    if signal_ids.isdisjoint(changes.posted):
        return ["-", "-"]
    return [f"{len(signal_ids & changed):,}" for changed in (changes.edited, changes.deleted)]


def _terms(compared: int) -> Terms:
    allowance = f" It is widened because {compared} channels are compared, and one of many is always lucky."
    return Terms({
        "verdict": f"A channel pays if its likely range is all above 0, and loses if all below. It takes {ENOUGH}.",
        "trades": "Closed trades that passed the vetoes, out of all the channel's signals. The figures are of these.",
        "mean": "Points per trade.",
        "likely range": "Where the channel's true mean probably lies." + (allowance if compared > 1 else ""),
        "no vetoes": "The mean if no signal had been vetoed.",
        "won, needs": "The share of trades that won, and the share that it takes to break even, given how much "
                      "its targets won and its stops lost under your plan.",
        "targets hit": "How often the price reached target 1, target 2 and so on before the stop.",
        "liquidated": "Trades that the signal's own leverage would have wiped out. They never count as won.",
        "edited, deleted": "Signals whose post was changed afterwards; each is scored as first seen. "
                           "A dash means that they did not come as posts.",
    })  # fmt: skip
