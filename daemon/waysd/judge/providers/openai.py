"""Any Chat Completions endpoint, asked as the `openai` package asks it."""

import contextlib

import orjson

from waysd.judge.cost import CallUsage, count, dollars
from waysd.judge.failure import JudgeError
from waysd.judge.providers.http import Http, error_message
from waysd.judge.providers.reply import ProviderReply, dig, first_with
from waysd.judge.question import INSTRUCTION, SCHEMA, TOOL, TOOL_PURPOSE, Question
from waysd.judge.settings import Profile


def ask(
    http: Http, profile: Profile, key: str, question: Question, seconds: float
) -> ProviderReply:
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
    arguments = dig(first_with(calls, TOOL, "function", "name"), "function", "arguments")
    with contextlib.suppress(orjson.JSONDecodeError):  # some servers send an object, not a text
        arguments = orjson.loads(arguments)
    return ProviderReply(arguments, _usage(dig(completion, "usage")))


def _usage(usage: object) -> CallUsage:
    given = count(dig(usage, "prompt_tokens"))  # cached ones included
    read = count(dig(usage, "prompt_tokens_details", "cached_tokens"))
    kept = count(dig(usage, "prompt_tokens_details", "cache_write_tokens"))
    fresh = given and max(given - (read or 0) - (kept or 0), 0)
    cost = dollars(dig(usage, "cost"))  # OpenRouter's addition
    source = "unknown" if cost is None else "provider"
    return CallUsage(fresh, count(dig(usage, "completion_tokens")), read, kept, cost, source)
