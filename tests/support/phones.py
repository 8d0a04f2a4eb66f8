"""Where messages to the phone end up in tests: a real ntfy server, and a loopback Telegram Bot API."""

import html
import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from unittest import mock
from urllib.request import ProxyHandler, build_opener

from support.job import wait_for
from support.server import Response, Server

TOKEN = "123456789:s3cr3t-token"


class BotApi(Server):
    """sendMessage with Telegram's limits: 4,096 characters, strict HTML, one a second to a chat, and 20 a
    minute to a group, whose id is negative.
    """

    def __init__(self):
        super().__init__()
        self.faults = {}  # by chat
        self.refused = []
        self._taken = []
        self._times = {}

    def texts(self, chat=1):
        """As the user sees them."""
        return [text for to, text in self._taken if to == chat]

    def respond(self, request):
        if request.path != f"/bot{TOKEN}/sendMessage":
            return self._error(401, "Unauthorized")
        chat, text = int(request.body["chat_id"]), request.body["text"].replace("\r\n", "\n")
        if chat in self.faults:
            return self.faults[chat]
        assert request.body["parse_mode"] == "HTML"
        text = re.sub(r"^<b>([^<]*)</b>", r"\1", text)  # the title is the only markup that a message may have
        if "<" in text:
            return self._error(400, "Bad Request: can't parse entities")
        text = html.unescape(text)
        if len(text.encode("utf-16-le")) > 2 * 4096:
            return self._error(400, "Bad Request: message is too long")
        now, times = time.time(), self._times.setdefault(chat, [])
        in_a_minute = sum(0 <= now - each < 60 for each in times)
        if any(0 <= now - each < 1 for each in times) or (chat < 0 and in_a_minute >= 20):
            self.refused.append("flood")
            return flood_wait(5)
        times.append(now)
        self._taken.append((chat, text))
        return Response({"ok": True, "result": {"message_id": len(self._taken)}})

    def _error(self, status, description):
        self.refused.append(description)
        return Response({"ok": False, "error_code": status, "description": description}, status)


def flood_wait(seconds):
    said = {"ok": False, "error_code": 429, "description": f"Too Many Requests: retry after {seconds}"}
    return Response(said | {"parameters": {"retry_after": seconds}}, 429)


@contextmanager
def telegram_phone(job):
    """Makes chat 1 the job's phone. Apprise has no setting for Telegram's host, so it is patched, in processes too."""
    with BotApi() as api, mock.patch("apprise.plugins.telegram.NotifyTelegram.notify_url", f"{api.url}/bot"):
        patch = "from apprise.plugins.telegram import NotifyTelegram\n"
        patch += f"NotifyTelegram.notify_url = '{api.url}/bot'\n"
        command = job.command
        job.command = lambda *words, **more: command(*words, patch=patch + (more.get("patch") or ""))
        job.set(VETO_NOTIFY=f"tgram://{TOKEN}/1")
        yield api


class Inbox(Server):
    """Takes what Apprise's json:// posts, with no limits."""

    status = 200

    def __init__(self):
        super().__init__()
        self.notify_url = f"{self.url.replace('http', 'json')}/s3cr3t"
        self.texts = []

    def respond(self, request):
        if self.status == 200:
            self.texts.append(f"{request.body['title']}\n{request.body['message']}")
        return Response({}, self.status)


class Ntfy:
    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._address = f"127.0.0.1:{free.getsockname()[1]}"
        self.notify_url = f"ntfy://{self._address}/s3cr3t-topic?mode=private"
        config = folder / "ntfy.yml"
        config.write_text(f'listen-http: "{self._address}"\n')
        self._command = [program, "serve", "--config", config]

    def __enter__(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(lambda: self._get("v1/health"))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def messages(self):
        return [json.loads(line) for line in self._get("s3cr3t-topic/json?poll=1").splitlines()]

    def _get(self, path):
        try:
            with build_opener(ProxyHandler({})).open(f"http://{self._address}/{path}") as reply:
                return reply.read()
        except OSError:
            return b""
