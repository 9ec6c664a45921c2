"""On one frame: the bundled ways that the team's guidance silences, and what fires instead."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from waysd.engine import fading
from waysd.engine.decision import FEEDBACK, Decision, Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.way import Way


class TeamFirst:
    def __init__(self, evidence: Evidence, found: Mapping[str, Decision]) -> None:
        """`found` is what the fire rule made of all the ways, the `unheard` too."""
        self._evidence = evidence
        self._matches = {way: d for way, d in found.items() if d.outcome is Outcome.MATCHED}
        sections = (match for match in self._matches.values() if match.way.section)
        self._sections = [d.way for d in sorted(sections, key=lambda d: -(d.score or 0))]

    def covering(self, way: Way) -> str:
        """The id of the way or section that silences this way or check."""
        evidence = self._evidence
        if way.root.name != "bundled":
            return ""
        for cover in evidence.covers:
            own = cover.way.id
            applies = cover.is_whole or own in self._matches or own in evidence.left_to_host
            if cover.bundled.id == way.id and applies:
                return own
        return fading.covering(way, self._sections, [*evidence.ways, *evidence.unheard])

    def stand_ins(self) -> Iterator[Decision]:
        """For the bundled ways that match."""
        for match in self._matches.values():
            if not (match.needs_parent or match.trigger == FEEDBACK):
                yield from self.in_place_of(match)

    def in_place_of(self, match: Decision) -> Iterator[Decision]:
        evidence = self._evidence
        if match.way.root.name != "bundled":
            return
        for cover in evidence.covers:
            way = cover.way
            if not cover.is_whole or cover.bundled.id != match.way.id or way.id in self._matches:
                continue
            is_refused = way.id in evidence.corrected or evidence.scores.is_ruled_out(way.id)
            if way in evidence.ways and not is_refused:
                hit = match.hit and replace(match.hit, on_the_act=False)  # it stops no call
                yield replace(match, way=way, hit=hit, in_place_of=match.way.id)
