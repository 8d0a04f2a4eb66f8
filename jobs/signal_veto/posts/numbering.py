"""Telling the numbers of a list's items from its prices."""

import re
from itertools import takewhile

from signal_veto.posts.kinds import FILLERS, LEVELS, SIDES, UNKNOWN, Kind, Line, kinds_of

SIGNS = re.compile(r"\d\ufe0f?\u20e3|[①-⓿❶-➓¹²³⁴-⁹]")
_NOUNS = {Kind.TARGET, Kind.ENTRY, Kind.PLACE, *FILLERS, *UNKNOWN}


def mark_list_numbers(line: Line) -> None:
    """Those that their place gives away."""
    depth = 0
    for index, token in enumerate(line):
        if token.kind is Kind.RATIO and index and line[index - 1].kind in LEVELS and token.shape[1] == ":":
            line[index] = token._replace(kind=Kind.NUMBER, shape=token.shape[2:], start=token.start + 2)  # TP 1:85
        elif token.kind is Kind.NUMBER and token.shape in ("1", "11") and _numbers_an_item(line, index, depth > 0):
            line[index] = token._replace(kind=Kind.INDEX)
        depth = max(0, depth + (token.kind is Kind.BRACKET) - (token.kind is Kind.END_BRACKET))


def without_list_numbers(numbers: tuple[str, ...]) -> tuple[str, ...]:
    """The other way to read "1 - 0.54, 2 - 0.57". Only the order of the prices can tell which is meant."""
    prices: list[str] = []
    rest = iter(numbers)
    for number in rest:
        prices.append(next(rest, number) if number == str(len(prices) + 1) else number)
    is_lone = len(numbers) == len(prices) + 1 > 3  # nobody numbers only the first of three
    return numbers if is_lone else tuple(prices)


def _numbers_an_item(line: Line, index: int, in_brackets: bool) -> bool:
    token, after = line[index], [each.kind for each in line[index + 1 : index + 9]]
    before = line[index - 1] if index else None
    following = after[0] if after else None
    if before and before.end == token.start and before.kind in LEVELS and before.shape[-1] < "\u0e00":
        return before.kind is Kind.TARGET or token.shape == "1"  # TP10 and Entry2, but not SL95
    if in_brackets:  # (3 targets) and (2)
        is_free = before is not None and before.kind in (Kind.BRACKET, Kind.COMMA, *UNKNOWN)
        return is_free and (following in LEVELS or (token.shape == "1" and following in (*_NOUNS, Kind.END_BRACKET)))
    is_count = token.shape == "1" and _is_a_count(kinds_of(line[max(0, index - 9) : index]), after)
    if is_count or following is Kind.END_BRACKET:
        return True
    if not before or before.kind is Kind.TICK:  # "3. 0.54" and "1 тейк: 0.54"
        return following in (Kind.PERIOD, Kind.COLON) or (following in LEVELS and Kind.NUMBER in after)
    if following is Kind.BRACKET and Kind.END_BRACKET in after:  # Entry 1 (half): 0.54
        after = after[after.index(Kind.END_BRACKET) + 1 :]
    return after[:1] == [Kind.COLON] and before.kind is not Kind.COLON


def _is_a_count(before: list[Kind], after: list[Kind]) -> bool:
    """As in "Entry in 2 orders:" and "Targets, 3 levels:", but not "Entry at 5 target: 6"."""
    nouns = list(takewhile(_NOUNS.__contains__, after))
    is_heading = bool(nouns) and after[len(nouns) :][:1] == [Kind.COLON] and Kind.NUMBER not in before[-2:]
    begins_another = LEVELS & {*nouns} - {*before} and {*LEVELS, *SIDES} & {*before}
    return is_heading and not (begins_another or (LEVELS.issuperset(before[-1:]) and Kind.WORD in nouns))
