"""The demo's made-up coins, candles and signals. Prices are random walks, so no rule has an edge on them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from signal_veto.domain.candles import WINDOW_MINUTES, Array
from signal_veto.domain.times import iso
from signal_veto.market.files import day_stem

_DAYS = 40
_OLD_SIGNALS = 150


class _Coin(NamedTuple):
    symbol: str
    last_price: float
    volatility: float  # of one minute
    last_day_change: float
    direction: str


_COINS = (
    _Coin("CALMUSDT", 0.3, 0.0003, 0.002, "short"),
    _Coin("DROPUSDT", 140, 0.0007, -0.04, "long"),
    _Coin("RISEUSDT", 25, 0.0009, 0.02, "long"),
)


def make_market(folder: Path, now: int) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Write candle files up to the minute `now`. Return the signals of this minute, and older ones."""
    folder.mkdir()
    random = np.random.default_rng(7)
    minutes = np.arange(now - _DAYS * 1440, now)
    live, old = [], []
    for coin in _COINS:
        closes = _write_candles(folder, coin, minutes, random)
        live.append(_signal(coin.symbol, coin.direction, coin.last_price, now, "synthetic-live"))
        for index in random.integers(WINDOW_MINUTES, len(minutes) - 2 * 1440, _OLD_SIGNALS // len(_COINS)):
            direction, channel = random.choice(["long", "short"]), random.choice(["synthetic-a", "synthetic-b"])
            signal = _signal(coin.symbol, str(direction), closes[index - 1], int(minutes[index]), str(channel))
            old.append(signal | {"review_only_if_fresh": True})
    slipped_decimal = live[-1] | {"stoploss": round(live[-1]["stoploss"] / 10, 6)}
    return [*live, slipped_decimal], old


def _write_candles(folder: Path, coin: _Coin, minutes: Array, random: np.random.Generator) -> Array:
    count = len(minutes)
    steps = random.normal(0, coin.volatility, count)
    steps[-WINDOW_MINUTES:] += (coin.last_day_change - steps[-WINDOW_MINUTES:].sum()) / WINDOW_MINUTES
    closes = coin.last_price * np.exp(steps.cumsum() - steps.sum())
    opens = closes * np.exp(-steps)
    wicks = 1 + np.abs(random.normal(0, coin.volatility / 2, (2, count)))
    volumes = (
        random.lognormal(5, 0.5, count) * random.lognormal(0, 0.55, count // 15 + 2)[minutes // 15 - minutes[0] // 15]
    )
    highs, lows = np.maximum(opens, closes) * wicks[0], np.minimum(opens, closes) / wicks[1]
    rows = np.column_stack([minutes * 60_000, opens, highs, lows, closes, volumes])
    for day in np.unique(minutes // 1440):
        name = f"{day_stem(coin.symbol, day)}.csv"
        np.savetxt(folder / name, rows[minutes // 1440 == day], fmt="%d,%.6g,%.6g,%.6g,%.6g,%.1f")
    return np.asarray(closes)


def _signal(symbol: str, direction: str, price: float, minute: int, channel: str) -> dict[str, Any]:
    def at(percent: float) -> float:
        return float(f"{price * (1 + percent / 100 * (1 if direction == 'long' else -1)):.4g}")

    return {
        "symbol": symbol,
        "direction": direction,
        "entry_from": at(-0.5),
        "entry_to": at(0.2),
        "targets": str([at(1), at(1.7), at(2.5)]),
        "stoploss": at(-2),
        "leverage": "x50" if channel == "synthetic-b" else "x20",
        "published_at": iso(minute * 60),
        "channel": channel,
        "message_id": None,
    }
