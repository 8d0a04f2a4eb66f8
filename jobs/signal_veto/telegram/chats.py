"""Finding the channel that a user means, without joining it."""

import re
from typing import Any, NamedTuple

from telethon import functions, types

from signal_veto.domain.text import did_you_mean, letters
from signal_veto.errors import Failure
from signal_veto.telegram.connection import Connection, Refused

_LIST_SECONDS = 120  # an account's chats come 100 to a request
_SITE = r"(?:https?://)?(?:www\.)?(?:t\.me|telegram\.me|telegram\.dog)/"
_WEB_APP = r"(?:https?://)?web\.telegram\.org/\w*/?#"
_INVITE = re.compile(rf"(?:{_SITE}(?:\+|joinchat/)|tg://join\?invite=)([\w-]+)", re.IGNORECASE)
_ID = re.compile(rf"(?:{_SITE}c/|(?:{_WEB_APP})?(?:-100(?=\d{{10}})0*|-)?)(\d+)(?:[/?_].*)?", re.IGNORECASE)
_USERNAME = re.compile(rf"(?:@|{_SITE}(?:s/|@)?|{_WEB_APP}@|tg://resolve\?domain=)(\w+)(?:[/?&].*)?", re.IGNORECASE)
_NOT_FOUND = {
    "USERNAME_NOT_OCCUPIED": "Telegram has no channel of that name",
    "USERNAME_INVALID": "Telegram has no channel of that name",
    "INVITE_HASH_EXPIRED": "that invitation has expired. If you have joined the channel, give its title",
    "INVITE_HASH_INVALID": "that is not a valid invitation. If you have joined the channel, give its title",
}


class Chat(NamedTuple):
    telegram_id: int
    access_hash: int
    is_group: bool
    title: str
    username: str | None


def find(connection: Connection, typed: str) -> Chat:
    """By @name, link, id, or the title of a chat that the account has joined."""
    try:
        found = _look_up(connection, typed.strip())
    except Refused as refusal:
        raise Failure(f"cannot find {typed}: {_NOT_FOUND.get(refusal.code, refusal)}") from None
    if isinstance(found, types.ChannelForbidden):
        raise Failure(f"this account has been removed from {found.title}")
    if not isinstance(found, types.Channel):
        raise Failure(f"{typed} is a person, a bot or a basic group. Only channels and supergroups can be read")
    return Chat(found.id, found.access_hash, bool(found.megagroup), found.title, found.username)


def _look_up(connection: Connection, typed: str) -> Any:
    if link := _INVITE.match(typed):
        reply = connection.ask(functions.messages.CheckChatInviteRequest(link[1]))
        if not isinstance(reply, types.ChatInviteAlready):
            raise Failure("this account has not joined that channel. Join it in Telegram, then subscribe again")
        return reply.chat
    number = _ID.fullmatch(typed)
    if not number and (name := _USERNAME.fullmatch(typed)):
        reply = connection.ask(functions.contacts.ResolveUsernameRequest(name[1]))
        return next((chat for chat in reply.chats if reply.peer == types.PeerChannel(chat.id)), None)
    dialogs = connection.run(lambda: connection.client.get_dialogs(ignore_migrated=True), _LIST_SECONDS)
    joined = [dialog.entity for dialog in dialogs if not dialog.is_user]
    # A bare word is never looked up among all of Telegram's names, where a stranger's channel may have it.
    meant = (
        [chat for chat in joined if number and chat.id == int(number[1])]
        or [chat for chat in joined if typed == chat.title]
        or [chat for chat in joined if is_called(typed, chat.title, getattr(chat, "username", None))]
    )
    if len(meant) > 1:
        ids = ", ".join(f"{chat.id} ({chat.title})" for chat in meant)
        raise Failure(f"several of your chats are called {typed}. Give the id of one: {ids}")
    if not meant:
        hint = did_you_mean(typed, [chat.title for chat in joined], likeness=0.5)
        raise Failure(f"this account has joined no channel {typed}.{hint} For a public one, give its @name or link")
    return meant[0]


def is_called(typed: str, title: str, username: str | None) -> bool:
    return letters(typed) in {letters(title), letters(username or "")} - {""}
