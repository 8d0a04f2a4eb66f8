"""Telegram on loopback: one account and its channels, for tests and benchmarks.

    with Telegram() as telegram:
        whales = telegram.channel("Whale Signals", "whales")
        telegram.log_in(job)  # or: telegram.seed(job.home); job.run("login", input=telegram.answers())
        job.run("subscribe", "@whales", "--trade")
        first = whales.post("#BTC long, TP 101, SL 98")
        whales.post("Cancel", reply_to=first, push=False)

Always seed a home before `login`: without a session file, Telethon dials the real Telegram.
"""

import copy
import inspect
import os
import time
from base64 import urlsafe_b64decode
from datetime import UTC, datetime
from hashlib import sha256

from telethon import password as srp
from telethon import types

from support.key_exchange import PRIME
from support.mtproto import MTProtoServer, RpcError

API_ID, API_HASH = 12345, "0123456789abcdef0123456789abcdef"
PHONE, CODE = "447700900123", "24680"
ADMIN, MEMBER = 71, 72
ME = types.User(70, is_self=True, access_hash=1, first_name="Trader")
_WITHOUT_LOGIN = (
    "GetConfig",
    "SendCode",
    "SignIn",
    "GetPassword",
    "CheckPassword",
    "ExportLoginToken",
    "ImportLoginToken",
)


def _date(seconds=None):
    return datetime.fromtimestamp(int(seconds or time.time()), UTC)


def _blank(kind, **given):
    """With zeros for the fields that nothing here reads."""
    fields = inspect.signature(kind).parameters.values()
    return kind(
        **{each.name: "" if each.annotation is str else 0 for each in fields if each.default is each.empty} | given
    )


class Channel:
    def __init__(self, server, number, title, username, group, joined):
        self._server, self.id, self.title, self.username = server, 1_500_000_000 + number, title, username
        self.group, self.joined, self.invite = group, joined, f"Invite{number}"
        self.peer = types.PeerChannel(self.id)
        self.access_hash = -(7**20) - number
        self.admins = {ADMIN}
        self.messages = {}
        self.is_lost = False
        self.withheld = set()  # the ids of messages that are of a later layer than the client's
        self._last_id = 0
        self._log = []  # a kind of change and a message id, for each pts after the first
        self._oldest_pts = 1

    @property
    def pts(self):
        return len(self._log) + 1

    @property
    def entity(self):
        kind = {"megagroup": self.group, "broadcast": not self.group, "left": not self.joined}
        photo = types.ChatPhotoEmpty()
        return types.Channel(
            self.id, self.title, photo, _date(), access_hash=self.access_hash, username=self.username, **kind
        )

    def texts(self):
        return {number: each.message for number, each in self.messages.items() if isinstance(each, types.Message)}

    def post(self, text, *, at=None, reply_to=None, forwarded_from=None, sender=ADMIN, push=True, **fields):
        """Return its id. `at` and `forwarded_from` are Unix times, and `fields` are Telegram's own."""
        if isinstance(reply_to, int):
            reply_to = types.MessageReplyHeader(reply_to_msg_id=reply_to)
        if forwarded_from:
            fields["fwd_from"] = types.MessageFwdHeader(_date(forwarded_from), from_name="elsewhere")
        if self.group:
            fields["from_id"] = types.PeerUser(sender) if isinstance(sender, int) else sender
        kind = types.MessageService if "action" in fields else types.Message
        with self._server.lock:
            self._last_id += 1
            self.messages[self._last_id] = kind(
                self._last_id, self.peer, _date(at), text, post=not self.group, reply_to=reply_to, **fields
            )
            return self._changed("new", self._last_id, push)

    def edit(self, number, text=None, *, at=None, entities=None, push=True):
        """Without a text, it is the edit that a reaction makes."""
        with self._server.lock:
            message = self.messages[number] = copy.copy(self.messages[number])
            was_edited = message.edit_date and not message.edit_hide
            message.edit_date, message.edit_hide = _date(at), text is None and not was_edited
            if text is not None:
                message.message, message.entities = text, entities
            self._changed("edit", number, push)

    def delete(self, number, *, push=True):
        with self._server.lock:
            del self.messages[number]
            self._changed("delete", number, push)

    def forget_changes(self):
        """As Telegram does after a while: a client that is behind must read the history."""
        self._oldest_pts = self.pts

    def _changed(self, kind, number, push):
        self._log.append((kind, number))
        if push:
            self._server.push(types.Updates([self._update(kind, number, self.pts)], [], [self.entity], _date(), 0))
        return number

    def _update(self, kind, number, pts):
        if kind == "delete":
            return types.UpdateDeleteChannelMessages(self.id, [number], pts, 1)
        update = types.UpdateNewChannelMessage if kind == "new" else types.UpdateEditChannelMessage
        return update(self.served(number), pts, 1)

    def served(self, number):
        message = self.messages.get(number, types.MessageEmpty(number, self.peer))
        if number in self.withheld and number in self.messages:
            message = copy.copy(message)
            message.message, message.entities, message.media = "", None, types.MessageMediaUnsupported()
        return message

    def dialog(self):
        top = max(self.messages, default=0)
        return _blank(
            types.Dialog, peer=self.peer, top_message=top, notify_settings=types.PeerNotifySettings(), pts=self.pts
        )

    def history(self, request):
        newest_first = sorted(self.messages.values(), key=lambda each: -each.id)
        skipped = sum(
            each.id >= request.offset_id if request.offset_id else each.date >= request.offset_date
            for each in (newest_first if request.offset_id or request.offset_date.timestamp() else [])
        )
        start = skipped + request.add_offset
        found = [self.served(each.id) for each in newest_first[max(0, start) : max(0, start + min(request.limit, 100))]]
        return types.messages.ChannelMessages(self.pts, len(newest_first), found, [], [self.entity], [])

    def with_ids(self, ids):
        assert len(ids) <= 100
        if self.messages.keys().isdisjoint(ids):
            raise RpcError(400, "MESSAGE_IDS_EMPTY")
        return types.messages.ChannelMessages(self.pts, len(ids), [*map(self.served, ids)], [], [self.entity], [])

    def difference(self, request, timeout):
        """Messages come as they are now, not as they were at each change."""
        if not 0 < request.pts <= self.pts:
            raise RpcError(400, "PERSISTENT_TIMESTAMP_INVALID")
        if request.pts < self._oldest_pts or request.pts + request.limit < self.pts:
            return types.updates.ChannelDifferenceTooLong(self.dialog(), [], [self.entity], [], True, timeout)
        changes = self._log[request.pts - 1 :][: self._server.changes_per_reply]
        if not changes:
            return types.updates.ChannelDifferenceEmpty(self.pts, True, timeout)
        pts = request.pts + len(changes)
        changes = [(kind, number) for kind, number in changes if kind == "delete" or number in self.messages]
        new = [self.served(number) for kind, number in changes if kind == "new"]
        others = [self._update(kind, number, pts) for kind, number in changes if kind != "new"]
        return types.updates.ChannelDifference(pts, new, others, [self.entity], [], pts == self.pts, timeout)


class Telegram(MTProtoServer):
    """It answers only requests that read, so one that joins, sends or marks as read fails the test."""

    def __init__(self):
        super().__init__()
        self.channels = []
        self.is_logged_in = False
        self.password = None
        self.poll_seconds = None  # the pause that it asks for between polls
        self.before = {}  # a request's name -> a function that is called first, and may raise RpcError
        self.other_centres = []
        self.changes_per_reply = 100
        self.code_reply = types.auth.SentCode(types.auth.SentCodeTypeApp(len(CODE)), "code-hash")
        self.token_seconds = 30
        self._token = self._scanned = None
        self._needs_password = False

    def channel(self, title, username=None, *, group=False, joined=True):
        self.channels.append(Channel(self, len(self.channels) + 1, title, username, group, joined))
        return self.channels[-1]

    def seed(self, home, with_key=True):
        """Give a home a session that points here. It is not logged in yet."""
        path = home / "state" / "telegram.session"
        path.touch(mode=0o600)
        path.write_text(self.session(with_key))

    def answers(self):
        """What a new user types into `login`."""
        return "".join(f"{line}\n" for line in (API_ID, API_HASH, f"+{PHONE}", CODE, self.password) if line)

    def log_in(self, job):
        """Leave a home as `login` would."""
        self.seed(job.home)
        self.is_logged_in = True
        job.set(VETO_TELEGRAM_API_ID=API_ID, VETO_TELEGRAM_API_HASH=API_HASH)

    def scan(self, link, centre=None):
        """As the app does with a QR code. `centre` is the number and server of the account's own data centre."""
        with self.lock:
            token = urlsafe_b64decode(link.removeprefix("tg://login?token=") + "==")
            assert token == self._token, "that token has expired"
            self._scanned = centre or (None, self)
            self._scanned[1]._token = token
        self.push(types.UpdateShort(types.UpdateLoginToken(), _date()))

    def fail(self, request_name, code, error, after=0):
        """Refuse one such request, after answering that many."""
        turns = iter([False] * after + [True])

        def refuse():
            if next(turns, False):
                raise RpcError(code, error)

        self.before[request_name] = refuse

    def asked(self):
        return [type(request).__name__.removesuffix("Request") for request in self.requests]

    def answer(self, request):
        name = type(request).__name__.removesuffix("Request")
        self.before.get(name, lambda: None)()
        if not (self.is_logged_in or name in _WITHOUT_LOGIN):
            raise RpcError(401, "SESSION_PASSWORD_NEEDED" if self._needs_password else "AUTH_KEY_UNREGISTERED")
        return getattr(self, f"_{name}")(request)

    def _find(self, given):
        (channel,) = (each for each in self.channels if each.id == given.channel_id)
        if channel.is_lost or given.access_hash != channel.access_hash:
            raise RpcError(400, "CHANNEL_PRIVATE" if channel.is_lost else "CHANNEL_INVALID")
        return channel

    def _GetConfig(self, _):
        return _blank(types.Config, date=_date(), expires=_date(), test_mode=False, dc_options=self.other_centres)

    def _GetUsers(self, _):
        return [ME]

    def _GetState(self, _):
        return types.updates.State(1, 0, _date(), 0, 0)

    def _GetDifference(self, _):
        return types.updates.DifferenceEmpty(_date(), 0)

    def _GetHistory(self, request):
        return self._find(request.peer).history(request)

    def _GetMessages(self, request):
        return self._find(request.channel).with_ids([each.id for each in request.id])

    def _GetChannelDifference(self, request):
        return self._find(request.channel).difference(request, self.poll_seconds)

    def _GetParticipants(self, request):
        assert isinstance(request.filter, types.ChannelParticipantsAdmins)
        rights = types.ChatAdminRights()
        admins = [
            types.ChannelParticipantAdmin(each, ADMIN, _date(), rights) for each in self._find(request.channel).admins
        ]
        return types.channels.ChannelParticipants(len(admins), admins, [], [])

    def _ResolveUsername(self, request):
        if request.username.lower().endswith("bot"):
            return types.contacts.ResolvedPeer(types.PeerUser(MEMBER), [], [types.User(MEMBER, access_hash=2)])
        for channel in self.channels:
            if (channel.username or "").lower() == request.username.lower():
                return types.contacts.ResolvedPeer(channel.peer, [channel.entity], [])
        raise RpcError(400, "USERNAME_NOT_OCCUPIED")

    def _CheckChatInvite(self, request):
        for channel in self.channels:
            if channel.invite == request.hash and channel.joined:
                return types.ChatInviteAlready(channel.entity)
            if channel.invite == request.hash:
                return types.ChatInvite(channel.title, types.PhotoEmpty(0), 1, 0, channel=True)
        raise RpcError(400, "INVITE_HASH_EXPIRED")

    def _GetDialogs(self, _):
        joined = [channel for channel in self.channels if channel.joined]
        return types.messages.Dialogs([each.dialog() for each in joined], [], [each.entity for each in joined], [])

    def _SendCode(self, request):
        if (request.api_id, request.api_hash) != (API_ID, API_HASH):
            raise RpcError(400, "API_ID_INVALID")
        if request.phone_number != PHONE:
            raise RpcError(400, "PHONE_NUMBER_INVALID")
        return self.code_reply

    def _SignIn(self, request):
        is_mailed = isinstance(self.code_reply.type, types.auth.SentCodeTypeEmailCode)
        code = getattr(request.email_verification, "code", None) if is_mailed else request.phone_code
        if (request.phone_number, request.phone_code_hash, code) != (PHONE, "code-hash", CODE):
            raise RpcError(400, "PHONE_CODE_INVALID")
        return self._past_the_first_step()

    def _ExportLoginToken(self, request):
        if (request.api_id, request.api_hash) != (API_ID, API_HASH):
            raise RpcError(400, "API_ID_INVALID")
        if not self._scanned:
            self._token = os.urandom(31)
            return types.auth.LoginToken(_date(time.time() + self.token_seconds), self._token)
        if self._scanned[1] is not self:
            return types.auth.LoginTokenMigrateTo(self._scanned[0], self._token)
        return types.auth.LoginTokenSuccess(self._past_the_first_step())

    def _ImportLoginToken(self, request):
        if request.token != self._token:
            raise RpcError(400, "AUTH_TOKEN_INVALID")
        return types.auth.LoginTokenSuccess(self._past_the_first_step())

    def _past_the_first_step(self):
        if self.password:
            self._needs_password = True
            raise RpcError(401, "SESSION_PASSWORD_NEEDED")
        return self._authorised()

    def _GetPassword(self, _):
        """The server's side of SRP."""
        kind = types.PasswordKdfAlgoSHA256SHA256PBKDF2HMACSHA512iter100000SHA256ModPow
        algo, p = kind(b"first salt", b"second salt", 3, PRIME), int.from_bytes(PRIME)
        verifier, secret = int.from_bytes(srp.compute_digest(algo, self.password)), int.from_bytes(os.urandom(256))
        k = int.from_bytes(_hash(PRIME, algo.g.to_bytes(256)))
        public = ((k * verifier + pow(algo.g, secret, p)) % p).to_bytes(256)
        self._srp = algo, verifier, secret, public
        unknown = types.SecurePasswordKdfAlgoUnknown()
        return types.account.Password(algo, unknown, b"", has_password=True, current_algo=algo, srp_B=public, srp_id=1)

    def _CheckPassword(self, request):
        algo, verifier, secret, public = self._srp
        theirs, p = request.password.A, int.from_bytes(algo.p)
        shared = pow(int.from_bytes(theirs) * pow(verifier, int.from_bytes(_hash(theirs, public)), p), secret, p)
        group = srp.xor(_hash(algo.p), _hash(algo.g.to_bytes(256)))
        proof = _hash(group, _hash(algo.salt1), _hash(algo.salt2), theirs, public, _hash(shared.to_bytes(256)))
        if not self._needs_password or proof != request.password.M1:
            raise RpcError(400, "PASSWORD_HASH_INVALID")
        return self._authorised()

    def _authorised(self):
        self.is_logged_in, self._needs_password = True, False
        return types.auth.Authorization(ME)

    def _LogOut(self, _):
        self.is_logged_in = False
        return types.auth.LoggedOut()


def _hash(*parts):
    return sha256(b"".join(parts)).digest()


def mirror(job, name):
    """A channel as a home knows it, in the form of Channel.texts()."""
    rows = job.sql("SELECT message_id, text, deleted, max(id) FROM posts WHERE channel = ? GROUP BY message_id", name)
    return {int(row["message_id"]): row["text"] for row in rows if not row["deleted"]}
