"""The checks of `doctor` that concern this machine: cron, its mail, and files."""

import os
import shlex
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from signal_veto import crontab
from signal_veto.cli.findings import Finding
from signal_veto.domain.times import duration
from signal_veto.errors import Failure
from signal_veto.home import Home
from signal_veto.settings import Settings
from signal_veto.stages.checkup import why_dead
from signal_veto.telegram import session


def cron(home: Home, settings: Settings) -> Iterator[Finding]:
    try:
        commands = crontab.installed(home)
    except Failure as failure:
        yield Finding("cron line", "FAIL", str(failure), f"sudo apt install cron && {home.command('install')}")
        return
    listens = crontab.listens(commands)
    install = "install --listen" if listens else "install"
    if commands:
        yield _line(commands[0], listens and len(commands) == 1, home.command(install))
        if crontab.daemon_is_missing():
            yield Finding("cron daemon", "warn", "none seems to be running", "sudo service cron start")
        yield _alarms(home, settings, home.command(f"{install} --notify URL"))
    else:
        yield Finding("cron line", "FAIL", "your crontab has no line for this home", home.command(install))
    if proxies := [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]:
        yield Finding("proxy", "warn", f"cron sees {proxies[0]} only if your crontab sets it", "crontab -e")
    if dead := why_dead(home, time.time()):
        fix = "sudo service cron start  # then wait a minute" if commands else home.command(install)
        yield Finding("last tick", "FAIL", dead, fix)
    else:
        yield Finding("last tick", "ok", f"{duration(time.time() - (home.last_tick() or 0))} ago")


def _line(command: list[str], listens_alone: bool, install: str) -> Finding:
    if not os.access(os.path.expandvars(command[0]), os.X_OK):
        return Finding("cron line", "FAIL", f"it runs {command[0]}, which is not there", install)
    if listens_alone:
        detail = "it is outdated: BusyBox's crond runs a single listening line only every second minute"
        return Finding("cron line", "warn", detail, install)
    return Finding("cron line", "ok", shlex.join(command))


def _alarms(home: Home, settings: Settings, add_phone: str) -> Finding:
    if settings.notify or settings.heartbeat_url:
        hears = ["the phone"] * bool(settings.notify) + ["the heartbeat's monitor"] * bool(settings.heartbeat_url)
        return Finding("alarms", "ok", f"trouble reaches {' and '.join(hears)}")
    if lost := crontab.why_mail_is_lost(home):
        detail = f"cron's mail goes nowhere ({lost}), and there is no phone or heartbeat, so trouble would be silent"
        return Finding("alarms", "warn", detail, add_phone)
    return Finding("alarms", "ok", "trouble goes to cron's mail")


def dumps(home: Home) -> Finding:
    try:
        home.dumps.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home.dumps).close()
    except OSError as error:
        folder = shlex.quote(str(home.dumps))
        detail = f"cannot write to {home.dumps}: {error.strerror}"
        return Finding("dumps", "FAIL", detail, f'sudo mkdir -p {folder} && sudo chown -R "$USER" {folder}')
    return Finding("dumps", "ok", str(home.dumps))


def permissions(home: Home, settings: Settings) -> Iterator[Finding]:
    """A group may have been let in to the signals on purpose. Secrets are for the owner alone."""
    secrets = [session.path(home)]
    if any((settings.notify, settings.webhook_url, settings.heartbeat_url, settings.ollama_api_key,
            settings.telegram_api_hash)):  # fmt: skip
        secrets.append(home.env_file)
    if exposed := [path for path in secrets if _mode(path) & (stat.S_IRWXG | stat.S_IRWXO)]:
        detail = f"other users may read the secrets in {_named(exposed, home)}"
        fix = f"chmod 600 {shlex.join(map(str, exposed))}"
        yield Finding("secrets", "FAIL" if session.path(home) in exposed else "warn", detail, fix)
    data = [home.database, home.candle_cache, *sorted(home.state.glob(f"{home.log.name}*")), home.dumps]
    if loose := [path for path in data if _is_open_to_all(path, home)]:
        folders = shlex.join(map(str, (home.state, home.folder / "dump")))
        fix = f"chmod -R o= {folders}  # first let a bot under another user in by its group: docs/running.md"
        yield Finding("permissions", "warn", f"every user may read {_named(loose, home)}", fix)
    else:
        yield Finding("permissions", "ok", "the database, log and dumps are not open to every user")


def _is_open_to_all(path: Path, home: Home) -> bool:
    folders = [folder for folder in path.parents if home.folder in folder.parents]
    return bool(_mode(path) & stat.S_IROTH) and all(_mode(folder) & stat.S_IXOTH for folder in folders)


def _mode(path: Path) -> int:
    return path.stat().st_mode if path.exists() else 0


def _named(paths: list[Path], home: Home) -> str:
    return ", ".join(str(path.relative_to(home.folder)) for path in paths)
