"""One project's ways and settings, and the step from a frame to evidence."""

import os
from dataclasses import dataclass, replace

from hookclient.switches import Silence
from waysd.corpus.roots import Corpus, Scan
from waysd.corpus.way import Way
from waysd.engine.decide import Evidence
from waysd.frame import Frame, Lane
from waysd.library.indexer import IndexJob
from waysd.matching.scores import Scores
from waysd.matching.text import is_machine_made
from waysd.matching.triggers import regex_hits
from waysd.problems import Problem
from waysd.settings import Layer, Settings


@dataclass(frozen=True, eq=False)
class Workspace:
    project: str  # empty: the shared ways alone
    layers: tuple[Layer, ...]
    scans: tuple[Scan, ...]
    settings: Settings
    corpus: Corpus
    job: IndexJob

    def problems(self) -> list[Problem]:
        presets = self.settings.refire_presets
        return [
            *(problem for layer in self.layers for problem in layer.problems),
            *self.corpus.problems,
            *(
                Problem(way.path, way.refire_line, f"unknown preset `{way.refire}`; 0.15 is used")
                for way in self.corpus.ways.values()
                if isinstance(way.refire, str) and way.refire not in presets
            ),
        ]

    def uses_index(self, frame: Frame) -> bool:
        if frame.lane is Lane.COMMAND:
            return self.settings.reads_bash_as_prose
        return frame.lane is Lane.PROMPT

    def examine(self, frame: Frame, silence: Silence) -> Evidence:
        """Every caller that wants to know what matches comes through here."""
        ways = self._eligible(silence)
        if frame.lane is Lane.PROMPT and (is_machine_made(frame.text) or not frame.text.strip()):
            return Evidence(frame.lane, ways, {}, Scores())
        hits = regex_hits(frame, ways, on_descriptions=self.settings.reads_bash_as_prose)
        keywords = [way for way, hit in hits.items() if hit.needs_floor]
        scores = Scores()
        if self.uses_index(frame) and (index := self.job.index):
            on_prompt = frame.lane is Lane.PROMPT
            scored = {way.id for way in ways if on_prompt or not way.has_state_trigger}
            scores = index.score(frame, scored, keywords)
        for way in (self.corpus.ways[name] for name in keywords if name not in scores.by_way):
            if way.alias and (stand_in := self.job.matcher.stand_in(way, frame)):
                scores = replace(scores, by_way={**scores.by_way, way.id: stand_in})
        return Evidence(frame.lane, ways, hits, scores)

    def _eligible(self, silence: Silence) -> list[Way]:
        settings = self.settings
        if silence.paused or not settings.enabled:
            return []
        by_default = "agent" in settings.default_scope.replace(",", " ").split()
        return [
            way
            for way in self.corpus.ways.values()
            if ("agent" in way.scope if way.scope else by_default)
            and way.id not in silence.muted
            and way.domain not in settings.disabled_domains
            and self._conditions_hold(way)
        ]

    def _conditions_hold(self, way: Way) -> bool:
        if not (way.when_project or way.when_file_exists):
            return True
        only_in = way.when_project and os.path.realpath(os.path.expanduser(way.when_project))
        return (
            bool(self.project)
            and only_in in ("", os.path.realpath(self.project))
            and os.path.exists(os.path.join(self.project, way.when_file_exists))
        )
