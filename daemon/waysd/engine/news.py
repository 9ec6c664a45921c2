"""What a hook call says of its agent, before anything is matched."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from waysd.engine.state import AgentState, Mark, with_baseline, with_new_context, with_position
from waysd.engine.way import Way

_LABEL = re.compile(r'Guidance "([^"\n]+)", from ')
_COMPARED_CHARACTERS = 2_000  # a long way is shown only in part


@dataclass(frozen=True, slots=True)
class News:
    is_first: bool = False  # nothing is known of the agent
    reading: int | None = None  # tokens of context, by the transcript
    is_estimate: bool = False  # no reply has come since the compaction that gave the reading
    growth: int = 0  # in tokens, as guessed for want of a reading
    baseline: int | None = None  # the reading of this context's first reply
    # The readings at which a rewind has taken back what was shown. None: there is no telling.
    rewound: tuple[int, ...] | None = ()
    forked: bool = False  # the session starts as a copy of another
    inherited: Mapping[str, Mark] = field(default_factory=dict)  # what that one had been shown
    new_context: bool = False
    compacted: bool = False
    window: int | None = None
    model: str = ""
    loaded: str = ""
    lacks_instructions: bool = False
    reply: str | None = None
    is_reply_private: bool = False
    team: str = ""
    briefed_as: str = ""  # the agent id under which a brief was decided, or a fork's parent


def with_news(state: AgentState, news: News, briefed: AgentState | None = None) -> AgentState:
    """`briefed` is the state of `news.briefed_as`: the ways in a brief are its first fires."""
    state = AgentState() if news.is_first else state
    if briefed and not state.is_linked:
        marks = state.marks if state.compactions else {**briefed.marks, **state.marks}
        state = replace(state, marks=marks, is_linked=True)
        if briefed.position and not (state.position or state.compactions):  # a fork
            state = replace(state, position=briefed.position, loaded=briefed.loaded)
            state = replace(state, model=briefed.model, window=briefed.window)
            state = replace(state, opening=briefed.opening, loaded_at=briefed.loaded_at)
    if news.reading is not None and news.reading != state.stale_position:
        if not (state.is_measured or news.is_estimate):
            state = with_baseline(state, min(news.baseline or news.reading, news.reading))
        state = with_position(state, news.reading, news.rewound)
        state = replace(state, is_estimate=news.is_estimate)
    if news.new_context:
        state = with_new_context(state, news.reading, compacted=news.compacted)
    if news.growth:
        position = state.position + news.growth
        state = replace(state, position=position, is_guessed=not state.is_measured)
    if news.loaded.startswith("/"):  # a file, and not a skill
        state = replace(state, loaded_at={news.loaded: state.position, **state.loaded_at})
    if news.reply is not None:
        state = replace(state, reply=news.reply, is_reply_private=news.is_reply_private)
    return replace(
        state,
        is_known=True,
        lacks_instructions=news.lacks_instructions or state.lacks_instructions,
        is_fork=news.forked or state.is_fork,
        marks={**news.inherited, **state.marks} if news.inherited else state.marks,
        window=news.window or state.window,
        model=news.model or state.model,
        team=news.team or state.team,
        loaded=tuple(dict.fromkeys(filter(None, (*state.loaded, news.loaded)))),
    )


def marks_in(heard: Iterable[tuple[str, int]], ways: Mapping[str, Way]) -> dict[str, Mark]:
    """The ways shown in these texts, each at its position, unless they have been edited since."""
    marks: dict[str, Mark] = {}
    for text, position in heard:
        for way in (ways[name] for name in _LABEL.findall(text) if name in ways):
            start = (way.nudge or way.body).strip()[:_COMPARED_CHARACTERS]
            earlier = marks.get(way.id)
            is_same = start in text or (
                way.section and any(p.text in text for p in way.section.parts)
            )
            if is_same and not (earlier and earlier.position == position):
                marks[way.id] = Mark(way.digest, earlier.fires + 1 if earlier else 1, position)
    return marks
