import os

import pytest


def provided(name):
    """What only some machines have. docs/development.md lists these, and .ci/run sets them all."""
    return os.environ.get(f"SIGNAL_VETO_TEST_{name}") or pytest.skip(f"SIGNAL_VETO_TEST_{name} is not set")
