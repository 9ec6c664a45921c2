"""Whether a way may fire at all, whatever the frame says."""

import os
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from functools import lru_cache

from waysd.base.project import enclosing, identity, in_main_checkout, like_in
from waysd.engine.evidence import Facts
from waysd.engine.settings import Settings
from waysd.engine.way import Way
from waysd.workspace.switches import Silence

# Among a receiver's scopes: an untrusted project keeps ways from subagents, as far as it may.
USERS_WAYS_ONLY = "the user's ways only"


class Obstacle(StrEnum):
    DISABLED = "disabled"
    PAUSED = "paused"
    MUTED = "muted"
    DOMAIN_OFF = "domain_off"
    SWITCHED_OFF = "switched_off"
    NOT_FOR_SUBAGENTS = "not_for_subagents"
    OUT_OF_SCOPE = "out_of_scope"
    CONDITION = "condition"


def switched_off(way: Way, settings: Settings) -> Obstacle | None:
    if way.domain in settings.disabled_domains:
        return Obstacle.DOMAIN_OFF
    return None if is_on(way.id, settings.ways) else Obstacle.SWITCHED_OFF


def is_on(way_id: str, toggles: Mapping[str, bool]) -> bool:
    """By the `ways:` map of the settings, whose keys are ids or patterns.

    An exact id wins, then more literal segments, then fewer `**`. A tie goes to off.
    """
    if way_id in toggles:
        return toggles[way_id]
    ranks = [
        (sum(part not in ("*", "**") for part in parts), -parts.count("**"), not on)
        for key, on in toggles.items()
        if _covers(parts := key.strip("/").split("/"), way_id.split("/"))
    ]
    return not max(ranks)[2] if ranks else True


def _covers(pattern: Sequence[str], segments: Sequence[str]) -> bool:
    """`*` stands for one segment, and `**` for one or more."""
    reached = {0}
    for part in pattern:
        if part == "**":
            reached = set(range(min(reached, default=len(segments)) + 1, len(segments) + 1))
        else:
            reached = {
                at + 1 for at in reached if at < len(segments) and part in ("*", segments[at])
            }
    return len(segments) in reached


class Eligibility:
    def __init__(self, settings: Settings, project: str) -> None:
        self._settings, self._project = settings, project

    def obstacle(
        self, way: Way, silence: Silence, scopes: frozenset[str], facts: Facts, start: str = ""
    ) -> Obstacle | None:
        """`start` is the folder in which the session began."""
        if found := self.switch(way, silence, scopes):
            return found
        return None if self.applies(way, facts, start) else Obstacle.CONDITION

    def applies(self, way: Way, facts: Facts, start: str) -> bool:
        """By its `when`."""
        if not (way.when_project or way.when_file_exists):
            return True
        question = f"when:{way.when_project}:{way.when_file_exists}"
        question += f":{home}" if (home := self._package(way)) else ""
        return facts.ask(question, lambda: self._conditions_hold(way, start))

    def switch(self, way: Way, silence: Silence, scopes: frozenset[str]) -> Obstacle | None:
        """The obstacles that do not depend on the disk."""
        everyones = self._settings
        own, settings = everyones.users_own, everyones.of(way)
        if not (own if everyones.is_users_interrupt(way) else everyones).enabled:
            return Obstacle.DISABLED
        if silence.paused:
            return Obstacle.PAUSED
        if way.id in silence.muted:
            return Obstacle.MUTED
        if found := switched_off(way, own) or switched_off(way, settings):
            return found
        if USERS_WAYS_ONLY in scopes and not settings.subagents:
            return Obstacle.NOT_FOR_SUBAGENTS
        if scopes.isdisjoint(way.scope or settings.default_scope):
            return Obstacle.OUT_OF_SCOPE
        return None

    def _package(self, way: Way) -> str:
        return "" if way.root.project == self._project else way.root.project

    def _conditions_hold(self, way: Way, start: str) -> bool:
        if not (top := self._project):
            return False
        # A session that began in a folder of the project is also in that folder.
        places = [top, *([start] if top in enclosing(start) else [])]
        if way.when_project:
            named = identity(os.path.expanduser(way.when_project))
            if not any(named in (identity(at), in_main_checkout(at)) for at in places):
                return False
        homes = [like_in(top, way.root.project)] if way.root.project else places
        return any(os.path.exists(os.path.join(home, way.when_file_exists)) for home in homes)


class Roster:
    """Some ways, of which the eligible ones are asked for on every call."""

    def __init__(self, ways: Collection[Way], eligibility: Eligibility) -> None:
        conditional = [way for way in ways if way.when_project or way.when_file_exists]

        @lru_cache(maxsize=8)
        def given(silence: Silence, scopes: frozenset[str], unmet: frozenset[Way]) -> Sequence[Way]:
            return tuple(
                way
                for way in ways
                if way not in unmet and not eligibility.switch(way, silence, scopes)
            )

        self._conditional, self._obstacle, self._given = conditional, eligibility.obstacle, given

    def eligible(
        self, silence: Silence, scopes: frozenset[str], facts: Facts, start: str = ""
    ) -> Sequence[Way]:
        unmet = (w for w in self._conditional if self._obstacle(w, silence, scopes, facts, start))
        return self._given(silence, scopes, frozenset(unmet))
