"""Failures that end a command with one line and no traceback."""

import sys


class Failure(Exception):
    """The command could not do its work."""

    exit_status = 1


class UsageError(Failure):
    """The command line or a setting is wrong."""

    exit_status = 2


def describe(error: BaseException) -> str:
    """One line on any error. A bug's own message is left out, since it may hold a secret."""
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if sys.flags.dev_mode:
        raise error
    return f"a bug ({type(error).__name__}); PYTHONDEVMODE=1 shows where"
