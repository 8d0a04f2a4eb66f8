"""`init`, `install` and `uninstall`."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from signal_veto import crontab
from signal_veto.cli.context import save_secret
from signal_veto.cli.output import say
from signal_veto.domain.outage import Outage
from signal_veto.errors import UsageError
from signal_veto.home import Home
from signal_veto.outputs.phone import phones
from signal_veto.settings import Settings, hidden_from_cron, load_settings
from signal_veto.store.database import open_database


def init(args: Namespace) -> int:
    home = Home.named(args.home)
    _make(home)
    say(f"To have cron run it every minute: {home.command('install')}")
    return 0


def install_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--listen",
        action=BooleanOptionalAction,
        help="decide new signals at once, not at the next minute (default: as the home does now)",
    )
    parser.add_argument(
        "--notify", action="append", metavar="URL", help="save this Apprise URL as VETO_NOTIFY; repeat it for several"
    )
    parser.add_argument("--print", action="store_true", help="only print the line, for another scheduler")


def install(args: Namespace) -> int:
    home = Home.named(args.home)
    if args.print:  # for another scheduler, so there may be no crontab to ask
        print(*crontab.lines_for(home, bool(args.listen)), sep="\n")
        return 0
    notify = _checked_urls(args.notify) if args.notify else None
    _make(home)
    if notify:
        _save_notify(home, notify)
    if hidden := hidden_from_cron(home.env_file, os.environ):
        raise UsageError(
            f"nothing was installed, since cron will not see {', '.join(hidden)} as set in this shell. "
            f"Write the same in {home.env_file}, or run `unset {' '.join(hidden)}`"
        )
    listen = crontab.listens(crontab.installed(home)) if args.listen is None else args.listen
    lines = crontab.lines_for(home, listen)
    state = "now has" if crontab.set_lines(home, lines) else "already has"
    say(f"Your crontab {state} {'these lines, which take turns' if listen else 'this line'}:")
    for line in lines:
        say(f"  {line}", "bold")
    if crontab.daemon_is_missing():
        say("No cron daemon is running, so it will not fire. Start one: sudo service cron start", "yellow")
    say(f"In a minute, check it with: {home.command('doctor --test-message' if notify else 'doctor')}")
    return 0


def uninstall(args: Namespace) -> int:
    home = Home.named(args.home)  # it may be deleted already, and its line still there
    if crontab.set_lines(home, []):
        say(f"Removed the crontab line for {home.folder}. Its files are untouched.")
    else:
        say(f"Your crontab has no line for {home.folder}.")
    return 0


def _checked_urls(given: list[str]) -> str:
    urls = " ".join(" ".join(given).split())
    found = phones(Settings.model_validate({"VETO_NOTIFY": urls}))
    if not found:
        raise UsageError("nothing was installed, since --notify is empty")
    for phone in found:
        try:
            phone.check()
        except Outage as outage:
            raise UsageError(f"nothing was installed, since {phone.label} {outage}") from None
    return urls


def _save_notify(home: Home, urls: str) -> None:
    before = " ".join(load_settings(home.env_file, {}).notify)
    save_secret(home, "VETO_NOTIFY", urls)
    say(
        f"VETO_NOTIFY is saved in {home.env_file}"
        + (", in place of what it held." if before not in ("", urls) else ".")
    )


def _make(home: Home) -> None:
    load_settings(home.env_file, os.environ)
    with open_database(home.create()):
        say(f"The inbox is {home.database}, and the settings are in {home.env_file}")
