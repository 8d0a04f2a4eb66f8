"""The model as a second reader, for posts that the reader in code refuses.

The model only picks among the post's own numbers and words. Code then holds its answer against the post, and reads it
as it would any signal. Most posts that are refused have a typo or two trades, and those must stay refused.
"""

import json
import re
from collections.abc import Callable
from itertools import pairwise
from math import log10
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from signal_veto.domain.prices import price_readings
from signal_veto.domain.signal import BadSignal, Direction
from signal_veto.posts.kinds import SIDES, Kind
from signal_veto.posts.outline import outline_of
from signal_veto.posts.reader import leverage_of, read
from signal_veto.posts.readings import Call, Refusal
from signal_veto.posts.tokens import cleaned, lines_of, shape_of
from signal_veto.review.model import Message, without_fence

MAX_POST_BYTES = 4000  # with the examples and the answer, it fits the context

Ask = Callable[[list[Message], dict[str, Any]], str]
"""Takes the conversation and the schema of the answer, and gives the model's reply."""

_NOT_SIGNALS = {
    "result": "news of an earlier trade",
    "market": "talk about the market",
    "advert": "an advert or chat",
}
_SYSTEM = """You sort the posts of a crypto channel, in any language. "kind" is:
signal: it calls a new trade, to be opened now
result: it tells of an earlier trade: a target or stop was hit, it was closed, changed or cancelled, or it is a boast
market: prices, levels or forecasts, and no trade
advert: an offer, a lesson or chat
For a signal, copy its coin and all of its prices. A long buys, and its stop is below the entry. A short sells."""
_EXAMPLES: list[tuple[str, dict[str, object]]] = [
    (
        "#KAS/USDT salg x10\nInngang: 0.0842 - 0.0850\nMål 1: 0.0820\nMål 2: 0.0795\nStopp: 0.0877",
        {"kind": "signal", "coin": "KAS/USDT", "entry": ["0.0842", "0.0850"], "targets": ["0.0820", "0.0795"],
         "stop": "0.0877", "side": "short"},
    ),
    ("Вчерашният ни сигнал за ZEC стигна целта\nВход: 41,2\nЦели: 42,5 / 44\nСтоп: 39,8", {"kind": "result"}),
    ("GMX šodien\nAtbalsts: 14.1\nCena: 14.6\nPretestība: 15.2", {"kind": "market"}),
    (
        "Pirkti VET\nĮėjimas 0,0231\nPelnas 0,0238 / 0,0246 / 0,026\nNuostolis 0,0224",
        {"kind": "signal", "coin": "VET", "entry": ["0,0231"], "targets": ["0,0238", "0,0246", "0,026"],
         "stop": "0,0224", "side": "long"},
    ),
]  # fmt: skip

# Not a percentage, a leverage or a part of a ticker.
_NUMBER = re.compile(r"(?<![\dxXхХ])(?<!\d[.,])(?>\d+(?:[.,]+\d+)*[kKк]?)(?! ?%| ?[xXхХ]\b|(?!USD|usd)[a-zA-Z]{2})")
_WORD = re.compile(r"(?<![\w@/.])[#$]?\d*[a-z][a-z\d]*(?: ?/ ?(?:usd[tc]?|btc|eth))?(?![a-z\d])", re.I | re.ASCII)
_PAIR = re.compile(r".(?:/.*|usd[tc])$", re.IGNORECASE)
_NO_COIN = re.compile(r"[#$]?(?:usd[tc]?|vip|x\d+|\d+[xk])$", re.IGNORECASE)
_LINK = re.compile(r"https?://\S+|t\.me/\S+")
_BRACKETS = re.compile(r"\([^()\n]*\)")
_SEPARATORS = re.compile(r"[\d\s.,;:/|()$~〜*_=+-]+|usd[tc]?", re.IGNORECASE)
# In any language: a tick after a price, or a gain on a line that has no price.
_RESULT = re.compile(r"\d[^\w\n]{0,3}[✅✔☑][^\w\n]*(?:$|\d)|^[^\d\n]*\+\d[\d.,]* ?%", re.MULTILINE)
_ROLES = {Kind.ENTRY: "entry", Kind.MORE: "entry", Kind.TARGET: "target", Kind.STOP: "stop"}
_LABELS = {*_ROLES, *SIDES}
_PROSE_WORD = re.compile(r"(?<!\S)[^\W\d_]")
_SENTENCE_WORDS = 6
_REACH = 1.3  # a number within this factor of the trade's prices could be one of them


class _Answer(BaseModel, coerce_numbers_to_str=True):
    kind: Literal["signal", "result", "market", "advert"]
    coin: str = ""
    entry: list[str] = []
    targets: list[str] = []
    stop: str = ""
    side: Direction | None = None


class _Number(NamedTuple):
    text: str
    label: str  # the words that lead up to it; empty if it only continues a list
    role: str | None  # as the model has it


def stored_reading(text: str, model_name: str, ask: Ask) -> dict[str, Any]:
    """The second reading, as posts.model_reading holds it."""
    reading = second_reading(text, ask)
    found = {"call": reading._asdict()} if isinstance(reading, Call) else {"refusal": reading.cause}
    return {"model": model_name, **found}


def second_reading(text: str, ask: Ask) -> Call | Refusal:
    """`ask` is called once, or not at all if no answer could pass."""
    text = _LINK.sub("", cleaned(text.encode(errors="replace").decode()))
    numbers, coins = list(dict.fromkeys(_NUMBER.findall(text))), _possible_coins(text)
    try:
        _check_worth_asking(text, numbers, coins)
        answer = _answer_in(ask(_conversation(text), _schema(numbers, coins)), numbers, coins)
        call = _as_call(answer)
        _check_against_post(answer, call, text)
    except BadSignal as cause:
        return Refusal(str(cause))
    return call._replace(leverage=leverage_of(text))


def _kinds_in(text: str) -> list[Kind]:
    """What the reader in code makes of its words."""
    return [token.kind for line in lines_of(shape_of(text)) for token in line]


def _possible_coins(text: str) -> list[str]:
    """The pairs, or else the words with a $, or else the hashtags and capitals, or else the heading's one word."""
    words = [word for word in _WORD.findall(text) if _LABELS.isdisjoint(_kinds_in(word)) and not _NO_COIN.match(word)]
    pairs = [word for word in words if _PAIR.search(word)]
    marked = [word for word in words if word[0] == "$"]
    others = [word for word in words if word[0] == "#" or word.isupper()]
    heading = [word for word in _WORD.findall(text.strip().partition("\n")[0]) if word in words]
    lone = heading if len(heading) == 1 else []
    return list(dict.fromkeys(word.lstrip("#$") for word in pairs or marked or others or lone))


def _check_worth_asking(text: str, numbers: list[str], coins: list[str]) -> None:
    if len(text.encode()) > MAX_POST_BYTES:
        raise BadSignal("it is too long for the model")
    if len(numbers) < 3:
        raise BadSignal("it has too few prices for an entry, a target and a stop")
    if not coins:
        raise BadSignal("none of its words is written as a coin")
    outline = outline_of(shape_of(text))
    is_about_another = outline.ticked or outline.is_update or outline.is_addition
    if is_about_another or _RESULT.search(text) or {Kind.STRIKE, Kind.EXAMPLE} & {*_kinds_in(text)}:
        raise BadSignal("it bears the marks of a result, an update or an example")


def _conversation(text: str) -> list[Message]:
    """Only the last message varies, so Ollama has the others in its cache."""
    messages = [{"role": "system", "content": _SYSTEM}]
    for post, answer in _EXAMPLES:
        messages.append({"role": "user", "content": post})
        messages.append({"role": "assistant", "content": json.dumps(answer, separators=(",", ":"))})
    return [*messages, {"role": "user", "content": text}]


def _schema(numbers: list[str], coins: list[str]) -> dict[str, Any]:
    def record(**fields: object) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    def prices(most: int) -> dict[str, Any]:
        return {"type": "array", "items": {"enum": numbers}, "minItems": 1, "maxItems": most}

    signal = record(
        kind={"enum": ["signal"]},
        coin={"enum": coins},
        entry=prices(4),
        targets=prices(12),
        stop={"enum": numbers},
        side={"enum": ["long", "short"]},
    )
    return {"anyOf": [signal, record(kind={"enum": list(_NOT_SIGNALS)})]}


def _answer_in(reply: str, numbers: list[str], coins: list[str]) -> _Answer:
    """Not every server enforces the schema."""
    try:
        answer = _Answer.model_validate_json(without_fence(reply))
    except ValidationError:
        raise BadSignal("the model's answer cannot be read") from None
    if answer.kind != "signal":
        raise BadSignal(f"the model takes it for {_NOT_SIGNALS[answer.kind]}")
    if not (answer.entry and answer.targets and answer.side):
        raise BadSignal("the model finds no whole trade in it")
    if answer.coin not in coins or not {*answer.entry, *answer.targets, answer.stop} <= {*numbers}:
        raise BadSignal("the model gives a coin or a price that is not in the post")
    return answer


def _as_call(answer: _Answer) -> Call:
    """The answer, written as a plain post and read by the reader in code."""
    lines = [f"Coin: ${answer.coin}", str(answer.side), f"Entry: {' - '.join(dict.fromkeys(answer.entry))}"]
    lines += [*(f"Target: {price}" for price in dict.fromkeys(answer.targets)), f"Stop: {answer.stop}"]
    call = read("\n".join(lines))
    if not isinstance(call, Call):
        raise BadSignal("as the model reads it, " + (call.cause if isinstance(call, Refusal) else "it is no signal"))
    return call


def _check_against_post(answer: _Answer, call: Call, text: str) -> None:
    roles = dict.fromkeys(answer.entry, "entry") | dict.fromkeys(answer.targets, "target") | {answer.stop: "stop"}
    if len(roles) < len({*answer.entry}) + len({*answer.targets}) + 1:
        raise BadSignal("the model gives one price two parts")
    numbers = _numbers_in(text, roles)
    _check_lists(numbers)
    as_posted = dict.fromkeys(number.text for number in numbers if number.role == "target")
    if [*as_posted] != [*dict.fromkeys(answer.targets)]:
        raise BadSignal("its targets do not stand in order, so one may be mistyped")
    known = {number: role for number in numbers if number.role and (role := _known_role(number.label))}
    for number, role in known.items():
        if role != number.role:
            raise BadSignal(f"the model takes {number.text} for the {number.role}, but it is labelled as the {role}")
    sides = {SIDES[kind] for kind in _kinds_in(text) if kind in (Kind.LONG, Kind.SHORT)}
    if sides - {call.direction}:
        raise BadSignal(f"the model reads a {call.direction.upper()}, but the post names the other side")
    # Any three prices make a trade with one target, and read backwards they make one of the other side.
    is_usual = len(call.targets) > 1 and next(number.role for number in numbers if number.role) == "entry"
    if not ({"stop", "target"} & {*known.values()} or is_usual):
        raise BadSignal("nothing confirms which of its prices is the stop, and which the target")
    # Such a sentence may say that what follows is a boast or a lesson, and small models overlook that.
    *above_the_coin, _ = text.partition(answer.coin)[0].split("\n")
    if any(len(_PROSE_WORD.findall(line)) >= _SENTENCE_WORDS for line in above_the_coin):
        raise BadSignal("a sentence above its coin may change what it means")


def _numbers_in(text: str, roles: dict[str, str]) -> list[_Number]:
    """Those that the model took, and those beside them in a list. Raises BadSignal if it left out a likely price."""
    taken = [value for price in roles for value in price_readings(price)]
    remarks = [found.span() for found in _BRACKETS.finditer(text)]
    numbers, end = [], 0
    for found in _NUMBER.finditer(text):
        role, is_count = roles.get(found[0]), found[0].isdigit() and len(found[0]) < 3
        if not role and any(start < found.start() < stop for start, stop in remarks):
            continue
        if not role and is_count and (len(found[0]) == 1 or not _is_near(found[0], taken)):
            continue
        if not role and _is_near(found[0], taken, any_scale=True):
            raise BadSignal(f"the model leaves out {found[0]}, which could be one of its prices")
        numbers.append(_Number(found[0], _label(text[end : found.start()], is_first=not end), role))
        end = found.end()
    return numbers


def _is_near(number: str, prices: list[float], any_scale: bool = False) -> bool:
    """With `any_scale`, also if its decimal point is in the wrong place."""
    gaps = [log10(value / price) for value in price_readings(number) for price in prices]
    return not gaps or any(abs(gap - round(gap) * any_scale) < log10(_REACH) for gap in gaps)


def _label(before: str, is_first: bool) -> str:
    """The last line of words before a number. The rest of the line of the number before it belongs to that one."""
    lines = before.split("\n")
    words = [" ".join(_SEPARATORS.sub(" ", line).split()) for line in (lines if is_first else lines[1:] or lines)]
    return next(filter(None, reversed(words)), "")


def _known_role(label: str) -> str | None:
    return next((_ROLES[kind] for kind in reversed(_kinds_in(label)) if kind in _ROLES), None)


def _check_lists(numbers: list[_Number]) -> None:
    """Prices under one label play one part, and the stop has its label to itself."""
    for before, number in pairwise(numbers):
        if not number.label and number.role != before.role:
            raise BadSignal(f"the model parts {before.text} from {number.text}, which stand in one list")
    stop_labels = {number.label for number in numbers if number.role == "stop"}
    if any(number.label in stop_labels and number.role != "stop" for number in numbers):
        raise BadSignal("the price that the model takes for the stop has no label of its own")
