"""The signals that come from examples. All are zero for a way that has none."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waysd.corpus.way import Way
from waysd.embedding.embedder import Vectors
from waysd.matching.fused.own_text import OwnText
from waysd.matching.fused.passages import Passage, prompt_passage, unit, vectors_of

_RIDGE = 3.0
_HEAD_STEMS = 1536
_OWN_TEXT_WEIGHT = 2.0  # of an alias, and of a whole body, beside an example's 1
_ROWS_AT_ONCE = 512
_WEAKEST_RIVAL = 0.1  # stands in for the rivals that a small corpus lacks
# With this many relevant examples, the signals that depend on their number have half their say.
_FEW, _MANY = 4, 20
_TWIN_COSINE = 0.7
_VETO_COSINE = 0.9
_NEAREST_ORDINARY = 5


@dataclass(frozen=True, slots=True)
class Row:
    passage: Passage
    weight: float
    targets: Mapping[int, float]  # for every other way, the row is a negative


class Lessons:
    def __init__(self, own: OwnText, ways: Sequence[Way], vectors: Mapping[str, Vectors]) -> None:
        self._ordinary = np.stack([prompt.vector for prompt in own.ordinary])
        dimensions = self._ordinary.shape[1]
        labels: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for column, way in enumerate(ways):
            for example in way.examples:
                labels[example.prompt][column] = example.relevant

        rows: list[Row] = []
        pairs: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
        count = np.zeros(len(ways), np.float32)
        centres = np.zeros((len(ways), dimensions), np.float32)
        for prompt, verdicts in labels.items():
            if not (passage := prompt_passage(prompt, vectors)):
                continue
            for column, relevant in verdicts.items():
                pairs[relevant].append((len(rows), column))
            named = [column for column, relevant in verdicts.items() if relevant]
            share = max(len(named), 1) ** -0.5  # an example of many ways says less about each
            count[named] += share
            centres[named] += share * passage.vector
            rows.append(Row(passage, 1.0, dict.fromkeys(named, share)))

        self._examples = np.array([r.passage.vector for r in rows], np.float32).reshape(
            -1, dimensions
        )
        self._pairs = {
            kind: np.array(found, np.intp).reshape(-1, 2) for kind, found in pairs.items()
        }
        self._few, self._many = count / (count + _FEW), count / (count + _MANY)
        self._centres = unit(centres)
        self.rows = rows + _background_rows(own)
        self._head = _Head(self.rows if count.any() else [], dimensions, len(ways))

    def signals(
        self, prompts: Sequence[Passage], own: Mapping[str, Vectors], eligible: NDArray[np.bool_]
    ) -> dict[str, Vectors]:
        """Each is a matrix of prompts by ways, or a row that holds for every prompt."""
        vectors, head = vectors_of(prompts), self._head.predict(prompts)
        leader = head.max(axis=1, keepdims=True, where=eligible, initial=_WEAKEST_RIVAL)
        nearest = np.sort(vectors @ self._ordinary.T)[:, -_NEAREST_ORDINARY:]
        ordinary = nearest.mean(axis=1, keepdims=True)
        cosines = vectors @ self._examples.T
        against = self._nearest(cosines, relevant=False)
        twin = self._nearest(cosines, relevant=True) - against
        return {
            "head": self._few * head,
            "head_margin": self._many * (head - leader),
            "ordinariness": self._few * ordinary,
            # As examples accumulate, their centre takes over from the way's own text.
            "examples": self._many,
            "examples_centre": self._many * (vectors @ self._centres.T),
            "superseded_meaning": self._many * own["meaning"],
            "superseded_words": self._many * own["words"],
            # These two let a single example settle its own prompt and any near twin.
            "relevant_twin": np.maximum(twin, 0),
            "irrelevant_twin": np.maximum(-twin, 0),
            "veto": (twin < 0) * np.maximum(against - _VETO_COSINE, 0) / (1 - _VETO_COSINE),
        }

    def _nearest(self, cosines: Vectors, *, relevant: bool) -> Vectors:
        rows, ways = self._pairs[relevant].T
        prompts, close = np.nonzero((cosines > _TWIN_COSINE)[:, rows])
        best = np.full((len(cosines), len(self._few)), _TWIN_COSINE, np.float32)
        np.maximum.at(best, (prompts, ways[close]), cosines[prompts, rows[close]])
        return best


def _background_rows(own: OwnText) -> list[Row]:
    rows = [Row(prompt, 1.0, {}) for prompt in own.ordinary]
    for way, (alias, body) in enumerate(zip(own.aliases, own.sections, strict=True)):
        rows.append(Row(alias, _OWN_TEXT_WEIGHT, {way: 1.0}))
        rows += [Row(section, _OWN_TEXT_WEIGHT / len(body), {way: 1.0}) for section in body]
    return rows


class _Head:
    """Ridge regression from [vector, bag of stems] to every way at once, in closed form."""

    def __init__(self, rows: Sequence[Row], dimensions: int, ways: int) -> None:
        frequency: defaultdict[str, float] = defaultdict(float)
        for row in rows:
            for stem in row.passage.stems:
                frequency[stem] += row.weight
        commonest = sorted(frequency, key=lambda stem: (-frequency[stem], stem))[:_HEAD_STEMS]
        common = [stem for stem in commonest if frequency[stem] > 1]
        self._columns = {stem: at for at, stem in enumerate(common, dimensions)}
        width = dimensions + len(common)
        gram = np.zeros((width, width), np.float32)
        np.fill_diagonal(gram, _RIDGE)
        moments = np.zeros((ways, width), np.float32)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = rows[start : start + _ROWS_AT_ONCE]
            design = np.zeros((len(batch), width), np.float32)
            for inputs, row in zip(design, batch, strict=True):
                columns, value = self._bag(row.passage)
                inputs[:dimensions], inputs[columns] = row.passage.vector, value
                for way, target in row.targets.items():
                    moments[way] += row.weight * target * inputs
                inputs *= math.sqrt(row.weight)
            gram += design.T @ design
        self._weights: Vectors = np.linalg.solve(gram, moments.T).astype(np.float32, order="C")

    def _bag(self, passage: Passage) -> tuple[list[int], float]:
        columns = [self._columns[stem] for stem in passage.stems if stem in self._columns]
        return columns, max(len(passage.stems), 1) ** -0.5

    def predict(self, prompts: Sequence[Passage]) -> Vectors:
        predicted = vectors_of(prompts) @ self._weights[: len(prompts[0].vector)]
        for row, prompt in zip(predicted, prompts if self._columns else (), strict=False):
            columns, value = self._bag(prompt)
            row += value * self._weights[columns].sum(axis=0)
        return predicted
