"""Codex as a host."""

import os
from dataclasses import replace

from waysd.engine.habits import Habits
from waysd.engine.rendering import Room
from waysd.engine.rules.values import Result
from waysd.hosts.codex import transcript
from waysd.hosts.conversation import bounded_result
from waysd.hosts.events import name_at
from waysd.hosts.host import HookEvent, Signs
from waysd.hosts.jsonl import Row, string_at
from waysd.hosts.translated import Transcribed, memo_of


class Codex(Transcribed):
    name, title = "codex", "Codex"
    habits = Habits(
        room=Room(9_500, "utf-8"),  # past 10,000 it cuts out the middle
        reads_by_shell=True,
        instructions=("AGENTS.md",),
        loads_on=(),
        loads_rules=False,
        has_skills=False,
    )
    has_call_ids = True

    def __init__(self) -> None:
        super().__init__(transcript)

    def is_caller(self, payload: Row, signs: Signs) -> bool:
        is_rollout = os.path.basename(name_at(payload, "transcript_path")).startswith("rollout-")
        return is_rollout or ("turn_id" in payload and "model" in payload)

    def parse(self, payload: Row, signs: Signs) -> HookEvent:
        has_ended = payload.get("hook_event_name") == "PostToolUse"
        event = self.event(payload, self._result(payload) if has_ended else None)
        memo = memo_of(event.session)
        if "tool_name" not in payload:  # a call's `cwd` is its own
            memo.start = event.cwd
        return replace(event, start=memo.start or event.cwd)

    def _result(self, payload: Row) -> Result:
        """A patch that fails has no event. Only the transcript has a command's exit code."""
        output, call_id = string_at(payload, "tool_response"), name_at(payload, "tool_use_id")
        if payload.get("tool_name") != "Bash":
            return bounded_result(True, output)
        logged = self.result_of(name_at(payload, "transcript_path"), call_id)
        return bounded_result(logged.succeeded if logged else None, output)
