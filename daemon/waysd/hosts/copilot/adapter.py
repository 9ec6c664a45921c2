"""Copilot CLI as a host, through its own hooks or through a project's Claude Code hooks."""

import contextlib
import os
from typing import ClassVar

from waysd.engine.habits import Habits
from waysd.engine.lanes import Lane
from waysd.engine.rendering import Room
from waysd.engine.rules.values import Result
from waysd.engine.way import Kind
from waysd.hosts.copilot import transcript
from waysd.hosts.events import fingerprint, name_at
from waysd.hosts.host import HookEvent, PayloadError, Signs
from waysd.hosts.jsonl import Row, json_object, row_at, string_at
from waysd.hosts.translated import Transcribed
from waysd.record.log import seconds

_KEYS = {
    "sessionId": "session_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "toolResult": "tool_result",
}


class Copilot(Transcribed):
    name, title = "copilot", "Copilot CLI"
    habits = Habits(
        room=Room(9_500, "utf-8"),  # after a tool it cuts at about 10,000
        starts_after_compaction=False,
        instructions=("AGENTS.md", "CLAUDE.md", "GEMINI.md"),
        loads_on=(Lane.READ,),
        loads_rules=False,  # the user's
        own_kinds=(Kind.CLAUDE_RULE, Kind.COPILOT_INSTRUCTIONS),
        has_skills=False,
    )
    EVENTS: ClassVar = {
        "sessionStart": "SessionStart",
        "userPromptSubmitted": "UserPromptSubmit",
        "preToolUse": "PreToolUse",
        "postToolUse": "PostToolUse",
        "postToolUseFailure": "PostToolUseFailure",
        "agentStop": "Stop",
        "preCompact": "PreCompact",
    }
    TOOLS: ClassVar = {
        **dict.fromkeys(("bash", "Bash"), "Bash"),
        **dict.fromkeys(("create", "Write"), "Write"),
        **dict.fromkeys(("edit", "Edit"), "Edit"),
        **dict.fromkeys(("view", "Read"), "Read"),
        "powershell": "PowerShell",
        "web_fetch": "WebFetch",
    }
    ARGUMENTS: ClassVar = {
        "path": "file_path",
        "file_text": "content",
        "old_str": "old_string",
        "new_str": "new_string",
    }
    shows_notices = False

    def __init__(self) -> None:
        super().__init__(transcript)

    def is_caller(self, payload: Row, signs: Signs) -> bool:
        if not {"hook_event_name", "hookEventName"} & payload.keys():
            return "sessionId" in payload
        path = name_at(payload, "transcript_path")
        is_its_shape = "timestamp" in payload and os.path.basename(path) in ("", "events.jsonl")
        return is_its_shape and "COPILOT_CLI" in signs.variables

    def identity(self, payload: Row, signs: Signs) -> str:
        """Its two kinds of hooks get the same moment, as milliseconds and as a date."""
        row, moment = self._row(payload, signs), payload.get("timestamp")
        moment = round(1000 * seconds(moment)) if isinstance(moment, str) else moment
        _, arguments = self.translate(name_at(row, "tool_name"), row.get("tool_input"))
        return fingerprint(row, row["hook_event_name"], moment, arguments)

    def parse(self, payload: Row, signs: Signs) -> HookEvent:
        row, result = self._row(payload, signs), None
        if row["hook_event_name"] == "PostToolUseFailure":
            result = Result(False, string_at(row, "error"))
        elif row["hook_event_name"] == "PostToolUse":
            told = row_at(row, "tool_result")
            text = string_at(told, "textResultForLlm") or string_at(told, "text_result_for_llm")
            result = transcript.result_in(text)
        # It compacts beside the turn, and only the transcript tells when that is done.
        if row["hook_event_name"] == "PreCompact" and not self.position(row["transcript_path"]):
            start = {"hook_event_name": "SessionStart", "source": "compact"}
            return self.event(row | start, is_mute=True)
        return self.event(row, result)

    def translate(self, tool: str, arguments: object) -> tuple[str, Row]:
        if isinstance(arguments, str):
            with contextlib.suppress(PayloadError):  # older releases send them as JSON text
                arguments = json_object(arguments.encode("utf-8", "replace"))
        is_patch = tool == "Edit" and isinstance(arguments, str)
        return super().translate("apply_patch" if is_patch else tool, arguments)

    def adding(self, event: HookEvent, text: str) -> Row:
        return {"additionalContext": text}

    def denying(self, reason: str) -> Row:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def _row(self, payload: Row, signs: Signs) -> Row:
        row = {_KEYS.get(key, key): value for key, value in payload.items()}
        name = name_at(row, "hook_event_name") or signs.event
        path = transcript.path_of(name_at(row, "session_id"), signs.variables.get("COPILOT_HOME"))
        return row | {
            "hook_event_name": self.common_name(name),
            "transcript_path": name_at(row, "transcript_path") or path,
        }
