import pytest

from support.telegram import Telegram


@pytest.fixture
def telegram(job):
    with Telegram() as server:
        server.log_in(job)
        yield server
        job.stop_all()
        assert server.overlaps == 0


@pytest.fixture
def whales(job, telegram):
    channel = telegram.channel("Whale Signals", "whales")
    job.run("subscribe", "@whales", "--name", "whales", "--trade")
    return channel
