"""What the engine needs in order to put the team's guidance before the bundled ways."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from waysd.corpus.roots import Corpus
from waysd.engine.covers import Cover, covers_among
from waysd.engine.evidence import Facts
from waysd.engine.frame import Frame, Lane
from waysd.engine.settings import Settings
from waysd.engine.way import Kind, Way
from waysd.matching.triggers import Triggers
from waysd.workspace.eligibility import Eligibility, switched_off
from waysd.workspace.switches import Silence


class Team:
    def __init__(
        self, corpus: Corpus, bundled: Sequence[Way], settings: Settings, project: str
    ) -> None:
        self._ways, self._settings, self._bundled = corpus.ways, settings, bundled
        self._eligibility = Eligibility(settings, project)

    @cached_property
    def _covers(self) -> list[Cover]:
        ways = self._ways
        found = covers_among(ways.values(), self._bundled)
        # The corpus has its own copy of a way that it translates.
        return [replace(c, bundled=ways[c.bundled.id]) for c in found if c.bundled.id in ways]

    @cached_property
    def _sections_off(self) -> list[Way]:
        return [w for w in self._ways.values() if w.section and switched_off(w, self._settings)]

    def covers(self, facts: Facts, start: str) -> list[Cover]:
        """A way whose `when` does not hold has nothing to say here. A muted one keeps its place."""
        return [it for it in self._covers if self._eligibility.applies(it.way, facts, start)]

    def unheard(self, covers: Sequence[Cover], ways: Sequence[Way], silence: Silence) -> list[Way]:
        """Those missing from the eligible `ways`, whose match would bear on another way."""
        muted = (self._ways.get(way) for way in sorted(silence.muted))
        concerned = [*self._sections_off, *(way for way in muted if way and way.section)]
        concerned += (it.bundled if it.is_whole else it.way for it in covers if not it.way.rule)
        eligible = set(ways) if concerned else set()
        return [way for way in dict.fromkeys(concerned) if way not in eligible]


def left_to_host(covers: Sequence[Cover], frame: Frame, triggers: Triggers) -> set[str]:
    """Claude Code's own rules for this file. They do not fire, since it loads them."""
    if frame.lane not in (Lane.FILE, Lane.READ) or not frame.habits.loads_rules:
        return set()
    return set(triggers.hits(_as_ours(it.way) for it in covers if it.way.kind is Kind.CLAUDE_RULE))


@lru_cache(maxsize=256)
def _as_ours(rule: Way) -> Way:
    return replace(rule, kind=Kind.WAY)
