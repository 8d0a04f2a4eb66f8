"""`demo`: a real tick over synthetic signals and candles, in a home of its own."""

import os
import shlex
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from signal_veto.cli.output import heading, say, table
from signal_veto.cli.results import make_report, score_all
from signal_veto.cli.synthetic import make_market
from signal_veto.domain.outage import Outage
from signal_veto.domain.times import minute_of
from signal_veto.errors import Failure, UsageError
from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.review.model import Model
from signal_veto.settings import Settings, load_settings
from signal_veto.store import health, inbox
from signal_veto.store.database import Database, open_database
from signal_veto.tick import run_tick


def demo(args: Namespace) -> int:
    # Never VETO_HOME: a bot may be trading on what is in that inbox.
    home = Home(Path(args.home or tempfile.mkdtemp(prefix="signal-veto-demo-")))
    if home.folder.exists() and any(home.folder.iterdir()):
        raise UsageError(f"the demo needs a home of its own, and {home.folder} is not empty; leave out --home")
    home.create().env_file.write_text("VETO_SOURCES=files\nVETO_CANDLES_DIR=candles\nVETO_MODEL=none\n")
    say("These signals, coins and candles are synthetic. The tick that judges them is the real one.", "bold")
    settings = _settings(home)

    live, old = make_market(home.folder / "candles", minute_of(time.time()))
    page = home.folder / "report.html"
    with open_database(home) as db:
        inbox.insert(db, live + old)
        notes: list[str] = []
        run_tick(home, settings, Journal(home, show=notes.append), drain=True)
        if health.oldest_waiting(db):
            raise Failure(f"the tick did not finish: {' '.join(notes)}")
        for row_id in range(1, len(live) + 1):
            _print_row(db, row_id)
        score_all(home, settings, db)
        finding = make_report(settings, db, page, synthetic=True).finding

    heading("Look further")
    query = "SELECT id, symbol, action, description FROM verdicts WHERE id <= 4"
    say(f"  sqlite3 -header -column {shlex.quote(str(home.database))} '{query}'")
    say(f"  {home.command('show 1')}")
    heading(f"A report on {len(old)} older synthetic signals")
    say(finding)
    say(f"Open it in a browser: {page}")
    return 0


def _settings(home: Home) -> Settings:
    """Only the model's settings come from the environment, so nothing is fetched or posted."""
    environment = {name: value for name, value in os.environ.items() if name.startswith(("OLLAMA_", "VETO_MODEL"))}
    environment["VETO_MODEL"] = environment.get("VETO_MODEL") or Settings().model
    settings = load_settings(home.env_file, environment)
    try:
        if settings.reviews_on:
            Model(settings)
            say(f"{settings.model} will review the verdicts. That can take some minutes.")
        else:
            say("Reviews are off, so the rules write each audit and Ollama is not used.")
    except Outage as outage:
        say(f"No model will review, so the rules write each audit: {outage}.")
        return load_settings(home.env_file, {})
    return settings


def _print_row(db: Database, row_id: int) -> None:
    row = health.inbox_row(db, row_id) or {}
    heading(f"{row_id}. {row['symbol']} {row['direction'].upper()}, targets {row['targets']}, stop {row['stoploss']}")
    lines = [(row["status"], row["error"])]
    for verdict in health.history(db, row_id):
        lines = [(verdict.audit.action, verdict.audit.description)]
        if verdict.audit.review != "off":
            lines.append(("review", f"{verdict.audit.review}; this audit is by {verdict.audit.author}"))
    table(lines)
