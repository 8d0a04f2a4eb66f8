"""Which part of a post is which. It goes by the post's shape alone, so it is worked out once for each layout."""

import re
from functools import cached_property, lru_cache

from signal_veto.posts.coins import coins_in
from signal_veto.posts.fields import Field, Sorter, Stray
from signal_veto.posts.kinds import LEVELS, PROSE_WORDS, SIDES, Kind, Line, Token, kinds_of, split, unknown_words
from signal_veto.posts.leverage import leverage_figures
from signal_veto.posts.notices import tells_a_result
from signal_veto.posts.tokens import lines_of

_QUALIFIERS = {Kind.NUMBER, Kind.CONDITION, Kind.MAYBE, Kind.WORD, Kind.NOT}  # "cancel below 0.4", "skip if late"
_AFTERWARDS = {Kind.RESULT, Kind.GAIN, Kind.CLOSE, Kind.CLOSED, Kind.CANCEL, Kind.HOLD, Kind.UPDATE, Kind.QUESTION}
_AFTERWARDS |= {Kind.CONDITION, Kind.MAYBE, Kind.BREAKEVEN, Kind.NOT}


class Layout:
    def __init__(self, shape: str) -> None:
        self._shape, self.lines = shape, lines_of(shape)
        self.leverage = leverage_figures(self.lines)
        sorter = Sorter(self.lines)
        self.garbled, self.fields = sorter.garbled, sorter.fields
        self._spare = [each for each in self.fields if each.numbers]
        for each in self._spare:
            each.numbers = [token for token in each.numbers if token not in self.leverage]
        self.stop = self._take(Kind.STOP)
        self.targets = self._take(Kind.TARGET) or self._take(Kind.CUE)
        if len(self.targets) > 1 and self.targets[1].index and _is_a_count(self.targets[0]):
            del self.targets[0]
        self.has_entry_label = any(each.label is Kind.ENTRY and not each.advice for each in self.fields)
        self.entry = self._entry()
        numbers = [token for token in self.leverage if token.kind is Kind.NUMBER]
        self.strays = [stray for stray in sorter.strays if stray.token not in numbers] + self._unused()
        labelled = [each for each in self.entry + self.targets + self.stop if each.label is not Kind.PLACE]
        self.first_price = min([each.numbers[0].start for each in labelled], default=len(shape))
        self.heading = [line for line in self.lines if line[0].start < self.first_price]

    def _take(self, *labels: Kind, plain_only: bool = False) -> list[Field]:
        """A label in prose, as in "...so the next target is 71000", counts only where there is no plainer one."""
        found = [each for each in self._spare if each.label in labels and each.numbers]
        found = [each for each in found if each.plain] or ([] if plain_only else found)
        self._spare = [each for each in self._spare if not any(each is taken for taken in found)]
        return found

    def _entry(self) -> list[Field]:
        at_market = any(each.at_market and each.label is Kind.ENTRY for each in self.fields)
        last_level = max([each.numbers[-1].start for each in self.stop + self.targets], default=0)
        for each in self._spare:  # after "entry at market" and the levels, "entering with 500$" is an amount
            if at_market and self.stop and self.targets and each.label is Kind.ENTRY and each.numbers:
                each.plain &= each.numbers[0].start < last_level or each.at_market
        entry = self._take(Kind.ENTRY, plain_only=at_market and bool(last_level))
        # "Buy" and "Sell" give the entry first, and then the targets.
        for side in dict.fromkeys(each.label for each in self._spare if each.label in (Kind.BUY, Kind.SELL)):
            if not entry:
                entry = self._take(side, plain_only=True)
            elif not self.targets:
                self.targets = self._take(side, plain_only=True)
        if not self.targets and self.stop and entry and not entry[0].continued and all(e.continued for e in entry[1:]):
            entry, self.targets = entry[:1], entry[1:]  # a list under the entry, with no label of its own
        entry = entry or self._take(Kind.PLACE, Kind.MARKET, plain_only=True)
        more = self._take(Kind.MORE, plain_only=True)
        return entry + more if entry else []  # averaging in widens a zone, but does not make one

    def _unused(self) -> list[Stray]:
        """Numbers whose label would have made them a level, had there not been a plainer one."""
        strays = []
        for each in self._spare:
            is_remark = each.label in (Kind.ASIDE, Kind.MARKET) or (each.advice and each.label is not Kind.TARGET)
            in_prose = is_remark or (not each.plain and each.label in (Kind.PLACE, Kind.BUY, Kind.SELL))
            if each.label is not Kind.LEVERAGE or each.numbers:
                strays += [Stray(token, 1.5, in_prose) for token in each.numbers if token.shape not in ("1", "$1")]
        return strays

    @cached_property
    def coins(self) -> list[Token]:
        return coins_in(self.lines, self.first_price)

    @cached_property
    def direction(self) -> str | None:
        """As stated. Within a sentence, or under the prices, "short" and "buy" have other uses."""
        terse = [line for line in self.heading if unknown_words(line) < PROSE_WORDS]
        below = [line for line in self.lines[len(self.heading) :] if not _words(line)]
        for lines, kinds in (
            (terse + below + self.heading, (Kind.LONG, Kind.SHORT)),
            (terse, (Kind.BUY, Kind.SELL)),
        ):
            if side := next((token.kind for line in lines for token in line if token.kind in kinds), None):
                return SIDES[side]
        return None

    @cached_property
    def shares(self) -> list[Token]:
        """The last of the targets, if they are set apart as 50/30/20 is: they may say how much to close at each."""
        if not self.targets:
            return []
        last = self.targets[-1]
        run = re.search(r"(?<![1.,/])11?(?:/11?)+$", self._shape[last.numbers[0].start : last.numbers[-1].end])
        shares = last.numbers[-run[0].count("/") - 1 :] if run else []
        if (
            len(self.targets) > 1
            and not (last.continued or last.index)
            and {t.shape for t in last.numbers} <= {"1", "11"}
        ):
            shares = last.numbers
        return shares if 1 < len(shares) < sum(len(each.numbers) for each in self.targets) else []

    @cached_property
    def ticked(self) -> bool:
        return tells_a_result(self.lines, [token for each in self.targets for token in each.numbers])

    @cached_property
    def at_market(self) -> bool:
        labels = (Kind.ENTRY, Kind.PLACE, Kind.MARKET, Kind.BUY, Kind.SELL)
        fields = [each for each in self.fields if each.label in labels and each.at_market and not each.advice]
        above = {token.kind for line in self.heading for token in line}
        return any(each.label is Kind.ENTRY or (each.plain and Kind.MARKET in above) for each in fields)

    @cached_property
    def states_an_entry(self) -> bool:
        """Without its label, a price is the entry only under a bare coin and side."""
        is_bare = all(_words(line) < 3 and Kind.MOVE not in kinds_of(line) for line in self.heading)
        return bool(self.entry or self.at_market) and (self.has_entry_label or is_bare or self.at_market)

    @cached_property
    def is_essay(self) -> bool:
        """A review of the market mentions stops and targets too."""
        is_listed = all(level and level[0].plain for level in (self.stop, self.targets))
        return not is_listed and not (self.entry and self.entry[0].plain) and sum(map(_words, self.heading)) > 20

    @cached_property
    def is_whole(self) -> bool:
        return bool(self.stop and self.targets and (self.direction or self.states_an_entry)) and not self.is_essay

    @cached_property
    def is_partial(self) -> bool:
        """Whether it is clearly a call, though it lacks a level. Chat mentions sides, entries and targets too."""
        plain = [bool(level) and level[0].plain for level in (self.entry, self.targets, self.stop)]
        has_entry = any(
            each.label is Kind.ENTRY and each.plain and (each.numbers or each.at_market) for each in self.fields
        )
        opening = next((line for line in self.heading if not SIDES.keys().isdisjoint(kinds_of(line))), [])
        kinds = kinds_of([token for token in _unbracketed(opening) if token.start < self.first_price])
        if (has_entry or (plain[0] and self.states_an_entry)) and (plain[1] or plain[2]):
            return True
        if not (self.direction and opening) or _words(opening) > 2 or not _AFTERWARDS.isdisjoint(kinds):
            return False
        is_terse = Kind.PERCENT not in kinds and _words(opening) <= {Kind.PAIR, Kind.TAG, Kind.NAME}.isdisjoint(kinds)
        return has_entry or (is_terse and (any(plain) or self.at_market))

    @cached_property
    def lacks_only_a_side(self) -> bool:
        is_listed = all(level and level[0].plain for level in (self.stop, self.targets))
        return is_listed and not (self.ticked or self.afterthoughts)

    @cached_property
    def is_update(self) -> bool:
        return bool(self.lines) and Kind.UPDATE in kinds_of(self.lines[0]) and not self.ticked

    @cached_property
    def afterthoughts(self) -> list[Line]:
        """The lines of a call that may take it back or amend it: "CANCEL" above it, or "cancelled" under it."""
        labels = [token.start for line in self.lines for token in line if token.kind in LEVELS]
        end = min([*labels[:1], self.first_price])
        heading = [line for line in self.heading if kinds_of(line[:3]) != [Kind.CANCEL, Kind.ENTRY, Kind.COLON]]
        above = [[token for token in line if token.start <= end] for line in heading]
        orders = [line for line in above if _words(line) < 3 and _gives_an_order(kinds_of(line))]
        if self.is_update or any(Kind.MOVE in kinds_of(line) for line in orders):
            return self.lines
        below = [line for line in self.lines[len(self.heading) :] if Kind.CANCEL in kinds_of(line)]
        return orders + [line for line in below if _QUALIFIERS.isdisjoint(kinds_of(line))]

    @cached_property
    def fault(self) -> tuple[str, Token] | None:
        """What is wrong whatever the digits are, with a place for the token to blame."""
        if self.garbled:
            return "{} is not a price", self.garbled[0]
        for line in self.heading:
            if (kinds := kinds_of(line)).count(Kind.EXAMPLE) and _words(line) < PROSE_WORDS:
                return "it is headed {}, so it may be no real signal", line[kinds.index(Kind.EXAMPLE)]
        if notice := self._foreign_notice():
            return "it has one target and the unknown heading {}, so it may be a result notice", notice
        for each in self.fields:
            if each.struck and not self._is_replaced(each):
                return "its price {} is struck out", each.struck[0]
        for line in [] if self.leverage else self.lines:
            if kinds_of(line[:3]) == [Kind.WORD, Kind.COLON, Kind.TIMES]:
                return "it is not clear whether {} is the leverage", line[2]
        return None

    def _foreign_notice(self) -> Token | None:
        """A heading that may mean "target hit" in a language that is not known, above that target and the stop."""
        if [len(each.numbers) for each in self.targets] != [1]:
            return None
        is_bare = not self.states_an_entry and (self.targets[0].index or self.targets[0].label is Kind.CUE)
        for line in self.heading:
            words = [token for token in line if token.kind is Kind.WORD]
            marks = {token.kind for token in line} - {Kind.WORD, Kind.PERIOD, Kind.NUMBER}
            if len(words) > 1 and marks <= {Kind.TICK, Kind.CUE} and (marks or is_bare):
                return Token(Kind.WORD, self._shape[words[0].start : words[-1].end], words[0].start)
        return None

    def _is_replaced(self, old: Field) -> bool:
        if old.label is Kind.TARGET:  # a struck target is as likely to have been hit
            return bool(old.index) and len(old.struck) == len(old.numbers)
        same = [each for each in self.fields if each.label is old.label]
        is_level = old.label in (Kind.ENTRY, Kind.STOP)
        return is_level and sum(len(each.struck) - len(each.numbers) for each in same) == 0


def _is_a_count(heading: Field) -> bool:
    """The 3 of "Targets: 3", above a numbered list."""
    return not heading.index and [token.shape for token in heading.numbers] == ["1"]


def _gives_an_order(kinds: list[Kind]) -> bool:
    """In "MOVE LONG" the first word is a coin."""
    moves = Kind.MOVE in kinds and not {*LEVELS, Kind.PLACE}.isdisjoint(kinds[kinds.index(Kind.MOVE) :][:3])
    return Kind.MAYBE not in kinds and (moves or Kind.CANCEL in kinds or Kind.CLOSE in kinds)


def _unbracketed(line: Line) -> Line:
    parts = split(line, Kind.BRACKET, Kind.END_BRACKET)
    return [token for part in parts if part[-1].kind is not Kind.END_BRACKET for token in part]


def _words(line: Line) -> int:
    return sum([token.kind is Kind.WORD and token.shape[0] != "#" for token in _unbracketed(line)])


_recent = lru_cache(maxsize=512)(Layout)


def layout_of(shape: str) -> Layout:
    return _recent(shape) if len(shape) < 1500 else Layout(shape)
