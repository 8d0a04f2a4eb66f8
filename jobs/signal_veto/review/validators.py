"""A review's answer: its shape, and the tests that it must pass before it replaces the rules' audit."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints, ValidationError

from signal_veto.domain.audit import Confidence, SureLevel
from signal_veto.domain.candles import QUARTERS, WINDOW_MINUTES
from signal_veto.domain.judging import WHOLE_WINDOW
from signal_veto.domain.rules import Action, Check
from signal_veto.domain.text import clip, printable
from signal_veto.review.facts import MINUTES_SHOWN, STATES, Facts, side_of
from signal_veto.review.model import without_fence

# Ollama ends a text at its maxLength, which stops a model that rambles. From 2,000 up it can fail the request.
_MAX_LENGTHS = {"reasoning": 900, "description": 600}

_ADVICE = re.compile(r"(?:^|\b(?:action\W{1,3}(?:is )?|should |must |so,? ))(follow|skip)\b(?![ -]rule)", re.IGNORECASE)
_VOLUME = r"no volume anomaly|\d+ volume bursts?"

# The phrases of the examples and the findings. A model that uses one where it does not hold has copied it.
_CLAIMS = (
    r"ABC|XYZ|this (?:LONG|SHORT)(?: on [A-Z\d]+)?",
    r"(?:no rule|\w+_\w+|[A-Z]+) applies(?:: \w+)?|(?:sleeping|knife)_\w+",
    rf"(?<!if )(?i:{'|'.join(STATES.values())})",
    rf"{_VOLUME}|(?<=\ba )volume burst|\d+ minutes ago|with(?:out)? a clear price move",
    rf"(?:in|within|over|for|during) the (?:last|past) (?!{MINUTES_SHOWN} )\d+ minutes",  # a burst's age, misread
    rf"{WHOLE_WINDOW}|it has gaps|data is (?:not )?reliable",
    r"(?i:sure_level|confidence)(?: is)?[ =:]+(?:low|medium|high|reliable|not_reliable)\w*",
)
_CLAIM = re.compile(rf"\b(?:{'|'.join(_CLAIMS)})\b")
_PARAPHRASES = {
    r"\b(?:no|without(?: a| any)?) (?:clear )?price move\w*": "without a clear price move",
    r"\b(?:with |(?<!without ))a (?:clear )?price move\w*": "with a clear price move",
    r"\b[Nn]o volume (?:anomal|burst)\w*": "no volume anomaly",
}

# Where a value is missing: "targets at  and stop at .", "is % below", "{stop}".
_HOLE = re.compile(
    r"\w+  +\w+|\w+ +[.,;](?![\d.])|(?<!\d)(?<!\d\s)%|\( *\)|[{}]|<\w+>"
    r"|(?:\b(?:set|targets?|stop|loss|prices?|is|are) (?:at|of|below|above)|=)(?:[.,;](?!\d)| and\b|$)"
)

_MAX_COUNT = 60  # a whole number up to this may count steps, hours or candles
_PERCENT = r"\s?(?:[%％]|per ?cent|pct\b|процент)"
_DIGITS = r"(?:\d+(?:,\d{3})*(?:[.,]\d+)?|\.\d+)"
_SIGNED = rf"[-+−–‑]?{_DIGITS}"
_NUMBER = re.compile(rf"(?<![\d.])(?!24hPct)(?:(?<![\w%])[-−–‑])?{_DIGITS}(?P<percent>{_PERCENT})?", re.IGNORECASE)
_METRIC = re.compile(rf"(avgRangePct|momentum24hPct)(?: is| of)?[ =:(]*({_SIGNED}(?:{_PERCENT})?)")
_PRICES = re.compile(
    r"(?:\b(?P<label>target|tp|take.profit|stop|sl|entry|price|support|resistance|reach)(?:s|es)?"
    r"(?:[ -](?:loss|prices?|levels?|is|are|set|at|of|to|near))*[ :=($]+|\$)"
    rf"(?P<prices>{_DIGITS}(?:(?:,? and |, | )\$?{_DIGITS})*)(?![\d.]*{_PERCENT})",
    re.IGNORECASE,
)
_COMPARISON = re.compile(
    rf"(?P<left>{_SIGNED}%)\)?,? *(?:which )?(?:is )?(?P<negated>not )?"
    r"(?:(?P<below><=?|≤|below|under|(?:less|lower) than)|(?P<above>>=?|≥|above|over|(?:greater|higher) than)|exactly)"
    rf"(?: the)?(?: threshold| limit)?(?: of)?[ =(]*(?P<right>{_SIGNED})%"
)


class ModelAnswer(BaseModel):
    """The model writes the fields in this order, so it reasons before it decides."""

    reasoning: Annotated[str, StringConstraints(strip_whitespace=True, min_length=80)]
    action: Action
    sure_level: SureLevel
    confidence: Confidence
    description: Annotated[str, StringConstraints(strip_whitespace=True, min_length=30)]


def answer_schema() -> dict[str, Any]:
    """For Ollama's `format`. It sets no pattern: a model that is denied a word leaves a hole in its sentence."""
    schema = ModelAnswer.model_json_schema()
    del schema["description"]
    for name, length in _MAX_LENGTHS.items():
        schema["properties"][name]["maxLength"] = length
    return schema


def _read_answer(reply: str) -> tuple[ModelAnswer | None, list[str]]:
    """The answer, if the reply has the shape of one, and what is wrong with that shape."""
    text = without_fence(reply)
    if not text:
        return None, ["the reply was empty"]
    try:
        answer = ModelAnswer.model_validate_json(text)
    except ValidationError as error:
        faults = [f"{found['loc'][0]}: {found['msg']}" for found in error.errors() if found["loc"]]
        return None, faults or ["the reply was not one JSON object"]
    # A text that was ended for its length may have lost a last space since.
    cut = [name for name, length in _MAX_LENGTHS.items() if len(getattr(answer, name)) >= length - 1]
    return answer, [f"the {name} is too long; be brief" for name in cut]


def check_reply(reply: str, facts: Facts) -> tuple[ModelAnswer | None, list[str]]:
    """The answer, if the reply has the shape of one, and everything that is wrong with it."""
    answer, faults = _read_answer(reply)
    if answer and not faults:
        faults += _field_faults(answer, facts)
        for name, text in (("reasoning", answer.reasoning), ("description", answer.description)):
            faults += [f"the {name} {fault}" for fault in _text_faults(text, answer, facts)]
    return answer, faults


def _field_faults(answer: ModelAnswer, facts: Facts) -> Iterator[str]:
    for action in {answer.action, *map(str.lower, _ADVICE.findall(answer.description))} - {facts.deciding.action}:
        yield f"the action {action} breaks the rules"
    if answer.confidence != facts.confidence:
        yield f"confidence must be {facts.confidence}"
    own_reason = re.search(rf"\b{answer.sure_level}\b", answer.reasoning) and not re.search(_VOLUME, answer.reasoning)
    if answer.sure_level != facts.volume.level and not own_reason:
        yield f"sure_level is not {facts.volume.level}, and the reasoning gives no reason of its own"
    if not re.search(r"[.!?]\W*$", answer.description):
        yield "the description ends in mid-sentence"


def _text_faults(text: str, answer: ModelAnswer, facts: Facts) -> Iterator[str]:
    check = facts.deciding
    if not _states(text, check):
        yield f"does not state {check.metric}={check.shown}%"
    if untrue := [*_false_figures(text, facts), *_false_claims(text, answer, facts)]:
        yield f"says what the facts do not: {printable(clip(', '.join(dict.fromkeys(untrue)), 100))}"
    if hole := _HOLE.search(text):
        yield f"has a hole at {clip(hole[0], 30)!r}"
    sentences = [sentence for sentence in re.split(r"[.\n]\s*", text) if len(sentence) > 25]
    if len(set(sentences)) < len(sentences):
        yield "repeats itself"
    line = re.sub(r"[\n\r\t]", " ", text)
    if printable(line) != line:
        yield "holds control characters"


def _false_claims(text: str, answer: ModelAnswer, facts: Facts) -> Iterator[str]:
    true = [
        facts.symbol,
        *(f"this {facts.direction} on {facts.symbol[:end]}" for end in (None, -3, -4)),  # with or without its quote
        facts.ruling,
        *(f"{check.veto} {STATES[direction, check.action]}" for direction, check in facts.checks.items()),
        f"sure_level {answer.sure_level} {facts.volume.evidence}",
        f"confidence {answer.confidence} {facts.data} data is {facts.confidence.replace('_', ' ')}",
    ]
    for paraphrase, phrase in _PARAPHRASES.items():
        text = re.sub(paraphrase, phrase, text)
    for claim in _CLAIM.findall(text):
        if not any(_words(claim) in _words(truth) for truth in true):
            yield claim


def _words(text: str) -> str:
    """Without case, punctuation or "is", and with a space at each end so that only whole words match."""
    return " {} ".format(" ".join(word for word in re.findall(r"\w+", text.lower()) if word != "is"))


def _states(text: str, check: Check) -> bool:
    return any(_quotes(found[0], check) for found in _NUMBER.finditer(text))


def _false_figures(text: str, facts: Facts) -> Iterator[str]:
    """Each piece of the text that holds a number which was not given, or was given for something else."""
    text = text.replace(facts.symbol, "coin")  # 1000SHIBUSDT is no number
    checks = {check.metric: check for check in facts.checks.values()}
    prices = {*facts.targets, facts.stop}
    counts = {WINDOW_MINUTES, MINUTES_SHOWN, QUARTERS + MINUTES_SHOWN, *range(_MAX_COUNT + 1)}
    counts |= set(map(int, re.findall(r"\d+", facts.ratings)))
    for found in _NUMBER.finditer(text):
        given = {check.threshold for check in checks.values()} | (set() if found["percent"] else prices | counts)
        if given.isdisjoint(_readings(found[0])) and not any(_quotes(found[0], each) for each in checks.values()):
            yield found[0]
    for found in _METRIC.finditer(text):
        if not _quotes(found[2], checks[found[1]]):
            yield found[0]
    labelled = {"target": {*facts.targets}, "tp": {*facts.targets}, "stop": {facts.stop}, "sl": {facts.stop}}
    for found in _PRICES.finditer(text):
        meant = labelled.get((found["label"] or "").lower(), prices)
        if any(meant.isdisjoint(_readings(price)) for price in re.findall(_DIGITS, found["prices"])):
            yield found[0]
    for found in _COMPARISON.finditer(text):
        compared = [check for check in checks.values() if _quotes(found["left"], check)]
        if compared and not any(_compares(found, check) for check in compared):
            yield found[0]


def _compares(found: re.Match[str], check: Check) -> bool:
    """Whether it puts the metric on the right side of its own threshold."""
    if check.threshold not in _readings(found["right"]):
        return False
    if check.value == check.threshold and re.search("[<>]=|[≤≥]", found[0]):
        return True
    said = "below" if found["below"] else "above" if found["above"] else "exactly"
    return (said == side_of(check)) != bool(found["negated"])


def _readings(number: str) -> list[float]:
    """A comma may be a decimal point, or may part thousands."""
    digits = re.findall(_DIGITS, number)[0]
    sign = -1 if number[0] in "-−–‑" else 1
    forms = [digits.replace(",", "."), re.sub(r",(?=\d{3}\b)", "", digits).replace(",", ".")]
    return [sign * float(form) for form in forms if form.count(".") < 2]


def _quotes(number: str, check: Check) -> bool:
    """Rightly rounded, and not so coarsely that it could be the threshold or a rule's number."""
    decimals = len(found[1]) if (found := re.search(r"[.,](\d+)", number)) else 0
    return any(
        (decimals >= check.decimals // 2 or (not number[-1].isdigit() and reading == float(check.shown)))
        and abs(reading - check.value) <= 0.5 * 10.0**-decimals + 1e-12
        and check.same_side(reading)
        for reading in _readings(number)
    )
