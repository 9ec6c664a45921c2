"""How long a way stays quiet, counted in tokens of context."""

import re
from collections.abc import Mapping
from dataclasses import replace

from waysd.engine.settings import Settings
from waysd.engine.state import AgentState, Mark
from waysd.engine.way import DEFAULT_REFIRE, Way, digest_of, printable

_LONG_WINDOW_MODEL = re.compile(
    r"^(?:opus|sonnet|fable)$|\[1m\]|(?<![a-z0-9])claude-"
    r"(?:opus-4-[78]|opus-5|sonnet-5|haiku-5-5|fable-5|mythos-5|mythos-preview)(?![a-z0-9])"
)
_SHORT_WINDOW, _LONG_WINDOW = 200_000, 1_000_000
_MAX_DOUBLINGS = 40
_MAX_NAMESAKES = 20


def window_size(state: AgentState, override: int | None) -> int:
    # Some plans extend a model without a change to its name.
    is_long = state.position > _SHORT_WINDOW or _LONG_WINDOW_MODEL.search(state.model.lower())
    return override or state.window or (_LONG_WINDOW if is_long else _SHORT_WINDOW)


def quiet_tokens(way: Way, fires: int, window: int, settings: Settings) -> int:
    """More tokens than this must pass after a way's nth fire."""
    fraction, settings = way.refire, settings.of(way)
    if isinstance(fraction, str):
        fraction = settings.refire_presets.get(fraction, DEFAULT_REFIRE)
    base = max(1, round(fraction * window))
    return round(base * settings.refire_backoff ** min(fires - 1, _MAX_DOUBLINGS))


def standing_mark(way: Way, marks: Mapping[str, Mark]) -> Mark:
    """A way whose text has changed starts afresh."""
    same = (mark for mark in _under_its_id(way, marks) if mark.digest == way.digest)
    return next(same, None) or Mark(way.digest, 0, None)


def marked(way: Way, mark: Mark, marks: Mapping[str, Mark]) -> Mark:
    """What to store under the way's id: this mark, with those of other packages' ways."""
    source = digest_of(printable(way.path))
    others = [
        replace(other, namesakes=())
        for other in _under_its_id(way, marks)
        if other.source not in ("", source) and other.digest != way.digest
    ]
    return replace(mark, source=source, namesakes=tuple(others[:_MAX_NAMESAKES]))


def _under_its_id(way: Way, marks: Mapping[str, Mark]) -> tuple[Mark, ...]:
    mark = marks.get(way.id)
    return (mark, *mark.namesakes) if mark else ()
