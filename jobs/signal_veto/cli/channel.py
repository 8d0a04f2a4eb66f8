"""`channel`: list the channels, or set one up."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.output import say, table
from signal_veto.domain.channel import Channel
from signal_veto.domain.text import counted, did_you_mean, plain
from signal_veto.errors import Failure, UsageError
from signal_veto.settings import read_percent
from signal_veto.store import channels, inbox, life, posts
from signal_veto.store.channels import Channels
from signal_veto.store.database import open_database, transaction


def channel_options(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", type=str.strip, metavar="NAME", help="without one, all are listed")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--trade", action="store_true", default=SUPPRESS, help="let its follows reach bots")
    mode.add_argument(
        "--watch-only",
        action="store_false",
        dest="trade",
        default=SUPPRESS,
        help="judge and score it, but trade nothing",
    )
    for option, lowest, highest, meaning in (
        ("--min-avg-range-pct", 0, 100, "skip its SHORTs below this average range"),
        ("--min-momentum-pct", -100, 100, "skip its LONGs below this momentum"),
        ("--default-stop-pct", 0.01, 80, "put a missing stop this far from the entry"),
        ("--default-target-pct", 0.01, 80, "put a missing target this far from the entry"),
    ):
        parser.add_argument(
            option,
            type=_percent(lowest, highest),
            default=SUPPRESS,
            metavar="PERCENT",
            help=f"{meaning}; `none` clears it",
        )


def channel(args: Namespace) -> int:
    home, _ = home_and_settings(args)
    changes = {name: value for name, value in vars(args).items() if name in Channel._fields[1:]}
    if changes and not args.name:
        raise UsageError("name the channel to change")
    again = 0
    with open_database(home) as db:
        counts = channels.signal_counts(db)
        hint = did_you_mean(args.name or "", counts)
        if args.name and args.name not in counts and not changes:
            raise Failure(f"there is no channel named {args.name}.{hint}")
        if changes:
            with transaction(db):
                channels.save(db, Channels(db)[args.name]._replace(**changes))
                life.announce(db)
                if changes.get("default_stop_pct") or changes.get("default_target_pct"):
                    again = posts.read_incomplete_again(db, args.name) + inbox.judge_incomplete_again(db, args.name)
        settings = Channels(db)
    if not (counts or changes):
        say("There are no channels yet. One appears with its first post or signal.")
        return 0
    table(
        (_cells(settings[name], counts.get(name, 0)) for name in ([args.name] if args.name else sorted(counts))),
        ("channel", "mode", "signals", "min range", "min momentum", "default stop", "default target"),
        numeric_from=2,
    )
    if changes and args.name not in counts:
        say(
            f"Nothing has come from {args.name} yet, so this applies to what comes under just that name.{hint}",
            "yellow",
        )
    if again:
        say(f"The next tick looks again at its {counted(again, 'call')} that lacked a stop or a target.")
    return 0


def _cells(channel: Channel, signals: int) -> list[str]:
    percents = ("-" if value is None else f"{plain(value)}%" for value in channel[2:6])
    return [channel.name, "trade" if channel.trade else "watch-only", f"{signals:,}", *percents]


def _percent(lowest: float, highest: float) -> Callable[[str], float | None]:
    def percent(text: str) -> float | None:
        if text.lower() == "none":
            return None
        if not lowest <= (value := float(read_percent(text))) <= highest:
            raise ArgumentTypeError(f"write a percentage from {lowest} to {highest}, or none")
        return value

    return percent
