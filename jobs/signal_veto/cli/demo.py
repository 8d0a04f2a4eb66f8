"""`demo`: a real tick over synthetic posts and candles, in a home of its own."""

import os
import shlex
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from signal_veto.cli.output import heading, say, table
from signal_veto.cli.results import print_blocks, score_all, write_page
from signal_veto.cli.synthetic import later_replies, live_posts, make_history
from signal_veto.domain.outage import Outage
from signal_veto.domain.times import minute_of
from signal_veto.domain.verdict import WHY_WITHDRAWN, Event
from signal_veto.errors import Failure, UsageError
from signal_veto.home import Home
from signal_veto.journal import Journal
from signal_veto.outcomes.report import make_report, synthetic_mark
from signal_veto.outputs.wording import next_message
from signal_veto.review.model import Model
from signal_veto.settings import Settings, load_settings
from signal_veto.store import events, health, posts, verdicts
from signal_veto.store.database import Database, open_database, transaction
from signal_veto.store.posts import NewPost
from signal_veto.tick import run_tick


def demo(args: Namespace) -> int:
    # Never VETO_HOME: a bot may be trading on what is in that inbox.
    home = Home(Path(args.home or tempfile.mkdtemp(prefix="signal-veto-demo-")))
    if home.folder.exists() and any(home.folder.iterdir()):
        raise UsageError(f"the demo needs a home of its own, and {home.folder} is not empty; leave out --home")
    home.create().env_file.write_text("VETO_SOURCES=files\nVETO_CANDLES_DIR=candles\nVETO_MODEL=none\n")
    synthetic_mark(home).touch()
    say("These posts, coins and candles are synthetic. The tick that judges them is the real one.", "bold")
    settings = _settings(home)

    history, live = make_history(home.folder / "candles", minute_of(time.time())), live_posts()
    page = home.folder / "report.html"
    with open_database(home) as db:
        for post_id in _deliver(home, settings, db, live + history)[: len(live)]:
            _print_post(db, post_id)
        _print_one_trade(home, settings, db, live[0])
        score_all(home, settings, db)
        report = make_report(home, settings, db)
    write_page(report, page)

    account, channels, *_ = report.sections
    heading(f"The report replays these posts and {len(history)} older ones.")
    for section in (account, channels):
        heading(section.title)
        print_blocks(section.answer)
    heading("Look further")
    query = "SELECT key, pair, direction, action, blocked FROM verdicts WHERE NOT late"
    say(f"  sqlite3 -header -column {shlex.quote(str(home.database))} '{query}'")
    say(f"  {home.command('status')}")
    say(f"  The whole report, for a browser: {page}")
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


def _deliver(home: Home, settings: Settings, db: Database, new_posts: list[NewPost]) -> list[int]:
    """Add the posts, run a tick, and return their ids."""
    with transaction(db):
        stored = [posts.add(db, post) for post in new_posts]
    notes: list[str] = []
    run_tick(home, settings, Journal(home, show=notes.append), drain=True)
    if health.oldest_waiting(db):
        raise Failure(f"the tick did not finish: {' '.join(notes)}")
    return [post.id for post in stored if post]


def _print_one_trade(home: Home, settings: Settings, db: Database, signal: NewPost) -> None:
    heading("Your phone hears of the first signal")
    _print_messages(events.select(db, "key = ?", f"{signal.channel}:{signal.message_id}"))
    for reply in later_replies():
        (seen,) = db.execute("SELECT max(seq) FROM event_log").fetchone()
        _deliver(home, settings, db, [reply])
        heading(f"{reply.channel} replies to it: {reply.text}")
        _print_messages(events.select(db, "seq > ?", seen))


def _print_messages(log: list[Event]) -> None:
    for event in log:
        message, _ = next_message([event])
        say(f"  {message.title}", "cyan")
        for line in message.body.splitlines():
            say(f"  {line}")


def _print_post(db: Database, post_id: int) -> None:
    post = db.execute("SELECT * FROM posts WHERE id = ?", [post_id]).fetchone()
    heading(f"{post['channel']} {'replies' if post['reply_to'] else 'posts'}: {post['text']}")
    if post["reading"] != "signal":
        table([(post["reading"], post["error"] or "It takes back the signal that it answers.")])
        return
    (verdict,) = verdicts.select(db, "signal_id = ?", post["signal_id"])
    audit = verdict.audit
    lines = [(str(audit.action), audit.description)]
    if verdict.blocked:
        lines.append(("blocked", f"{verdict.blocked}: {WHY_WITHDRAWN[verdict.blocked]}. No bot gets it."))
    elif audit.action == "follow":
        lines.append(("actionable", f"A bot may enter it now, at {verdict.safe_leverage}x leverage at most."))
    if audit.review != "off":
        lines.append(("review", f"{audit.review}; this audit is by {audit.author}"))
    table(lines)
