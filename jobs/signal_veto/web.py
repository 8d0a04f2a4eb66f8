"""HTTP calls with a deadline from start to end, a size limit, and errors that never hold the URL."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import requests
from urllib3.exceptions import MaxRetryError

from signal_veto.domain.outage import Outage
from signal_veto.threads import in_background

CONNECT_SECONDS = 4
DEADLINE_SECONDS = 10
MAX_REPLY_BYTES = 2_000_000
MAX_PARALLEL = 16


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    received_at: float = field(default_factory=lambda: time.time())  # looked up late, for a clock that tests set


class Web:
    def __init__(self) -> None:
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=MAX_PARALLEL))

    def start(
        self, method: str, url: str, *, seconds: float | None = None, max_bytes: int = MAX_REPLY_BYTES, **options: Any
    ) -> Callable[[], Reply]:
        """Send a request, and return the function that waits for its reply or raises Outage."""
        seconds = seconds or DEADLINE_SECONDS
        deadline = time.monotonic() + seconds
        options["timeout"] = (CONNECT_SECONDS, seconds)
        # The library's timeout is per read, so a server that drips bytes would never meet it.
        future = in_background(lambda: self._send(method, url, max_bytes, options))

        def reply() -> Reply:
            try:
                return future.result(max(0, deadline - time.monotonic()))
            except (TimeoutError, requests.Timeout) as error:
                raise Outage("did not answer in time", may_have_arrived=_was_sent(error)) from None
            except requests.exceptions.SSLError:
                raise Outage("failed the TLS handshake or certificate check") from None
            except (requests.RequestException, ValueError) as error:
                raise Outage("cannot be reached", may_have_arrived=_was_sent(error)) from None

        return reply

    def _send(self, method: str, url: str, max_bytes: int, options: dict[str, Any]) -> Reply:
        with self._session.request(method, url, stream=True, allow_redirects=False, **options) as response:
            body = bytearray()
            for chunk in response.iter_content(1 << 17):
                body += chunk
                if len(body) > max_bytes:
                    raise Outage(f"sent a reply of over {max_bytes:,} bytes", may_have_arrived=True)
            return Reply(response.status_code, response.headers, bytes(body))


def _was_sent(error: Exception) -> bool:
    """The library wraps only a failure to connect in MaxRetryError."""
    return not any(isinstance(cause, MaxRetryError) for cause in error.args)
