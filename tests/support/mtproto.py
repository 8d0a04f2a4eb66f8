"""A loopback MTProto 2.0 server, which an unchanged Telethon talks to."""

import gzip
import os
import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress
from hashlib import sha256
from zlib import crc32

from telethon import functions, types
from telethon.crypto import AES, AuthKey
from telethon.extensions import BinaryReader
from telethon.network.mtprotostate import MTProtoState
from telethon.sessions import StringSession
from telethon.tl.core import GzipPacked, MessageContainer, RpcResult

from support.key_exchange import KeyExchange

VECTOR = 0x1CB5C415


class RpcError(Exception):
    def __init__(self, code, name):
        self.code, self.name = code, name


class MTProtoServer(socketserver.ThreadingTCPServer):
    """Subclasses implement answer(request). `gate` holds every reply while it is clear."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Link)
        self.key = AuthKey(os.urandom(256))
        self.lock = threading.RLock()
        self.gate = threading.Event()
        self.gate.set()
        self.links = []
        self.connections = 0
        self.overlaps = 0  # times that a client connected while another was connected
        self.requests = []
        self.bugs = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self.shutdown()
        self.hang_up()
        self.server_close()
        assert not self.bugs, self.bugs

    def session(self, with_key=True):
        session = StringSession()
        session.set_dc(2, *self.server_address)
        session.auth_key = self.key if with_key else AuthKey(bytes(256))
        return session.save()

    def push(self, update):
        for link in list(self.links):
            link.send(bytes(update))

    def hang_up(self):
        for link in list(self.links):
            with suppress(OSError):
                link.request.shutdown(socket.SHUT_RDWR)


class _Link(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        server = self.server
        self.session_id, self.sent, self.last_id, self.sending = None, 0, 0, threading.Lock()
        self.exchange = KeyExchange()
        with server.lock:
            server.connections += 1
            server.overlaps += any(link.is_open() for link in server.links)
            server.links.append(self)
        try:
            with suppress(OSError):
                while len(head := self.rfile.read(8)) == 8:
                    size = struct.unpack("<i", head[:4])[0] - 8
                    if len(frame := self.rfile.read(size)) == size:
                        self.receive(frame[:-4])
        except Exception as error:
            server.bugs.append(error)
            raise
        finally:
            with server.lock:
                server.links.remove(self)

    def is_open(self):
        """By the kernel's account, since this link's thread may not have seen the end yet."""
        established = 1
        if hasattr(socket, "TCP_INFO"):
            return self.request.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == established
        return True

    def receive(self, packet):
        if packet[:8] == bytes(8):
            reply = bytes(self.exchange.answer(BinaryReader(packet[20:]).tgread_object()))
            self.server.key = self.exchange.key or self.server.key
            return self.frame(struct.pack("<qqi", 0, 1, len(reply)) + reply)
        if packet[:8] != struct.pack("<Q", self.server.key.key_id):
            return self.frame(struct.pack("<i", -404))
        plain = AES.decrypt_ige(packet[24:], *MTProtoState._calc_key(self.server.key.key, packet[8:24], True))
        _, self.session_id, message_id, _, size = struct.unpack("<qqqii", plain[:32])
        return self.take(message_id, BinaryReader(plain[32 : 32 + size]).tgread_object())

    def take(self, message_id, request):
        if isinstance(request, MessageContainer):
            for message in request.messages:
                self.take(message.msg_id, message.obj)
        elif isinstance(request, GzipPacked):
            self.take(message_id, BinaryReader(request.data).tgread_object())
        elif isinstance(request, functions.InvokeWithLayerRequest | functions.InitConnectionRequest):
            self.take(message_id, request.query)
        elif isinstance(request, functions.PingRequest):
            self.send(bytes(types.Pong(message_id, request.ping_id)))
        elif not isinstance(request, types.MsgsAck):
            self.server.requests.append(request)
            self.server.gate.wait()
            self.send(struct.pack("<Iq", RpcResult.CONSTRUCTOR_ID, message_id) + self.result(request))

    def result(self, request):
        try:
            with self.server.lock:
                reply = self.server.answer(request)
                if isinstance(reply, list):
                    return struct.pack("<Ii", VECTOR, len(reply)) + b"".join(map(bytes, reply))
                data = bytes(reply)
        except RpcError as error:
            return bytes(types.RpcError(error.code, error.name))
        packed = struct.pack("<I", GzipPacked.CONSTRUCTOR_ID) + types.TLObject.serialize_bytes(gzip.compress(data))
        return min(data, packed, key=len)

    def send(self, body):
        if self.session_id is None:
            return
        key = self.server.key
        with self.sending:
            self.last_id = max(self.last_id + 4, int(time.time() * 2**30) * 4 + 1)
            plain = struct.pack("<qqqii", 0, self.session_id, self.last_id, 2 * self.sent + 1, len(body)) + body
            plain += os.urandom(-(len(plain) + 12) % 16 + 12)
            check = sha256(key.key[96:128] + plain).digest()[8:24]
            secret = AES.encrypt_ige(plain, *MTProtoState._calc_key(key.key, check, False))
            self.frame(struct.pack("<Q", key.key_id) + check + secret)

    def frame(self, packet):
        data = struct.pack("<ii", len(packet) + 12, self.sent) + packet
        self.sent += 1
        with suppress(OSError):
            self.request.sendall(data + struct.pack("<I", crc32(data)))
