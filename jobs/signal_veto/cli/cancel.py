"""`cancel`."""

import time
from argparse import ArgumentParser, Namespace

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.options import row_id
from signal_veto.cli.output import say
from signal_veto.domain.follow_ups import FollowUp
from signal_veto.errors import Failure
from signal_veto.store import inbox, life
from signal_veto.store.database import open_database, transaction


def cancel_options(parser: ArgumentParser) -> None:
    parser.add_argument("id", type=row_id, metavar="ID", help="the signal's id, as `status` shows it")
    parser.add_argument("--close", action="store_true", help="also tell bots to leave the trade, if they are in it")


def cancel(args: Namespace) -> int:
    home, _ = home_and_settings(args)
    with open_database(home) as db, transaction(db):
        signal_id = inbox.signal_id_of(db, args.id)
        if signal_id is None:
            raise Failure(f"there is no row with id {args.id}")
        life.follow_up(db, signal_id, FollowUp(time.time(), "close" if args.close else "cancel"))
    if args.close:
        say(f"Signal {args.id} is closed. It cannot be entered, and bots are told to leave its trade.")
    else:
        say(f"Signal {args.id} is cancelled, so it cannot be entered. A trade that is already open goes on.")
        say(f"To end that too: {home.command(f'cancel {args.id} --close')}")
    return 0
