"""The parts of the strategy that need no freqtrade, imported as freqtrade imports them."""

import sqlite3
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signal_veto.domain.plan import Plan
from support.job import LONG as LONG_ROW
from support.job import ROOT

sys.path.append(str(ROOT / "jobs/signal_veto/freqtrade/user-data/strategies"))
from veto_store import Ledger, Views
from veto_trade import Position, Signal


def signal(side=1, zone=(None, None), plan=("even", "trail"), **changes):
    """A long from 100, with its stop at 98 and targets at 101, 102 and 103, or its mirror image."""
    exits = [step._asdict() for step in Plan(*plan).exits([100 + side * n for n in (1, 2, 3)])]
    return replace(Signal("k", 1, "BTC/USDT:USDT", side, *zone, 100 + side, 100 - 2 * side, 10, exits), **changes)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("zone", "market", "price", "is_over"),
    [
        (None, 0, 0, False),
        (None, 1, None, True),
        (None, -2, None, True),
        ((-1, -0.5), 0, -0.5, False),
        ((-1, -0.5), 5, -0.5, False),
        ((-1, -0.5), -0.75, -0.75, False),
        ((-1, -0.5), -1.5, None, False),
        ((-1, -0.5), -2, None, True),
        ((0, 1.5), 1.25, None, False),
        ((-3, 0), -2.5, None, True),
    ],
)
def test_the_entry_price(side, zone, market, price, is_over):
    """Each number is a gain from 100."""
    it = signal(side, sorted(100 + side * edge for edge in zone) if zone else (None, None))
    assert it.entry_price(100 + side * market) == (None if price is None else 100 + side * price)
    assert it.is_over(100 + side * market) == is_over


def test_the_size():
    assert signal().size(100, loss=100) == pytest.approx(5000)
    assert signal(-1).size(101, loss=100) == pytest.approx(10100)
    assert signal().size(98.001, loss=100) == pytest.approx(25000)


def test_leverage_is_the_rows_unless_that_is_unsafe_from_this_price():
    assert signal(safe_leverage=16, stop=95).leverage(100, 0.004, 0.05) == 16
    assert signal(safe_leverage=40).leverage(102, 0.004, 0.05) == 20
    assert signal(safe_leverage=40).leverage(100, 0.01, 0.05) == 32
    assert signal(stop=15).leverage(100, 0.004, 0.05) == 1
    assert signal(-1, stop=200).leverage(100, 0.004, 0.05) == 0


@given(st.sampled_from([1, -1]), st.floats(0.01, 70), st.integers(1, 150), st.floats(0.004, 0.17))
def test_the_stop_always_comes_before_liquidation(side, distance, asked, maintenance):
    it = signal(side, stop=100 - side * distance * 0.9, safe_leverage=asked)
    leverage = it.leverage(100, maintenance, 0.05)
    liquidation = 100 * (1 - side / leverage) / (1 - side * maintenance)  # Binance's formula for isolated margin
    assert 1 <= leverage <= asked
    assert side * (it.stop - (liquidation + 0.05 * (100 - liquidation))) >= -1e-9


@pytest.mark.parametrize("side", [1, -1])
def test_exits_and_stop_moves(side):
    position, steps = Position(signal(side, plan=((50, 30, 20), "trail"))), []
    for gain, held in ((0.5, 10), (1, 10), (0.5, 5), (2, 5), (3, 2)):
        position.advance(100 + side * gain, entry=100)
        steps.append((round(position.amount_due(10, held), 9), side * (position.signal.stop - 100)))
    assert steps == [(0, -2), (5, 0), (0, 0), (3, 1), (2, 1)]


def test_a_revision_neither_widens_the_stop_nor_takes_a_share_twice():
    position = Position(signal(plan=((50, 30, 20), "breakeven")))
    position.advance(101, entry=100)
    later = [{"price": 104, "share": 0.6, "then_stop": None}, {"price": 105, "share": 0.4, "then_stop": None}]
    assert position.revise(signal(stop=97, exits=later)) is None
    position.advance(103, entry=100)
    assert (position.signal.stop, position.amount_due(10, 5)) == (100, 0)
    position.advance(104, entry=100)
    assert position.amount_due(10, 5) == pytest.approx(1)
    assert "keeps the old plan" in position.revise(signal(-1))
    assert (position.signal.stop, position.signal.exits) == (100, later)


@pytest.mark.parametrize(
    ("state", "same", "revised"),
    [
        ("sent", False, False),
        ("resting", False, False),
        ("filled", False, False),
        ("dropped", False, True),
        ("recalled", True, True),
    ],
)
def test_when_a_key_can_be_claimed_again(tmp_path, state, same, revised):
    ledger, other = Ledger(tmp_path / "ledger"), Ledger(tmp_path / "ledger")
    for seq, expected in ((1, same), (2, revised)):
        ledger.save(Position(signal(), state))
        assert (other.claim(signal(seq=seq)), ledger.claim(signal(seq=seq))) == (expected, False)
    ledger.close(), other.close()


@pytest.mark.slow
def test_the_views_are_read_through_a_close_a_deletion_and_a_lost_file(job):
    job.insert_all([LONG_ROW | {"leverage": 10}])
    job.set(VETO_EXITS="even", VETO_MOVE_STOP="trail")
    job.run("tick")
    views = Views(job.database)
    assert views.read().actionable == {"1": signal(key="1", seq=job.values("SELECT seq FROM verdicts")[0])}
    job.run("cancel", 1, "--close")
    job.sql("DELETE FROM inbox")
    assert views.read(["1"]) == ({}, {}, {"1"})
    (job.home / "state").rename(job.home / "away")
    (job.home / "state").mkdir()
    job.database.write_text("")
    with pytest.raises(sqlite3.Error, match="actionable"):
        views.read()
