"""`score` and `report`."""

import os
import shutil
import sys
import textwrap
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.output import heading, progress_bar, say, table
from signal_veto.domain.rules import Thresholds
from signal_veto.domain.text import counted, did_you_mean, quoted
from signal_veto.domain.times import read_time
from signal_veto.errors import Failure, UsageError
from signal_veto.home import Home
from signal_veto.market.source import Source
from signal_veto.market.sources import configured_sources
from signal_veto.outcomes.document import Block, Folded, Lines, Report, Table, Terms, Text
from signal_veto.outcomes.evidence import Evidence
from signal_veto.outcomes.report import build_report
from signal_veto.settings import Settings
from signal_veto.stages.replay import home_plan
from signal_veto.stages.scoring import Scoring, Stalls
from signal_veto.store import channels, trades
from signal_veto.store.coverage import Scope
from signal_veto.store.database import Database, open_database
from signal_veto.store.holds import StoredHolds

_EVERYTHING = Scope()
_GAPS_SHOWN = 10
_STYLES = {"finding": "bold cyan", "answer": "cyan", "subheading": "underline", "note": "dim", "plain": None}


def score(args: Namespace) -> int:
    home, settings = home_and_settings(args)
    os.nice(10)  # a tick goes first
    with home.lock("score") as held, open_database(home) as db:
        if not held:
            raise Failure("another `score` is running in this home")
        stalls = score_all(home, settings, db)
        counts = trades.outcome_counts(db)
    say(", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()), "bold")
    say(f"Plan: {home_plan(settings).description}")
    for cause, count in stalls.gaps.most_common(_GAPS_SHOWN):
        say(f"{counted(count, 'replay')} cannot go on: {cause}", "yellow")
    if len(stalls.gaps) > _GAPS_SHOWN:
        say(f"There are more gaps: see {home.command('report')}", "yellow")
    if stalls.outages:
        causes = "; ".join(stalls.outages)
        raise Failure(f"{counted(stalls.outages.total(), 'replay')} left for the next `score`: {causes}")
    return 0


def score_all(home: Home, settings: Settings, db: Database) -> Stalls:
    plan = home_plan(settings)
    seqs = trades.outdated(db, plan)
    with progress_bar("Scoring", len(seqs)) as advance:
        return Scoring(db, _sources(home, settings, db), advance).score(seqs, plan)


def report_options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="also write a self-contained HTML page")
    parser.add_argument("--channel", type=str.strip, metavar="NAME", help="only this channel's signals")
    for option, is_end, meaning in (("--since", False, "on or after"), ("--until", True, "on or before")):
        parser.add_argument(
            option,
            type=partial(_moment, is_end=is_end),
            default=_EVERYTHING.until if is_end else _EVERYTHING.since,
            metavar="DAY",
            help=f"only signals published {meaning} this UTC day, such as 2026-01-13",
        )


def report(args: Namespace) -> int:
    home, settings = home_and_settings(args)
    page = Path(args.output).expanduser() if args.output else None
    if page and (page.resolve() == home.env_file or page.resolve().is_relative_to(home.state)):
        raise UsageError(f"{page} belongs to the job; name another file, such as report.html")
    if args.since >= args.until:
        raise UsageError("--since is later than --until")
    with open_database(home) as db:
        if args.channel is not None and args.channel not in (known := channels.signal_counts(db)):
            hint = did_you_mean(args.channel, known)
            raise Failure(f"there is no channel named {quoted(args.channel)}.{hint}")
        scope = Scope(args.channel, args.since, args.until)
        made = make_report(settings, db, page, scope, _sources(home, settings, db))
    if made.warning:
        say(made.warning, "bold yellow")
    for name, fact in made.facts.items():
        _paragraph(f"{name}: {fact}", "dim")
    for section in made.sections:
        heading(section.title)
        print_blocks(section.blocks)
    if page:
        say()
        say(f"Wrote {page}")
    return 0


def make_report(
    settings: Settings,
    db: Database,
    page: Path | None,
    scope: Scope = _EVERYTHING,
    sources: Sequence[Source] = (),
) -> Report:
    thresholds = Thresholds(settings.min_avg_range_pct, settings.min_momentum_pct)
    made = build_report(Evidence.gather(db, scope, home_plan(settings), thresholds, sources))
    if page:
        from signal_veto.outcomes.page import render_page

        page.write_text(render_page(made), encoding="utf-8")
    return made


def _sources(home: Home, settings: Settings, db: Database) -> list[Source]:
    return configured_sources(home, settings, StoredHolds(db), background=True)


def _moment(text: str, is_end: bool) -> float:
    """A day counts whole."""
    with suppress(ValueError):
        return read_time(f"{text.strip()}T00:00Z").seconds + 86400 * is_end
    with suppress(ValueError):
        return read_time(text.strip()).seconds + is_end
    raise ArgumentTypeError(f"{quoted(text)} is not a day; write the year, month and day, such as 2026-01-13")


def print_blocks(blocks: Iterable[Block]) -> None:
    for before, block in pairwise([None, *blocks]):
        if isinstance(before, Table) or isinstance(block, Table) or getattr(block, "role", None) == "subheading":
            say()
        match block:
            case Text(words, role):
                _paragraph(words, _STYLES[role])
            case Lines(lines):
                for line in lines:
                    say(f"    {line}")
            case Terms(meanings):
                for term, meaning in meanings.items():
                    _paragraph(f"  {term}: {meaning}", "dim", indent="    ")
            case Table():
                _print_table(block)
            case Folded(_, inner, is_in_terminal=True):
                print_blocks(inner)


def _print_table(block: Table) -> None:
    lines, at = [block.header, *(row.cells for row in block.rows)], block.break_at
    header, *rows = (line[:at] for line in lines)
    table(rows, header, block.labels)
    if at:
        say()
        header, *rows = ((line[0], *line[at:]) for line in lines)
        table(rows, header, 1)


def _paragraph(words: str, style: str | None, indent: str = "") -> None:
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    for line in textwrap.wrap(words, width, subsequent_indent=indent, break_on_hyphens=False):
        say(line, style)
