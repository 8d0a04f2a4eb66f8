"""The guide is true. tests/freqtrade follows it with the real bot, and test_system.py with real installs."""

import pytest

from support.guide import follow_the_guide


@pytest.mark.slow
def test_the_guide_leads_to_a_trade_and_its_exit_on_the_phone(tmp_path, crontab):
    messages = follow_the_guide(tmp_path / "me", crontab)
    assert messages.count("FOLLOW ") == 1  # neither the history nor the watched signal
    assert "DOWN" not in messages
