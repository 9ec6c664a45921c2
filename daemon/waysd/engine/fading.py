"""Whether the host's own copy of a section is still fresh, and which ways a section silences."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from waysd.engine.habits import USUAL, Habits
from waysd.engine.state import AgentState
from waysd.engine.way import Copy, Loading, Way
from waysd.engine.words import stems

# Not a share of the window: a larger one does not make its top any nearer.
FRESH_TOKENS = 30_000
# A first reply that stands later than this had more before it than the host's own opening.
_LARGEST_OPENING = 65_000
_SHORTEST_ABBREVIATION = 5  # `config` stands for configuration, and `dep` not for deployment


def fresh_since(way: Way, state: AgentState, habits: Habits = USUAL) -> int | None:
    """Where the host loaded this section, if it did and that has not faded."""
    latest = max(_loadings(way, state, habits), default=None)
    return None if latest is None or state.position - latest > FRESH_TOKENS else latest


def _loadings(way: Way, state: AgentState, habits: Habits) -> Iterator[int]:
    for copy in _copies(way):
        if habits.loading(copy) is Loading.AT_START and not state.lacks_instructions:
            yield _opening(state)
        elif copy.path in state.loaded_at:
            yield state.loaded_at[copy.path]


def _opening(state: AgentState) -> int:
    if not state.is_measured:
        return 0 if state.is_guessed else state.position
    if state.compactions and state.opening:
        return state.opening
    return min(state.opening or state.position, _LARGEST_OPENING)


def _copies(way: Way) -> tuple[Copy, ...]:
    if not (section := way.section):
        return ()
    own = Copy(way.loaded_as or way.path, section.loading, section.folder, section.names)
    return own, *section.copies


def with_touch(state: AgentState, path: str, ways: Iterable[Way], habits: Habits) -> AgentState:
    """The host loads a folder's file with the result of the first call on a file there."""
    if not path:
        return state
    loading = {
        copy.path: state.position
        for way in ways
        if way.section
        for copy in _copies(way)
        if habits.loading(copy) is Loading.ON_TOUCH
        and path.startswith(posixpath.join(way.root.project, copy.folder, ""))
    }
    return replace(state, loaded_at={**loading, **state.loaded_at}) if loading else state


def covering(way: Way, matched: Sequence[Way], ways: Iterable[Way]) -> str:
    """The section that speaks of a bundled way's work, and which that way might contradict."""
    if way.root.name != "bundled" or way.rule or way.state_trigger:
        return ""
    subject = _words(way.id.rpartition("/")[2])
    for other in ways:
        section = other.section
        if section and section.headings and not (section.is_overview or section.folder):
            heading = _words(section.headings[-1])
            if subject and all(_is_among(word, heading) for word in subject):
                return other.id
    return matched[0].id if matched else ""


@lru_cache(maxsize=4_096)
def _words(text: str) -> tuple[str, ...]:
    return tuple(stems(text))


def _is_among(word: str, words: Sequence[str]) -> bool:
    if len(word) < _SHORTEST_ABBREVIATION:
        return word in words
    return any(other.startswith(word) for other in words)
