"""One hook call, and the answer to it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from waysd.base.project import key_of
from waysd.engine.decide import Decided
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.hosts.host import HookEvent, Host, Moment
from waysd.lint.edit_lint import Faulty
from waysd.record.events import Origin
from waysd.record.inputs import Inputs
from waysd.workspace.switches import Silence
from waysd.workspace.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Caller:
    """What differs by session and is not in the payload."""

    project: str = ""
    claude_dir: str = ""
    window: int | None = None
    deadline: float = float("inf")  # Unix time
    # The session's variables. None: the hook has held them back, and will send them if asked.
    environment: Mapping[str, str] | None = None
    can_wait: bool = False  # the hook will call again with a later deadline, if asked
    has_teams: bool = False  # a named subagent is a teammate


@dataclass(eq=False)
class CallAgainError(Exception):
    """Nothing has been changed, so the hook can simply call again."""

    seconds: float  # the extra time that the second call may take


class NeedsTimeError(CallAgainError):
    """A judge may be called."""


class NeedsEnvironmentError(CallAgainError):
    """A script must run."""


@dataclass
class Call:
    host: Host
    body: bytes  # for scripts, in the common form
    event: HookEvent
    caller: Caller
    workspace: Workspace
    silence: Silence
    faulty: Sequence[Faulty] = ()  # the way files that the call has left with lint findings
    # For the user's eyes, each keyed by what makes it the same as an earlier one.
    notices: dict[Hashable, str] = field(default_factory=dict)

    @property
    def is_heard_prompt(self) -> bool:
        return self.event.moment is Moment.PROMPT and not self.silence.paused

    @property
    def start(self) -> str:
        """The folder in which the session began, by which its record knows it."""
        return key_of(self.event.cwd, self.caller.project)


@dataclass(frozen=True, slots=True)
class Reservation:
    """One agent's new state, held in memory until the reply's fate is known."""

    origin: Origin
    kind: str  # of the frame to store
    record: Callable[[], tuple[Inputs, dict[str, Any]]]  # worked out once the reply has gone
    before: AgentState | None = None
    verdict: Decided | None = None
    follow_up: Callable[[], None] | None = None  # called once the frame is stored


@dataclass(frozen=True, slots=True)
class Answer:
    """It must be settled, whether or not it is sent."""

    settings: Settings
    reservations: list[Reservation]
    body: bytes
    notices: list[Hashable]
    keep_ledger: Callable[[bool], None] | None = None  # it is told whether the answer arrived
    once_delivered: Callable[[], None] | None = None
