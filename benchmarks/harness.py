"""Homes, signals and stopwatches for the benchmarks."""

import json
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.archive import Archive
from support.exchange import Exchange, from_files, steady
from support.job import Job, iso

COINS = [f"COIN{letter}USDT" for letter in "ABCDEFGHIJKLMNOPQRST"]
LIVE_COINS = [f"LIVE{number}XUSDT" for number in range(250)]  # each stands still at 100


class Bench:
    def __init__(self, folder, args):
        self.folder, self.args = folder, args
        self.series = from_files(*args.files)
        self.minutes = sorted(self.series.__self__)
        self.random = random.Random(args.seed)
        self._archived = {}

    @contextmanager
    def job(self, delay=0, rate_limited=True):
        """A new home. Each server has a process of its own, so that it does not slow the baseline."""
        exchange = Exchange(rate_limited)
        archive = Archive(exchange, delay, self._archived)
        exchange.delay = delay
        for symbol in ["REALUSDT", *COINS]:
            exchange.list(symbol, self.series)
        flat = steady()
        for symbol in ["BTCUSDT", *LIVE_COINS]:
            exchange.list(symbol, flat)
        for minute in self.minutes:  # rendered beforehand, so that the server's own work is small
            exchange.binance_row(self.series, minute, 1)
        for symbol in ["REALUSDT", *COINS]:
            archive.prepare(symbol, self.minutes[::1440])
        fork = multiprocessing.get_context("fork")
        servers = {each: fork.Process(target=each.serve_forever, daemon=True) for each in (exchange, archive)}
        for process in servers.values():
            process.start()
        with tempfile.TemporaryDirectory(dir=self.folder) as home:
            job = Job(Path(home), exchange.url)
            del job.env["PYTHONWARNINGS"]
            job.set(VETO_BINANCE_ARCHIVE_URL=archive.url)
            job.run("init")
            try:
                yield job
            finally:
                job.stop_all()
                for server, process in servers.items():
                    process.kill()
                    server.server_close()

    def signals(self, count, symbols=("REALUSDT",), channels=7):
        """At random times, with the stop and the third target 2% away."""
        for number in range(count):
            minute = self.minutes[self.random.randrange(1440, len(self.minutes))]
            price, side = self.series(minute)[0], self.random.choice((1, -1))
            prices = [float(f"{price * (1 + side * percent / 100):.6g}") for percent in (0.7, 1.4, 2, -2, -0.2, 0.2)]
            yield {
                "symbol": symbols[number % len(symbols)],
                "direction": "long" if side > 0 else "short",
                "targets": json.dumps(prices[:3]),
                **dict(zip(("stoploss", "entry_from", "entry_to"), prices[3:], strict=True)),
                "published_at": iso(minute * 60 + self.random.randrange(60)),
                "leverage": "x25",
                "channel": f"channel-{number % channels}",
                "message_id": str(number),
            }


def measure(job, *words, one_core=False):
    """Seconds and peak megabytes of one command."""
    # Started from a small process, since a child inherits its parent's peak memory.
    probe = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(code, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    code, seconds, megabytes = subprocess.check_output(
        [sys.executable, "-c", probe, *["taskset", "-c", "0"] * one_core, *job.command(*words)], env=job.env
    ).split()
    assert int(code) == 0, words
    return float(seconds), float(megabytes)


def typical(work, runs=11):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def post_of(signal):
    targets = "\n".join(f"🎯 Target {number}: {price}" for number, price in enumerate(json.loads(signal["targets"]), 1))
    return (
        f"📣 #{signal['symbol']} {signal['direction'].upper()}\nLeverage: cross {signal['leverage']}\n\n"
        f"Entry zone: {signal['entry_from']} - {signal['entry_to']}\n\n{targets}\n\n⛔ Stop loss: {signal['stoploss']}"
    )


def write_export(path, signals):
    messages = [{"id": each["message_id"], "date": each["published_at"], "text": post_of(each)} for each in signals]
    path.write_text(json.dumps({"name": "channel", "messages": messages}))
