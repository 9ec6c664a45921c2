"""Labelled prompts, ready to be decided by the fire rule under any shift of the logits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from waysd.base.terminal import indexing_bar
from waysd.corpus.golden import read_golden
from waysd.corpus.sources import IMPORTED
from waysd.engine.decision import Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.fire_rule import apply_fire_rule, semantic_bar
from waysd.engine.frame import Frame, Lane
from waysd.engine.patterns import Sieve
from waysd.engine.scores import RegexHit, Score, Scores
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.engine.way import Way, ancestors
from waysd.learning.sheet import Sheet
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.matching.fused.heads import Flags, Reading
from waysd.matching.fused.matcher import FusedIndex
from waysd.matching.fused.passages import Passage, as_prompt, prompt_passages
from waysd.matching.logistic import sigmoid
from waysd.matching.text import mask
from waysd.matching.triggers import Triggers
from waysd.record.fits import Figures, Passes
from waysd.record.labels import Labels, Need, root_key
from waysd.workspace.switches import Silence
from waysd.workspace.workspace import Workspace

_BATCH = 64


@dataclass(frozen=True)
class Exam:
    ways: Sequence[Way]
    reading: Reading
    hits: Sequence[dict[str, RegexHit]]
    settings: Settings

    def fires(self, shift: Vectors | float = 0.0) -> Flags:
        """Each prompt as the first of a session."""
        columns = {way.id: column for column, way in enumerate(self.ways)}
        chances = sigmoid(self.reading.logits + shift) * self.reading.eligible
        notable = self.reading.keyword | (chances >= semantic_bar(self.settings, boosted=True))
        contenders = [set(map(columns.__getitem__, hits)) for hits in self.hits]
        for row, column in np.argwhere(notable).tolist():
            contenders[row].add(column)
        fires, fresh = np.zeros(chances.shape, bool), AgentState()
        for row in (row for row, found in enumerate(contenders) if found):
            scored = {self.ways[at]: chances.item(row, at) for at in sorted(contenders[row])}
            scores = Scores({way.id: Score(p, p, {}) for way, p in scored.items()})
            evidence = Evidence(Lane.PROMPT, list(scored), self.hits[row], scores)
            for decision in apply_fire_rule(evidence, fresh, self.settings):
                fires[row, columns[decision.way.id]] = decision.outcome is Outcome.MATCHED
        return fires


def figures(fires: Flags, sheet: Sheet) -> Figures:
    must, ok, no = (sheet.says(need) for need in (Need.MUST, Need.OK, Need.NO))
    return Figures(*(int(pairs.sum()) for pairs in (must, fires & must, fires & ok, fires & no)))


@dataclass(frozen=True)
class GoldenExam:
    exam: Exam
    wanted: Flags
    banned: Flags  # a fire fails the prompt
    stray: Flags  # a fire is noise

    def failures(self, fires: Flags) -> Flags:
        return (self.wanted & ~fires) | (self.banned & fires)

    def passes(self, fires: Flags) -> Passes:
        counted = (self.wanted | self.banned).any(axis=1)
        passed = counted & ~self.failures(fires).any(axis=1)
        return Passes(int(counted.sum()), int(passed.sum()), int((fires & self.stray).sum()))


class Examiner:
    """Sets exams for the ways of one root, as they are in one workspace."""

    def __init__(
        self,
        workspace: Workspace,
        index: FusedIndex,
        root: str,
        embedder: Embedder,
        cache: VectorCache,
        labels: Labels,
    ) -> None:
        self._workspace, self._index = workspace, index
        self._embedder, self._cache, self._labels = embedder, cache, labels
        self.model, self.settings = embedder.model.fingerprint, workspace.settings
        indexed = [workspace.corpus.ways[way] for way in index.ids]
        keys = {place: root_key(place) for place in {way.root for way in indexed}}
        self.columns = np.flatnonzero([keys[way.root] == root for way in indexed])
        self.ways = [indexed[column] for column in self.columns]
        self._eligible = {way.id for way in workspace.examine(Frame(Lane.STATE), Silence()).ways}
        self._patterned = [way for way in self.ways if way.pattern and way.id in self._eligible]
        self._sieve = Sieve([way.pattern for way in self._patterned if way.pattern])

    def exam(self, labelled: Sequence[str]) -> Exam:
        return self._exam(labelled, self._passages(labelled))

    def _passages(self, prompts: Sequence[str]) -> list[Passage]:
        """They are kept in the store, not the shared cache, to go when their labels do."""
        rows, owners = self._labels.vectors(self.model)
        found = {
            prompt: Passage(np.frombuffer(vector, np.float32), tuple(stems.split()))
            for prompt, vector, stems in rows
        }
        missing = [prompt for prompt in prompts if prompt not in found]
        with indexing_bar("Embedding labels") as progress:
            for start in range(0, len(missing), _BATCH):
                batch, kept = missing[start : start + _BATCH], []
                for prompt in batch:
                    embedded, stems = as_prompt(prompt)
                    vector = self._embedder.embed([embedded])[0]
                    found[prompt] = Passage(vector, stems)
                    kept.append((self.model, vector.tobytes(), " ".join(stems), owners.get(prompt)))
                self._labels.keep_vectors(kept)
                progress(start + len(batch), len(missing))
        return [found[prompt] for prompt in prompts]

    def _exam(self, prompts: Sequence[str], passages: Sequence[Passage]) -> Exam:
        ids = self._index.ids
        hits = [self._hits(prompt) for prompt in prompts]
        keyword = np.zeros((len(prompts), len(ids)), bool)
        columns = {way: column for column, way in enumerate(ids)}
        for row, found in enumerate(hits):
            keyword[row, [columns[way] for way, hit in found.items() if hit.needs_floor]] = True
        eligible = np.array([way in self._eligible for way in ids])
        reading = self._index.read(passages, keyword, eligible)
        return Exam(self.ways, reading.of_ways(self.columns), hits, self.settings)

    def _hits(self, prompt: str) -> dict[str, RegexHit]:
        texts = {prompt.lower(), mask(prompt.lower())}  # as strict patterns see it, and the others
        likely = set().union(*(self._sieve.worth_searching(text.encode()) for text in texts))
        ways = [self._patterned[at] for at in likely]
        return Triggers(Frame(Lane.PROMPT, prompt)).hits(ways) if ways else {}

    def golden(self) -> tuple[GoldenExam, GoldenExam]:
        """The golden prompts of every root here; and the description of each way that has none."""
        rows = list(self._golden_rows())
        covered = {way for way, _ in rows}
        bare = [way for way in self.ways if way.id in self._eligible - covered]
        described = self._golden_exam([(way.id, way.description) for way in bare])
        quiet = np.zeros_like(described.stray)  # a description may well suit several ways
        return self._golden_exam(rows), GoldenExam(described.exam, described.wanted, quiet, quiet)

    def _golden_rows(self) -> Iterator[tuple[str, str]]:
        ways = self._workspace.corpus.ways
        for root in (scan.root for scan in self._workspace.scans if scan.root.name not in IMPORTED):
            within = "" if self._workspace.trusts(root) else root.project
            for row in read_golden(root.path, within)[0]:
                is_live = row.way in self._eligible and ways[row.way].root == root
                if not row.on_tool and (is_live or not row.way):
                    yield row.way, row.prompt

    def _golden_exam(self, rows: Sequence[tuple[str, str]]) -> GoldenExam:
        wanted, banned, stray = np.zeros((3, len(rows), len(self.ways)), bool)
        lines = [{way.id, *ancestors(way.id)} for way in self.ways]
        for at, (right, _) in enumerate(rows):
            above = ancestors(right)
            wanted[at], banned[at] = [way.id == right for way in self.ways], not right
            stray[at] = [
                bool(right) and right not in line and way.id not in above
                for way, line in zip(self.ways, lines, strict=True)
            ]
        prompts = [prompt for _, prompt in rows]
        texts = [as_prompt(prompt)[0] for prompt in prompts]
        vectors, _ = self._cache.get_or_embed(texts, self._embedder)
        return GoldenExam(
            self._exam(prompts, prompt_passages(prompts, vectors)), wanted, banned, stray
        )
