"""Reading an exchange's reply: candles, a refusal of this symbol, or an outage."""

import re
import time
from email.utils import mktime_tz, parsedate_tz
from operator import itemgetter

import numpy as np

from signal_veto.domain.candles import Candles
from signal_veto.domain.fast_json import from_json
from signal_veto.domain.outage import Outage
from signal_veto.domain.text import clip, printable
from signal_veto.market.exchanges import Exchange
from signal_veto.web import Reply

_LONGEST_BAN_SECONDS = 3 * 86400
_CLOCK_NOISE_SECONDS = 3  # the header has whole seconds, and takes time to arrive


class Unlisted(Exception):
    """The exchange does not have this symbol."""


class Refused(Exception):
    """The exchange refuses this one request. Its other symbols may be fine."""


def read_reply(exchange: Exchange, reply: Reply) -> Candles:
    _check_status(exchange, reply)
    try:
        if reply.status == 200 and _is_bare_table(reply.body):
            lines = reply.body[2:-2].decode().split("],[")
            return Candles.from_rows(np.loadtxt(lines, delimiter=",", quotechar='"', usecols=range(6), comments=None))
        body = from_json(reply.body)
        code, message = exchange.error(body)
        if code == "0" and reply.status == 200:
            return _candles(exchange, exchange.rows(body))
    except (ValueError, LookupError, TypeError, OverflowError):
        raise Outage(f"sent a reply that is not candles (HTTP {reply.status})") from None
    said = printable(clip(f"{code} {message}", 120))
    if re.match(exchange.unlisted, said, re.IGNORECASE):
        raise Unlisted
    if code == exchange.throttled:
        raise Outage(f"is throttling this address ({said})", ban_seconds=_ban_seconds(reply, 30))
    if reply.status == 400 or code == "10001":
        raise Refused(f"refused the request ({said})")
    raise Outage(f"reports an error ({said})")


def clock_ahead(reply: Reply) -> float:
    """By how many seconds this machine's clock is ahead of the exchange's."""
    date = parsedate_tz(reply.headers.get("Date", ""))
    ahead = reply.received_at - mktime_tz(date) if date else 0
    return ahead if abs(ahead) > _CLOCK_NOISE_SECONDS else 0


def _check_status(exchange: Exchange, reply: Reply) -> None:
    status = reply.status
    if status == 429:
        raise Outage("is throttling this address (HTTP 429)", ban_seconds=_ban_seconds(reply, 60))
    if status == 418 or (status == 403 and b"too frequent" in reply.body.lower()):
        raise Outage(f"has banned this address (HTTP {status})", ban_seconds=_ban_seconds(reply, 600))
    if status == 451 or (status == 403 and b"your country" in reply.body.lower()):
        raise Outage(f"blocks this region (HTTP {status})", region_blocked=True)
    if status == 403:  # a firewall's rule or a ban, and either passes
        ban = _ban_seconds(reply, exchange.forbidden_seconds)
        raise Outage("refuses this address for now (HTTP 403)", ban_seconds=ban)
    if status not in (200, 400):
        raise Outage(f"is down (HTTP {status})")


def _ban_seconds(reply: Reply, default: float) -> float:
    stated = [float(seconds) for seconds in re.findall(r"^\d+$", reply.headers.get("Retry-After", ""))]
    stated += [int(ms) / 1000 - time.time() for ms in re.findall(rb"banned until (\d{13})", reply.body)]
    return min(max((seconds for seconds in stated if seconds > 0), default=default), _LONGEST_BAN_SECONDS)


def _is_bare_table(body: bytes) -> bool:
    """Binance's rows are CSV but for their brackets, and a backlog reads them twice as quickly as that."""
    return body.startswith(b"[[1") and body.endswith(b"]]") and b" " not in body and b"\n" not in body


def _candles(exchange: Exchange, rows: object) -> Candles:
    if not isinstance(rows, list):
        raise TypeError
    if exchange.closed_flag_column is not None:
        # The newest is never taken as closed anyway, and is the newest price.
        rows = rows[:1] + [row for row in rows[1:] if row[exchange.closed_flag_column] != "0"]
    columns = itemgetter(0, 1, 2, 3, 4, exchange.volume_column)
    return Candles.from_rows(np.array([float(cell) for row in rows for cell in columns(row)]))
