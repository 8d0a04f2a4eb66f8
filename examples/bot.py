"""Enters each actionable signal once, and obeys what follows. Usage: python3 bot.py HOME/state/signals.db bot.db"""

import json
import sqlite3
import sys
import time
from pathlib import Path

EVENTS = """SELECT events.*, pair, direction FROM events LEFT JOIN actionable USING (key)
            WHERE events.seq > ? ORDER BY events.seq"""
ENTRIES = "SELECT *, (SELECT max(seq) FROM events WHERE key = actionable.key) AS event FROM actionable ORDER BY seq"


def place_order(signal):  # your exchange calls go in these two functions
    trade = f"{signal['direction']} {signal['pair']} at {signal['safe_leverage']}x"
    print(f"order {signal['key']}: {trade}, stop {signal['current_stop']}, {json.loads(signal['exits'])}", flush=True)


def obey(event, trade):
    """Return the trade's stop. An edit may bring a wider one, or another coin or side, and those are not taken."""
    key, side = event["key"], 1 if trade["direction"] == "long" else -1
    if event["action"] == "withdraw":
        print(f"cancel any unfilled order of {key}: {event['reason']}", flush=True)
        if event["reason"] == "closed":
            print(f"leave the trade of {key}", flush=True)
    elif event["action"] == "follow" and (event["pair"], event["direction"]) == (trade["pair"], trade["direction"]):
        print(f"restore the order of {key}, if it was cancelled unfilled", flush=True)
    elif event["action"] == "move_stop" and side * (event["stop"] - trade["stop"]) > 0:
        print(f"the stop of {key} is {event['stop']}", flush=True)
        return event["stop"]
    return trade["stop"]


signals = sqlite3.connect(Path(sys.argv[1]).resolve().as_uri() + "?mode=ro", uri=True, timeout=30)
own = sqlite3.connect(sys.argv[2], isolation_level=None)
signals.row_factory = own.row_factory = sqlite3.Row
# seq is the last event that a trade has obeyed.
own.execute("CREATE TABLE IF NOT EXISTS traded (key TEXT PRIMARY KEY, pair, direction, stop, seq)")
cursor = 0

while True:
    try:
        events, entries = signals.execute(EVENTS, [cursor]).fetchall(), signals.execute(ENTRIES).fetchall()
    except sqlite3.OperationalError as error:  # it passes, as when a tick is just starting
        print(f"cannot read the signals: {error}", file=sys.stderr)
        events = entries = []
    for event in events:
        cursor = event["seq"]
        if trade := own.execute("SELECT * FROM traded WHERE key = ? AND seq < ?", [event["key"], cursor]).fetchone():
            own.execute("UPDATE traded SET stop = ?, seq = ? WHERE key = ?", [obey(event, trade), cursor, event["key"]])
    for signal in entries:
        # The key is saved first: a crash here may miss one trade, but can never double one.
        trade = [signal[name] for name in ("key", "pair", "direction", "current_stop", "event")]
        if own.execute("INSERT OR IGNORE INTO traded VALUES (?, ?, ?, ?, ?)", trade).rowcount:
            place_order(signal)
    time.sleep(0.25)
