"""Each entry and exit rule, worked examples of each plan, and a plain second replay."""

import json
import random
from collections import Counter

import numpy as np
import pytest

from signal_veto.domain import replay as replay_module
from signal_veto.domain.candles import Candles
from signal_veto.domain.life import FollowUp
from signal_veto.domain.plan import Plan
from signal_veto.domain.replay import Replay
from signal_veto.domain.signal import Signal
from signal_veto.domain.trade import Course, settle

FLAT = (100, 100.5, 99.5, 100)
T = 1000  # the minute of publication
COSTS = Plan(fee_pct=0.1, slippage_pct=0.1)


def up(price):
    return (100, price, 100, 100)


def down(price):
    return (100, 100, price, 100)


def replay(bars, direction="long", plans=(COSTS,), zone=None, targets=(102, 104, 106, 108), leverage=None, fresh=240,
           before=100, said=(), step=None):  # fmt: skip
    """The trade under each plan. Prices are given for a LONG with its stop at 95, and mirrored about 100 for a SHORT.

    Bars start in the minute after publication, and one that is None is a hole. `before` is the price until then.
    `said` holds (the bar during which it was said, action, stop).
    """

    def mirror(*prices):
        return [price and (price if direction == "long" else 200 - price) for price in prices]

    edges = sorted(mirror(*zone)) if zone else (None, None)
    signal = Signal("X", direction, mirror(*targets), *mirror(95), *edges, leverage, T * 60)
    rows = [(minute * 60_000, *mirror(bar[0]), *sorted(mirror(*bar[1:3]), reverse=True), *mirror(bar[3]), 1)
            for minute, bar in enumerate([(before,) * 4, *bars], T) if bar]  # fmt: skip
    follow_ups = [
        FollowUp((T + 1 + bar) * 60 + 30, action, str(*mirror(stop)) if isinstance(stop, int) else stop)
        for bar, action, stop in said
    ]
    candles, course, step = Candles.from_rows(np.array(rows)), Course(T, *mirror(before)), step or len(bars) + 1
    replaying = Replay(signal, (T + fresh) * 60, *mirror(before), follow_ups, course)
    for start in range(T, T + len(bars) + 1, step):
        if not course.is_over:
            replaying.advance(candles.between(course.next_minute, start + step))
    trades = [settle(course, signal, plan) for plan in plans]
    return [t._replace(entry_price=mirror(t.entry_price)[0], exit_price=mirror(t.exit_price)[0]) for t in trades]


MISSED, LOW_ZONE = ("missed", None, None), {"zone": (97, 98)}
RULES = {
    "no zone enters at the first open": ([(101, 101, 100, 100)], {}, ("open", 101, None)),
    "an open inside the zone": ([FLAT], {"zone": (99, 101)}, ("open", 100, None)),
    "the nearer edge, from above": ([FLAT, (100, 100, 97, 98)], {"zone": (97.5, 99)}, ("open", 99, None)),
    "the nearer edge, from below": ([up(101.5)], {"zone": (101, 101.5)}, ("open", 101, None)),
    "the zone is not touched yet": ([FLAT] * 9, LOW_ZONE, ("open", None, None)),
    "touched in the last fresh minute": ([FLAT] * 238 + [down(97)], LOW_ZONE, ("open", 98, None)),
    "touched too late": ([FLAT] * 239 + [down(97)], LOW_ZONE, MISSED),
    "entry beyond the stop": ([(94, 94, 94, 94)], {}, MISSED),
    "entry beyond the first target": ([(103, 103, 103, 103)], {}, MISSED),
    "no entry after the first target": ([up(102), down(97)], LOW_ZONE, MISSED),
    "no entry after the stop": ([FLAT], {"before": 95}, MISSED),
    "a pull-back from past the first target": (
        [(103,) * 4, (103, 103, 97, 98)],
        LOW_ZONE | {"before": 103},
        ("open", 98, None),
    ),
    "the first target after a pull-back": (
        [(103, 103, 100, 100), up(102), down(97)],
        LOW_ZONE | {"before": 103},
        MISSED,
    ),
    "no entry after a cancel": ([FLAT, down(97)], LOW_ZONE | {"said": [(0, "cancel", None)]}, MISSED),
    "no entry after a stop move": ([FLAT, down(97)], LOW_ZONE | {"said": [(0, "move_stop", 96)]}, MISSED),
    "a cancel leaves an open trade alone": ([FLAT, up(106)], {"said": [(0, "cancel", None)]}, ("target", 100, 106)),
    "a close, at the next open": (
        [FLAT, FLAT, (101, 109, 90, 99)],
        {"said": [(1, "close", None)]},
        ("closed", 100, 101),
    ),
    "a moved stop holds from the next minute": (
        [FLAT, down(97), up(106)],
        {"said": [(1, "move_stop", 98)]},
        ("target", 100, 106),
    ),
    "a moved stop": ([FLAT, FLAT, down(97)], {"said": [(1, "move_stop", 98)]}, ("stop", 100, 98)),
    "a stop is never loosened": ([FLAT, FLAT, down(94)], {"said": [(1, "move_stop", 90)]}, ("stop", 100, 95)),
    "the third target, by a wick": ([FLAT, up(105), up(109)], {}, ("target", 100, 106)),
    "the last target, if fewer": ([FLAT, up(104)], {"targets": (102, 104)}, ("target", 100, 104)),
    "a gap past the target gains nothing": ([FLAT, (110, 110, 110, 110)], {}, ("target", 100, 106)),
    "the stop, by a wick": ([FLAT, down(95)], {}, ("stop", 100, 95)),
    "no target in the entry candle": ([up(109)], {}, ("open", 100, None)),
    "the stop in the entry candle": ([down(90)], {}, ("stop", 100, 95)),
    "both in one candle": ([FLAT, (100, 109, 94, 100)], {}, ("stop", 100, 95)),
    "a gap past the stop": ([FLAT, (92, 93, 91, 92)], {}, ("stop", 100, 92)),
    "30 days": ([FLAT] * 43_199 + [(100, 101, 100, 101), up(109)], {}, ("timeout", 100, 101)),
    "an hour's hole": ([FLAT, *[None] * 60, up(109)], {}, ("target", 100, 106)),
    "a longer hole": ([FLAT, *[None] * 61, up(109)], {}, ("open", 100, None)),
    "a longer hole is not a missed entry": ([*[None] * 300, FLAT], {}, ("open", None, None)),
}


@pytest.mark.parametrize("direction", ["long", "short"])
@pytest.mark.parametrize("rule", RULES)
def test_rule(rule, direction):
    bars, options, expected = RULES[rule]
    (trade,) = replay(bars, direction, **options)
    assert (trade.outcome, trade.entry_price, trade.exit_price) == expected


@pytest.mark.parametrize("direction", ["long", "short"])
@pytest.mark.parametrize(
    ("shares", "move_stop", "outcome", "targets_hit", "result"),
    [  # entered at 100, the price reaches 102 and 104 and then falls through the stop at 95
        ("first", "never", "target", 1, 2),
        ("third", "never", "stop", 2, -5),
        ("third", "breakeven", "stop", 2, 0),
        ("third", "trail", "stop", 2, 2),
        ("even", "never", "stop", 2, (2 + 4 - 5 - 5) / 4),
        ("even", "breakeven", "stop", 2, (2 + 4 + 0 + 0) / 4),
        ("even", "trail", "stop", 2, (2 + 4 + 2 + 2) / 4),
        ("halving", "never", "stop", 2, (8 * 2 + 4 * 4 - 3 * 5) / 15),
        ((50, 30, 20), "breakeven", "stop", 2, 0.5 * 2 + 0.3 * 4),
        ((60, 40), "never", "target", 2, 0.6 * 2 + 0.4 * 4),
        ((60,), "never", "stop", 2, 0.6 * 2 - 0.4 * 5),
    ],
)
def test_worked_example(direction, shares, move_stop, outcome, targets_hit, result):
    bars = [FLAT, (100, 102, 99, 101), (101, 104, 101, 103), (103, 103, 94, 94)]
    (trade,) = replay(bars, direction, [Plan(shares, move_stop)])
    assert (trade.outcome, trade.targets_hit) == (outcome, targets_hit)
    assert (trade.pnl_pct, trade.exit_price) == pytest.approx((result, 100 + result))


@pytest.mark.parametrize(
    ("side", "exit_price", "fee", "slippage", "result"),
    [
        (1, 110, 0.1, 0, 10 - 0.1 - 0.11),
        (-1, 90, 0.1, 0, 10 - 0.1 - 0.09),
        (-1, 110, 0.1, 0, -10 - 0.1 - 0.11),
        (1, 110, 0, 1, 100 * (108.9 - 101) / 101),
        (-1, 90, 0, 1, 100 * (99 - 90.9) / 99),
    ],
)
def test_costs_from_an_entry_at_100(side, exit_price, fee, slippage, result):
    assert Plan(fee_pct=fee, slippage_pct=slippage).result_pct(side, 100, exit_price) == pytest.approx(result)


@pytest.mark.parametrize("direction", ["long", "short"])
@pytest.mark.parametrize(
    ("low", "leverage", "liquidated"),
    [(96, 25, True), (96.5, 25, False), (96, None, False), (80, 10, False), (80, 25, True)],
)
def test_liquidation_counts_only_before_the_exit_and_leaves_the_result(direction, low, leverage, liquidated):
    bars = [FLAT, down(low), up(107), (100, 100, 50, 50)]
    (trade,), (unleveraged,) = replay(bars, direction, leverage=leverage), replay(bars, direction)
    assert (trade.liquidated, trade.pnl_pct) == (liquidated, unleveraged.pnl_pct)


def plain_replay(bars, plan, zone, targets, leverage, fresh, before, said, timeout):
    """A LONG, one candle at a time, as docs/outcomes.md tells it. It shares no code with the real replay."""
    count = len(targets)
    typed = {"first": [1], "third": [0, 0, 1], "even": [1] * count, "halving": [2**-n for n in range(count)]}
    weights = typed.get(plan.shares) or [share / 100 for share in plan.shares]
    weights = [weight / sum(weights) for weight in weights] if plan.shares in typed else weights
    shares = (weights + [0] * count)[: count - 1]
    shares.append(1 - sum(shares))
    awaits_pull_back = zone and before >= targets[0]
    is_dead = before <= 95 or (before >= targets[0] and not zone)
    entry = entered = None
    stop, left, proceeds, hit, liquidated = 95, 1, 0, 0, False
    for now, bar in enumerate(bars):
        if not bar:
            continue
        opened, high, low, close = bar
        heard = [(action, price) for when, action, price in said if when < now]
        if entry is None:
            if is_dead or heard or now + 1 >= fresh:
                return None
            if zone and not (low <= zone[1] and high >= zone[0]):
                best = close if awaits_pull_back else high
                awaits_pull_back = awaits_pull_back and low >= targets[0]
                is_dead = low <= 95 or (best >= targets[0] and not awaits_pull_back)
                continue
            entry, entered = min(max(opened, zone[0]), zone[1]) if zone else opened, now
            if not 95 < entry < targets[0]:
                return None
        stop = max([stop, *(price for _, price in heard if price and price < targets[-1])])
        outcome = None
        if ("close", None) in heard:
            outcome, price = "closed", opened
        elif low <= stop:
            outcome, price = "stop", min(stop, opened) if now > entered else stop
        liquidated |= bool(leverage) and (price if outcome else low) <= entry * (1 - 1 / leverage) + 1e-9
        while not outcome and now > entered and high >= targets[hit]:
            proceeds, left, hit = proceeds + shares[hit] * targets[hit], left - shares[hit], hit + 1
            if left < 1e-9:
                outcome, price = "target", 0
            elif plan.move_stop != "never":
                stop = max(stop, targets[hit - 2] if plan.move_stop == "trail" and hit > 1 else entry)
        if not outcome and now - entered + 1 >= timeout:
            outcome, price = "timeout", close
        if outcome:
            return outcome, entry, T + 1 + now, proceeds + left * price, liquidated, hit
    return entry and ("open", entry, None, None, liquidated, hit)


def test_every_plan_agrees_with_a_plain_second_replay_however_it_is_resumed(monkeypatch):
    monkeypatch.setattr(replay_module, "TIMEOUT_MINUTES", 20)
    plans = [*COSTS.standard_plans(), Plan((50, 30, 20), "trail"), Plan((25, 0, 25), "breakeven")]
    dice, seen = random.Random(14), Counter()
    for _ in range(700):
        price = before = dice.choice([95, 99, 100, 100, 100, 101, 103])
        bars = []
        for _ in range(dice.randint(5, 40)):
            opened = price + dice.choice([0] * 8 + [-2, 2])
            price = opened + dice.choice([-1, -0.5, 0, 0.5, 1, 1.5])
            bar = (opened, max(opened, price) + dice.choice([0, 0, 3]), min(opened, price) - dice.choice([0, 1]), price)
            bars.append(bar if dice.random() < 0.9 else None)
        follow_ups = [("cancel", None), ("close", None), ("move_stop", dice.randint(93, 103))]
        case = {
            "zone": dice.choice([None, (99, 101), (98, 99), (101, 101)]),
            "targets": (102, 104, 105, 107, 110)[: dice.randint(1, 5)],
            "leverage": dice.choice([None, 16, 32, 64]),
            "fresh": dice.randint(3, 20),
            "before": before,
            "said": sorted((dice.randint(-1, 20), *each) for each in dice.sample(follow_ups, dice.randint(0, 2))),
        }
        direction = dice.choice(["long", "short"])
        if direction == "short":
            case["leverage"] = None  # a mirrored entry has another liquidation price
        trades = replay(bars, direction, plans, step=dice.choice([None, 1, 7]), **case)
        for plan, trade in zip(plans, trades, strict=True):
            found = (trade.outcome, trade.entry_price, trade.exit_minute, trade.exit_price, *trade[-2:])
            expected = plain_replay(bars, plan, timeout=20, **case)
            assert found == pytest.approx(expected) if expected else trade.entry_price is None, (plan, case, bars)
            seen.update([trade.outcome, "liquidated"] if trade.liquidated else [trade.outcome])
    assert len(seen) == 7
    assert min(seen.values()) > 30, seen


def test_the_originals_22_trades(data):
    trades = [json.loads(line) for line in (data / "reference/trades.jsonl").read_text().splitlines()]
    results = [
        COSTS.result_pct(1 if each["direction"] == "long" else -1, each["entry_price"], each["exit_price"])
        for each in trades
    ]
    assert results == pytest.approx([each["pnl_pct"] for each in trades], abs=1e-9)
    assert (len(results), sum(each > 0 for each in results), round(sum(results), 2)) == (22, 15, 52.22)
