"""Telling the numbers of a list's items from its prices."""

import re

from signal_veto.posts.kinds import LEVELS, UNKNOWN, Kind, Line, kinds_of

SIGNS = re.compile(r"\d\ufe0f?\u20e3|[①-⓿❶-➓¹²³⁴-⁹]")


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
    return tuple(prices)


def _numbers_an_item(line: Line, index: int, in_brackets: bool) -> bool:
    token, after = line[index], [each.kind for each in line[index + 1 : index + 9]]
    before = line[index - 1] if index else None
    following = after[0] if after else None
    if before and before.end == token.start and before.kind in LEVELS and before.shape[-1] < "\u0e00":
        return before.kind is Kind.TARGET or token.shape == "1"  # TP10 and Entry2, but not SL95
    if in_brackets:  # (3 targets) and (2)
        is_free = before is not None and before.kind in (Kind.BRACKET, Kind.COMMA, *UNKNOWN)
        return is_free and (following in LEVELS or (token.shape == "1" and following in (*UNKNOWN, Kind.END_BRACKET)))
    if following is Kind.END_BRACKET:
        return True
    if not before or before.kind is Kind.TICK:  # "3. 0.54" and "1 тейк: 0.54"
        return following in (Kind.PERIOD, Kind.COLON) or (following in LEVELS and Kind.NUMBER in after)
    if token.shape == "1" and _counts_the_targets(kinds_of(line[: min(index, 9)]), after):
        return True
    if following is Kind.BRACKET and Kind.END_BRACKET in after:  # Entry 1 (half): 0.54
        after = after[after.index(Kind.END_BRACKET) + 1 :]
    return after[:1] == [Kind.COLON] and before.kind is not Kind.COLON


def _counts_the_targets(before: list[Kind], after: list[Kind]) -> bool:
    """As in the heading "Targets, 3 levels:"."""
    is_set_off = Kind.TARGET in before[:-1] and {Kind.NUMBER, Kind.INDEX}.isdisjoint(before)
    return is_set_off and after[:1] in ([Kind.TARGET], [Kind.FILLER], [Kind.WORD]) and after[1:] in ([], [Kind.COLON])
