"""The phone: one Apprise URL, which gets events as messages."""

import re
import time
import warnings
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from signal_veto.domain.outage import Outage
from signal_veto.domain.verdict import Event, Verdict
from signal_veto.outputs.destination import Fate
from signal_veto.outputs.wording import Message, next_message
from signal_veto.settings import Settings
from signal_veto.threads import in_background

if TYPE_CHECKING:
    from apprise import Apprise

GAP_SECONDS = 3.1  # between messages: Telegram lets a bot send 20 a minute to a group
DEADLINE_SECONDS = 30
KEPT_SECONDS = 7 * 86400  # how long news of an open trade is worth sending
_MAX_BAN_SECONDS = 3600
_ORDERS = ("cancelled", "closed", "stop_moved")


def phones(settings: Settings) -> list["Phone"]:
    # People separate them with commas too, but a URL may hold a comma of its own.
    words = (url.strip(",;") for word in settings.notify for url in re.split(r"[,;](?=\w+://)", word))
    urls = dict.fromkeys(filter(None, words))
    return [Phone(url, number, settings.fresh_minutes * 60) for number, url in enumerate(urls, 1)]


class Phone:
    batch_size = 500
    gap_seconds = GAP_SECONDS

    def __init__(self, url: str, number: int, fresh_seconds: float) -> None:
        self._url, self._fresh_seconds = url, fresh_seconds
        # Its name does not depend on its place in the list, so its cursor outlasts a change to the others.
        self.name = f"phone-{zlib.crc32(url.encode(errors='replace')) >> 8:06x}"
        scheme = re.match(r"[a-z0-9]{1,20}(?=://)", url, re.IGNORECASE)
        self.label = f"URL {number} of VETO_NOTIFY" + (f" ({scheme[0]})" if scheme else "")

    def fate(self, event: Event, now: float, has_follow: bool) -> Fate:
        verdict = event.verdict
        if not verdict:
            if event.key == self.label:  # an alarm about this very phone
                return Fate.PASS
            return _until(event.at + (self._fresh_seconds if event.action == "refused" else KEPT_SECONDS), now)
        if event.action == "follow":
            if verdict.withdrawn_at or verdict.blocked:
                return Fate.PASS
            return Fate.SEND if verdict.is_actionable(now) else Fate.TOO_OLD
        if event.action == "skip":
            return Fate.PASS if verdict.withdrawn_at else _until(event.at + self._fresh_seconds, now)
        if event.is_over and (event.action == "move_stop" or event.reason in _ORDERS):
            return Fate.PASS
        if event.action == "move_stop" or event.reason == "closed":
            return _until(event.at + KEPT_SECONDS, now)
        return _fate_of_withdrawal(event, verdict, now, has_follow)

    def warm_up(self) -> None:
        with suppress(Outage):  # it is told when there is something to send
            self.check()

    def check(self) -> None:
        """Raises Outage unless Apprise understands the URL. Nothing is sent."""
        _ = self._apprise

    def send(self, events: Sequence[Event]) -> None:
        while events:
            message, told = next_message(events)
            self.tell(message)
            events = [event for event in events if event not in told]
            time.sleep(GAP_SECONDS if events else 0)

    def tell(self, message: Message) -> None:
        apprise = self._apprise
        # Apprise's timeouts are per read, so a server that drips bytes would never meet them.
        sending = in_background(lambda: apprise.notify(message.body, message.title, body_format="text"))
        try:
            result = sending.result(DEADLINE_SECONDS)
        except TimeoutError:
            raise Outage("did not answer in time", may_have_arrived=True) from None
        if not result:
            raise _outage(" ".join(entry.message for entry in result.logs()))

    @cached_property
    def _apprise(self) -> "Apprise":
        from apprise import Apprise, AppriseAsset, OverflowMode

        warnings.filterwarnings("ignore", "'imghdr' is deprecated")  # its e-mail plugin imports that
        asset = AppriseAsset(
            app_id="signal-veto", image_url_mask="", image_url_logo="", async_mode=False, service_timeout=0
        )
        service = Apprise.instantiate(self._url, asset)
        if service is not None and service.service_name == "Discord":
            # It shows any text as Markdown, but Apprise escapes ours only when told so.
            service = Apprise.instantiate(f"{self._url}{'&' if '?' in self._url else '?'}format=markdown", asset)
        if service is None:
            raise Outage(
                "is not one that Apprise understands; write it as tgram://BOT_TOKEN/CHAT_ID or ntfys://HOST/TOPIC, "
                "or look your service up at appriseit.com"
            )
        service.overflow_mode = OverflowMode.SPLIT  # or a service with a short limit would cut or refuse it
        return Apprise(service, asset)


def _until(deadline: float, now: float) -> Fate:
    return Fate.SEND if now <= deadline else Fate.TOO_OLD


def _fate_of_withdrawal(event: Event, verdict: Verdict, now: float, has_follow: bool) -> Fate:
    is_users_doing = event.reason in ("edited", "deleted")
    if not has_follow:
        return Fate.PASS if is_users_doing or now > verdict.fresh_until else Fate.SEND_AS_SKIP
    if event.reason == "stop_moved" and verdict.current_stop != verdict.signal.stoploss:
        return Fate.PASS  # the stop move that comes next says it all
    if is_users_doing and event.at > verdict.fresh_until:
        return Fate.PASS  # old rows are being pruned
    return _until(event.at + KEPT_SECONDS, now)


def _outage(log: str) -> Outage:
    """Only numbers are taken from Apprise's log, whose words may hold a topic or a token."""
    status = re.search(r"error=([1-5]\d\d)", log)
    wait = re.search(r"retry after (\d{1,9})", log)
    reason = f"answered HTTP {status[1]}" if status else "cannot be reached, or did not take the message"
    # Apprise does not tell a refused connection from a lost answer.
    return Outage(reason, may_have_arrived=True, ban_seconds=min(int(wait[1]), _MAX_BAN_SECONDS) if wait else 0)
