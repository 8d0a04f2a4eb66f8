"""`doctor`: check each part of the set-up, and say how to fix what is wrong."""

import os
import shlex
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Literal, NamedTuple

from signal_veto import crontab
from signal_veto.cli.options import json_option
from signal_veto.cli.output import print_json, table
from signal_veto.cli.status import why_dead
from signal_veto.domain.outage import Hold, Outage
from signal_veto.domain.times import duration, iso, minute_of
from signal_veto.errors import Failure, UsageError
from signal_veto.home import Home
from signal_veto.market.files import Files
from signal_veto.market.source import Span
from signal_veto.market.sources import configured_sources
from signal_veto.outputs.webhook import WEBHOOK
from signal_veto.settings import Settings, hidden_from_cron, load_settings
from signal_veto.store import health
from signal_veto.store.database import Database, DatabaseFailure, open_database, transaction
from signal_veto.store.holds import StoredHolds


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "warn", "FAIL"]
    detail: str
    fix: str | None = None


def doctor_options(parser: ArgumentParser) -> None:
    json_option(parser)


def doctor(args: Namespace) -> int:
    home = Home.named(args.home).require()
    try:
        settings = load_settings(home.env_file, os.environ)
    except UsageError as error:
        _print([Finding("settings", "FAIL", str(error), _edit(home))], args.json)
        return error.exit_status
    findings = [
        _settings(home),
        *_database_and_sources(home, settings),
        _dumps(home),
        *_cron(home),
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


def _edit(home: Home) -> str:
    return f"${{EDITOR:-nano}} {shlex.quote(str(home.env_file))}"


def _append(home: Home, line: str) -> str:
    return f"printf '\\n%s\\n' {line} >> {shlex.quote(str(home.env_file))}"


def _settings(home: Home) -> Finding:
    if hidden := hidden_from_cron(home.env_file, os.environ):
        detail = f"cron will not see {', '.join(hidden)} as set in this shell"
        return Finding("settings", "FAIL", detail, _append(home, " ".join(f'"{name}=${name}"' for name in hidden)))
    return Finding("settings", "ok", str(home.env_file) if home.env_file.exists() else "the defaults")


def _database_and_sources(home: Home, settings: Settings) -> list[Finding]:
    try:
        with open_database(home) as db:
            with transaction(db):
                pass  # the write lock can be had
            return [
                Finding("database", "ok", str(home.database)),
                *_sources(home, settings, db),
                *_webhook(home, settings, db),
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
            yield Finding("files", "ok" if found else "FAIL", detail, None if found else _edit(home))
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
        fix = _append(home, f"VETO_SOURCES={','.join(working)}") if can_do_without else f"curl -I {shlex.quote(url)}"
        detail = f"{hold.reason} at {url}" + (f", and is left alone until {iso(hold.until)}" if hold.ban else "")
        yield Finding(name, "warn" if can_do_without else "FAIL", detail, fix)


def _webhook(home: Home, settings: Settings, db: Database) -> Iterator[Finding]:
    """It is not called, since a bot might trade on whatever is posted."""
    if settings.webhook_url:
        failures = [each["reason"] for each in health.outages(db, time.time(), [WEBHOOK]) if each["service"] == WEBHOOK]
        if failures:
            yield Finding("webhook", "FAIL", failures[0], f"{home.command('retry')}  # once the receiver works")
        else:
            yield Finding("webhook", "ok", "no post is failing")


def _dumps(home: Home) -> Finding:
    try:
        home.dumps.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home.dumps).close()
    except OSError as error:
        folder = shlex.quote(str(home.dumps))
        detail = f"cannot write to {home.dumps}: {error.strerror}"
        return Finding("dumps", "FAIL", detail, f'sudo mkdir -p {folder} && sudo chown -R "$USER" {folder}')
    return Finding("dumps", "ok", str(home.dumps))


def _cron(home: Home) -> Iterator[Finding]:
    install = home.command("install")
    try:
        command = crontab.installed(home)
    except Failure as failure:
        yield Finding("cron line", "FAIL", str(failure), f"sudo apt install cron && {install}")
        return
    if not command:
        yield Finding("cron line", "FAIL", "your crontab has no line for this home", install)
    elif not os.access(os.path.expandvars(command[0]), os.X_OK):
        yield Finding("cron line", "FAIL", f"it runs {command[0]}, which is not there", install)
    else:
        yield Finding("cron line", "ok", shlex.join(command))
        if crontab.daemon_is_missing():
            yield Finding("cron daemon", "warn", "none seems to be running", "sudo service cron start")
    if proxies := [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]:
        yield Finding("proxy", "warn", f"cron sees {proxies[0]} only if your crontab sets it", "crontab -e")
    if dead := why_dead(home, time.time()):
        fix = "sudo service cron start  # then wait a minute" if command else install
        yield Finding("last tick", "FAIL", dead, fix)
    else:
        yield Finding("last tick", "ok", f"{duration(time.time() - (home.last_tick() or 0))} ago")


def _model(settings: Settings) -> Finding:
    if not settings.reviews_on:
        return Finding("model", "ok", "reviews are off")
    from signal_veto.review.model import Model

    try:
        Model(settings)
    except Outage as outage:
        return Finding("model", "FAIL", str(outage), outage.fix)
    return Finding("model", "ok", f"Ollama has {settings.model}, and its context is large enough")
