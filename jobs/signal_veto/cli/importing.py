"""`import`."""

import sqlite3
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.output import progress_bar, say
from signal_veto.domain.text import clip, counted
from signal_veto.errors import Failure, UsageError
from signal_veto.importing.dates import read_zone
from signal_veto.importing.entries import Entries, Options
from signal_veto.importing.files import read_records
from signal_veto.importing.html_export import pages_in
from signal_veto.importing.importer import Importer
from signal_veto.importing.rows import summary
from signal_veto.store.database import Database, open_database


def import_files_options(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="CSV, JSON, JSON Lines, or a Telegram export's folder")
    parser.add_argument("--channel", help="the source's name (default: what the file says, else `import`)")
    parser.add_argument("--timezone", metavar="ZONE", help="for times without one: UTC, +05:00, Europe/Berlin")
    parser.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read dates such as 03/04/2026")
    parser.add_argument("--sender", action="append", default=[], help="in a group's export, a member whose posts count")
    parser.add_argument("--dry-run", action="store_true", help="show what would be read, and add nothing")
    parser.add_argument("--review", action="store_true", help="have the model review old signals too")


def import_files(args: Namespace) -> int:
    home, settings = home_and_settings(args)
    try:
        zone = read_zone(args.timezone) if args.timezone else None
    except ValueError as error:
        raise UsageError(f"--timezone: {error}") from None
    channel = (args.channel or "").strip()
    options = Options(channel, zone, args.date_order, frozenset(args.sender), args.review, settings.fresh_minutes)

    def on_added(row: Mapping[str, object]) -> None:
        if args.dry_run:
            say(f"{row['published_at']}  {summary(row)}  [{row['channel']} {row['message_id']}]")

    with ExitStack() as stack:
        db = stack.enter_context(open_database(home))
        db = stack.enter_context(_copy_of(db)) if args.dry_run else db
        entries = stack.enter_context(closing(Entries(db, options)))
        files = {pages_in(Path(name))[0]: name for name in args.files}  # any page of an export stands for them all
        unread = sum(not _add_file(entries, name, options) for name in files.values())
        with progress_bar("Importing", len(entries)) as advance:
            tally = Importer(db, home, options, entries, on_added).run(advance)

    for line in tally.refusals():
        say(line, "red")
    totals = tally.totals() + (f"; {counted(unread, 'file')} could not be read" if unread else "")
    say(f"Dry run, nothing written: {totals}" if args.dry_run else totals, "bold")
    if applied := tally.applied():
        say(f"Applied to earlier signals: {applied}.")
    for line in tally.warnings():
        say(line, "yellow")
    if tally.counts["added"] and not args.dry_run:
        say(f"Cron will judge them, or do it now: {home.command('tick --drain')}")
    return int(bool(tally.counts["refused"] or unread))


@contextmanager
def _copy_of(db: Database) -> Iterator[Database]:
    """A dry run does all that a real one does, on a temporary copy that SQLite removes by itself."""
    with closing(sqlite3.connect("", isolation_level=None)) as copy:
        copy.row_factory, copy.text_factory = db.row_factory, db.text_factory
        db.backup(copy)
        yield copy


def _add_file(entries: Entries, name: str, options: Options) -> bool:
    try:
        file = entries.add_file(name, read_records(Path(name), options.zone))
    except Failure as failure:
        say(f"refused: {name}: {failure}", "red")
        return False
    if file.unknown_columns:
        say(f"{name}: these columns are not read: {clip(', '.join(file.unknown_columns), 300)}", "yellow")
    if unsupported := sum(chat.unsupported for chat in file.chats if chat):
        too_new = f"{counted(unsupported, 'message')} too new for the Telegram Desktop that exported it"
        say(f"{name} lacks {too_new}. Update Telegram Desktop, and export again.", "yellow")
    return True
