"""From a record's cells, under the column names that people use, to its fields."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from signal_veto.domain.signal import BadSignal
from signal_veto.domain.text import quoted
from signal_veto.importing.dates import order_shown_by
from signal_veto.telegram.rich_text import flattened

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
    "album": "groupedid mediagroupid album",
    "edited_at": "editedunixtime editdate editedat editedtimestamp edited",
}
PRICE_FIELDS = ("targets", "each_target", "stoploss", "entry", "entry_from", "entry_to", "each_entry")
_TIME_FIELDS = ("published_at", "date", "time")
_FIELDS = {name: (field, rank) for field, names in _NAMES.items() for rank, name in enumerate(names.split())}
_ZONE = re.compile(r"[ _(]+((?:utc|gmt) ?(?:[+-][\d:]+)?)\)?\s*$", re.IGNORECASE)
_EMPTY = {"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none"}
_EDGES = {"from", "to", "low", "high", "min", "max", "start", "end", "price"}
_NUMBERED = re.compile(r"(?:(targets?|tp|takeprofit|цель|тейк)|entry|вход)(\d{1,3})(?:price)?")
_DECIMAL = re.compile(r"\$?(?:(?:0|\d{4,})([.,])\d+|[\d.,\s'’]*\d([.,])(?:\d{1,2}|\d{4,}))")  # not a mark of thousands
_THOUSANDS_BY_DOTS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_ONE_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")


class Fields(NamedTuple):
    """What one record gives. A price is as it was written: a number, a text or a list."""

    symbol: str | None = None
    quote: str = ""
    direction: str | None = None
    targets: object = None
    each_target: tuple[object, ...] = ()  # from numbered columns, such as tp1 and tp2
    stoploss: object = None
    entry: object = None
    entry_from: object = None
    entry_to: object = None
    each_entry: tuple[object, ...] = ()
    leverage: str | None = None
    published_at: str = ""
    date: str = ""
    time: str = ""
    zone: str = ""  # from the name of the time's column
    edited_at: str = ""
    channel: str = ""
    chat: str = ""
    message_id: str | None = None
    id_in_chat: str | None = None
    note: str | None = None
    reply_to: str | None = None
    topic: str | None = None
    album: str | None = None

    @property
    def may_be_a_post(self) -> bool:
        return self.note is not None and self.targets is None and self.stoploss is None and not self.each_target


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


def fields_of(cells: Iterable[tuple[str, Any]]) -> Fields:
    """Raises BadSignal."""
    found: dict[str, Any] = {}
    ranks: dict[str, int] = {}
    for column, value in cells:
        field, rank = _look_up(column)
        if field is None:
            continue
        value = _tidied(field, value)
        if value is None:
            if field == "note":  # a post without a text, such as a picture
                found.setdefault(field, "")
        elif field.startswith("each_"):
            found[field] = (*found.get(field, ()), value)
        elif rank < ranks.get(field, 99):
            found[field], ranks[field] = value, rank
            if field in _TIME_FIELDS and (zone := _ZONE.search(column)):  # as in "Time (UTC+3)"
                found["zone"] = zone[1]
        elif rank == ranks[field] and value != found[field]:
            raise BadSignal(f"the column {quoted(column)} appears twice, with different values")
    return Fields(**found)


def _tidied(field: str, value: Any) -> Any:
    """None if it is empty."""
    if isinstance(value, dict):
        value = _unwrapped(field, value)
    if value is None:
        return None
    if field == "note":
        return value.strip() if isinstance(value, str) else flattened(value)
    if field in PRICE_FIELDS and not isinstance(value, str):
        return value
    text = str(value).strip()
    return None if len(text) < 5 and text.lower() in _EMPTY else text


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


class Conventions:
    """What a file's plain cases say about its doubtful ones, such as 03/04/2026 and 3,126."""

    def __init__(self, date_order: str | None = None) -> None:
        self._given_order = date_order
        self._orders: set[str] = set()
        self._marks: set[str] = set()

    def learn_from(self, fields: Fields) -> None:
        for text in (fields.published_at, fields.date, fields.time):
            if text and (order := order_shown_by(text)):
                self._orders.add(order)
        edges = (fields.entry, fields.entry_from, fields.entry_to, *fields.each_entry)
        for price in (fields.stoploss, *fields.each_target, *edges):
            if isinstance(price, str) and (found := _DECIMAL.fullmatch(price)):
                self._marks.add(found[1] or found[2])

    def date_order(self, text: str) -> str | None:
        return self._given_order or (min(self._orders) if len(self._orders) == 1 else order_shown_by(text))

    def price(self, value: object) -> object:
        """In a file of decimal commas, 3,126 is three and a bit, and 111.464 is in thousands."""
        if self._marks == {","} and isinstance(value, str):
            if _ONE_COMMA.fullmatch(value):
                return value.replace(",", ".")
            if _THOUSANDS_BY_DOTS.fullmatch(value):
                return value.replace(".", "")
        return value
