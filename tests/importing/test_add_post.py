"""`add --post`."""

from support.job import PAST

POST = "#BTC/USDT LONG x10\nEntry 99 - 100\nTargets 101, 102\nSL 98"


def add(job, text, *flags, status=0):
    done = job.run("add", "--post", "--channel", "c", *flags, input=text, status=status)
    return done.stdout + done.stderr


def test_prices_stay_as_typed_for_the_last_close_to_settle(job):
    post = "BTC long\nEntry 99,500\nTP 101,000\nSL 98,000"
    add(job, post)
    assert "Already there" in add(job, post)
    assert "not a signal" in add(job, "gm", status=1)
    assert "no stop price" in add(job, post[:-10], status=1)
    job.run("tick")
    assert job.values("SELECT stoploss FROM inbox") + job.values("SELECT stoploss FROM actionable") == ["98,000", 98]
    assert job.values("SELECT reading FROM posts") == ["signal"]


def test_flags_add_to_a_post_and_override_it(job):
    said = add(job, POST[:-6], "--stoploss", 97, "--leverage", 3, "--targets", "104,", 105, "--published-at", PAST)
    assert "Added row 1: BTCUSDT long, entry 99 - 100, targets 104; 105, stop 97, leverage 3" in said
    assert "published_at: 'noon' is not a time" in add(job, POST, "--published-at", "noon", status=1)
    job.run("tick")
    assert job.sql("SELECT targets, stoploss, leverage, published_at FROM verdicts") == [
        {"targets": "[104.0,105.0]", "stoploss": 97, "leverage": 3, "published_at": PAST}
    ]


def test_the_same_id_again_is_an_edit_and_a_reply_acts_at_once(job):
    add(job, POST, "--message-id", 7)
    job.run("tick")
    assert "Edited row 1" in add(job, POST[:-2] + "97", "--message-id", 7)
    job.run("tick")
    assert job.sql("SELECT key, stoploss FROM actionable") == [{"key": "c:7", "stoploss": 97}]
    assert "its signal was not found" in add(job, "Cancel this one", "--reply-to", 99, status=1)
    assert "not a signal" in add(job, "Looking good", "--message-id", 8, "--reply-to", 7, status=1)
    assert add(job, "Cancel this one", "--reply-to", 8) == "Cancelled row 1.\n"
    assert job.values("SELECT blocked FROM verdicts") == ["cancelled"]
    assert "the edit cannot be read" in add(job, "gm", "--message-id", 7, status=1)


def test_a_post_whose_row_was_deleted_can_be_added_again(job):
    add(job, POST)
    job.sql("DELETE FROM inbox")
    assert "Added row 2" in add(job, POST)
