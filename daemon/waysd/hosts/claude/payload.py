"""What Claude Code's payloads add to the common form: subagents, skills and batches."""

import os
import re
from dataclasses import replace

from waysd.base.redaction import clean
from waysd.engine.frame import Frame, Lane
from waysd.engine.rules.values import Result
from waysd.engine.way import printable, skill_key
from waysd.hosts.claude import subagents
from waysd.hosts.events import AFTER_A_CALL, DISPATCH_TOOLS, call_in, event_of, name_at
from waysd.hosts.host import Dispatch, HookEvent
from waysd.hosts.jsonl import Row, count_at, row_at, rows_at
from waysd.hosts.tool_calls import result_of, text_at

_SLASH_COMMAND = re.compile(r"/([\w:-]{1,80})(?:\s|$)")
_WITHOUT_CLAUDE_MD = ("Explore", "Plan")  # kinds of subagent


def from_object(payload: Row) -> HookEvent:
    name, agent = name_at(payload, "hook_event_name"), name_at(payload, "agent_id")
    event = event_of(payload, _result(name, payload) if name in AFTER_A_CALL else None)
    transcript, calls = event.transcript, event.calls
    if agent and transcript:
        transcript = subagents.transcript_of(transcript, agent)
    if name == "PostToolBatch":
        rows = rows_at(payload, "tool_calls")
        calls = tuple(filter(None, (call_in(row, event.cwd, _result(name, row)) for row in rows)))
    return replace(
        event,
        transcript=transcript,
        calls=calls,
        window=count_at(payload.get("context_window"), "context_window_size") or None,
        dispatch=_dispatch(event.frame, payload),
        loaded=_loaded(name, event.frame, payload),
        is_waiting=any(map(_is_working_subagent, rows_at(payload, "background_tasks"))),
        lacks_instructions=bool(agent) and name_at(payload, "agent_type") in _WITHOUT_CLAUDE_MD,
    )


def _is_working_subagent(task: Row) -> bool:
    return (task.get("type"), task.get("status")) == ("subagent", "running")


def _result(event: str, row: Row) -> Result:
    if row.get("is_interrupt"):
        return result_of({"interrupted": True}, is_error=None)
    if event == "PostToolUseFailure":
        return result_of(row.get("error"), is_error=True)
    return result_of(row.get("tool_response"), is_error=False if event == "PostToolUse" else None)


def _dispatch(frame: Frame | None, payload: Row) -> Dispatch | None:
    arguments = row_at(payload, "tool_input")
    is_dispatch = frame and frame.lane is Lane.TOOL and frame.tool in DISPATCH_TOOLS
    if not (is_dispatch and (brief := text_at(arguments, "prompt"))):
        return None
    is_fork = arguments.get("subagent_type") == "fork"
    is_apart = is_fork or arguments.get("isolation") or payload.get("agent_id")
    may_join = text_at(arguments, "name") and not is_apart
    return Dispatch(
        frame=Frame(Lane.TASK, clean(brief)),
        call_id=name_at(payload, "tool_use_id"),
        agent_type=name_at(arguments, "subagent_type"),
        team=name_at(arguments, "team_name"),
        arguments=arguments,
        implied_team=f"session-{name_at(payload, 'session_id')[:8]}" if may_join else "",
        is_fork=is_fork,
        lacks_instructions=arguments.get("subagent_type") in _WITHOUT_CLAUDE_MD,
    )


def _loaded(event: str, frame: Frame | None, payload: Row) -> str:
    if event == "InstructionsLoaded" and (path := name_at(payload, "file_path")):
        return printable(os.path.realpath(path))
    if frame and frame.lane is Lane.TOOL and frame.tool == "Skill":
        return skill_key(name_at(row_at(payload, "tool_input"), "skill"))
    typed = _SLASH_COMMAND.match(frame.text) if frame and frame.lane is Lane.PROMPT else None
    return skill_key(typed[1]) if typed else ""
