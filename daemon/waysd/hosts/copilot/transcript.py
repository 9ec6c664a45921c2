"""Copilot CLI's transcripts. It writes them in batches, often several calls late."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hookclient import paths
from waysd.engine.rules.values import Result
from waysd.hosts import conversation as said
from waysd.hosts.host import Usage
from waysd.hosts.jsonl import Row, count_at, row_at, rows_at, string_at

USAGE_CUES = (b'"session.usage_record"', b'"session.compaction_complete"')
_GUIDANCE = re.compile(r'\n\nTool "[^"\n]*" \w+\. Additional guidance from')
_EXIT_CODE = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*\Z")


def folder() -> Path:
    return Path(paths.variable("COPILOT_HOME") or f"{paths.home()}/.copilot")


def transcripts() -> Iterable[Path]:
    return folder().glob("session-state/*/events.jsonl")


def path_of(session: str, home: str | None = None) -> str:
    return f"{home or folder()}/session-state/{session.replace('/', '')}/events.jsonl"


def recognises(row: Row) -> bool:
    return "." in string_at(row, "type") and "data" in row


def entries(rows: Iterable[Row]) -> Iterator[tuple[Row, said.Entry]]:
    reason = None  # of a stop hook, which comes back as if it were typed
    for row in rows:
        data = row_at(row, "data")
        is_subagents = row.get("agentId") or data.get("parentToolCallId")
        for entry in _entries(string_at(row, "type"), data):
            if isinstance(entry, said.Typed) and entry.text == reason:
                yield row, said.Added(entry.text)
            elif not is_subagents or isinstance(entry, said.Called | said.Ended | said.Added):
                yield row, entry
        if data.get("hookType") == "agentStop":
            reason = row_at(data, "output").get("reason")


def _entries(kind: str, data: Row) -> Iterator[said.Entry]:
    match kind:
        case "session.start" | "session.resume" | "session.context_changed":
            place = row_at(data, "context") or data
            session, cwd = string_at(data, "sessionId"), string_at(place, "cwd")
            yield said.Opened(session, cwd, string_at(place, "branch"))
        case "user.message":
            yield said.Typed(string_at(data, "content"))
        case "hook.end" if text := string_at(row_at(data, "output"), "additionalContext"):
            yield said.Added(text)  # what it took from the hooks' replies
        case "assistant.message":
            if text := string_at(data, "content"):
                yield said.Replied(text)
            for call in rows_at(data, "toolRequests"):
                call_id, tool = string_at(call, "toolCallId"), string_at(call, "name")
                yield said.Called(call_id, tool, call.get("arguments"))
        case "tool.execution_complete":
            yield from _ended(string_at(data, "toolCallId"), data)
        case "session.usage_record":
            usage = row_at(data, "usage")
            is_own = usage.get("interactionType", "conversation-agent") == "conversation-agent"
            if is_own and (tokens := count_at(usage, "inputTokens")):
                tokens += count_at(usage, "outputTokens")
                window = count_at(usage, "maxPromptTokens") or None
                yield Usage(tokens, string_at(usage, "model"), window=window)
        case "session.compaction_complete" if data.get("success"):
            yield said.Compacted(keeps_the_end=True)
            yield Usage(count_at(data, "postCompactionTokens"), is_estimate=True)


def _ended(call_id: str, data: Row) -> Iterable[said.Entry]:
    if not data.get("success"):
        return said.refused(call_id, string_at(row_at(data, "error"), "message"))
    output = _GUIDANCE.split(string_at(row_at(data, "result"), "content"))[0]
    kinds = {string_at(edit, "kind") for edit in rows_at(data, "fileEdits")}
    created = "create" in kinds if len(kinds) == 1 else None
    return [said.Ended(call_id, result_in(output, created, is_shell="shellExecution" in data))]


def result_in(output: str, created: bool | None = None, *, is_shell: bool = False) -> Result:
    """Of a call that ran. A command with no exit code runs on."""
    if code := _EXIT_CODE.search(output[-200:]):
        return said.bounded_result(code[1] == "0", output.removesuffix(code[0]))
    runs_on = is_shell or "shellId" in output[-400:]
    return said.bounded_result(None if runs_on else True, output, created)
