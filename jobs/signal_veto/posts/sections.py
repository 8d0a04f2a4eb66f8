"""Sorting a post's numbers under the labels that introduce them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from signal_veto.posts.tokens import Token

Line = Sequence[Token]

_PRICED = {"entry", "target", "stop"}
_LABELS = {*_PRICED, "more", "leverage", "aside", "buy", "sell", "current", "cue"}
_HEADS = {"long", "short", "pair", "tag", "open"}  # a number straight after one of these is the entry: LONG BTC 95000
_UNKNOWN = {"word", "result", "update", "gain", "condition", "move", "coin"}
_PROSE_WORDS = 4


@dataclass
class Sections:
    numbers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    in_prose: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    labels: set[str] = field(default_factory=set)
    # Numbers outside prose that no label accounts for: above the stop and targets, among the targets, and elsewhere.
    strays: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    entries_beside_label: int = 0  # any others stand on the lines below it
    ticked: int = 0  # targets with a tick after them
    bulleted: int = 0  # and with one before

    def under(self, label: str) -> list[str]:
        """A label in prose, as in "...so the next target is 71000", counts only where there is no plainer one."""
        return self.numbers[label] or self.in_prose[label]


def sort_numbers(lines: Sequence[Line]) -> Sections:
    sections = Sections()
    label = None
    for line in lines:
        kinds = [token.kind for token in line]
        if len(kinds) == 2 and kinds[0] == "number" and kinds[1] in _PRICED and len(line[0].text) > 2:
            line, kinds = line[::-1], kinds[::-1]  # "133.9 stop"
        label = _LineReader(line, kinds, sections, label).read()
    return sections


@dataclass(slots=True)
class _LineReader:
    line: Line
    kinds: list[str]
    sections: Sections
    label: str | None  # what the next number belongs to
    plain: bool = True  # as opposed to prose
    labelled: bool = False  # a label was seen on this line
    priced: bool = False  # and a number since then
    unknown: int = 0  # words since the last label
    advice: bool = False  # after a word such as "move" or "once"
    has_tick_bullet: bool = False
    outside: tuple[str | None, bool, int] | None = None  # the label, plain and unknown, from before a remark

    def read(self) -> str | None:
        """Return the label that the next line's numbers belong to."""
        for index, kind in enumerate(self.kinds):
            if kind == "number" or (kind == "ratio" and self._awaits_price() and not self.unknown):
                self._number(index)
            elif kind in _LABELS:
                if not self._only_qualifies(kind):
                    self._label(kind, index)
            elif kind in _HEADS:
                self._head()
            elif kind == "gain" and index == 0 and self.kinds[1:3] == ["colon", "number"]:
                self._label("cue", index)
            elif kind in _UNKNOWN:
                if kind in ("condition", "move"):
                    self.advice = True
                    self._begin_remark()
                self.unknown += 1
            elif kind == "bracket" and self.line[index].text == "(":
                self._begin_remark()
            elif kind == "bracket":
                self._end_remark()
            elif kind == "tick":
                self._tick(index)
        if self.advice and not (self.plain and self.priced):
            self._end_remark()  # the list goes on after "2) 1.3, then move the stop"
        if self.label in ("aside", "leverage", "current") or (self.label == "head" and self.sections.labels & _PRICED):
            return None
        if self.label == "stop" and self.sections.numbers["stop"]:
            return None
        goes_on = self.priced or not self.unknown or (self.labelled and self.unknown < _PROSE_WORDS)
        return self.label if self.plain and goes_on else None

    def _label(self, kind: str, index: int) -> None:
        numbers = self.sections.numbers
        # An entry after the targets and the stop is often an amount: "entering with 500$".
        afterthought = kind == "entry" and numbers["target"] and numbers["stop"]
        has_colon = "colon" in self.kinds[index : index + 4]
        in_aside = self.label == "aside" and not self.priced  # "risk to stop: 2"
        self.plain = (has_colon or (self.unknown < _PROSE_WORDS and not afterthought)) and not in_aside
        if self.advice and kind in ("stop", "entry") and not has_colon and (numbers[kind] or self.outside):
            kind, self.plain = "aside", False  # "move the stop to 0.35"
        self.label, self.labelled, self.priced, self.unknown = kind, True, False, 0
        self.sections.labels.add(kind)

    def _head(self) -> None:
        if not (self.labelled and not self.priced and self.label in {*_PRICED, "buy", "sell"}):
            self.label, self.plain, self.priced, self.unknown = "head", self.unknown < _PROSE_WORDS, False, 0

    def _begin_remark(self) -> None:
        if self.priced and self.label in _PRICED:
            self.outside = self.outside or (self.label, self.plain, self.unknown)

    def _end_remark(self) -> None:
        """In "145 (risk free), 150" the list goes on."""
        if self.outside:
            (self.label, self.plain, self.unknown), self.priced, self.outside = self.outside, True, None

    def _number(self, index: int) -> None:
        text, previous = self.line[index].text, self.kinds[index - 1] if index else ""
        so_far = (self.sections.numbers if self.plain else self.sections.in_prose)[self.label or ""]
        if self._belongs_to_the_next_word(index):
            return
        if top := self._top_of_percent_range(index):
            # Where a price is due it may be one after all, with its share. "1-2%" after a price is the stake.
            if self.label in _PRICED and not self.unknown and (top > 10 or (self.labelled and not self.priced)):
                self.sections.strays["targets"].append(text)
            return
        # A few unknown words may stand before a label's first price: "Stop loss: use below 0.5".
        announced = self.labelled and not self.priced and previous == "colon" and self.label != "head"
        awaited = self._awaits_price() and (self.labelled or not so_far)
        if self.label and (not self.unknown or (self.unknown < _PROSE_WORDS and (announced or awaited))):
            if not (previous == "target" and self._is_mention(index, so_far)):
                so_far.append(text)
                if self.label == "entry" and self.labelled:
                    self.sections.entries_beside_label = len(so_far)
                self.sections.bulleted += self.label == "target" and self.line[0].text == "✅"
            self.priced, self.unknown = True, 0
        elif self.label == "aside":
            self.sections.in_prose[""].append(text)
        else:
            if previous == "colon" or (self.plain and (self.labelled or self.unknown < _PROSE_WORDS)):
                is_early = not (self.sections.numbers["target"] or self.sections.numbers["stop"])
                among_targets = self.label == "target" and previous == "colon"
                self.sections.strays["above" if is_early else "targets" if among_targets else ""].append(text)
            else:
                self.sections.in_prose[""].append(text)

    def _belongs_to_the_next_word(self, index: int) -> bool:
        """As in "1 target: 0.5" and "20 leverage"."""
        text, (following, *rest) = self.line[index].text, [*self.kinds[index + 1 : index + 5], ""]
        if len(text) > 3 or not text.isdigit():
            return False
        if following == "leverage":
            return {"number", "times", "colon"}.isdisjoint(rest)
        return index == 0 and len(text) == 1 and following in ("target", "entry") and "number" in rest

    def _top_of_percent_range(self, index: int) -> int:
        """10 at the 5 of "5 - 10%", but 0 at the price in "36.5 - 25%" or "47 - 100%"."""
        text = self.line[index].text
        if len(text) > 2 or not text.isdigit() or self.kinds[index + 1 : index + 2] != ["percent"]:
            return 0
        top = int(re.split(r"\D", self.line[index + 1].text)[0])
        return top if int(text) < top < 100 else 0

    def _tick(self, index: int) -> None:
        if not self.priced:
            self.has_tick_bullet = True
        elif self.label == "target":
            last = index == len(self.kinds) - 1
            self.sections.ticked += last or not (self.has_tick_bullet or self.kinds[index + 1] in _LABELS)

    def _awaits_price(self) -> bool:
        return self.label in _PRICED and not self.priced

    def _only_qualifies(self, kind: str) -> bool:
        """In "Entry price", "Target: resistance at" and "Targets: 🎯", the first word is the label."""
        label, numbers = self.label, self.sections.numbers
        just_labelled = self.labelled and not self.priced
        if kind == "cue":
            return label == "target" or self.labelled or (self._awaits_price() and not numbers[label or ""])
        if kind == "current":
            half_a_zone = self.labelled and label == "entry" and len(numbers["entry"]) < 2
            return half_a_zone or (just_labelled and label not in ("head", "leverage", "cue"))
        if kind == "leverage":  # its figure has an x, so a plain number on this line is something else
            return "times" in self.kinds
        if kind == "aside":
            return just_labelled and not self.advice and label in ("entry", "target", "buy", "sell")
        opens_the_entry = label == "entry" and not numbers["entry"]
        return kind in ("buy", "sell") and label in _PRICED and (just_labelled or opens_the_entry)

    def _is_mention(self, index: int, so_far: list[str]) -> bool:
        """Such as the 2 of "close half at target 2", or the 6 of a "Target 6" that has no price."""
        text = self.line[index].text
        is_count = len(text) < 3 and text.isdigit() and int(text) <= len(so_far) + 1
        return bool(so_far) and is_count and "number" not in self.kinds[index + 1 : index + 3]
