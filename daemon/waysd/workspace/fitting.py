"""What the settings mean for the ways at hand: whom they name, and where a stranger must yield."""

import contextlib
import difflib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from waysd.base import limits
from waysd.base.errors import MisuseError, Problem
from waysd.base.wording import full_id
from waysd.engine.settings import PRIVACY, Settings, is_users
from waysd.engine.way import Way
from waysd.workspace.eligibility import is_on, switched_off
from waysd.workspace.settings.reading import Layer

# One index serves all of a project's ways, so these cannot differ from way to way.
_INDEX_WIDE = ("matcher", "calibration", "admission", "body_rank")
_BARS = (
    *("semantic_fire_probability", "keyword_floor_probability", "parent_threshold_multiplier"),
    *("parent_boost_floor", "refire_presets", "refire_backoff"),
)
_MOST_HINTS = 10  # each compares a name with every id


@dataclass(frozen=True)
class Fitted:
    settings: Settings
    problems: tuple[Problem, ...] = ()  # with the ids that the settings name
    disregarded: tuple[Problem, ...] = ()  # what an untrusted project asked for in vain


def fit(settings: Settings, layers: Sequence[Layer], ways: Collection[Way]) -> Fitted:
    ids = _Ids(ways)
    own = ids.completed(settings.users_own)
    problems = tuple(problem for layer in layers for problem in ids.problems(layer))
    if settings.users_own is settings:
        return Fitted(own, problems)
    kept = _kept_for_the_index(settings, [way for way in ways if is_users(way) and way.alias])
    fitted = ids.completed(settings).model_copy(update=kept)
    fitted = fitted.qualified(may_prune=settings.may_prune, users_own=own)
    disregarded = [
        Problem(layer.path, layer.lines.get(place, 1), message, is_warning=True)
        for layer in layers
        if not layer.trusted
        for place, message in _disregarded(layer, fitted, kept, ways, ids)
    ]
    return Fitted(fitted, problems, tuple(disregarded))


class _Ids:
    """As for `mute`, the end of an id is enough."""

    def __init__(self, ways: Collection[Way]) -> None:
        self._all = {way.id for way in ways}
        # Asked by themselves too, so that a project cannot take over a name or make it ambiguous.
        self._shared = {way.id for way in ways if not way.root.project}
        self._last_parts = {way_id.rpartition("/")[2] for way_id in self._all}

    def meant_by(self, name: str) -> set[str]:
        found = set()
        if name.rpartition("/")[2] in self._last_parts:
            for known in (self._shared, self._all):
                with contextlib.suppress(MisuseError):
                    found |= {full_id(name, known)} & known
        return found

    def toggles(self, written: dict[str, bool]) -> dict[str, bool]:
        return {way: on for name, on in written.items() for way in self.meant_by(name)} | written

    def completed(self, settings: Settings) -> Settings:
        interrupt = settings.interrupt.union(*map(self.meant_by, settings.interrupt))
        return settings.model_copy(
            update={"ways": self.toggles(settings.ways), "interrupt": interrupt}
        )

    def problems(self, layer: Layer) -> Iterator[Problem]:
        """A name of no way here is only a warning, as it may be that of another project's."""
        asked = Settings.model_validate(layer.values)
        names = [("interrupt", name) for name in sorted(asked.interrupt)]
        names += [(f"ways.{name}", name) for name in asked.ways if "*" not in name]
        unknown = [(place, name) for place, name in names if not self.meant_by(name)]
        for count, (place, name) in enumerate(unknown[: limits.KEYS]):
            line = layer.lines.get(place, 1)
            try:
                full_id(name, self._all)
            except MisuseError as error:
                yield Problem(layer.path, line, f"{error}; write the whole id")
            else:
                hint = self._hint(name) if count < _MOST_HINTS else ""
                message = f"no way here has the id `{name}`{hint}"
                yield Problem(layer.path, line, message, is_warning=True)

    def _hint(self, name: str) -> str:
        if any(way_id.startswith(name + "/") for way_id in self._all):
            return f"; for the ways beneath it, write `{name}/**` under `ways`"
        close = difflib.get_close_matches(name[:200], self._all | self._last_parts, 1, 0.8)
        return f"; did you mean `{close[0]}`?" if close else ""


def _kept_for_the_index(settings: Settings, by_meaning: Collection[Way]) -> dict[str, Any]:
    """The user's values, where the project's would change how the user's ways are matched."""
    own = settings.users_own
    keys = [*_INDEX_WIDE] if by_meaning else []
    keys += ["language"] if by_meaning and own.other_language else []
    keys += ["semantic_bash"] if own.reads_bash_as_prose else []
    kept = {key: getattr(own, key) for key in keys if getattr(own, key) != getattr(settings, key)}
    if own.reads_bash_as_prose and not settings.model_copy(update=kept).reads_bash_as_prose:
        kept["semantic_bash"] = True
    return kept


def _disregarded(
    layer: Layer, settings: Settings, kept: Collection[str], ways: Collection[Way], ids: _Ids
) -> Iterator[tuple[str, str]]:
    """Each with the setting at which it is written."""
    own, asked = settings.users_own, Settings.model_validate(layer.values)
    mine = [way for way in ways if settings.of(way) is own and not switched_off(way, own)]
    wished = ids.toggles(asked.ways)
    spared = {
        "enabled": [
            way for way in mine if own.is_users_interrupt(way) and own.enabled and not asked.enabled
        ],
        "subagents": mine if own.subagents and not asked.subagents else [],
        "bundled": [way for way in mine if way.root.name == "bundled" and not asked.bundled],
        "disabled_domains": [way for way in mine if way.domain in asked.disabled_domains],
        "default_scope": [
            w for w in mine if not w.scope and own.default_scope - asked.default_scope
        ],
        "ways": [
            *(way for way in mine if not is_on(way.id, wished)),
            *(way for way in ways if switched_off(way, own) and not switched_off(way, settings)),
        ],
    }
    until = "until you run `ways trust`"
    for key in layer.values:
        is_changed = getattr(asked, key) != getattr(own, key)
        if found := spared.get(key) or (mine if key in _BARS and is_changed else []):
            named = found[0].id + (f" and {len(found) - 1} more" if found[1:] else "")
            place = next((at for at in layer.lines if at.partition(".")[0] == key), key)
            yield place, f"`{key}` is disregarded for {named} {until}: your own choices come first"
        elif key in kept or (
            key in ("subagents", "bundled") and is_changed and getattr(asked, key)
        ):
            yield key, f"`{key}` is disregarded {until}: your own choices come first"
        elif key in PRIVACY and is_changed and getattr(asked, key):
            yield key, f"`{key}: true` is disregarded: the stricter setting holds"
