"""`import`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.output import progress_bar, say
from signal_veto.domain.text import clip, counted
from signal_veto.errors import Failure, UsageError
from signal_veto.importing.conventions import Conventions
from signal_veto.importing.dates import read_zone
from signal_veto.importing.importer import Importer
from signal_veto.importing.records import FileEntry, read_records, unknown_columns
from signal_veto.importing.rows import InboxValues, RowReader, summary
from signal_veto.store.database import open_database


def import_files_options(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--channel", help="the source's name (default: what the file says, else `import`)")
    parser.add_argument("--timezone", metavar="ZONE", help="for times without one: UTC, +05:00, Europe/Berlin")
    parser.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read dates such as 03/04/2026")
    parser.add_argument("--dry-run", action="store_true", help="show what would be read, and add nothing")
    parser.add_argument("--review", action="store_true", help="have the model review old signals too")


def import_files(args: Namespace) -> int:
    home, _ = home_and_settings(args)
    try:
        zone = read_zone(args.timezone) if args.timezone else None
    except ValueError as error:
        raise UsageError(f"--timezone: {error}") from None
    name = ""
    unread = 0

    def on_row(row: InboxValues) -> None:
        if args.dry_run:
            say(f"{row['published_at']}  {summary(row)}  [{row['channel']} {row['message_id']}]")

    def on_refusal(record: FileEntry, cause: str) -> None:
        say(f"refused: {name}, {record.place}: {cause}", "red")

    with open_database(home) as db:
        importer = Importer(db, args.dry_run, args.review, on_row, on_refusal)
        for name in args.files:
            try:
                records = read_records(Path(name))
            except Failure as failure:
                unread += 1
                say(f"refused: {name}: {failure}", "red")
                continue
            if unknown := unknown_columns(records):
                say(f"{name}: these columns are not read: {clip(', '.join(unknown), 300)}", "yellow")
            conventions = Conventions.of(records)
            conventions = conventions._replace(date_order=args.date_order or conventions.date_order)
            reader = RowReader(conventions, (args.channel or "").strip(), zone)
            with progress_bar("Importing", len(records)) as advance:
                importer.take(records, reader, advance)

    counts = importer.counts
    totals = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("added", "already there", "not a signal", "refused"))
    totals += f"; {counted(unread, 'file')} could not be read" if unread else ""
    say(f"Dry run, nothing written: {totals}" if args.dry_run else totals, "bold")
    if taken_as_utc := counts["taken as UTC"]:
        say(
            f"{counted(taken_as_utc, 'time')} had no zone and went in as UTC. "
            "If that is wrong, delete those rows and use --timezone.",
            "yellow",
        )
    if counts["added"] and not args.dry_run:
        say(f"Cron will judge them, or do it now: {home.command('tick --drain')}")
    return int(bool(counts["refused"] or unread))
