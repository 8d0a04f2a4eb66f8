"""`add`: one signal from flags, or one post."""

import json
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from signal_veto.cli.context import home_and_settings
from signal_veto.cli.output import say
from signal_veto.cli.reading import post_on_standard_input
from signal_veto.domain.draft import admit
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.times import iso
from signal_veto.errors import Failure, UsageError
from signal_veto.home import Home
from signal_veto.importing.identity import fingerprint, message_id_of
from signal_veto.importing.rows import checked, summary
from signal_veto.intake.message import Effect, reading_of, time_of
from signal_veto.intake.reading import Intake
from signal_veto.posts.readings import Call, Instruction, Reading, Refusal
from signal_veto.store import inbox, signals
from signal_veto.store.channels import Channels
from signal_veto.store.database import Database, open_database, transaction
from signal_veto.store.posts import NewPost

_DONE = {"cancel": "Cancelled", "close": "Closed", "move_stop": "Passed on a stop move for"}
_LATER = {
    "awaits_verdict": "The edit is stored. The next tick judges the post as it was first seen, and then the edit.",
    "awaits_model": "The reader in code cannot read this post, so the next tick asks the model.",
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--post", action="store_true", help="read a signal or a follow-up from standard input")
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
    parser.add_argument("--reply-to", metavar="ID", help="with --post, the message id that it answers")
    parser.add_argument("--note")


def add(args: Namespace) -> int:
    home, settings = home_and_settings(args)
    if args.reply_to and not args.post:
        raise UsageError("--reply-to goes with --post")
    flags = {name: value.strip() for name in inbox.COLUMNS if (value := _flag(args, name)) and value.strip()}
    channel, message_id = flags.pop("channel", "manual"), message_id_of(flags.pop("message_id", None))
    published_at = flags.pop("published_at", iso(time.time()))
    try:
        post = NewPost(
            channel,
            message_id,
            post_on_standard_input() if args.post else None,
            published_at,
            message_id_of(args.reply_to),
        )
        with open_database(home) as db:
            return (
                _add_post(db, home, settings.fresh_minutes, post, flags) if args.post else _add(db, home, post, flags)
            )
    except BadSignal as refusal:
        raise Failure(f"nothing was added: {refusal}") from None
    except UnicodeError:
        raise Failure("nothing was added: it is not UTF-8 text") from None


def _add(db: Database, home: Home, named: NewPost, flags: dict[str, str]) -> int:
    channel = Channels(db)[named.channel]
    defaults = {"targets": channel.default_target_pct, "stoploss": channel.default_stop_pct}
    if missing := [name for name in ("symbol", "direction", *defaults) if not (name in flags or defaults.get(name))]:
        levels = [{"targets": "target", "stoploss": "stop"}[name] for name in missing if name in defaults]
        or_default = f"; or {admit(channel, *levels)}" if len(levels) == len(missing) else ""
        raise UsageError(f"add needs {', '.join(f'--{name}' for name in missing)}, or --post{or_default}")
    row = flags | {"channel": named.channel, "message_id": named.message_id, "published_at": named.published_at}
    draft = checked(row, channel)
    with transaction(db):
        row_id = None if inbox.row_named(db, named.channel, named.message_id) else inbox.add(db, row)
    if not row_id:
        return _already_there(named)
    return _tell_of_row(home, "Added", row | {"id": row_id, "symbol": draft.symbol, "direction": draft.direction})


def _add_post(db: Database, home: Home, fresh_minutes: float, post: NewPost, flags: dict[str, str]) -> int:
    reading = reading_of(post.text or "", post.reply_to is not None)
    if isinstance(reading, Call | Refusal) and not post.message_id:  # or one that is delivered twice is traded twice
        day = iso(time_of(post.published_at, time.time())[0])[:10]
        post = post._replace(message_id=fingerprint(f"{day} {flags.get('note', post.text)}"))
    with transaction(db):
        effect = Intake(db, home, fresh_minutes).hand_over(post._replace(given=json.dumps(flags)))
        # Nothing is kept of a post that comes to nothing, unless it is a reply, which may link others.
        is_useless = effect and (effect.reading == "refused" or (effect.reading == "other" and not post.reply_to))
        if effect and is_useless and effect.cause != "awaits_model":
            raise BadSignal(_why_not(effect, reading))
    if not effect:
        return _already_there(post)
    if effect.row:
        return _tell_of_row(home, "Added" if effect.reading == "signal" else "Edited", effect.row)
    if effect.follow_ups:
        for signal_id, said in effect.follow_ups:
            row_id = signals.by_id(db, signal_id).row_id
            what = f"row {row_id}" if row_id else "a signal whose row was deleted"
            say(f"{_DONE[said.action]} {what}{f': {effect.error}' if effect.error else ''}.")
        return int(effect.reading == "edit" and bool(effect.error))
    if effect.cause in _LATER:
        say(_LATER[effect.cause])
        return 0
    if effect.reading == "edit":
        return _already_there(post, " The edit changes no level, or it is too late for new ones.")
    raise BadSignal(_why_not(effect, reading))


def _why_not(effect: Effect, reading: Reading) -> str:
    if isinstance(reading, Instruction):
        return "the post is a follow-up, but its signal was not found; give --channel and --reply-to"
    if isinstance(reading, Call) and reading.ticked:
        return effect.error or "the post tells of a result, such as a ticked target, so it is not a new signal"
    if effect.reading == "other" and effect.error:
        return f"the post is not a signal: {effect.error}"
    return effect.error or "the post is not a signal"


def _already_there(post: NewPost, more: str = "") -> int:
    say(f"Already there, and left as it was: message {post.message_id} of {post.channel}.{more}")
    return 0


def _tell_of_row(home: Home, verb: str, row: Mapping[str, object]) -> int:
    row_id = row["id"]
    say(f"{verb} row {row_id}: {summary(row)}")
    say(f"After the next tick: {home.command(f'show {row_id}')}")
    return 0


def _flag(args: Namespace, name: str) -> str | None:
    value: str | list[str] | None = getattr(args, name)
    return "; ".join(word.rstrip(",") for word in value) if isinstance(value, list) else value
