"""How long history takes, and whether the small commands stay quick as it grows."""

import csv
import subprocess
import sys
import time

from benchmarks.harness import measure, typical, write_export
from support.archive import Archive
from support.exchange import Exchange, from_files
from support.job import LONG, Job, wait_for

_RESULTS = (
    "SELECT key, action, avg_range_pct, momentum_24h_pct FROM verdicts ORDER BY key",
    "SELECT key, outcome, exit_price, pnl_pct FROM outcomes JOIN history USING (id) ORDER BY key",
)


def history(bench):
    """From `import` to `report` on a cold cache, under the real rate limits, with the archive 100 ms away."""
    if not (folder := bench.args.history):
        return

    def whole_way(name, url=None, **settings):
        job = Job(bench.folder / name, *filter(None, [url]))
        job.set(**settings)
        start = time.perf_counter()
        for words in (["import", folder / "signals.csv"], ["tick", "--drain"], ["score"], report_of(job)):
            job.run(*words)
        return job, time.perf_counter() - start

    local, seconds = whole_way("files", VETO_SOURCES="files", VETO_CANDLES_DIR=(folder / "candles").resolve())
    yield f"{len(local.statuses())} real signals, from local files: {seconds:.1f} s"
    with Exchange() as exchange, Archive(exchange, delay=0.1) as archive:
        exchange.delay = 0.1
        for symbol in {path.name.split("-")[0] for path in (folder / "candles").iterdir()}:
            exchange.list(symbol, from_files(*folder.glob(f"candles/{symbol}-*")))
        for source in ("binance", "binance-futures"):
            for name in (f"{source}-rehearsal", source):  # the first has the archive make its files
                exchange.forget_requests()
                job, seconds = whole_way(name, exchange.url, VETO_SOURCES=source, VETO_BINANCE_ARCHIVE_URL=archive.url)
            assert all(job.sql(query) == local.sql(query) for query in _RESULTS)
            assert not exchange.throttled
            job.set(VETO_EXITS="even", VETO_MOVE_STOP="trail")
            asked = len(exchange.requests) + len(archive.requests)
            again = measure(job, "score")[0] + measure(job, *report_of(job))[0]
            asked = len(exchange.requests) + len(archive.requests) - asked
            yield f"from {source}: {seconds:.1f} s; under another plan {again:.1f} s, with {asked} requests"


def report_of(job):
    return ["report", "-o", job.home / "report.html"]


def million(bench):
    imports = [sys.executable, "-c", "import pydantic, requests, ollama, sqlite_utils, dotenv"]
    yield f"importing the five packages: {typical(lambda: subprocess.run(imports, check=True)):.3f} s"
    for count in (0, 100, 1_000_000):
        with bench.job() as job:
            job.insert_all(bench.signals(min(count, 10_000)))
            job.run("tick", "--drain")
            multiply(job, count)
            job.insert_all([LONG] * min(count, 5))
            job.run("tick", "--drain")
            wait_for(lambda job=job: "pending" not in job.values("SELECT status FROM inbox ORDER BY id DESC LIMIT 5"))
            commands = [("tick",), ("status",), ("show", 1)][: 3 if count else 1]
            times = [f"{words[0]} {typical(lambda job=job, words=words: job.run(*words)):.3f} s" for words in commands]
            if count:
                cursor = job.values("SELECT seq FROM verdicts ORDER BY seq DESC LIMIT 10")[-1]
                for name, query in {
                    "actionable": "SELECT * FROM actionable ORDER BY seq",
                    "verdicts by seq": f"SELECT * FROM verdicts WHERE seq > {cursor} ORDER BY seq",
                    "events by seq": f"SELECT * FROM events WHERE seq > {cursor} ORDER BY seq",
                    "insert": "INSERT INTO inbox (channel, message_id) VALUES ('channel-1', random())",
                }.items():
                    times.append(f"{name} {typical(lambda job=job, query=query: job.sql(query), 101) * 1000:.2f} ms")
            yield f"{count:,} verdicts, events and posts: {', '.join(times)}"


def multiply(job, count):
    """Copy real verdicts up to `count`, each on time and with a post and an event, without a million dump files."""
    with job.connect() as db:
        names = [row["name"] for row in db.execute("PRAGMA table_info(history)")]
        for copy in range(1, count // 10_000):
            shifted = {
                "seq": f"seq - {copy * 10**9}",
                "id": f"id + {copy * 10_000}",
                "signal_id": f"(SELECT signal_id FROM signal_rows WHERE signal_rows.id = history.id + {copy * 10_000})",
                "key": f"key || '-{copy}'",
                "message_id": f"message_id || '-{copy}'",
                **dict.fromkeys(("standing", "entered"), "action = 'follow'"),
                "late": "0",
            }
            db.executescript(f"""
                BEGIN;
                INSERT INTO inbox (id, symbol, direction, targets, stoploss, published_at, channel, message_id)
                SELECT {shifted["id"]}, symbol, direction, targets, stoploss, published_at, channel,
                       {shifted["message_id"]}
                FROM inbox WHERE id <= 10000;
                UPDATE inbox SET status = 'processing' WHERE status = 'pending';
                INSERT INTO history SELECT {", ".join(shifted.get(name, name) for name in names)}
                FROM history WHERE id <= 10000;
                DELETE FROM unwritten_dumps;
                COMMIT;""")
        db.executescript("""
            BEGIN;
            INSERT INTO event_log SELECT seq, decided_at, key, action, rule, seq FROM history;
            INSERT INTO posts (channel, message_id, text) SELECT channel, message_id, description FROM history;
            UPDATE posts SET reading = 'signal', posted_at = 1.7e9 + id, signal_id = id;
            COMMIT;""")


def imports(bench):
    for count in (1000, 10_000, 100_000):
        signals = list(bench.signals(count))
        table, export = bench.folder / "signals.csv", bench.folder / "result.json"
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, signals[0])
            writer.writeheader()
            writer.writerows(signals)
        write_export(export, signals)
        times = []
        for path in (table, export):
            with bench.job() as job:
                times.append("{:.2f} s, {:.0f} MB".format(*measure(job, "import", path, one_core=True)))
                assert job.values("SELECT count(*) FROM inbox") == [count]
        yield f"import of {count:,} on one core: CSV {times[0]}; Telegram posts {times[1]}"


def outcomes(bench):
    for count in (1000, 10_000):
        with bench.job() as job:
            job.insert_all(bench.signals(count, channels=40))
            job.run("tick", "--drain")
            (job.home / "state/candles.db").unlink()
            scoring, _ = measure(job, "score")
            reporting, _ = measure(job, *report_of(job))
            yield f"{count:,} signals of 40 channels: score {scoring:.2f} s (cold cache), report -o {reporting:.2f} s"


def small_commands(bench):
    with bench.job() as job:
        flags = ["--symbol", "BTC", "--direction", "long", "--targets", "101", "--stoploss", "98"]
        commands = {"init": [], "add": flags, "retry": [], "doctor": [], "install": ["--print"]}
        commands |= {"cancel": [1], "channel": []}
        times = {
            name: typical(lambda n=name, w=words: job.run(n, *w, status=None), 5) for name, words in commands.items()
        }
        demo = [*job.command("demo")[:-1], bench.folder / "demo"]
        times["demo"] = typical(lambda: subprocess.check_output(demo, env=job.env | {"VETO_MODEL": "none"}), 1)
        yield ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())
