"""How long a fresh signal takes, by each way in and out."""

import os
import random
import statistics
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import LIVE_COINS, write_export
from support.bot import Bot
from support.exchange import Exchange, steady
from support.futures import COINS as LISTED_COINS
from support.futures import Futures
from support.job import LONG, Job, wait_for
from support.ollama import Ollama, right_answer, says
from support.phones import Inbox
from support.server import Receiver
from support.telegram import Telegram


def delays(begin, numbers, pause):
    """`begin(number)` starts one signal, and returns a function that says whether it has arrived."""
    found = []
    for number in numbers:
        time.sleep(random.uniform(pause / 2, pause * 1.5))
        start = time.perf_counter()
        has_arrived = begin(number)
        while not has_arrived():
            assert time.perf_counter() - start < 60, "it never arrived"
            time.sleep(0.002)
        found.append(time.perf_counter() - start)
    return found


def summary(found):
    p95 = statistics.quantiles(found, n=20, method="inclusive")[-1]
    return f"median {statistics.median(found):.3f} s, p95 {p95:.3f} s, worst {max(found):.3f} s, of {len(found)}"


def verdict_of_a_row(job):
    def begin(number):
        row_id = job.insert_all([LONG | {"symbol": LIVE_COINS[number]}])
        return lambda: job.sql("SELECT 1 FROM verdicts WHERE id = ?", row_id)

    return begin


def call(symbol):
    return f"#{symbol} LONG\nTargets: 101, 102, 103\nStop: 98"


def listen(job):
    listener = job.start("tick", "--listen", 900)
    time.sleep(3)
    return listener


def cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def busy_model(bench, job):
    with Ollama() as ollama:
        ollama.chat = lambda request: time.sleep(5) or says(right_answer(request))
        host, model = bench.args.ollama or (ollama.url, "slow")
        job.set(OLLAMA_HOST=host, VETO_MODEL=model)
        yield "a real model" if bench.args.ollama else "a mock model"


def webhook(bench):
    """Each signal is on a coin that is not in the cache."""
    with bench.job() as job, Receiver() as receiver:
        job.set(VETO_WEBHOOK_URL=receiver.url)
        listener = listen(job)
        before = cpu_seconds(listener)
        time.sleep(20)
        yield f"waiting listener: {(cpu_seconds(listener) - before) / 20:.2%} of a core, after {before:.2f} s to start"

        def begin(number):
            job.post(number, call(LIVE_COINS[number]))
            return lambda: receiver.told[-1:] == [(f"whales:{number}", "follow")]

        yield f"raw post to webhook: {summary(delays(begin, range(200), pause=0.2))}"


def phone(bench):
    with bench.job() as job, Telegram() as telegram, Inbox() as inbox:
        whales = subscribed(job, telegram)
        job.set(VETO_NOTIFY=inbox.notify_url)
        listen(job)

        def begin(number):
            whales.post(call(LIVE_COINS[number]))
            return lambda: len(inbox.texts) > number

        # Far enough apart that the pause between two messages to a phone has passed.
        yield f"Telegram to the phone: {summary(delays(begin, range(20), pause=7))}"


def freqtrade(bench):
    if not bench.args.freqtrade:
        return
    with Exchange() as exchange, Futures() as futures, Telegram() as telegram:
        for coin in LISTED_COINS:
            exchange.list(f"{coin}USDT", steady())
        job = Job(bench.folder / "traded", exchange.url)
        job.run("init")
        whales = subscribed(job, telegram)
        with Bot(bench.args.freqtrade, job, futures, bench.folder / "bot") as bot:
            listen(job)

            def begin(number):
                key = f"whales:{whales.post(call(LISTED_COINS[number] + 'USDT'))}"
                return lambda: time.sleep(0.01) or bot.orders(key)

            found = []
            for number in range(20):  # one trade at a time
                found += delays(begin, [number], pause=2)
                job.run("cancel", number + 1, "--close")
                bot.wait(lambda: not bot.sql("SELECT 1 FROM trades WHERE is_open"))
        job.stop_all()
    yield f"Telegram to freqtrade's order: {summary(found)}"


def subscribed(job, telegram):
    whales = telegram.channel("whales", "whales")
    telegram.log_in(job)
    job.run("subscribe", "@whales", "--trade")
    return whales


def under_load(bench):
    write_export(bench.folder / "result.json", bench.signals(100_000))
    with bench.job() as job, busy_model(bench, job) as model:
        listen(job)
        job.insert_all(LONG | {"symbol": symbol} for symbol in LIVE_COINS[50:])
        wait_for(lambda: len(job.sql("SELECT 1 FROM actionable")) == 200, seconds=120)
        importing = job.start("import", bench.folder / "result.json")
        found = delays(verdict_of_a_row(job), range(50), pause=1.3)  # over a minute, so that all are watched meanwhile
        assert importing.wait() == 0
        assert len(job.sql("SELECT 1 FROM actionable")) == 250
        assert not job.sql("SELECT * FROM holds WHERE ban"), "a rate limit was passed"
        yield f"a fresh row, with 200 watched, 100,000 posts imported and {model} busy: {summary(found)}"
