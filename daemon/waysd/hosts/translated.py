"""A host whose payloads are put into the common form, and what such hosts share."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

from waysd.engine.rendering import CONTINUING_NOTE, SEPARATOR, estimated_tokens
from waysd.engine.rules.values import Result, ToolCall
from waysd.hosts import conversation, patch
from waysd.hosts.events import event_of, fingerprint, name_at
from waysd.hosts.host import Guidance, HookEvent, Host, Logged, Moment, Signs, nested, printed
from waysd.hosts.jsonl import Row
from waysd.hosts.tail import Tail
from waysd.hosts.tool_calls import text_at, tool_call

# For what no hook sees between two events: thinking, prose and other tools.
_UNSEEN_TOKENS = 250
_SEEN = ("prompt", "last_assistant_message", "tool_response")


@dataclass
class Memo:
    """What a session's earlier payloads said, and its later ones leave out."""

    start: str = ""
    is_continued: bool = False


@lru_cache(maxsize=1_024)
def memo_of(session: str) -> Memo:
    return Memo()


class Translated(Host):
    # The host's names for events, tools and arguments, each with the common one.
    EVENTS: ClassVar[Mapping[str, str]] = {}
    TOOLS: ClassVar[Mapping[str, str]] = {}
    ARGUMENTS: ClassVar[Mapping[str, str]] = {}
    MUTE: ClassVar[Collection[str]] = ()  # the common events on which added text is lost
    shows_notices = True

    def parse(self, payload: Row, signs: Signs) -> HookEvent:
        return self.event(payload)

    def identity(self, payload: Row, signs: Signs) -> str:
        return fingerprint(payload, payload)

    def common_name(self, event: str) -> str:
        return self.EVENTS.get(event, event)

    def translate(self, tool: str, arguments: object) -> tuple[str, Row]:
        if tool == "apply_patch":
            texts = arguments.values() if isinstance(arguments, dict) else [arguments]
            return patch.as_call(next((it for it in texts if "*** " in str(it)), ""))
        given = arguments if isinstance(arguments, dict) else {}
        if tool not in self.TOOLS:
            return tool, given
        return self.TOOLS[tool], {self.ARGUMENTS.get(key, key): it for key, it in given.items()}

    def event(self, row: Row, result: Result | None = None, *, is_mute: bool = False) -> HookEvent:
        """`row` has the common keys, with the host's own names for the event and the tool."""
        own_name, session = name_at(row, "hook_event_name"), name_at(row, "session_id")
        name, memo = self.common_name(own_name), memo_of(session)
        tool, arguments = self.translate(name_at(row, "tool_name"), row.get("tool_input"))
        if name == "PostToolUse" and result and result.succeeded is False:
            name = "PostToolUseFailure"
        elif name == "UserPromptSubmit":  # which is also how a stop's reason comes back
            memo.is_continued = text_at(row, "prompt").rstrip().endswith(CONTINUING_NOTE)
            name = "Continued" if memo.is_continued else name
        common = row | {"hook_event_name": name}
        if tool:
            made_up = fingerprint(row, tool, arguments | {"description": ""})
            common |= {"tool_name": tool, "tool_input": arguments}
            common["tool_use_id"] = row.get("tool_use_id") or made_up
        if result:
            common["tool_response"] = {"stdout": result.output}
        if name == "Stop" and memo.is_continued:
            common["stop_hook_active"], memo.is_continued = True, False
        event = event_of(common, result)
        carries_text = not (is_mute or name in self.MUTE or event.moment is Moment.STOP)
        frame = event.frame and replace(event.frame, habits=self.habits, carries_text=carries_text)
        seen = [arguments] if name == "PreToolUse" else [common.get(key, "") for key in _SEEN]
        growth = _UNSEEN_TOKENS + estimated_tokens("".join(map(str, seen)))
        return replace(event, name=own_name, frame=frame, growth=growth, common=common)

    def reply(self, event: HookEvent, said: Guidance) -> bytes:
        # Text beside a refusal may be dropped, so it goes into the reason.
        reason = SEPARATOR.join(filter(None, [said.context, said.interruption]))
        if not said.interruption:
            reply = self.adding(event, said.context) if said.context else {}
        elif event.moment is Moment.STOP:
            reply = {"decision": "block", "reason": reason}
        else:
            reply = self.denying(reason)
        is_shown = said.notice and self.shows_notices
        return printed(reply | {"systemMessage": said.notice} if is_shown else reply)

    def adding(self, event: HookEvent, text: str) -> Row:
        return nested(event.name, {"additionalContext": text})

    def denying(self, reason: str) -> Row:
        refusal = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return nested("PreToolUse", refusal)


class Transcribed(Tail, Translated):
    """Its transcripts can be read."""

    has_call_ids = False  # in its hooks; without them the hooks are the only record of calls

    def __init__(self, reader: conversation.Reader) -> None:
        super().__init__(reader, self._call_in)

    def logged_since(self, transcript: str, offsets: dict[str, int]) -> Iterator[Logged]:
        return super().logged_since(transcript, offsets) if self.has_call_ids else iter(())

    def _call_in(self, called: conversation.Called, cwd: str) -> ToolCall | None:
        return tool_call(called.call_id, *self.translate(called.tool, called.arguments), cwd)
