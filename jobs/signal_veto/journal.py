"""What a tick tells its owner: a bounded log, and rare notices on standard error, which cron mails."""

import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

from signal_veto.domain.text import counted, printable
from signal_veto.domain.times import iso
from signal_veto.home import Home

MAX_LOG_BYTES = 1_000_000
MAX_MAILED_CAUSES = 20
REMIND_SECONDS = 6 * 3600


class Journal:
    def __init__(self, home: Home, show: Callable[[str], None] | None = None, repeats: bool = False) -> None:
        """`show` puts a line before a person who is watching. They see everything, and get no notices.

        With `repeats`, trouble is told even if an earlier tick has told it lately.
        """
        self._repeats = repeats
        self.topics: set[str] = set()  # of all the trouble so far
        self._home = home
        self._show = show
        self._writing = threading.Lock()
        self.had_trouble = False

    def note(self, message: str) -> None:
        message = printable(message)
        if self._show:
            self._show(message)
        # A full disk must not stop the notice that says so.
        with self._writing, suppress(OSError):
            with self._home.log.open("a", encoding="utf-8") as log:
                print(iso(time.time()), message, file=log)
                full = log.tell() > MAX_LOG_BYTES
            if full:
                self._home.log.replace(f"{self._home.log}.1")

    def trouble(self, topic: str | None, message: str) -> None:
        """Log something held back or refused, and mail it. Trouble that can last has a topic, and is mailed seldom."""
        self.had_trouble = True
        self.note(message)
        is_new_here = topic not in self.topics
        if topic:
            self.topics.add(topic)
        if not self._show and (not topic or self._first_lately(topic) or (self._repeats and is_new_here)):
            print(f"signal-veto: {printable(message)}", file=sys.stderr)

    def stage_failed(self, stage: str, message: str) -> None:
        self.trouble(f"{stage} failed", message)

    def database_failed(self, code: str, message: str) -> None:
        self.trouble(code, message)

    def refusals(self, noun: str, refused: Iterable[tuple[int, str]]) -> None:
        """Log every id with its cause. Only the first few causes are mailed, and the others counted."""
        by_cause = defaultdict(list)
        for number, cause in sorted(refused):
            by_cause[cause].append(str(number))
        for index, (cause, ids) in enumerate(by_cause.items()):
            message = f"{noun} {ids[0]} is" if len(ids) == 1 else f"{len(ids)} {noun}s ({', '.join(ids)}) are"
            if index < MAX_MAILED_CAUSES:
                self.trouble(None, f"{message} refused: {cause}")
            else:
                self.note(f"{message} refused: {cause}")
        if others := sum(map(len, list(by_cause.values())[MAX_MAILED_CAUSES:])):
            self.trouble(None, f"{counted(others, f'other {noun}')} refused too; the causes are in {self._home.log}")

    def _first_lately(self, topic: str) -> bool:
        # An empty file, since one can still be made or touched on a full disk.
        marker = self._home.notices / re.sub(r"\W+", "-", topic)
        with suppress(OSError):
            if marker.exists() and 0 <= time.time() - marker.stat().st_mtime < REMIND_SECONDS:
                return False
            marker.parent.mkdir(exist_ok=True)
            marker.touch()
        return True
