"""The entry point: parse, run one command, and turn any failure into one line."""

import os
import signal
import sys
from types import FrameType

from signal_veto.cli.parser import parse
from signal_veto.domain.text import printable
from signal_veto.errors import Failure, describe

_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_WRITE_FOR_OTHERS = ("report", "freqtrade")  # their files keep the user's own umask


def main() -> int:
    # numpy's linear algebra is never used, and its threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for number in _INTERRUPTS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        args = parse(sys.argv[1:])
        if sys.argv[1] not in _WRITE_FOR_OTHERS:
            os.umask(0o077)  # posts may be paid for, and cron's own umask is loose
        status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        return 128 + int(interrupt.args[0])
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        print(f"signal-veto: {printable(describe(error))}", file=sys.stderr)
        return error.exit_status if isinstance(error, Failure) else 1
    return status


def _interrupt(number: int, _frame: FrameType | None) -> None:
    for each in _INTERRUPTS:
        signal.signal(each, signal.SIG_IGN)  # a second one must not cut the clean-up short
    raise KeyboardInterrupt(number)
