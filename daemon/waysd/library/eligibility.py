"""Whether a way may fire at all, whatever the frame says."""

import os
from enum import StrEnum
from functools import cache

from hookclient.switches import Silence
from waysd.corpus import toggles
from waysd.corpus.way import Way
from waysd.facts import Facts
from waysd.settings.values import Settings


class Obstacle(StrEnum):
    DISABLED = "disabled"
    PAUSED = "paused"
    MUTED = "muted"
    DOMAIN_OFF = "domain_off"
    SWITCHED_OFF = "switched_off"
    OUT_OF_SCOPE = "out_of_scope"
    CONDITION = "condition"


class Eligibility:
    def __init__(self, settings: Settings, project: str) -> None:
        self._settings, self._project = settings, project
        self._is_on = cache(lambda way_id: toggles.is_on(way_id, settings.ways))

    def obstacle(
        self, way: Way, silence: Silence, scopes: frozenset[str], facts: Facts
    ) -> Obstacle | None:
        settings = self._settings
        if not settings.enabled:
            return Obstacle.DISABLED
        if silence.paused:
            return Obstacle.PAUSED
        if way.id in silence.muted:
            return Obstacle.MUTED
        if settings.disabled_domains and way.domain in settings.disabled_domains:
            return Obstacle.DOMAIN_OFF
        if settings.ways and not self._is_on(way.id):
            return Obstacle.SWITCHED_OFF
        if scopes.isdisjoint(way.scope or settings.default_scope):
            return Obstacle.OUT_OF_SCOPE
        if way.when_project or way.when_file_exists:
            question = f"when:{way.when_project}:{way.when_file_exists}"
            if not facts.ask(question, lambda: self._conditions_hold(way)):
                return Obstacle.CONDITION
        return None

    def _conditions_hold(self, way: Way) -> bool:
        project = self._project
        only_in = way.when_project and os.path.realpath(os.path.expanduser(way.when_project))
        return (
            bool(project)
            and only_in in ("", os.path.realpath(project))
            and os.path.exists(os.path.join(project, way.when_file_exists))
        )
