"""The demo."""

import re
import subprocess
from pathlib import Path

import pytest

from support.job import PROGRAM
from support.ollama import Ollama
from support.server import CLOSED_PORT


def demo(tmp_path, **env):
    command = [PROGRAM, "demo"]
    return subprocess.check_output(command, env={"TMPDIR": str(tmp_path), "OLLAMA_HOST": CLOSED_PORT} | env, text=True)


@pytest.mark.slow
def test_the_demo_shows_every_kind_of_result_and_leaves_a_real_home_alone(tmp_path, job, exchange, receiver):
    said = demo(tmp_path, **job.settings | {"VETO_MODEL": "", "VETO_HOME": str(job.home)})
    for text in (
        "synthetic",
        "No model will review",
        "sleeping_coin_short",
        "knife_catching_long",
        "\nfollow",
        "\nactionable",
        "duplicate: ",
        "stop_hit: ",
        "cancelled: ",
        "\nrefused",
        "sqlite3",
    ):
        assert text in said
    assert re.findall(r"^  ([A-Z]{4,})\b", said, re.MULTILINE) == ["FOLLOW", "CHECK", "CLOSE"]
    assert "$10,000 would have become $" in said
    assert re.search(r"synthetic-sharp +pays", said)
    assert re.search(r"synthetic-hype +loses", said)
    assert "Synthetic signals" in Path(re.search(r"browser: (.*)", said)[1]).read_text()
    assert job.statuses() == exchange.requests == receiver.requests == []
    assert "not empty" in job.run("demo", status=2).stderr


@pytest.mark.slow
def test_the_demo_uses_ollama_when_it_is_there(tmp_path):
    with Ollama() as ollama:
        assert demo(tmp_path, OLLAMA_HOST=ollama.url).count("accepted; this audit is by gpt-oss:20b") == 6
