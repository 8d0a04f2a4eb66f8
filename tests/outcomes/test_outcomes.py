"""`score` and `report`, through the command."""

import os
import re
import shutil

import pytest

from support.exchange import steady, wavy, without
from support.job import LONG, T, wait_for
from support.provided import provided
from support.server import Response


def rising_at(minute):
    return lambda now: steady(100 if now < minute else 104)(now)


def test_the_reference_signal_reaches_its_third_target(job, data):
    job.set(VETO_SOURCES="files", VETO_CANDLES_DIR=data / "candles")
    job.insert(targets="[92600, 93000, 93400, 93900, 94500]", stoploss=90700, entry_from=91400, entry_to=92200)
    job.run("tick")
    job.run("score")
    assert job.sql("SELECT outcome, exit_price FROM outcomes") == [{"outcome": "target", "exit_price": 93400}]


def test_a_skipped_signal_is_scored_on_its_own_source_only_as_far_as_it_lasts(job, exchange):
    exchange.list("ONLYUSDT", rising_at(T + 1500), on=["bybit linear"])
    job.set(VETO_MIN_MOMENTUM_PCT=1)
    job.insert(symbol="ONLY")
    job.run("tick")
    exchange.list("ONLYUSDT", steady(50), on=["binance", "bybit spot"])
    exchange.requests.clear()
    assert "Scoring" in job.on_terminal("score")
    job.run("score")
    assert len(exchange.requests) == 2
    assert job.sql("SELECT * FROM outcomes") == [
        {"id": 1, "action": "skip", "outcome": "target", "entry_at": "2026-01-13T11:31:00Z", "entry_price": 100,
         "exit_at": "2026-01-14T12:30:00Z", "exit_price": 103, "pnl_pct": pytest.approx(2.5914, abs=1e-4),
         "liquidated": 0, "targets_hit": 3,
         "plan": "all at target 3, stop never moved; 0.1% fee and 0.1% slippage on each side"}
    ]  # fmt: skip


def test_a_trade_stays_open_at_a_hole_or_an_outage_resumes_and_is_redone_after_an_edit(job, exchange):
    exchange.list("BTCUSDT", without(rising_at(T + 200), range(T + 100, T + 170)))
    job.insert()
    job.run("tick")
    assert "no BTCUSDT candles in the hour from 2026-01-13T13:10" in job.run("score").stdout
    exchange.faults["binance"] = Response(b"", 500)
    assert "binance is down" in job.run("score", status=1).stderr
    assert job.values("SELECT outcome FROM outcomes") == ["open"]
    exchange.faults.clear()
    exchange.list("BTCUSDT", rising_at(T + 200))
    job.insert(published_at=(T - 5000) * 60)
    job.run("tick")  # the outage that score met does not hold up a tick
    assert job.audit(2)["source"] == "binance"
    job.pass_time(120)
    job.run("score")
    assert job.values("SELECT exit_price FROM outcomes") == [103, 103]
    job.sql("UPDATE inbox SET targets = 102 WHERE id = 1")
    assert job.values("SELECT id FROM outcomes") == [2]
    job.run("tick")
    job.run("score")
    assert job.values("SELECT exit_price FROM outcomes ORDER BY id") == [102, 103]


def test_score_keeps_under_the_rate_limit_honours_bans_and_never_blocks_a_tick(job, exchange):
    exchange.list("BTCUSDT", rising_at(T + 1500))
    job.set(VETO_SOURCES="okx")
    job.insert()
    job.run("tick")
    before = len(exchange.requests)
    scoring = job.start("score")
    wait_for(lambda: len(exchange.requests) > before)
    job.insert(published_at=(T - 9000) * 60)
    job.run("tick")
    assert (job.statuses(), scoring.wait(), exchange.throttled) == (["follow", "follow"], 0, 0)
    exchange.faults["okx"] = Response(b"", 429)
    job.insert(published_at=(T - 19_000) * 60)
    job.run("tick", status=1)
    before = len(exchange.requests)
    job.run("score", status=1)
    assert len(exchange.requests) == before


def test_another_plan_needs_no_candles(job, exchange):
    exchange.list("BTCUSDT", lambda now: steady(100 if now < T + 50 else 102 if now < T + 99 else 97)(now))
    job.insert()
    job.run("tick")
    job.run("score")
    results = "SELECT outcome, exit_price, targets_hit FROM outcomes"
    assert job.sql(results) == [{"outcome": "stop", "exit_price": 97, "targets_hit": 2}]
    job.set(VETO_EXITS="50,30,20", VETO_FEE_PCT=0, VETO_SLIPPAGE_PCT=0, VETO_SOURCES="okx")
    exchange.requests.clear()
    assert "shares of 50,30,20" in job.run("score").stdout
    assert (job.values("SELECT pnl_pct FROM outcomes"), exchange.requests) == ([pytest.approx(0.5 + 0.6 - 0.6)], [])


def test_a_later_close_changes_a_result_but_a_channels_edit_or_deletion_does_not(job, exchange):
    exchange.list("BTCUSDT", lambda now: steady(100 if now < T + 500 else 97)(now))
    for number in (1, 2, 3):
        job.post(number, "#BTC long, TP 101 102 103, SL 98", published_at=T * 60)
    job.run("tick", "--drain")
    job.run("score")
    job.post(1, "#BTC long, TP 101 102 103, SL 99.5", published_at=(T + 9) * 60)
    job.post(2, None, deleted=1, published_at=(T + 9) * 60)
    job.sql("INSERT INTO follow_ups VALUES (3, ?, 'close', NULL, 1)", (T + 9) * 60)
    job.run("tick", "--drain")
    job.run("score")
    assert [
        tuple(row.values()) for row in job.sql("SELECT outcome, exit_at, exit_price FROM outcomes ORDER BY id")
    ] == [
        ("stop", "2026-01-13T19:50:00Z", 97),
        ("stop", "2026-01-13T19:50:00Z", 97),
        ("closed", "2026-01-13T11:40:00Z", 100),
    ]


def test_a_result_of_the_released_version_stands_until_it_can_be_replayed(job, exchange):
    exchange.list("BTCUSDT", rising_at(T + 50))
    job.insert()
    job.run("tick")
    job.sql("INSERT INTO trades (seq, next_minute, outcome, liquidated) SELECT seq, 0, 'stop', 0 FROM history")
    job.set(VETO_SOURCES="okx")
    assert "binance is no longer in VETO_SOURCES" in job.run("score", status=1).stderr
    assert job.values("SELECT outcome FROM outcomes") == ["stop"]
    job.set(VETO_SOURCES="binance")
    job.run("score")
    assert job.values("SELECT outcome FROM outcomes") == ["target"]


def trade_a_month(job, exchange, count, channel="plain"):
    """Vetoed LONGs lose here, since this market keeps falling for a day and a half."""
    exchange.list("BTCUSDT", wavy)
    rows = []
    for number in range(count):
        minute, side = T + number * 43_200 // count, -1 if number % 3 == 0 else 1
        price = wavy(minute)[0]
        rows.append(LONG | {"direction": "long" if side > 0 else "short", "targets": price + side,
                            "stoploss": price - side,
                            "published_at": minute * 60, "channel": channel if number % 2 else "other"})  # fmt: skip
    job.insert_all(rows)
    job.run("tick", "--drain")
    job.run("score")


def test_the_report_agrees_with_sql_and_changes_no_setting(job, exchange):
    assert "too few trades" in job.run("report", "-o", job.home / "empty.html").stdout
    trade_a_month(job, exchange, 300)
    settings = (job.home / ".env").read_text()
    said = job.run("report").stdout
    for label, where in (("every signal", "1"), ("followed only", "action = 'follow'"), ("vetoed", "action = 'skip'")):
        (row,) = job.sql(
            f"SELECT count(*) AS n, avg(pnl_pct > 0) AS won, sum(pnl_pct) AS total FROM outcomes WHERE {where}"
        )
        assert re.search(
            rf"^{label} +{row['n']} +{row['won']:.0%} +{re.escape(format(row['total'], '+.2f'))}%", said, re.M
        )
    assert f"The vetoes {'saved' if row['total'] < 0 else 'cost'} {abs(row['total']):.2f} points" in said
    assert all(
        text in said for text in ("95% bootstrap", "knife_catching_long", "plain ", "chosen earlier", "sure_level")
    )
    assert (job.home / ".env").read_text() == settings
    job.run("report", "-o", job.database, status=2)


def test_later_results_cannot_change_the_chosen_thresholds(job, exchange):
    def chosen():
        said = job.run("report").stdout
        return re.search(r"closed before (\S+)\.", said)[1], re.search(r"chosen earlier +(\S+ +\S+) +(.*)", said)

    trade_a_month(job, exchange, 300)
    split, before = chosen()
    job.sql("UPDATE trades SET pnl_pct = -9 * pnl_pct WHERE exit_minute >= strftime('%s', ?) / 60", split)
    _, after = chosen()
    assert (after[1] == before[1], after[2] == before[2]) == (True, False)


def test_the_rules_get_no_credit_for_what_any_veto_would_save(job, exchange):
    trade_a_month(job, exchange, 300)
    job.sql("UPDATE trades SET pnl_pct = -0.5")
    assert "cannot be told from that" in job.run("report").stdout
    job.sql("UPDATE trades SET pnl_pct = 1 WHERE seq IN (SELECT seq FROM verdicts WHERE action = 'follow')")
    assert "did better than that" in job.run("report").stdout


def test_few_trades_get_a_plain_sentence(job, exchange):
    trade_a_month(job, exchange, 5)
    said = job.run("report").stdout
    assert (said.count("too few trades"), "bootstrap" in said) == (2, False)


def test_the_page_opens_offline_in_a_real_browser_and_text_stays_text(job, exchange):
    browser = provided("BROWSER")
    from selenium import webdriver

    channel = "<img src=x onerror=document.title=1>{{ 7*7 }}"
    trade_a_month(job, exchange, 60, channel)
    job.run("report", "-o", job.home / "report.html")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = "headless disable-gpu disable-quic disable-sync no-first-run"
    flags += " disable-background-networking disable-component-update"
    for flag in [*flags.split(), *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as page:
        page.get((job.home / "report.html").as_uri())
        assert page.title.startswith("Do the vetoes pay?")
        assert channel in page.execute_script("return document.body.innerText")
        assert page.execute_script("return [...document.images].map(image => image.naturalWidth > 999)") == [True, True]
        assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
        assert page.get_log("browser") == []
