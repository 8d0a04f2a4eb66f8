"""A loopback HTTP server for tests and benchmarks."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

CLOSED_PORT = "http://127.0.0.1:9"


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict
    body: object


class Response(NamedTuple):
    body: object  # bytes, an iterator of bytes sent as they come, or anything else as JSON
    status: int = 200
    headers: dict | None = None


def drip():
    while True:
        time.sleep(0.1)
        yield b" "


def flood():
    while True:
        yield b" " * 65536


class Server(ThreadingHTTPServer):
    """Subclasses implement respond(request). `gate` holds every reply while it is clear."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.gate = threading.Event()
        self.gate.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed in mid-request on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(sent) < length:
            raise ConnectionError("the client was killed between its headers and its body")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(url.path, dict(parse_qsl(url.query)), headers, json.loads(sent) if sent else None)
        self.server.requests.append(request)
        self.server.gate.wait()
        body, status, headers = self.server.respond(request)
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        if not hasattr(body, "__next__"):
            body = [body if isinstance(body, bytes) else json.dumps(body).encode()]
            self.send_header("Content-Length", len(body[0]))
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Receiver(Server):
    """A webhook receiver."""

    status = 200

    def __init__(self):
        super().__init__()
        self.accepted = []

    @property
    def told(self):
        return [(request.body["key"], request.body["action"]) for request in self.accepted]

    def respond(self, request):
        if self.status == 200:
            self.accepted.append(request)
        return Response({}, self.status)
