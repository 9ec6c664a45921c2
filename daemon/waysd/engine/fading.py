"""Whether the host's own copy of a section is still fresh, and which ways a section silences."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from waysd.engine.frame import Frame, Lane
from waysd.engine.state import AgentState
from waysd.engine.way import Copy, Loading, Way
from waysd.engine.words import stems

# Not a share of the window: a larger one does not make its top any nearer.
FRESH_TOKENS = 30_000
# A first reply that stands later than this had more before it than the host's own opening.
_LARGEST_OPENING = 65_000
# The host takes these, alone and on one file, for a read.
_LONE_READ = re.compile(
    r"(?:cat|head|tail|sed -n|grep)(?!.* -[a-zA-Z]*[rR])(?: [^|&;<>\n]*)?"
    r""" ["']?([^\s|&;<>*"']+)["']?"""
)
_SHORTEST_ABBREVIATION = 5  # `config` stands for configuration, and `dep` not for deployment


def fresh_since(way: Way, state: AgentState) -> int | None:
    """Where the host loaded this section, if it did and that has not faded."""
    latest = max(_loadings(way, state), default=None)
    return None if latest is None or state.position - latest > FRESH_TOKENS else latest


def _loadings(way: Way, state: AgentState) -> Iterator[int]:
    for copy in _copies(way):
        if copy.loading is Loading.AT_START and not state.lacks_instructions:
            yield _opening(state)
        elif copy.path in state.loaded_at:
            yield state.loaded_at[copy.path]


def _opening(state: AgentState) -> int:
    if not state.is_measured:
        return state.position
    if state.compactions and state.opening:
        return state.opening
    return min(state.opening or state.position, _LARGEST_OPENING)


def _copies(way: Way) -> tuple[Copy, ...]:
    if not (section := way.section):
        return ()
    return Copy(way.loaded_as or way.path, section.loading, section.folder), *section.copies


def with_touch(state: AgentState, frame: Frame | None, ways: Iterable[Way]) -> AgentState:
    """The host loads a folder's file with the result of the first call on a file there."""
    if not (path := _touched(frame) if frame else ""):
        return state
    loading = {
        copy.path: state.position
        for way in ways
        if way.section
        for copy in _copies(way)
        if copy.loading is Loading.ON_TOUCH
        and path.startswith(posixpath.join(way.root.project, copy.folder, ""))
    }
    return replace(state, loaded_at={**loading, **state.loaded_at}) if loading else state


def _touched(frame: Frame) -> str:
    if frame.lane in (Lane.READ, Lane.FILE):
        return "" if frame.tool.startswith("mcp__") else frame.path
    read = _LONE_READ.fullmatch(frame.command.strip()) if len(frame.command) < 500 else None
    return posixpath.normpath(posixpath.join(frame.cwd, read[1])) if read else ""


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
