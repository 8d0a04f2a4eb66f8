"""`doctor`: check each part of the set-up, and say how to fix what is wrong."""

import os
import shlex
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from signal_veto.cli import doctor_machine, telegram
from signal_veto.cli.findings import Finding, append_setting, edit_settings
from signal_veto.cli.options import json_option
from signal_veto.cli.output import print_json, table
from signal_veto.domain.outage import Hold, Outage
from signal_veto.domain.times import iso, minute_of
from signal_veto.errors import UsageError
from signal_veto.home import Home
from signal_veto.market.files import Files
from signal_veto.market.source import Span
from signal_veto.market.sources import configured_sources
from signal_veto.outputs.phone import phones
from signal_veto.outputs.webhook import WEBHOOK
from signal_veto.outputs.wording import Message
from signal_veto.settings import Settings, hidden_from_cron, load_settings
from signal_veto.stages import faults
from signal_veto.stages.checkup import HEARTBEAT, check_up
from signal_veto.store.database import Database, DatabaseFailure, open_database, transaction
from signal_veto.store.holds import StoredHolds

_TEST_MESSAGE = Message("TEST", "signal-veto can reach you here. Verdicts and alarms will come the same way.")


def doctor_options(parser: ArgumentParser) -> None:
    parser.add_argument("--test-message", action="store_true", help="send one to each URL of VETO_NOTIFY")
    json_option(parser)


def doctor(args: Namespace) -> int:
    home = Home.named(args.home).require()
    try:
        settings = load_settings(home.env_file, os.environ)
    except UsageError as error:
        _print([Finding("settings", "FAIL", str(error), edit_settings(home))], args.json)
        return error.exit_status
    findings = [
        _settings(home),
        *_database_and_sources(home, settings),
        *_phones(home, settings, args.test_message),
        doctor_machine.dumps(home),
        *doctor_machine.permissions(home, settings),
        *doctor_machine.cron(home, settings),
        _model(settings),
    ]
    _print(findings, args.json)
    return int(any(finding.result == "FAIL" for finding in findings))


def _print(findings: list[Finding], as_json: bool) -> None:
    if as_json:
        checks = [finding._asdict() | {"result": finding.result.lower()} for finding in findings]
        print_json({"ok": all(finding.result != "FAIL" for finding in findings), "checks": checks})
        return
    rows: list[tuple[str, str, str]] = []
    for check, result, detail, fix in findings:
        rows += [(result, check, detail), ("", "", f"fix: {fix}")] if fix else [(result, check, detail)]
    table(rows)


def _settings(home: Home) -> Finding:
    if hidden := hidden_from_cron(home.env_file, os.environ):
        detail = f"cron will not see {', '.join(hidden)} as set in this shell"
        return Finding(
            "settings", "FAIL", detail, append_setting(home, " ".join(f'"{name}=${name}"' for name in hidden))
        )
    return Finding("settings", "ok", str(home.env_file) if home.env_file.exists() else "the defaults")


def _database_and_sources(home: Home, settings: Settings) -> list[Finding]:
    try:
        with open_database(home) as db:
            with transaction(db):
                pass  # the write lock can be had
            return [
                Finding("database", "ok", str(home.database)),
                *_sources(home, settings, db),
                *telegram.check(home, settings, db),
                *_past_work(home, settings, db),
            ]
    except DatabaseFailure as failure:
        path = shlex.quote(str(home.database))
        start_again = f"mv -n {path} {path}.bad && {home.command('init')}"
        fix = {
            **dict.fromkeys(("SQLITE_NOTADB", "SQLITE_CORRUPT", "foreign"), start_again),
            "SQLITE_BUSY": f"fuser -v {path}  # shows who has it open",
            "newer": "git pull && pip install .  # in your clone",
        }.get(failure.kind, f"df -h {path}; ls -l {path}")
        return [Finding("database", "FAIL", str(failure), fix)]


class _OnlyBans(StoredHolds):
    """The doctor asks again even after a recent outage, but never during a ban."""

    def active(self, service: str) -> Hold | None:
        hold = super().active(service)
        return hold if hold and hold.ban else None


def _sources(home: Home, settings: Settings, db: Database) -> Iterator[Finding]:
    now = minute_of(time.time())
    holds: dict[str, Hold | None] = {}
    for source in configured_sources(home, settings, _OnlyBans(db), background=True):
        if isinstance(source, Files):
            found = any(source.folder.glob("*-1m-*"))
            detail = f"{source.folder} has {'' if found else 'no '}candle files"
            yield Finding("files", "ok" if found else "FAIL", detail, None if found else edit_settings(home))
        elif source.name not in holds:
            # The minute that is still open is never cached, so this always asks.
            holds[source.name] = source.load([Span("BTCUSDT", now - 1, now + 1)])[0].hold
    working = [name for name in settings.sources if not holds.get(name)]
    for name, hold in holds.items():
        if not hold:
            yield Finding(name, "ok", "answers")
            continue
        url = settings.url_of(name)
        can_do_without = hold.region_blocked and working
        fix = (
            append_setting(home, f"VETO_SOURCES={','.join(working)}")
            if can_do_without
            else f"curl -I {shlex.quote(url)}"
        )
        detail = f"{hold.reason} at {url}" + (f", and is left alone until {iso(hold.until)}" if hold.ban else "")
        yield Finding(name, "warn" if can_do_without else "FAIL", detail, fix)


def _past_work(home: Home, settings: Settings, db: Database) -> Iterator[Finding]:
    """What is not tried here: a bot might trade on whatever is posted, and a monitor takes any call for health."""
    problems = check_up(home, settings, db, time.time()).problems
    retry = f"{home.command('retry')}  # once the receiver works"
    for name, url in ((WEBHOOK, settings.webhook_url), (HEARTBEAT, settings.heartbeat_url)):
        if failures := [each.text for each in problems if each.topic in (name, f"{name} dropped")]:
            yield Finding(name, "FAIL", "; ".join(failures), retry)
        elif url:
            yield Finding(name, "ok", "no call is failing")
    names = {phone.name for phone in phones(settings)}
    for problem in problems:
        if problem.topic.removesuffix(" dropped") in names:
            yield Finding("phone deliveries", "FAIL", problem.text, retry)
    for fault in faults.standing(home):
        fix = f"df -h {shlex.quote(str(home.state))}" if fault == faults.DISK else f"tail {shlex.quote(str(home.log))}"
        yield Finding(faults.subject(fault).removeprefix("the "), "FAIL", faults.explain(fault, home), fix)


def _phones(home: Home, settings: Settings, send_test: bool) -> Iterator[Finding]:
    if send_test and not settings.notify:
        yield Finding("phone", "FAIL", "VETO_NOTIFY is not set, so no test message was sent", edit_settings(home))
    for number, phone in enumerate(phones(settings), 1):
        try:
            phone.check()
            if send_test:
                phone.tell(_TEST_MESSAGE)
        except Outage as outage:
            yield Finding(f"phone {number}", "FAIL", f"{phone.label} {outage}", edit_settings(home))
        else:
            detail = "took a test message" if send_test else "is well formed; --test-message tries it"
            yield Finding(f"phone {number}", "ok", f"{phone.label} {detail}")


def _model(settings: Settings) -> Finding:
    if not settings.reviews_on:
        return Finding("model", "ok", "reviews are off")
    from signal_veto.review.model import Model

    try:
        Model(settings).check_loads()
    except Outage as outage:
        return Finding("model", "FAIL", str(outage), outage.fix)
    return Finding("model", "ok", f"Ollama loads {settings.model}, and its context is large enough")
