"""VS Code's local sessions as a host. Not tried with the real one."""

import re
from typing import ClassVar

from waysd.engine.habits import Habits
from waysd.engine.way import Kind
from waysd.hosts.conversation import bounded_result
from waysd.hosts.events import name_at
from waysd.hosts.host import HookEvent, Signs
from waysd.hosts.jsonl import Row, string_at
from waysd.hosts.translated import Translated

_ITS_TRANSCRIPT = re.compile(r"/(?:workspaceStorage|github\.copilot-chat)/", re.IGNORECASE)


class VSCode(Translated):
    name, title = "vscode", "VS Code"
    habits = Habits(
        can_stop=False,  # as far as is known
        has_mute_events=True,
        instructions=("AGENTS.md",),
        loads_on=(),
        loads_rules=False,
        own_kinds=(Kind.COPILOT_INSTRUCTIONS,),
        has_skills=False,
    )
    TOOLS: ClassVar = {
        "run_in_terminal": "Bash",
        "create_file": "Write",
        "replace_string_in_file": "Edit",
        "insert_edit_into_file": "Edit",
        "read_file": "Read",
    }
    ARGUMENTS: ClassVar = {
        "filePath": "file_path",
        "oldString": "old_string",
        "newString": "new_string",
        "explanation": "description",
        "isBackground": "run_in_background",
    }
    MUTE = ("UserPromptSubmit",)

    def is_caller(self, payload: Row, signs: Signs) -> bool:
        """Copilot CLI's own hooks are never told the event's name, and it runs those too."""
        is_its_file = _ITS_TRANSCRIPT.search(name_at(payload, "transcript_path"))
        is_named = {"timestamp", "hook_event_name"} <= payload.keys() and signs.host == "copilot"
        return bool(is_its_file) or is_named or {"hookEventName", "sessionId"} <= payload.keys()

    def parse(self, payload: Row, signs: Signs) -> HookEvent:
        name = payload.get("hook_event_name") or payload.get("hookEventName")
        session = payload.get("session_id") or payload.get("sessionId")
        row = payload | {"hook_event_name": name, "session_id": session, "transcript_path": ""}
        result = bounded_result(None, string_at(payload, "tool_response"))
        return self.event(row, result if name == "PostToolUse" else None)
