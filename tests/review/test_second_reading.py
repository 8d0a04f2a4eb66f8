"""A post that the reader in code refuses, on its way through the model to a verdict."""

import json
import threading

import pytest

from signal_veto.posts.readings import Call, Refusal
from signal_veto.review import second_reader
from signal_veto.review.model import Model
from signal_veto.settings import Settings
from signal_veto.stages import second_reading
from support.exchange import steady
from support.job import minutes_ago, wait_for
from support.ollama import ANSWER, POST, right_answer, says
from support.provided import provided
from support.server import Response


def post_in(request):
    """None for a review."""
    return request.body["messages"][-1]["content"] if "anyOf" in request.body["format"] else None


def reads(request):
    return says(ANSWER if post_in(request) else right_answer(request))


def asked(ollama):
    return [post_in(chat) for chat in ollama.chats if post_in(chat)]


def notices(job):
    return job.values("SELECT reason FROM event_log WHERE action = 'refused'")


@pytest.fixture
def model(job, ollama):
    job.run("channel", "whales", "--model-reads")
    ollama.chat = reads
    return ollama


def test_the_models_reading_becomes_a_verdict_that_names_the_model(job, model):
    job.post(1, POST, published_at=(posted := minutes_ago(2)))
    job.run("tick")
    (verdict,) = job.sql("SELECT * FROM actionable")
    levels = [verdict[name] for name in ("symbol", "direction", "entry_from", "entry_to", "stoploss", "published_at")]
    assert levels == ["BTCUSDT", "long", 99.5, 100.5, 97, posted]
    assert json.loads(verdict["targets"]) == [102, 104]
    assert "gpt-oss:20b" in str(job.audit()["warnings"])
    assert notices(job) == []
    assert "signal, by gpt-oss:20b" in job.run("posts").stdout


def test_only_what_code_refuses_in_a_channel_that_allows_it_leaves_the_job(job, model):
    job.post(1, POST, channel="private")
    job.post(2, "#BTC long, TP 102 104, SL 97")
    job.post(3, POST, reply_to=2)
    job.post(4, "Good morning")
    job.run("tick", status=None)
    assert model.chats
    assert asked(model) == []


def test_no_text_is_asked_about_twice(job, model):
    model.chat = lambda request: says({"kind": "advert"})
    job.post(1, POST)
    job.post(2, POST)
    job.post(3, "Soon")
    job.run("tick", status=1)
    job.post(3, POST)
    job.run("retry")
    job.run("tick", status=None)
    assert "advert" in job.run("read", "--channel", "whales", input=POST, status=1).stdout
    assert asked(model) == [POST]
    assert ["the model takes it for an advert" in notice for notice in notices(job)] == [True] * 3
    assert job.statuses() == []


@pytest.mark.parametrize("market_price", [1, 50, 200, 10_000])
def test_a_reading_that_does_not_fit_the_coins_market_is_no_trade(job, model, exchange, market_price):
    exchange.list("BTCUSDT", steady(market_price))
    job.post(1, POST)
    job.run("tick", status=None)
    assert len(job.statuses()) == 1
    assert job.sql("SELECT * FROM actionable") == []
    assert "follow" not in [action for _, action, _ in job.events()]


@pytest.mark.slow
def test_a_post_outlasts_an_ollama_that_is_down_and_holds_up_nothing(job, model, clock):
    model.chat = lambda request: Response({"error": "busy"}, 503)
    job.post(1, POST)
    job.post(2, "#BTC short, TP 98 96, SL 103")
    assert "HTTP 503" in job.run("tick", status=1).stderr
    assert job.values("SELECT direction FROM actionable") == ["short"]
    assert "HTTP 503" in job.run("status", status=None).stdout
    assert "awaits the model" in job.run("posts", "--unread").stdout
    clock.advance(120)
    job.run("tick", status=1)
    (notice,) = notices(job)
    assert "waits for the model" in notice
    assert "HTTP 503" in notice
    model.chat = reads
    clock.advance(120)
    job.run("tick")
    assert job.values("SELECT direction FROM verdicts ORDER BY id") == ["short", "long"]
    assert "HTTP 503" not in job.run("status", status=None).stdout


@pytest.mark.parametrize(
    ("order", "reply_to", "blocked"),
    [("Cancel this one", 1, "cancelled"), ("Close it now", 1, "closed"), ("Close #BTC now", None, "closed")],
)
def test_an_order_that_answers_a_waiting_post_takes_effect(job, model, clock, order, reply_to, blocked):
    model.pulled = False
    job.post(1, POST)
    job.post(2, order, reply_to=reply_to)
    job.run("tick", status=1)
    model.pulled = True
    clock.advance(120)
    job.run("tick")
    assert job.values("SELECT blocked FROM verdicts") == [blocked]
    assert "follow" not in [action for _, action, _ in job.events()]


def test_a_post_that_is_deleted_while_it_waits_is_not_traded(job, model, clock):
    model.pulled = False
    job.post(1, POST)
    job.run("tick", status=1)
    job.post(1, None, deleted=1)
    job.run("tick", status=None)
    model.pulled = True
    clock.advance(120)
    job.run("tick")
    assert job.sql("SELECT * FROM actionable") == []
    assert "follow" not in [action for _, action, _ in job.events()]


@pytest.mark.parametrize("in_time", [True, False])
def test_an_edit_has_the_same_effect_whether_or_not_the_model_was_in_time(job, model, clock, in_time):
    model.pulled = in_time
    job.post(1, POST)
    job.run("tick", status=None)
    clock.advance(5)
    job.post(1, POST.replace("97", "98"))
    job.run("tick", status=None)
    model.pulled = True
    clock.advance(120)
    job.run("tick", status=None)
    assert asked(model) == [POST]
    assert job.sql("SELECT stoploss, blocked FROM verdicts") == [{"stoploss": 97, "blocked": "cancelled"}]


def test_the_trader_hears_once_of_a_fresh_post_while_the_model_is_slow(job, model, clock):
    def slow(request):
        if post_in(request) == POST:
            assert notices(job) == []
            clock.advance(second_reading.PATIENCE_SECONDS + 1)
            wait_for(lambda: notices(job))
        return reads(request)

    model.chat = slow
    job.post(1, POST)
    job.post(2, POST + "\nZamani", published_at=minutes_ago(600))
    job.run("tick")
    (notice,) = notices(job)
    assert notice.endswith(f"It waits for the model: gpt-oss:20b has not answered yet.\nIt says: {POST}")


def test_fresh_posts_go_first_and_reviews_last(job, model, clock):
    model.pulled = False
    job.insert()
    job.post(1, POST + "\nZamani", published_at=minutes_ago(600))
    job.post(2, POST)
    job.post(3, POST + "\nKale", published_at=minutes_ago(900))
    job.run("tick", status=1)
    model.pulled = True
    clock.advance(120)
    job.run("tick")
    assert [post_in(chat) for chat in model.chats[:2]] == [POST, POST + "\nZamani"]
    assert POST + "\nKale" in asked(model)
    assert job.audit()["review"] == "accepted"


@pytest.mark.slow
def test_a_review_in_progress_gives_way_to_a_post(job, model):
    one_at_a_time, review_may_end = threading.Lock(), threading.Event()

    def chat(request):
        if post_in(request):
            assert not review_may_end.wait(1)  # long enough for the review to be given up
            review_may_end.set()
        elif one_at_a_time.acquire(blocking=False):
            job.post(1, POST)
            review_may_end.wait()
        return reads(request)

    model.chat = chat
    job.insert()
    job.run("tick")
    assert [post_in(chat) for chat in model.chats] == [None, POST, None, None]
    assert job.values("SELECT review FROM verdicts") == ["accepted"] * 2


def test_turning_it_off_keeps_a_waiting_post_from_the_model(job, model, clock):
    model.pulled = False
    job.post(1, POST)
    job.run("tick", status=1)
    model.pulled = True
    job.run("channel", "whales", "--no-model-reads")
    clock.advance(120)
    job.run("tick", status=None)
    assert asked(model) == []
    assert job.sql("SELECT reading, cause FROM posts") == [{"reading": "refused", "cause": "unreadable"}]


def test_without_a_model_the_post_is_refused_and_its_text_may_be_asked_about_later(job, model):
    job.set(VETO_MODEL="none")
    job.post(1, POST)
    job.run("tick", status=1)
    assert "VETO_MODEL is none" in notices(job)[0]
    job.set(VETO_MODEL="gpt-oss:20b")
    job.post(2, POST)
    job.run("tick")
    assert job.statuses() == ["follow"]


@pytest.mark.slow
def test_a_real_model_is_asked_and_its_answer_is_acted_on(job):
    host, name = provided("OLLAMA").split()
    job.set(OLLAMA_HOST=host, VETO_MODEL=name)
    job.run("channel", "whales", "--model-reads")
    job.post(1, POST, published_at=minutes_ago(600))  # too old to be reviewed
    job.run("tick", "--drain", status=None)
    (post,) = job.sql("SELECT * FROM posts")
    answer = json.loads(post["model_reading"])
    assert answer["model"] == name
    if "call" in answer:
        assert job.values("SELECT direction || stoploss FROM verdicts") == ["long97.0"]
    else:  # the smallest model takes every post for a result
        assert answer["refusal"].startswith("the model takes it for")
        assert answer["refusal"] in post["error"]


@pytest.mark.slow
def test_a_real_model_that_must_find_a_signal_can_only_pick_from_the_post_and_is_not_believed_if_wrong():
    host, name = provided("OLLAMA").split()
    model, answers = Model(Settings(OLLAMA_HOST=host, VETO_MODEL=name)), []

    def ask(messages, schema):
        answers.append(json.loads(reply := model.reply(messages, {"anyOf": schema["anyOf"][:1]})))
        return reply

    reading = second_reader.second_reading(POST, ask)
    (answer,) = answers
    assert answer["coin"] == "BTC/USDT"
    assert {*answer["entry"], *answer["targets"], answer["stop"]} <= {"99.5", "100.5", "102", "104", "97"}
    assert isinstance(reading, Refusal) or reading == Call(
        "BTCUSDT", "long", "99.5", "100.5", ("102", "104"), "97", None
    )
