"""Finding a post's leverage."""

import re
from collections.abc import Sequence

from signal_veto.posts.sections import Line
from signal_veto.posts.vocabulary import SIDES


def leverage_in(lines: Sequence[Line]) -> float | None:
    """The top of what is asked for. A figure beside the word "leverage" beats a bare 20x."""
    labelled: list[str] = []
    bare: list[str] = []
    for index, line in enumerate(lines):
        kinds = [token.kind for token in line]
        if "leverage" in kinds:
            alone = set(kinds) <= {"leverage", "colon"}
            labelled += _labelled_figures([*line, *(lines[index + 1] if alone and index + 1 < len(lines) else ())])
        elif "times" in kinds and "gain" not in kinds:
            remarks = [token for token in line if token.kind == "word" and token.text.lower() != "max"]
            advises = kinds[0] == "times" or any(token.text.lower() == "use" for token in line)
            if (
                not remarks
                or advises
                or SIDES.intersection(kinds)
                or (len(remarks) < 3 and {"pair", "tag"}.intersection(kinds))
            ):
                bare += [token.text for token in line if token.kind == "times"]
    figures = [float(figure.replace(",", ".")) for figure in re.findall(r"\d+(?:[.,]\d+)?", " ".join(labelled or bare))]
    return max((figure for figure in figures if 1 <= figure <= 1000), default=None)


def _labelled_figures(line: Line) -> list[str]:
    """The first run of figures, so not the 125x of "10x (the exchange allows 125x)"."""
    kinds = [token.kind for token in line]
    label = len(kinds) - 1 if kinds[-1] == "leverage" else kinds.index("leverage")
    wanted = ("times",) if "times" in kinds else ("number", "ratio")
    figures: list[str] = []
    for kind, text in line[0 if "times" in kinds else label :]:
        if kind in wanted:
            figures.append(text)
        elif kind not in ("leverage", "colon", "filler", "bracket") and (
            figures or (kind != "word" and "times" not in kinds)
        ):
            break
    # Or it stands before the word, as in "LONG, 20 leverage".
    stands_before = label and line[label - 1].text.isdigit() and not {"target", "stop"}.intersection(kinds[:label])
    return figures or ([line[label - 1].text] if stands_before else [])
