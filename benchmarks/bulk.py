"""How long history takes, and whether the small commands stay quick as it grows."""

import csv
import subprocess
import time
from functools import partial

from benchmarks.harness import LIVE_COINS, REAL, RealJob, measure, typical, write_export
from signal_veto.posts.reader import read
from support.archive import Archive
from support.exchange import Exchange, from_files
from support.job import LONG
from support.server import Receiver

_RESULTS = (
    "SELECT key, action, avg_range_pct, momentum_24h_pct FROM verdicts ORDER BY key",
    "SELECT key, outcome, exit_price, pnl_pct FROM outcomes JOIN history USING (id) ORDER BY key",
)


def webhook_posts(bench):
    """200 and 2,000 events that wait for the webhook."""
    for count in map(bench.size, (200, 2000)):
        with bench.job() as job, Receiver() as receiver:
            job.set(VETO_MIN_MOMENTUM_PCT=1)  # skips, so that no watching is timed
            job.insert_all(LONG | {"message_id": number} for number in range(count))
            job.run("tick", "--drain")
            job.set(VETO_WEBHOOK_URL=receiver.url)
            cost = measure(job, "tick", "--drain")
            assert len(receiver.accepted) == count
            yield f"{count:,}: {cost}"


def long_post(bench):
    """A post of 2,000 and of 20,000 characters, such as TP: 1,1,1,..."""
    read("#BTC LONG TP 2 SL 1")  # the first reading builds the vocabulary
    for length in map(bench.size, (2000, 20_000)):
        times = []
        for unit in ("1,", "1 ", "1-", "1."):
            text = f"#BTC LONG\nSL: 0.9\nTP: {unit * length}"[:length]
            start = time.process_time()
            read(text)
            times.append(f"{time.process_time() - start:.3f} s for {unit * 3!r}")
        yield f"reading {length:,} characters takes, in CPU, {', '.join(times)}"


def history(bench):
    """Real signals from `import` to `report`, with an empty cache and the archive 100 ms away. It needs --history."""
    if not (folder := bench.args.history):
        return
    header, *rows = (folder / "signals.csv").read_text().splitlines(keepends=True)
    rows, table = rows[: bench.size(len(rows))], bench.folder / "real.csv"
    table.write_text("".join([header, *rows]))

    def whole_way(name, url=None, **settings):
        job = RealJob(bench.folder / name, *filter(None, [url]))
        job.set(**settings)
        start = time.perf_counter()
        for words in (["import", table], ["tick", "--drain"], ["score"], report_of(job)):
            job.run(*words)
        return job, time.perf_counter() - start

    local, seconds = whole_way("files", VETO_SOURCES="files", VETO_CANDLES_DIR=(folder / "candles").resolve())
    yield f"{len(local.statuses())} real signals, from local files: {seconds:.1f} s"
    with Exchange() as exchange, Archive(exchange, delay=0.1) as archive:
        exchange.delay = 0.1
        for symbol in local.values("SELECT DISTINCT symbol FROM verdicts"):
            exchange.list(symbol, from_files(*folder.glob(f"candles/{symbol}-*")))
        for name in ("rehearsal", "binance"):  # the first has the archive make its files
            exchange.forget_requests()
            job, seconds = whole_way(name, exchange.url, VETO_SOURCES="binance", VETO_BINANCE_ARCHIVE_URL=archive.url)
        assert all(job.sql(query) == local.sql(query) for query in _RESULTS)
        assert not exchange.throttled
        job.set(VETO_EXITS="even", VETO_MOVE_STOP="trail")
        asked = len(exchange.requests) + len(archive.requests)
        again = measure(job, "score").seconds + measure(job, *report_of(job)).seconds
        asked = len(exchange.requests) + len(archive.requests) - asked
        yield f"from Binance: {seconds:.1f} s; under another plan {again:.1f} s, with {asked} requests"


def report_of(job):
    return ["report", "-o", job.home / "report.html"]


def idle(bench):
    """An idle tick, `status`, `show` and a bot's queries, with 100 and with a million verdicts, events and posts."""
    with bench.job(REAL) as job:
        job.insert_all([*bench.signals(100), *(LONG | {"symbol": coin} for coin in LIVE_COINS[:5])])
        job.run("tick", "--drain")
        for count in (100, max(200, bench.size(1_000_000))):
            multiply(job, count // 100)
            job.run("tick", "--drain")
            assert job.values("SELECT count(*) FROM verdicts")[0] > count
            commands = [("tick",), ("status",), ("show", 1)]
            times = [f"{words[0]} {typical(partial(job.run, *words), 3):.3f} s" for words in commands]
            cursor = job.values("SELECT seq FROM verdicts ORDER BY seq DESC LIMIT 10")[-1]
            for name, query in {
                "actionable": "SELECT * FROM actionable ORDER BY seq",
                "verdicts by seq": f"SELECT * FROM verdicts WHERE seq > {cursor} ORDER BY seq",
                "events by seq": "SELECT * FROM events WHERE seq > (SELECT max(seq) - 10 FROM event_log) ORDER BY seq",
                "insert": "INSERT INTO inbox (channel, message_id) VALUES ('unread', random())",
            }.items():
                times.append(f"{name} {typical(partial(job.sql, query), 51) * 1000:.2f} ms")
            job.sql("DELETE FROM inbox WHERE channel = 'unread'")
            yield f"{count:,} verdicts, events and posts: {', '.join(times)}"


def multiply(job, copies):
    """Have that many copies of the first 100 verdicts, each on time and with a post and an event.

    They are written past the triggers, since judging a million would take ten minutes, and without their audits,
    which would take 3 GB.
    """
    changed = {name: f"{name} + copy * 1000" for name in ("id", "signal_id")}
    changed |= {name: f"{name} || '-' || copy" for name in ("key", "name", "signal_key", "message_id")}
    changed |= {"seq": "seq - copy * 1000", "late": "0", "audit": "'{}'"}
    with job.connect() as db:
        triggers = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
        db.execute("CREATE TEMP TABLE copies (copy)")
        db.executemany("INSERT INTO copies VALUES (?)", [[copy] for copy in range(1, copies)])
        for name, _ in triggers:
            db.execute(f"DROP TRIGGER {name}")
        for table in ("inbox", "signals", "signal_rows", "history"):
            columns = [changed.get(name, name) for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
            db.execute(
                f"INSERT INTO {table} SELECT {', '.join(columns)} FROM copies CROSS JOIN {table} WHERE id <= 100"
            )
        db.executescript("""
            INSERT INTO event_log (seq, at, key, action, reason, verdict)
            SELECT seq, decided_at, key, action, rule, seq FROM history WHERE seq < 0;
            INSERT INTO posts (channel, message_id, text, reading, posted_at, signal_id)
            SELECT channel, message_id, description, 'signal', 1.7e9 + id, signal_id FROM history WHERE seq < 0;""")
        for _, definition in triggers:
            db.execute(definition)
        db.execute("PRAGMA journal_mode = WAL")


def imports(bench):
    """`import` of 10,000 and 100,000 Telegram posts, and of 10,000 CSV rows, on one core."""
    for kind, count in (("Telegram posts", 10_000), ("Telegram posts", 100_000), ("CSV rows", 10_000)):
        signals = list(bench.signals(bench.size(count)))
        if kind == "CSV rows":
            with (path := bench.folder / "signals.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, signals[0])
                writer.writeheader()
                writer.writerows(signals)
        else:
            write_export(path := bench.folder / "result.json", signals)
        with bench.job() as job:
            cost = measure(job, "import", path, one_core=True)
            assert job.values("SELECT count(*) FROM inbox") == [len(signals)]
        yield f"{len(signals):,} {kind}: {cost}"


def outcomes(bench):
    """`score` with an empty cache, and `report`, of 5,000 signals of 40 channels."""
    count = bench.size(5000)
    with bench.job(REAL) as job:
        job.insert_all(bench.signals(count, channels=40))
        job.run("tick", "--drain")
        (job.home / "state/candles.db").unlink()
        yield f"{count:,} signals: score {measure(job, 'score')}, report -o {measure(job, *report_of(job))}"


def small_commands(bench):
    """The commands that should feel instant, and the demo."""
    with bench.job() as job:
        flags = ["--symbol", "BTC", "--direction", "long", "--targets", "101", "--stoploss", "98"]
        commands = {"init": [], "add": flags, "retry": [], "doctor": [], "install": ["--print"]}
        commands |= {"cancel": [1], "channel": []}
        times = {
            name: typical(lambda n=name, w=words: job.run(n, *w, status=None), 3) for name, words in commands.items()
        }
        demo = [*job.command("demo")[:-1], bench.folder / "demo"]
        times["demo"] = typical(lambda: subprocess.check_output(demo, env=job.env | {"VETO_MODEL": "none"}), 1)
        yield ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())
