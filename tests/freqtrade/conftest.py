import pytest

from support.bot import api_server
from support.desk import open_desk


@pytest.fixture(scope="session")
def shared_desk(tmp_path_factory):
    with open_desk(tmp_path_factory.mktemp("desk"), api_server=api_server()) as desk:
        yield desk


@pytest.fixture
def desk(shared_desk):
    """One bot serves all the tests, because it takes seconds to start."""
    errors = len(shared_desk.bot.log("strategy_wrapper"))
    yield shared_desk
    shared_desk.clear()
    assert shared_desk.bot.log("strategy_wrapper")[errors:] == [], "a callback raised"
