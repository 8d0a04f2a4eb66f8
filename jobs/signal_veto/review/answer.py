"""The shape of the model's answer."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints, ValidationError

from signal_veto.domain.audit import Confidence, SureLevel
from signal_veto.domain.rules import Action

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)

# Ollama ends a text at its maxLength, which stops a model that rambles. From 2,000 up it can fail the request.
_MAX_LENGTHS = {"reasoning": 900, "description": 600}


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


def read_answer(reply: str) -> tuple[ModelAnswer | None, list[str]]:
    """The answer, if the reply has the shape of one, and what is wrong with that shape."""
    text = reply.strip()
    if not text:
        return None, ["the reply was empty"]
    try:
        answer = ModelAnswer.model_validate_json(fenced[1] if (fenced := _FENCE.fullmatch(text)) else text)
    except ValidationError as error:
        faults = [f"{found['loc'][0]}: {found['msg']}" for found in error.errors() if found["loc"]]
        return None, faults or ["the reply was not one JSON object"]
    # A text that was ended for its length may have lost a last space since.
    cut = [name for name, length in _MAX_LENGTHS.items() if len(getattr(answer, name)) >= length - 1]
    return answer, [f"the {name} is too long; be brief" for name in cut]
