"""The parts of the strategy that need no freqtrade, imported as freqtrade imports them."""

import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from signal_veto.domain.plan import Plan
from signal_veto.freqtrade import notes
from support.job import LONG as LONG_ROW
from support.job import ROOT

sys.path.append(str(ROOT / "jobs/signal_veto/freqtrade/user-data/strategies"))
sys.modules["veto_notes"] = notes
from veto_store import Ledger, Notebook, Views  # noqa: E402
from veto_trade import Position, Signal, contract_names  # noqa: E402


def signal(side=1, zone=(None, None), plan=("even", "trail"), **changes):
    """A long from 100, with its stop at 98 and targets at 101, 102 and 103, or its mirror image."""
    exits = [step._asdict() for step in Plan(*plan).exits([100 + side * n for n in (1, 2, 3)])]
    return replace(Signal("k", 1, "BTC/USDT", side, *zone, 100 + side, 100 - 2 * side, exits), **changes)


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


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("amounts", "zone", "worst", "on_offer"),
    [
        ((30, 30, 30, 30), None, 0, 30),  # three times the size is at the best price
        ((3, 20, 20, 20), None, 0.5, 43),
        ((3, 20, 20, 20), (-1, 0.3), 0.25, 23),
        ((1, 1, 1, 1, 100), None, 0.75, 4),  # the first target is as far as it goes
    ],
)
def test_how_deep_an_order_reaches(side, amounts, zone, worst, on_offer):
    """Each price is a gain from 100, and the levels are a quarter apart."""
    it = signal(side, sorted(100 + side * edge for edge in zone) if zone else (None, None))
    offers = [[100 + side * level / 4, amount] for level, amount in enumerate(amounts)]
    assert it.reach(offers, lambda _: 1000) == (100 + side * worst, pytest.approx(100 * on_offer, rel=0.01))


@pytest.mark.parametrize(
    ("coin", "contract", "scale"),
    [
        ("PEPE", "PEPE", 1),
        ("PEPE", "1000PEPE", 1000),
        ("BABYDOGE", "1MBABYDOGE", 1e6),
        ("1000000BABYDOGE", "1MBABYDOGE", 1),
        ("SHIB1000", "1000SHIB", 1),
        ("10000SATS", "1000SATS", 0.1),
        ("1000TURBO", "TURBO", 0.001),
        ("1INCH", "1INCH", 1),
        ("1INCH", "INCH", None),
        ("API3", "API", None),
    ],
)
def test_the_contracts_that_a_coin_can_be(coin, contract, scale):
    assert contract_names(f"{coin}/USDT").get(f"{contract}/USDT:USDT") == scale


def test_every_price_is_scaled_with_the_contract():
    position = Position(signal(zone=(99, 99.3), is_first_follow=True).on_contract("1000BTC/USDT:USDT", 1000))
    it = position.signal
    assert (it.entry_from, it.entry_to, it.first_target, it.stop) == (99_000, 99_300, 101_000, 98_000)
    steps = [(step["price"], step["then_stop"]) for step in it.exits]
    assert steps == [(101_000, "entry"), (102_000, 101_000), (103_000, None)]
    position.move_stop(99.1)
    assert it.stop == 99_100


@pytest.mark.parametrize(("is_first", "moved_to", "stop"), [(True, 99, 99), (True, 97, 98), (False, 99, 98)])
def test_a_stop_move_only_tightens_and_only_the_trade_that_it_is_for(is_first, moved_to, stop):
    position = Position(signal(is_first_follow=is_first))
    position.move_stop(moved_to)
    assert position.signal.stop == stop


@pytest.mark.parametrize(
    ("price", "closed", "days", "ending"),
    [(100, False, 29, None), (98, True, 30, "stop"), (100, True, 30, "closed"), (100, False, 30, "timeout")],
)
def test_why_a_trade_ends(price, closed, days, ending):
    assert Position(signal(), closed=closed).ending(price, timedelta(days)) == ending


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
    assert position.revise(signal(stop=97, exits=later))
    position.advance(103, entry=100)
    assert (position.signal.stop, position.amount_due(10, 5)) == (100, 0)
    position.advance(104, entry=100)
    assert position.amount_due(10, 5) == pytest.approx(1)
    assert not position.revise(signal(-1))
    assert (position.signal.stop, position.signal.exits) == (100, later)


@pytest.mark.parametrize(
    ("state", "orderable"),
    [
        ("waiting", [1, 2]),
        ("missed", [1, 2]),
        ("dropped", [2]),
        ("sent", []),
        ("resting", []),
        ("held", []),
        ("over", []),
    ],
)
def test_which_revisions_of_a_key_can_be_ordered(tmp_path, state, orderable):
    ledger = Ledger(tmp_path / "ledger")
    ledger.save(Position(signal(), state))
    assert [seq for seq in (1, 2) if ledger.get("k").may_order(signal(seq=seq))] == orderable
    ledger.close()


def test_a_note_is_written_once_for_each_kind_of_bot_through_a_restart(tmp_path):
    for dry_run, reason in ((True, "first"), (True, "second"), (False, "third")):
        Notebook(tmp_path, dry_run).not_entered(signal(key="a key"), reason)
    assert [(note.dry_run, note.reason) for note in notes.read_notes(tmp_path)[0]] == [
        (True, "first"),
        (False, "third"),
    ]


def test_the_views_are_read_through_a_stop_move_a_close_a_deletion_and_a_lost_file(job):
    job.run("init")
    job.run("channel", "whales", "--risk", 0.5, "--exits", "even", "--move-stop", "trail", "--new")
    job.insert_all([LONG_ROW | {"channel": "whales", "message_id": 1, "stoploss": 97}])
    job.sql("UPDATE inbox SET stoploss = 98")  # an edit before its first verdict
    job.run("tick")
    views, key = Views(job.database, lambda pair: (pair, 1)), "whales:1"
    (seq,) = job.values("SELECT seq FROM verdicts")
    assert views.read().actionable == {key: signal(key=key, seq=seq, risk=0.5, is_first_follow=True)}
    job.post(2, "Move SL to 99", reply_to=1)
    job.run("tick")
    job.run("cancel", 1, "--close")
    job.sql("DELETE FROM inbox")
    news = views.read([key])
    assert (news.actionable, news.latest, news.moved_stops, news.closed) == ({}, {}, {key: 99}, {key})
    (job.home / "state").rename(job.home / "away")
    (job.home / "state").mkdir()
    job.database.write_text("")
    assert "actionable" in views.read().error


def test_only_a_keys_first_follow_takes_its_stop_moves(job):
    job.insert_all([LONG_ROW])
    views, found = Views(job.database, lambda pair: (pair, 1)), []
    for stop in (98, 97):
        job.sql("UPDATE inbox SET stoploss = ?", stop)
        job.run("tick")
        found.append(views.read().actionable["1"].is_first_follow)
    views.close()
    assert found == [True, False]
