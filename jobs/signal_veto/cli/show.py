"""`show`: one signal in full."""

from argparse import ArgumentParser, Namespace

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.options import json_option, row_id
from signal_veto.cli.output import heading, print_json, say, table
from signal_veto.domain.audit import Audit
from signal_veto.domain.text import clip, plain
from signal_veto.errors import Failure
from signal_veto.home import Home
from signal_veto.outputs import dump
from signal_veto.settings import Settings
from signal_veto.store import health
from signal_veto.store.database import Database, open_database
from signal_veto.store.health import Record
from signal_veto.store.holds import StoredHolds
from signal_veto.store.inbox import COLUMNS


def show_options(parser: ArgumentParser) -> None:
    parser.add_argument("id", type=row_id, metavar="ID")
    json_option(parser)


def show(args: Namespace) -> int:
    home, settings = home_and_settings(args)
    with open_database(home) as db:
        row, history = health.inbox_row(db, args.id), health.history(db, args.id)
        if not row and not history:
            raise Failure(f"there is no row with id {args.id}")
        verdict = next((each for each in history if each["id"] == args.id and not each["withdrawn_at"]), None)
        if args.json:
            print_json({"signal": row, "verdict": verdict, "history": history})
            return 0
        _print_signal(args.id, row, verdict)
        if verdict:
            _print_verdict(home, verdict)
            _print_chart(home, settings, db, verdict)
    if history:
        heading("History")
        table(
            (
                (v["revision"], v["id"], v["decided_at"], v["symbol"], v["direction"], plain(v["stoploss"]),
                 v["action"], v["withdrawn_at"] or "current")
                for v in history
            ),
            ("rev", "id", "decided", "symbol", "side", "stop", "action", "withdrawn"),
        )  # fmt: skip
    return 0


def _print_signal(row_id: int, row: Record | None, verdict: Record | None) -> None:
    say(f"Signal {row_id}", "bold")
    if not row:
        say("The row was deleted or replaced.")
        return
    values = row | (verdict or {})
    shown = ((name, _cell(values[name])) for name in (*COLUMNS, "status", "error") if values[name] is not None)
    table(line for name, text in shown for line in _lines(name, text))


def _print_verdict(home: Home, verdict: Record) -> None:
    audit = verdict["audit"]
    heading("Metrics")
    table(
        (
            (check.metric, f"{check.shown}%", f"{plain(check.threshold)}%",
             check.action if direction == verdict["direction"] else f"only for a {direction.upper()}")
            for direction, check in Audit.model_validate(audit).checks.items()
        ),
        ("metric", "value", "skip below", "result"),
    )  # fmt: skip
    heading("Audit")
    fields = (
        "rule",
        "description",
        "reasoning",
        "sure_level",
        "confidence",
        "author",
        "review",
        "review_note",
    )
    table([
        *(line for name in fields if audit.get(name) for line in _lines(name, audit[name])),
        *(("warning", warning) for warning in audit["warnings"]),
        ("candles", f"{audit['metrics']['candlesCount']} from {audit['source']} {audit['market'] or ''}"),
        ("decided", verdict["decided_at"] + (", late" if verdict["late"] else "")),
        ("dump", home.dumps / dump.file_name(verdict["id"], verdict["seq"])),
    ])  # fmt: skip


def _print_chart(home: Home, settings: Settings, db: Database, verdict: Record) -> None:
    from signal_veto.cli.chart import chart
    from signal_veto.market.sources import configured_sources
    from signal_veto.market.windows import NoWindow, window_of

    heading("The 24 hours before it")
    try:
        window = window_of(
            configured_sources(home, settings, StoredHolds(db), background=True),
            verdict["symbol"],
            Audit.model_validate(verdict["audit"]),
        )
    except NoWindow as cause:
        say(f"No chart: {cause}")
    else:
        for line in chart(window):
            say(line, "cyan")


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(plain, value))
    return plain(value) if isinstance(value, float) else clip(str(value), 2000)


def _lines(name: str, text: str) -> list[tuple[str, str]]:
    lines = [line for line in text.splitlines() if line.strip()]
    return [(name if index == 0 else "", line) for index, line in enumerate(lines)]
