"""A loopback Ollama whose model misbehaves on request."""

import json
import re

from support.server import Response, Server

# A post in Swahili, which the reader in code refuses, and what a good model says of it.
POST = "#BTC/USDT LONG\nKuingia: 99.5 - 100.5\nMalengo: 102 / 104\nKikomo: 97"
ANSWER = {"kind": "signal", "coin": "BTC/USDT", "entry": ["99.5", "100.5"], "targets": ["102", "104"], "stop": "97",
          "side": "long"}  # fmt: skip


def right_answer(request):
    """What a good model says, worked out from the first attempt's prompt alone."""
    told = request.body["messages"][5]["content"]
    metric, value, side = re.search(r"(\w+)=(\S+)% is (\w+)", told).groups()
    return {
        "reasoning": f"Step 1: {metric} is {value}%.\nStep 2: applied the rule.\nStep 3: two spikes, so medium_high.",
        "action": "skip" if side == "below" else "follow",
        "sure_level": "medium_high",
        "confidence": re.search(r"confidence (\w+)", told)[1],
        "description": f"The model saw that {metric} is {value}%.",
    }


def says(content, **fields):
    text = content if isinstance(content, str) else json.dumps(content)
    reply = {"message": {"role": "assistant", "content": text}, "done": True, "done_reason": "stop"}
    return Response(reply | {"prompt_eval_count": 2000, "eval_count": 90} | fields)


class Ollama(Server):
    def __init__(self):
        super().__init__()
        self.version = "0.24.0"
        self.pulled = True
        self.fits = True
        self.family = "gptoss"
        self.capabilities = ["completion", "thinking"]
        self.context = 131072
        self.chat = lambda request: says(right_answer(request))

    @property
    def chats(self):
        return [request for request in self.requests if request.path == "/api/chat" and request.body["messages"]]

    def respond(self, request):
        if request.path == "/api/version":
            return Response({"version": self.version})
        if not self.pulled:
            return Response({"error": f"model '{request.body['model']}' not found"}, 404)
        if request.path == "/api/show":
            info = {f"{self.family}.context_length": self.context}
            return Response({"capabilities": self.capabilities, "model_info": info})
        if not self.fits:
            return Response({"error": "model requires more system memory (13.1 GiB) than is available (7.2 GiB)"}, 500)
        if not request.body["messages"]:
            return says("", done_reason="load")
        thinks = "thinking" in self.capabilities
        if request.body.get("think") and not thinks:
            return Response({"error": "the model does not support thinking"}, 400)
        return says("") if thinks and request.body.get("think") is False else self.chat(request)
