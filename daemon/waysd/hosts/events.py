"""A payload in the common form as a typed value, with its text bounded and redacted.

The common form has the names of events, tools and arguments that ways are written with.
"""

import hashlib
import json
from dataclasses import replace

from waysd.base.project import normalised
from waysd.base.redaction import clean, encodable
from waysd.engine.frame import Frame, Lane
from waysd.engine.rules.values import Result, ToolCall
from waysd.hosts import mcp
from waysd.hosts.host import HookEvent, Moment, PayloadError
from waysd.hosts.jsonl import Row, row_at
from waysd.hosts.tool_calls import PATH_KEYS, SHELL_TOOLS, edited_paths, text_at, tool_call
from waysd.matching.shell.changed_files import changed_files
from waysd.matching.shell.heredocs import with_command
from waysd.matching.shell.programs import commands_in
from waysd.matching.text import both_ends
from waysd.record.formats import MAIN_AGENT

AFTER_A_CALL = ("PostToolUse", "PostToolUseFailure")
DISPATCH_TOOLS = ("Agent", "Task")
_MAX_NAME_CHARACTERS = 4_096
_ACTING_TOOLS = frozenset({*SHELL_TOOLS, *PATH_KEYS, *DISPATCH_TOOLS})
_MOMENTS = {"UserPromptSubmit": Moment.PROMPT, "PreToolUse": Moment.CALL, "Stop": Moment.STOP}
_STARTS = {"resume": Moment.OTHER, "compact": Moment.COMPACTED, "fork": Moment.FORKED}


def event_of(payload: Row, result: Result | None = None) -> HookEvent:
    """`result` is that of a call that has ended."""
    name, session = name_at(payload, "hook_event_name"), name_at(payload, "session_id")
    if not name or not session:
        raise PayloadError("the payload has no hook_event_name or no session_id")
    cwd = name_at(payload, "cwd")
    call = call_in(payload, cwd, result) if name in ("PreToolUse", *AFTER_A_CALL) else None
    return HookEvent(
        moment=_moment(name, payload),
        name=name,
        session=session,
        agent=name_at(payload, "agent_id") or MAIN_AGENT,
        cwd=cwd,
        transcript=name_at(payload, "transcript_path"),
        model=name_at(payload, "model"),
        source=name_at(payload, "source"),
        call_id=name_at(payload, "tool_use_id"),
        reply=_reply(name, payload),
        frame=_frame(name, payload, cwd),
        written=_written(payload, cwd) if name == "PostToolUse" else (),
        calls=(call,) if call else (),
        is_continued=bool(payload.get("stop_hook_active")),
    )


def call_in(row: Row, cwd: str, result: Result | None) -> ToolCall | None:
    call_id, tool = name_at(row, "tool_use_id"), name_at(row, "tool_name")
    return tool_call(call_id, tool, row_at(row, "tool_input"), cwd, result)


def _reply(event: str, payload: Row) -> str | None:
    """A prompt uses the last reply up, as a turn that is interrupted ends with no stop."""
    if event != "Stop":
        return "" if event == "UserPromptSubmit" else None
    said = both_ends(clean(text_at(payload, "last_assistant_message")))
    return said if said or not payload.get("stop_hook_active") else None


def _moment(event: str, payload: Row) -> Moment:
    if event == "SessionStart":
        return _STARTS.get(name_at(payload, "source"), Moment.START)
    if event in AFTER_A_CALL and name_at(payload, "tool_name") in _ACTING_TOOLS:
        return Moment.ACTED
    return _MOMENTS.get(event, Moment.OTHER)


def _frame(event: str, payload: Row, cwd: str) -> Frame | None:
    if event == "UserPromptSubmit":
        return Frame(Lane.PROMPT, clean(text_at(payload, "prompt")), cwd=cwd)
    if event == "SessionStart":
        return Frame(Lane.STATE, cwd=cwd)
    if event == "Stop":
        return None if payload.get("stop_hook_active") else Frame(Lane.STOP, cwd=cwd)
    tool, arguments = name_at(payload, "tool_name"), row_at(payload, "tool_input")
    call = Frame(Lane.TOOL, cwd=cwd, tool=tool, event=event)
    if event in (*AFTER_A_CALL, "PostToolBatch"):
        return replace(call, lane=Lane.POST_TOOL)
    if event != "PreToolUse":
        return None
    if tool in SHELL_TOOLS and (command := text_at(arguments, "command")):
        description = clean(text_at(arguments, "description"))
        key = fingerprint(payload, cwd, command.strip())
        call = replace(call, lane=Lane.COMMAND, text=description, fingerprint=key)
        return with_command(call, command)
    if paths := edited_paths(tool, arguments, cwd):
        # Another change to the same file is another call. An option at its default says nothing.
        ignored = PATH_KEYS[tool], "description"
        change = {name: value for name, value in arguments.items() if value and name not in ignored}
        key = fingerprint(payload, tool, paths[0], change)
    elif paths := mcp.changed_paths(tool, arguments):
        key = fingerprint(payload, tool, arguments)
    elif tool == "Read" and (path := name_at(arguments, "file_path")):
        return replace(call, lane=Lane.READ, path=normalised(path, cwd))
    else:
        return call
    return replace(call, lane=Lane.FILE, path=paths[0], other_paths=paths[1:], fingerprint=key)


def fingerprint(payload: Row, *parts: object) -> str:
    spelt = json.dumps([name_at(payload, "session_id"), *parts], sort_keys=True)
    return hashlib.sha256(spelt.encode()).hexdigest()[:16]


def _written(payload: Row, cwd: str) -> tuple[str, ...]:
    tool, arguments = name_at(payload, "tool_name"), row_at(payload, "tool_input")
    if paths := edited_paths(tool, arguments, cwd) or mcp.changed_paths(tool, arguments):
        return tuple(normalised(path, cwd) for path in paths)
    command = text_at(arguments, "command") if tool == "Bash" else ""
    # Nearly every command is spared being parsed a second time.
    if not command or not ("/ways" in command or "ways/" in command or "/ways/" in f"{cwd}/"):
        return ()
    return tuple(changed_files(commands_in(encodable(command)), cwd))


def name_at(source: Row, key: str) -> str:
    return encodable(text_at(source, key)[:_MAX_NAME_CHARACTERS])
