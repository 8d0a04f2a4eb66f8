"""The Ollama client, made to send its requests as the rest of the job does."""

from functools import partial
from ipaddress import ip_address

import httpx

from signal_veto.web import Web

# Importing ollama builds a client that we never use, and httpx raises if that meets a SOCKS proxy in the environment.
# Given a transport, it reads no proxy.
_Client = httpx.Client
httpx.Client = partial(_Client, transport=httpx.BaseTransport())  # type: ignore[misc, assignment]
try:
    import ollama as ollama
finally:
    httpx.Client = _Client  # type: ignore[misc]


class Transport(httpx.BaseTransport):
    """Raises Outage. At the deadline the connection is closed, which also stops the model."""

    def __init__(self) -> None:
        self._web = Web()
        self.last_url = httpx.URL()
        self.seconds = 0.0

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self.last_url = request.url
        reply = self._web.start(
            request.method,
            str(request.url),
            seconds=self.seconds,
            headers={name: value for name, value in request.headers.items() if name != "accept-encoding"},
            data=request.content,
            proxies=dict.fromkeys(("http", "https", "all")) if _is_this_machine(request.url.host) else None,
        )()
        return httpx.Response(reply.status, content=reply.body)


def _is_this_machine(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified  # people who serve on 0.0.0.0 have that in OLLAMA_HOST
