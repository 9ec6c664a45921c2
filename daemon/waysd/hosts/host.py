"""What a session needs of a coding agent, in words that are no one agent's."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from waysd.engine.frame import Frame
from waysd.engine.habits import USUAL
from waysd.engine.news import News
from waysd.engine.rules.values import Result, ToolCall


class PayloadError(ValueError):
    """Its message never quotes the payload."""


class Moment(Enum):
    START = auto()  # of a context that is empty
    COMPACTED = auto()
    FORKED = auto()  # the start of a session that has another's conversation
    PROMPT = auto()
    CALL = auto()  # of a tool, before it runs
    ACTED = auto()  # a command, an edit or a subagent is over, well or badly
    STOP = auto()  # the end of a turn
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class Usage:
    tokens: int
    model: str = ""
    is_estimate: bool = False  # a compaction's, which leaves out the system prompt
    window: int | None = None


@dataclass(frozen=True, slots=True)
class Dispatch:
    """A call that starts a subagent."""

    frame: Frame
    call_id: str
    agent_type: str
    team: str
    arguments: dict[str, Any]  # as they came, to be sent back; never stored
    implied_team: str = ""  # which it joins without naming it, in a session that has teams
    is_fork: bool = False  # it starts with its parent's whole conversation
    lacks_instructions: bool = False  # the host gives it none of the project's instruction files


@dataclass(frozen=True, slots=True)
class HookEvent:
    moment: Moment
    name: str  # the host's own word for it, which only the host reads
    session: str
    agent: str
    cwd: str
    transcript: str  # this agent's own
    model: str
    source: str  # the host's word for why a context starts, for the record
    call_id: str  # of a tool call
    reply: str | None  # at a stop; empty at a prompt, which uses it up
    frame: Frame | None
    written: tuple[str, ...]  # the files that a finished call edited, if a way may be one
    window: int | None = None
    dispatch: Dispatch | None = None
    loaded: str = ""  # a skill or a rule that the host is loading itself
    start: str = ""  # the session's folder, if the host's variables do not give it
    growth: int = 0  # the tokens that the context is taken to have gained, if no transcript says
    common: dict[str, Any] | None = None  # the payload in the common form, if it came in another
    calls: tuple[ToolCall, ...] = ()  # the one about to run, or those that have ended
    is_continued: bool = False  # a hook has already kept this turn from ending
    is_waiting: bool = False  # the turn ends while a subagent is still at work
    lacks_instructions: bool = False  # as in `Dispatch`
    typed: str | None = None  # what follows `/ways`, in a prompt that starts so

    @property
    def is_of_use(self) -> bool:
        return bool(self.frame or self.dispatch or self.loaded or self.moment is Moment.STOP)

    def news(self, usage: Usage | None) -> News:
        return News(
            reading=usage.tokens if usage else None,
            is_estimate=bool(usage and usage.is_estimate),
            growth=0 if usage else self.growth,
            new_context=self.moment in (Moment.START, Moment.COMPACTED),
            compacted=self.moment is Moment.COMPACTED,
            forked=self.moment is Moment.FORKED,
            window=self.window or (usage.window if usage else None),
            model=self.model or (usage.model if usage else ""),
            loaded=self.loaded,
            lacks_instructions=self.lacks_instructions,
            reply=self.reply,
        )


@dataclass(frozen=True, slots=True)
class Logged:
    """A call or a result, as a transcript has it."""

    call_id: str
    agent: str  # empty for the main one
    time: float  # 0 if it is not given
    call: ToolCall | None = None
    result: Result | None = None


@dataclass(frozen=True, slots=True)
class Guidance:
    context: str = ""  # for the agent that made the call
    brief: str = ""  # for the subagent that it starts
    interruption: str = ""  # why the call is stopped
    notice: str = ""  # for the user's eyes
    answer: str = ""  # to a typed command, which then never reaches the model
    repeats_prompt: bool = False  # beside the answer


@dataclass(frozen=True, slots=True)
class Signs:
    """What the hook says of its caller, beside the payload."""

    host: str = ""  # that it was installed for
    event: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)  # these may be inherited


class Host(ABC):
    """The defaults are those of one that keeps no transcript and starts no subagent."""

    name: str
    title: str
    habits = USUAL
    may_skip_hooks = False  # by `hookclient/skip.sh`
    has_status_line = False

    @abstractmethod
    def is_caller(self, payload: dict[str, Any], signs: Signs) -> bool: ...

    @abstractmethod
    def parse(self, payload: dict[str, Any], signs: Signs) -> HookEvent:
        """Raises PayloadError."""

    @abstractmethod
    def reply(self, event: HookEvent, said: Guidance) -> bytes:
        """What the hook prints. Empty if there is nothing to say."""

    def identity(self, payload: dict[str, Any], signs: Signs) -> str:
        """The same for all the hooks that one event runs. Empty if the host runs a command once."""
        return ""

    def common_name(self, event: str) -> str:
        return event

    def position(self, transcript: str) -> Usage | None:
        """The size of the context, or None if the transcript does not say."""
        return None

    def first_position(self, transcript: str) -> int | None:
        """The size of the context at its first reply."""
        return None

    def has_compacted(self, transcript: str, since: int) -> bool:
        """With no event to say so, after the reply whose reading was `since`."""
        return False

    def rewound(self, transcript: str, since: int) -> tuple[int, ...] | None:
        """`News.rewound`, for what has happened after the reply whose reading was `since`."""
        return ()

    def guidance_heard(self, transcript: str) -> list[tuple[str, int]]:
        """The texts in this context that may hold guidance, in order, each with its position."""
        return []

    def recent_prose(self, transcript: str) -> str:
        """What the agent has said since the last human turn."""
        return ""

    def last_reply(self, transcript: str, prompt: str, told: str) -> str:
        """What this prompt answers, redacted. `told` is what the last stop gave, if anything."""
        return told

    def follows_result(self, transcript: str, call_id: str, earlier_id: str) -> bool | None:
        """Whether a call comes from a reply made after the result of an earlier call.

        None while the transcript, which lags, does not say. True if it keeps no conversation.
        """
        return True

    def logged_since(self, transcript: str, offsets: dict[str, int]) -> Iterator[Logged]:
        """What all the session's transcripts have gained. `offsets` keeps the place in each."""
        return iter(())

    def dispatching_call(self, transcript: str) -> str | None:
        """The id of the call that started a subagent. None until the host has written it down."""
        return None

    def has_own_instructions(
        self, agent_type: str, project: str, host_dir: str, cwd: str = ""
    ) -> bool:
        """Whether the user or a plugin defined this kind of subagent."""
        return False

    def enabled_plugins(self, project: str, host_dir: str) -> list[str]:
        return []


def nested(event: str, output: Mapping[str, object]) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **output}}


def printed(reply: Mapping[str, object]) -> bytes:
    # Not orjson: a brief must go back as it came, even with half a surrogate pair in it.
    text = json.dumps(reply, ensure_ascii=False) if reply else ""
    return text.encode("utf-8", "backslashreplace")


def scopes(team: str, *, in_brief: bool) -> frozenset[str]:
    """A way needs one of these to reach an agent. In its own calls a subagent is an agent."""
    if in_brief:
        return frozenset({"subagent", "teammate"} if team else {"subagent"})
    return frozenset({"teammate" if team else "agent"})
