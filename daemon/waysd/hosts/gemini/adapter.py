"""Gemini CLI as a host."""

import re
from dataclasses import replace
from typing import ClassVar

from waysd.base.project import normalised
from waysd.engine.habits import Habits
from waysd.engine.lanes import Lane
from waysd.engine.rules.values import Result
from waysd.hosts.events import name_at
from waysd.hosts.gemini import transcript
from waysd.hosts.host import HookEvent, Signs
from waysd.hosts.jsonl import Row, prose_at, row_at, string_at
from waysd.hosts.translated import Transcribed

_ADDED_AT_START = re.compile(r"\A(?:\s*<hook_context>[^<]*</hook_context>)+\s*")
# It cuts a result and its added text at 40,000 together, and our text grows when it is escaped.
_LONGEST_RESULT = 28_000


class Gemini(Transcribed):
    name, title = "gemini", "Gemini CLI"
    habits = Habits(
        has_mute_events=True,
        starts_after_compaction=False,
        instructions=("GEMINI.md", "@GEMINI.md"),
        loads_on=(Lane.READ,),
        loads_rules=False,
        has_skills=False,
    )
    EVENTS: ClassVar = {
        "BeforeAgent": "UserPromptSubmit",
        "BeforeTool": "PreToolUse",
        "AfterTool": "PostToolUse",
        "AfterAgent": "Stop",
    }
    TOOLS: ClassVar = {
        "run_shell_command": "Bash",
        "write_file": "Write",
        "replace": "Edit",
        "read_file": "Read",
        "web_fetch": "WebFetch",
        "google_web_search": "WebSearch",
    }
    ARGUMENTS: ClassVar = {"instruction": "description", "is_background": "run_in_background"}
    MUTE = ("PreToolUse",)

    def __init__(self) -> None:
        super().__init__(transcript)

    def is_caller(self, payload: Row, signs: Signs) -> bool:
        if name_at(payload, "hook_event_name") in (*self.EVENTS, "PreCompress"):
            return True
        # A variable that was only inherited names another session.
        return signs.variables.get("GEMINI_SESSION_ID", "?") == payload.get("session_id")

    def parse(self, payload: Row, signs: Signs) -> HookEvent:
        response, cwd = row_at(payload, "tool_response"), name_at(payload, "cwd")
        told, result = prose_at(response, "llmContent"), None
        if response.get("error"):
            result = Result(False, told)
        elif payload.get("hook_event_name") == "AfterTool":
            result = transcript.result_in(told, row_at(response, "returnDisplay"))
        row = payload | {
            "prompt": _ADDED_AT_START.sub("", string_at(payload, "prompt")),
            "last_assistant_message": payload.get("prompt_response"),
        }
        if payload.get("tool_name") == "run_shell_command":
            row["cwd"] = normalised(name_at(row_at(payload, "tool_input"), "dir_path") or cwd, cwd)
        is_mute = bool(response.get("error")) or len(told) > _LONGEST_RESULT
        return replace(self.event(row, result, is_mute=is_mute), window=transcript.WINDOW)

    def denying(self, reason: str) -> Row:
        return {"decision": "deny", "reason": reason}
