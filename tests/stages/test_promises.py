"""What holds after any sequence of posts, edits, deletions, replies, prices, retries and writes in SQL."""

import math
import random
import shutil
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.settings import load_settings
from signal_veto.stages.decide import Decide
from signal_veto.stages.read import Read
from signal_veto.stages.stage import Tick
from signal_veto.stages.watch import Watch
from signal_veto.store.database import open_database
from support.exchange import steady
from support.job import Job, iso

COINS = ("AAA", "BBB")
START = 1_800_000_000  # a whole minute
MINUTES = 14  # all of it is within the time in which a verdict is not late
SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 60))]


class Said(NamedTuple):
    at: int
    message_id: int
    text: str | None  # None for a deletion
    reply_to: int | None = None


def call(coin, side, stop, target):
    """`stop` and `target` are distances from 100."""
    direction = "LONG" if side > 0 else "SHORT"
    return f"#{coin}/USDT {direction}\nEntry 99.5 - 100.5\nTP {100 + side * target:g}\nSL {100 - side * stop:g}"


class Story:
    """What one channel posts, and what the prices do. A minute has either posts or a spike."""

    def __init__(self, seed, with_reposts=False):
        self.dice, self.with_reposts = random.Random(seed), with_reposts
        self.spikes, self.said, self._calls = {}, [], {}
        for minute in range(MINUTES):
            if minute > 1 and self.dice.random() < 0.15:
                self.spikes[minute] = (self.dice.choice(COINS), self.dice.choice([94, 97, 103, 106]))
            else:
                for second in sorted(self.dice.sample(range(5, 55), self.dice.randint(1, 2))):
                    self.said.append(self._next(START + 60 * minute + second))

    def series(self, coin):
        def candle(minute):
            spiked, price = self.spikes.get(minute - START // 60, (None, 100))
            return (100, max(price, 100.1), min(price, 99.9), 100, 10) if spiked == coin else steady()(minute)

        return candle

    def _next(self, at):
        dice, number = self.dice, len(self.said) + 1
        kind = dice.choice(
            ["call"] * 3 + ["edit"] * 3 + ["reply"] * 3 + ["order", "order", "reword", "delete", "repost"]
        )
        if kind == "call" or not self._calls:
            self._calls[number] = (dice.choice(COINS), dice.choice([1, 1, -1]), dice.randint(2, 5), 2 + number / 4)
            return Said(at, number, call(*self._calls[number]))
        signal, earlier = dice.choice(list(self._calls)), dice.choice(self.said)
        coin, side, stop, target = self._calls[signal]
        if kind == "edit":
            return Said(at, signal, dice.choice([
                *(call(coin, side, distance, target) for distance in (1.5, stop, 7)),
                call(coin, -side, stop, target),
                call(dice.choice(COINS), side, stop, target),
                call(coin, side, stop, target) + dice.choice(["\nClose the trade now", "\nUPDATE: move SL to entry"]),
                "Sorry, wrong chat",
            ]))  # fmt: skip
        if kind == "delete":
            return Said(at, earlier.message_id, None)
        if kind == "reword" and earlier.text:
            return earlier._replace(at=at, text=f"{earlier.text} 🔥")
        if kind == "repost" and self.with_reposts:
            return Said(at, number, call(coin, side, stop, target))
        if kind == "order":
            side_word = dice.choice(["", " long", " short"])
            texts = [f"Close #{coin}{side_word}", f"Cancel #{coin}", f"#{coin} move SL to entry", "Close all longs"]
            return Said(at, number, dice.choice(texts))
        texts = [
            "Cancel",
            "Close the trade now",
            "Move SL to entry",
            f"Move SL to {100 - side * 1.2:g}",
            "Looking good",
        ]
        return Said(at, number, dice.choice([*texts, "Closing my short here", f"Close #{coin}"]), earlier.message_id)


class Run:
    """A home whose stages are called in turn, which is many times quicker than a tick's threads."""

    def __init__(self, job, db, clock):
        home = Home(job.home)
        tick = Tick(home, load_settings(home.env_file, {}), Journal(home, show=str), 0, math.inf, lambda rows: None)
        self.job, self.db, self.clock, self._stages = job, db, clock, [Read(tick), Decide(tick), Watch(tick)]

    def post(self, said):
        self.db.execute(
            """INSERT INTO posts (channel, message_id, text, reply_to, deleted, published_at)
               VALUES ('c', ?, ?, ?, ?, ?)""",
            [said.message_id, said.text, said.reply_to, said.text is None, iso(said.at)],
        )

    def tick(self):
        for _ in range(500):
            due = [stage for stage in self._stages if stage.is_due(self.db, self.clock.now())]
            if not due:
                return check_events(self.db)
            due[0].run(self.db)
        raise AssertionError("the tick does not end")

    def state(self):
        rows = self.db.execute(
            """SELECT key, blocked, symbol, direction, stoploss, current_stop,
                      (SELECT symbol || direction || stoploss FROM history WHERE key = verdicts.key AND scored)
               FROM verdicts"""
        )
        return {key: state for key, *state in rows}


def check_events(db):
    """A bot that reads only `events` knows what can be entered, and each key's stop."""
    entered, first_trades, stops = {}, {}, {}
    log = "SELECT key, event_log.action, stop, symbol, direction FROM event_log JOIN history USING (key)"
    for key, action, stop, *trade in db.execute(f"{log} WHERE history.seq = verdict ORDER BY event_log.seq"):
        side = 1 if trade[1] == "long" else -1
        assert (stop is not None) == (action in ("follow", "move_stop"))
        if action == "follow":
            assert key not in entered, "it was sent twice"
            entered[key] = stop
            if first_trades.setdefault(key, trade) == trade:
                assert key not in stops or side * (stop - stops[key]) <= 0, "a tighter stop came with no move_stop"
                stops[key] = stop
        elif action == "withdraw":
            entered.pop(key, None)
        elif action == "move_stop" and key in first_trades:
            assert trade == first_trades[key]
            assert side * (stop - stops[key]) > 0
            stops[key] = stop
    assert dict(map(tuple, db.execute("SELECT key, current_stop FROM actionable"))) == entered
    for key, (symbol, direction) in first_trades.items():
        newest = "SELECT current_stop FROM history WHERE (key, symbol, direction) = (?, ?, ?) ORDER BY seq DESC"
        (current,) = db.execute(newest, [key, symbol, direction]).fetchone()
        assert (stops[key] - current) * (1 if direction == "long" else -1) >= 0, "bots were not told of this stop"
    assert not db.execute("SELECT key FROM history GROUP BY key HAVING sum(scored) > 1").fetchall()


@pytest.fixture
def new_run(clock, tmp_path, exchange, new_home):
    @contextmanager
    def new_run(name, story):
        clock.stop()
        clock.set(START)
        for coin in COINS:
            exchange.list(f"{coin}USDT", story.series(coin))
        exchange.forget_requests()
        job = Job(tmp_path / name, exchange.url)
        shutil.copytree(new_home, job.home, dirs_exist_ok=True)
        job.set(VETO_SOURCES="binance")
        with open_database(Home(job.home)) as db:
            db.execute("PRAGMA synchronous = OFF")
            yield Run(job, db, clock)

    return new_run


def live(run, story, between=lambda: None):
    """Each post comes when it was posted, and a tick runs then and in every minute."""
    moments = [(said.at, said) for said in story.said] + [(START + 60 * n + 58, None) for n in range(MINUTES + 1)]
    for at, said in sorted(moments):
        run.clock.set(at)
        if said:
            run.post(said)
        between()
        run.tick()


@pytest.mark.parametrize("seed", SEEDS)
def test_order_grouping_retries_and_second_readings_change_no_final_state(new_run, seed):
    story = Story(seed)
    with new_run("live", story) as run:
        live(run, story)
        expected = run.state()
        assert expected
        run.db.execute("UPDATE posts SET reading = NULL")
        run.tick()
        assert run.state() == expected
        run.db.execute("UPDATE inbox SET status = 'pending'")
        run.tick()
        assert run.state() == expected

    with new_run("shuffled", story) as run:
        run.clock.set(START + 60 * MINUTES + 58)
        waiting = list(story.said)
        while waiting:  # the versions of one message stay in their order, which is what tells an edit from its post
            chosen = story.dice.choice(waiting).message_id
            run.post(waiting.pop([said.message_id for said in waiting].index(chosen)))
            if story.dice.random() < 0.3:
                run.tick()
        run.tick()
        assert run.state() == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_events_tell_bots_everything_whatever_the_user_writes(new_run, seed):
    story = Story(seed, with_reposts=True)
    dice = story.dice
    writes = [
        "UPDATE inbox SET status = 'pending' WHERE id = :id",
        "UPDATE inbox SET stoploss = stoploss + :by WHERE id = :id",
        "UPDATE inbox SET stoploss = 'oops' WHERE id = :id",
        "UPDATE inbox SET symbol = 'BBB' WHERE id = :id",
        "DELETE FROM inbox WHERE id = :id",
        """REPLACE INTO inbox (channel, message_id, symbol, direction, targets, stoploss)
           VALUES ('c', :id, 'AAA', 'long', 104, 96 + :by)""",
        "REPLACE INTO channels (name, trade) VALUES ('c', :by > -0.5)",
        "REPLACE INTO channels (name, min_momentum_pct) VALUES ('c', :by)",
    ]
    with new_run("home", story) as run:

        def write():
            row_id = dice.randint(1, 5)
            if dice.random() < 0.5:
                run.db.execute(dice.choice(writes), {"id": row_id, "by": dice.choice([-1, -0.3, 0.3, 1])})
            elif dice.random() < 0.2:
                words = dice.choice([["cancel", row_id], ["cancel", row_id, "--close"], ["pause"], ["resume"]])
                run.job.run(*words, status=None)

        live(run, story, write)
        assert run.db.execute("SELECT count(*) FROM event_log").fetchone()[0]
