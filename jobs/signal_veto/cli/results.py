"""`score` and `report`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.output import heading, progress_bar, say, table
from signal_veto.domain.plan import Plan
from signal_veto.domain.rules import Thresholds
from signal_veto.domain.text import clip, counted
from signal_veto.errors import Failure, UsageError
from signal_veto.home import Home
from signal_veto.market.sources import configured_sources
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.report import Report, build_report
from signal_veto.outcomes.score import Scoring, Stalls
from signal_veto.settings import Settings
from signal_veto.store import trades
from signal_veto.store.database import Database, open_database
from signal_veto.store.holds import StoredHolds


def score(args: Namespace) -> int:
    home, settings = home_and_settings(args)
    os.nice(10)  # a tick goes first
    with home.lock("score") as held, open_database(home) as db:
        if not held:
            raise Failure("another `score` is running in this home")
        stalls = score_all(home, settings, db)
        counts = trades.outcome_counts(db)
    say(", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()), "bold")
    say(f"Plan: {_plan(settings).description}")
    for cause, count in stalls.gaps.most_common(10):
        say(f"{counted(count, 'replay')} cannot go on: {cause}", "yellow")
    if stalls.outages:
        causes = "; ".join(stalls.outages)
        raise Failure(f"{counted(stalls.outages.total(), 'replay')} left for the next `score`: {causes}")
    return 0


def score_all(home: Home, settings: Settings, db: Database) -> Stalls:
    plan, sources = _plan(settings), configured_sources(home, settings, StoredHolds(db), background=True)
    seqs = trades.to_score(db, plan)
    with progress_bar("Scoring", len(seqs)) as advance:
        return Scoring(db, sources, advance).score(seqs, plan)


def _plan(settings: Settings) -> Plan:
    return Plan(settings.exits, settings.move_stop, settings.fee_pct, settings.slippage_pct)


def report_options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="also write a self-contained HTML page")


def report(args: Namespace) -> int:
    home, settings = home_and_settings(args)
    page = Path(args.output) if args.output else None
    if page and (page.resolve() == home.env_file or page.resolve().is_relative_to(home.state)):
        raise UsageError(f"{page} belongs to the job; name another file, such as report.html")
    with open_database(home) as db:
        made = make_report(settings, db, page)
    say(made.coverage)
    say(made.finding, "bold")
    for section in made.sections:
        heading(section.title)
        if section.note:
            say(section.note, "dim")
        if section.rows:
            table(([clip(cell, 40) for cell in row] for row in section.rows), section.header, len(section.labels))
    if page:
        say()
        say(f"Wrote {page}")
    return 0


def make_report(settings: Settings, db: Database, page: Path | None, synthetic: bool = False) -> Report:
    thresholds = Thresholds(settings.min_avg_range_pct, settings.min_momentum_pct)
    book = ClosedTrades(trades.closed(db))
    made = build_report(book, trades.outcome_counts(db), thresholds)
    if page:
        from signal_veto.outcomes.page import render_page

        page.write_text(render_page(made, book, thresholds, synthetic), encoding="utf-8")
    return made
