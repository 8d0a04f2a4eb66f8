"""`cancel`, `pause` and `resume`: the trader's own orders."""

import time
from argparse import ArgumentParser, Namespace

from signal_veto.cli.context import home_and_settings, row_id
from signal_veto.cli.output import say
from signal_veto.domain.life import FollowUp
from signal_veto.domain.text import counted
from signal_veto.errors import Failure
from signal_veto.store import channels, life, signals
from signal_veto.store.database import open_database, transaction


def cancel_options(parser: ArgumentParser) -> None:
    parser.add_argument("id", type=row_id, metavar="ID", help="the signal's id, as `status` shows it")
    parser.add_argument("--close", action="store_true", help="also tell bots to leave the trade, if they are in it")


def cancel(args: Namespace) -> int:
    home, _ = home_and_settings(args)
    with open_database(home) as db, transaction(db):
        signal_id = signals.id_of_row(db, args.id)
        if signal_id is None:
            raise Failure(f"there is no row with id {args.id}")
        life.follow_up(db, signal_id, FollowUp(time.time(), "close" if args.close else "cancel"))
    if args.close:
        say(f"Signal {args.id} is closed. It cannot be entered, and bots are told to leave its trade.")
    else:
        say(f"Signal {args.id} is cancelled, so it cannot be entered. A trade that is already open goes on.")
        say(f"To end that too: {home.command(f'cancel {args.id} --close')}")
    return 0


def pause_options(parser: ArgumentParser) -> None:
    parser.add_argument("--close", action="store_true", help="also tell bots to leave every trade")


def pause(args: Namespace) -> int:
    home, _ = home_and_settings(args)
    with open_database(home) as db, transaction(db):
        now = time.time()
        channels.pause(db, now)
        blocked = life.block_as_paused(db, now)
        closed = signals.sent_and_open(db, now) if args.close else []
        for signal_id in closed:
            life.follow_up(db, signal_id, FollowUp(now, "close"))
    say(f"Paused. {counted(blocked, 'follow')} can no longer be entered, and new ones are blocked too.")
    if args.close:
        say(f"Bots are told to leave the trades of {counted(len(closed), 'signal')}, if they are in them.")
    else:
        say(f"Open trades go on, and still obey their channels. To end them: {home.command('pause --close')}")
    say(f"To go on: {home.command('resume')}")
    return 0


def resume(args: Namespace) -> int:
    home, _ = home_and_settings(args)
    with open_database(home) as db, transaction(db):
        was_paused = channels.paused_since(db) is not None
        channels.resume(db)
    say(
        "Resumed. New follows can be entered, and those that the pause blocked stay blocked."
        if was_paused
        else "It was not paused."
    )
    return 0
