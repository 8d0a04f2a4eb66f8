"""Finding a post's leverage."""

from signal_veto.domain.signal import read_leverage
from signal_veto.posts.kinds import FILLERS, LEVELS, SIDES, Kind, Line, Token, kinds_of

_BETWEEN = {Kind.LEVERAGE, Kind.COLON, Kind.DASH, *FILLERS, Kind.AND, Kind.END_BRACKET}
_JOINTS = {Kind.BRACKET: Kind.END_BRACKET, Kind.COMMA: Kind.TIMES}  # "x5 (min) - x15" and "min 3x, max 12x"


def leverage_figures(lines: list[Line]) -> list[Token]:
    """Figures beside the word "leverage" beat a bare 20x."""
    labelled: list[Token] = []
    bare: list[Token] = []
    for index, line in enumerate(lines):
        kinds = kinds_of(line)
        if Kind.LEVERAGE in kinds:
            is_alone = set(kinds) <= _BETWEEN and index + 1 < len(lines)
            labelled += _labelled(line + lines[index + 1] if is_alone else line)
        elif Kind.TIMES in kinds and _is_about_the_trade(kinds):
            bare += [token for token in line if token.kind is Kind.TIMES and token.shape.count("1") < 7]
    return labelled or bare


def top_leverage(figures: list[Token], text: str) -> float | None:
    return max([top for token in figures if (top := read_leverage(text[token.span]))], default=None)


def _is_about_the_trade(kinds: list[Kind]) -> bool:
    """Unlike "a 100x gem" and "TP x2"."""
    first = kinds.index(Kind.TIMES)
    is_a_target = Kind.TARGET in kinds[:first] and Kind.NUMBER not in kinds[:first]
    if is_a_target or Kind.GAIN in kinds or Kind.PROSPECT in kinds:
        return False
    words = kinds.count(Kind.WORD)
    names_it = not SIDES.keys().isdisjoint(kinds) or (words < 3 and (Kind.PAIR in kinds or Kind.TAG in kinds))
    return not words or first == 0 or names_it


def _labelled(line: Line) -> list[Token]:
    """The first run of figures, so not the 125x of "10x (the exchange allows 125x)"."""
    kinds = kinds_of(line)
    label = kinds.index(Kind.LEVERAGE)
    wanted = (Kind.TIMES,) if Kind.TIMES in kinds else (Kind.NUMBER, Kind.RATIO)
    figures: list[Token] = []
    for index, token in list(enumerate(line))[0 if Kind.TIMES in kinds else label :]:
        joins = token.kind in _BETWEEN or _JOINTS.get(token.kind) in kinds[index + 1 : index + 3]
        if token.kind in wanted:
            figures.append(token)
        elif not joins and (figures or (token.kind in LEVELS and Kind.TIMES not in kinds)):
            break
    # Or it stands before the word, as in "LONG, 20 leverage".
    before = [] if label > 1 and kinds[label - 2] in LEVELS else line[:label][-1:]
    return figures or [token for token in before if token.shape in ("1", "11", "111")]
