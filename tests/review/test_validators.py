"""Which answers may replace the rules' audit."""

import json
from dataclasses import replace

import pytest

from signal_veto.domain.candles import NO_CANDLES
from signal_veto.domain.judging import Traces
from signal_veto.domain.rules import Metrics, Thresholds, checks
from signal_veto.review.conversation import conversation
from signal_veto.review.facts import Facts
from signal_veto.review.validators import check_reply

DEFAULTS = Thresholds(0.07, -1)
BURSTS = Traces("high", "3 volume bursts, the last 20 minutes ago, with a clear price move")
FALLING = Facts(
    "1000SHIBUSDT", "long", [92600, 93000.5, 94000], 90700, checks(Metrics(0.1393, -3.6571, 1440), DEFAULTS),
    BURSTS, "reliable", "the window is whole",
)  # fmt: skip
RIGHT = {
    "reasoning": "Step 1: the day's move is -3.66%.\nStep 2: that vetoes the signal.\nStep 3: volume was looked at.",
    "action": "skip",
    "sure_level": "high",
    "confidence": "reliable",
    "description": "Stay out, since the day's move is -3.66%.",
}


def faults(facts=FALLING, **fields):
    return "; ".join(check_reply(json.dumps(RIGHT | fields), facts)[1])


@pytest.mark.parametrize("field", ["description", "reasoning"])
@pytest.mark.parametrize(
    "sentence",
    ["Targets are 92,600, 93000.5 and $94000, with the stop loss at 90700.", "This LONG on 1000SHIBUSDT is risky.",
     "momentum24hPct is −3,66 %, under -1%.", "It is down -3.7%, which is below the -1% threshold.",
     "avgRangePct (0.14%) > 0.07% does not matter here.", "momentum24hPct=-3.657 is not above -1%.",
     "All 240 one-minute and 32 15m candles of the last 8 hours exist.", "knife_catching_long applies: skip.",
     "The data is reliable and shows 3 volume bursts with a price move.", "The market is falling, sure_level=high."],
)  # fmt: skip
def test_a_true_sentence_passes(field, sentence):
    assert faults(**{field: f"{RIGHT[field]} {sentence}"}) == ""


@pytest.mark.parametrize("field", ["description", "reasoning"])
@pytest.mark.parametrize(
    ("sentence", "fault"),
    [("Expect a 12% gain.", "12%"), ("Use a 5 percent stop.", "5 percent"), ("It rose 3.66%.", "3.66%"),
     ("That is -3.67%.", "-3.67%"), ("That is about -4%.", "-4%"), ("The range is near 0%.", "0%"),
     ("It may fall to 88000.", "88000"), ("It may fall to 1.25.", "1.25"), ("The target is 5.", "target is 5"),
     ("The stop is at 92600.", "stop is at 92600"), ("Targets are 92600 and 90700.", "90700"), ("Buy at $7.", "$7"),
     ("avgRangePct is -3.66%.", "avgRangePct"), ("momentum24hPct=-1% here.", "momentum24hPct=-1%"),
     ("So -3.66% is above -1%.", "above"), ("So -3.66% is not below -1%.", "not below"),
     ("So -3.66% is below 0.07%.", "below 0.07%"), ("avgRangePct 0.1393% < 0.07%.", "< 0.07%"),
     ("Avoid this SHORT.", "this SHORT"), ("Avoid this LONG on 92600.", "on 92600"), ("Avoid ABC.", "ABC"),
     ("So no rule applies.", "no rule"), ("So sleeping_coin_short applies.", "applies"),
     ("See knife_catching_short.", "knife_catching_short"), ("The market is holding up.", "holding up"),
     ("It shows no volume anomalies.", "no volume anomaly"), ("It shows 1 volume burst.", "1 volume burst"),
     ("It came 45 minutes ago.", "45 minutes"), ("It shows no price move.", "price move"),
     ("It shows a clear price move in the last 20 minutes.", "in the last 20 minutes"),
     ("The data is not reliable.", "not reliable"), ("So sure_level is low.", "low"),
     ("So confidence: not_reliable.", "not_reliable"), ("Sadly it has gaps.", "gaps"),
     ("Target prices are  not available.", "hole"), ("It has targets at  and stop loss set at .", "hole"),
     ("It has a stop loss set at.", "hole"), ("It has targets at and a stop.", "hole"), ("It fell by %.", "hole"),
     ("The stop is {stop}.", "hole"), ("This is a very risky thing to do. " * 3, "repeats"),
     ("Look \x1b[2J here.", "control")],
)  # fmt: skip
def test_a_false_or_broken_sentence_is_rejected(field, sentence, fault):
    assert fault in faults(**{field: f"{RIGHT[field]} {sentence}"})


@pytest.mark.parametrize(
    ("fields", "fault"),
    [({"action": "follow"}, "follow breaks"), ({"confidence": "not_reliable"}, "must be reliable"),
     ({"description": "The move is -3.66%, and you should follow it."}, "follow breaks"),
     ({"description": "The range is wide, at avgRangePct 0.1393%."}, "description does not state"),
     ({"reasoning": "The signal was checked with care against both rules, and then the volume was looked at."},
      "reasoning does not state"),
     ({"description": "Stay out, since the move is -3.66% and the"}, "mid-sentence"),
     ({"reasoning": "The move is -3.66%. " + "x" * 880}, "too long"), ({"sure_level": "low"}, "no reason"),
     ({"sure_level": "low", "reasoning": RIGHT["reasoning"] + " It is low, for 3 volume bursts."}, "no reason")],
)  # fmt: skip
def test_the_fields(fields, fault):
    assert fault in faults(**fields)


def test_a_doubtful_window_may_not_be_called_reliable():
    doubtful = replace(FALLING, confidence="not_reliable", data="there is no volume in the last 8 hours")
    assert (faults(doubtful), faults(doubtful, confidence="not_reliable")) == ("confidence must be not_reliable", "")


def test_the_model_may_rate_the_volume_otherwise_for_a_reason_of_its_own():
    assert faults(sure_level="medium", reasoning=f"{RIGHT['reasoning']} The spikes are one run, so medium.") == ""


@pytest.mark.parametrize("direction", ["long", "short"])
@pytest.mark.parametrize("thresholds", [DEFAULTS, Thresholds(0.2, -5), Thresholds(0, 2)])
def test_an_example_gives_no_action_away_and_its_number_cannot_leak(direction, thresholds):
    facts = replace(FALLING, direction=direction, checks=checks(Metrics(0.1393, -3.6571, 1440), thresholds))
    messages = conversation(NO_CANDLES, 10_000, facts)
    examples = [json.loads(message["content"]) for message in messages if message["role"] == "assistant"]
    assert [example["action"] for example in examples] == ["skip", "follow"]
    assert not any(word in messages[-1]["content"].lower() for word in ("skip", "follow", "applies"))
    right = {
        "action": facts.deciding.action,
        "reasoning": f"{facts.comparison}\n{facts.ratings}",
        "description": f"{facts.comparison}.",
    }
    assert faults(facts, **right) == ""
    for example in examples:
        number = example["reasoning"].split()[0].partition("=")[2].lstrip("+")
        assert number in faults(facts, **right | {"description": f"{facts.comparison}. It was {number}."})


def test_a_metric_exactly_on_its_threshold_is_said_to_be_so():
    facts = replace(FALLING, checks=checks(Metrics(0.1393, -1, 1440), DEFAULTS))
    assert facts.comparison == "momentum24hPct=-1.00% is exactly threshold=-1%"
    right = {"action": "follow", "reasoning": f"{facts.comparison}\n{facts.ratings}"}
    assert faults(facts, **right, description="Take it, since -1.00% >= -1% holds.") == ""
    assert "below" in faults(facts, **right, description="Take it, since -1.00% is below -1%.")


def test_all_reference_verdicts_get_their_action_and_pass(data):
    rows = [json.loads(line) for line in (data / "reference/verdicts.jsonl").read_text().splitlines()]
    assert len(rows) == 32
    for row in rows:
        facts = Facts(
            row["symbol"], row["direction"], row["targets"][:3], row["stoploss"],
            checks(Metrics(row["avgRangePct"], row["momentum24hPct"], 1440), DEFAULTS),
            Traces(row["sure_level"], ""),  # their candles are not in the data
            "reliable", "the window is whole",
        )  # fmt: skip
        assert facts.deciding.action == row["action"]
        assert check_reply(json.dumps(row), facts)[1] == [], row["description"]
