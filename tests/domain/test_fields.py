"""Inbox values as people type them."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signal_veto.domain.channel import Channel
from signal_veto.domain.draft import Draft
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.symbols import spellings
from signal_veto.store.inbox import COLUMNS
from support.job import LONG, PAST, T, iso

MANUAL = Channel("manual")


def draft(columns, channel=MANUAL):
    row = dict.fromkeys(COLUMNS) | LONG | {"published_at": PAST, "received_at": time.time()}
    return Draft.read(row | columns, channel)


def read(close=100, channel=MANUAL, **columns):
    return draft(columns, channel).settle(close, channel)


@pytest.mark.parametrize(
    "typed",
    ["BTCUSDT", "btc/usdt", "#BTC", "$btc", "BTC-USDT", "BTC/USDT:USDT", "BTCUSDT.P", " BTC / USDT\n", "BTC_USDT",
     "BTC-USDT-SWAP", "BINANCE:BTCUSDT.P", "\ufeffBTC", "BTC-PERP", "BTC USDT", "ＢＴＣ"],
)  # fmt: skip
def test_spellings_of_one_symbol(typed):
    assert read(symbol=typed).symbol == "BTCUSDT"


@pytest.mark.parametrize(
    ("typed", "symbol"),
    [("SOLBTC", "SOLBTC"), ("WBTC", "WBTCUSDT"), ("1INCH", "1INCHUSDT"), ("1000pepe", "1000PEPEUSDT"),
     ("eth/usdc", "ETHUSDC"), ("USDC", "USDCUSDT"), ("币安人生", "币安人生USDT"),
     ("SUSDT", "SUSDT"), ("PERP", "PERPUSDT"), ("BNBUSD", "BNBUSD")],
)  # fmt: skip
def test_coins_and_quotes_are_told_apart(typed, symbol):
    assert read(symbol=typed).symbol == symbol


@pytest.mark.parametrize(
    "names",
    ["NEIROETH NEIROETHUSDT", "BTCUSD BTCUSDT BTCUSDUSDT", "BNBUSD BNBUSDT BNBUSDUSDT", "OPBTCUSDT OPBTC",
     "1000SHIBUSDT SHIB1000USDT SHIBUSDT", "SHIB1000USDT 1000SHIBUSDT SHIBUSDT", "ETHUSDC 1000ETHUSDC",
     "1MBABYDOGEUSDT 1000000BABYDOGEUSDT BABYDOGEUSDT", "1000000MOGUSDT 1MMOGUSDT MOGUSDT",
     "BONKUSDT 1000BONKUSDT BONK1000USDT 10000BONKUSDT 1000000BONKUSDT 1MBONKUSDT", "API3USDT 1000API3USDT"],
)  # fmt: skip
def test_the_names_of_a_symbol_begin_with_those_of_its_own_scale(names):
    names = tuple(names.split())
    assert spellings(names[0])[: len(names)] == names


def test_a_digit_in_a_coins_name_is_no_multiplier():
    assert spellings("1INCHUSDT") == ("1INCHUSDT",)


def test_directions_in_any_case():
    assert {read(direction=typed).direction for typed in ("LONG", "Buy", "ЛОНГ")} == {"long"}
    assert {read(direction=typed, stoploss=110).direction for typed in ("Short", "SELL", "шорт")} == {"short"}


@pytest.mark.parametrize(
    ("typed", "close", "price"),
    [("$0,74", 0.8, 0.74), ("90 700", 92000, 90700), ("90\u00a0700,5", 92000, 90700.5), ("90,700.5", 92000, 90700.5),
     ("90.700,5", 92000, 90700.5), ("3,126", 3200, 3126), ("3,126", 3.2, 3.126), ("90.7k", 92000, 90700),
     ("4.12e-06", 5e-6, 0.00000412), ("98 USDT", 100, 98), (b"98", 100, 98)],
)  # fmt: skip
def test_prices(typed, close, price):
    assert read(close, stoploss=typed, targets=str(close * 1.1)).stoploss == price


@pytest.mark.parametrize(
    "typed",
    ["[92600, 93000]", "[93000,92600]", '["92,600", "$93 000"]', "92600, 93000", "92600,93000", "92600 93000",
     "92600;93000", "92 600 - 93 000", "92600-93000", "92,600, 93,000", "92600\n93000",
     "$92600 / $93000", "{92600,93000}", "1. 92600\n2. 93000", "1) 92600 2) 93000", "TP1: 92600, TP2: 93000",
     "[92600,0, 93000,0]", "92600,93000, 93000"],
)  # fmt: skip
def test_target_lists(typed):
    assert read(92000, targets=typed, stoploss=90700).targets == [92600, 93000]


def test_list_numbers_are_not_taken_for_prices_near_them():
    assert read(0.9, targets="1. 0.95\n2. 0.98", stoploss=0.8).targets == [0.95, 0.98]
    with pytest.raises(BadSignal, match="list numbers"):
        read(0.9, targets="1 - 0.95\n2 - 0.98", stoploss=0.8)


def test_one_target_with_a_decimal_comma():
    assert read(26, targets="26,49", stoploss=25).targets == [26.49]


def test_targets_come_nearest_first_and_the_zone_low_first():
    signal = read(direction="short", targets="[97, 99]", stoploss=105, entry_from=101, entry_to=100)
    assert (signal.targets, signal.entry_from, signal.entry_to) == ([99, 97], 100, 101)


@pytest.mark.parametrize(
    ("typed", "top"), [("25", 25), ("x25", 25), ("5-10x", 10), ("Cross (20х)", 20), ("lots", None)]
)
def test_leverage(typed, top):
    assert read(leverage=typed).leverage == top


@pytest.mark.parametrize(
    "typed",
    [
        PAST,
        "2026-01-13 11:30:03",
        "2026-01-13T16:30:03+05:00",
        "1768303803",
        "1768303803000",
        "2026-01-13 11:30:03 UTC",
    ],
)
def test_times(typed):
    assert read(published_at=typed).published_at == T * 60 + 3


@pytest.mark.parametrize(
    ("minutes", "accepted"), [(-19, True), (-21, False), (-13 * 60, False), (-15 * 60, True), (180, False)]
)
def test_a_zoneless_time_near_the_insert_is_probably_local(minutes, accepted):
    columns = {"received_at": T * 60, "published_at": iso((T + minutes) * 60).rstrip("Z")}
    if accepted:
        assert read(**columns).published_at == (T + minutes) * 60
    else:
        with pytest.raises(BadSignal, match=r"published_at.*local time"):
            read(**columns)


@pytest.mark.parametrize(
    ("column", "value"),
    [("symbol", None), ("symbol", "../../etc"), ("symbol", "ETH long"),
     ("symbol", "x" * 3000), ("direction", "up"), ("targets", "[]"),
     ("targets", "moon"), ("targets", "-101"), ("targets", "101,105"), ("targets", "[101, null]"), ("targets", "[NaN]"),
     ("targets", "[" * 1500), ("targets", str([101.5] * 51)), ("targets", "[1010]"), ("stoploss", ""), ("stoploss", 0),
     ("stoploss", -98.0), ("stoploss", "2-3%"), ("stoploss", "0%"), ("stoploss", "100%"),
     ("targets", "[101, 1020, 1030]"), ("stoploss", float("inf")), ("stoploss", 101), ("stoploss", 9.8),
     ("entry_from", "soon"), ("entry_to", 1000), ("published_at", "yesterday"), ("published_at", "2026-01-13"),
     ("published_at", "2026-01-13 11.30"), ("targets", "1 - 101\n2 - 102"),
     ("published_at", "20260113"), ("published_at", "2999-01-01T00:00:00Z"),
     ("note", "x" * 20_001), ("channel", "x" * 201)],
)  # fmt: skip
def test_a_bad_value_is_refused_by_its_column(column, value):
    with pytest.raises(BadSignal, match=rf"^{column}: .*; "):
        draft({column: value}).settle(100)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"stoploss": None}, "needs_default"), ({"targets": " ", "symbol": "?"}, "needs_default"),
     ({"published_at": "yesterday"}, "bad_time"), ({"published_at": "2999-01-01T00:00:00Z"}, "bad_time"),
     ({"published_at": "yesterday", "stoploss": None}, "bad_time"), ({"stoploss": 105}, "unreadable"),
     ({"stoploss": "published_at: --default-"}, "unreadable")],
)  # fmt: skip
def test_a_refusal_has_a_cause(columns, cause):
    with pytest.raises(BadSignal) as refusal:
        read(**columns)
    assert refusal.value.cause == cause


@pytest.mark.parametrize("typed", ["5%", "-5%", "5 %", "5,0%", "−5.0%", "５％", b"5%"])
@pytest.mark.parametrize("channel", [MANUAL, Channel("whales", default_stop_pct=3)])
def test_a_stop_in_percent_is_that_far_from_the_worst_entry(typed, channel):
    short = {"direction": "short", "targets": "70"}
    assert read(100, channel, stoploss=typed).stoploss == 95
    assert read(100, channel, stoploss=typed, entry_from=80, entry_to=90).stoploss == 85.5
    assert read(100, channel, stoploss=typed, **short).stoploss == 105
    assert read(100, channel, stoploss=typed, entry_from=80, entry_to=90, **short).stoploss == 84


@pytest.mark.parametrize(
    ("direction", "typed", "stop", "targets"),
    [("long", "[101, 150, 1000]", 98, [101, 150, 1000]), ("long", "101 400 900 2000", 98, [101, 400, 900, 2000]),
     ("long", '[101, "1,500"]', 98, [101, 1500]), ("short", "99, 50, 5", 102, [99, 50, 5])],
)  # fmt: skip
def test_the_last_targets_may_be_far(direction, typed, stop, targets):
    assert read(direction=direction, targets=typed, stoploss=stop).targets == targets


@pytest.mark.parametrize(
    ("columns", "close", "distance"),
    [({}, 100, 1), ({}, 49, 2), ({}, 202, 2), ({"entry_from": 99, "entry_to": 100, "stoploss": 30}, 33, 3),
     ({"direction": "short", "targets": "50 80", "stoploss": 102}, 40, 2), ({"stoploss": "5%"}, 50.5, 2),
     ({"targets": "3,200", "stoploss": "3,000"}, 3.1, 1), ({"targets": "3,200", "stoploss": "3,000"}, 1500, 2)],
)  # fmt: skip
def test_a_price_is_measured_from_the_zone_or_else_from_the_stop_and_the_first_target(columns, close, distance):
    assert draft(columns).distance(close) == distance


def test_a_stop_may_be_inside_the_zone_but_not_past_it():
    assert read(entry_from=97, entry_to=100).stoploss == 98
    with pytest.raises(BadSignal, match=r"stoploss.*below its entry"):
        read(entry_from=96, entry_to=97)


@given(st.sampled_from(COLUMNS), st.text() | st.text("0123456789,.- $ke[]%", max_size=25) | st.binary())
def test_any_value_is_read_soundly_or_refused_by_a_column(column, value):
    try:
        signal = draft({column: value}).settle(100)
    except BadSignal as refusal:
        named = str(refusal).split(":")[0]
    else:
        named = column
        assert signal.side * (signal.targets[0] - signal.stoploss) > 0
        assert 12.5 <= signal.targets[0] <= 800
    assert named in (column, "stoploss")


@given(
    st.lists(st.integers(1_000_100, 2_000_000), min_size=1, max_size=6, unique=True),
    st.sampled_from([", ", "; ", " - ", " / ", "\n"]),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ","), ("", ".")]),
    st.sampled_from(["{}", "${}", "{} USDT"]),
)
def test_prices_are_read_as_they_were_meant_in_any_spelling(cents, separator, marks, currency):
    def typed(cents):
        return currency.format(f"{cents / 100:,.2f}".translate(str.maketrans(dict(zip(",.", marks, strict=True)))))

    signal = read(10_000, targets=separator.join(map(typed, cents)), stoploss=typed(cents[0] // 2))
    assert signal.targets == sorted(each / 100 for each in cents)
    assert signal.stoploss == cents[0] // 2 / 100
