"""`report`, through the command and in a real browser."""

import os
import re
import shutil

import pytest

from support.exchange import steady, wavy
from support.job import LONG, T
from support.provided import provided


def trade_for_days(job, exchange, count, channels=("plain", "other"), days=30):
    exchange.list("BTCUSDT", wavy)
    rows = []
    for number in range(count):
        minute, side = T + number * days * 1440 // count, -1 if number % 3 == 0 else 1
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


def test_the_terminal_the_page_the_json_and_the_view_agree(job, exchange):
    trade_for_days(job, exchange, 28, days=7)
    job.run("channel", "other", "--exits", "first")
    job.run("score")
    page = job.home / "report.html"
    figures, said = job.json("report", "--wallet", "2,500", "-o", page), job.run("report", "--wallet", "$2500").stdout
    account, shown = figures["account"], re.sub("<[^>]*>", " ", page.read_text())
    for text in (said, shown):
        assert f"$2,500 would have become ${account['end']:,.0f}." in text
        for name, each in (("with vetoes", account), ("doubled costs", account["doubled_costs"])):
            assert re.search(
                rf"{name}\s+\${each['end']:,.0f}\s+{each['worst_fall_pct']:.1f}%\s+{each['trades']}\s", text
            )
        for each in figures["channels"]:
            assert re.search(
                rf"{each['name']}\s+{each['verdict']}\s+{each['trades']}\s+\+?{each['mean_r']:.2f}\s", text
            )
    rows = job.sql(
        """SELECT channel, count(*) AS trades, avg(pnl_r) AS mean FROM outcomes JOIN verdicts USING (id)
           WHERE outcomes.action = 'follow' AND entry_price GROUP BY channel"""
    )
    assert {each["name"]: (each["trades"], each["mean_r"]) for each in figures["channels"]} == {
        row["channel"]: (row["trades"], pytest.approx(row["mean"])) for row in rows
    }
    assert account["trades"] + sum(account["not_taken"].values()) == sum(row["trades"] for row in rows)

    job.set(VETO_MIN_MOMENTUM_PCT=0.5)
    settings, edited = (job.home / ".env").read_text(), job.json("report", "--wallet", "2500")
    assert (edited["account"], edited["channels"]) == (account, figures["channels"])
    assert (job.home / ".env").read_text() == settings
    job.run("report", "-o", job.database, status=2)


def test_pnl_r_has_a_least_stop_distance(job, exchange):
    exchange.list("BTCUSDT", lambda now: steady(100 if now < T + 9 else 104, 0.01)(now))
    job.set(VETO_FEE_PCT=0, VETO_SLIPPAGE_PCT=0)
    for channel, stop in (("near", 99.9), ("far", 94)):
        job.insert(channel=channel, stoploss=stop)
    job.run("tick")
    job.run("score")
    assert job.values("SELECT pnl_r FROM outcomes ORDER BY id") == pytest.approx([3 / 0.4, 3 / 6])
    assert [each["mean_r"] for each in job.json("report")["channels"]] == pytest.approx([3 / 0.4, 3 / 6])


def test_an_empty_home_has_every_figure(job):
    figures = job.json("report", "-o", job.home / "empty.html")
    assert (figures["account"]["end"], figures["account"]["trades"], figures["channels"]) == (10_000, 0, [])
    assert "There are no signals" in job.run("report", "--full").stdout
    for amount in ("0", "-5", "10.000", "nan", "1e3", "5k"):
        assert "is not an amount" in job.run("report", f"--wallet={amount}", status=2).stderr


def test_the_account_takes_the_settings_of_the_homes_bot(job, exchange, tmp_path):
    exchange.list("BTCUSDT", lambda now: steady(100 if now < T + 9 else 104)(now))
    job.set(VETO_FEE_PCT=0, VETO_SLIPPAGE_PCT=0)
    job.insert()
    job.run("tick")
    job.run("score")
    job.run("freqtrade", tmp_path / "bot")
    config = tmp_path / "bot/config.json"
    config.write_text(config.read_text().replace('"risk_pct": 1', '"risk_pct": 2'))
    assert job.json("report")["account"]["end"] == 10_300
    assert f"those in {config}" in job.run("report").stdout
    config.write_text("{")
    assert re.search(r"\$10,150.*the bot's cannot be read", job.run("report").stdout, re.S)


@pytest.mark.slow
def test_the_answer_takes_under_50_lines_however_many_channels_there_are(job, exchange):
    trade_for_days(job, exchange, 80, [f"channel {number}" for number in range(40)])
    assert "channel 39" in job.run("report", "--full").stdout
    job.env["COLUMNS"] = "80"
    assert len(job.on_terminal("report").splitlines()) < 50


@pytest.mark.slow
def test_one_channel_and_a_period(job, exchange):
    trade_for_days(job, exchange, 30, ("synthetic-a", "synthetic-b"))
    said = job.run("report", "--channel", "synthetic-a", "--since", "2026-01-15", "--until", "2026-01-19").stdout
    assert said.startswith("Signals: 3 from synthetic-a, 2026-01-15 to 2026-01-19")
    assert not re.search("synthetic-b|Synthetic|Sharpe", said)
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
    said = job.run("report", "--full").stdout
    summary, changes, left_out = cells(said, "whales")
    assert (summary[1], changes[-2:], left_out) == ("5", ["1", "2"], ["8", "0", "0", "2", "1"])
    summary, _, left_out = cells(said, "patient")
    assert (summary[1:4], left_out) == (["0", "-", "too few trades"], ["1", "1", "0", "0", "0"])
    assert "Of 9 signals, the results leave out 1 missed, 2 refused and 1 waiting." in said


@pytest.mark.slow
def test_the_real_history_agrees_with_an_independent_simulator(job, data):
    job.set(VETO_SOURCES="files", VETO_CANDLES_DIR=data / "history/candles")
    job.run("import", data / "history/signals.csv")
    job.run("tick", "--drain")
    job.run("score")
    figures = job.json("report")
    account = figures["account"]
    found = (account["end"], account["trades"], account["without_vetoes"]["end"])
    assert found == pytest.approx((13_100, 239, 9_800), rel=0.01)
    assert account["worst_fall_pct"] == pytest.approx(10, abs=1.5)
    beyond = {each["name"]: (each["stops_beyond_liquidation"], each["signals"]) for each in figures["channels"]}
    assert beyond["crypto_yoda"] == (66, 91)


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
    listed = re.findall(r"^ +(\S+)\.zip$", job.run("report", "--full").stdout, re.M)
    assert listed == ["BTCUSDT-1m-2026-01-14", "ETHUSDT-1m-2026-01-12", "ETHUSDT-1m-2026-01-13"]


@pytest.mark.slow
def test_the_page_fits_a_phone_opens_offline_and_text_stays_text(job, exchange):
    browser = provided("BROWSER")
    from selenium import webdriver

    channels = ["<img src=x onerror=document.title=1>{{ 7*7 }}", "one_long_word_" * 6, "synthetic-a"]
    trade_for_days(job, exchange, 400, channels)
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
        for width, scheme in ((320, "dark"), (800, "dark"), (920, "light"), (1200, "light")):
            screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
            preference = {"name": "prefers-color-scheme", "value": scheme}
            page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [preference]})
            page.get((job.home / "report.html").as_uri())
            assert page.execute_script("return document.documentElement.scrollHeight") < 3500
            for link in page.find_elements("css selector", "section .more a"):
                link.click()
            assert page.find_elements("css selector", "details:not([open])") == []
            assert page.execute_script("return document.documentElement.scrollWidth") == width
            spilt = "[...document.querySelectorAll('td')].filter(each => each.scrollWidth > each.clientWidth + 4)"
            assert page.execute_script(f"return {spilt}.map(each => each.outerHTML)") == []
            sizes = "[...document.body.querySelectorAll('*')].map(each => parseFloat(getComputedStyle(each).fontSize))"
            assert min(page.execute_script(f"return {sizes}")) >= 11
            papers.add(page.execute_script("return getComputedStyle(document.body).backgroundColor"))
        text = page.execute_script("return document.body.innerText")
        assert (page.title, len(papers)) == ("signal-veto report", 2)
        assert all(channel in text for channel in channels)
        assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
        assert page.get_log("browser") == []
