"""The demo's made-up coins, candles and posts. Prices are random walks, so no rule has an edge on them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from signal_veto.domain.candles import WINDOW_MINUTES, Array
from signal_veto.domain.times import iso
from signal_veto.market.files import day_stem
from signal_veto.store.posts import NewPost

_DAYS = 60
_MINUTES_AHEAD = 240  # the price stands still for as long as the live signals are fresh
_OLD_POSTS = 80  # of each channel
# How often each channel has seen the future, and whether it then calls it rightly (1) or backwards (-1).
_CHANNELS = {"synthetic-sharp": (0.95, 1), "synthetic-lucky": (0, 1), "synthetic-hype": (0.8, -1)}


class _Coin(NamedTuple):
    name: str
    last_price: float
    volatility: float  # of one minute
    last_day_change: float


_COINS = (_Coin("CALM", 0.3, 0.0003, 0.002), _Coin("DROP", 140, 0.0007, -0.04), _Coin("RISE", 25, 0.0009, 0.02))


def live_posts() -> list[NewPost]:
    calm, drop, rise = _COINS
    sharp, lucky, hype = _CHANNELS
    return [
        NewPost(hype, "live-1", _call(rise.name, 1, rise.last_price)),
        NewPost(lucky, "live-2", _call(calm.name, -1, calm.last_price)),
        NewPost(lucky, "live-3", _call(drop.name, 1, drop.last_price)),
        NewPost(lucky, "live-4", _call(rise.name, 1, rise.last_price)),
        NewPost(hype, "live-5", _call(calm.name, 1, calm.last_price * 1.03)),
        NewPost(sharp, "live-6", _call(drop.name, -1, drop.last_price)),
        NewPost(sharp, "live-7", "Cancel this one, the setup is gone", reply_to="live-6"),
        NewPost(hype, "live-8", "#RISE/USDT LONG | Entry 25 | TP 26, 27, 30"),
    ]


def later_replies() -> list[NewPost]:
    """To the first live post, once it has been followed."""
    channel, parent, *_ = live_posts()[0]
    return [
        NewPost(channel, "live-9", "Take half off here", reply_to=parent),
        NewPost(channel, "live-10", "Close the position now", reply_to=parent),
    ]


def make_history(folder: Path, now: int) -> list[NewPost]:
    """Write the candle files around the minute `now`, and return older posts, in order."""
    folder.mkdir()
    random = np.random.default_rng(7)
    minutes = np.arange(now - _DAYS * 1440, now + _MINUTES_AHEAD)
    closes = {coin.name: _write_candles(folder, coin, minutes, random) for coin in _COINS}
    posts = []
    for channel, (foresight, skill) in _CHANNELS.items():
        for index in random.integers(WINDOW_MINUTES, len(minutes) - 3 * 1440, _OLD_POSTS):
            coin = str(random.choice(list(closes)))
            changes = closes[coin][index:] / closes[coin][index - 1] - 1
            future = np.sign(changes[np.argmax(np.abs(changes) > 0.025)])
            side = skill * future if random.random() < foresight else random.choice((1, -1))
            text = _call(coin, int(side), closes[coin][index - 1])
            posts.append(NewPost(channel, f"{coin}-{index}", text, iso(int(minutes[index]) * 60)))
    return sorted(posts, key=lambda post: str(post.published_at))


def _write_candles(folder: Path, coin: _Coin, minutes: Array, random: np.random.Generator) -> Array:
    count = len(minutes)
    steps = random.normal(0, coin.volatility, count)
    steps[-_MINUTES_AHEAD:] = 0
    last_day = steps[-_MINUTES_AHEAD - WINDOW_MINUTES : -_MINUTES_AHEAD]
    last_day += (coin.last_day_change - last_day.sum()) / WINDOW_MINUTES
    closes = coin.last_price * np.exp(steps.cumsum() - steps.sum())
    opens = closes * np.exp(-steps)
    wicks = 1 + np.abs(random.normal(0, coin.volatility / 2, (2, count)))
    volumes = (
        random.lognormal(5, 0.5, count) * random.lognormal(0, 0.55, count // 15 + 2)[minutes // 15 - minutes[0] // 15]
    )
    highs, lows = np.maximum(opens, closes) * wicks[0], np.minimum(opens, closes) / wicks[1]
    rows = np.column_stack([minutes * 60_000, opens, highs, lows, closes, volumes])
    for day in np.unique(minutes // 1440):
        name = f"{day_stem(f'{coin.name}USDT', day)}.csv"
        np.savetxt(folder / name, rows[minutes // 1440 == day], fmt="%d,%.6g,%.6g,%.6g,%.6g,%.1f")
    return np.asarray(closes)


def _call(coin: str, side: int, price: float) -> str:
    def at(percent: float) -> str:
        return f"{price * (1 + side * percent / 100):.4g}"

    return (
        f"#{coin}/USDT {'LONG' if side > 0 else 'SHORT'} 50x | Entry {at(-0.5)} - {at(0.2)} | "
        f"TP {at(1)}, {at(1.7)}, {at(2.5)} | SL {at(-2)}"
    )
