"""Background calls that can be abandoned."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import TypeVar

T = TypeVar("T")

crunching = threading.Lock()
"""Held while judging a batch, and while wording each dump file.

numpy and file calls each let go of the interpreter for microseconds. Side by side, they spend longer waking each other
than working, so files are written while the judging waits for SQLite or the network.
"""

_M_ARENA_MAX = -8  # in glibc's malloc.h


def in_background(work: Callable[[], T]) -> Future[T]:
    """Run `work` on a daemon thread. An executor's threads would keep the process from exiting."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    _share_one_heap()
    threading.Thread(target=run, daemon=True).start()
    return future


@cache
def _share_one_heap() -> None:
    """glibc gives threads heaps of their own, which doubles a backlog's memory. Python's take turns anyway."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
