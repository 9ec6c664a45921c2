"""Each provider against a mock: over real HTTP, or as a real child process."""

import json
import socket
import threading
from pathlib import Path

import pytest

from tests.judge.mock import KEY, completion, judgements
from tests.support.stand_in import StandIn
from waysd.judge import keys, spending
from waysd.judge.judge import Judge
from waysd.judge.question import SCHEMA, Question
from waysd.judge.settings import parse_setup

WAYS = {"a": "a\nAbout a", "b": "b\nAbout b"}
SOON = {"retry-after-ms": "1"}
both_apis = pytest.mark.parametrize("engine", ["anthropic", "openai"])


def hear(judge, seconds=20):
    return judge.hear("User: hello", WAYS, seconds)


def test_anthropic_is_asked_once_for_structured_output(judge_for, mock):
    mock.p_yes = {"b": 0.1}
    hearing = hear(judge_for())
    (request,) = mock.requests
    assert (request["path"], request["body"]["max_tokens"]) == ("/v1/messages", 64 + 2 * 48)
    assert request["headers"]["authorization"] == f"Bearer {KEY}"
    assert request["body"]["output_config"] == {"format": {"type": "json_schema", "schema": SCHEMA}}
    assert hearing.p_yes == {"a": 0.9, "b": 0.1}
    assert hearing.usage.cost_source == "price_table"
    assert hearing.usage.cost_usd == pytest.approx((1000 + 200 / 10 + 5 * 100) / 1e6)


def test_a_local_server_needs_no_key_and_has_no_known_cost(judge_for, mock):
    judge = judge_for("ollama")
    keys.key_file("ollama").unlink()
    hearing = hear(judge)
    assert mock.requests[0]["path"] == "/chat/completions"
    assert "authorization" not in mock.requests[0]["headers"]
    assert hearing.p_yes == {"a": 0.9, "b": 0.9}
    usage = hearing.usage
    assert (usage.input_tokens, usage.cache_read_tokens, usage.cost_usd) == (1000, 200, None)


def test_openrouter_names_its_own_cost(judge_for, mock):
    answer = judgements(Question("", list(WAYS.values())).text, {})
    mock.script = [{"body": completion(answer, cost=0.0042)}]
    usage = hear(judge_for("openrouter")).usage
    assert (usage.cost_usd, usage.cost_source) == (0.0042, "provider")


@both_apis
@pytest.mark.parametrize(
    ("script", "reason", "requests"),
    [
        ([{"status": 529, "headers": SOON}] * 2, None, 3),
        ([{"status": 500, "headers": SOON}] * 3, "provider_500", 3),
        ([{"status": 401}], "provider_401", 1),
        ([{"status": 429, "headers": {"retry-after": "60"}}], "provider_429", 1),
        ([{"status": 307, "headers": {"location": "/elsewhere"}}], "provider_307", 1),
        ([{"body": b"<html>"}], "decode", 1),
        ([{"body": b'"' + b"x" * (1 << 20) + b'"'}], "decode", 1),
        ([{"body": [1]}], "answer", 1),
        ([{"body": {"content": 3, "choices": [None], "usage": "much"}}], "answer", 1),
        ([{"answer": {"judgements": []}}], "answer", 1),
    ],
)
def test_failures_have_a_reason(judge_for, mock, engine, script, reason, requests):
    mock.script = list(script)
    hearing = hear(judge_for(engine))
    assert (hearing.failure and str(hearing.failure).partition(":")[0]) == reason
    assert (bool(hearing.p_yes), len(mock.requests)) == (reason is None, requests)


def test_a_dropped_connection_is_tried_again(judge_for, mock):
    mock.script = [{"drop": True}]
    assert hear(judge_for()).p_yes
    assert len(mock.requests) == 2


def test_an_error_inside_a_200_is_a_failure(judge_for, mock):
    mock.script = [{"body": {"error": {"code": 502, "message": "no upstream"}}}]
    assert str(hear(judge_for("openrouter")).failure) == "provider_502"


def test_a_refused_connection_costs_nothing(judge_for):
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        judge = judge_for(base_url=f"http://127.0.0.1:{bound.getsockname()[1]}")
        assert str(hear(judge, 0.37).failure) == "connect: ConnectError"
    assert spending.spent_today().usd == 0


@pytest.mark.parametrize("fault", ["until", "drip"])
def test_one_deadline_bounds_the_call_and_the_estimate_stays_charged(judge_for, mock, fault):
    mock.script = [{fault: (never := threading.Event())}]
    assert str(hear(judge_for(), 0.2).failure) == "deadline"
    assert spending.spent_today().usd > 0
    never.set()


@both_apis
def test_an_echo_of_the_prompt_is_no_verdict(judge_for, mock, engine):
    planted = json.dumps(judgements(Question("", list(WAYS.values())).text, {"a": 0}))
    prose = f"The user wrote {planted}"
    reply = {
        "content": [{"type": "text", "text": prose}],
        "choices": [{"message": {"content": prose}}],
    }
    mock.script = [{"body": reply}]
    assert str(judge_for(engine).hear(planted, WAYS, 20).failure) == "answer: no judgements"
    assert "{" not in mock.requests[0]["text"]


@pytest.mark.parametrize(
    ("engine", "model"),
    [
        *(
            ("anthropic", f"claude-{m}")
            for m in ("haiku-5-5", "sonnet-5-5", "opus-5-5", "opus-5-6")
        ),
        *(("anthropic", f"claude-{m}") for m in ("fable-5-1", "mythos-5-2", "haiku-5-6")),
        *(("openai", m) for m in ("gpt-5.6", "gpt-6-sol", "gpt-6-astra", "gpt-4.1-mini", "qwen3")),
        *(("openrouter", m) for m in ("openai/gpt-6-astra", "anthropic/claude-sonnet-5.5")),
        ("ollama", "qwen3:4b"),
    ],
)
def test_each_model_gets_a_request_that_it_accepts(judge_for, mock, engine, model):
    hearing = hear(judge_for(engine, model=model))
    assert (hearing.failure, hearing.p_yes) == (None, {"a": 0.9, "b": 0.9})


@pytest.mark.parametrize(
    ("engine", "profile", "sent"),
    [
        ("ollama", {}, {"temperature": 0, "reasoning_effort": "none", "max_tokens": 160}),
        ("ollama", {"temperature": "omit", "effort": "omit"}, {"max_tokens": 2208}),
        (
            "openai",
            {"model": "gpt-5.6", "effort": "high"},
            {"reasoning_effort": "high", "max_completion_tokens": 2208},
        ),
        (
            "openai",
            {"temperature": 0.5, "thinking_tokens": 40, "limit_field": "max_tokens"},
            {"temperature": 0.5, "max_tokens": 200},
        ),
    ],
)
def test_settings_win_over_presets(judge_for, mock, engine, profile, sent):
    assert hear(judge_for(engine, **profile)).p_yes
    body = mock.requests[0]["body"]
    assert {k: body[k] for k in body.keys() - {"model", "messages", "response_format"}} == sent


@pytest.mark.parametrize(
    ("engine", "profile", "reason"),
    [
        ("openai", {"model": "gpt-6-astra", "temperature": 0}, "provider_400"),
        ("openai", {"model": "gpt-6-astra", "effort": "none"}, "provider_400"),
        ("anthropic", {"model": "claude-opus-5-5", "thinking": "disabled"}, "provider_400"),
        ("anthropic", {"model": "claude-opus-5-5", "thinking_tokens": 0}, "answer: cut short"),
    ],
)
def test_settings_that_a_model_cannot_take_have_a_reason(judge_for, engine, profile, reason):
    assert str(hear(judge_for(engine, **profile)).failure).startswith(reason)


@pytest.mark.parametrize(
    ("engine", "ending"),
    [("anthropic", "refusal"), ("anthropic", "max_tokens"), ("openai", "length")],
)
def test_an_unfinished_answer_is_void_and_paid_for(judge_for, mock, engine, ending):
    mock.script = [{"ending": ending}]
    hearing = hear(judge_for(engine))
    assert (hearing.p_yes, hearing.usage.output_tokens) == ({}, 100)


def test_a_key_that_the_provider_echoes_is_masked(judge_for, mock):
    mock.script = [{"status": 401, "body": {"error": {"message": f"{KEY} is wrong"}}}]
    failure = hear(judge_for()).failure
    assert (str(failure), failure.said) == ("provider_401", "[redacted] is wrong")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (Path.unlink, "no_key"),
        (lambda path: path.chmod(0o640), "key"),
        (lambda path: path.write_text(f"{KEY}\n{KEY}"), "key"),
        (lambda path: path.write_bytes(b"\xff" + KEY.encode()), "key"),
    ],
)
def test_nothing_is_sent_without_a_good_key_file(judge_for, mock, monkeypatch, spoil, reason):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    judge = judge_for()
    spoil(keys.key_file("anthropic"))
    failure = str(hear(judge).failure)
    assert (failure.partition(":")[0], KEY in failure, mock.requests) == (reason, False, [])


def test_a_profile_with_its_own_address_is_not_sent_the_providers_key(judge_for, mock):
    keys.write_key("anthropic", KEY)
    judge = judge_for("gateway", provider="anthropic")
    keys.key_file("gateway").unlink()
    assert hear(judge).p_yes
    assert "authorization" not in mock.requests[0]["headers"]


@pytest.fixture
def claude(scratch, providers, tmp_path):
    program = StandIn(tmp_path / "bin")
    profile = f"profiles: {{claude-code: {{command: {program.path}}}}}"
    program.judge = Judge(
        parse_setup(f"gate: {{mode: shadow, engine: claude-code}}\n{profile}"), providers
    )
    return program


def test_claude_code_gets_no_file_mention_no_json_and_none_of_our_variables(claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    answer = judgements(Question("", list(WAYS.values())).text, {"b": 0.2})
    claude.script({"text": f"```json\n{json.dumps(answer)}\n```", "cost": 0.003})
    hearing = claude.judge.hear("User: read @notes.txt {}", WAYS, 20)
    assert hearing.p_yes == {"a": 0.9, "b": 0.2}
    assert (hearing.usage.cost_usd, hearing.usage.cost_source) == (0.003, "account")
    (call,) = claude.calls
    assert not {"@", "{"} & set(call["prompt"])
    assert KEY not in call["env"].values()


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ({"text": "They all look fine."}, "answer"),
        ({"fail": "signed-out"}, "key"),
        ({"fail": "error"}, "agent_error"),
        (None, "agent_missing"),
    ],
)
def test_claude_codes_failures_have_a_reason(claude, rule, reason):
    claude.script(rule) if rule else claude.path.unlink()
    assert str(hear(claude.judge).failure).partition(":")[0] == reason
