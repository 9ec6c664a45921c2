"""The Anthropic Messages API, asked as the `anthropic` package asks it."""

from waysd.judge.providers.http import Http
from waysd.judge.providers.reply import ProviderReply, anthropic_usage, dig, first_with
from waysd.judge.question import INSTRUCTION, SCHEMA, TOOL, TOOL_PURPOSE, Question
from waysd.judge.settings import Profile

_API_VERSION = "2026-10-21"


def ask(
    http: Http, profile: Profile, key: str, question: Question, seconds: float
) -> ProviderReply:
    body = {  # this version of the API takes no temperature
        "model": profile.model,
        "max_tokens": question.max_tokens(profile),
        "system": INSTRUCTION,
        "messages": [{"role": "user", "content": question.text}],
        "tools": [{"name": TOOL, "description": TOOL_PURPOSE, "input_schema": SCHEMA}],
        "tool_choice": {"type": "tool", "name": TOOL},
    }
    url, version = profile.base_url + "/v1/messages", {"anthropic-version": _API_VERSION}
    message = http.post(url, key, version, body, seconds)
    call = first_with(dig(message, "content"), TOOL, "name")
    return ProviderReply(dig(call, "input"), anthropic_usage(dig(message, "usage")))
