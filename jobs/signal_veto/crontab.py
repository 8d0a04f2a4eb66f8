"""This home's lines in the user's crontab. Every other line is left as it was."""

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
# BusyBox's crond skips a line whose last run has not ended, so two lines take turns at listening.
# One line with & at its end would do there, but Debian's cron would then mail nothing.
_TURNS = ("0-58/2", "1-59/2")
_TURN_SECONDS = 120
_NOTICE_SECONDS = 15  # BusyBox looks for runs that have ended only every ten seconds
_MAX_LINE_BYTES = 990


def lines_for(home: Home, listen: bool = False) -> list[str]:
    paths = {"/path/to/signal-veto": _program(), "/path/to/home": home.folder}
    template = Path(__file__).with_name("crontab.txt").read_text(encoding="utf-8")
    line = next(line for line in template.splitlines() if line and not line.startswith("#"))
    line = re.sub("|".join(paths), lambda found: _quote(paths[found[0]]), line)
    lines = [f"{minutes}{line[1:]} --listen {LISTEN_SECONDS}" for minutes in _TURNS] if listen else [line]
    if len(os.fsencode(lines[0])) > _MAX_LINE_BYTES:
        raise UsageError(f"cron cannot run a line of over {_MAX_LINE_BYTES} bytes; choose a shorter path for the home")
    return lines


def left_to_listen(seconds_run: float) -> float:
    """A listener that slow work has kept into its line's next turn must take that turn itself."""
    turns, into_turn = divmod(seconds_run + _NOTICE_SECONDS, _TURN_SECONDS)
    return max(0, LISTEN_SECONDS + _NOTICE_SECONDS - into_turn) if turns else 0


def installed(home: Home) -> list[list[str]]:
    """The words of each command in the crontab that ticks this home."""
    return list(filter(None, (_tick_command(line, home) for line in _read())))


def listens(commands: list[list[str]]) -> bool:
    return any(word.startswith("--listen") for command in commands for word in command)


def why_mail_is_lost(home: Home) -> str | None:
    """Why nobody would get what this home's line prints, as far as can be told from here."""
    address = None
    for line in _read():
        if setting := re.match(r"\s*MAILTO\s*=(.*)", line):
            address = setting[1].strip(" \t'\"")
        elif command := _tick_command(line, home):
            if re.search(r"2>(?!&1)|&>|>.*2>&1|2>&1 \|", " ".join(command)):
                return "the line sends its errors elsewhere"
            break
    if address == "":
        return "MAILTO is empty"
    if not shutil.which("sendmail", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/lib"):
        return "there is no sendmail program"
    return None


def set_lines(home: Home, lines: list[str]) -> bool:
    """Put `lines` in place of this home's. Return whether the crontab changed."""
    before = _read()
    ours = [index for index, old in enumerate(before) if _tick_command(old, home)]
    after = [old for index, old in enumerate(before) if index not in ours]
    place = ours[0] if ours else len(after)
    after[place:place] = lines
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
