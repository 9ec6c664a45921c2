"""A hook's JSON as a typed value, with its text bounded and redacted."""

import hashlib
import json
import os
import re
from dataclasses import replace

from waysd.base.project import normalised
from waysd.base.redaction import clean, encodable
from waysd.engine.frame import Frame, Lane
from waysd.engine.rules.values import ToolCall
from waysd.engine.way import printable, skill_key
from waysd.hosts.claude import mcp, subagents
from waysd.hosts.claude.tool_calls import PATH_KEYS, SHELL_TOOLS, result_of, text_at, tool_call
from waysd.hosts.host import Dispatch, HookEvent, Moment, PayloadError
from waysd.hosts.jsonl import Row, json_object
from waysd.matching.shell.changed_files import changed_files
from waysd.matching.shell.heredocs import with_command
from waysd.matching.shell.programs import commands_in
from waysd.matching.text import both_ends
from waysd.record.formats import MAIN_AGENT

_MAX_NAME_CHARACTERS = 4_096
_SLASH_COMMAND = re.compile(r"/([\w:-]{1,80})(?:\s|$)")
_DISPATCH_TOOLS = ("Agent", "Task")
_WITHOUT_CLAUDE_MD = ("Explore", "Plan")  # kinds of subagent
_ACTING_TOOLS = frozenset({*SHELL_TOOLS, *PATH_KEYS, *_DISPATCH_TOOLS})
_AFTER_A_CALL = ("PostToolUse", "PostToolUseFailure")
_MOMENTS = {"UserPromptSubmit": Moment.PROMPT, "PreToolUse": Moment.CALL, "Stop": Moment.STOP}
_STARTS = {"resume": Moment.OTHER, "compact": Moment.COMPACTED, "fork": Moment.FORKED}


def parse(body: bytes) -> HookEvent:
    return from_object(json_object(body))


def from_object(payload: Row) -> HookEvent:
    name, session = _name(payload, "hook_event_name"), _name(payload, "session_id")
    if not name or not session:
        raise PayloadError("the payload has no hook_event_name or no session_id")
    agent, cwd = _name(payload, "agent_id"), _name(payload, "cwd")
    transcript = _name(payload, "transcript_path")
    if agent and transcript:
        transcript = subagents.transcript_of(transcript, agent)
    window = _object(payload, "context_window").get("context_window_size")
    frame, tasks = _frame(name, payload, cwd), payload.get("background_tasks")
    return HookEvent(
        moment=_moment(name, payload),
        name=name,
        session=session,
        agent=agent or MAIN_AGENT,
        cwd=cwd,
        transcript=transcript,
        model=_name(payload, "model"),
        window=window if type(window) is int and 0 < window < 1 << 40 else None,
        source=_name(payload, "source"),
        call_id=_name(payload, "tool_use_id"),
        reply=_reply(name, payload),
        frame=frame,
        dispatch=_dispatch(frame, payload),
        loaded=_loaded(name, frame, payload),
        written=_written(payload, cwd) if name == "PostToolUse" else (),
        calls=_calls(name, payload, cwd),
        is_continued=bool(payload.get("stop_hook_active")),
        is_waiting=any(map(_is_working_subagent, tasks if isinstance(tasks, list) else ())),
        lacks_instructions=bool(agent) and _name(payload, "agent_type") in _WITHOUT_CLAUDE_MD,
    )


def _reply(event: str, payload: Row) -> str | None:
    """A prompt uses the last reply up, as a turn that is interrupted ends with no stop."""
    if event != "Stop":
        return "" if event == "UserPromptSubmit" else None
    said = both_ends(clean(text_at(payload, "last_assistant_message")))
    return said if said or not payload.get("stop_hook_active") else None


def _is_working_subagent(task: object) -> bool:
    return isinstance(task, dict) and (task.get("type"), task.get("status")) == (
        "subagent",
        "running",
    )


def _calls(event: str, payload: Row, cwd: str) -> tuple[ToolCall, ...]:
    def read(row: Row) -> ToolCall | None:
        result = None
        if row.get("is_interrupt"):
            result = result_of({"interrupted": True}, is_error=None)
        elif event == "PostToolUseFailure":
            result = result_of(row.get("error"), is_error=True)
        elif event != "PreToolUse":
            is_error = False if event == "PostToolUse" else None
            result = result_of(row.get("tool_response"), is_error=is_error)
        call_id, tool = _name(row, "tool_use_id"), _name(row, "tool_name")
        return tool_call(call_id, tool, _object(row, "tool_input"), cwd, result)

    rows = [payload] if event in ("PreToolUse", *_AFTER_A_CALL) else []
    if event == "PostToolBatch" and isinstance(listed := payload.get("tool_calls"), list):
        rows = [row for row in listed if isinstance(row, dict)]
    return tuple(filter(None, map(read, rows)))


def _moment(event: str, payload: Row) -> Moment:
    if event == "SessionStart":
        return _STARTS.get(_name(payload, "source"), Moment.START)
    if event in _AFTER_A_CALL and _name(payload, "tool_name") in _ACTING_TOOLS:
        return Moment.ACTED
    return _MOMENTS.get(event, Moment.OTHER)


def _frame(event: str, payload: Row, cwd: str) -> Frame | None:
    if event == "UserPromptSubmit":
        return Frame(Lane.PROMPT, clean(text_at(payload, "prompt")), cwd=cwd)
    if event == "SessionStart":
        return Frame(Lane.STATE, cwd=cwd)
    if event == "Stop":
        return None if payload.get("stop_hook_active") else Frame(Lane.STOP, cwd=cwd)
    tool, arguments = _name(payload, "tool_name"), _object(payload, "tool_input")
    call = Frame(Lane.TOOL, cwd=cwd, tool=tool, event=event)
    if event in (*_AFTER_A_CALL, "PostToolBatch"):
        return replace(call, lane=Lane.POST_TOOL)
    if event != "PreToolUse":
        return None
    if tool in SHELL_TOOLS and (command := text_at(arguments, "command")):
        description = clean(text_at(arguments, "description"))
        key = _fingerprint(payload, cwd, command.strip())
        call = replace(call, lane=Lane.COMMAND, text=description, fingerprint=key)
        return with_command(call, command)
    if tool in PATH_KEYS and (path := _name(arguments, PATH_KEYS[tool])):
        path = normalised(path, cwd)
        # Another change to the same file is another call. An option at its default says nothing.
        ignored = PATH_KEYS[tool], "description"
        change = {name: value for name, value in arguments.items() if value and name not in ignored}
        key = _fingerprint(payload, tool, path, change)
        return replace(call, lane=Lane.FILE, path=path, fingerprint=key)
    if tool == "Read" and (path := _name(arguments, "file_path")):
        return replace(call, lane=Lane.READ, path=normalised(path, cwd))
    if paths := mcp.changed_paths(tool, arguments):
        key = _fingerprint(payload, tool, arguments)
        return replace(call, lane=Lane.FILE, path=paths[0], other_paths=paths[1:], fingerprint=key)
    return call


def _fingerprint(payload: Row, *parts: object) -> str:
    spelt = json.dumps([_name(payload, "session_id"), *parts], sort_keys=True)
    return hashlib.sha256(spelt.encode()).hexdigest()[:16]


def _dispatch(frame: Frame | None, payload: Row) -> Dispatch | None:
    arguments = _object(payload, "tool_input")
    is_dispatch = frame and frame.lane is Lane.TOOL and frame.tool in _DISPATCH_TOOLS
    if not (is_dispatch and (brief := text_at(arguments, "prompt"))):
        return None
    is_fork = arguments.get("subagent_type") == "fork"
    is_apart = is_fork or arguments.get("isolation") or payload.get("agent_id")
    may_join = text_at(arguments, "name") and not is_apart
    return Dispatch(
        frame=Frame(Lane.TASK, clean(brief)),
        call_id=_name(payload, "tool_use_id"),
        agent_type=_name(arguments, "subagent_type"),
        team=_name(arguments, "team_name"),
        arguments=arguments,
        implied_team=f"session-{_name(payload, 'session_id')[:8]}" if may_join else "",
        is_fork=is_fork,
        lacks_instructions=arguments.get("subagent_type") in _WITHOUT_CLAUDE_MD,
    )


def _written(payload: Row, cwd: str) -> tuple[str, ...]:
    tool, arguments = _name(payload, "tool_name"), _object(payload, "tool_input")
    if tool in PATH_KEYS and (path := _name(arguments, PATH_KEYS[tool])):
        return (normalised(path, cwd),)
    if paths := mcp.changed_paths(tool, arguments):
        return tuple(normalised(path, cwd) for path in paths)
    command = text_at(arguments, "command") if tool == "Bash" else ""
    # Nearly every command is spared being parsed a second time.
    if not command or not ("/ways" in command or "ways/" in command or "/ways/" in f"{cwd}/"):
        return ()
    return tuple(changed_files(commands_in(encodable(command)), cwd))


def _loaded(event: str, frame: Frame | None, payload: Row) -> str:
    if event == "InstructionsLoaded" and (path := _name(payload, "file_path")):
        return printable(os.path.realpath(path))
    if frame and frame.lane is Lane.TOOL and frame.tool == "Skill":
        return skill_key(_name(_object(payload, "tool_input"), "skill"))
    typed = _SLASH_COMMAND.match(frame.text) if frame and frame.lane is Lane.PROMPT else None
    return skill_key(typed[1]) if typed else ""


def _object(source: Row, key: str) -> Row:
    value = source.get(key)
    return value if isinstance(value, dict) else {}


def _name(source: Row, key: str) -> str:
    return encodable(text_at(source, key)[:_MAX_NAME_CHARACTERS])
