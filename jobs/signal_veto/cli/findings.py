"""What `doctor` finds, and the fixes that several of its checks share."""

import shlex
from typing import Literal, NamedTuple

from signal_veto.home import Home


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "warn", "FAIL"]
    detail: str
    fix: str | None = None


def edit_settings(home: Home) -> str:
    return f"${{EDITOR:-nano}} {shlex.quote(str(home.env_file))}"


def append_setting(home: Home, line: str) -> str:
    return f"printf '\\n%s\\n' {line} >> {shlex.quote(str(home.env_file))}"
