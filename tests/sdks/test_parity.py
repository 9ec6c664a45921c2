"""Our client and the providers' own SDKs, put through the same scripts on one loopback mock."""

import email.utils
import os
import time
import typing

import anthropic
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types import chat
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

from tests.judge.mock import KEY
from waysd.judge.question import INSTRUCTION, SCHEMA

SOON = {"retry-after-ms": "1"}
PARAMETERS = {
    "anthropic": MessageCreateParamsNonStreaming,
    "openai": CompletionCreateParamsNonStreaming,
}
QUESTION = '<guidance id="g1">\na\n</guidance>\n<conversation>\nUser: hello\n</conversation>'


def ask_anthropic(**options):
    with anthropic.Anthropic(**options) as client:
        client.messages.create(
            model="claude-haiku-4-5",
            max_tokens=112,
            system=INSTRUCTION,
            messages=[{"role": "user", "content": QUESTION}],
            output_config={"format": {"type": "json_schema", "schema": SCHEMA}},
        )


def ask_openai(**options):
    schema = {"name": "record_judgements", "strict": True, "schema": SCHEMA}
    with openai.OpenAI(**options) as client:
        client.chat.completions.create(
            model="small",
            max_completion_tokens=112 + 2048,
            temperature=0,
            messages=[
                chat.ChatCompletionSystemMessageParam(role="system", content=INSTRUCTION),
                chat.ChatCompletionUserMessageParam(role="user", content=QUESTION),
            ],
            response_format={"type": "json_schema", "json_schema": schema},
        )


@pytest.fixture(params=["anthropic", "openai"])
def engine(request, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    return request.param


@pytest.fixture
def both(engine, judge_for, mock):
    """Asks one question through us, then the SDK: (how it ended, its requests) for each."""

    def sdk():
        """Strict, so the mock's replies are held to the SDK's types too."""
        options = {"api_key": KEY, "base_url": mock.url, "_strict_response_validation": True}
        try:
            (ask_anthropic if engine == "anthropic" else ask_openai)(**options)
        except (anthropic.APIStatusError, openai.APIStatusError) as error:
            return f"provider_{error.status_code}"
        except (anthropic.APIConnectionError, openai.APIConnectionError):
            return "transport"
        return None

    def both(script=list):
        mock.script = script()
        failure = judge_for(engine).hear("User: hello", {"a": "a"}, 30).failure
        ours, mock.requests, mock.script = mock.requests, [], script()
        ending = sdk()
        return (failure and str(failure).partition(":")[0], ours), (ending, mock.requests)

    return both


def test_the_request_is_the_one_that_the_sdk_sends(both, engine):
    (ending, (ours,)), (sdks_ending, (theirs,)) = both()
    assert (ending, sdks_ending) == (None, None)
    assert (ours["path"], ours["body"]) == (theirs["path"], theirs["body"])
    for name in ("authorization", "x-api-key", "anthropic-version", "content-type", "accept"):
        assert ours["headers"].get(name) == theirs["headers"].get(name)

    hints = typing.get_type_hints(PARAMETERS[engine])
    for name, value in ours["body"].items():
        checked = TypeAdapter(hints[name]).validate_python(value)
        assert (list(checked) if isinstance(value, list) else checked) == value


@pytest.mark.parametrize(
    "script",
    [
        *(
            [{"status": status, "headers": SOON}] * 4
            for status in (400, 401, 403, 404, 408, 409, 413, 422, 429, 500, 503, 529)
        ),
        [{"status": 429, "headers": SOON}],
        [{"status": 400, "headers": SOON | {"x-should-retry": "true"}}],
        [{"status": 500, "headers": SOON | {"x-should-retry": "false"}}],
        [{"drop": True}],
        [{"drop": True}] * 4,
    ],
)
def test_the_same_failures_are_retried_as_often(both, script):
    (ending, ours), (sdks_ending, theirs) = both(script.copy)
    assert (ending, len(ours)) == (sdks_ending, len(theirs))


@pytest.mark.parametrize(
    ("headers", "at_least"),
    [
        (dict, 0.375),
        (lambda: {"retry-after": "0.8"}, 0.8),
        (lambda: {"retry-after-ms": "700", "retry-after": "0.01"}, 0.7),
        (lambda: {"retry-after": email.utils.formatdate(time.time() + 3, usegmt=True)}, 0.6),
        (lambda: {"retry-after": "soon"}, 0.375),
    ],
)
def test_both_wait_as_long_as_they_are_told(both, headers, at_least):
    for _, (first, second) in both(lambda: [{"status": 429, "headers": headers()}]):
        assert second["time"] - first["time"] >= at_least
