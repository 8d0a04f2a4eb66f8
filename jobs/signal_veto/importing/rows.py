"""From a record's fields to an inbox row, checked by the readers that the tick uses."""

import hashlib
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from signal_veto.domain.draft import Draft
from signal_veto.domain.prices import Readings, price_readings, read_targets
from signal_veto.domain.signal import BadSignal
from signal_veto.domain.text import plain
from signal_veto.domain.times import iso, minute_of
from signal_veto.importing.conventions import Conventions
from signal_veto.importing.dates import in_zone, joined, order_shown_by, read_date, read_zone
from signal_veto.posts.reader import NotASignal, leverage_of, read_post
from signal_veto.store.inbox import COLUMNS

InboxValues = dict[str, Any]

_EMPTY_ROW: InboxValues = dict.fromkeys(COLUMNS)
_PRICE_FIELDS = {"targets", "each_target", "stoploss"}


@dataclass
class RowReader:
    conventions: Conventions
    channel: str | None
    zone: tzinfo | None

    def read(self, fields: dict[str, Any]) -> InboxValues:
        """Raises NotASignal or BadSignal."""
        note = _text(fields.get("note"))
        post = self._post(fields, note)
        row: InboxValues = _EMPTY_ROW | (post or self._signal_columns(fields, note))
        row["leverage"] = _scalar(fields.get("leverage")) or (row["leverage"] if post else _leverage(leverage_of(note)))
        as_written, moment = self._time(fields)
        row["published_at"] = moment.isoformat()
        row["channel"] = self.channel or str(fields.get("channel", "import"))
        row["message_id"] = _message_id(fields.get("message_id"))
        draft = checked(row)
        row["taken_as_utc"] = not moment.tzinfo
        row |= {"symbol": draft.symbol, "direction": draft.direction, "published_at": iso(draft.published_at.seconds)}
        if not post:
            _write_plainly(row, draft)
        # A record is known again whichever way its file is saved and whatever --timezone says: so by its time as
        # written, and by its prices' digits alone, which are the same in 3,126 and 3126 and 3.126.
        minute = minute_of(as_written.replace(tzinfo=as_written.tzinfo or UTC).timestamp())
        row["import_mark"] = f"{draft.symbol} {draft.direction} {minute}"
        prices = [
            _digits(price)
            for price in (draft.stoploss, *(draft.targets or ()), draft.entry_from, draft.entry_to)
            if price
        ]
        row["content_id"] = fingerprint(f"{row['import_mark']} {sorted(set(prices))}")
        return row

    @staticmethod
    def _post(fields: dict[str, Any], note: str) -> InboxValues | None:
        if "note" not in fields or not _PRICE_FIELDS.isdisjoint(fields):
            return None
        try:
            return post_row(note)
        except NotASignal:
            if "symbol" in fields:
                return None  # a signal with a comment, which is refused for the fields that it lacks
            raise

    def _signal_columns(self, fields: dict[str, Any], note: str) -> InboxValues:
        price = self.conventions.price
        targets = fields.get("targets")
        if "each_target" in fields:
            # "tp" beside "tp2" is the first target, whereas "targets" beside "tp1" repeats it.
            targets = [*_listed("targets", targets), *fields["each_target"]]
        zone = [*_listed("entry", fields.get("entry")), *fields.get("each_entry", ())]
        if len(zone) > 2:
            zone.sort(key=lambda edge: price_readings(str(edge)))
        return {
            "symbol": _symbol(fields),
            "direction": _scalar(fields.get("direction")),
            "targets": _json([price(each) for each in targets]) if isinstance(targets, list) else price(targets),
            "stoploss": price(fields.get("stoploss")),
            "entry_from": price(fields.get("entry_from", zone[0] if zone else None)),
            "entry_to": price(fields.get("entry_to", zone[-1] if zone else None)),
            "note": note or None,
        }

    def _time(self, fields: dict[str, Any]) -> tuple[datetime, datetime]:
        """As the record gives it, and with --timezone applied."""
        text = str(fields.get("published_at", "")) or joined(str(fields.get("date", "")), str(fields.get("time", "")))
        if not text:
            raise BadSignal("it has no time; give it a time or date field")
        try:
            written = read_date(text, self.conventions.date_order or order_shown_by(text))
            if "zone" in fields and not written.tzinfo:
                written = in_zone(written, read_zone(fields["zone"]))
            return written, in_zone(written, self.zone) if self.zone and not written.tzinfo else written
        except (ValueError, OverflowError) as error:
            raise BadSignal(f"time: {error}") from None


def fingerprint(text: str) -> str:
    """The message id of a signal that has none."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def post_row(text: str) -> InboxValues:
    row = read_post(text)
    return row | {"targets": _json(row["targets"]), "leverage": _leverage(row["leverage"]), "note": text}


def checked(row: InboxValues) -> Draft:
    return Draft.read(_EMPTY_ROW | row | {"received_at": time.time()})


def summary(row: InboxValues) -> str:
    def shown(value: object) -> str:
        return plain(value) if isinstance(value, float) else str(value).strip("[]").replace('"', "")

    zone = " - ".join(dict.fromkeys(shown(row[edge]) for edge in ("entry_from", "entry_to") if row.get(edge)))
    return (
        f"{row['symbol']} {row['direction']}, entry {zone or 'at market'}, targets {shown(row['targets'])}, "
        f"stop {shown(row['stoploss'])}" + (f", leverage {row['leverage']}" if row.get("leverage") else "")
    )


def _write_plainly(row: InboxValues, draft: Draft) -> None:
    """Prices go in as plain numbers where one of them shows the scale, and else as they were typed."""
    prices = (draft.stoploss, draft.entry_from, draft.entry_to, *(draft.targets or ()))
    scale = next((readings[0][0] for readings in prices if readings and len(readings) == 1), None)
    if scale:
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
    if str(value).lower() in ("market", "cmp", "now", "по рынку"):
        return []
    if _is_price(value):
        return [value]
    try:
        pieces = read_targets(value)
    except ValueError as error:
        raise BadSignal(f"{column}: {error}") from None
    # A price with two readings is put back as it was typed.
    return [price if len(piece) == 1 else f"{price:.3f}".replace(".", ",") for piece in pieces for price in piece[0]]


def _is_price(value: object) -> bool:
    return bool(price_readings(str(value)))


def _digits(readings: Readings) -> str:
    return plain(readings[0][0]).replace(".", "").strip("0")


def _text(value: object) -> str:
    """Telegram gives a formatted text as a list of pieces."""
    pieces = value if isinstance(value, list) else [value]
    text = "".join(map(_piece_text, pieces))
    return text.encode(errors="replace").decode()  # JSON can hold half an emoji, and SQLite cannot


def _piece_text(piece: object) -> str:
    if not isinstance(piece, dict):
        return str(piece or "")
    return f"~~{piece.get('text')}~~" if piece.get("type") == "strikethrough" else str(piece.get("text") or "")


def _symbol(fields: dict[str, Any]) -> str | None:
    symbol, quote = _scalar(fields.get("symbol")), str(fields.get("quote", "")).upper()
    return f"{symbol}/{quote}" if symbol and quote and not symbol.upper().endswith(quote) else symbol


def _message_id(value: object) -> str | None:
    """A spreadsheet turns a long id into 1.42684E+18, which no longer tells messages apart."""
    text = str(value).removesuffix(".0")
    return None if value is None or re.fullmatch(r"\d[.,]\d+e\+\d+", text, re.IGNORECASE) else text


def _scalar(value: object) -> str | None:
    return None if value is None else str(value)


def _leverage(top: Any) -> str | None:
    return plain(top) if top else None


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
