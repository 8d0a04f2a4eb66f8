"""The original method, written plainly, and the comparisons with it."""

import subprocess
import time

import requests

from benchmarks.harness import COINS, REAL, measure
from support import reference
from support.job import iso
from support.ollama import Ollama


def baseline_fetch(job, signal):
    """The original's four requests for one signal. Returns the 1m, 15m and whole-day candles."""
    end = int(time.mktime(time.strptime(signal["published_at"], "%Y-%m-%dT%H:%M:%SZ")) - time.timezone) // 60

    def get(start, count, step=1):
        query = {"symbol": signal["symbol"], "interval": f"{step}m", "startTime": start * 60_000, "limit": count}
        rows = requests.get(job.settings["VETO_BINANCE_URL"] + "/api/v3/klines", query, timeout=60).json()
        return [(*map(float, row[1:6]), row[0]) for row in rows]

    return get(end - 240, 240), get(end - end % 15 - 480, 32, 15), get(end - 1440, 1000) + get(end - 440, 440)


def baseline(job, signals):
    """Seconds, and the action of each signal."""
    start = time.perf_counter()
    actions = [reference.action(signal["direction"], baseline_fetch(job, signal)[2]) for signal in signals]
    return time.perf_counter() - start, actions


def backlog(bench):
    """10,000 old signals on one symbol and on 20, against the baseline."""
    with bench.job(REAL, rate_limited=False) as job:  # the baseline would be banned
        sample = list(bench.signals(bench.size(200)))
        seconds, expected = baseline(job, sample)
        job.insert_all(sample)
        job.run("tick", "--drain")
        assert job.statuses() == expected
    base_rate, count = len(sample) / seconds, bench.size(10_000)
    yield f"the baseline judges {base_rate:,.0f} signals a second"
    for symbols in (REAL, COINS[: bench.size(20)]):
        with bench.job(symbols) as job:
            job.insert_all(bench.signals(count, symbols))
            cost = measure(job, "tick", "--drain")
            assert len(job.dumps()) == len(job.values("SELECT id FROM verdicts")) == count
            yield f"{count:,} on {len(symbols)}: {cost}, {count / cost.seconds / base_rate:.1f}x the baseline"


def far_exchange(bench):
    """20 old signals on 20 symbols, with the exchange 200 ms away."""
    symbols = COINS[: bench.size(20)]
    with bench.job(symbols, delay=0.2) as job:
        signals = list(bench.signals(len(symbols), symbols))
        job.insert_all(signals)
        cost = measure(job, "tick")
        base_seconds, expected = baseline(job, signals[:2])
        assert job.statuses()[:2] == expected
        yield f"{len(signals)} signals: {cost}; the baseline takes {base_seconds / 2:.2f} s for each"


def markdown_table(candles):
    lines = ["| # | Time | Open | High | Low | Close | Volume | Change % | Volatility % | Body % |", "|---" * 10 + "|"]
    for number, (start, high, low, close, volume, ms) in enumerate(candles, 1):
        shares = ((close - start) / start, (high - low) / close, abs(close - start) / (high - low or 1))
        cells = [
            number,
            iso(ms / 1000),
            start,
            high,
            low,
            close,
            f"{volume:.2f}",
            *(f"{share:.3%}" for share in shares),
        ]
        lines.append("| " + " | ".join(map(str, cells)) + " |")
    return "\n".join(lines)


def prompt(bench):
    """The tokens in a review's prompt, against the baseline's. It needs --count-tokens."""
    if not bench.args.count_tokens:
        return

    def tokens(contents):  # with the four tokens that frame each message
        return int(subprocess.check_output([bench.args.count_tokens], input="\n".join(contents).encode())) + 4 * len(
            contents
        )

    with bench.job(REAL) as job, Ollama() as ollama:
        signals = list(bench.signals(bench.size(5)))
        job.set(VETO_MODEL="mock", OLLAMA_HOST=ollama.url)
        job.insert_all(signals)
        job.run("tick", "--drain")
        conversations = [[message["content"] for message in chat.body["messages"]] for chat in ollama.chats]
        ours, theirs = max(map(tokens, conversations)), []
        for signal in signals:  # the same conversation, with the candles as tables
            texts = list(conversations[0])
            tables = "\n\n".join(map(markdown_table, baseline_fetch(job, signal)[:2]))
            texts[1] = tables + texts[1][texts[1].index("\n\n") :]
            theirs.append(tokens(texts))
        yield f"{ours:,} tokens at most; the baseline {min(theirs):,} at least, {min(theirs) / ours:.1f}x"
        if bench.args.ollama:
            job.set(OLLAMA_HOST=bench.args.ollama[0], VETO_MODEL=bench.args.ollama[1])
            job.run("retry", 1)
            job.run("tick", "--drain")
            attempts = max(job.dumps(), key=lambda dump: dump["seq"])["review"]["attempts"]
            seconds = [each["prompt_seconds"] for each in attempts]
            yield f"seconds that a real model read the prompt, by attempt: {seconds}"
