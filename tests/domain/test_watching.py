"""Which prices count against a signal."""

import numpy as np
import pytest

from signal_veto.domain.candles import Candles
from signal_veto.domain.life import FollowUp
from signal_veto.domain.replay import check_price
from signal_veto.domain.signal import Signal
from signal_veto.market.source import Loaded

T = 30_000_000


def mirrored(side, *prices):
    return [price and 100 + side * (price - 100) for price in prices]


def signal(side, zone=(None, None)):
    edges = mirrored(side, *zone)[::side]
    return Signal(
        "X", "long" if side > 0 else "short", mirrored(side, 102, 104), 100 - 3 * side, *edges, None, T * 60 + 30
    )


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("zone", "last_close", "candles", "expected"),
    [  # each candle is (best, worst, close), from the minute of publication on
        (False, 100, [], None),
        (False, 97, [(100, 100, 100)], "stop_hit"),
        (False, 102, [(100, 100, 100)], "target_hit"),
        (False, 100, [(103, 96, 100)], None),  # that may have been before the post
        (False, 100, [(100, 96, 96)], "stop_hit"),
        (False, 100, [(100, 100, 100), (101.9, 97.1, 100)], None),
        (False, 100, [(100, 100, 100), (102, 97, 100)], "stop_hit"),
        (False, 100, [(100, 100, 100), (102, 99, 100), (100, 90, 90)], "target_hit"),
        (False, 100, [(100, 100, 100), (0, 0, 0)], None),
        (True, 100, [(100, 100, 100), (102, 100, 100)], "target_hit"),
        (True, 103, [(103, 103, 103), (105, 102, 103)], None),
        (True, 103, [(103, 103, 103), (103, 100, 100)], None),
        (True, 103, [(103, 103, 103), (103, 100, 102)], "target_hit"),
        (True, 103, [(103, 103, 103), (103, 100, 100), (102, 100, 100)], "target_hit"),
        (True, 103, [(103, 103, 103), (103, 96, 100)], "stop_hit"),
    ],
)
def test_the_price_since_publication(side, zone, last_close, candles, expected):
    rows = []
    for minute, prices in enumerate(candles, T):
        best, worst, close = mirrored(side, *prices)
        rows.append([minute * 60_000, close, max(best, worst), min(best, worst), close, 1])
    judged = signal(side, (99, 100) if zone else (None, None))
    since = Candles.from_rows(np.array(rows))
    hit = check_price(judged, *mirrored(side, last_close), since, now=(T + 10) * 60)
    assert (hit and hit.cause) == expected


def test_old_candles_do_not_count_as_seeing_the_price_now():
    since = Candles.from_rows(np.array([[T * 60_000, 100, 100, 100, 100, 1]]))
    assert [Loaded(since).seen_until(T * 60 + wait) - T * 60 for wait in (40, 900)] == [40, 60]


@pytest.mark.parametrize(
    ("zone", "said", "stop"),
    [((99, 100), "entry", 99.5), ((None, None), "entry", 100.5), ((99, 100), "target 1", 102),
     ((99, 100), "98,5", 98.5), ((99, 100), "96", 97), ((99, 100), "985", 97),
     ((99, 100), "105", 97), ((99, 100), "target 9", 97), ((99, 100), None, 97)],
)  # fmt: skip
def test_a_stop_only_tightens_and_only_to_a_price_that_fits(zone, said, stop):
    assert FollowUp(0, "move_stop", said).moved_stop(signal(1, zone), last_close=100.5, current=97) == stop
