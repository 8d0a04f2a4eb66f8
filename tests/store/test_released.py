"""A home that the released version wrote opens whole, and programs written for it keep working."""

import json
import subprocess
import sys

import pytest

from support.exchange import moving, steady
from support.job import LONG, PAST, ROOT, SHORT, Job, fresh


@pytest.fixture
def released(job, tmp_path):
    def home_of(commit):
        """A home made by that commit, the patch that runs its code, and its files."""
        archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
        if archive.returncode:
            pytest.skip("this copy has no git history")
        (tmp_path / commit).mkdir()
        subprocess.run(["tar", "-x", "-C", tmp_path / commit], input=archive.stdout, check=True)
        old, old_code = Job(tmp_path / "old"), f"import sys; sys.path.insert(0, {str(tmp_path / commit / 'jobs')!r})"
        old.set(**job.settings)
        old.run("init", patch=old_code)
        return old, old_code, tmp_path / commit

    return home_of


@pytest.mark.slow
def test_a_home_of_format_2_opens_whole_and_nothing_is_posted_twice(job, exchange, receiver, released, tmp_path):
    old, old_code, files = released("9fca562")
    exchange.list("ETHBTC", lambda minute: steady(100 if minute % 500 else 104)(minute))
    levels = [SHORT | {"leverage": 50, "entry_from": 99.5, "entry_to": 100}, LONG | {"leverage": 40, "targets": 101}]
    old.insert_all([
        *(each | {"symbol": "ETH/BTC", "published_at": PAST} for each in levels),
        *(fresh(0) | {"channel": "c", "message_id": spelling, "published_at": PAST} for spelling in (7, 7.0, 8)),
        fresh(1), fresh(2), LONG | {"stoploss": "?"},
    ])  # fmt: skip
    old.run("tick", status=1, patch=old_code)
    old.run("score", patch=old_code)
    old.sql("DELETE FROM inbox WHERE id = 5")
    receiver.status = 503
    old.insert_all([fresh(3)])
    old.run("tick", status=1, patch=old_code)
    old.insert_all([fresh(4)])
    assert (old.values("PRAGMA user_version"), receiver.told) == ([2], [("6", "follow"), ("7", "follow")])
    tables = {name: old.sql(f"SELECT * FROM {name} ORDER BY id") for name in ("verdicts", "outcomes")}
    tables["inbox"] = old.sql("SELECT id, symbol, stoploss, published_at, message_id, status, audit, error FROM inbox")

    old.run("retry")
    for name, rows in tables.items():
        assert old.sql(f"SELECT {', '.join(rows[0])} FROM {name} ORDER BY id") == rows
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert old.sql(schema) == job.sql(schema)

    job.insert_all(each | {"symbol": "ETH/BTC", "published_at": PAST} for each in levels)
    job.run("tick")
    new_columns = "SELECT pair, current_stop, safe_leverage, exits FROM verdicts WHERE id <= 2 ORDER BY id"
    migrated, judged = (
        [row | {"exits": json.loads(row["exits"])} for row in home.sql(new_columns)] for home in (old, job)
    )
    assert migrated == judged

    receiver.status = 200
    old.insert_all([fresh(0) | {"channel": "c", "message_id": 8}])  # the deleted one, without its time
    old.run("cancel", 7)
    old.run("tick")
    assert sorted(receiver.told[2:]) == [("10", "follow"), ("7", "withdraw"), ("9", "follow")]
    assert len({each.headers["idempotency-key"] for each in receiver.requests if each.body["id"] == 9}) == 1
    assert old.sql("SELECT key, revision, published_at FROM verdicts WHERE id = 11") == [
        {"key": "c:8", "revision": 2, "published_at": PAST}
    ]

    command = [sys.executable, files / "examples/bot.py", old.database, tmp_path / "traded.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bot:
        ordered = [bot.stdout.readline().split()[0] for _ in range(3)]
        bot.kill()
    assert ordered == ["6", "9", "10"]

    old.post(1, "Close #BTC now", channel="manual")
    old.run("tick")
    assert old.values("SELECT key FROM events WHERE reason = 'closed' ORDER BY key") == ["10", "6", "7", "9"]


def call(coin, stop=98):
    return f"#{coin}/USDT LONG x50\nEntry 99.5 - 100.5\nTP 104\nSL {stop}"


@pytest.mark.slow
def test_a_home_of_format_3_opens_whole_and_its_open_trades_obey_orders(job, exchange, receiver, released, tmp_path):
    old, old_code, files = released("c2138e6")
    coins = ["RUNS", "MOVED", "EDITED", "CANCELLED", "HIT", "DELETED", "UNSENT", "HELD"]
    for coin in coins:
        exchange.list(f"{coin}USDT", moving((0, 97)) if coin == "HIT" else steady())
    for coin in coins[:6]:
        old.post(coin, call(coin), channel="a:b")
    old.post("old", call("RUNS", 90), channel="a:b", published_at=PAST)
    old.post("stopless", call("BTC").rpartition("\n")[0], channel="a:b")
    old.run("tick", status=1, patch=old_code)
    old.post(1, "Move SL to 99", channel="a:b", reply_to="MOVED")
    old.post("EDITED", call("EDITED", 97), channel="a:b")
    old.post(2, "Cancel", channel="a:b", reply_to="CANCELLED")
    old.run("tick", patch=old_code)
    old.run("score", patch=old_code)
    sent = len(receiver.told)
    receiver.status = 503
    old.post("UNSENT", call("UNSENT"), channel="a:b")
    old.run("tick", status=1, patch=old_code)
    old.run("add", "--post", "--channel", "a:b", "--message-id", "HELD", input=call("HELD"), patch=old_code)
    old.run("add", "--post", "--channel", "a:b", "--message-id", "HELD", input=call("HELD", 96), patch=old_code)
    old.sql("DELETE FROM inbox WHERE message_id = 'DELETED'")
    assert old.values("PRAGMA user_version") + old.values("SELECT count(*) FROM held_edits") == [3, 1]
    tables = {name: old.sql(f"SELECT * FROM {name} ORDER BY 1") for name in ("verdicts", "outcomes", "events")}
    tables["posts"] = old.sql("SELECT id, channel, message_id, text, reply_to, error FROM posts ORDER BY 1")
    scored = old.sql("SELECT key, stoploss FROM history WHERE scored ORDER BY seq")

    old.run("retry")
    for row in tables["verdicts"]:
        row["safe_leverage"] = {98: 24, 97: 19, 90: 7}[row["stoploss"]]  # it now allows for the maintenance margin
    for name, rows in tables.items():
        assert old.sql(f"SELECT {', '.join(rows[0])} FROM {name} ORDER BY 1") == rows
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert old.sql(schema) == job.sql(schema)

    receiver.status = 200
    old.run("tick")
    assert sorted(receiver.told[sent:]) == [
        ("a%3Ab:DELETED", "withdraw"), ("a%3Ab:HELD", "follow"), ("a%3Ab:UNSENT", "follow"),
    ]  # fmt: skip
    assert old.values("SELECT stoploss FROM actionable WHERE message_id = 'HELD'") == [96]

    before = old.sql("SELECT key, blocked, current_stop FROM verdicts ORDER BY key")
    old.sql("UPDATE posts SET reading = NULL WHERE reading <> 'refused'")
    old.sql("UPDATE inbox SET status = 'pending'")
    old.run("tick")
    assert old.sql("SELECT key, blocked, current_stop FROM verdicts ORDER BY key") == before
    now_scored = old.sql("SELECT key, stoploss FROM history WHERE scored")
    assert [row for row in now_scored if row not in scored] == [{"key": "a%3Ab:HELD", "stoploss": 98}]

    command = [sys.executable, files / "examples/bot.py", old.database, tmp_path / "traded.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bot:
        try:
            assert len({bot.stdout.readline() for _ in range(4)}) == 4
            sent = len(receiver.told)
            old.post(3, "Move SL to 99.2", channel="a:b", reply_to=1)
            old.post(4, "Close #RUNS now", channel="a:b")
            old.run("tick")
            assert [bot.stdout.readline() for _ in range(2)][1] == "leave the trade of a%3Ab:RUNS\n"
        finally:
            bot.kill()
    assert sorted(receiver.told[sent:]) == [("a%3Ab:MOVED", "move_stop"), ("a%3Ab:RUNS", "withdraw")]
    assert "looks again at its 1 call" in old.run("channel", "a:b", "--default-stop-pct", 3).stdout
