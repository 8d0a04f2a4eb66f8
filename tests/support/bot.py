"""The real freqtrade, on the folder that `signal-veto freqtrade` writes for a home.

with Futures() as futures, Bot(program, job, futures, folder) as bot:
    ...  # have the job follow a signal on one of futures.COINS
    bot.wait(lambda: bot.orders(key))
"""

import json
import os
import socket
import sqlite3
import subprocess
from contextlib import closing

import httpx

from signal_veto.freqtrade.notes import read_heartbeat, read_notes
from support.job import wait_for
from support.server import CLOSED_PORT

_OTHER_APIS = """sapiV2 sapiV3 sapiV4 dapiPublic dapiPrivate dapiPrivateV2 dapiData eapiPublic eapiPrivate fapiData
public private v1 papi papiV2""".split()  # noqa: SIM905

# ccxt chooses its table of error codes by the host's name, so on loopback it would not use the one for futures.
_FUTURES_ERRORS = """import ccxt
ccxt.binance.get_exceptions_by_url = lambda self, url, kind: self.exceptions["linear"].get(kind, {})
"""


def api_server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = {"listen_ip_address": "127.0.0.1", "listen_port": free.getsockname()[1]}
    return {"enabled": True, "username": "test", "password": "test", "jwt_secret_key": "test" * 8, **address}


class Bot:
    """The written configuration is used as it is. `config` goes in a second file, with the loopback URLs."""

    def __init__(self, program, job, futures, folder, **config):
        if not folder.exists():
            job.run("freqtrade", folder)
        self.program, self.folder, self.process = program, folder, None
        self.trades_file, self.log_file = folder / "trades.dryrun.sqlite", folder / "output.log"
        urls = dict.fromkeys(_OTHER_APIS, CLOSED_PORT) | {
            f"fapi{kind}{suffix}": f"{futures.url}/fapi/v{version}"
            for kind in ("Public", "Private")
            for version, suffix in ((1, ""), (2, "V2"), (3, "V3"))
        }
        urls["sapi"] = f"{futures.url}/sapi/v1"
        self.config = {
            "exchange": {"ccxt_config": {"urls": {"api": urls}}},
            "internals": {"heartbeat_interval": 0.001},  # a line in the log after each loop
        } | config

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def go_live(self):
        """Make the edits that docs/freqtrade.md asks for."""
        path = self.folder / "config.json"
        config = json.loads(path.read_text().replace("trades.dryrun", "trades.live")) | {"dry_run": False}
        config["exchange"] |= {"key": "pretend", "secret": "pretend"}
        path.write_text(json.dumps(config))
        self.trades_file = self.folder / "trades.live.sqlite"

    def launch(self):
        (self.folder / "sitecustomize.py").write_text(_FUTURES_ERRORS)
        (self.folder / "loopback.json").write_text(json.dumps(self.config))
        configs = ["-c", self.folder / "config.json", "-c", self.folder / "loopback.json"]
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [self.program, "trade", "--userdir", self.folder, *configs],
                env={"PATH": os.environ["PATH"], "COLUMNS": "1000", "OPENBLAS_NUM_THREADS": "1"}
                | {"PYTHONPATH": str(self.folder)},
                cwd="/",
                stdout=log,
                stderr=log,
            )

    def start(self):
        self.launch()
        self.loops(1, seconds=300)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.terminate()
        self.process.wait(120)

    def wait(self, condition, seconds=90):
        def holds():
            assert self.process.poll() is None, "the bot has died"
            return condition()

        try:
            return wait_for(holds, seconds)
        except AssertionError as error:
            error.add_note("\n".join(line for line in self.log() if "heartbeat" not in line)[-5000:])
            raise

    def loops(self, count=2, seconds=90):
        """Wait for loops to end. After two, one has run from start to finish since the call."""
        goal = len(self.log("Bot heartbeat")) + count
        self.wait(lambda: len(self.log("Bot heartbeat")) >= goal, seconds)

    def command(self, method, path, **body):
        """Act as its user does. The configuration needs an `api_server()`.

        The answer is ignored, since freqtrade reports an error even when it has cancelled an entry.
        """
        api = self.config["api_server"]
        url = f"http://127.0.0.1:{api['listen_port']}/api/v1/{path}"
        user = api["username"], api["password"]
        httpx.request(method, url, json=body or None, auth=user, timeout=60, trust_env=False)

    def log(self, *words):
        return [line for line in self.log_file.read_text().splitlines() if all(word in line for word in words)]

    def notes(self, key, kind):
        return [note for note in read_notes(self.folder)[0] if (note.key, note.kind) == (key, kind)]

    @property
    def heartbeat(self):
        return read_heartbeat(self.folder)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.trades_file, timeout=30, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(statement, values)]

    def trade(self, key):
        """Its one row of freqtrade's `trades`, or an empty one."""
        trades = self.sql("SELECT * FROM trades WHERE enter_tag = ?", key)
        assert len(trades) <= 1, f"{key} was entered twice"
        return trades[0] if trades else {}

    def orders(self, key):
        query = "SELECT orders.* FROM orders JOIN trades ON trades.id = ft_trade_id WHERE enter_tag = ? ORDER BY 1"
        return self.sql(query, key)

    def fills(self, key):
        """(price, amount) of the entry, and then of each exit."""
        return [(order["average"], order["filled"]) for order in self.orders(key) if order["status"] == "closed"]
