"""The metrics, the two rules and the audit that they write."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signal_veto.domain.candles import Candles, why_unusable
from signal_veto.domain.judging import write_audit
from signal_veto.domain.rules import Metrics, Thresholds, checks
from signal_veto.domain.signal import Signal
from signal_veto.review.facts import Facts
from signal_veto.review.validators import check_reply
from support.exchange import from_files, steady, wavy, without
from support.job import T

DEFAULTS = Thresholds(0.07, -1)


def candles(series, start=T - 1440, end=T):
    return Candles.from_rows(np.array([(m * 60_000, *series(m)) for m in range(start, end) if series(m)]))


def signal(direction):
    return Signal("X", direction, [1], 1, None, None, None, T * 60 + 3)


def audit(series, direction="long"):
    return write_audit(signal(direction), candles(series), DEFAULTS)


@pytest.mark.parametrize(
    ("odd", "unusable", "confidence"),
    [
        ((100, 101, 99, 102, 1), False, "not_reliable"),
        ((98, 101, 99, 100, 1), False, "not_reliable"),
        ((100, 99, 101, 100, 1), True, None),
        ((0, 0, 0, 0, 1), True, None),
    ],
)
def test_an_odd_candle_counts_against_only_the_windows_that_hold_it(odd, unusable, confidence):
    run = candles(lambda minute: odd if minute == T - 2000 else wavy(minute), T - 2880)
    with_it, without_it = run.between(T - 2880, T - 1440), run.between(T - 1440, T)
    assert bool(why_unusable(with_it, T - 1440)) == unusable
    if not unusable:
        earlier = Signal("X", "long", [1], 1, None, None, None, (T - 1440) * 60)
        assert write_audit(earlier, with_it, DEFAULTS).confidence == confidence
    assert why_unusable(without_it, T) is None
    assert write_audit(signal("long"), without_it, DEFAULTS).confidence == "reliable"


def ending_at(first, last):
    return lambda minute: (first,) * 4 + (1,) if minute < T - 1 else (last,) * 4 + (1,)


@pytest.mark.parametrize(
    ("direction", "series", "rule", "action"),
    [
        ("short", steady(range_pct=0.069), "sleeping_coin_short", "skip"),
        ("long", steady(range_pct=0.069), "default", "follow"),
        ("short", steady(range_pct=0.071), "default", "follow"),
        ("long", ending_at(100, 98.99), "knife_catching_long", "skip"),
        ("long", ending_at(100, 99.01), "default", "follow"),
        ("short", lambda minute: steady(100 if minute < T - 9 else 90)(minute), "default", "follow"),
    ],
)
def test_each_rule(direction, series, rule, action):
    written = audit(series, direction)
    assert (written.rule, written.action) == (rule, action)
    facts = Facts.of(signal(direction), candles(series), written)
    assert check_reply(written.to_json(), facts)[1] == []  # it meets the model's standard


@given(st.integers(1, 99_999), st.integers(0, 8))
@settings(max_examples=20)
def test_a_momentum_exactly_on_the_threshold_is_followed(digits, decimals):
    series = ending_at(float(f"{digits}e-{decimals}"), float(f"{digits * 99}e-{decimals + 2}"))
    assert audit(series).action == "follow"


@pytest.mark.parametrize("prices", [(100, 100.07, 100, 100), (0.3, 0.30021, 0.3, 0.3), (1.1, 1.10077, 1.1, 1.1)])
def test_a_range_exactly_on_the_threshold_is_followed(prices):
    assert audit(lambda minute: (*prices, 1), "short").action == "follow"


def test_rounding_never_hides_the_side_of_a_threshold():
    both = checks(Metrics(0.069996, -1.0004, 1440), DEFAULTS)
    assert (both["short"].shown, both["long"].shown) == ("0.069996", "-1.0004")


def bursts(*ages, move=0):
    """Five times the volume in the quarter hours that ended these many minutes before T."""

    def series(minute):
        start, high, low, close, volume = steady()(minute)
        if any(T - age - 15 <= minute < T - age for age in ages):
            return start, high + move, low, close + move, volume * 5
        return start, high, low, close, volume

    return series


@pytest.mark.parametrize(
    ("series", "level"),
    [(bursts(), "low"), (bursts(600), "low"), (bursts(30), "low_medium"), (bursts(30, 45), "low_medium"),
     (bursts(300), "medium"), (bursts(30, move=1), "medium"), (bursts(30, 300), "medium_high"),
     (bursts(30, 300, move=1), "high")],
)  # fmt: skip
def test_sure_levels(series, level):
    assert audit(series).sure_level == level


@pytest.mark.parametrize(
    ("series", "confidence"),
    [
        (without(steady(), range(T - 172, T - 100)), "reliable"),
        (without(steady(), range(T - 173, T - 100)), "not_reliable"),
        (without(steady(), range(T - 1440, T - 1)), "not_reliable"),
        (lambda minute: (100, 100, 100, 100, 0), "not_reliable"),
        (lambda minute: (100, 100.1, 99.9, 101, 1), "not_reliable"),
    ],
)
def test_confidence(series, confidence):
    assert audit(series).confidence == confidence


def test_quarter_hours_are_the_closed_utc_ones():
    minutes, opens, _, _, closes, volumes = candles(wavy, T - 1433, T + 7).quarters(T + 7).table
    assert minutes.tolist() == list(range(T - 480, T, 15))
    assert (opens[-1], closes[-1]) == (wavy(T - 15)[0], wavy(T - 1)[3])
    assert volumes[-1] == sum(wavy(minute)[4] for minute in range(T - 15, T))


@pytest.mark.parametrize("source", ["files", "binance"])
def test_the_reference_signal_gives_the_published_metrics(job, exchange, data, source):
    exchange.list("BTCUSDT", from_files(*data.glob("candles/BTCUSDT-1m-2026-01-1[23].csv")))
    job.set(VETO_SOURCES=source, VETO_CANDLES_DIR=data / "candles")
    job.insert(targets="[92600, 93000, 93400]", stoploss=90700)
    job.run("tick")
    (verdict,) = job.sql("SELECT * FROM verdicts")
    assert (round(verdict["avg_range_pct"], 4), round(verdict["momentum_24h_pct"], 2)) == (0.0501, 1.67)
    assert (verdict["action"], job.audit()["source"], job.audit()["metrics"]["candlesCount"]) == (
        "follow",
        source,
        1440,
    )
