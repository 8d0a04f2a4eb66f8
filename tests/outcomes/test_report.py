"""`report`, through the command and in a real browser."""

import os
import re
import shutil

import pytest

from support.exchange import steady, wavy
from support.job import LONG, T
from support.provided import provided


def trade_a_month(job, exchange, count, channels=("plain", "other")):
    exchange.list("BTCUSDT", wavy)
    rows = []
    for number in range(count):
        minute, side = T + number * 43_200 // count, -1 if number % 3 == 0 else 1
        price = wavy(minute)[0]
        rows.append(LONG | {"direction": "long" if side > 0 else "short", "stoploss": price - side,
                            "targets": str([price + side * step for step in (0.4, 0.7, 1)]),
                            "published_at": minute * 60, "channel": channels[number % len(channels)]})  # fmt: skip
    job.insert_all(rows)
    job.run("tick", "--drain")
    job.run("score")


def cells(said, label):
    """Of each row that has this label."""
    return [re.split(r"  +", row) for row in re.findall(rf"^{re.escape(label)}  +(.*)", said, re.M)]


def test_the_report_agrees_with_sql_and_uses_one_set_of_vetoes_throughout(job, exchange):
    assert "too few trades" in job.run("report", "-o", job.home / "empty.html").stdout
    trade_a_month(job, exchange, 120)
    for momentum in (-1, 0.5):
        job.set(VETO_MIN_MOMENTUM_PCT=momentum)
        settings, said = (job.home / ".env").read_text(), job.run("report").stdout
        passes = f"CASE direction WHEN 'long' THEN momentum_24h_pct >= {momentum} ELSE avg_range_pct >= 0.07 END"
        for label, where in (("every signal", "1"), ("passed", passes), ("vetoed", f"NOT {passes}")):
            (row,) = job.sql(
                f"""SELECT count(*) AS n, avg(pnl_pct > 0) AS won, sum(pnl_pct) AS total
                    FROM outcomes JOIN verdicts USING (id) WHERE pnl_pct IS NOT NULL AND {where}"""
            )
            assert cells(said, label)[0][:3] == [str(row["n"]), f"{row['won']:.0%}", f"{row['total']:+.1f}"]
        assert sum(int(band[1]) for band in cells(said, "vetoed")[1:]) == row["n"]
        assert ("uses today's thresholds" in said, "Synthetic" in said) == (momentum != -1, False)
        assert (job.home / ".env").read_text() == settings
    assert re.findall(r"^(\w+ \w+).*\?$", said, re.M) == [
        "Did I", "Which channels", "What was", "Which exits", "Should I", "Which trades"
    ]  # fmt: skip
    job.run("report", "-o", job.database, status=2)


@pytest.mark.slow
def test_one_channel_and_a_period(job, exchange):
    trade_a_month(job, exchange, 30, ("synthetic-a", "synthetic-b"))
    said = job.run("report", "--channel", "synthetic-a", "--since", "2026-01-15", "--until", "2026-01-19").stdout
    assert said.startswith("Synthetic signals")
    assert ("Signals: 3 from synthetic-a, 2026-01-15 to 2026-01-19" in said, "synthetic-b" in said) == (True, False)
    assert "Did you mean synthetic-a?" in job.run("report", "--channel", "Synthetic-a", status=1).stderr
    assert "such as 2026-01-13" in job.run("report", "--since", "01/02/2026", status=2).stderr


def test_what_was_left_out_and_what_was_changed_afterwards(job, exchange):
    exchange.list("BTCUSDT", lambda now: steady(100 if now < T + 500 else 104)(now))
    for number in range(5):
        job.post(number, f"#BTC long, TP 101 102, SL 9{number}", published_at=T * 60)
    job.post(0, "#BTC long, TP 101, SL 99", published_at=T * 60)
    job.post(1, None, deleted=1)
    job.post(2, None, deleted=1)
    for version in ("102", "103"):
        job.post(5, f"#BTC long, TP 101 {version}", published_at=T * 60)
    job.insert(channel="whales", stoploss="?")
    job.insert(channel="patient", entry_from=99)
    job.run("tick", "--drain", status=1)
    job.run("score")
    job.insert(channel="whales")
    said = job.run("report").stdout
    summary, changes, left_out = cells(said, "whales")[:3]
    assert (summary[1], changes[-2:], left_out) == ("5 of 8", ["1", "2"], ["8", "5", "2", "1", "0", "0"])
    assert [cells(said, "patient")[index][1:] for index in (0, 2)] == [
        ["0 of 1", "-", "too few trades", "-"],
        ["0", "0", "0", "1", "0"],
    ]
    assert "leave out 4 of 9 signals: 2 refused, 1 waiting, 1 missed." in said


def test_missing_files_are_listed(job):
    (job.home / "candles").mkdir()
    for day, name in ((-1, "2026-01-12"), (0, "2026-01-13")):
        minutes = range((T // 1440 + day) * 1440, (T // 1440 + day + 1) * 1440)
        rows = "".join(f"{minute * 60_000},100,100.1,99.9,100,1\n" for minute in minutes)
        (job.home / f"candles/BTCUSDT-1m-{name}.csv").write_text(rows)
    job.set(VETO_SOURCES="files", VETO_CANDLES_DIR="candles")
    job.insert()
    job.insert(symbol="ETH")
    job.run("tick", status=1)
    assert "Nothing has been replayed yet" in job.run("report").stdout
    job.run("score")
    listed = re.findall(r"^ +(\S+)\.zip$", job.run("report").stdout, re.M)
    assert listed == ["BTCUSDT-1m-2026-01-14", "ETHUSDT-1m-2026-01-12", "ETHUSDT-1m-2026-01-13"]


@pytest.mark.slow
def test_the_page_fits_a_phone_opens_offline_and_text_stays_text(job, exchange):
    browser = provided("BROWSER")
    from selenium import webdriver

    channels = ["<img src=x onerror=document.title=1>{{ 7*7 }}", "one_long_word_" * 6, "synthetic-a"]
    trade_a_month(job, exchange, 400, channels)
    job.run("report", "-o", job.home / "report.html")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = "headless disable-gpu disable-quic disable-sync no-first-run hide-scrollbars"
    flags += " disable-background-networking disable-component-update"
    for flag in [*flags.split(), *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as page:
        papers = set()
        for width, scheme in ((390, "dark"), (800, "dark"), (1120, "light"), (1400, "light")):
            screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
            preference = {"name": "prefers-color-scheme", "value": scheme}
            page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [preference]})
            page.get((job.home / "report.html").as_uri())
            page.execute_script("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.execute_script("return document.documentElement.scrollWidth") == width
            sizes = "[...document.body.querySelectorAll('*')].map(each => parseFloat(getComputedStyle(each).fontSize))"
            assert min(page.execute_script(f"return {sizes}")) >= 11
            papers.add(page.execute_script("return getComputedStyle(document.body).backgroundColor"))
        text = page.execute_script("return document.body.innerText")
        assert (page.title, len(papers), text.startswith("Synthetic")) == ("signal-veto report", 2, True)
        assert all(channel in text for channel in channels)
        assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
        assert page.get_log("browser") == []
