"""What a session needs of a coding agent, in words that are no one agent's."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from waysd.engine.frame import Frame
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
    window: int | None
    source: str  # the host's word for why a context starts, for the record
    call_id: str  # of a tool call
    reply: str | None  # at a stop; empty at a prompt, which uses it up
    frame: Frame | None
    dispatch: Dispatch | None
    loaded: str  # a skill or a rule that the host is loading itself
    written: tuple[str, ...]  # the files that a finished call edited, if a way may be one
    calls: tuple[ToolCall, ...] = ()  # the one about to run, or those that have ended
    is_continued: bool = False  # a hook has already kept this turn from ending
    is_waiting: bool = False  # the turn ends while a subagent is still at work
    lacks_instructions: bool = False  # as in `Dispatch`

    @property
    def is_of_use(self) -> bool:
        return bool(self.frame or self.dispatch or self.loaded or self.moment is Moment.STOP)

    def news(self, usage: Usage | None) -> News:
        return News(
            reading=usage.tokens if usage else None,
            is_estimate=bool(usage and usage.is_estimate),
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


class Host(Protocol):
    def parse(self, body: bytes) -> HookEvent:
        """Raises PayloadError."""

    def reply(self, event: HookEvent, said: Guidance) -> bytes:
        """What the hook prints. Empty if there is nothing to say."""

    def position(self, transcript: str) -> Usage | None:
        """The size of the context, or None if the transcript does not say."""

    def first_position(self, transcript: str) -> int | None:
        """The size of the context at its first reply."""

    def rewound(self, transcript: str, since: int) -> tuple[int, ...] | None:
        """`News.rewound`, for what has happened after the reply whose reading was `since`."""

    def guidance_heard(self, transcript: str) -> list[tuple[str, int]]:
        """The texts in this context that may hold guidance, in order, each with its position."""

    def recent_prose(self, transcript: str) -> str:
        """What the agent has said since the last human turn."""

    def last_reply(self, transcript: str, prompt: str, told: str) -> str:
        """What this prompt answers, redacted. `told` is what the last stop gave, if anything."""

    def follows_result(self, transcript: str, call_id: str, earlier_id: str) -> bool | None:
        """Whether a call comes from a reply made after the result of an earlier call.

        None while the transcript, which lags, does not say. True if it keeps no conversation.
        """

    def logged_since(self, transcript: str, offsets: dict[str, int]) -> Iterator[Logged]:
        """What all the session's transcripts have gained. `offsets` keeps the place in each."""

    def dispatching_call(self, transcript: str) -> str | None:
        """The id of the call that started a subagent. None until the host has written it down."""

    def has_own_instructions(
        self, agent_type: str, project: str, host_dir: str, cwd: str = ""
    ) -> bool:
        """Whether the user or a plugin defined this kind of subagent."""

    def enabled_plugins(self, project: str, host_dir: str) -> list[str]: ...


def scopes(team: str, *, in_brief: bool) -> frozenset[str]:
    """A way needs one of these to reach an agent. In its own calls a subagent is an agent."""
    if in_brief:
        return frozenset({"subagent", "teammate"} if team else {"subagent"})
    return frozenset({"teammate" if team else "agent"})
