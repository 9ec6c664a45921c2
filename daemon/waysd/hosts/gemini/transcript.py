"""Gemini CLI's transcripts, in which a message is written again whenever it changes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hookclient import paths
from waysd.engine.rules.values import Result
from waysd.hosts import conversation as said
from waysd.hosts.host import Usage
from waysd.hosts.jsonl import Row, count_at, prose_at, row_at, rows_at, string_at

WINDOW = 1_048_576  # of all its models; no payload or transcript says so
USAGE_CUES = (b'"gemini"', b'"removeIds"')
_ADDED = re.compile(r"\s*<hook_context>([^<]*)</hook_context>\s*")
_WORKSPACE = re.compile(r"Workspace Directories:\W*\n\s*- (.+)")
_WRAPPING = re.compile(r"\A(?:<untrusted_context>\n)?(?:Output: )?|\n</untrusted_context>\Z")
_TRAILER = re.compile(r"(?:\n(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*)+\Z")
_FAILURE = re.compile(r"\n(?:Exit Code: (?!0\b)|Signal: )")
_UNFINISHED = re.compile(r"Command (?:moved to|is running in) background|Command was .*cancelled")


def folder() -> Path:
    return Path(paths.variable("GEMINI_CLI_HOME") or paths.home(), ".gemini")


def transcripts() -> Iterable[Path]:
    return folder().glob("tmp/*/chats/session-*.jsonl")


def recognises(row: Row) -> bool:
    return "projectHash" in row or "$set" in row or row.get("type") == "gemini"


def entries(rows: Iterable[Row]) -> Iterator[tuple[Row, said.Entry]]:
    told: set[object] = set()
    heard: list[Row] = []  # the user's, held until it is clear that they are not copies
    is_copying = False
    for row in rows:
        # A compaction writes its summary and what it keeps as new messages, and then a patch.
        if row.get("type") == "gemini" and rows_at(row, "content") and "tokens" not in row:
            is_copying = True
        elif row.get("type") == "user":
            heard.append(row)
        else:
            if is_copying and row_at(row, "$patch").get("removeIds"):
                yield heard[-1] if heard else row, said.Compacted(keeps_the_end=True)
            elif not is_copying:
                yield from ((each, entry) for each in heard for entry in _heard(each))
            heard, is_copying = [], False
            for key, source, entry in _told(row):
                if key not in told:
                    told.add(key)
                    yield source, entry
    yield from ((each, entry) for each in heard if not is_copying for entry in _heard(each))


def _heard(row: Row) -> Iterator[said.Entry]:
    text = prose_at(row, "content")
    if text.startswith("<session_context>"):
        yield said.Opened(cwd=found[1] if (found := _WORKSPACE.search(text)) else "")
        return
    if typed := _ADDED.sub("", prose_at(row, "displayContent") or text):
        yield said.Typed(typed)
    yield from map(said.Added, _ADDED.findall(text))


def _told(row: Row) -> Iterator[tuple[object, Row, said.Entry]]:
    """Each with a key, by which it is known again, and the part that has its time."""
    if "projectHash" in row:
        yield "session", row, said.Opened(string_at(row, "sessionId"))
    if row.get("type") != "gemini":
        return
    message, usage = string_at(row, "id"), row_at(row, "tokens")
    if tokens := count_at(usage, "input"):
        tokens += count_at(usage, "output")
        yield (message, "usage"), row, Usage(tokens, string_at(row, "model"), window=WINDOW)
    if text := prose_at(row, "content"):
        yield (message, "text"), row, said.Replied(text)
    for call in rows_at(row, "toolCalls"):
        call_id, tool = string_at(call, "id"), string_at(call, "name")
        cwd = string_at(row_at(call, "args"), "dir_path") if tool == "run_shell_command" else ""
        yield (message, call_id), row, said.Called(call_id, tool, call.get("args"), cwd)
        for at, entry in enumerate(_ended(call_id, call)):
            yield (message, call_id, at), call, entry


def _ended(call_id: str, call: Row) -> Iterator[said.Entry]:
    if not (parts := rows_at(call, "result")):
        return
    response = row_at(parts[0], "functionResponse", "response")
    if "output" not in response:
        yield from said.refused(call_id, string_at(response, "error"))
        return
    told = string_at(response, "output")
    yield said.Ended(call_id, result_in(told, row_at(call, "resultDisplay")))
    yield from map(said.Added, _ADDED.findall(told))


def result_in(told: str, display: Row) -> Result:
    """From what the model and the user were shown of a call that ran."""
    output = _WRAPPING.sub("", _ADDED.sub("", told))
    trailer = found[0] if (found := _TRAILER.search(output[-1000:])) else ""
    succeeded = None if _UNFINISHED.match(output) else not _FAILURE.search(trailer)
    return said.bounded_result(succeeded, output.removesuffix(trailer), display.get("isNewFile"))
