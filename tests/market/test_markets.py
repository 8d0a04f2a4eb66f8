"""Candle sources: their protocols, their order, the cache and bans."""

import json
import random
import time
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signal_veto import web
from signal_veto.domain.outage import Outage
from signal_veto.market import cache, windows
from signal_veto.market.api import Pace
from signal_veto.market.exchanges import EXCHANGES, Unlisted, read_reply
from signal_veto.web import Reply
from support import reference
from support.exchange import MARKETS, from_files, steady, wavy, without
from support.job import LONG, PAST, SHORT, T, iso, minutes_ago
from support.server import Response, drip, flood

DOWN = Response(b"<html>Bad gateway</html>", 502)
BLOCKED = {
    "binance": Response({"code": 0, "msg": "Service unavailable from a restricted location"}, 451),
    "binance-futures": Response({"code": 0, "msg": "Service unavailable from a restricted location"}, 451),
    "bybit": Response(b"<html>The distribution blocks access from your country</html>", 403),
}
SPOT, FUTURES, _, BYBIT, _, OKX_SWAP = EXCHANGES


def metrics(job, row_id=1):
    found = job.audit(row_id)["metrics"]
    return pytest.approx((found["avgRangePct"], found["momentum24hPct"]))


@pytest.mark.parametrize("market", MARKETS)
def test_every_market_gives_the_same_window(job, exchange, market):
    exchange.list("ONLYUSDT", wavy, on=[market])
    job.insert(symbol="ONLY")
    job.run("tick")
    assert metrics(job) == reference.metrics(reference.window(wavy, T))
    audit = job.audit()
    assert (audit["source"], audit["sure_level"], audit["metrics"]["candlesCount"]) == (market.split()[0], "low", 1440)
    assert audit["market"] == ("spot" if market == "binance" or "spot" in market else "perpetual")
    assert exchange.throttled == 0


@pytest.mark.parametrize(
    ("source", "keep_newest"),
    [("binance", False), ("bybit", False), ("bybit", True)]
    + [pytest.param("okx", keep_newest, marks=pytest.mark.slow) for keep_newest in (True, False)],  # for its rate limit
)
def test_a_reply_cut_at_either_end_is_completed(job, exchange, source, keep_newest):
    exchange.page_cap, exchange.keep_newest = 100, keep_newest
    job.set(VETO_SOURCES=source)
    job.insert()
    job.run("tick")
    assert job.audit()["metrics"]["candlesCount"] == 1440


@pytest.mark.parametrize(
    ("name", "market", "count", "last"),
    [("bybit-kline-linear-1m", BYBIT, 3, (80370.9, 16.247)), ("okx-candles-1m", OKX_SWAP, 2, (102820.4, 10.4037)),
     ("okx-candles-1h-open-bar", EXCHANGES[4], 3, (69514.5, 111.39520843))],
)  # fmt: skip
def test_real_newest_first_bodies(data, name, market, count, last):
    candles = read_reply(market, Reply(200, {}, (data / f"api/{name}.json").read_bytes()))
    assert (len(candles), tuple(candles.table[4:, -1])) == (count, last)


def test_real_binance_and_error_bodies(data):
    def read(market, name, status=200):
        return read_reply(market, Reply(status, {}, (data / f"api/{name}.json").read_bytes()))

    assert read(SPOT, "binance-spot-klines-1m").table[1, 0] == 60685.22
    assert read(FUTURES, "binance-futures-klines-1m").table[5, 0] == 158.537
    for market, name in [(BYBIT, "bybit-error-not-supported-symbols"), (BYBIT, "bybit-error-symbol-invalid"),
                         (OKX_SWAP, "okx-error-51001")]:  # fmt: skip
        with pytest.raises(Unlisted):
            read(market, name)
    with pytest.raises(Outage) as banned:
        read(SPOT, "binance-error-418", 418)
    with pytest.raises(Outage) as blocked:
        read(SPOT, "binance-error-451", 451)
    assert banned.value.ban_seconds > 0
    assert blocked.value.region_blocked


@pytest.mark.slow
def test_no_candle_at_or_after_t_can_change_a_verdict(job, exchange):
    numbers = st.floats(allow_nan=True, allow_infinity=True)
    job.set(VETO_SOURCES="binance")

    @settings(max_examples=12)
    @given(st.integers(0, 3000), st.tuples(*[numbers] * 5), st.sampled_from([LONG, SHORT]))
    def check(offset, future, signal):
        end = T + offset
        # This exchange ignores the bounds, and sends the future along too.
        rows = [[m * 60_000, *map(str, wavy(m) if m < end else future)] for m in range(end - 1500, end + 60)]
        exchange.faults["binance"] = Response(rows[::-1] + rows[:9])
        (job.home / "state/candles.db").unlink(missing_ok=True)
        row_id = job.insert(signal, published_at=iso(end * 60 + 59))
        job.run("tick")
        assert metrics(job, row_id) == reference.metrics(reference.window(wavy, end))
        assert job.row(row_id)["status"] == reference.action(signal["direction"], reference.window(wavy, end))

    check()


@pytest.mark.slow
def test_from_a_blocked_region_signals_are_decided_and_a_typo_is_an_error(job, exchange):
    exchange.faults |= BLOCKED
    job.insert()
    job.insert(symbol="BTCC")
    job.run("tick", status=1)
    assert (job.audit()["source"], job.row(2)["status"]) == ("okx", "error")
    assert all(source in job.row(2)["error"] for source in ("binance blocks", "bybit blocks", "okx spot does not list"))


def test_a_blocked_region_is_an_outage_while_nothing_else_answers(job, exchange):
    exchange.faults |= BLOCKED
    job.set(VETO_SOURCES="binance,bybit")
    job.insert()
    job.run("tick", status=1)
    assert job.statuses() == ["pending"]


@pytest.mark.parametrize(("source", "market"), [("binance", "binance"), ("bybit", "bybit spot")])
def test_a_passing_403_never_makes_an_error(job, exchange, clock, source, market):
    exchange.list("ONLYUSDT", steady(), on=[market])
    exchange.faults[source] = Response(b"<html>403 ERROR. Request blocked.</html>", 403)
    job.insert(symbol="ONLY")
    assert "for now (HTTP 403)" in job.run("tick", status=1).stderr
    exchange.faults.clear()
    clock.advance(61 if source == "binance" else 601)
    job.run("tick")
    assert job.statuses() == ["follow"]


def test_an_unlisted_symbol_waits_five_minutes_and_for_any_source_that_is_down(job, exchange):
    job.insert(symbol="NEW", published_at=minutes_ago(1))
    job.run("tick", status=1)
    exchange.faults["okx"] = DOWN
    job.insert(symbol="OLD")
    job.run("tick", status=1)
    assert job.statuses() == ["pending", "pending"]


@pytest.mark.parametrize(
    "flawed",
    [without(steady(), range(T - 500, T - 400)), without(steady(), range(T - 5, T)), lambda minute: None,
     lambda minute: (100, 99, 101, 100, 1) if minute == T - 77 else steady()(minute),
     lambda minute: (100, 101, 99, float("nan"), 1) if minute == T - 77 else steady()(minute)],
)  # fmt: skip
def test_a_flawed_window_passes_the_signal_on(job, exchange, flawed):
    exchange.list("BTCUSDT", flawed, on=["binance"])
    job.insert()
    job.run("tick")
    assert (job.audit()["source"], job.audit()["confidence"]) == ("binance-futures", "reliable")


def test_the_fullest_sparse_window_is_used_unless_a_source_is_down(job, exchange):
    exchange.list("NEWUSDT", without(steady(), range(T - 30)), on=["binance"])
    exchange.list("NEWUSDT", without(steady(), range(T - 600)), on=["bybit linear"])
    exchange.faults["okx"] = DOWN
    job.insert(symbol="NEW")
    job.run("tick", status=1)
    assert job.statuses() == ["pending"]
    exchange.faults.clear()
    job.run("retry")
    job.run("tick")
    audit = job.audit()
    assert (audit["source"], audit["metrics"]["candlesCount"], audit["confidence"]) == ("bybit", 600, "not_reliable")


def test_requests_cold_then_minutes_later_then_repeated(job, exchange):
    costs = []
    for moment in (T * 60 - 180, T * 60, T * 60):
        job.insert(published_at=iso(moment))
        job.run("tick")
        costs.append(len(exchange.requests) - sum(costs))
    assert costs == [2, 1, 0]


def test_a_repeat_on_a_futures_only_coin_is_free_too(job, exchange):
    exchange.list("PERPUSDT", steady(), on=["binance-futures"])
    for _ in range(2):
        job.insert(symbol="PERP")
        job.run("tick")
        assert len(exchange.requests) == 2


def test_a_hole_is_not_cached(job, exchange):
    exchange.list("BTCUSDT", without(wavy, range(T - 30, T - 10)))
    job.insert()
    job.run("tick")
    exchange.list("BTCUSDT", wavy)
    job.insert()
    job.run("tick")
    assert [job.audit(row)["metrics"]["candlesCount"] for row in (1, 2)] == [1420, 1440]


@pytest.mark.slow
def test_a_minute_that_has_only_just_closed_is_waited_for(job, exchange, monkeypatch):
    end = int(time.time() // 60)

    def close_the_minute(_):
        if len(exchange.requests) == 4:
            exchange.clock = time.time
            exchange.list("BTCUSDT", lambda minute: steady(100 if minute < end - 1 else 98.5)(minute))

    exchange.clock, exchange.faults["binance"] = lambda: end * 60 - 1, close_the_minute
    job.insert(published_at=iso(end * 60))
    monkeypatch.setattr(windows, "SETTLE_SECONDS", 999)
    job.run("tick")
    assert job.statuses() == ["skip"]


@pytest.mark.parametrize("damage", ["delete", "garbage", "cut short", "folder"])
def test_the_cache_is_safe_to_delete_or_damage(job, exchange, damage):
    exchange.list("BTCUSDT", wavy)
    job.insert()
    job.run("tick")
    path = job.home / "state/candles.db"
    content = path.read_bytes()
    path.unlink()
    if damage == "folder":
        path.mkdir()
    elif damage != "delete":
        path.write_bytes(b"junk" * 999 if damage == "garbage" else content[:-9000])
    job.insert()
    job.run("tick")
    assert job.audit(1)["metrics"] == job.audit(2)["metrics"]
    assert len(exchange.requests) > 2


def test_the_cache_is_bounded(job, monkeypatch):
    job.insert_all(LONG | {"published_at": (T - 3000 * day) * 60} for day in range(5))
    monkeypatch.setattr(cache, "MAX_DAYS", 4)
    job.run("tick")
    assert set(job.statuses()) == {"follow"}
    job.database = job.home / "state/candles.db"
    assert job.values("SELECT count(*) FROM closed") == [4]


@pytest.mark.parametrize(
    ("source", "ban", "seconds"),
    [
        ("binance", Response({"code": -1003, "msg": "Too many"}, 429, {"Retry-After": "300"}), 300),
        ("binance", Response({"code": -1003, "msg": "Banned"}, 418, {"Retry-After": "259200"}), 259200),
        (
            "binance",
            lambda _: Response({"code": -1003, "msg": f"IP banned until {time.time() * 1000 + 9e6:.0f}."}, 418),
            9000,
        ),
        ("bybit", Response(b"access too frequent", 403), 600),
        ("bybit", Response({"retCode": 10006, "retMsg": "Too many visits!"}), 30),
        ("okx", Response({"code": "50011", "msg": "Rate limit reached"}), 30),
    ],
)
def test_a_ban_outlives_the_tick_the_cache_and_retry(job, exchange, clock, source, ban, seconds):
    exchange.faults[source] = ban
    job.set(VETO_SOURCES=source)
    job.insert()
    job.run("tick", status=1)
    exchange.faults.clear()
    (job.home / "state/candles.db").unlink()
    clock.advance(seconds - 25)
    said = job.run("retry").stdout
    assert "Left alone until" in said
    assert "1 signal and 0 reviews" in said
    job.run("tick", status=1)
    assert len(exchange.requests) == 1
    assert job.statuses() == ["pending"]
    clock.advance(51)
    job.run("tick")
    assert job.statuses() == ["follow"]


@pytest.mark.slow
def test_a_long_outage_costs_one_probe_a_source_mails_once_and_ends_by_itself(job, exchange, clock):
    exchange.faults |= dict.fromkeys(("binance", "binance-futures", "bybit", "okx"), DOWN)
    job.insert_all(LONG | {"symbol": f"C{number}X", "published_at": PAST} for number in range(600))
    assert "binance is down (HTTP 502)" in job.run("tick", status=1).stderr
    assert len(exchange.requests) == 4
    clock.advance(5 * 3600)
    assert job.run("tick", status=1).stderr == ""
    assert len(exchange.requests) == 8
    assert set(job.statuses()) == {"pending"}
    assert all("okx is down" in why for why in job.values("SELECT error FROM inbox"))
    exchange.faults.clear()
    job.sql("UPDATE inbox SET symbol = 'BTC' WHERE id = 1")
    job.sql("DELETE FROM inbox WHERE id > 1")
    clock.advance(120)
    job.run("tick")
    assert job.statuses() == ["follow"]
    assert job.sql("SELECT * FROM holds WHERE service LIKE 'binance %'") == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(lambda _: Response(drip()), "in time"), (lambda _: Response(flood()), "over 2,000,000 bytes"),
     (Response(b"<html>Welcome to the hotel</html>"), "not candles"), (Response([[1, 2]]), "not candles"),
     (Response(b"", 302, {"Location": "/elsewhere"}), "HTTP 302")],
)  # fmt: skip
def test_a_server_that_misbehaves_is_an_outage(job, exchange, monkeypatch, fault, cause):
    exchange.faults["binance"] = fault
    job.set(VETO_SOURCES="binance")
    job.insert()
    if cause == "in time":
        monkeypatch.setattr(web, "DEADLINE_SECONDS", 0.2)
    job.run("tick", status=1)
    assert job.statuses() == ["pending"]
    assert cause in job.row()["error"]


def test_one_symbol_that_always_fails_does_not_starve_the_others(job, exchange, clock, monkeypatch):
    exchange.faults["binance"] = lambda request: DOWN if request.query["symbol"] == "BADUSDT" else None
    job.set(VETO_SOURCES="binance")
    job.insert()
    job.insert(symbol="BAD")
    for seed in range(6):
        clock.advance(120)
        monkeypatch.setattr(random, "choice", random.Random(seed).choice)
        job.run("tick", status=1)
    assert job.statuses() == ["follow", "pending"]


def test_one_refused_request_neither_fails_its_row_nor_holds_up_the_others(job, exchange):
    refusal = Response({"retCode": 10001, "retMsg": "params error: invalid period"})
    exchange.faults["bybit"] = lambda request: refusal if request.query["symbol"] == "ODDUSDT" else None
    job.set(VETO_SOURCES="bybit")
    job.insert()
    job.insert(symbol="ODD")
    job.run("tick", status=1)
    assert job.statuses() == ["follow", "pending"]


@pytest.mark.slow
def test_a_backlog_keeps_under_the_rate_limit_and_lets_a_new_signal_in(job, exchange):
    job.set(VETO_SOURCES="okx")
    job.insert_all(LONG | {"published_at": (T - 3000 * day) * 60} for day in range(6))
    tick = job.start("tick")
    while not exchange.requests:
        time.sleep(0.01)
    newcomer = job.insert(published_at=minutes_ago(1))
    assert tick.wait() == 0
    assert exchange.throttled == 0
    order = job.values("SELECT id FROM verdicts ORDER BY seq")
    assert len(order) == 7
    assert order.index(newcomer) < 4


@pytest.mark.parametrize("content", [b"", b"[[1, ", b"\xff\x00" * 8, b"7"])
def test_all_users_of_a_limit_count_together_and_urgent_ones_have_room(tmp_path, content):
    path = tmp_path / "exchange.pace"
    path.write_bytes(content)
    assert Pace(path, allowance=10, seconds=60).take([4, 4, 4]) == 2
    assert Pace(path, allowance=10, seconds=60).take([2, 2]) == 1
    assert Pace(path, allowance=20, seconds=60).take([5, 5, 5]) == 2
    assert Pace(path, allowance=10, seconds=0.01).take([10]) == 1  # once the rest have aged


def test_real_files_in_microseconds_and_zipped_months(job, data):
    job.set(VETO_SOURCES="files", VETO_CANDLES_DIR=data / "candles")
    job.insert(targets=99000, stoploss=90000, published_at="2025-01-02T12:00:00Z")
    job.insert(symbol="NEAR", targets=3, stoploss=0.5, published_at="2026-02-10T12:00:00Z")
    job.run("tick")
    for row_id, files in ((1, "BTCUSDT-1m-2025-01-0?.csv"), (2, "NEARUSDT-1m-2026-02.zip")):
        (end,) = job.values("SELECT strftime('%s', published_at) / 60 FROM verdicts WHERE id = ?", row_id)
        assert metrics(job, row_id) == reference.metrics(
            reference.window(from_files(*data.glob(f"candles/{files}")), end)
        )


def test_a_missing_or_broken_file_is_waited_for(job):
    def day(start):
        return "".join(f"{m * 60_000},{json.dumps(wavy(m))[1:-1]}\r\n" for m in range(start, start + 1440))

    folder = job.home / "candles"
    folder.mkdir()
    (folder / "BTCUSDT-1m-2026-01-13.csv").write_text("\ufeff" + day(T - T % 1440))
    job.set(VETO_SOURCES="files", VETO_CANDLES_DIR="candles")
    job.insert()
    assert "lacks BTCUSDT-1m-2026-01-12" in job.run("tick", status=1).stderr
    (folder / "BTCUSDT-1m-2026-01-12.zip").write_text("half a download")
    job.run("retry")
    job.run("tick", status=1)
    assert "cannot read" in job.row()["error"]
    with zipfile.ZipFile(folder / "BTCUSDT-1m-2026-01-12.zip", "w") as archive:
        archive.writestr("day.csv", day(T - T % 1440 - 1440))
    job.run("retry")
    job.run("tick")
    assert metrics(job) == reference.metrics(reference.window(wavy, T))
