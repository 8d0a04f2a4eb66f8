"""A bot's folder, in which the test writes the notes and the heartbeat with the bot's own functions."""

import itertools
import json
import time

from signal_veto.freqtrade.notes import Heartbeat, Note, OpenTrade, write_heartbeat, write_note

OPEN_TRADE = OpenTrade("1", "BTC/USDT", "long", 50, 100, 98)
_numbers = itertools.count()


class PretendBot:
    def __init__(self, job, name="bot"):
        self.folder, self.dry_run = job.home.parent / name, True
        job.run("freqtrade", self.folder)

    def configure(self, dry_run=True, **own_settings):
        path, self.dry_run = self.folder / "config.json", dry_run
        config = json.loads(path.read_text())
        config["signal_veto"] |= own_settings
        path.write_text(json.dumps(config | {"dry_run": dry_run}))

    def beat(self, **fields):
        write_heartbeat(self.folder, Heartbeat(time.time(), self.dry_run, **fields))

    def note(self, kind, key="1", **fields):
        usual = Note(f"note {next(_numbers)}", time.time(), kind, key, "BTC/USDT", "long", self.dry_run)
        write_note(self.folder, usual._replace(**fields))

    def enter(self, key="1", **fields):
        self.note("entered", key, **{"price": 100, "amount": 50, "stop": 98, "leverage": 5} | fields)

    def trade(self, key="1"):
        """Enter, and leave in two halves."""
        self.enter(key)
        self.note("exited", key, reason="target", price=101, amount=25, share=0.5, result=22.5)
        self.note("exited", key, reason="closed", price=99.5, amount=25, share=0.5, result=-15, total=7.5)
