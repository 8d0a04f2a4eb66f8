"""A home that the released version wrote opens whole, and programs written for it keep working."""

import json
import subprocess
import sys

import pytest

from support.exchange import steady
from support.job import LONG, PAST, ROOT, SHORT, Job, fresh

RELEASED = "9fca562"


@pytest.fixture
def released(tmp_path):
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASED], capture_output=True)
    if archive.returncode:
        pytest.skip("this copy has no git history")
    (tmp_path / "released").mkdir()
    subprocess.run(["tar", "-x", "-C", tmp_path / "released"], input=archive.stdout, check=True)
    return tmp_path / "released"


@pytest.mark.slow
def test_a_released_home_opens_whole_and_nothing_is_posted_twice(job, exchange, receiver, released, tmp_path):
    old_code = f"import sys; sys.path.insert(0, {str(released / 'jobs')!r})"
    old = Job(tmp_path / "old")
    old.set(**job.settings)
    old.run("init", patch=old_code)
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

    command = [sys.executable, released / "examples/bot.py", old.database, tmp_path / "traded.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bot:
        ordered = [bot.stdout.readline().split()[0] for _ in range(3)]
        bot.kill()
    assert ordered == ["6", "9", "10"]
