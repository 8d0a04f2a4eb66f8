"""`freqtrade`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.output import heading, say
from signal_veto.errors import Failure
from signal_veto.freqtrade.folder import TESTED_VERSION, reads, write_config, write_strategy
from signal_veto.store.database import open_database


def freqtrade_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the bot's user-data folder, which is made if need be")


def freqtrade(args: Namespace) -> int:
    home, _ = home_and_settings(args)
    folder = args.folder.expanduser().resolve()
    config, venv = folder / "config.json", folder / ".venv"
    with open_database(home):  # so that the views are there when the bot starts
        edited = write_strategy(folder)
    if edited:
        say(f"Kept the strategy in {folder / 'strategies'}, since you edited {', '.join(p.name for p in edited)}.")
        say("For this version's strategy, move what you edited away and run this again.")
    else:
        say(f"Wrote the strategy to {folder / 'strategies'}.")
    if write_config(folder, home.database):
        say(f"Wrote {config}. It is a dry run on Binance futures, so it needs no keys and places no real order.")
    elif reads(folder, home.database):
        say(f"Kept your {config}.")
    else:
        raise Failure(
            f"{config} was kept, but it does not name {home.database}, so its bot would not trade this home. "
            "Choose another folder, or move that file away and run this again"
        )
    heading("Install freqtrade, once:")
    _command("python3", "-m", "venv", venv)
    _command(venv / "bin/pip", "install", f"freqtrade=={TESTED_VERSION}")
    heading("Start the bot:")
    _command(venv / "bin/freqtrade", "trade", "--userdir", folder, "-c", config)
    heading("Have signals decided at once, not at the next minute:")
    say(f"  {home.command('install --listen')}")
    return 0


def _command(*words: str | Path) -> None:
    say(f"  {shlex.join(map(str, words))}")
