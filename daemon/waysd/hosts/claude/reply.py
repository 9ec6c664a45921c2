"""Claude Code's `stream-json` output as a typed value. No I/O."""

import json
import math
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

Json = dict[str, Any]

_MAX_DETAIL = 300
# The first refusal may only mean that a token has to be renewed.
_REFUSALS = 3
# Also in a line that was cut off, which must not be taken for a bare answer.
_EVENT = re.compile(rb'^\s?\{.*"type" ?: ?"(?:system|assistant|result)"', re.MULTILINE)
# What Claude Code says in the place of an answer, when it prints text.
_LOGIN_NOTICE = re.compile(r"^(?:Not logged in|Invalid API key)\b|\bPlease run /login\b", re.M)
_ERROR_NOTICE = re.compile(r"API Error\b|Execution error$|Error: (?:Exceeded|Reached) ")


class Failure(StrEnum):
    MISSING = "claude-missing"
    SIGNED_OUT = "signed-out"
    TIMEOUT = "timeout"
    BUDGET = "budget-cap"  # of this call
    EMPTY = "empty-stream"
    ERROR = "error"
    CAPPED = "run-cap"  # of the whole run
    INTERRUPTED = "interrupted"


@dataclass(frozen=True, slots=True)
class Reply:
    failure: Failure | None = None
    detail: str = ""  # of the failure, for people
    text: str = ""  # the final answer; empty after a failure
    skills: tuple[str, ...] = ()  # the Skill calls in order, with those made before a failure
    cost: float | None = 0.0  # USD; None if the session ended without saying
    seconds: float = 0.0
    session: str = ""
    model: str = ""
    plugins: tuple[str, ...] = ()  # loaded, and not built in
    offered_skills: tuple[str, ...] | None = None  # None if the stream does not list them
    cold_cache: bool = False
    usage: object = None  # of the whole session, as the Messages API counts it
    stream: bytes = b""
    started: bool = True

    @property
    def error(self) -> str:
        return f"{self.failure}: {self.detail}" if self.failure else ""

    @property
    def cut_short(self) -> bool:
        """The run ended before this call did, so the reply says nothing about what was asked."""
        return not self.started or self.failure in (Failure.CAPPED, Failure.INTERRUPTED)

    def failed(self, failure: Failure, detail: str) -> "Reply":
        return replace(self, failure=failure, detail=detail, text="")


def read_reply(
    stream: bytes, status: int = 0, stderr: str = "", *, text_will_do: bool = False
) -> Reply:
    if not _EVENT.search(stream):
        return _read_text(stream, status, stderr, text_will_do)
    lines = _objects(stream)
    start = next((line for line in lines if line.get("subtype") == "init"), {})
    result = next((line for line in reversed(lines) if line.get("type") == "result"), None)
    messages = _dicts([line.get("message") for line in lines if line.get("type") == "assistant"])
    blocks = [block for message in messages for block in _dicts(message.get("content"))]
    calls = [b for b in blocks if (b.get("type"), b.get("name")) == ("tool_use", "Skill")]
    said = [str(block.get("text", "")) for block in blocks if block.get("type") == "text"]
    usage = _dicts([message.get("usage") for message in messages])
    plugins = [plugin for plugin in _dicts(start.get("plugins")) if plugin.get("path") != "builtin"]
    offered = start.get("skills")
    reply = Reply(
        text=str((result or {}).get("result") or "\n".join(said)),
        skills=tuple(str(i.get("skill", "")) for i in _dicts([c.get("input") for c in calls])),
        cost=_cost(result),
        session=str((start or result or {}).get("session_id", "")),
        model=str(start.get("model", "")),
        plugins=tuple(str(plugin.get("name")) for plugin in plugins),
        offered_skills=tuple(map(str, offered)) if isinstance(offered, list) else None,
        cold_cache=bool(usage) and usage[0].get("cache_read_input_tokens") == 0,
        usage=(result or {}).get("usage"),
        stream=stream,
    )
    last_words = _last_words(stderr, status)
    if lines and _refused_key(lines[-1]):  # it retries for minutes, and was ended meanwhile
        return replace(reply, cost=0.0).failed(*_signed_out("the API refuses its key"))
    if result is None and not messages:
        return reply.failed(Failure.EMPTY, f"no answer came ({last_words})")
    if result is None:
        return reply.failed(Failure.ERROR, f"the stream ended with no result ({last_words})")
    if result.get("is_error") or str(result.get("subtype")).startswith("error"):
        return reply.failed(*_explain(result, lines))
    if status:
        return reply.failed(Failure.ERROR, last_words)
    if not (reply.text.strip() or reply.skills):
        return reply.failed(Failure.EMPTY, "the session ended with an empty answer")
    return reply


def is_locked_out(stream: bytes) -> bool:
    """Of a session that is still running: the API keeps refusing its key."""
    latest = _objects(stream)[-_REFUSALS:]
    return len(latest) == _REFUSALS and all(map(_refused_key, latest))


def _read_text(stream: bytes, status: int, stderr: str, will_do: bool) -> Reply:
    """Output that is no stream names no cost and no Skill call."""
    text = stream.decode("utf-8", "replace").removesuffix("\n")
    said = text.strip()
    notice = "" if "\n" in said else said  # a longer answer may well quote one
    reply = Reply(text=text, cost=None if said else 0.0, stream=stream)
    if found := _LOGIN_NOTICE.search(f"{said}\n{stderr}" if status or not said else notice):
        return replace(reply, cost=0.0).failed(*_signed_out(found[0]))
    last_words = _last_words(stderr.strip() or said, status)
    if not (said and will_do):
        return reply.failed(Failure.EMPTY, f"no answer came ({last_words})")
    if status or _ERROR_NOTICE.match(notice):
        return reply.failed(Failure.ERROR, last_words)
    return reply


def _last_words(printed: str, status: int) -> str:
    return _brief(printed.strip().rpartition("\n")[2]) or f"claude exited with {status}"


def _explain(result: Json, lines: list[Json]) -> tuple[Failure, str]:
    errors = result.get("errors")
    listed = "; ".join(map(str, errors)) if isinstance(errors, list) else ""
    said = _brief(listed or str(result.get("result") or result.get("subtype")))
    if result.get("subtype") == "error_max_budget_usd":
        return Failure.BUDGET, said
    if "/login" in said or any(map(_refused_key, lines[-2:])):
        return _signed_out(said)
    return Failure.ERROR, said


def _refused_key(line: Json) -> bool:
    return line.get("error") == "authentication_failed"


def _signed_out(sign: str) -> tuple[Failure, str]:
    return Failure.SIGNED_OUT, f"Claude Code is not signed in ({sign}); run `claude auth login`"


def _cost(result: Json | None) -> float | None:
    cost = (result or {}).get("total_cost_usd")
    return float(cost) if isinstance(cost, int | float) and 0 <= cost < math.inf else None


def _objects(stream: bytes) -> list[Json]:
    """Wrappers and warnings can add lines that are not JSON."""
    values = []
    for line in stream.splitlines():
        try:
            values.append(json.loads(line.decode("utf-8", "replace")))
        except (ValueError, RecursionError):
            continue
    return _dicts(values)


def _dicts(values: object) -> list[Json]:
    return [v for v in values if isinstance(v, dict)] if isinstance(values, list) else []


def _brief(text: str) -> str:
    return " ".join(text.split())[:_MAX_DETAIL]
