import pytest

from support.bot import api_server
from support.desk import open_desk


@pytest.fixture(scope="module")
def shared_desk(request, tmp_path_factory):
    is_live = getattr(request.module, "LIVE", False)
    with open_desk(tmp_path_factory.mktemp("desk"), is_live, api_server=api_server()) as desk:
        yield desk


@pytest.fixture
def desk(shared_desk):
    """One bot serves a file's tests, because it takes seconds to start."""
    errors = len(shared_desk.bot.log("strategy_wrapper"))
    yield shared_desk
    shared_desk.clear()
    assert shared_desk.bot.log("strategy_wrapper")[errors:] == [], "a callback raised"
