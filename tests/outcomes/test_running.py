"""The tick's replay of trades as they run."""

import pytest

from signal_veto.domain.times import minute_of
from support.exchange import steady
from support.job import LONG, fresh, wait_for
from support.server import Response

OUTCOME = "SELECT outcome FROM outcomes ORDER BY id"


@pytest.fixture
def start(clock):
    """The minute in which the test begins, early enough for its first ticks to fall within it."""
    minute = minute_of(clock.now())
    clock.set(minute * 60 + 5)
    return minute


def tick_each_minute(job, clock, minutes, status=0):
    for _ in range(minutes):
        clock.advance(60)
        job.run("tick", status=status)


@pytest.mark.slow
def test_on_time_signals_are_replayed_under_their_channels_plan_without_score(job, exchange, clock, start):
    exchange.list("BTCUSDT", lambda now: steady(100 if now < start + 20 else 101.5 if now < start + 30 else 97)(now))
    job.sql("INSERT INTO channels (name, exits) VALUES ('quick', 'first')")
    job.sql("INSERT INTO channels (name, min_momentum_pct) VALUES ('strict', 5)")
    job.insert_all([fresh(0), fresh(1) | {"channel": "quick"}, fresh(2) | {"channel": "strict"}])
    job.insert()  # a late one is left to `score`
    job.run("tick")
    assert (job.statuses(), job.values(OUTCOME)) == (["follow", "follow", "skip", "follow"], [])
    for minutes, outcomes in ((15, ["open"] * 3), (12, ["open", "target", "open"]), (10, ["stop", "target", "stop"])):
        clock.advance(minutes * 60)
        job.run("tick")
        assert job.values(OUTCOME) == outcomes

    exchange.requests.clear()
    job.sql("UPDATE channels SET exits = NULL")
    clock.advance(300)
    job.run("tick")
    assert (job.values(OUTCOME), exchange.requests) == (["stop"] * 3, [])
    replayed = job.sql("SELECT * FROM outcomes ORDER BY id")
    job.sql("DELETE FROM trades")
    job.run("score")
    assert job.sql("SELECT * FROM outcomes WHERE id <= 3 ORDER BY id") == replayed


def test_a_close_that_arrives_late_changes_a_trade_that_was_over(job, exchange, clock, start):
    exchange.list("BTCUSDT", lambda now: steady(100 if now < start + 20 else 97)(now))
    job.post(1, "#BTC long, TP 101 102 103, SL 98")
    job.run("tick")
    clock.advance(1800)
    job.run("tick")
    assert job.values(OUTCOME) == ["stop"]
    job.post(2, "Close this trade now", reply_to=1, published_at=(start + 10) * 60)
    tick_each_minute(job, clock, 5)
    assert job.values(OUTCOME) == ["closed"]


def test_a_source_that_is_down_is_asked_once_a_round(job, exchange, clock, start):
    job.set(VETO_MIN_MOMENTUM_PCT=5)  # a skip, so that nothing else asks for its price
    job.insert_all([fresh(0)])
    job.run("tick")
    clock.advance(600)
    exchange.faults["binance"] = Response(b"", 500)
    exchange.requests.clear()
    tick_each_minute(job, clock, 8)
    assert (len(exchange.requests), job.values(OUTCOME)) == (2, ["open"])
    assert "1 replay left for later: binance is down" in (job.home / "state/tick.log").read_text()
    exchange.faults.clear()
    tick_each_minute(job, clock, 4)
    assert job.values(OUTCOME) == ["open"]


def test_one_tick_on_a_clock_that_is_an_hour_fast_neither_stops_the_replay_nor_hides_a_stop(
    job, exchange, clock, start
):
    job.set(VETO_MIN_MOMENTUM_PCT=5)
    job.insert_all([fresh(0)])
    job.run("tick")
    clock.advance(600 + 3600)
    exchange.clock = lambda: clock.now() - 3600
    job.run("tick")
    assert job.values(OUTCOME) == ["open"]
    clock.advance(-3600)
    exchange.clock = clock.now
    # The candle that was still open goes on to reach the stop.
    exchange.list("BTCUSDT", lambda now: (100, 100, 97, 100, 1) if now == start + 10 else steady()(now))
    tick_each_minute(job, clock, 10)
    assert job.values(OUTCOME) == ["stop"]


def test_a_replay_that_waits_for_its_source_delays_no_verdict_or_close(job, exchange, clock, start):
    exchange.list("ETHUSDT", steady())
    job.sql("INSERT INTO channels (name, min_momentum_pct) VALUES ('strict', 5)")
    job.insert_all([fresh(0) | {"channel": "strict"}])
    job.run("tick")
    clock.advance(600)
    meanwhile = []

    def trade_before_answering(request):
        if request.query["symbol"] == "BTCUSDT" and not meanwhile:
            job.post(1, "#ETH long, TP 101 102 103, SL 98")
            wait_for(lambda: len(job.events()) == 2)
            job.post(2, "Close this trade now", reply_to=1)
            meanwhile.extend(wait_for(lambda: job.events()[1:] if len(job.events()) == 3 else None))

    exchange.faults["binance"] = trade_before_answering
    job.run("tick")
    assert meanwhile == [("whales:1", "follow", "default"), ("whales:1", "withdraw", "closed")]
    assert job.values(OUTCOME) == ["open"]


@pytest.mark.slow
def test_500_running_trades_cost_one_request_each_a_round_within_the_rate_limit(job, exchange, clock, start):
    job.set(VETO_MIN_MOMENTUM_PCT=5, VETO_SOURCES="bybit")
    series = steady()
    for number in range(500):
        exchange.list(f"C{number}XUSDT", series)
    job.insert_all(LONG | {"symbol": f"C{number}XUSDT"} for number in range(500))
    job.run("tick", "--drain")
    exchange.requests.clear()
    clock.advance(600)
    job.run("tick")
    job.run("tick")
    assert (job.values(OUTCOME), len(exchange.requests), exchange.throttled) == (["open"] * 500, 500, 0)
