"""The Messages and Chat Completions APIs, asked as the `anthropic` and `openai` packages ask."""

from collections.abc import Mapping

from waysd.judge.cost import Answer, anthropic_usage, count, openai_usage
from waysd.judge.presets import OMIT
from waysd.judge.providers.http import Http, error_message
from waysd.judge.question import INSTRUCTION, SCHEMA, JudgeError, Question, dig, parsed
from waysd.judge.settings import Profile

_ANTHROPIC_VERSION = "2026-10-21"


def anthropic(http: Http, profile: Profile, key: str, question: Question, seconds: float) -> Answer:
    output = {"format": {"type": "json_schema", "schema": SCHEMA}, "effort": profile.effort}
    body = {  # this version of the API takes no temperature
        "model": profile.model,
        "max_tokens": question.max_tokens(profile),
        "system": INSTRUCTION,
        "messages": [{"role": "user", "content": question.text}],
        "output_config": _given(output),
    }
    if profile.thinking != OMIT:
        body["thinking"] = {"type": profile.thinking}
    url, version = profile.base_url + "/v1/messages", {"anthropic-version": _ANTHROPIC_VERSION}
    message = http.post(url, key, version, body, seconds)
    answer = _answer(dig(message, "content"), dig(message, "stop_reason"))
    return answer, anthropic_usage(dig(message, "usage"))


def openai(http: Http, profile: Profile, key: str, question: Question, seconds: float) -> Answer:
    schema = {"name": "record_judgements", "strict": True, "schema": SCHEMA}
    body = {
        "model": profile.model,
        profile.limit_field: question.max_tokens(profile),
        "temperature": profile.temperature,
        "reasoning_effort": profile.effort,
        "messages": [
            {"role": "system", "content": INSTRUCTION},
            {"role": "user", "content": question.text},
        ],
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
    completion = http.post(profile.base_url + "/chat/completions", key, {}, _given(body), seconds)
    if dig(completion, "error"):  # a gateway may have sent its 200 before the model failed
        status = count(dig(completion, "error", "code")) or 200
        raise JudgeError(f"provider_{status}", said=error_message(completion, key))
    choice = dig(completion, "choices", 0)
    ending = "refusal" if dig(choice, "message", "refusal") else dig(choice, "finish_reason")
    answer = _answer(dig(choice, "message", "content"), ending)
    return answer, openai_usage(dig(completion, "usage"))


def _given(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value != OMIT}


def _answer(content: object, ending: object) -> object:
    if ending in ("max_tokens", "length"):
        return JudgeError("answer: cut short; raise `thinking_tokens`, or lower `effort`")
    if ending in ("refusal", "content_filter"):
        return JudgeError("answer: the model refused")
    if isinstance(content, list):  # blocks, of which thinking may come first
        content = "".join(str(dig(b, "text")) for b in content if dig(b, "type") == "text")
    return parsed(content)
