"""What one agent in one session has been shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

# The count dips a little whenever thinking is dropped from the context. A fall below this share
# of a way's mark is a rewind, or a compaction that went unreported, and the text has gone.
_REWOUND = 0.8


@dataclass(frozen=True, slots=True)
class Mark:
    """A way's last showing."""

    digest: str
    fires: int  # survives compaction, so the back-off goes on
    position: int | None  # None: not shown in this context window
    epoch: int = 0
    hold_logged: bool = False


@dataclass(frozen=True, slots=True)
class AgentState:
    marks: Mapping[str, Mark] = field(default_factory=dict)
    epoch: int = 0  # scans in this context window
    compactions: int = 0
    position: int = 0  # tokens of context
    # What the transcript said at the last compaction. It goes on saying so for a moment.
    stale_position: int | None = None
    window: int | None = None  # as Claude Code last reported it
    model: str = ""
    reply: str = ""  # the start of Claude's last reply

    def in_context(self, way_id: str) -> bool:
        mark = self.marks.get(way_id)
        return mark is not None and mark.position is not None


def with_position(state: AgentState, reading: int | None) -> AgentState:
    """Take in what the transcript says now; None if it could not be read."""
    if reading is None or reading == state.stale_position:
        return state
    gone = {
        way: Mark(mark.digest, mark.fires, None)
        for way, mark in state.marks.items()
        if reading < (mark.position or 0) * _REWOUND
    }
    return replace(state, marks={**state.marks, **gone}, position=reading, stale_position=None)


def with_new_context(state: AgentState, reading: int | None, *, compacted: bool) -> AgentState:
    """The context was emptied, and the guidance in it has gone."""
    return replace(
        state,
        marks={way: Mark(mark.digest, mark.fires, None) for way, mark in state.marks.items()},
        epoch=0,
        compactions=state.compactions + compacted,
        position=0,
        stale_position=reading if compacted else None,
        reply=state.reply if compacted else "",
    )


def with_marks_released(
    state: AgentState, reserved: Mapping[str, Mark], earlier: Mapping[str, Mark]
) -> AgentState:
    """Undo showings that never reached Claude, leaving alone whatever has happened since."""
    marks = dict(state.marks)
    for way, mark in reserved.items():
        if way in marks and replace(marks[way], hold_logged=False) == mark:
            del marks[way]
            if way in earlier:
                marks[way] = earlier[way]
    return replace(state, marks=marks)
