"""`status`: whether the job is alive, and what it has done."""

import time
from argparse import ArgumentParser, Namespace

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.options import json_option
from signal_veto.cli.output import heading, print_json, say, table
from signal_veto.domain.text import clip
from signal_veto.domain.times import duration, iso
from signal_veto.domain.verdict import WHY_WITHDRAWN
from signal_veto.home import Home
from signal_veto.outputs.webhook import WEBHOOK
from signal_veto.settings import Settings
from signal_veto.store import health
from signal_veto.store.database import Database, open_database
from signal_veto.store.health import Columns

DEAD_SECONDS = 5 * 60
STUCK_SECONDS = 10 * 60


def status_options(parser: ArgumentParser) -> None:
    json_option(parser)


def status(args: Namespace) -> int:
    home, settings = home_and_settings(args)
    with open_database(home) as db:
        db.execute("BEGIN")  # one snapshot, so that the counts add up
        state = _gather(home, settings, db, time.time())
    if args.json:
        print_json(state)
    else:
        _print(state)
    return int(not state["healthy"])


def why_dead(home: Home, now: float) -> str | None:
    last_tick = home.last_tick()
    if last_tick is None:
        return "no tick has ever run"
    return f"no tick has run for {duration(now - last_tick)}" if now - last_tick > DEAD_SECONDS else None


def _gather(home: Home, settings: Settings, db: Database, now: float) -> Columns:
    counts, oldest, last_tick = health.counts(db), health.oldest_waiting(db), home.last_tick()
    problems = []
    if dead := why_dead(home, now):
        problems.append(f"{dead}; see why with: {home.command('doctor')}")
    if oldest:
        waited = now - oldest["queued_at"]
        default = "it is being judged" if oldest["status"] == "processing" else "no tick has reached it yet"
        oldest = {"id": oldest["id"], "seconds": round(waited), "why": oldest["error"] or default}
        if waited > STUCK_SECONDS:
            problems.append(f"row {oldest['id']} has been stuck for {duration(waited)}")
    destinations = [WEBHOOK] if settings.webhook_url else []
    outages = health.outages(db, now, destinations)
    for each in health.undelivered(db, now, destinations):
        if each["dropped"] or not outages:
            state = "was dropped" if each["dropped"] else "is failing"
            problems.append(f"the {each['action']} of {each['key']} {state}: {each['cause']}")
    if any(each["service"] == WEBHOOK and now - each["since"] > STUCK_SECONDS for each in outages):
        problems.append("the webhook is failing, and verdicts that become late meanwhile are never posted")
    return {
        "healthy": not problems,
        "problems": problems,
        "last_tick": last_tick and iso(last_tick),
        "seconds_since_tick": last_tick and round(now - last_tick),
        "counts": {name: counts[name] for name in ("follow", "skip", "error", "pending", "processing")},
        "late": counts["late"],
        "reviews": {name: counts[name] for name in ("waiting", "accepted", "rejected", "disagreed")},
        "oldest_waiting": oldest,
        "outages": [{"reason": each["reason"], "since": iso(each["since"])} for each in outages],
        "unwritten_dumps": health.unwritten_dumps(db),
        "latest_verdicts": [verdict.columns() for verdict in health.latest_verdicts(db, 5)],
        "latest_errors": health.latest_errors(db, 3),
    }


def _print(state: Columns) -> None:
    for problem in state["problems"]:
        say(f"NOT HEALTHY: {problem}", "bold red")
    if state["healthy"]:
        say("Healthy", "bold green")
    reviews, oldest = state["reviews"], state["oldest_waiting"]
    reviewed = reviews["accepted"] + reviews["rejected"]
    rows = [
        ("last tick", f"{duration(state['seconds_since_tick'])} ago" if state["last_tick"] else "never"),
        ("signals", ", ".join(f"{count:,} {name}" for name, count in state["counts"].items())),
        (
            "oldest waiting",
            f"row {oldest['id']}, for {duration(oldest['seconds'])}: {oldest['why']}" if oldest else "none",
        ),
        ("late verdicts", f"{state['late']:,}"),
        ("reviews", ", ".join(f"{reviews[name]:,} {name}" for name in ("waiting", "accepted", "rejected"))),
        ("model disagreed", f"in {reviews['disagreed']:,} of {reviewed:,} reviews"),
        *(("outage", f"since {outage['since']}: {outage['reason']}") for outage in state["outages"]),
    ]
    if state["unwritten_dumps"]:
        rows.append(("dumps to write", f"{state['unwritten_dumps']:,}"))
    table(rows)
    if state["latest_verdicts"]:
        heading("Latest verdicts")
        table(
            (
                (v["id"], v["published_at"][:16], clip(v["channel"], 12), v["symbol"], v["direction"], v["action"],
                 v["rule"], "late" if v["late"] else "")
                for v in state["latest_verdicts"]
            ),
            ("id", "published, UTC", "channel", "symbol", "side", "action", "rule", ""),
        )  # fmt: skip
        for v in state["latest_verdicts"]:
            if v["blocked"]:
                say(f"{v['id']} is blocked ({v['blocked']}): {WHY_WITHDRAWN[v['blocked']]}.", "yellow")
    if state["latest_errors"]:
        heading("Latest errors")
        table((error["id"], error["error"]) for error in state["latest_errors"])
