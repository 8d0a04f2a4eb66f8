"""Old Binance candles come from the public archive, and from the API where that fails."""

import time

import pytest

from signal_veto import judge
from signal_veto.market import sources
from signal_veto.market.sources import archive_url
from signal_veto.settings import Settings
from support import reference
from support.archive import Archive
from support.exchange import from_files, wavy, without
from support.job import LONG, Job, T, minutes_ago
from support.server import Response

DAYS = (0, 40, *range(60, 68))  # lone days, and many of one month


@pytest.fixture
def archive(job, exchange):
    exchange.list("BTCUSDT", wavy)
    with Archive(exchange) as server:
        job.set(VETO_BINANCE_ARCHIVE_URL=server.url)
        yield server


def judge_rightly(job, days=DAYS, symbol="BTC"):
    ends = [T - 1440 * day for day in days]
    last = job.insert_all(LONG | {"symbol": symbol, "published_at": end * 60} for end in ends)
    job.run("tick", "--drain")
    for row_id, end in enumerate(ends, last - len(ends) + 1):
        found = job.audit(row_id)["metrics"]
        expected = reference.metrics(reference.window(wavy, end))
        assert (found["avgRangePct"], found["momentum24hPct"], found["candlesCount"]) == pytest.approx(
            (*expected, 1440)
        )


@pytest.mark.parametrize(("source", "folder"), [("binance", "spot"), ("binance-futures", "futures/um")])
@pytest.mark.slow
def test_old_candles_are_downloaded_once_and_cost_the_api_nothing(job, exchange, archive, source, folder):
    job.set(VETO_SOURCES=source)
    for _ in range(2):
        judge_rightly(job)
    files = ["daily/2025-12-03", "daily/2025-12-04", "daily/2026-01-12", "daily/2026-01-13", "monthly/2025-11"]
    assert sorted(request.path for request in archive.requests) == [
        f"/data/{folder}/{file.replace('/', '/klines/BTCUSDT/1m/BTCUSDT-1m-')}.zip" for file in files
    ]
    assert exchange.requests == []
    assert job.audit()["source"] == source


@pytest.mark.slow
def test_a_backlog_that_works_through_a_month_takes_its_file(job, archive, monkeypatch):
    job.insert_all(LONG | {"published_at": (T - 1440 * day) * 60} for day in range(50, 70))
    monkeypatch.setattr(judge, "BATCH_SIZE", 2)
    job.run("tick", "--drain")
    assert [request.path.split("/")[3] for request in archive.requests] == ["daily"] * 5 + ["monthly"]
    assert {"pending", "error"}.isdisjoint(job.statuses())


@pytest.mark.parametrize("lacking", ["daily", "monthly"])
@pytest.mark.slow
def test_days_and_months_stand_in_for_each_other(job, exchange, archive, lacking):
    archive.fault = lambda request: Response(b"", 404) if lacking in request.path else None
    judge_rightly(job)
    assert exchange.requests == []


@pytest.mark.parametrize("fault", [Response(b"", 404), Response(b"", 503), Response(b"<html>Welcome</html>")])
def test_the_api_gives_what_the_archive_does_not(job, exchange, archive, fault):
    archive.fault = fault
    judge_rightly(job, [0, 40])
    assert exchange.asked("binance") == 4


def test_the_api_fills_a_hole_in_a_file(job, exchange, archive):
    archive.exchange = type("Holed", (), {"series": {("binance", "BTCUSDT"): without(wavy, range(T - 30, T - 10))}})
    judge_rightly(job, [0])
    assert [request.query["limit"] for request in exchange.requests] == ["20"]


def test_a_coin_that_the_api_no_longer_lists_is_judged_from_the_archive(job, exchange, archive):
    exchange.list("币安人生USDT", wavy, on=["binance"])
    exchange.faults["binance"] = Response({"code": -1121, "msg": "Invalid symbol."}, 400)
    judge_rightly(job, [0], symbol="币安人生")


def test_recent_candles_are_not_looked_for_in_the_archive(job, archive):
    job.insert_all([LONG, LONG | {"published_at": minutes_ago(time.time() % 86400 / 60 - 0.5)}])
    job.run("tick")
    assert "pending" not in job.statuses()
    assert archive.requests == []


@pytest.mark.slow
def test_a_turn_that_ends_loses_no_row(job, exchange, archive, monkeypatch):
    job.insert_all(LONG | {"published_at": (T - 1440 * 20 * step) * 60} for step in range(20))
    monkeypatch.setattr(sources, "TURN_SECONDS", 0)
    job.run("tick", "--drain")
    assert len(job.sql("SELECT * FROM verdicts")) == 20
    assert exchange.requests == []
    assert len(archive.requests) == len({request.path for request in archive.requests})


def test_the_public_archive_is_used_only_beside_the_public_host():
    elsewhere = {"VETO_BINANCE_URL": "http://127.0.0.1:9"}
    assert archive_url(Settings.model_validate(elsewhere), "binance") is None
    assert archive_url(Settings.model_validate(elsewhere), "binance-futures") == "https://data.binance.vision"
    chosen = Settings.model_validate(elsewhere | {"VETO_BINANCE_ARCHIVE_URL": "http://127.0.0.1:8"})
    assert archive_url(chosen, "binance") == "http://127.0.0.1:8"


@pytest.mark.slow
def test_real_history_gives_the_same_results_as_from_files(job, exchange, archive, data, tmp_path):
    folder = data / "history/candles"
    for symbol in {path.name.split("-")[0] for path in folder.iterdir()}:
        exchange.list(symbol, from_files(*folder.glob(f"{symbol}-*.zip")))
    local = Job(tmp_path / "local")
    local.set(VETO_SOURCES="files", VETO_CANDLES_DIR=folder)
    job.set(VETO_SOURCES="binance-futures")
    for each in (job, local):
        for words in (("import", data / "history/signals.csv"), ("tick", "--drain"), ("score",)):
            each.run(*words)
    for query in (
        "SELECT key, action, avg_range_pct, momentum_24h_pct, sure_level FROM verdicts ORDER BY key",
        "SELECT id, outcome, exit_price FROM outcomes ORDER BY id",
    ):
        assert job.sql(query) == local.sql(query)
        assert len(job.sql(query)) == 440
    assert exchange.throttled == 0
