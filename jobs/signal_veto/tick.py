"""The cron job: a short loop over the stages."""

import math
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.outputs import destinations
from signal_veto.settings import Settings
from signal_veto.stages import stage
from signal_veto.stages.alarm import Alarm
from signal_veto.stages.bot import Bot
from signal_veto.stages.decide import Decide
from signal_veto.stages.deliver import Deliver
from signal_veto.stages.dump import Dump
from signal_veto.stages.feed import Feed
from signal_veto.stages.read import Read
from signal_veto.stages.replay import Replay
from signal_veto.stages.review import Review
from signal_veto.stages.second_reading import SecondReading
from signal_veto.stages.stage import Hung, Runner, Stage, Tick
from signal_veto.stages.watch import Watch
from signal_veto.store.database import Database, DatabaseFailure, open_database

WORK_SECONDS = 55
POLL_SECONDS = 0.02  # how soon another program's write is noticed
CLOCK_SECONDS = 0.25  # and work that only time has made due


def pipeline(tick: Tick) -> list[Stage]:
    return [
        Feed(tick),  # Telegram -> posts
        Read(tick),  # posts -> inbox and follow-ups; users' own writes -> events
        SecondReading(tick),  # posts that the reader refused -> the model's reading
        Decide(tick),  # inbox -> verdicts
        Watch(tick),  # prices -> what is still actionable
        Bot(tick),  # the bot's notes -> events
        Alarm(tick),  # what is broken -> events, and the heartbeat
        *(Deliver(tick, destination) for destination in destinations(tick.settings)),  # events -> webhook, phone
        Replay(tick),  # candles -> outcomes
        Review(tick),  # verdicts -> the model's audit
        Dump(tick),  # verdicts -> files
    ]


def run_tick(
    home: Home,
    settings: Settings,
    journal: Journal,
    *,
    drain: bool = False,
    listen: float = 0,
    progress: Callable[[int], None] = lambda rows: None,
) -> None:
    start = time.monotonic()
    work_until = math.inf if drain else start + max(WORK_SECONDS, listen)
    tick = Tick(home, settings, journal, start + listen, work_until, progress)
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # a tick suspended by Ctrl-Z would keep its locks
    try:
        with open_database(home) as db:
            _run(tick, db)
    except DatabaseFailure as failure:
        journal.database_failed(failure.kind, f"{failure}. The next tick tries again")
    except Hung:
        pass  # it is in the journal
    finally:
        signal.alarm(0)


def _run(tick: Tick, db: Database) -> None:
    finished = threading.Event()
    with ExitStack() as stack:
        runners = [stack.enter_context(closing(Runner(stage, finished.set))) for stage in pipeline(tick)]
        for runner in runners if tick.is_listening() else ():
            runner.stage.warm_up(db)
        next_beat = 0.0
        try:
            while True:
                if time.monotonic() >= next_beat:
                    next_beat = time.monotonic() + 10
                    _beat(tick.home)
                finished.clear()
                version = _data_version(db)
                busy = [runner.poll(db, _may_start(tick, runner, runners)) for runner in runners]
                if not (any(busy) or tick.is_listening()):
                    return
                for _ in range(int(CLOCK_SECONDS / POLL_SECONDS)):
                    if finished.wait(POLL_SECONDS) or _data_version(db) != version:
                        break
        except KeyboardInterrupt:
            for runner in runners:
                runner.abandon(db)
            raise


def _may_start(tick: Tick, runner: Runner, runners: list[Runner]) -> bool:
    """A tick starts no new work after its time is up, unless another stage's slow run keeps it alive anyway.

    BusyBox's cron starts no further tick while this one lives, so new signals would wait for that slow run.
    """
    is_kept_alive = any(other.started_at < tick.work_until for other in runners if other is not runner)
    return time.monotonic() < tick.work_until or is_kept_alive


def _beat(home: Home) -> None:
    signal.alarm(stage.HANG_SECONDS + 60)  # the OS ends a tick in which even this loop hangs
    with suppress(OSError):  # `status` then reports a dead job, which is near the truth
        home.heartbeat.touch()


def _data_version(db: Database) -> int:
    """It changes when another connection commits."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])
