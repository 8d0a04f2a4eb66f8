"""The numbers in a model's text, held against those that it was given."""

import re
from collections.abc import Iterator

from signal_veto.domain.candles import QUARTERS, WINDOW_MINUTES
from signal_veto.domain.rules import Check
from signal_veto.review.facts import MINUTES_SHOWN, Facts, side_of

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


def states(text: str, check: Check) -> bool:
    return any(_quotes(found[0], check) for found in _NUMBER.finditer(text))


def false_figures(text: str, facts: Facts) -> Iterator[str]:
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
