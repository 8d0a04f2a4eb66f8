"""How long a fresh signal takes, by each way in and out."""

import os
import random
import statistics
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.harness import LIVE_COINS, REAL, RealJob, measure, write_export
from support.bot import Bot
from support.exchange import Exchange, steady
from support.futures import COINS as LISTED_COINS
from support.futures import Futures
from support.job import LONG, wait_for
from support.ollama import Ollama, right_answer, says
from support.phones import telegram_phone
from support.server import Receiver
from support.telegram import Telegram

PHONE_PAUSE = 1.2  # Telegram takes one message a second for a private chat


def delays(begin, numbers, pause):
    """`begin(number)` starts one signal, and returns a function that says whether it has arrived."""
    return [arrivals(lambda number=number: [begin(number)], pause)[0] for number in numbers]


def arrivals(begin, pause):
    """After a pause, the seconds until each of the functions that `begin()` returns is true."""
    time.sleep(pause + random.uniform(0, 0.1))  # so as not to keep step with the listener's polls
    start = time.perf_counter()
    checks, seconds = begin(), {}
    while len(seconds) < len(checks):
        assert time.perf_counter() - start < 60, "it never arrived"
        time.sleep(0.002)
        for has_arrived in checks:
            if has_arrived not in seconds and has_arrived():
                seconds[has_arrived] = time.perf_counter() - start
    return [seconds[each] for each in checks]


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
    time.sleep(2)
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
    """A raw post to the webhook, on a coin that is not in the cache; and what a waiting listener costs."""
    with bench.job() as job, Receiver() as receiver:
        job.set(VETO_WEBHOOK_URL=receiver.url)
        listener = listen(job)
        before = cpu_seconds(listener)
        time.sleep(5)
        yield f"waiting listener: {(cpu_seconds(listener) - before) / 5:.1%} of a core, after {before:.2f} s to start"

        def begin(number):
            job.post(number, call(LIVE_COINS[number]))
            return lambda: receiver.told[-1:] == [(f"whales:{number}", "follow")]

        yield f"raw post to webhook: {summary(delays(begin, range(bench.size(60)), pause=0.03))}"


def phone(bench):
    """A post in Telegram to the phone."""
    with bench.job() as job, Telegram() as telegram, telegram_phone(job) as api:
        whales = subscribed(job, telegram)
        listen(job)

        def begin(number):
            whales.post(call(LIVE_COINS[number]))
            return lambda: len(api.texts()) > number

        first = delays(begin, [0], pause=0)
        yield summary(first + delays(begin, range(1, bench.size(10)), pause=PHONE_PAUSE))


def close(bench):
    """A close in Telegram to the webhook and the phone, with 500 trades running."""
    coins = LIVE_COINS[: bench.size(500)]
    with bench.job() as job, Telegram() as telegram, Receiver() as receiver, telegram_phone(job) as api:
        whales = subscribed(job, telegram)
        job.set(VETO_WEBHOOK_URL=receiver.url)
        listen(job)
        posts = [whales.post(call(coin)) for coin in coins]
        wait_for(lambda: len(receiver.accepted) == len(coins), seconds=120)
        told = None
        while told != len(api.texts()):  # until the phone has had all that it gets of those
            told = len(api.texts())
            time.sleep(PHONE_PAUSE * 2)

        def begin(post):
            posted, told = len(receiver.accepted), len(api.texts())
            whales.post("Close the trade now", reply_to=post)
            return [lambda: len(receiver.accepted) > posted, lambda: len(api.texts()) > told]

        closed = posts[: bench.size(20)]
        found = [arrivals(partial(begin, post), PHONE_PAUSE if post != closed[0] else 0) for post in closed]
        assert receiver.told[len(coins) :] == [(f"whales:{post}", "withdraw") for post in closed]
        assert all("CLOSE" in text for text in api.texts()[told:]), api.texts()[told:]
        assert not api.refused, "the phone's rate limit was passed"
        assert not job.sql("SELECT * FROM holds WHERE ban"), "an exchange's rate limit was passed"
        for name, seconds in zip(("webhook", "phone"), zip(*found, strict=True), strict=True):
            yield f"to the {name}, with {len(coins)} trades running: {summary(seconds)}"


def hanging(bench):
    """A fresh signal behind three sources that hang, in a whole tick of its own each time."""
    faults = dict.fromkeys(("binance", "binance-futures", "bybit"), lambda _: time.sleep(600))
    with bench.job(faults=faults) as job:
        seconds = []
        for coin in LIVE_COINS[:3]:
            row_id = job.insert_all([LONG | {"symbol": coin}])
            seconds.append(f"{measure(job, 'tick').seconds:.2f} s")
            assert job.audit(row_id)["source"] == "okx"
            time.sleep(1.5)  # OKX allows three new coins in two seconds
        yield f"first {seconds[0]}, then {' and '.join(seconds[1:])}"


def freqtrade(bench):
    """A post in Telegram to the real freqtrade's order. It needs --freqtrade."""
    if not bench.args.freqtrade:
        return
    with Exchange() as exchange, Futures() as futures, Telegram() as telegram:
        for coin in LISTED_COINS:
            exchange.list(f"{coin}USDT", steady())
        job = RealJob(bench.folder / "traded", exchange.url)
        job.run("init")
        whales = subscribed(job, telegram)
        with Bot(bench.args.freqtrade, job, futures, bench.folder / "bot") as bot:
            listen(job)

            def begin(number):
                key = f"whales:{whales.post(call(LISTED_COINS[number] + 'USDT'))}"
                return lambda: time.sleep(0.01) or bot.orders(key)

            found = []
            for number in range(bench.size(5)):  # one trade at a time
                found += delays(begin, [number], pause=0.5)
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
    """A fresh row to its verdict, while 200 are watched, posts are imported and judged, and the model is busy."""
    write_export(bench.folder / "result.json", bench.signals(bench.size(100_000)))
    watched, timed = bench.size(200), bench.size(20)
    with bench.job(REAL) as job, busy_model(bench, job) as model:
        listen(job)
        job.insert_all(LONG | {"symbol": symbol} for symbol in LIVE_COINS[-watched:])
        wait_for(lambda: len(job.sql("SELECT 1 FROM actionable")) == watched, seconds=120)
        importing = job.start("import", bench.folder / "result.json")
        wait_for(lambda: job.sql("SELECT 1 FROM verdicts WHERE late LIMIT 1"), seconds=120)
        found = delays(verdict_of_a_row(job), range(timed), pause=0.25)
        assert not importing.poll()
        assert len(job.sql("SELECT 1 FROM actionable")) == watched + timed
        assert not job.sql("SELECT * FROM holds WHERE ban"), "a rate limit was passed"
        yield f"with {watched} watched, an import being judged and {model} busy: {summary(found)}"
