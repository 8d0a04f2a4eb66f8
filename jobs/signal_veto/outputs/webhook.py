"""Posting one verdict to the user's receiver."""

import json
import uuid
from sqlite3 import Row

from signal_veto.domain.outage import Outage
from signal_veto.web import Web


def post(web: Web, url: str, verdict: Row) -> None:
    """Raises Outage unless the receiver answers 2xx."""
    body = dict(verdict) | {name: json.loads(verdict[name]) for name in ("targets", "warnings")}
    # A header cannot hold a channel's name as it is, and two homes can share a seq.
    key = uuid.uuid5(uuid.NAMESPACE_URL, f"signal-veto:{verdict['seq']}:{verdict['key']}")
    reply = web.start("POST", url, json=body, headers={"Idempotency-Key": str(key)})()
    if not 200 <= reply.status < 300:
        raise Outage(f"answered HTTP {reply.status}")
