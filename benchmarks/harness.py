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
from typing import NamedTuple

from support.archive import Archive
from support.exchange import Exchange, from_files, steady
from support.job import Job, iso

REAL = ["REALUSDT"]
COINS = [f"COIN{letter}USDT" for letter in "ABCDEFGHIJKLMNOPQRST"]
LIVE_COINS = [f"LIVE{number}XUSDT" for number in range(500)]  # each stands still at 100


class RealJob(Job):
    """Every command is a process of its own, as it is for users."""

    run = Job.spawn

    def __init__(self, *given):
        super().__init__(*given)
        del self.env["PYTHONWARNINGS"]


class Bench:
    def __init__(self, folder, args):
        self.folder, self.args = folder, args
        self.series = from_files(*args.files)
        self.minutes = sorted(self.series.__self__)
        self._archived = {}

    def size(self, count):
        return max(2, round(count * self.args.scale))

    @contextmanager
    def job(self, real=(), delay=0, rate_limited=True, faults=()):
        """A new home, whose exchange has the real month under the symbols in `real`."""
        exchange = Exchange(rate_limited)
        archive = Archive(exchange, delay, self._archived)
        exchange.delay = delay
        exchange.faults.update(faults)
        flat = steady()
        for symbol in ["BTCUSDT", *LIVE_COINS]:
            exchange.list(symbol, flat)
        # Rendered beforehand, so that the servers' own work is small.
        for symbol in real:
            exchange.list(symbol, self.series)
            archive.prepare(symbol, self.minutes[::1440])
        for minute in self.minutes if real else ():
            exchange.binance_row(self.series, minute, 1)
        with apart(exchange), apart(archive), tempfile.TemporaryDirectory(dir=self.folder) as home:
            job = RealJob(Path(home), exchange.url)
            job.set(VETO_BINANCE_ARCHIVE_URL=archive.url)
            job.run("init")
            try:
                yield job
            finally:
                job.stop_all()

    def signals(self, count, symbols=REAL, channels=7):
        """At random times, with the stop and the third target 2% away."""
        chance = random.Random(self.args.seed)  # anew, so that a measure is the same alone as among the others
        for number in range(count):
            minute = self.minutes[chance.randrange(1440, len(self.minutes))]
            price, side = self.series(minute)[0], chance.choice((1, -1))
            prices = [float(f"{price * (1 + side * percent / 100):.6g}") for percent in (0.7, 1.4, 2, -2, -0.2, 0.2)]
            yield {
                "symbol": symbols[number % len(symbols)],
                "direction": "long" if side > 0 else "short",
                "targets": json.dumps(prices[:3]),
                **dict(zip(("stoploss", "entry_from", "entry_to"), prices[3:], strict=True)),
                "published_at": iso(minute * 60 + chance.randrange(60)),
                "leverage": "x25",
                "channel": f"channel-{number % channels}",
                "message_id": str(number),
            }


@contextmanager
def apart(server):
    """Serve from another process, so that the server does not slow what is timed in this one."""
    process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        server.server_close()


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU, {self.megabytes:.0f} MB)"


# Started from a small process, since a child inherits its parent's peak memory.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def measure(job, *words, one_core=False):
    command = [sys.executable, "-c", _STOPWATCH, *["taskset", "-c", "0"] * one_core, *job.command(*words)]
    done = subprocess.run(command, env=job.env, capture_output=True, text=True, check=True)
    status, *cost = map(float, done.stdout.split())
    assert status == 0, (words, done.stderr)
    return Cost(*cost)


def typical(work, runs=5):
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
