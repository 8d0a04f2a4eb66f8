"""Reading Telegram Desktop's HTML export."""

import re
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from signal_veto.domain.times import iso
from signal_veto.errors import Failure
from signal_veto.importing.dates import on_the_clocks_of, read_date
from signal_veto.importing.records import Chat, Exported, FileRecord

_PAGE = re.compile(r"messages(\d*)\.html")
_LINK = re.compile(r"(?:messages\d*\.html)?#go_to_message(\d+)")
_FIND_THE_ZONE = "give the zone of the computer that exported it, such as --timezone Europe/Berlin"


def pages_in(page: Path) -> list[Path]:
    """All the pages of the export that this one is a page of, in order. Any other file stands alone."""
    if not (_PAGE.fullmatch(page.name) and page.exists()):
        return [page]
    numbered = [(int(found[1] or 1), path) for path in page.parent.iterdir() if (found := _PAGE.fullmatch(path.name))]
    return [path for _, path in sorted(numbered)]


def html_records(pages: Sequence[Path], zone: tzinfo | None) -> Iterator[FileRecord]:
    chat = Chat(kind="html", is_of_an_account=pages[0].resolve().match("chats/*/*"))
    sender, last_time = None, 0.0
    for page in pages:
        document = LexborHTMLParser(page.read_text(encoding="utf-8-sig"))
        if not ((title := document.css_first(".page_header .text")) and document.css_first(".history")):
            raise Failure(f"{page.name} is not a page of messages that Telegram Desktop exported")
        if not zone:
            raise Failure(
                f"an HTML export has local times, and does not say when summer time applied; {_FIND_THE_ZONE}"
            )
        chat.title = title.text().strip()
        for message in document.css(".history > .message"):
            message_id = (message.id or "").removeprefix("message")
            if not (date := message.css_first(".body > .pull_right.date")):
                chat.notices.add(message_id)
                continue
            if name := message.css_first(".message > .body > .from_name"):  # a joined message has the last one's
                sender = name.text(deep=False).strip()
            place = f"message {message_id}"
            try:
                last_time = _time(date.attributes.get("title") or "", zone, not_before=last_time)
                exported = _exported(message, sender, zone)
            except ValueError as error:
                yield FileRecord(place, fault=f"time: {error}")
            else:
                yield FileRecord(place, _cells(message, message_id, last_time).items(), chat=chat, exported=exported)


def _cells(message: LexborNode, message_id: str, posted_at: float) -> dict[str, object]:
    link = message.css_first(".reply_to a")
    answered = link and _LINK.fullmatch(link.attributes.get("href") or "")
    return {
        "id": message_id,
        "date": iso(posted_at),
        "text": _text(message.css_first(".body > .text")),
        "reply_to": answered and answered[1],
        "edited": True,  # this format marks no edits, so any message may have had one
    }


def _exported(message: LexborNode, sender: str | None, zone: tzinfo) -> Exported:
    first_date = message.css_first(".forwarded.body > .from_name .details:last-child")
    return Exported(
        sender,
        is_forward=bool(message.css_first(".forwarded.body")),
        has_media=bool(message.css_first(".media_wrap")),
        first_posted_at=_time(first_date.attributes.get("title") or first_date.text(), zone) if first_date else None,
    )


def _time(text: str, zone: tzinfo, not_before: float = 0) -> float:
    """The clock is local, but the offset beside it is that of standard time, even in summer."""
    local, _, offset = text.partition(" UTC")
    first, second = on_the_clocks_of(zone, read_date(local, "dmy"))
    if offset and abs(first - read_date(text, "dmy").seconds) > 3600:
        raise Failure(f"its times are marked UTC{offset}, which does not fit {zone}; {_FIND_THE_ZONE}")
    return second if first < not_before else first  # an autumn hour comes twice


def _text(node: LexborNode | None) -> str:
    if not node:
        return ""
    for line_break in node.css("br"):
        line_break.replace_with("\n")
    for struck in node.css("s"):
        struck.insert_before("~~")
        struck.insert_after("~~")
    return node.text().strip()
