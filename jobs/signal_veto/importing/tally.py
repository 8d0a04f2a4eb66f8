"""What became of an import's records."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from signal_veto.domain.text import counted
from signal_veto.importing.entries import Entry
from signal_veto.intake.message import Effect

_SHOWN_IN_FULL = 3
_MOST_PLACES = 10
_MOST_CAUSES = 20
_APPLIED = {"cancel": "cancel", "close": "close", "move_stop": "stop move", "edit": "edit"}
_VALUE = re.compile(r"(?<!\w)'[^']*'|\b\d[\d.,:]*")


@dataclass
class _Cause:
    count: int = 0
    first_few: list[tuple[str, str]] = field(default_factory=list)  # each one's place, and its own words


class Tally:
    def __init__(self, file_names: list[str]) -> None:
        self.counts: Counter[str] = Counter()
        self._file_names = file_names
        self._causes: dict[tuple[str, str], _Cause] = {}
        self._unplaced: list[str] = []  # the places of the first few orders that found no signal

    def count(self, entry: Entry, effect: Effect, is_ticked: bool = False) -> None:
        if effect.reading == "refused":
            self.refuse(entry, str(effect.error))
        elif effect.reading == "signal":
            self.counts["added"] += 1
            self.counts["ticked"] += is_ticked
            self.counts["taken as UTC"] += not entry.has_zone
        elif effect.reading == "edit":
            self.counts["already there"] += 1
            self.counts["edit"] += bool(effect.row or effect.follow_ups or effect.cause == "awaits_verdict")
        else:
            self.counts["not a signal"] += 1
            self.counts[effect.reading] += 1
            if (effect.reading, effect.cause) == ("other", "unplaced"):
                self.counts["unplaced"] += 1
                self._unplaced = [*self._unplaced, entry.place][:_SHOWN_IN_FULL]

    def refuse(self, entry: Entry, cause: str) -> None:
        """Causes that differ only in the values that they quote are one cause."""
        self.counts["refused"] += 1
        alike = self._causes.setdefault((self._file_names[entry.file], _VALUE.sub("", cause)), _Cause())
        alike.count += 1
        if alike.count <= _MOST_PLACES:
            alike.first_few.append((entry.place, cause))

    def refusals(self) -> Iterator[str]:
        """The commonest causes first."""
        causes = sorted(self._causes.items(), key=lambda item: -item[1].count)
        for (name, _), alike in causes[:_MOST_CAUSES]:
            shown = alike.first_few[: 1 if alike.count > _SHOWN_IN_FULL else None]
            yield from (f"refused: {name}, {place}: {cause}" for place, cause in shown)
            if others := [place for place, _ in alike.first_few[len(shown) :]]:
                more = ", ..." if alike.count > _MOST_PLACES else ""
                yield f"  and {alike.count - 1:,} more like it: {', '.join(others)}{more}"
        if rest := sum(alike.count for _, alike in causes[_MOST_CAUSES:]):
            yield f"refused: {counted(rest, 'more record')}, for other causes"

    def totals(self) -> str:
        kinds = ("added", "already there", "not a signal", "refused")
        return ", ".join(f"{self.counts[kind]:,} {kind}" for kind in kinds)

    def applied(self) -> str:
        """What was done to earlier signals, if anything."""
        return ", ".join(counted(self.counts[kind], noun) for kind, noun in _APPLIED.items() if self.counts[kind])

    def warnings(self) -> Iterator[str]:
        if count := self.counts["unplaced"]:
            places = ", ".join(self._unplaced) + (" and others" if count > _SHOWN_IN_FULL else "")
            yield f"{counted(count, 'order')} to cancel, close or move a stop found no open signal: {places}."
        if count := self.counts["ticked"]:
            yield (
                f"{counted(count, 'signal')} showed a result, such as ticked targets, and went in as edited "
                "originals. An export has only a post's last text, so their levels may have been changed too."
            )
        if count := self.counts["taken as UTC"]:
            yield (
                f"{counted(count, 'time')} had no zone and went in as UTC. "
                "If that is wrong, delete those rows and use --timezone."
            )
