"""Claude Code as a host."""

import contextlib
import json
import re
from dataclasses import replace

from waysd.base.reading import FileWatch
from waysd.hosts.claude import call_log, subagents, transcript
from waysd.hosts.claude.payload import from_object
from waysd.hosts.host import Guidance, HookEvent, Host, Moment, Signs, nested, printed
from waysd.hosts.jsonl import Row, string_at
from waysd.record.formats import DEFAULT_HOST

_BRIEF_HEADING = "\n\n---\nGuidance that applies to this task:\n\n"

_COMMAND = re.compile(r"\s*/ways(?::ways)?(?:\s|$)", re.IGNORECASE)


class ClaudeCode(Host):
    name, title = DEFAULT_HOST, "Claude Code"
    may_skip_hooks = has_status_line = True

    position = staticmethod(transcript.last_usage)
    first_position = staticmethod(transcript.first_usage)
    rewound = staticmethod(transcript.rewound)
    guidance_heard = staticmethod(transcript.guidance_heard)
    recent_prose = staticmethod(transcript.prose_since_prompt)
    last_reply = staticmethod(transcript.last_reply)
    follows_result = staticmethod(transcript.follows_result)
    logged_since = staticmethod(call_log.logged_since)
    dispatching_call = staticmethod(subagents.dispatching_call)
    has_own_instructions = staticmethod(subagents.has_own_instructions)

    def is_caller(self, payload: Row, signs: Signs) -> bool:
        """Those that copy its hooks stamp their payloads with the time, or rename the events."""
        if signs.host or string_at(payload, "hook_event_name")[:1].islower():
            return False
        own = f"/{string_at(payload, 'session_id')}.jsonl"
        path = string_at(payload, "transcript_path")
        return "timestamp" not in payload or ("claude" in path and path.endswith(own))

    def parse(self, payload: Row, signs: Signs) -> HookEvent:
        event = from_object(payload)
        prompt = event.frame.text if event.frame and event.moment is Moment.PROMPT else ""
        found = _COMMAND.match(prompt)
        return replace(event, typed=prompt[found.end() :]) if found else event

    def reply(self, event: HookEvent, said: Guidance) -> bytes:
        if said.answer:
            echo = nested(event.name, {"suppressOriginalPrompt": not said.repeats_prompt})
            return printed({"decision": "block", "reason": said.answer} | echo)
        output: dict[str, object] = {"additionalContext": said.context} if said.context else {}
        if said.interruption and event.moment is Moment.STOP:
            output = {"additionalContext": said.interruption}  # this alone continues the turn
        elif said.interruption:
            output |= {"permissionDecision": "deny", "permissionDecisionReason": said.interruption}
        if said.brief and event.dispatch:
            # Not in SubagentStart: nothing there says which of several dispatches is starting.
            arguments = event.dispatch.arguments
            brief = arguments["prompt"] + _BRIEF_HEADING + said.brief
            output["updatedInput"] = {**arguments, "prompt": brief}
        reply = nested(event.name, output) if output else {}
        return printed(reply | {"systemMessage": said.notice} if said.notice else reply)

    def enabled_plugins(self, project: str, host_dir: str) -> list[str]:
        own = f"{project}/.claude/settings"
        plugins: dict[str, object] = {}
        for path in (f"{host_dir}/settings.json", f"{own}.json", f"{own}.local.json"):
            with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
                plugins |= json.loads(FileWatch().read_or_report(path, []) or "")["enabledPlugins"]
        return [name for name, enabled in plugins.items() if enabled is True]
