"""Did I make money, and did the vetoes help?"""

import numpy as np

from signal_veto.domain.text import counted
from signal_veto.outcomes.book import Book
from signal_veto.outcomes.document import Block, Curves, Row, Section, Table, Terms, Text, rate, signed, spanning
from signal_veto.outcomes.evidence import Evidence
from signal_veto.outcomes.statistics import ENOUGH, Interval, is_enough, mean_interval

TITLE = "Did I make money, and did the vetoes help?"
_UNIT = (
    "Results are in points. A point is 1% of the stake, so with $1,000 on every trade, a point is $10. "
    "They are after costs, without leverage, and added up."
)
_CURVE_STEPS = 600


def answer(evidence: Evidence) -> Section:
    book = evidence.overall
    if not len(book):
        is_unscored = evidence.signals and not any(each.course for each in evidence.signals)
        said = "Nothing has been replayed yet: run `signal-veto score`." if is_unscored else finding(book)
        return Section(TITLE, [Text(said, "finding")])
    groups = {"passed": book.passed, "vetoed": book.vetoed, "every signal": book}
    blocks: list[Block] = [
        Text(finding(book), "finding"),
        Text(f"{_UNIT} {_in_dollars(book.passed)}"),
        Table(("signals", "trades", "won", "total", "likely range"), [_row(*each) for each in groups.items()]),
        Text(_against_chance(book)),
        _curves(book),
        Terms({
            "passed": "No rule vetoes the signal, so its verdict is follow.",
            "vetoed": "A rule skips the signal. It is replayed anyway, to see what that saved.",
            "likely range": "How far luck alone could have moved the total (a 95% interval). If it includes 0, "
                            "the result proves neither a gain nor a loss.",
        }),
    ]  # fmt: skip
    if changed := sum(each.scored.was_followed == each.check.fails for each in book.entries):
        words = (
            f"The whole report uses today's thresholds, which change the verdict on {counted(changed, 'trade')}. "
            "If you chose them by looking at these trades, the vetoes look better here than they are."
        )
        blocks.append(Text(words, "note"))
    return Section(TITLE, blocks)


def finding(book: Book) -> str:
    if not len(book):
        return "No trade has closed, so there are too few trades to tell."
    return f"{_on_vetoes(book)} {_on_money(book.passed)}"


def beyond_chance(book: Book) -> Interval | None:
    """How much more the vetoes saved than skipping as many trades at random would have.

    Where signals lose on average, if only by their fees, skipping any of them saves money.
    """
    if not (is_enough(book.vetoed.published) and is_enough(book.passed.published)):
        return None
    values = (book.followed - book.followed.mean()) * (book.result - book.result.mean())
    interval = mean_interval(values, book.published, least_spread=book.followed.std() * book.result.std())
    return interval and interval.times(len(book))


def _on_vetoes(book: Book) -> str:
    if not (interval := beyond_chance(book)):
        return "There are too few trades to tell whether the vetoes help."
    if interval.sign < 0:
        return "The vetoes did worse than skipping trades at random."
    if interval.sign == 0:
        return "Not proven: any help from the vetoes could be luck."
    if book.vetoed.result.sum() > 0:
        return "The vetoes picked out the weaker trades, but even those made money."
    return "The vetoes helped, by more than luck explains."


def _on_money(passed: Book) -> str:
    if not len(passed):
        return "No signal that passed has closed."
    total, interval = passed.result.sum(), passed.interval(passed.result)
    if not round(total, 1):
        return "The signals that passed broke even."
    said = f"The signals that passed {'made' if total > 0 else 'lost'} {abs(total):,.1f} points"
    if interval and interval.sign:
        return f"{said}, which is more than luck explains."
    return f"{said}, which is not enough to rule out luck." if total > 0 else f"{said}."


def _in_dollars(passed: Book) -> str:
    dollars = round(10 * passed.result.sum())
    return f"At that stake, the signals that passed {'lost' if dollars < 0 else 'made'} ${abs(dollars):,}."


def _row(name: str, book: Book) -> Row:
    each, interval = book.figures, book.interval(book.result)
    likely = spanning(interval and interval.times(len(book)), 0)
    return Row((name, f"{each.trades:,}", rate(each.wins, each.trades), signed(each.total, 1), likely))


def _against_chance(book: Book) -> str:
    if not (interval := beyond_chance(book)):
        return f"To tell the vetoes from luck, it takes {ENOUGH} that were vetoed, and as many that passed."
    saved, by_chance = -book.vetoed.result.sum(), -book.result.mean() * len(book.vetoed)
    return (
        f"Skipping the {counted(len(book.vetoed), 'vetoed trade')} changed the total by {signed(saved, 1)} points. "
        f"Skipping as many at random would have changed it by {signed(by_chance, 1)}. Only the difference of "
        f"{signed(saved - by_chance, 1)} counts for the rules, and its likely range is {spanning(interval, 0)}."
    )


def _curves(book: Book) -> Curves:
    minutes = np.linspace(book.published.min(), book.closed.max(), _CURVE_STEPS)
    totals = {
        name: np.append(0, each.result.cumsum())[each.closed.searchsorted(minutes, side="right")]
        for name, each in (("every signal", book), ("passed", book.passed))
    }
    return Curves("The running total, in points", minutes, totals)
