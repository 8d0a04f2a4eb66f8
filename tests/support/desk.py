"""A home, an exchange and a running freqtrade, which many tests can share by each taking coins of their own."""

from contextlib import contextmanager
from itertools import count

from support.bot import Bot
from support.exchange import Exchange, steady
from support.futures import COINS, SPECIAL, Futures
from support.futures_account import Account
from support.job import LONG, Job
from support.provided import provided

ZONE = {"entry_from": 99, "entry_to": 99.5}  # a LONG with it has to rest


class Desk:
    """The job's candles stay at 100, so only the bot sees a price move, as between two of the job's checks."""

    def __init__(self, job, futures, bot):
        self.job, self.futures, self.bot = job, futures, bot
        self._coins, self.reply_ids = iter(COINS), count()

    def signal(self, levels=LONG, price=100, coin=None, **columns):
        """Insert one, to be decided at the next tick. Its key is whales:COIN, unless it has another message_id."""
        coin = coin or self.coin()
        if coin in self.futures.prices:
            self.futures.move(coin, price)
        row = {"channel": "whales", "message_id": coin} | levels | {"symbol": coin} | columns
        return Handle(self, coin, f"{row['channel']}:{row['message_id']}", self.job.insert_all([row]))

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
        for row_id in self.job.values("SELECT id FROM verdicts WHERE blocked IS NOT 'closed'"):
            self.job.run("cancel", row_id, "--close")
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

    def notes(self, kind):
        return self.desk.bot.notes(self.key, kind)

    @property
    def refusal(self):
        """Why it was not entered, as the phone is told."""
        reasons = [note.reason for note in self.notes("not_entered")]
        assert len(reasons) <= 1
        return "".join(reasons)

    @property
    def exits(self):
        return [(note.reason, round(note.share, 3)) for note in self.notes("exited")]

    @property
    def held(self):
        """This and the next two are as a live account has them."""
        return self.desk.futures.position(self.coin)

    @property
    def stops(self):
        return [float(stop["triggerPrice"]) for stop in self.desk.futures.open_stops(self.coin)]

    @property
    def entry_orders(self):
        return [order for order in self.desk.futures.orders_of(self.coin) if not order["reduceOnly"]]

    def fail(self, request, *faults):
        self.desk.futures.faults[request, self.coin] += faults

    def move(self, price):
        self.desk.futures.move(self.coin, price)

    def edit(self, **columns):
        changes = ", ".join(f"{name} = ?" for name in columns)
        self.desk.job.sql(f"UPDATE inbox SET {changes} WHERE id = ?", *columns.values(), self.id)

    def reply(self, text):
        self.desk.job.post(f"reply {next(self.desk.reply_ids)}", text, reply_to=self.key.partition(":")[2])


@contextmanager
def open_desk(folder, live=False, start=True, **config):
    """The daily limit is out of the way, since tests that share a bot add up their losses."""
    program = provided("FREQTRADE")
    with Exchange(rate_limited=False) as exchange, Account() if live else Futures() as futures:
        for coin in (*COINS, *SPECIAL, "SPOTONLY"):
            exchange.list(f"{coin}USDT", steady())
        exchange.list("PEPEUSDT", steady(0.1))
        job = Job(folder / "the home #1?", exchange.url)
        config = {"signal_veto": {"max_daily_loss_pct": 100}} | config
        bot = Bot(program, job, futures, folder / "my bot 100%?", **config)
        if live:
            bot.go_live()
        try:
            if start:
                bot.start()
            yield Desk(job, futures, bot)
        finally:
            bot.kill()
            job.stop_all()
