"""A new user who follows docs/guide.md, with every outside service on loopback.

Each command of the guide is typed into a shell, and must print what the guide shows. The guide's `text` blocks are
messages that must reach the phone.
"""

import math
import os
import random
import re
import subprocess
import time
from contextlib import ExitStack
from itertools import accumulate
from operator import mul

from support.docs import assert_shows, blocks
from support.exchange import Exchange
from support.job import PROGRAM, ROOT, Job, wait_for
from support.notes import PretendBot
from support.phones import Inbox
from support.server import Receiver
from support.telegram import Telegram

GUIDE = ROOT / "docs/guide.md"
PRICE = 140  # of SOL, from now on
HIGHER = 141.2  # when the channel closes its trade
_DAYS = 30


class NotedTrade:
    """In freqtrade's place, it leaves the notes that the bot would."""

    def __init__(self, job):
        self._job = job

    def enter(self, key):
        self._bot, self._key = PretendBot(self._job), key
        self._bot.beat()
        self._bot.enter(key, pair="SOL/USDT", price=PRICE, amount=33.333, stop=137)

    def leave(self):
        exit_ = {"reason": "closed", "price": HIGHER, "amount": 33.333, "share": 1, "result": 35.31, "total": 35.31}
        self._bot.note("exited", self._key, pair="SOL/USDT", **exit_)
        self._bot.beat()


def follow_the_guide(user, crontab, make_bot=NotedTrade, programs=PROGRAM.parent):
    """`user` is the home directory, and `programs` the folder of signal-veto. Return the phone's messages."""
    with ExitStack() as servers:
        exchange, telegram, phone, monitor = (
            servers.enter_context(server()) for server in (Exchange, Telegram, Inbox, Receiver)
        )
        job = Job(user / "veto", exchange.url)  # so that no default host is ever called
        job.set(VETO_MODEL="")
        telegram.seed(job.home)
        whales = _channel_with_a_past(telegram, exchange)
        own_values = {"tgram://BOT_TOKEN/CHAT_ID": phone.notify_url, "MONITOR_URL": monitor.url}
        trader = _Trader(user, crontab, programs, phone, own_values)

        trader.type_as_far_as("signal-veto login", answers=telegram.answers())
        trader.type_as_far_as("signal-veto doctor --test-message")
        whales.post("#BTC long\nEntry 91800-92100\nTP 93000 94000\nSL 90700")
        trader.wait_for_message("WATCHING")

        trader.type_as_far_as("signal-veto freqtrade")
        call = whales.post("#SOL long 10x\nEntry 139.5-140.5\nTP 142 144 146\nSL 137")
        trader.wait_for_message("FOLLOW")
        bot = make_bot(job)
        bot.enter(f"whales:{call}")
        trader.wait_for_message("ENTERED")
        whales.post("Take half off here", reply_to=call)
        trader.wait_for_message("CHECK")
        whales.post("Close it now", reply_to=call)
        trader.wait_for_message("CLOSE")
        bot.leave()
        trader.wait_for_message("EXITED")

        trader.type_as_far_as("signal-veto resume")
        assert trader.steps == []
    messages = "\n\n".join(phone.texts).replace(str(user), "/home/me")
    assert_shows("".join(blocks(GUIDE, "text")), messages)
    return messages


class _Trader:
    def __init__(self, user, crontab, programs, phone, own_values):
        self._user, self._crontab, self._phone, self._own_values = user, crontab, phone, own_values
        self._folder = user
        self._env = {"HOME": str(user), "PATH": f"{crontab.parent}:{programs}:{os.environ['PATH']}"}
        self.steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(GUIDE, "console")), re.MULTILINE)

    def type_as_far_as(self, last, answers=""):
        command = ""
        while not command.startswith(last):
            command, shown = self.steps.pop(0)
            for placeholder, value in self._own_values.items():
                command = command.replace(placeholder, value)
            if command.startswith("cd "):
                self._folder = self._shell(f"{command}; pwd").strip()
            else:
                assert_shows(shown, self._shell(command, answers).replace(str(self._user), "/home/me"))

    def wait_for_message(self, title):
        """Run what cron would, though not for a whole minute at a time."""
        tick = self._crontab.read_text().splitlines()[0].split(maxsplit=5)[5].replace("--listen 62", "")

        def comes_with_a_tick():
            self._shell(tick)
            return re.search(rf"^{title}\b", "\n".join(self._phone.texts), re.MULTILINE)

        wait_for(comes_with_a_tick, seconds=120)

    def _shell(self, command, typed=""):
        options = {"cwd": self._folder, "env": self._env, "input": typed, "capture_output": True, "text": True}
        done = subprocess.run(["bash", "-ec", command], **options)
        print(f"$ {command}\n{done.stdout}{done.stderr}")
        assert done.returncode == 0, command
        return done.stdout


def _channel_with_a_past(telegram, exchange):
    """Its calls on SOL are coin tosses, on a random walk, and one of them lacks a stop."""
    chance, now = random.Random(2), int(time.time() // 60)
    walk = list(accumulate((math.exp(chance.gauss(0, 0.001)) for _ in range((_DAYS + 2) * 1440)), mul, initial=PRICE))

    def close(minute):
        return walk[min(max(now - minute, 0), len(walk) - 1)]

    def candle(minute):
        ends = close(minute - 1), close(minute)
        return ends[0], max(ends) * 1.0003, min(ends) * 0.9997, ends[1], 10

    exchange.list("SOLUSDT", candle)
    exchange.list("BTCUSDT", lambda minute: (92000, 92050, 91950, 92000, 10))
    whales = telegram.channel("Whale Signals", "whales")
    for number, minute in enumerate(range(now - _DAYS * 1440, now - 1440, 700)):
        side = chance.choice((1, -1))
        *targets, stop = (f"{close(minute - 1) * (1 + side * percent / 100):.2f}" for percent in (1, 2, 3, -2))
        text = f"#SOL {'long' if side > 0 else 'short'}\nTP {' '.join(targets)}"
        whales.post(text if number == 50 else f"{text}\nSL {stop}", at=minute * 60)
    return whales
