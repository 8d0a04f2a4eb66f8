"""The post reader. The posts here were written for these tests, and their expected values are model-labelled."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signal_veto.domain.signal import BadSignal
from signal_veto.posts.reader import NotASignal, read_post


def reading(text):
    found = read_post(text)
    zone = "-".join(dict.fromkeys(filter(None, (found["entry_from"], found["entry_to"])))) or "market"
    return f"{found['symbol']} {found['direction']} {zone} > {'; '.join(found['targets'])} ! {found['stoploss']} x{found['leverage'] or 0:g}"


SIGNALS = {
    "#ADA/USDT LONG\nLeverage: 5-10x\nEntry: 0.52 - 0.50\nTargets:\n1) 0.54 - 12.5%\n2) 0.57 - 12.5%\nStop Targets:\n1) 0.47 - 100.0%":
        "ADAUSDT long 0.50-0.52 > 0.54; 0.57 ! 0.47 x10",
    "COIN: $DOT/USDT (3-5x)\nDirection: LONG\nENTRY: 6.1 - 6.4\nOTE: 6.2\nTARGETS\nShort Term: 6.6 - 7\nMid Term: 8 - 9\nSTOP LOSS: Below 5.8":
        "DOTUSDT long 6.1-6.4 > 6.6; 7; 8; 9 ! 5.8 x5",
    "СИГНАЛ #TON/USDT\n\nОткройте ШОРТ по цене от 3,126 до 3,161 доллара с плечом Х25.\nЦели:\n🔘 Закрыть по $3,1\n2️⃣ Закрыть по $3,05\n❗️ СТОП-ЛОСС: $3,264":
        "TONUSDT short 3,126-3,161 > 3,1; 3,05 ! 3,264 x25",
    "BTC short\nentry 27,400\ntp 27,150 / 26,900\nsl 28000": "BTCUSDT short 27,400 > 27,150; 26,900 ! 28000 x0",
    "$BTC лонг\nВход: 95 500\nТэйки: 96 000, 97 000\nCтоп: 94 000": "BTCUSDT long 95 500 > 96 000; 97 000 ! 94 000 x0",
    "bnb long 610\nTp 630 650\nSl 590": "BNBUSDT long 610 > 630; 650 ! 590 x0",
    "#XRP Entry 1.05 Target 1 1.10 Target 2 1.20 Stoploss 1.00 Lev 20": "XRPUSDT long 1.05 > 1.10; 1.20 ! 1.00 x20",
    "#LTC/USDT\nEntry 1:82\nTP 1:85\nTP 2:88\nSL:79": "LTCUSDT long 82 > 85; 88 ! 79 x0",
    "NEAR LONG ×15\nвход по рынку\nтейки 2.6 2.7\nстоп 2.3\nВходим на 500$": "NEARUSDT long market > 2.6; 2.7 ! 2.3 x15",
    "1000 PEPE/USDT long\nBuy zone: 0.012-0.011\nSell zone: 0.013, 0.014\nSL 0.01": "1000PEPEUSDT long 0.011-0.012 > 0.013; 0.014 ! 0.01 x0",
    "ETH scalp short\nEntry 3.2k\nTargets 3.1k - 3k\nStop: H4 close above 3.3k\n#MYCHANNEL": "ETHUSDT short 3.2k > 3.1k; 3k ! 3.3k x0",
    "#SOLUSDT LONG ZONE: 140 - 138\n1. 🎯 145\n2. 🎯 150\nSTOP-LOSS: 130": "SOLUSDT long 138-140 > 145; 150 ! 130 x0",
    "#OP/USDT long\nEntry 1.5\nDCA 1.4\nSL 1.3\nTP1 1.6 then move SL to entry\nTP2 1.8\nMove stop to 1.5 after TP 1":
        "OPUSDT long 1.4-1.5 > 1.6; 1.8 ! 1.3 x0",
    "**#ARB/USDT** __SHORT__\r\n✅ Entry: 1.10\r\n✅ Targets:\r\n✅ 1.05\r\n✅ 1.00\r\nSL: 1.2 (R/R 1:2)": "ARBUSDT short 1.10 > 1.05; 1.00 ! 1.2 x0",
    "#SOL/USDT\nLong cross 20x 136-137\nTargets: 145 (risk free), 150\nSL 130\nWatch BTC/USDT": "SOLUSDT long 136-137 > 145; 150 ! 130 x20",
    "Bitcoin long\nAccumulation: 60,500\nT1: 62,400\n🛑 59,300\nLeverage: 10x (max 125x)": "BTCUSDT long 60,500 > 62,400 ! 59,300 x10",
    "#AVAX long\nGood area: .35\nTargets:\n1) .365-25%\n2) .375-25%\nSL .33\nA 100x gem": "AVAXUSDT long .35 > .365; .375 ! .33 x0",
    "CHZ шорт\nЗаходим по текущим, 20 плечо\n1 тейк: 0.075\n2 тейк: 0.073\nСтоп: 0.079\n100 реакций и даю следующий": "CHZUSDT short market > 0.075; 0.073 ! 0.079 x20",
    "XMR/USDT swing long\nLadder bids: 312, 305, 298\nProfit: 335, 360\nSL 284\nTerm: short": "XMRUSDT long 298-312 > 335; 360 ! 284 x0",
    "$1k challenge\nENA LONG\nEntry: 0.58\n1️⃣ 0.59\n2️⃣ 0.61\n❌ 0.55\n25x lets go": "ENAUSDT long 0.58 > 0.59; 0.61 ! 0.55 x25",
    "$AI limit long\n0.38 entry\n0.33 stop\n0.51 target": "AIUSDT long 0.38 > 0.51 ! 0.33 x0",
}  # fmt: skip


@pytest.mark.parametrize("text", SIGNALS)
def test_common_layouts(text):
    assert reading(text) == SIGNALS[text]


@pytest.mark.parametrize(
    "text",
    ["", "Good morning! BTC looks strong today", "Join VIP for $99: 500% a month, 20x leverage",
     "#ADA/USDT Take-Profit target 1 ✅\nProfit: 40%", "#ADA/USDT all targets achieved, stop moved to entry 0.5",
     "#BTC обзор: при закреплении выше 68 500 следующая цель 71 000",
     "#ADA LONG\nEntry 0.5\nTargets 0.54✅ - 0.57 - 0.6\nSL 0.47", "#ADA LONG\nEntry 0.5\nTP 0.54 hit, +80% profit\nSL 0.47"],
)  # fmt: skip
def test_notices_adverts_and_chat(text):
    with pytest.raises(NotASignal):
        read_post(text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("#ADA LONG\nEntry 0.5\nTP 0.6\nSL 5-10%", "no stop price"),
        ("#ADA LONG\nEntry 0.5\nSL 0.4", "no target"),
        ("Entry 0.5\nTP 0.6\nSL 0.4", "no coin"),
        ("#ADA/USDT and #XRP/USDT LONG\nEntry 0.5\nTP 0.6\nSL 0.4", "several coins"),
        ("#ADA SHORT\nEntry 0.5\nTP 0.6\nSL 0.4", "says SHORT"),
        ("#ADA LONG\nEntry 0.5\nTP 0.6\nSL 0.4\nSL 0.45", "several stops"),
        ("#ADA LONG\nEntry 0.5\nTP 0.6 - 0.55 - 0.7\nSL 0.4", "in order"),
        ("#ADA LONG\nEntry 0.05\nTP 0.6\nSL 0.41", "far from"),
        ("#ADA LONG\nEntry 0.7\nTP 0.6\nSL 0.4", "not between"),
        ("#ADA LONG\nEntry 0.5\nTP 0.6\nMoon: 0.8\nSL 0.4", "what the price 0.8 is"),
        ("#XRP LONG\nEntry 1 - 1.05\nTP 1.2\nSL 0.9", "more than one way"),
        ("#SOL LONG\nEntry 135\nTP 140,145\nSL 130", "more than one way"),
        ("#ADA LONG\nEntry 0.5\nTP 0.6 ✅\nSL 0.4", "result notice"),
        ("#ADA LONG\nEntry 0.5\nTP 0.6\nSL 0.4\nStop hit after the news", "result notice"),
        ("#ADA ЛОНГ\nВход 0.5\nЦель 0.6\nСтоп 0.4\nСигнал отменён", "result notice"),
        ("UPDATE #ADA LONG\nEntry 0.5\nTP 0.6\nNew SL 0.45", "an update"),
        ("#ADA LONG\nEntry ~~0.52~~ 0.5\nTP 0.6\nSL 0.4", "struck out"),
        ("#NEAR LONG\nEntry 2.5\nTP 2.8\nSL 2 - 3%", "no stop price"),
        ("#SOL LONG\nEntry 140\nTP 145\nSL below the 100 MA", "no stop price"),
        ("#DOT LONG\nEntry 6.5\nTargets 10 - 20 - 30%\nSL 6", "what the price 20 is"),
        ("#PEPE LONG\nTP 0.0₅9\nSL 0.0₅7", "not a price"),
        ("x" * 20_001, "longer than"),
    ],
)
def test_what_is_not_certain_is_refused(text, reason):
    with pytest.raises(BadSignal, match=reason):
        read_post(text)


PIECES = [*re.findall(r"\S+|\s", " ".join(SIGNALS)), "\ud83d", "²", "٣", "1e9", "9" * 400, "\x00", "ﬁ", "İ"]


@settings(max_examples=600)
@given(
    st.sampled_from(list(SIGNALS)),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 9), st.sampled_from(PIECES)), max_size=6),
)
def test_a_mangled_post_is_refused_or_read_from_its_own_numbers(text, edits):
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    with suppress(BadSignal, NotASignal):
        found = read_post(text)
        assert all(price in " ".join(text.split()) for price in (*found["targets"], found["stoploss"]))


@settings(max_examples=300)
@given(st.data())
def test_generated_posts_are_never_misread(data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    side, base, decimals = pick(1, -1), data.draw(st.integers(1000, 9000)), data.draw(st.integers(0, 7))
    mark = pick(".", ",")
    stop, entry, *targets = (
        f"{base * (1 + side * step / 50) / 10**decimals:.{decimals}f}".replace(".", mark) for step in (-2, 0, 1, 2, 3)
    )
    item = pick(
        "\n{n}) {price}", " {price} -", "\nTP{n}: {price} (20%)", "\n{n}. ${price}", " {price},", "\nЦель {n} - {price}"
    )
    parts = [
        pick("Entry: ", "Вход ", "Entry zone - ") + entry,
        pick("Targets:", "Тейки:", "Take-Profit")
        + "".join(item.format(n=n, price=p) for n, p in enumerate(targets, 1)),
        pick("SL ", "Stop loss: ", "Стоп-лосс = ") + stop,
        pick("Leverage 5-10x", "плечо x10", "Cross (10X)"),
    ]
    text = "\n".join(
        [
            pick("#LINK", "LINK/USDT", "$LINK") + pick("", " LONG" if side > 0 else " шорт"),
            *data.draw(st.permutations(parts)),
        ]
    )
    try:
        assert (
            reading(text) == f"LINKUSDT {'long' if side > 0 else 'short'} {entry} > {'; '.join(targets)} ! {stop} x10"
        )
    except BadSignal as refusal:
        assert "more than one way" in str(refusal)  # near a price of 1 to 3, list numbers can look like prices


def outcome(text):
    try:
        return read_post(text)
    except (NotASignal, BadSignal) as reason:
        return type(reason)


def test_the_reference_posts_read_as_the_original_read_them(data):
    for item in json.loads((data / "reference/parser-items.json").read_text()):
        found = read_post(item["note"])
        prices = [
            float(price) for price in (found["entry_from"], found["entry_to"], *found["targets"], found["stoploss"])
        ]
        assert (found["symbol"], found["direction"]) == (item["symbol"], item["direction"])
        assert prices == [*item["entry"].values(), *item["targets"], item["stoploss"]]


def test_the_russian_samples_agree_with_a_reader_made_for_their_one_layout(data):
    first, *texts = (
        json.loads(line)["text"] for line in (data / "signals/russian-posts.jsonl").read_text().splitlines()
    )
    assert (outcome(first), len(texts)) == (BadSignal, 207)  # the first has no target
    for text in texts:
        found, number = read_post(text), r"\d+(?:[.,]\d+)?"
        opening = re.search("🔑.*", text)[0]
        assert found["symbol"] == re.search(r"#(\w+/\w+)", text)[1].replace("/", "")
        assert found["direction"] == ("short" if re.search("ШОРТ|SHORT", opening) else "long")
        assert {found["entry_from"], found["entry_to"]} == set(re.findall(number, opening)[:2])
        assert found["targets"] == re.findall(rf"Закр\D+({number})", text)
        assert found["stoploss"] == re.search(rf"СТОП-ЛОСС\D+({number})", text)[1]
        asked = re.search(r"[xXхХ](\d+)|(\d+)(?:x|-крат)", opening)
        assert found["leverage"] == (float(asked[1] or asked[2]) if asked else None)


def test_the_english_samples(data):
    found = [
        outcome(json.loads(line)["text"]) for line in (data / "signals/english-posts.jsonl").read_text().splitlines()
    ]
    kinds = {BadSignal: "refused", NotASignal: "no"}
    summary = [
        f"{each['symbol'][:-4]}:{each['direction'][0]}{len(each['targets'])}x{each['leverage']:g}"
        if type(each) is dict
        else kinds[each]
        for each in found
    ]
    assert " ".join(summary) == (
        "HOT:l8x5 UNI:l8x5 refused RUNE:l8x5 FTM:l3x3 THETA:l4x5 SOL:s3x5 no no no no SAND:l11x1 MANA:l10x5 SXP:l9x3 "
        "ETC:l9x10 CVC:l10x3 BTC:s10x10 refused refused refused refused no no STORJ:l8x10 GMT:s6x10 MANA:s9x10 ETC:s7x10"
    )
