"""The report's answers, on trades whose truth is known. A win is +1 R, and a loss -1 R."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from signal_veto.cli.parser import parse
from signal_veto.domain.channel import Channel
from signal_veto.domain.rules import Thresholds
from signal_veto.home import Home
from signal_veto.outcomes import advice, channels, left_out, money
from signal_veto.outcomes.document import Lines, Table, Text, channel_command, dollars, signed
from signal_veto.settings import load_settings
from support.replayed import evidence, long

IN_HOME = "--home '/my home'"


def words(blocks):
    return " ".join(block.words for block in blocks if isinstance(block, Text))


def lines(blocks):
    return [line for block in blocks if isinstance(block, Lines) for line in block.lines]


def tables(blocks):
    return [[list(row.cells) for row in block.rows] for block in blocks if isinstance(block, Table)]


def pattern(targets_hit, count, **given):
    return [long(day, targets_hit[day % len(targets_hit)], **given) for day in range(count)]


@pytest.mark.parametrize(
    ("passed", "vetoed", "count", "verdict", "said"),
    [
        ([3, 3, 3, 0], [0, 0, 0, 3], 80, "help",
         r"vetoes made \$4,9.* \+0.50 R a trade, which is more than luck.* 40.0 R better .*, which is more than luck"),
        ([0, 0, 0, 3], [3, 3, 3, 0], 80, "harm",
         r"vetoes cost \$3,2.* -0.50 R a trade, which is more than luck.* 40.0 R worse .*, which is more than luck"),
        ([0], [0], 80, "cannot tell", r"vetoes made .* -1.00 R a trade, which is more .* 0.0 R .* could be luck"),
        ([3, 0], [3, 0], 80, "cannot tell", r" 0.00 R a trade, which could be luck.* 0.0 R .*, which could be luck"),
        ([3], [0], 3, "cannot tell", r"a trade, but there are too few .* at random, but there are too few"),
    ],
)  # fmt: skip
def test_what_the_vetoes_made_and_whether_that_is_luck(passed, vetoed, count, verdict, said):
    signals = pattern(passed, count) + [long(day + 0.5, vetoed[day % len(vetoed)], -2) for day in range(count)]
    section = money.answer(evidence(signals))
    assert re.search(said, words(section.answer))
    assert section.figures["vetoes"]["verdict"] == verdict


def test_vetoes_at_random_are_seldom_said_to_help():
    dice = np.random.default_rng(0)
    trades = evidence([long(day / 2, dice.choice([0, 0, 3])) for day in range(400)]).traded
    signs = []
    for _ in range(400):
        trades.followed = dice.random(400) < 0.7
        signs.append(money.gain_over_chance(trades, 1)[1].sign)
    assert signs.count(0) >= 390


def test_luck_is_not_named_where_no_test_was_run():
    # There are enough trades to choose another plan, but the later ones fall on too few days to test it.
    few_days = [long(day, 1) for day in range(60)] + [long(60 + number / 5, 1) for number in range(30)]
    assert "too few trades to test that" in words(advice.on_exits(evidence(few_days)).answer)
    for question in (money.answer, channels.answer, advice.on_exits, advice.on_thresholds):
        assert "luck" not in words(question(evidence([*pattern([3, 0], 5), long(9, 0, -2)])).answer)


def test_open_trades_count_so_that_a_far_stop_does_not_flatter_a_coin_flip():
    wide = {"stop": 80, "targets": (101.5,)}
    signals = [long(day, 0, open_at=91, **wide) if day % 7 == 0 else long(day, 1, **wide) for day in range(350)]
    (card,) = channels.answer(evidence(signals)).figures["channels"]
    assert (card["verdict"], card["trades"], card["open_trades"]) == ("cannot tell", 350, 50)
    assert card["mean_r"] == pytest.approx(0)


def test_the_account_leaves_out_a_watch_only_channel_unless_it_is_asked_for():
    watched, losers = Channel("new", trade=False), pattern([0], 2, channel="new")
    section = money.answer(evidence([*losers, long(0.01, 3)], watched))  # the traded one repeats a watched signal
    assert section.figures["account"]["end"] == 10_100
    assert "does not trade 1 watch-only channel" in words(section.answer)
    assert words(money.answer(evidence(losers, watched)).answer).startswith("Every channel is watch-only")
    alone = money.answer(evidence(losers, watched, scope="new"))
    assert words(alone.answer).startswith("$10,000 would have become $9,801, had new been traded.")


@pytest.mark.parametrize(
    ("compared", "verdict", "luck"), [(1, "pays", "is more than luck"), (40, "cannot tell", "could be luck")]
)
def test_one_channels_trades_get_one_verdict(compared, verdict, luck):
    found = evidence(pattern([3, 3, 3, 0], 47), scope="c", compared=compared)
    assert f"a trade, which {luck}" in words(money.answer(found).answer)
    assert channels.answer(found).figures["channels"][0]["verdict"] == verdict


def test_a_repeated_signal_counts_once_in_the_account_and_in_each_channel_and_is_said_to_be_left_out():
    found = evidence([long(0, 3, channel="a"), long(0.05, 3, channel="a"), long(0.1, 3, channel="b"), long(0.2, 3)])
    assert [each.channel for each in found.traded.signals] == ["a", "c"]
    assert {name: len(trades) for name, trades in found.by_channel.items()} == {"a": 1, "b": 1, "c": 1}
    assert words(left_out.answer(found).answer) == "Of 4 signals, the results leave out 2 repeated."
    assert words(left_out.answer(evidence([long(0, 3)])).answer).startswith("Nothing")


def test_the_scorecard():
    signals = [
        long(day, [3, 3, 3, 3, 1][day % 5], channel="good", leverage=[50, 25][day % 4 > 0]) for day in range(100)
    ]
    signals += pattern([0, 0, 2, 3], 100, channel="it's bad") + pattern([3], 5, channel="young")
    signals += pattern([3, 0, 3, 0, 3], 50, channel="so-so")
    section = channels.answer(evidence(signals))
    assert [row[:4] + row[5:] for row in tables(section.answer)[0]] == [
        ["good", "pays", "100", "+0.60", "-", "25%"],
        ["so-so", "cannot tell", "50", "+0.20", "about 200", "0%"],
        ["it's bad", "loses", "100", "-0.50", "-", "0%"],
        ["young", "cannot tell", "5", "+1.00", "at least 15", "0%"],
    ]
    assert [row[1:3] for row in tables(section.details)[0]] == [[won, "50%"] for won in ("80%", "60%", "25%", "100%")]
    assert re.match("Trade good: .* Do not trade it's bad: .* so-so could be luck.* test young", words(section.answer))
    assert list(map(shlex.split, lines(section.answer))) == [
        ["signal-veto", "channel", "it's bad", "--watch-only", "--home", "/my home"]
    ]
    watched = channels.answer(evidence(signals, Channel("good", trade=False), Channel("it's bad", trade=False)))
    assert lines(watched.answer) == [f"signal-veto channel good --trade {IN_HOME}"]


@pytest.mark.parametrize("name", ["-5% club", "a b; c $HOME 'd'"])
def test_a_command_can_be_copied_whatever_the_channels_name(name):
    args = parse(shlex.split(channel_command(Home(Path("/my home")), name, "--min-momentum-pct=-2.5"))[1:])
    assert (args.name, args.min_momentum_pct, str(args.home)) == (name, -2.5, "/my home")


@pytest.mark.parametrize(
    ("later", "said", "advised"),
    [
        ([1], 'Change to "all at target 1", for c. .* /my home/.env:', ["VETO_EXITS=first", "VETO_MOVE_STOP=never"]),
        ([1, 3], 'Keep your plan. .* "all at target 1" gave [+]10.0 R against your 0.0, which could be luck', []),
        ([3], "Keep your plan: .* gained nothing later", []),
    ],
)
def test_exits_are_chosen_on_earlier_trades_and_measured_on_later_ones(later, said, advised):
    section = advice.on_exits(evidence([long(day, 1 if day < 60 else later[day % len(later)]) for day in range(90)]))
    assert re.match(said, words(section.answer))
    assert lines(section.answer + section.details) == advised
    rows = {name: means for name, *means in tables(section.details)[0]}
    assert (len(rows), rows["all at target 1 (best earlier)"]) == (10, ["+0.33", "+0.33"])
    assert rows["even shares, stop to break-even"][0] == "+0.11"


def test_a_channel_with_its_own_plan_is_judged_on_it_and_advised_by_itself():
    signals = pattern([1], 90, channel="quick") + pattern([1], 90, channel="slow", symbol="ETHUSDT")
    found = evidence(signals, Channel("quick", exits="first"), Channel("slow", move_stop="trail"))
    assert [card["mean_r"] for card in channels.answer(found).figures["channels"]] == pytest.approx([1 / 3, 0])
    section = advice.on_exits(found)
    assert lines(section.answer) == [f"signal-veto channel slow --exits=first --move-stop=never {IN_HOME}"]
    assert section.figures == {"exits": [{"channel": "slow", "exits": "first", "move_stop": "never"}]}


def momentum_trades(wins):
    """`wins` is given a trade's day and its momentum, which is from -4 to 5."""
    return [long(day, 3 * wins(day, day % 10 - 4), momentum=day % 10 - 4) for day in range(690)]


@pytest.mark.parametrize(
    ("wins", "value"),
    [
        (lambda day, momentum: momentum >= 0, 0),
        (lambda day, momentum: True, -100),
        (lambda day, momentum: momentum >= (0 if day < 460 else -1), None),  # it held only on the earlier trades
        (lambda day, momentum: False, None),  # trading less would save money, whichever trades were dropped
        (lambda day, momentum: momentum == 5 or day // 10 % 2, None),  # only hardly trading would pay
    ],
)
def test_a_threshold_changes_only_for_a_gain_that_lasts_and_its_line_works(wins, value, tmp_path):
    section = advice.on_thresholds(evidence(momentum_trades(wins)))
    if value is None:
        assert "Keep your LONG threshold of -1%" in words(section.answer)
        assert lines(section.answer + section.details) == []
    else:
        (tmp_path / ".env").write_text("\n".join(lines(section.answer)))
        assert load_settings(tmp_path / ".env", {}).min_momentum_pct == pytest.approx(value, abs=0.5)


def test_a_channels_own_threshold_is_changed_by_the_channel_command():
    signals = momentum_trades(lambda day, momentum: True)
    for found in (evidence(signals, Channel("c", min_momentum_pct=2)), evidence(signals, scope="c")):
        assert lines(advice.on_thresholds(found).answer) == [f"signal-veto channel c --min-momentum-pct=-100 {IN_HOME}"]


def test_an_edited_threshold_changes_only_its_own_section():
    signals = [long(0, 3), long(1, 3, momentum=-2), long(2, 0, momentum=-9)]
    before, after = evidence(signals), evidence(signals, thresholds=Thresholds(0.07, -5))
    for question in (money.answer, channels.answer, advice.on_exits, left_out.answer):
        assert question(before).figures == question(after).figures
    assert "Today's" not in words(advice.on_thresholds(before).answer)
    assert "changed 1 verdict, and given +2.0 R in place of +1.0" in words(advice.on_thresholds(after).answer)


def test_the_notable_trades():
    signals = [long(1, 0), long(2, 3), long(3, 0, momentum=-2.5), long(4, 3, momentum=-1.001)]
    assert tables(money.answer(evidence(signals)).details) == [
        [["BTC LONG", "c", "2025-02-20", "stop", "-1.00", str(signals[0].id)]],
        [["BTC LONG", "c", "2025-02-22", "stop", "-1.00", str(signals[2].id)]],
        [["BTC LONG", "c", "2025-02-23", "target", "+1.00", str(signals[3].id)]],
    ]


def test_zero_has_no_sign_and_small_amounts_have_cents():
    assert [signed(each) for each in (-0.004, -0.0, 0.004, -0.006)] == ["0.00", "0.00", "0.00", "-0.01"]
    assert [dollars(each) for each in (-0.001, 50, 7.5, -3, 13_132.6)] == ["$0", "$50", "$7.50", "-$3", "$13,133"]
