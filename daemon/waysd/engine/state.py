"""What one agent in one session has been shown."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from waysd.engine.decision import CheckFigures
from waysd.engine.scores import RegexHit

_T = TypeVar("_T")

# The count dips whenever thinking is dropped from the context. A fall below this share of a way's
# mark is a compaction that went unreported, and the text has gone.
_SHRUNK = 0.8
# Where the transcript cannot tell a rewind from a dip, a fall further below the mark is a rewind.
_DIP_TOKENS = 3_000


@dataclass(frozen=True, slots=True)
class Mark:
    """A way's last showing."""

    digest: str
    fires: int  # survives compaction, so the back-off goes on
    position: int | None  # None: not shown in this context window
    epoch: int = 0
    has_held: bool = False  # it has held back a match since
    source: str = ""  # a digest of the file's path
    namesakes: tuple["Mark", ...] = ()  # of other packages' ways with this id

    def mapped(self, change: Callable[["Mark"], "Mark"]) -> "Mark":
        return replace(change(self), namesakes=tuple(map(change, self.namesakes)))


@dataclass(frozen=True, slots=True)
class Stop:
    """A call that was interrupted."""

    call_id: str
    reasons: tuple[str, ...]  # the ways that Claude was given for it, each with its digest
    position: int  # of the stop or, once that has passed, of the first repeat
    has_passed: bool = False
    times: int = 1  # that it was stopped before the reason could be read


@dataclass(frozen=True, slots=True)
class Waiting:
    """A match that the host could not pass on, as its `Decision` had it."""

    trigger: str
    hit: RegexHit | None
    score: float | None
    needs_parent: bool
    check: CheckFigures | None
    fires: int
    subject: str  # of its frame
    breach: str  # of a rule: the name by which it counts as told


@dataclass(frozen=True, slots=True)
class AgentState:
    marks: Mapping[str, Mark] = field(default_factory=dict)
    stops: Mapping[str, Stop] = field(default_factory=dict)  # by a hash of the call
    check_fires: Mapping[str, int] = field(default_factory=dict)
    waiting: Mapping[str, Waiting] = field(default_factory=dict)
    loaded: tuple[str, ...] = ()  # skills and rules that the host has loaded itself
    loaded_at: Mapping[str, int] = field(default_factory=dict)  # where it loaded each file
    opening: int = 0  # the position of this context's first reply
    lacks_instructions: bool = False  # a subagent that was started without CLAUDE.md
    # Each section's likeness to the last prompt.
    topic: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    epoch: int = 0  # scans in this context window
    compactions: int = 0
    position: int = 0  # tokens of context
    is_estimate: bool = False  # that count is of a summary, without the system prompt
    is_guessed: bool = False  # it is only what the hooks have seen
    # What the transcript said at the last compaction. It goes on saying so for a moment.
    stale_position: int | None = None
    window: int | None = None  # as the host last reported it
    model: str = ""
    reply: str = ""  # both ends of Claude's last reply, until a prompt answers it
    is_reply_private: bool = False  # it was given during a pause, so it is not looked up either
    team: str = ""  # of a teammate
    is_linked: bool = False  # a subagent has been given the marks of its brief
    is_fork: bool = False  # of another session, whose conversation it began with
    suppression_logged: bool = False
    is_known: bool = False  # a call has come from it

    @property
    def is_measured(self) -> bool:
        """Whether a reply has told the size of this context."""
        return self.position > 0 and not (self.is_estimate or self.is_guessed)

    def in_context(self, way_id: str) -> bool:
        mark = self.marks.get(way_id)
        return mark is not None and mark.position is not None


def with_position(
    state: AgentState, reading: int | None, rewound: Collection[int] | None = ()
) -> AgentState:
    """Take in what the transcript says now; None if it could not be read. See `News.rewound`."""
    if reading is None or reading == state.stale_position:
        return state
    beyond = reading / _SHRUNK
    if rewound is None and reading < state.position:
        beyond = min(beyond, reading + _DIP_TOKENS)
    state = _forgetting(state, lambda position: position > beyond or position in (rewound or ()))
    return replace(state, position=reading, stale_position=None, is_guessed=False)


def with_baseline(state: AgentState, baseline: int) -> AgentState:
    """What was shown before the first reply stands where that reply does, not at nothing."""

    def moved(mark: Mark) -> Mark:
        at = mark.position
        return mark if at is None else replace(mark, position=max(at, baseline))

    return replace(
        state,
        marks={way: mark.mapped(moved) for way, mark in state.marks.items()},
        loaded_at={path: max(at, baseline) for path, at in state.loaded_at.items()},
        opening=baseline,
    )


def with_new_context(state: AgentState, reading: int | None, *, compacted: bool) -> AgentState:
    """The context was emptied, and the guidance in it has gone."""
    return replace(
        _forgetting(state, lambda _: True),
        check_fires={},
        loaded=() if compacted else state.loaded,  # at a start, the host may have been first
        loaded_at={} if compacted else dict.fromkeys(state.loaded_at.keys() & state.loaded, 0),
        opening=0,
        epoch=0,
        compactions=state.compactions + compacted,
        position=0,
        is_estimate=False,
        is_guessed=False,
        stale_position=reading if compacted else None,
        reply=state.reply if compacted else "",
    )


def _forgetting(state: AgentState, has_gone: Callable[[int], bool]) -> AgentState:
    def left(mark: Mark) -> Mark:
        is_gone = has_gone(mark.position or 0)
        return Mark(mark.digest, mark.fires, None, source=mark.source) if is_gone else mark

    marks = {way: mark.mapped(left) for way, mark in state.marks.items()}
    stops = {call: stop for call, stop in state.stops.items() if not has_gone(stop.position)}
    loaded_at = {path: at for path, at in state.loaded_at.items() if not has_gone(at)}
    return replace(state, marks=marks, stops=stops, loaded_at=loaded_at)


def with_showings_undone(now: AgentState, reserved: AgentState, earlier: AgentState) -> AgentState:
    """Undo a scan whose reply never reached Claude, leaving alone whatever has happened since."""

    def undone(
        now: Mapping[str, _T], reserved: Mapping[str, _T], earlier: Mapping[str, _T]
    ) -> dict[str, _T]:
        ours = {
            way
            for way, value in reserved.items()
            if _showing(earlier.get(way)) != _showing(value) == _showing(now.get(way))
        }
        restored = {way: earlier[way] for way in ours if way in earlier}
        return {way: value for way, value in now.items() if way not in ours} | restored

    return replace(
        now,
        marks=undone(now.marks, reserved.marks, earlier.marks),
        stops=undone(now.stops, reserved.stops, earlier.stops),
        waiting={**earlier.waiting, **now.waiting},
        check_fires=undone(now.check_fires, reserved.check_fires, earlier.check_fires),
    )


def _showing(value: object) -> object:
    return replace(value, has_held=False) if isinstance(value, Mark) else value
