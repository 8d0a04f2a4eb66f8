"""From the column names that people use to the inbox's."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from signal_veto.domain.signal import BadSignal
from signal_veto.domain.text import quoted

# Where a record has two names for one field, the earlier name wins.
_NAMES = {
    "symbol": "symbol pair coin ticker instrument asset market token символ монета пара",
    "quote": "quote quoteasset quotecurrency",
    "direction": "direction side action position positionside signaltype tradetype type направление сторона",
    "targets": "targets takeprofits takeprofit tps tp target targetprice takeprofitprice profittarget"
    " цели цель тейки тейк",
    "stoploss": "stoploss sl stop stopprice stoplossprice slprice sllevel stoplevel стоп стоплосс",
    "entry_from": "entryfrom entrylow entrymin entrystart",
    "entry_to": "entryto entryhigh entrymax entryend",
    "entry": "entry entryprice entryzone entryrange entries buyzone buyprice entrypoint entrylevel buy price "
    "вход ценавхода точкавхода зонавхода",
    "leverage": "leverage lev maxleverage плечо",
    "published_at": "publishedat dateunixtime signaltime timestamp datetime postedat published createdat ts"
    " messagets messagedate sentat",
    "date": "date signaldate day дата",
    "time": "time время",
    "channel": "channel channelname source chat chatid канал",
    "chat": "chattitle channeltitle chatname channelid sourcechatid",  # the channel, if no column above gives it
    "message_id": "messageid msgid signalid postid id",
    "id_in_chat": "telegrammessageid",  # the message id, whatever the columns above say
    "note": "text message post rawtext note notes comment content текст messagetext caption",
    "reply_to": "replytomessageid replytomsgid replytoid replyto",
    "topic": "topicid sourcetopicid messagethreadid replytotopid",
    "edited_at": "editedunixtime editdate editedat editedtimestamp edited",
}
TIME_FIELDS = ("published_at", "date", "time")
_FIELDS = {name: (field, rank) for field, names in _NAMES.items() for rank, name in enumerate(names.split())}
_ZONE = re.compile(r"[ _(]+((?:utc|gmt) ?(?:[+-][\d:]+)?)\)?\s*$", re.IGNORECASE)
_EMPTY = {"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none"}
_EDGES = {"from", "to", "low", "high", "min", "max", "start", "end", "price"}
_NUMBERED = re.compile(r"(?:(targets?|tp|takeprofit|цель|тейк)|entry|вход)(\d{1,3})(?:price)?")


def field_of(column: str) -> str | None:
    return _look_up(column)[0]


def unknown_columns(cells: Iterable[tuple[str, Any]]) -> list[str]:
    """Of a file of signals, since one of them may be an entry or a target. An export of posts has many more."""
    columns = [name for name, _ in cells]
    has_signals = any(field_of(name) == "symbol" for name in columns)
    return [name for name in columns if has_signals and name.strip() and not field_of(name)]


@lru_cache(maxsize=1024)
def _look_up(column: str) -> tuple[str | None, int]:
    name = re.sub(r"\((?:usdt?|\$|x)\)|[^\w%]|_", "", _ZONE.sub("", column).lower())
    if name in ("finaltp", "finaltarget"):
        return "each_target", 0
    if numbered := _NUMBERED.fullmatch(name):
        return "each_target" if numbered[1] else "each_entry", int(numbered[2])
    return _FIELDS.get(name, (None, 0))


def fields_of(cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The record's known, non-empty fields. Numbered columns such as tp1, tp2 become one list."""
    fields: dict[str, Any] = {}
    ranks: dict[str, int] = {}
    has_no_text = False  # as of a picture
    for column, value in cells:
        field, rank = _look_up(column)
        if field is None:
            continue
        if isinstance(value, str):
            value = value.strip()
            if len(value) < 5 and value.lower() in _EMPTY and field != "note":
                continue
        elif isinstance(value, dict):
            value = _unwrapped(field, value)
        if value is None:
            has_no_text = has_no_text or field == "note"
            continue
        if field.startswith("each_"):
            fields.setdefault(field, []).append(value)
        elif rank < ranks.get(field, 99):
            fields[field], ranks[field] = value, rank
            if field in TIME_FIELDS and (zone := _ZONE.search(column)):  # as in "Time (UTC+3)"
                fields["zone"] = zone[1]
        elif rank == ranks[field] and value != fields[field]:
            raise BadSignal(f"the column {quoted(column)} appears twice, with different values")
    if "note" in fields or has_no_text:
        fields["note"] = _text(fields.get("note", ""))
    return fields


def _unwrapped(field: str, value: dict[str, Any]) -> Any:
    """MongoDB's exports wrap values, as in {"$date": ...}, and a zone may be {"from": ..., "to": ...}."""
    if len(value) == 1 and next(iter(value)).startswith("$"):
        (inner,) = value.values()
        return _unwrapped(field, inner) if isinstance(inner, dict) else inner
    if field == "entry":
        return [edge for name, edge in value.items() if edge is not None and name.lower() in _EDGES] or (
            value if any(value.values()) else None
        )
    if field == "reply_to":  # as Telethon gives it. In a forum, a plain post answers its topic
        return None if value.get("forum_topic") and not value.get("reply_to_top_id") else value.get("reply_to_msg_id")
    return None if field == "note" else value


def _text(value: object) -> str:
    """Telegram gives a formatted text as a list of pieces."""
    return "".join(map(_piece_text, value)) if isinstance(value, list) else str(value)


def _piece_text(piece: object) -> str:
    if not isinstance(piece, dict):
        return str(piece or "")
    return f"~~{piece.get('text')}~~" if piece.get("type") == "strikethrough" else str(piece.get("text") or "")
