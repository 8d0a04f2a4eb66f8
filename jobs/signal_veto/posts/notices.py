"""Telling a signal from a repost of it with what became of it, which must not be traded again."""

import re
from collections.abc import Sequence

from signal_veto.posts.sections import Line, Sections


def tells_of_a_result(lines: Sequence[Line], sections: Sections, targets: int) -> bool:
    if sections.ticked or 0 < sections.bulleted < targets or any(token.kind == "update" for token in lines[0]):
        return True
    return any(_reports(line) or (line[0].kind == "gain" and _is_percentage(line)) for line in lines)


def surely_a_result(lines: Sequence[Line], sections: Sections, targets: int) -> bool:
    """Some channels tick every target as decoration, and a word such as "closed" has other uses."""
    kinds = [{token.kind for token in line} for line in lines]
    claims = any("percent" in line and len(line & {"gain", "result"}) > ("number" in line) for line in kinds)
    return claims or 0 < sections.ticked < targets


def is_corrected(text: str) -> bool:
    """Whether a number is struck out."""
    return bool(re.search(r"~~[^~\n\d]{0,40}\d[^~\n]{0,40}~~", text))


def _reports(line: Line) -> bool:
    """Unlike "once TP1 is hit" and "TP1 hit, move the stop", which are advice."""
    kinds = [token.kind for token in line]
    if "result" not in kinds:
        return False
    first = kinds.index("result")
    return "condition" not in kinds[:first] and not ("move" in kinds[first:] and "number" not in kinds)


def _is_percentage(line: Line) -> bool:
    kinds = {token.kind for token in line}
    return "percent" in kinds and "number" not in kinds
