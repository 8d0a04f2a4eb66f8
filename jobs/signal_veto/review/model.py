"""The Ollama calls. Whatever goes wrong with the server leaves as an Outage."""

import re
import shlex
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

from signal_veto.domain.outage import Outage
from signal_veto.domain.text import clip, plain, printable
from signal_veto.review.client import Transport, ollama
from signal_veto.review.conversation import CONTEXT_TOKENS, Message
from signal_veto.settings import Settings

T = TypeVar("T")

MAX_ANSWER_TOKENS = 2048  # thinking counts against this too
_SHOW_SECONDS = 10

# Before the first, gpt-oss gives no answer under a schema. Before the second, other models refuse think="low".
_OLDEST_FOR_GPT_OSS = (0, 12, 4)
_OLDEST_FOR_THINKING = (0, 17, 7)


class Model:
    def __init__(self, settings: Settings) -> None:
        """Raises Outage unless the server is there and new enough, with the model, and the prompt fits its context."""
        self._settings = settings
        self._server = f"Ollama at {settings.ollama_host}"
        self._transport = Transport()
        key = settings.ollama_api_key
        self._client = ollama.Client(
            settings.ollama_host,
            headers={"authorization": f"Bearer {key}"} if key else None,
            transport=self._transport,
        )
        shown = self._ask(lambda: self._client.show(settings.model))
        info = shown.modelinfo or {}
        lengths = [size for name, size in info.items() if name.endswith(".context_length") and isinstance(size, int)]
        if lengths and max(lengths) < CONTEXT_TOKENS:
            # Ollama would drop the candles from the prompt without saying so.
            raise Outage(
                f"{settings.model} has a context of {max(lengths)} tokens, and reviews need {CONTEXT_TOKENS}; "
                "set VETO_MODEL to a model with more",
                fix="ollama pull gpt-oss:20b  # and remove VETO_MODEL from .env",
            )
        self._can_think = "thinking" in (shown.capabilities or [])
        if self._can_think:
            self._check_version(_OLDEST_FOR_GPT_OSS if "gptoss.context_length" in info else _OLDEST_FOR_THINKING)

    def check_loads(self) -> None:
        """Raises Outage if the server cannot load the model as a review would, as when it lacks the memory."""
        self._run(lambda: self._client.chat(self._settings.model, [], options={"num_ctx": CONTEXT_TOKENS}))

    def chat(self, messages: list[Message], schema: dict[str, Any], temperature: float) -> ollama.ChatResponse:
        return self._run(
            lambda: self._client.chat(
                self._settings.model,
                messages,
                format=schema,
                # gpt-oss answers nothing if told not to think; other models refuse to be told to.
                think="low" if self._can_think else None,
                options={
                    "num_ctx": CONTEXT_TOKENS,
                    "num_predict": MAX_ANSWER_TOKENS,
                    "temperature": temperature,
                    "repeat_penalty": 1,  # none, since the answer must repeat the numbers that it was given
                    "seed": 1,
                },
            )
        )

    def _check_version(self, oldest: tuple[int, int, int]) -> None:
        request = httpx.Request("GET", self._transport.last_url.join("version"))  # the client has no such call
        reply = self._ask(lambda: self._transport.handle_request(request))
        found = re.search(r'"version": ?"((\d{1,4})\.(\d{1,4})\.(\d{1,4}))', reply.text)
        # A build from source is 0.0.0, and a gateway may not say.
        if found and (0, 0, 0) < tuple(map(int, found.groups()[1:])) < oldest:
            raise Outage(
                f"{self._server} is version {found[1]}, and reviews by {self._settings.model} need "
                f"{'.'.join(map(str, oldest))} or later; upgrade it",
                fix="curl -fsSL https://ollama.com/install.sh | sh",
            )

    def _ask(self, request: Callable[[], T]) -> T:
        return self._call(request, min(_SHOW_SECONDS, self._settings.model_timeout), "check that it is not stuck")

    def _run(self, request: Callable[[], T]) -> T:
        if_slow = "raise VETO_MODEL_TIMEOUT or choose a smaller VETO_MODEL"
        return self._call(request, self._settings.model_timeout, if_slow)

    def _call(self, request: Callable[[], T], seconds: float, if_slow: str) -> T:
        self._transport.seconds = seconds
        started = time.monotonic()
        fix = "ollama ps"
        try:
            return request()
        except Outage as outage:
            if time.monotonic() - started >= seconds:
                problem = f"gave no answer in {plain(seconds)} s; {if_slow}"
            else:
                fix = "ollama serve"
                problem = f"{outage}; start it with `{fix}`, check OLLAMA_HOST, or set VETO_MODEL=none"
        except ollama.ResponseError as error:
            problem, fix = self._refusal(error)
        except (ValueError, TypeError, AttributeError, RecursionError):
            problem = "sent a reply that is not Ollama's; check OLLAMA_HOST"
        raise Outage(f"{self._server} {problem}", fix=fix)

    def _refusal(self, error: ollama.ResponseError) -> tuple[str, str]:
        """The problem, and the command that fixes it."""
        model = self._settings.model
        said = printable(clip(self._settings.redact(str(error.error)), 150))
        pull = f"ollama pull {shlex.quote(model)}"
        if error.status_code == 404:
            return f"does not have {model}; run `{pull}`", pull
        if error.status_code == 401:
            return "refuses the key; check OLLAMA_API_KEY, or run `ollama signin` for a cloud model", "ollama signin"
        if error.status_code == 500 and "memory" in said:
            return (
                f"cannot run {model} ({said}); free some memory, or set VETO_MODEL to a smaller model",
                "ollama list  # and set VETO_MODEL in .env to a model that fits, or to none",
            )
        if error.status_code == 500:
            return f"cannot run {model} ({said}); see Ollama's log, or pull the model again", pull
        return f"answered HTTP {error.status_code}: {said}", "ollama ps"
