"""Did I make money, and did the vetoes help?"""

import numpy as np

from signal_veto.domain.text import counted
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.document import Block, Curves, Section, Table, TableRow, Terms, Text, rate, signed, spanning
from signal_veto.outcomes.evidence import Evidence
from signal_veto.outcomes.statistics import ENOUGH, Interval, is_enough, mean_interval

TITLE = "Did I make money, and did the vetoes help?"
_UNIT = (
    "Results are in points. A point is 1% of the stake, so with $1,000 on every trade, a point is $10. "
    "They are after costs, without leverage, and added up."
)
_CURVE_STEPS = 600


def answer(evidence: Evidence) -> Section:
    closed_trades = evidence.overall
    if not len(closed_trades):
        is_unscored = evidence.signals and not any(each.course for each in evidence.signals)
        said = "Nothing has been replayed yet: run `signal-veto score`." if is_unscored else finding(closed_trades)
        return Section(TITLE, [Text(said, "finding")])
    groups = {"passed": closed_trades.passed, "vetoed": closed_trades.vetoed, "every signal": closed_trades}
    blocks: list[Block] = [
        Text(finding(closed_trades), "finding"),
        Text(f"{_UNIT} {_in_dollars(closed_trades.passed)}"),
        Table(("signals", "trades", "won", "total", "likely range"), [_row(*each) for each in groups.items()]),
        Text(_against_chance(closed_trades)),
        _curves(closed_trades),
        Terms({
            "passed": "No rule vetoes the signal, so its verdict is follow.",
            "vetoed": "A rule skips the signal. It is replayed anyway, to see what that saved.",
            "likely range": "How far luck alone could have moved the total (a 95% interval). If it includes 0, "
                            "the result proves neither a gain nor a loss.",
        }),
    ]  # fmt: skip
    if changed := sum(each.scored.was_followed == each.check.fails for each in closed_trades.entries):
        words = (
            f"The whole report uses today's thresholds, which change the verdict on {counted(changed, 'trade')}. "
            "If you chose them by looking at these trades, the vetoes look better here than they are."
        )
        blocks.append(Text(words, "note"))
    return Section(TITLE, blocks)


def finding(closed_trades: ClosedTrades) -> str:
    if not len(closed_trades):
        return "No trade has closed, so there are too few trades to tell."
    return f"{_on_vetoes(closed_trades)} {_on_money(closed_trades.passed)}"


def beyond_chance(closed_trades: ClosedTrades) -> Interval | None:
    """How much more the vetoes saved than skipping as many trades at random would have.

    Where signals lose on average, if only by their fees, skipping any of them saves money.
    """
    if not (is_enough(closed_trades.vetoed.published) and is_enough(closed_trades.passed.published)):
        return None
    values = (closed_trades.followed - closed_trades.followed.mean()) * (
        closed_trades.result - closed_trades.result.mean()
    )
    interval = mean_interval(
        values, closed_trades.published, least_spread=closed_trades.followed.std() * closed_trades.result.std()
    )
    return interval and interval.times(len(closed_trades))


def _on_vetoes(closed_trades: ClosedTrades) -> str:
    if not (interval := beyond_chance(closed_trades)):
        return "There are too few trades to tell whether the vetoes help."
    if interval.sign < 0:
        return "The vetoes did worse than skipping trades at random."
    if interval.sign == 0:
        return "Not proven: any help from the vetoes could be luck."
    if closed_trades.vetoed.result.sum() > 0:
        return "The vetoes picked out the weaker trades, but even those made money."
    return "The vetoes helped, by more than luck explains."


def _on_money(passed: ClosedTrades) -> str:
    if not len(passed):
        return "No signal that passed has closed."
    total, interval = passed.result.sum(), passed.interval(passed.result)
    if not round(total, 1):
        return "The signals that passed broke even."
    said = f"The signals that passed {'made' if total > 0 else 'lost'} {abs(total):,.1f} points"
    if interval and interval.sign:
        return f"{said}, which is more than luck explains."
    return f"{said}, which is not enough to rule out luck." if total > 0 else f"{said}."


def _in_dollars(passed: ClosedTrades) -> str:
    dollars = round(10 * passed.result.sum())
    return f"At that stake, the signals that passed {'lost' if dollars < 0 else 'made'} ${abs(dollars):,}."


def _row(name: str, closed_trades: ClosedTrades) -> TableRow:
    each, interval = closed_trades.figures, closed_trades.interval(closed_trades.result)
    likely = spanning(interval and interval.times(len(closed_trades)), 0)
    return TableRow((name, f"{each.trades:,}", rate(each.wins, each.trades), signed(each.total, 1), likely))


def _against_chance(closed_trades: ClosedTrades) -> str:
    if not (interval := beyond_chance(closed_trades)):
        return f"To tell the vetoes from luck, it takes {ENOUGH} that were vetoed, and as many that passed."
    saved, by_chance = -closed_trades.vetoed.result.sum(), -closed_trades.result.mean() * len(closed_trades.vetoed)
    return (
        f"Skipping the {counted(len(closed_trades.vetoed), 'vetoed trade')} changed the total "
        f"by {signed(saved, 1)} points. "
        f"Skipping as many at random would have changed it by {signed(by_chance, 1)}. Only the difference of "
        f"{signed(saved - by_chance, 1)} counts for the rules, and its likely range is {spanning(interval, 0)}."
    )


def _curves(closed_trades: ClosedTrades) -> Curves:
    minutes = np.linspace(closed_trades.published.min(), closed_trades.closed.max(), _CURVE_STEPS)
    totals = {
        name: np.append(0, each.result.cumsum())[each.closed.searchsorted(minutes, side="right")]
        for name, each in (("every signal", closed_trades), ("passed", closed_trades.passed))
    }
    return Curves("The running total, in points", minutes, totals)
