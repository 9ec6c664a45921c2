"""Cursor as a host, through the Claude Code hooks that it runs. Not tried with the real one."""

import contextlib
from dataclasses import replace
from typing import ClassVar

from waysd.engine.habits import Habits
from waysd.engine.lanes import Lane
from waysd.engine.rules.values import Result
from waysd.engine.way import Kind
from waysd.hosts.conversation import bounded_result
from waysd.hosts.events import name_at
from waysd.hosts.host import HookEvent, PayloadError, Signs
from waysd.hosts.jsonl import Row, json_object, string_at
from waysd.hosts.translated import Translated


class Cursor(Translated):
    name, title = "cursor", "Cursor"
    habits = Habits(
        has_mute_events=True,
        instructions=("AGENTS.md",),
        loads_on=(Lane.READ,),
        loads_rules=False,
        own_kinds=(Kind.CURSOR_RULE,),
        has_skills=False,
    )
    EVENTS: ClassVar = {
        "sessionStart": "SessionStart",
        "beforeSubmitPrompt": "UserPromptSubmit",
        "preToolUse": "PreToolUse",
        "postToolUse": "PostToolUse",
        "postToolUseFailure": "PostToolUseFailure",
        "stop": "Stop",
    }
    TOOLS: ClassVar = {"Shell": "Bash", "Write": "Write", "StrReplace": "Edit", "Read": "Read"}
    ARGUMENTS: ClassVar = {"path": "file_path", "contents": "content"}
    MUTE = ("UserPromptSubmit", "PreToolUse")
    shows_notices = False

    def is_caller(self, payload: Row, signs: Signs) -> bool:
        return "cursor_version" in payload or {"conversation_id", "workspace_roots"} <= {*payload}

    def parse(self, payload: Row, signs: Signs) -> HookEvent:
        roots, name = payload.get("workspace_roots"), name_at(payload, "hook_event_name")
        start = name_at({"": roots[0]}, "") if isinstance(roots, list) and roots else ""
        row = payload | {
            "session_id": payload.get("conversation_id") or payload.get("session_id"),
            "cwd": payload.get("cwd") or start,
            "transcript_path": "",
            "stop_hook_active": bool(payload.get("loop_count")),
        }
        has_failed = name == "postToolUseFailure"
        result = Result(False, string_at(payload, "error_message")) if has_failed else None
        if name == "postToolUse":
            result = _result(string_at(payload, "tool_output"))
        return replace(self.event(row, result, is_mute=has_failed), start=start)

    def adding(self, event: HookEvent, text: str) -> Row:
        return {"additional_context": text}


def _result(output: str) -> Result:
    with contextlib.suppress(PayloadError):
        if type(code := (told := json_object(output.encode())).get("exitCode")) is int:
            return bounded_result(not code, string_at(told, "stdout") or output)
    return bounded_result(None, output)
