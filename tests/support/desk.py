"""A home, an exchange and a running freqtrade, which many tests can share by each taking coins of their own."""

from contextlib import contextmanager

from support.bot import Bot
from support.exchange import Exchange, steady
from support.futures import COINS, SPECIAL, Futures
from support.job import LONG, Job
from support.provided import provided

ZONE = {"entry_from": 99, "entry_to": 99.5}  # a LONG with it has to rest


class Desk:
    """The job's candles stay at 100, so only the bot sees a price move, as between two of the job's checks."""

    def __init__(self, job, futures, bot):
        self.job, self.futures, self.bot = job, futures, bot
        self._coins = iter(COINS)

    def signal(self, levels=LONG, price=100, coin=None, **columns):
        """Insert one, to be decided at the next tick. Its key is whales:COIN, unless it has another message_id."""
        coin = coin or self.coin()
        self.futures.prices[coin] = price
        row = {"channel": "whales", "message_id": coin, "leverage": 10} | levels | {"symbol": coin} | columns
        return Handle(self, coin, f"whales:{row['message_id']}", self.job.insert_all([row]))

    def coin(self):
        return next(self._coins)

    def tick(self, exits="even", move_stop="trail"):
        self.job.set(VETO_EXITS=exits, VETO_MOVE_STOP=move_stop)
        self.job.run("tick")

    def wait(self, condition):
        return self.bot.wait(condition)

    def enter(self, *signals, **plan):
        """Decide them, and wait until each has an order, and a stop if that has filled."""
        self.tick(**plan)
        self.wait(lambda: all(signal.orders for signal in signals))
        self.bot.loops(1)

    def wallet(self):
        return 10_000 + self.bot.sql("SELECT total(realized_profit) AS sum FROM trades")[0]["sum"]

    def clear(self):
        """Leave nothing open or actionable for the next test."""
        self.job.sql(
            """INSERT INTO posts (channel, message_id, reply_to, text)
               SELECT channel, 'end ' || id, message_id, 'Close the trade now' FROM verdicts
               WHERE blocked IS NOT 'closed'"""
        )
        self.job.run("tick")
        self.wait(lambda: not self.bot.sql("SELECT 1 FROM trades WHERE is_open"))


class Handle:
    """One signal, and what the bot has made of it."""

    def __init__(self, desk, coin, key, row_id):
        self.desk, self.coin, self.key, self.id = desk, coin, key, row_id

    @property
    def trade(self):
        return self.desk.bot.trade(self.key)

    @property
    def orders(self):
        return self.desk.bot.orders(self.key)

    @property
    def prices(self):
        """Of each fill."""
        return [price for price, _ in self.desk.bot.fills(self.key)]

    @property
    def shares(self):
        """Of each exit."""
        (_, entered), *exits = self.desk.bot.fills(self.key)
        return [round(amount / entered, 3) for _, amount in exits]

    @property
    def ending(self):
        trade = self.trade
        return trade["exit_reason"] if trade and not trade["is_open"] else None

    def said(self, text=""):
        return self.desk.bot.log("SignalVeto", repr(self.key), text)

    def move(self, price):
        self.desk.futures.prices[self.coin] = price

    def edit(self, **columns):
        changes = ", ".join(f"{name} = ?" for name in columns)
        self.desk.job.sql(f"UPDATE inbox SET {changes} WHERE id = ?", *columns.values(), self.id)

    def reply(self, text):
        self.desk.job.post(f"{self.coin} {text}", text, reply_to=self.key.partition(":")[2])


@contextmanager
def open_desk(folder, futures_class=Futures, **config):
    program = provided("FREQTRADE")
    with Exchange(rate_limited=False) as exchange, futures_class() as futures:
        for coin in (*COINS, *SPECIAL, "SPOTONLY"):
            exchange.list(f"{coin}USDT", steady())
        job = Job(folder / "the home #1?", exchange.url)
        with Bot(program, job, futures, folder / "my bot 100%?", rate_limited=False, **config) as bot:
            yield Desk(job, futures, bot)
