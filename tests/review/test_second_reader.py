"""Which of the model's answers about a post are accepted."""

import json
from itertools import permutations
from pathlib import Path

import pytest

from signal_veto.domain.prices import price_readings
from signal_veto.posts.readings import Call, Refusal
from signal_veto.review.model import CONTEXT_TOKENS
from signal_veto.review.second_reader import MAX_POST_BYTES, second_reading

POST = "#SOL/USDT x5\nKuingia: 141.5 - 143.2\nMalengo: 146 / 149.8\nKikomo: 137.4"
RIGHT = {"kind": "signal", "coin": "SOL/USDT", "entry": ["141.5", "143.2"], "targets": ["146", "149.8"],
         "stop": "137.4", "side": "long"}  # fmt: skip
LABELLED = [json.loads(line) for line in Path(__file__).with_name("posts.jsonl").read_text("utf-8").splitlines()]


def answered(text=POST, **changes):
    return second_reading(text, lambda *_: json.dumps(RIGHT | changes))


def question_about(text):
    asked = []
    second_reading(text, lambda *question: asked.append(question) or "")
    return asked[0] if asked else None


def choices_in(text):
    fields = question_about(text)[1]["anyOf"][0]["properties"]
    return fields["coin"]["enum"], fields["stop"]["enum"]


def test_a_right_answer_is_a_call_with_the_leverage_that_code_reads():
    assert answered() == Call("SOLUSDT", "long", "141.5", "143.2", ("146", "149.8"), "137.4", 5)
    assert second_reading(POST, lambda *_: f"```json\n{json.dumps(RIGHT)}\n```") == answered()


def test_the_model_can_only_pick_what_the_post_says():
    assert choices_in(POST + "\nHatari 2%, https://t.me/c/142/ETH") == (
        ["SOL/USDT"],
        ["141.5", "143.2", "146", "149.8", "137.4"],
    )
    assert choices_in("avax long\nkuingia 21.6 23 21")[0] == ["avax"]
    assert choices_in("BTC ni dhaifu, $1INCH SHORT 0.31 0.29 0.33") == (["1INCH"], ["0.31", "0.29", "0.33"])


def test_only_the_last_message_varies_and_the_longest_fits_the_context():
    longest = question_about(POST.ljust(MAX_POST_BYTES, "z"))[0]
    assert longest[:-1] == question_about(POST)[0][:-1]
    assert sum(len(message["content"].encode()) + 40 for message in longest) + 2048 < CONTEXT_TOKENS


@pytest.mark.parametrize(
    ("text", "changes", "cause"),
    [
        (POST, {"kind": "result"}, "news of an earlier trade"),
        (POST, {"kind": "signal!"}, "cannot be read"),
        (POST, {"entry": []}, "no whole trade"),
        (POST, {"coin": "BTC"}, "not in the post"),
        (POST, {"stop": "137"}, "not in the post"),
        (POST, {"side": "short"}, "SHORT"),
        (POST, {"targets": ["146"]}, "leaves out 149.8"),
        (POST, {"targets": ["143.2", "146", "149.8"]}, "two parts"),
        (POST, {"entry": ["141.5"], "targets": ["143.2", "146", "149.8"]}, "one list"),
        (POST + "\nLengo la mwisho: 1550", {}, "leaves out 1550"),
        (POST.replace("149.8", "149.8 / 960"), {}, "one list"),
        (POST.replace("146 / 149.8", "149.8 / 146"), {}, "may be mistyped"),
        (POST + "\nAu kuingia: 135\nKikomo: 131", {}, "leaves out 135"),
        (POST.replace("Kikomo", "Kuingia 2"), {}, "no label of its own"),
        (POST.replace("Kikomo", "Entry"), {}, "labelled as the entry"),
        (POST.replace("x5", "SHORT"), {}, "names the other side"),
        ("#SOL/USDT\nA: 141.5 - 143.2\nB: 146\nC: 137.4", {"targets": ["146"]}, "nothing confirms"),
        ("#SOL/USDT long\nA: 141.5 - 143.2\nB: 146\nC: 137.4", {"targets": ["146"]}, "nothing confirms"),
        ("Huu ni mfano tu, si biashara halisi\n" + POST, {}, "a sentence above"),
    ],
)
def test_an_answer_that_the_post_does_not_bear_out_is_refused(text, changes, cause):
    assert cause in answered(text, **changes).cause


@pytest.mark.parametrize(
    "text",
    [POST.replace("146", "146 ✅"), POST + " ✅", POST + "\nFaida: +45%", POST.replace("146", "~~146~~"),
     "Update\n" + POST, "Example\n" + POST, POST.replace("#SOL/USDT", ""), "#SOL 141.5 146", POST + "z" * 4000],
)  # fmt: skip
def test_the_model_is_not_asked_when_no_answer_could_pass(text):
    assert question_about(text) is None


def test_a_price_in_a_remark_and_a_number_far_from_the_trade_may_be_left_out():
    assert answered(POST + " (si 138)\nMtaji: 500") == answered()


@pytest.mark.parametrize("post", [post for post in LABELLED if post["kind"] == "signal"], ids=lambda p: p["language"])
def test_the_right_answer_passes_and_no_other_use_of_its_prices_changes_the_side_or_the_stop(post):
    expected = post["expected"]
    coins, numbers = choices_in(post["text"])
    (coin,) = [coin for coin in coins if expected["symbol"].startswith(coin.partition("/")[0])]

    def typed(*values):
        return [next(each for each in numbers if value in price_readings(each)) for value in dict.fromkeys(values)]

    entry, targets = typed(expected["entry_from"], expected["entry_to"]), typed(*expected["targets"])
    (stop,) = typed(expected["stoploss"])
    call = answered(post["text"], coin=coin, entry=entry, targets=targets, stop=stop, side=expected["direction"])
    assert call[:2] == (expected["symbol"], expected["direction"])
    assert call[4:6] == (tuple(targets), stop)
    other_side = {"long": "short", "short": "long"}[expected["direction"]]
    for first, *middle, last in permutations([stop, *entry, *targets]):
        if (first, last) == (targets[-1], stop):
            for cut in range(1, len(middle) + 1):
                answer = {"entry": middle[:cut], "targets": [*middle[cut:], last], "stop": first, "side": other_side}
                assert isinstance(answered(post["text"], coin=coin, **answer), Refusal), answer
