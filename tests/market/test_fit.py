"""A signal is judged on the first market whose price fits its levels, and on no other."""

import csv

import pytest

from signal_veto.domain.draft import Draft
from signal_veto.domain.prices import CLOSE_FIT, LOOSE_FIT
from signal_veto.market.files import Files
from signal_veto.market.windows import window_span
from signal_veto.store.inbox import COLUMNS
from support.exchange import steady, without
from support.job import LONG, SHORT, T
from support.server import Response

ZONE = {"symbol": "TWOUSDT", "entry_from": 99, "entry_to": 100.5}


@pytest.fixture(autouse=True)
def three_sources(job):
    job.set(VETO_SOURCES="binance,binance-futures,bybit")


def judged_on(job, row_id=1):
    audit = job.audit(row_id)
    return audit["source"], audit["window"]["lastClose"]


@pytest.mark.parametrize("other_price", [40, 85, 120, 100_000])
def test_of_two_coins_under_one_name_the_one_at_the_signals_price_is_taken(job, exchange, other_price):
    exchange.list("TWOUSDT", steady(other_price), on=["binance"])
    exchange.list("TWOUSDT", steady(), on=["bybit linear"])
    job.insert_all([SHORT | ZONE])
    job.run("tick")
    assert judged_on(job) == ("bybit", 100)
    assert job.audit()["warnings"] == [
        f"TWOUSDT is at {other_price} on binance, which does not fit the signal. "
        "It is judged where TWOUSDT is at 100 on bybit perpetual."
    ]
    assert job.values("SELECT id FROM actionable") == [1]


def test_two_signals_of_one_minute_each_find_their_own_coin(job, exchange):
    exchange.list("TWOUSDT", steady(40), on=["binance"])
    exchange.list("TWOUSDT", steady(), on=["bybit spot"])
    job.insert(symbol="TWO")
    job.insert(symbol="TWO", targets=41, stoploss=39)
    job.run("tick")
    assert [judged_on(job, 1), judged_on(job, 2)] == [("bybit", 100), ("binance", 40)]


@pytest.mark.parametrize("price", [40, 60, 160])
def test_a_signal_that_fits_no_market_is_refused(job, exchange, price):
    exchange.list("TWOUSDT", steady(price), on=["binance"])
    job.insert_all([SHORT | ZONE, LONG | ZONE, LONG | {"symbol": "TWO", "stoploss": "5%"}])
    job.run("tick", status=1)
    assert job.statuses() == ["error"] * 3
    assert f"fits the signal's, 99 to 100.5. At the nearest, TWOUSDT is at {price} on binance" in job.row()["error"]


def test_a_far_zone_and_a_price_that_has_run_are_judged_on_the_first_market_with_that_coin(job, exchange):
    exchange.list("TWOUSDT", steady(130), on=["binance"])
    exchange.list("TWOUSDT", steady(129.9), on=["binance-futures"])
    job.insert_all([LONG | ZONE, LONG | {"symbol": "TWO"}, SHORT | ZONE])
    job.run("tick")
    assert [judged_on(job, row_id) for row_id in (1, 2, 3)] == [("binance", 130)] * 3
    assert job.values("SELECT blocked FROM verdicts ORDER BY id") == [None, "target_hit", "stop_hit"]
    assert "The price, 130, is far from the entry zone." in job.audit()["warnings"]


def test_a_source_that_is_down_is_awaited_since_it_may_have_the_coin(job, exchange):
    exchange.list("TWOUSDT", steady(120), on=["binance"])
    exchange.faults["bybit"] = Response({}, 502)
    job.insert(LONG | ZONE)
    job.run("tick", status=1)
    assert job.statuses() == ["pending"]


def test_a_sparse_window_of_the_right_coin_beats_a_whole_one_of_another(job, exchange):
    exchange.list("TWOUSDT", steady(120), on=["binance"])
    exchange.list("TWOUSDT", without(steady(), range(T - 600)), on=["binance-futures"])
    job.insert(LONG | ZONE)
    job.run("tick")
    assert judged_on(job) == ("binance-futures", 100)


@pytest.mark.parametrize(
    ("written", "listed", "market"),
    [("BONK", "1000BONKUSDT", "binance-futures"), ("BONK", "BONK1000USDT", "bybit linear"),
     ("BONK/USD", "1MBONKUSDT", "binance"), ("1000BONK", "BONKUSDT", "bybit spot")],
)  # fmt: skip
def test_a_multiplier_is_added_or_dropped_to_fit_the_price(job, exchange, clock, written, listed, market):
    exchange.list("BONKUSDT", steady(0.1), on=["binance"])
    exchange.list("1000BONKUSDT", steady(100_000), on=["binance-futures"])
    exchange.list(listed, steady(), on=[market])
    job.insert_all([LONG | {"symbol": written}])
    job.run("tick")
    assert job.values("SELECT symbol FROM actionable") == [listed]
    assert f"was found as {listed}" in job.audit()["warnings"][0]

    clock.advance(60)
    exchange.list(listed, steady(97), on=[market])
    job.run("tick")
    assert job.values("SELECT blocked FROM verdicts") == ["stop_hit"]


def test_a_folder_is_searched_under_the_other_names_but_not_awaited_for_them(job):
    for name, start in (("12", T - T % 1440 - 1440), ("13", T - T % 1440)):
        rows = "".join(f"{minute * 60_000},100,101,99,100,1\n" for minute in range(start, start + 1440))
        (job.home / f"1000BONKUSDT-1m-2026-01-{name}.csv").write_text(rows)
    job.set(VETO_SOURCES="files", VETO_CANDLES_DIR=job.home)
    job.insert(symbol="BONK")
    job.insert(symbol="1000BONK", targets=41, stoploss=39)
    job.insert(symbol="OTHER")
    job.run("tick", status=1)
    assert job.statuses() == ["follow", "error", "pending"]
    assert job.row(3)["error"].count("files lacks") == 1


@pytest.mark.slow
def test_every_real_signal_fits_its_market_closely_and_no_coin_at_twice_or_half_the_price(data):
    with (data / "history/signals.csv").open() as file:
        rows = list(csv.DictReader(file))
    drafts = [Draft.read(dict.fromkeys(COLUMNS) | row | {"received_at": 2e9}) for row in rows]
    windows = Files(data / "history/candles").load([window_span(d.symbol, d.published_at.seconds) for d in drafts])
    assert len(drafts) == 440
    for row, draft, window in zip(rows, drafts, windows, strict=True):
        close = window.candles.last_close
        assert draft.distance(close) <= CLOSE_FIT, row
        assert min(draft.distance(close * 2), draft.distance(close / 2)) > LOOSE_FIT, row
