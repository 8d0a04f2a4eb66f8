"""From a record's columns to an inbox row, checked by the readers that the tick uses."""

import json
import time
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from signal_veto.domain.channel import Channel
from signal_veto.domain.draft import Draft
from signal_veto.domain.prices import price_readings, read_targets
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.text import plain
from signal_veto.domain.times import iso
from signal_veto.importing.columns import Conventions, Fields
from signal_veto.importing.entries import Entry
from signal_veto.importing.identity import Mark, signal_fingerprint
from signal_veto.posts.reader import leverage_of
from signal_veto.store.inbox import COLUMNS

InboxValues = dict[str, Any]

_EMPTY_ROW: InboxValues = dict.fromkeys(COLUMNS)


def signal_row(entry: Entry, conventions: Conventions, channel: Channel) -> tuple[InboxValues, str]:
    """The row, and the message id that its content gives it. Raises BadSignal."""
    row = _signal_columns(entry.fields, conventions)
    row.update(published_at=entry.published_at, channel=channel.name, message_id=entry.message_id)
    draft = checked(row, channel)
    mark = Mark(f"{draft.symbol} {draft.direction}", entry.minute)
    row.update(symbol=draft.symbol, direction=draft.direction, published_at=iso(entry.at), import_mark=str(mark))
    _write_plainly(row, draft)
    prices = filter(None, (draft.stoploss, *(draft.targets or ()), draft.entry_from, draft.entry_to))
    return row, signal_fingerprint(mark, (each[0][0] for each in prices))


def checked(row: Mapping[str, object], channel: Channel) -> Draft:
    return Draft.read({**_EMPTY_ROW, **row, "received_at": time.time()}, channel)


def summary(row: Mapping[str, object]) -> str:
    def shown(value: object) -> str:
        return (
            plain(value) if isinstance(value, float) else str(value).strip("[]").replace('","', ", ").replace('"', "")
        )

    zone = " - ".join(dict.fromkeys(shown(row[edge]) for edge in ("entry_from", "entry_to") if row.get(edge)))
    targets, stop = (shown(row.get(level) or "by default") for level in ("targets", "stoploss"))
    leverage = f", leverage {row['leverage']}" if row.get("leverage") else ""
    return f"{row['symbol']} {row['direction']}, entry {zone or 'at market'}, targets {targets}, stop {stop}{leverage}"


def _signal_columns(fields: Fields, conventions: Conventions) -> InboxValues:
    price, targets = conventions.price, fields.targets
    if fields.each_target:
        # "tp" beside "tp2" is the first target, whereas "targets" beside "tp1" repeats it.
        targets = [*_listed("targets", targets), *fields.each_target]
    zone = [*_listed("entry", fields.entry), *fields.each_entry] or [None]
    if len(zone) > 2:
        zone.sort(key=lambda edge: price_readings(str(edge)))
    return {
        "symbol": _symbol(fields),
        "direction": fields.direction,
        "targets": json.dumps([price(each) for each in targets]) if isinstance(targets, list) else price(targets),
        "stoploss": price(fields.stoploss),
        "entry_from": price(zone[0] if fields.entry_from is None else fields.entry_from),
        "entry_to": price(zone[-1] if fields.entry_to is None else fields.entry_to),
        "leverage": fields.leverage or (plain(top) if (top := leverage_of(fields.note or "")) else None),
        "note": fields.note or None,
    }


def _write_plainly(row: InboxValues, draft: Draft) -> None:
    """Prices go in as plain numbers where one of them shows the scale, and else as they were typed."""
    prices = (draft.stoploss, draft.entry_from, draft.entry_to, *(draft.targets or ()))
    scale = next((readings[0][0] for readings in prices if readings and len(readings) == 1), None)
    if scale and draft.stoploss and draft.targets:  # a default is for the tick to fill in
        with suppress(BadSignal):  # the tick decides, against the market price
            signal = draft.unambiguous or draft.settle(scale)
            row.update(
                targets=f"[{', '.join(map(plain, signal.targets))}]",
                stoploss=signal.stoploss,
                entry_from=signal.entry_from,
                entry_to=signal.entry_to,
            )


def _listed(column: str, value: object) -> list[object]:
    """The prices in one cell, such as 134.7 - 136.2."""
    if value is None or isinstance(value, list):
        return value or []
    value = unicodedata.normalize("NFKC", value) if isinstance(value, str) else value  # as the tick does
    if str(value).lower() in ("market", "cmp", "now", "по рынку"):
        return []
    if price_readings(str(value)):
        return [value]
    try:
        pieces = read_targets(value)
    except ValueError as error:
        raise BadSignal(f"{column}: {error}") from None
    # A price with two readings is put back as it was typed.
    return [price if len(piece) == 1 else f"{price:.3f}".replace(".", ",") for piece in pieces for price in piece[0]]


def _symbol(fields: Fields) -> str | None:
    symbol, quote = fields.symbol, fields.quote.upper()
    return f"{symbol}/{quote}" if symbol and quote and not symbol.upper().endswith(quote) else symbol
