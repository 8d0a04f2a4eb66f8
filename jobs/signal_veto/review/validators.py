"""The shape of the model's answer, and the tests that it must pass."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, StringConstraints, ValidationError

from signal_veto.domain.audit import SureLevel
from signal_veto.domain.rules import Action, Check
from signal_veto.domain.text import clip, printable
from signal_veto.review.conversation import Facts

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_ADVICE = re.compile(r"(?:^|\b(?:action\W{1,3}(?:is )?|should |must |so,? ))(follow|skip)\b(?![ -]rule)", re.IGNORECASE)
_METRIC = re.compile(r"(?:avgRangePct|momentum24hPct)(?: is| of)?[ =:]*(?=(.{1,20}))")
_NUMBER = re.compile(
    r"(?<![\d.])(?P<minus>(?<![\d%])[-−–‑])?(?P<digits>\d+(?:[.,]\d+)?|\.\d+)"
    r"(?P<percent>\s?(?:[%％]|per ?cent|pct\b|процент))?",
    re.IGNORECASE,
)


class ModelAudit(BaseModel):
    action: Action
    sure_level: SureLevel
    confidence: Literal["reliable", "not_reliable"]
    description: Annotated[str, StringConstraints(strip_whitespace=True, min_length=30, max_length=2000)]
    reasoning: Annotated[str, StringConstraints(strip_whitespace=True, min_length=80, max_length=8000)]


def answer_schema(opening: str | None = None) -> dict[str, Any]:
    """For Ollama's `format`. With `opening`, the description must begin so, and add no percentage."""
    schema = ModelAudit.model_json_schema()
    # Short enough to end a model that rambles; from 2,000 up a maxLength can fail the request.
    schema["properties"]["description"]["maxLength"] = 600
    schema["properties"]["reasoning"]["maxLength"] = 900
    if opening:
        literal = opening.replace(".", "[.]")
        schema["properties"]["description"] = {
            "type": "string",
            "pattern": f"^{literal} [A-Za-z ,_-]{{10,200}}[.]$",
        }
    return schema


def check_reply(reply: str, facts: Facts) -> tuple[ModelAudit | None, list[str]]:
    """The answer, if the reply has the shape of one, and everything that is wrong with it."""
    text = reply.strip()
    if not text:
        return None, ["the reply was empty"]
    try:
        answer = ModelAudit.model_validate_json(fenced[1] if (fenced := _FENCE.fullmatch(text)) else text)
    except ValidationError as error:
        faults = [f"{found['loc'][0]}: {found['msg']}" for found in error.errors() if found["loc"]]
        return None, faults or ["the reply was not one JSON object"]
    return answer, _faults(answer, facts)


def _faults(answer: ModelAudit, facts: Facts) -> list[str]:
    check = facts.deciding
    numbers = list(_NUMBER.finditer(answer.description))
    allowed = [number for each in facts.checks.values() for number in (each.value, each.threshold)]
    # The reasoning may cite other percentages, such as a candle's, but not as a metric.
    cited = [found for after in _METRIC.findall(answer.reasoning) if (found := _NUMBER.match(after))]
    invented = [
        found[0] for found in numbers + cited if found["percent"] and not any(_rounds(found, n) for n in allowed)
    ]
    faults = []
    for action in {answer.action, *map(str.lower, _ADVICE.findall(answer.description))} - {check.action}:
        faults.append(f"the action {action} breaks the rules")
    if not any(_quotes(found, check) for found in numbers):
        faults.append(f"the description does not quote {check.metric} {check.shown}%")
    if invented:
        faults.append(f"{clip(', '.join(invented), 60)} is neither a metric nor a threshold")
    if facts.sparse and answer.confidence == "reliable":
        faults.append("a sparse window is not reliable")
    prose = re.sub(r"[\n\r\t]", " ", answer.description + answer.reasoning)
    if printable(prose) != prose:
        faults.append("the text holds control characters")
    return faults


def _read(found: re.Match[str]) -> tuple[float, int]:
    """The number, and how many decimals it was written with."""
    digits = found["digits"].replace(",", ".")
    return float(digits) * (-1 if found["minus"] else 1), len(digits.partition(".")[2])


def _rounds(found: re.Match[str], truth: float) -> bool:
    number, decimals = _read(found)
    return abs(number - truth) <= 0.5 * 10.0**-decimals + 1e-12


def _quotes(found: re.Match[str], check: Check) -> bool:
    """Rightly rounded, and not so coarsely that it could be the threshold or a rule's number."""
    number, decimals = _read(found)
    precise = decimals >= check.decimals // 2 or (bool(found["percent"]) and number == float(check.shown))
    return precise and _rounds(found, check.value) and check.same_side(number)
