"""The index of a project's sections, and their scores for a frame."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waysd.base.project import relatives
from waysd.engine.evidence import Topic
from waysd.engine.frame import Frame
from waysd.engine.scores import Score, Scores, score_table
from waysd.engine.way import Way
from waysd.engine.words import stems
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.guidance.repository import Repository
from waysd.matching.guidance.signals import Signals, Work, moment_of, passages
from waysd.matching.guidance.weights import BIAS, SIGNALS, Weights, weights_in_force
from waysd.matching.logistic import Floats, sigmoid

# A section needs one of these from the frame itself, however demanding it is or apt the prompt was.
_TIES = [SIGNALS.index(name) for name in ("words", "all_words", "path", "command", "before_commit")]
_MEANING = SIGNALS.index("meaning")
# Of a prompt: under the first, a shared word is chance; over the second, none is needed.
_FAINT_MEANING, _CLEAR_MEANING = 0.2, 0.35
_FIRM_TIES = [SIGNALS.index(name) for name in ("path", "identifiers", "before_commit")]


@dataclass(frozen=True)
class SectionMatcher:
    top: str

    def stages(self, ways: Sequence[Way]) -> list[list[str]]:
        return [[text for each in passages(ways) for text in each]]

    def build(
        self, ways: Sequence[Way], vectors: Mapping[str, Vectors], embedder: Embedder
    ) -> "SectionIndex | None":
        if not ways or any(text not in vectors for text in self.stages(ways)[0]):
            return None
        signals = Signals(ways, vectors, embedder, Repository(self.top))
        return SectionIndex(ways, signals, weights_in_force(), self.top)

    def stand_in(self, way: Way, frame: Frame) -> Score | None:
        return None


class SectionIndex:
    fault = None

    def __init__(self, ways: Sequence[Way], signals: Signals, weights: Weights, top: str) -> None:
        self._signals, self._weights, self._top = signals, weights, top
        self._folders = {
            way.id: {section.folder, *(copy.folder for copy in section.copies)}
            for way in ways
            if (section := way.section) and not section.is_overview
        }
        self._is_nested = any("" not in folders for folders in self._folders.values())

    @property
    def summary(self) -> Mapping[str, object]:
        return {"sections": len(self._signals.ids)}

    def topic(self, prompt: str) -> Topic:
        return self._signals.topic(prompt)

    def score(self, frame: Frame, eligible: Collection[str], keywords: Collection[str]) -> Scores:
        topic = self.topic(frame.text) if frame.lane.is_prose else {}
        return Scores(self.scores(frame, eligible, topic))

    def scores(self, frame: Frame, eligible: Collection[str], topic: Topic) -> dict[str, Score]:
        """`topic` is that of this prompt, or of the one that led to this call."""
        work = Work.of(frame, self._top)
        table = self._signals.table(work, topic)
        weights = self._weights.by_moment[moment_of(frame.lane)]
        logits = table @ np.array([weights[name] for name in SIGNALS]) + weights[BIAS]
        probabilities = sigmoid(logits) * _is_tied(table, is_prompt=frame.lane.is_prose)
        reached = self._reached(frame, work)
        rows = {
            way: row
            for row, way in enumerate(self._signals.ids)
            if way in eligible and not reached.isdisjoint(self._folders.get(way, ()))
        }
        return score_table(rows, probabilities.tolist(), SIGNALS, table)

    def _reached(self, frame: Frame, work: Work) -> set[str]:
        """The governed folders that the work is in, or that a prompt calls by name."""
        if not self._is_nested:
            return {""}
        here = [] if frame.path else relatives(f"{frame.cwd}/_", frame.project, "", self._top)
        places = [f"/{path}/" for path in (*work.paths, *here, *work.text.split())]
        said = set(stems(work.text)) if frame.lane.is_prose else set()

        def is_reached(folder: str) -> bool:
            name = set(stems(folder.rpartition("/")[2]))
            return bool(name and name <= said) or any(f"/{folder}/" in at for at in places)

        return {"", *filter(is_reached, set().union(*self._folders.values()))}


def _is_tied(table: Floats, *, is_prompt: bool) -> NDArray[np.bool_]:
    is_tied = np.asarray(table[:, _TIES].any(axis=1))
    if not is_prompt:
        return is_tied
    is_meant = table[:, _MEANING] >= np.where(is_tied, _FAINT_MEANING, _CLEAR_MEANING)
    return np.asarray(is_meant | table[:, _FIRM_TIES].any(axis=1))
