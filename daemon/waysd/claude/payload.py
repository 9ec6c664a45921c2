"""A hook's JSON as a typed value, with its text bounded and redacted."""

import json
import os
from dataclasses import dataclass
from typing import Any

import orjson

from hookclient.record_formats import MAIN_AGENT
from waysd.frame import Frame, Lane
from waysd.record.redaction import redact

# A request stands at the start or the end of a paste, so the middle is what is dropped.
MAX_TEXT_CHARACTERS = 16_000
_MAX_REPLY_CHARACTERS = 2_000
_MAX_NAME_CHARACTERS = 4_096
_PATH_KEYS = {
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "Write": "file_path",
    "NotebookEdit": "notebook_path",
}


class PayloadError(ValueError):
    """Its message never quotes the payload."""


@dataclass(frozen=True, slots=True)
class HookEvent:
    name: str
    session: str
    agent: str
    cwd: str
    transcript: str  # this agent's own
    model: str
    window: int | None
    source: str  # of SessionStart
    reply: str | None  # of Stop
    frame: Frame | None


def parse(body: bytes) -> HookEvent:
    payload = _load(body)
    name, session = _name(payload, "hook_event_name"), _name(payload, "session_id")
    if not name or not session:
        raise PayloadError("the payload has no hook_event_name or no session_id")
    agent, cwd = _name(payload, "agent_id"), _name(payload, "cwd")
    transcript = _name(payload, "transcript_path")
    if agent and transcript:
        transcript = f"{transcript.removesuffix('.jsonl')}/subagents/agent-{agent}.jsonl"
    window = _object(payload, "context_window").get("context_window_size")
    reply = None
    if name == "Stop" and not payload.get("stop_hook_active"):
        reply = clean(_text(payload, "last_assistant_message"))[:_MAX_REPLY_CHARACTERS]
    return HookEvent(
        name=name,
        session=session,
        agent=agent or MAIN_AGENT,
        cwd=cwd,
        transcript=transcript,
        model=_name(payload, "model"),
        window=window if type(window) is int and 0 < window < 1 << 40 else None,
        source=_name(payload, "source"),
        reply=reply,
        frame=_frame(name, payload, cwd),
    )


def clean(text: str) -> str:
    """What is matched is what is stored, so a recorded frame can be decided again."""
    if len(text) > MAX_TEXT_CHARACTERS:
        half = MAX_TEXT_CHARACTERS // 2
        # Redacting a wider cut first keeps the final one from parting a secret from its name.
        head, tail = redact(text[: 2 * half])[:half], redact(text[-2 * half :])[-half:]
        return _encodable(f"{head}\n\n{tail}")
    return _encodable(redact(text))


def _frame(event: str, payload: dict[str, Any], cwd: str) -> Frame | None:
    if event == "UserPromptSubmit":
        return Frame(Lane.PROMPT, clean(_text(payload, "prompt")), cwd=cwd)
    if event != "PreToolUse":
        return None
    tool, arguments = _name(payload, "tool_name"), _object(payload, "tool_input")
    if tool == "Bash" and (command := _text(arguments, "command")):
        return Frame(Lane.COMMAND, clean(_text(arguments, "description")), clean(command), cwd=cwd)
    if tool in _PATH_KEYS and (path := _name(arguments, _PATH_KEYS[tool])):
        return Frame(Lane.FILE, path=os.path.join(cwd, path), cwd=cwd)
    return None


def _load(body: bytes) -> dict[str, Any]:
    try:
        payload = orjson.loads(body)
    except orjson.JSONDecodeError:
        try:  # JavaScript can write half of a surrogate pair, which orjson refuses
            payload = json.loads(body.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            raise PayloadError("the payload is not valid JSON") from None
    if not isinstance(payload, dict):
        raise PayloadError("the payload is not a JSON object")
    return payload


def _object(source: dict[str, Any], key: str) -> dict[str, Any]:
    value = source.get(key)
    return value if isinstance(value, dict) else {}


def _text(source: dict[str, Any], key: str) -> str:
    value = source.get(key)
    return value if isinstance(value, str) else ""


def _name(source: dict[str, Any], key: str) -> str:
    return _encodable(_text(source, key)[:_MAX_NAME_CHARACTERS])


def _encodable(text: str) -> str:
    return text.replace("\0", " ").encode("utf-8", "replace").decode()
