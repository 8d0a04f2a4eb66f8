"""This home's line in the user's crontab. Every other line is left as it was."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from signal_veto.errors import Failure, UsageError
from signal_veto.home import Home

LISTEN_SECONDS = 62  # past the minute, so that the next tick is up before this one leaves
_MAX_LINE_BYTES = 990


def line_for(home: Home, listen: bool = False) -> str:
    paths = {"/path/to/signal-veto": _program(), "/path/to/home": home.folder}
    template = Path(__file__).with_name("crontab.txt").read_text(encoding="utf-8")
    line = next(line for line in template.splitlines() if line and not line.startswith("#"))
    line = re.sub("|".join(paths), lambda found: _quote(paths[found[0]]), line)
    if listen:
        # BusyBox's crond skips a line whose last run has not ended. Others read a job's output to its end, and mail it.
        line += f" --listen {LISTEN_SECONDS} &"
    if len(os.fsencode(line)) > _MAX_LINE_BYTES:
        raise UsageError(f"cron cannot run a line of over {_MAX_LINE_BYTES} bytes; choose a shorter path for the home")
    return line


def installed(home: Home) -> list[str] | None:
    """The words of the command that ticks this home, if the crontab has one."""
    return next(filter(None, (_tick_command(line, home) for line in _read())), None)


def listens(command: list[str]) -> bool:
    return any(word.startswith("--listen") for word in command)


def detaches(command: list[str]) -> bool:
    return command[-1].endswith("&")


def why_mail_is_lost(home: Home) -> str | None:
    """Why nobody would get what this home's line prints, as far as can be told from here."""
    address = None
    for line in _read():
        if setting := re.match(r"\s*MAILTO\s*=(.*)", line):
            address = setting[1].strip(" \t'\"")
        elif command := _tick_command(line, home):
            if re.search(r"2>|&>", " ".join(command)):
                return "the line sends its errors elsewhere"
            if detaches(command) and Path(shutil.which("crontab") or "").resolve().name in ("busybox", "bbsuid"):
                return "BusyBox's crond mails nothing of a line that ends in &"
            break
    if address == "":
        return "MAILTO is empty"
    if not shutil.which("sendmail", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/lib"):
        return "there is no sendmail program"
    return None


def set_line(home: Home, line: str | None) -> bool:
    """Put `line` in place of this home's, or with None remove it. Return whether the crontab changed."""
    before = _read()
    ours = [index for index, old in enumerate(before) if _tick_command(old, home)]
    after = [old for index, old in enumerate(before) if index not in ours]
    if line:
        after.insert(ours[0] if ours else len(after), line)
    if after != before:
        done = _crontab("-", "".join(f"{each}\n" for each in after))
        if done.returncode:
            raise Failure(f"crontab refused the change: {os.fsdecode(done.stderr).strip()}")
    return after != before


def daemon_is_missing() -> bool:
    """Containers and WSL often have the crontab program, and no daemon running."""
    if sys.platform != "linux" or not shutil.which("pgrep"):
        return False
    return subprocess.run(["pgrep", "-x", "f?crond?"], capture_output=True, check=False).returncode == 1


def _program() -> Path:
    called = Path(sys.argv[0])
    return called.absolute() if called.name == "signal-veto" else Path(sys.executable).with_name("signal-veto")


def _quote(path: Path) -> str:
    if re.search(r"[\\\x00-\x1f]", str(path)):
        raise UsageError(f"cron cannot be given a path with a backslash or a control character: {str(path)!r}")
    return shlex.quote(str(path)).replace("%", r"\%")  # a bare % ends the command, inside quotes too


def _tick_command(line: str, home: Home) -> list[str] | None:
    entry = re.match(r"\s*(?:@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.*)", line)
    try:
        words = shlex.split(entry[1].replace(r"\%", "%").replace("--home=", "--home "), comments=True) if entry else []
    except ValueError:
        return None
    # A line that was written by hand counts too, with `nice` before it, say, or `cd` in place of --home.
    pairs = list(pairwise(words))
    starts = [index for index, (one, two) in enumerate(pairs) if (Path(one).name, two) == ("signal-veto", "tick")]
    folders = [two for option in ("--home", "cd") for one, two in pairs if one == option]
    if not (starts and folders):
        return None
    named = Path(folders[0].replace("$HOME", "~")).expanduser()
    return words[starts[0] :] if named.is_absolute() and named.resolve() == home.folder else None


def _read() -> list[str]:
    listed = _crontab("-l")
    if listed.returncode and not re.search(rb"no crontab|No such file", listed.stderr):
        # Taking this for an empty crontab would overwrite the real one.
        raise Failure(f"cannot read your crontab: {os.fsdecode(listed.stderr).strip()}")
    return os.fsdecode(listed.stdout).removesuffix("\n").split("\n") if listed.stdout else []


def _crontab(argument: str, text: str = "") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["crontab", argument],
            input=os.fsencode(text),
            capture_output=True,
            check=False,
            env=os.environ | {"LC_ALL": "C"},
        )
    except FileNotFoundError:
        raise Failure(
            "there is no cron here: the crontab program is missing. Install it with `sudo apt install cron`, "
            "or give another scheduler the line from `signal-veto install --print`"
        ) from None
