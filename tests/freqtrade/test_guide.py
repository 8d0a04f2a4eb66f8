"""The guide's dry run, with the real freqtrade."""

from contextlib import ExitStack

import pytest

from signal_veto.freqtrade.notes import read_heartbeat
from support.bot import Bot
from support.futures import Futures
from support.guide import HIGHER, PRICE, follow_the_guide
from support.provided import provided

pytestmark = pytest.mark.slow


class DryRun:
    def __init__(self, program, job, undo):
        self._futures = undo.enter_context(Futures())
        self._futures.prices["SOL"] = PRICE
        self._folder = job.home.parent / "bot"
        self._bot = undo.enter_context(Bot(program, job, self._futures, self._folder))

    def enter(self, key):
        self._bot.wait(lambda: self._bot.notes(key, "entered"))
        self._futures.prices["SOL"] = HIGHER

    def leave(self):
        self._bot.wait(lambda: not self._bot.sql("SELECT 1 FROM trades WHERE is_open"))
        self._bot.wait(lambda: not read_heartbeat(self._folder).trades)  # which `doctor` goes by


def test_the_guide_leads_to_a_dry_run_trade_and_its_exit_on_the_phone(tmp_path, crontab):
    program = provided("FREQTRADE")
    with ExitStack() as undo:
        messages = follow_the_guide(tmp_path / "me", crontab, lambda job: DryRun(program, job, undo))
    assert messages.count("ENTERED") == messages.count("EXITED") == 1
    assert f"at {HIGHER}" in messages.partition("EXITED")[2]
    assert "DOWN" not in messages
