"""The report's answers, on trades whose truth is known."""

import re
import shlex

import numpy as np
import pytest

from signal_veto.cli.parser import parse
from signal_veto.domain.channel import Channel
from signal_veto.domain.plan import STOP_MOVES, Plan
from signal_veto.domain.rules import Thresholds
from signal_veto.domain.signal import Signal
from signal_veto.domain.trade import Course, Ending
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.document import Lines, Table, Text, channel_command, signed
from signal_veto.outcomes.evidence import Evidence
from signal_veto.outcomes.questions import channels, exits, money, thresholds, trades
from signal_veto.settings import load_settings
from signal_veto.store.coverage import Changes, Scope
from signal_veto.store.trades import Scored

PLANS = Plan().alternatives()
HOME = Thresholds(0.07, -1)


def long(day, targets_hit, momentum=0, channel="c", liquidated=False):
    """Entered at 100, with targets at 101, 102 and 103. Unless it reaches them all, it ends at its stop of 97."""
    minute = 29_000_000 + int(day * 1440)
    signal = Signal("BTCUSDT", "long", [101, 102, 103], 97, None, None, 50, minute * 60)
    stops = {"never": 97, "breakeven": [97, 100, 100, 103][targets_hit], "trail": [97, 100, 101, 103][targets_hit]}
    endings = {move: Ending("stop", minute + 9, stops[move], targets_hit) for move in STOP_MOVES}
    course = Course(minute + 10, 100, None, minute + 1, 100, [minute + 5] * targets_hit, None, endings)
    course.liquidation_minute = minute + 2 if liquidated else None
    return Scored(
        day, day, day, channel, signal, (minute + 240) * 60, momentum >= -1, momentum, "low", False, "", None, 100,
        course, None, 0,
    )  # fmt: skip


def evidence(signals, scope=None, **own):
    signals = sorted(signals, key=lambda each: each.signal.published_at)
    settings = {each.channel: Channel(each.channel, **own) for each in signals}
    closed_trades = ClosedTrades.of(signals, PLANS, {name: each.thresholds(HOME) for name, each in settings.items()})
    changes, overall = Changes(set(), set(), set()), closed_trades.where(~closed_trades.repeats)
    return Evidence(
        Scope(scope),
        PLANS,
        HOME,
        settings,
        [],
        signals,
        [],
        changes,
        overall,
        0,
        closed_trades.by_channel(),
        len(settings),
    )


def answers(section):
    return [block.words for block in section.blocks if isinstance(block, Text) and block.role == "answer"]


def lines(section):
    return [line for block in section.blocks if isinstance(block, Lines) for line in block.lines]


def tables(section):
    found = [block for block in section.blocks if isinstance(block, Table)]
    return [[dict(zip(table.header, row.cells, strict=True)) for row in table.rows] for table in found]


@pytest.mark.parametrize(
    ("passed", "vetoed", "finding"),
    [
        ([3, 3, 3, 0], [0, 0, 0, 3], "The vetoes helped, by more than luck explains. "
                                     "The signals that passed made 120.0 points, which is more than luck explains."),
        ([0, 0, 0, 3], [3, 3, 3, 0], "The vetoes did worse than skipping trades at random. "
                                     "The signals that passed lost 120.0 points, which is more than luck explains."),
        ([0, 0, 0, 0], [0, 0, 0, 0], "Not proven: any help from the vetoes could be luck. "
                                     "The signals that passed lost 240.0 points, which is more than luck explains."),
        ([3, 0, 3, 0], [3, 0, 3, 0], "Not proven: any help from the vetoes could be luck. "
                                     "The signals that passed broke even."),
    ],
)  # fmt: skip
def test_the_finding(passed, vetoed, finding):
    signals = [long(day, passed[day % 4]) for day in range(80)]
    signals += [long(day + 0.5, vetoed[day % 4], momentum=-2) for day in range(80)]
    assert money.finding(evidence(signals).overall) == finding


def test_vetoes_at_random_are_seldom_said_to_help():
    dice = np.random.default_rng(0)
    closed_trades = evidence([long(day / 2, dice.choice([0, 0, 3])) for day in range(400)]).overall
    findings = []
    for _ in range(400):
        closed_trades.followed = dice.random(400) < 0.7
        findings.append(money.finding(closed_trades))
    assert sum(each.startswith("The vetoes helped") for each in findings) <= 20
    assert sum(each.startswith("Not proven") for each in findings) >= 370


def test_a_repeated_signal_counts_once_overall_and_for_each_channel():
    found = evidence([long(0, 3, channel="a"), long(0.1, 3, channel="b"), long(0.2, 3, channel="c")])
    assert (list(found.overall.channel), [len(closed_trades) for closed_trades in found.by_channel.values()]) == (
        ["a", "c"],
        [1, 1, 1],
    )


def test_the_scorecard():
    signals = [long(day, [3, 3, 3, 3, 1][day % 5], channel="good", liquidated=day % 10 == 0) for day in range(100)]
    signals += [long(day, [0, 0, 2, 3][day % 4], channel="it's bad") for day in range(100)]
    signals += [long(day, 3, channel="young") for day in range(5)]
    section = channels.answer(evidence(signals))
    columns = ("channel", "verdict", "trades", "mean", "won", "needs", "targets hit", "liquidated")
    assert [[row[name] for name in columns] for row in tables(section)[0]] == [
        ["good", "pays", "100 of 100", "+1.80", "70%", "50%", "100% 80% 80%", "10"],
        ["it's bad", "loses", "100 of 100", "-1.50", "25%", "50%", "50% 50% 25%", "0"],
        ["young", "cannot tell", "5 of 5", "+3.00", "100%", "50%", "100% 100% 100%", "0"],
    ]
    assert list(map(shlex.split, lines(section))) == [["signal-veto", "channel", "it's bad", "--watch-only"]]
    assert lines(channels.answer(evidence(signals, trade=False))) == ["signal-veto channel good --trade"]


@pytest.mark.parametrize("name", ["-5% club", "a b; c $HOME 'd'"])
def test_a_command_can_be_copied_whatever_the_channels_name(name):
    args = parse(shlex.split(channel_command(name, "--min-momentum-pct=-2.5"))[1:])
    assert (args.name, args.min_momentum_pct) == (name, -2.5)


@pytest.mark.parametrize(
    ("later", "opening", "advised"),
    [(1, "Change your plan.", ["VETO_EXITS=first", "VETO_MOVE_STOP=never"]), (3, "Keep your plan.", [])],
)
def test_exits_are_chosen_on_earlier_trades_and_measured_on_later_ones(later, opening, advised):
    section = exits.answer(evidence([long(day, 1 if day < 60 else later) for day in range(90)]))
    assert (answers(section)[0].startswith(f'{opening} "All at target 1" did best'), lines(section)) == (True, advised)
    rows = {row["plan"]: (row["earlier"], row["later"]) for row in tables(section)[0]}
    assert (len(rows), rows["all at target 1 (best earlier)"]) == (10, ("+1.00", "+1.00"))
    assert rows["even shares, stop to break-even"] == ("+0.33", "+0.33" if later == 1 else "+2.00")


def momentum_trades(wins):
    """`wins` is given a trade's day and its momentum, which is from -4 to 5."""
    return [long(day, 3 * wins(day, day % 10 - 4), momentum=day % 10 - 4) for day in range(690)]


@pytest.mark.parametrize(
    ("wins", "opening", "value"),
    [
        (lambda day, momentum: momentum >= 0, "Yes", 0),
        (lambda day, momentum: True, "Yes", -100),
        (lambda day, momentum: momentum >= (0 if day < 460 else -1), "No", -1),  # it held only on the earlier trades
        (lambda day, momentum: False, "No", -1),  # trading less would save money, whichever trades were dropped
        (lambda day, momentum: momentum == 5 or day // 10 % 2, "No", -1),  # only hardly trading would pay
    ],
)
def test_a_threshold_changes_only_for_a_gain_that_lasts_and_its_line_works(wins, opening, value, tmp_path):
    section = thresholds.answer(evidence(momentum_trades(wins)))
    assert answers(section)[1].startswith(f"{opening},")
    (tmp_path / ".env").write_text("\n".join(line for line in lines(section) if line.startswith("VETO_")))
    settings = load_settings(tmp_path / ".env", {})
    assert (settings.min_avg_range_pct, settings.min_momentum_pct) == (0.07, pytest.approx(value, abs=0.5))


def test_a_channels_own_threshold_is_changed_by_the_channel_command():
    section = thresholds.answer(evidence(momentum_trades(lambda day, momentum: True), min_momentum_pct=2))
    assert lines(section)[1:] == ["VETO_MIN_MOMENTUM_PCT=-1", "signal-veto channel c --min-momentum-pct=-100"]
    alone = thresholds.answer(evidence(momentum_trades(lambda day, momentum: True), scope="c"))
    assert lines(alone) == ["signal-veto channel c --min-momentum-pct=-100"]


def test_which_trades():
    signals = [long(1, 0, liquidated=True), long(2, 3), long(3, 0, momentum=-2.5), long(4, 3, momentum=-1.001)]
    assert [[list(row.values()) for row in table] for table in tables(trades.answer(evidence(signals)))] == [
        [["BTC LONG", "-3.00", "1", "2025-02-20", "c", "stop hit, liquidated at 50x"]],
        [["BTC LONG", "-3.00", "3", "2025-02-22", "c", "momentum -2.50%, below -1%"]],
        [["BTC LONG", "+3.00", "4", "2025-02-23", "c", "momentum -1.001%, below -1%"]],
    ]


def test_zero_has_no_sign():
    assert [signed(each) for each in (-0.004, -0.0, 0.004, -0.006)] == ["0.00", "0.00", "0.00", "-0.01"]
    assert not re.search("[+-]", signed(-0.4, 0))
