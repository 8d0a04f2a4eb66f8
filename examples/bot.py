"""Enters each actionable signal once, and obeys what follows. Usage: python3 bot.py HOME/state/signals.db bot.db"""

import json
import sqlite3
import sys
import time
from pathlib import Path

EVENTS = """SELECT events.*, current_stop, key IN (SELECT key FROM actionable) AS can_enter
            FROM events LEFT JOIN verdicts USING (key) WHERE events.seq > ? ORDER BY events.seq"""
ENTRIES = "SELECT *, (SELECT max(seq) FROM events WHERE key = actionable.key) AS event FROM actionable ORDER BY seq"


def place_order(signal):  # your exchange calls go in these two functions
    trade = f"{signal['direction']} {signal['pair']} at {signal['safe_leverage']}x"
    print(f"order {signal['key']}: {trade}, stop {signal['current_stop']}, {json.loads(signal['exits'])}", flush=True)


def obey(event):
    if event["action"] == "withdraw":
        print(f"cancel any unfilled order of {event['key']}: {event['reason']}", flush=True)
        if event["reason"] == "closed":
            print(f"leave the trade of {event['key']}", flush=True)
    elif event["action"] != "skip" and event["current_stop"]:
        print(f"the stop of {event['key']} is {event['current_stop']}", flush=True)
        if event["action"] == "follow" and event["can_enter"]:  # a new revision, after an edit
            print(f"restore the order of {event['key']}, if it was cancelled unfilled", flush=True)


signals = sqlite3.connect(Path(sys.argv[1]).resolve().as_uri() + "?mode=ro", uri=True, timeout=30)
signals.row_factory = sqlite3.Row
traded = sqlite3.connect(sys.argv[2], isolation_level=None)
traded.execute("CREATE TABLE IF NOT EXISTS traded (key TEXT PRIMARY KEY, seq INTEGER)")  # seq: its last event obeyed
cursor = 0

while True:
    try:
        events, entries = signals.execute(EVENTS, [cursor]).fetchall(), signals.execute(ENTRIES).fetchall()
    except sqlite3.OperationalError as error:  # it passes, as when a tick is just starting
        print(f"cannot read the signals: {error}", file=sys.stderr)
        events = entries = []
    for event in events:
        cursor = event["seq"]
        if traded.execute("SELECT 1 FROM traded WHERE key = ? AND seq < ?", [event["key"], cursor]).fetchone():
            obey(event)
            traded.execute("UPDATE traded SET seq = ? WHERE key = ?", [cursor, event["key"]])
    for signal in entries:
        # The key is saved first: a crash here may miss one trade, but can never double one.
        if traded.execute("INSERT OR IGNORE INTO traded VALUES (?, ?)", [signal["key"], signal["event"]]).rowcount:
            place_order(signal)
    time.sleep(0.25)
