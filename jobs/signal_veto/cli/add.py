"""`add`: one signal, from flags or from a post."""

import sys
import time
from argparse import ArgumentParser, Namespace

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.output import say
from signal_veto.domain.signal import MAX_NOTE_LENGTH, BadSignal
from signal_veto.domain.times import iso
from signal_veto.errors import Failure, UsageError
from signal_veto.importing.rows import InboxValues, checked, fingerprint, post_row, summary
from signal_veto.posts.reader import NotASignal
from signal_veto.store import inbox
from signal_veto.store.database import open_database

_REQUIRED = ("symbol", "direction", "targets", "stoploss")
_MAX_POST_BYTES = 4 * MAX_NOTE_LENGTH


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--post", action="store_true", help="read the signal from a post on standard input")
    parser.add_argument("--symbol", help="such as BTCUSDT or BTC")
    parser.add_argument("--direction", help="long or short")
    parser.add_argument("--targets", nargs="+", action="extend", metavar="PRICE")
    parser.add_argument("--stoploss", metavar="PRICE")
    parser.add_argument("--entry-from", metavar="PRICE", help="one edge of the entry zone")
    parser.add_argument("--entry-to", metavar="PRICE", help="the other edge")
    parser.add_argument("--leverage", help="such as 25 or 5-10x")
    parser.add_argument("--published-at", metavar="TIME", help="such as 2026-01-13T11:30:03Z (default: now)")
    parser.add_argument("--channel", help="where it came from (default: manual)")
    parser.add_argument("--message-id", metavar="ID", help="with the channel, makes adding it twice harmless")
    parser.add_argument("--note")


def add(args: Namespace) -> int:
    home, _ = home_and_settings(args)
    flags = {name: value.strip() for name in inbox.COLUMNS if (value := _flag(args, name)) and value.strip()}
    if not args.post and (missing := [f"--{name}" for name in _REQUIRED if name not in flags]):
        raise UsageError(f"add needs {', '.join(missing)}, or --post")
    try:
        row: InboxValues = {"channel": "manual", "message_id": None, "published_at": iso(time.time())}
        row |= (_post() if args.post else {}) | flags
        draft = checked(row)
        if args.post and not row["message_id"]:  # or a post that is delivered twice would be traded twice
            row["message_id"] = fingerprint(f"{iso(draft.published_at.seconds)[:10]} {row['note']}")
    except NotASignal:
        raise Failure("nothing was added: the post is not a signal") from None
    except BadSignal as refusal:
        raise Failure(f"nothing was added: {refusal}") from None
    with open_database(home) as db:
        if not inbox.insert(db, [row]):
            say(f"Already there, and left as it was: message {row['message_id']} of {row['channel']}.")
            return 0
        row_id = inbox.last_inserted(db)
    say(f"Added row {row_id}: {summary(row | {'symbol': draft.symbol, 'direction': draft.direction})}")
    say(f"After the next tick: {home.command(f'show {row_id}')}")
    return 0


def _flag(args: Namespace, name: str) -> str | None:
    value: str | list[str] | None = getattr(args, name)
    return "; ".join(word.rstrip(",") for word in value) if isinstance(value, list) else value


def _post() -> InboxValues:
    if sys.stdin.isatty():
        say("Paste the post, then press Ctrl-D.")
    data = sys.stdin.buffer.read(_MAX_POST_BYTES + 1)
    if len(data) > _MAX_POST_BYTES:
        raise BadSignal(f"the post is longer than {MAX_NOTE_LENGTH:,} characters")
    try:
        return post_row(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadSignal("the post is not UTF-8 text") from None
