"""Codex's transcripts, which it calls rollouts."""

import contextlib
import html
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from hookclient import paths
from waysd.hosts import conversation as said
from waysd.hosts.host import PayloadError, Usage
from waysd.hosts.jsonl import Row, count_at, json_object, prose_at, row_at, string_at

USAGE_CUES = (b'"model_context_window"', b'"token_usage_record"', b'"compacted"')
_SHELLS = ("exec_command", "shell", "shell_command")
_HEADER = re.compile(r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original|Total).*\n)+Output:\n?")
_EXIT_CODE = re.compile(r"(?:Exit code:|exited with code) (-?\d+)")
_NOT_RUN = re.compile(r"[\w ]+ blocked by PreToolUse|apply_patch verification|.{0,80}rejected")


def folder() -> Path:
    return Path(paths.variable("CODEX_HOME") or f"{paths.home()}/.codex")


def transcripts() -> Iterable[Path]:
    return folder().glob("*sessions/**/rollout-*.jsonl")  # the archived ones too


def recognises(row: Row) -> bool:
    return row.get("type") in ("session_meta", "response_item", "event_msg")


def entries(rows: Iterable[Row]) -> Iterator[tuple[Row, said.Entry]]:
    window = None
    for row in rows:
        body = row_at(row, "payload")
        window = count_at(row_at(body, "info") or body, "model_context_window") or window
        yield from ((row, entry) for entry in _entries(row, body, window))


def _entries(row: Row, body: Row, window: int | None) -> Iterator[said.Entry]:
    item, call_id = row_at(body, "item"), string_at(body, "call_id")
    match item.get("type") or body.get("type") or row.get("type"):
        case "session_meta" | "turn_context":
            branch = string_at(row_at(body, "git"), "branch")
            yield said.Opened(string_at(body, "id"), string_at(body, "cwd"), branch)
        # Not the messages of the user's role, most of which Codex writes itself.
        case "UserMessage" | "user_message":
            yield said.Typed(prose_at(item, "content") or string_at(body, "message"))
        case "message" if body.get("role") == "assistant":
            if not row_at(row, "metadata").get("compaction_output"):
                yield said.Replied(prose_at(body, "content"))
        case "message":
            text = prose_at(body, "content")
            if body.get("role") == "developer" or text.startswith("<hook_prompt"):
                yield said.Added(html.unescape(text))
        case "function_call" | "custom_tool_call":
            yield _called(call_id, body)
        case "function_call_output" | "custom_tool_call_output":
            yield from _ended(call_id, prose_at(body, "output"))
        case "CommandExecution" if type(code := item.get("exit_code")) is int:
            # This alone tells how a command went that outlasted its call.
            yield said.ended(string_at(item, "id"), not code, string_at(item, "aggregated_output"))
        case "token_usage_record" | "token_count":
            usage = row_at(body, "usage") or row_at(body, "info", "last_token_usage")
            if tokens := count_at(usage, "total_tokens"):
                is_estimate = not usage.get("input_tokens")
                yield Usage(tokens, string_at(body, "model"), is_estimate, window)
        case "compacted":
            yield said.Compacted()


def _called(call_id: str, body: Row) -> said.Called:
    tool, arguments = string_at(body, "name"), {"command": body.get("input")}
    with contextlib.suppress(PayloadError):
        arguments = json_object(string_at(body, "arguments").encode())
    if tool not in _SHELLS:
        return said.Called(call_id, tool, arguments)
    command = arguments.get("cmd") or arguments.get("command")
    if isinstance(command, list):
        words = list(map(str, command))
        command = words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
    return said.Called(call_id, "Bash", {"command": command}, string_at(arguments, "workdir"))


def _ended(call_id: str, output: str) -> Iterable[said.Entry]:
    if header := _HEADER.match(output):
        code = _EXIT_CODE.search(header[0])
        return [said.ended(call_id, code[1] == "0" if code else None, output[header.end() :])]
    if _NOT_RUN.match(output):
        return said.refused(call_id, output)
    return [said.ended(call_id, None, output)]
