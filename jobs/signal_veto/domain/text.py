"""Numbers and users' text, made fit to show."""

import re
from collections.abc import Iterable
from decimal import Decimal
from difflib import get_close_matches

# Control characters, and those that reorder or break a line.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line in which escape codes are spelt out, so that a terminal does not obey them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def quoted(value: object) -> str:
    return repr(clip(str(value), 40))


def did_you_mean(typed: str, names: Iterable[str], likeness: float = 0.6) -> str:
    """A sentence to add to a message, or nothing if no name is that like what was typed."""
    return "".join(f" Did you mean {name}?" for name in get_close_matches(typed, names, n=1, cutoff=likeness))


def plain(number: float) -> str:
    """Every significant digit and no exponent: 0.00000412, 92600."""
    text = repr(float(number))
    return format(Decimal(text), "f") if "e" in text else text.removesuffix(".0")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def letters(text: str) -> str:
    """Its letters and digits alone, in one case. Titles and posts are full of emoji that change nothing."""
    return re.sub(r"[\W_]", "", text.casefold())
