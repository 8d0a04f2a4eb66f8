"""`status`: whether the job is alive, and what it has done."""

import time
from argparse import ArgumentParser, Namespace

from signal_veto.checkup import check_up
from signal_veto.cli.context import home_and_settings, json_option
from signal_veto.cli.output import heading, print_json, say, table
from signal_veto.domain.text import clip
from signal_veto.domain.times import duration, from_iso, iso
from signal_veto.domain.verdict import WHY_WITHDRAWN
from signal_veto.home import Home
from signal_veto.outputs import destinations
from signal_veto.outputs.destination import Destination
from signal_veto.settings import Settings
from signal_veto.store import channels, health, outbox
from signal_veto.store.database import Database, open_database
from signal_veto.store.health import Columns

_MAX_CHANNELS = 20  # --json has them all
_DAY_SECONDS = 86400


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
        _print_health(state, home)
        _print_channels(state["channels"])
        _print_latest(state)
    return int(not state["healthy"])


def _gather(home: Home, settings: Settings, db: Database, now: float) -> Columns:
    found = check_up(home, settings, db, now)
    counts, oldest, last_tick = health.counts(db), health.oldest_waiting(db), home.last_tick()
    if oldest:
        default = "it is being judged" if oldest["status"] == "processing" else "no tick has reached it yet"
        oldest = {"id": oldest["id"], "seconds": round(now - oldest["queued_at"]), "why": oldest["error"] or default}
    paused_since = channels.paused_since(db)
    latest = health.latest_verdicts(db, 5)
    blocked = {
        each.id: each for each in (*latest, *health.blocked_follows(db, now, 10)) if each.blocked and not each.late
    }
    return {
        "healthy": found.passes,
        "paused_since": paused_since and iso(paused_since),
        "problems": [problem.text for problem in found.problems if problem.fails],
        "warnings": [problem.text for problem in found.problems if not problem.fails],
        "last_tick": last_tick and iso(last_tick),
        "seconds_since_tick": last_tick and round(now - last_tick),
        "counts": {name: counts[name] for name in ("follow", "skip", "error", "pending", "processing")},
        "late": counts["late"],
        "reviews": {name: counts[name] for name in ("waiting", "accepted", "rejected", "disagreed")},
        "oldest_waiting": oldest,
        "outages": [{"reason": each.reason, "since": iso(each.since)} for each in found.outages],
        "deliveries": [_deliveries_to(each, db, now) for each in destinations(settings)],
        "refused_posts_in_24h": health.refused_posts(db, now - _DAY_SECONDS),
        "unwritten_dumps": health.unwritten_dumps(db),
        "channels": [
            each | {name: each[name] and iso(each[name]) for name in ("last_post", "last_signal")}
            for each in health.channels(db)
        ],
        "latest_verdicts": [verdict.columns() for verdict in latest],
        "blocked": [{"id": each.id, "symbol": each.signal.symbol, "cause": each.blocked} for each in blocked.values()],
        "latest_errors": health.latest_errors(db, 3),
    }


def _deliveries_to(destination: Destination, db: Database, now: float) -> Columns:
    failing = outbox.failing(db, destination.name)
    dropped = outbox.dropped(db, destination.name, now - _DAY_SECONDS)
    return {
        "to": destination.label,
        "failing": failing.events if failing else 0,
        "dropped_in_24h": dropped.events if dropped else 0,
    }


def _print_health(state: Columns, home: Home) -> None:
    if state["paused_since"]:
        say(
            f"PAUSED since {state['paused_since']}, so every follow is blocked until: {home.command('resume')}",
            "bold yellow",
        )
    for problem in state["problems"]:
        say(f"NOT HEALTHY: {problem}", "bold red")
    for warning in state["warnings"]:
        say(f"{'Running, but' if state['healthy'] else 'Also,'} {warning}", "bold yellow")
    if not (state["problems"] or state["warnings"]):
        say("Healthy", "bold green")
    reviews, oldest = state["reviews"], state["oldest_waiting"]
    refused = state["refused_posts_in_24h"]
    reviewed = reviews["accepted"] + reviews["rejected"]
    rows = [
        ("last tick", f"{duration(state['seconds_since_tick'])} ago" if state["last_tick"] else "never"),
        ("signals", ", ".join(f"{count:,} {name}" for name, count in state["counts"].items())),
        (
            "oldest waiting",
            f"row {oldest['id']}, for {duration(oldest['seconds'])}: {oldest['why']}" if oldest else "none",
        ),
        ("refused posts", f"{refused:,} in 24 h" + (f"; see {home.command('posts --unread')}" if refused else "")),
        ("late verdicts", f"{state['late']:,}"),
        ("reviews", ", ".join(f"{reviews[name]:,} {name}" for name in ("waiting", "accepted", "rejected"))),
        ("model disagreed", f"in {reviews['disagreed']:,} of {reviewed:,} reviews"),
        *(("outage", f"since {outage['since']}: {outage['reason']}") for outage in state["outages"]),
        *(
            ("deliveries", f"{each['failing']:,} failing, {each['dropped_in_24h']:,} dropped in 24 h: {each['to']}")
            for each in state["deliveries"]
        ),
    ]
    if state["unwritten_dumps"]:
        rows.append(("dumps to write", f"{state['unwritten_dumps']:,}"))
    table(rows)


def _print_channels(channels: list[Columns]) -> None:
    if not channels:
        return
    heading("Channels")
    table(
        (
            (clip(each["name"], 30), _ago(each["last_post"]), _ago(each["last_signal"]),
             "" if each["trade"] else "watch-only")
            for each in channels[:_MAX_CHANNELS]
        ),
        ("channel", "last post", "last signal", ""),
    )  # fmt: skip
    if len(channels) > _MAX_CHANNELS:
        say(f"and {len(channels) - _MAX_CHANNELS:,} more, which --json lists")


def _print_latest(state: Columns) -> None:
    if state["latest_verdicts"]:
        heading("Latest verdicts")
        table(
            (
                (v["id"], v["published_at"][:16], clip(v["channel"], 12), v["symbol"], v["direction"], v["action"],
                 v["rule"], "late" if v["late"] else "blocked" if v["blocked"] else "")
                for v in state["latest_verdicts"]
            ),
            ("id", "published, UTC", "channel", "symbol", "side", "action", "rule", ""),
        )  # fmt: skip
    if state["blocked"]:
        heading("Blocked follows")
        table((each["id"], each["symbol"], each["cause"], WHY_WITHDRAWN[each["cause"]]) for each in state["blocked"])
    if state["latest_errors"]:
        heading("Latest errors")
        table((error["id"], error["error"]) for error in state["latest_errors"])


def _ago(moment: str | None) -> str:
    return f"{duration(time.time() - from_iso(moment))} ago" if moment else "none"
