"""The tests that an answer must pass before it replaces the rules' audit."""

import re
from collections.abc import Iterator

from signal_veto.domain.judging import WHOLE_WINDOW
from signal_veto.domain.text import clip, printable
from signal_veto.review.answer import ModelAnswer, read_answer
from signal_veto.review.facts import MINUTES_SHOWN, STATES, Facts
from signal_veto.review.figures import false_figures, states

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


def check_reply(reply: str, facts: Facts) -> tuple[ModelAnswer | None, list[str]]:
    """The answer, if the reply has the shape of one, and everything that is wrong with it."""
    answer, faults = read_answer(reply)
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
    if not states(text, check):
        yield f"does not state {check.metric}={check.shown}%"
    if untrue := [*false_figures(text, facts), *_false_claims(text, answer, facts)]:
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
