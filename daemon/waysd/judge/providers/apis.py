"""The Messages and Chat Completions APIs, asked as the `anthropic` and `openai` packages ask."""

import contextlib

import orjson

from waysd.judge.cost import Answer, anthropic_usage, count, openai_usage
from waysd.judge.providers.http import Http, error_message
from waysd.judge.question import INSTRUCTION, SCHEMA, TOOL, TOOL_PURPOSE, JudgeError, Question, dig
from waysd.judge.settings import Profile

_ANTHROPIC_VERSION = "2026-10-21"


def anthropic(http: Http, profile: Profile, key: str, question: Question, seconds: float) -> Answer:
    body = {  # this version of the API takes no temperature
        "model": profile.model,
        "max_tokens": question.max_tokens(profile),
        "system": INSTRUCTION,
        "messages": [{"role": "user", "content": question.text}],
        "tools": [{"name": TOOL, "description": TOOL_PURPOSE, "input_schema": SCHEMA}],
        "tool_choice": {"type": "tool", "name": TOOL},
    }
    url, version = profile.base_url + "/v1/messages", {"anthropic-version": _ANTHROPIC_VERSION}
    message = http.post(url, key, version, body, seconds)
    call = _our_call(dig(message, "content"), "name")
    return dig(call, "input"), anthropic_usage(dig(message, "usage"))


def openai(http: Http, profile: Profile, key: str, question: Question, seconds: float) -> Answer:
    function = {"name": TOOL, "description": TOOL_PURPOSE, "parameters": SCHEMA}
    body = {
        "model": profile.model,
        "max_completion_tokens": question.max_tokens(profile),
        "temperature": profile.temperature,
        "messages": [
            {"role": "system", "content": INSTRUCTION},
            {"role": "user", "content": question.text},
        ],
        "tools": [{"type": "function", "function": function}],
        "tool_choice": {"type": "function", "function": {"name": TOOL}},
    }
    completion = http.post(profile.base_url + "/chat/completions", key, {}, body, seconds)
    if dig(completion, "error"):  # a gateway may have sent its 200 before the model failed
        status = count(dig(completion, "error", "code")) or 200
        raise JudgeError(f"provider_{status}", said=error_message(completion, key))
    calls = dig(completion, "choices", 0, "message", "tool_calls")
    arguments = dig(_our_call(calls, "function", "name"), "function", "arguments")
    with contextlib.suppress(orjson.JSONDecodeError):  # some servers send an object, not a text
        arguments = orjson.loads(arguments)
    return arguments, openai_usage(dig(completion, "usage"))


def _our_call(calls: object, *name_at: str) -> object:
    listed = calls if isinstance(calls, list) else []
    return next((call for call in listed if dig(call, *name_at) == TOOL), None)
