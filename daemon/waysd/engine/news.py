"""What a hook call says of its agent, before anything is matched."""

from dataclasses import dataclass, replace

from waysd.engine.state import AgentState, with_baseline, with_new_context, with_position


@dataclass(frozen=True, slots=True)
class News:
    is_first: bool = False  # nothing is known of the agent
    reading: int | None = None  # tokens of context, by the transcript
    is_estimate: bool = False  # no reply has come since the compaction that gave the reading
    baseline: int | None = None  # the reading of this context's first reply
    new_context: bool = False
    compacted: bool = False
    window: int | None = None
    model: str = ""
    loaded: str = ""
    reply: str | None = None
    team: str = ""
    briefed_as: str = ""  # the agent id under which a subagent's brief was decided


def with_news(state: AgentState, news: News, briefed: AgentState | None = None) -> AgentState:
    """`briefed` is the state of `news.briefed_as`: the ways in a brief are its first fires."""
    state = AgentState() if news.is_first else state
    if briefed and not state.is_linked:
        marks = state.marks if state.compactions else {**briefed.marks, **state.marks}
        state = replace(state, marks=marks, is_linked=True)
    if news.reading is not None and news.reading != state.stale_position:
        if not (state.is_measured or news.is_estimate):
            state = with_baseline(state, min(news.baseline or news.reading, news.reading))
        state = replace(with_position(state, news.reading), is_estimate=news.is_estimate)
    if news.new_context:
        state = with_new_context(state, news.reading, compacted=news.compacted)
    return replace(
        state,
        is_known=True,
        window=news.window or state.window,
        model=news.model or state.model,
        reply=state.reply if news.reply is None else news.reply,
        team=news.team or state.team,
        loaded=tuple(dict.fromkeys(filter(None, (*state.loaded, news.loaded)))),
    )
