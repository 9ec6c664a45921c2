"""The signals that come from examples. All are zero for a way that has none."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from waysd.engine.way import Way, ancestors
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.kernel_head import KernelHead, WeightedPassage
from waysd.matching.fused.own_text import OwnText
from waysd.matching.fused.passages import (
    Passage,
    off_topic_prompts,
    prompt_passage,
    prompt_passages,
    unit,
    vectors_of,
)

_OWN_TEXT_WEIGHT = 2.0  # of an alias, and of a whole body, beside an example's 1
_WEAKEST_RIVAL = 0.1  # stands in for the rivals that a small corpus lacks
# With this many relevant examples, the signals that depend on their number have half their say.
_FEW, _MANY = 4, 20
_TWIN_COSINE = 0.7
_VETO_COSINE = 0.9
_NEAREST_ORDINARY = 5


class Lessons:
    def __init__(self, own: OwnText, ways: Sequence[Way], vectors: Mapping[str, Vectors]) -> None:
        self._ordinary = np.stack([prompt.vector for prompt in own.ordinary])
        dimensions = self._ordinary.shape[1]
        labels: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for column, way in enumerate(ways):
            for example in way.examples:
                labels[example.prompt][column] = example.relevant

        rows: list[WeightedPassage] = []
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
            rows.append(WeightedPassage(passage, 1.0, dict.fromkeys(named, share)))

        self._examples = np.array([r.passage.vector for r in rows], np.float32).reshape(
            -1, dimensions
        )
        self._pairs = {
            kind: np.array(found, np.intp).reshape(-1, 2) for kind, found in pairs.items()
        }
        self._few, self._many = count / (count + _FEW), count / (count + _MANY)
        self._centres = unit(centres)
        self._relatives = _relatives(ways)
        rows += [WeightedPassage(prompt, 1.0, {}) for prompt in own.ordinary]
        self.rows = rows + _own_text_rows(own, own.sections)
        self._taught = np.flatnonzero(count).tolist()
        self._head: KernelHead | None = None
        if self._taught:
            rows += [
                WeightedPassage(stray, 1.0, {})
                for stray in prompt_passages(off_topic_prompts(), vectors)
            ]
            # A row for each section would cost the head more than it teaches.
            rows += _own_text_rows(own, [[_joined(body)] for body in own.sections])
            self._head = KernelHead(rows, self._taught)

    def signals(
        self, prompts: Sequence[Passage], own: Mapping[str, Vectors], eligible: NDArray[np.bool_]
    ) -> dict[str, Vectors]:
        """Each is a matrix of prompts by ways, or a row that holds for every prompt."""
        vectors = vectors_of(prompts)
        head, family = np.zeros((2, len(prompts), len(eligible)), np.float32)
        if self._head:
            head[:, self._taught] = self._head.predict(prompts)
        ways, relatives = self._relatives.T
        np.maximum.at(family.T, ways, (self._few * head).T[relatives])
        leader = head.max(axis=1, keepdims=True, where=eligible, initial=_WEAKEST_RIVAL)
        nearest = np.sort(vectors @ self._ordinary.T)[:, -_NEAREST_ORDINARY:]
        ordinary = nearest.mean(axis=1, keepdims=True)
        cosines = vectors @ self._examples.T
        against = self._nearest(cosines, relevant=False)
        twin = self._nearest(cosines, relevant=True) - against
        return {
            "head": self._few * head,
            "head_margin": self._many * (head - leader),
            # A parent and its child are each other's negatives, and so divide their prompts.
            "head_family": self._many * family,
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


def _own_text_rows(own: OwnText, bodies: Sequence[Sequence[Passage]]) -> list[WeightedPassage]:
    rows = []
    for way, (alias, body) in enumerate(zip(own.aliases, bodies, strict=True)):
        rows.append(WeightedPassage(alias, _OWN_TEXT_WEIGHT, {way: 1.0}))
        rows += [
            WeightedPassage(section, _OWN_TEXT_WEIGHT / len(body), {way: 1.0}) for section in body
        ]
    return rows


def _joined(sections: Sequence[Passage]) -> Passage:
    stems = sorted({stem for section in sections for stem in section.stems})
    return Passage(unit(vectors_of(sections).sum(axis=0)), tuple(stems))


def _relatives(ways: Sequence[Way]) -> NDArray[np.intp]:
    """The columns of each way and each of its ancestors, in both orders."""
    columns = {way.id: column for column, way in enumerate(ways)}
    pairs = [
        (at, columns[a]) for way, at in columns.items() for a in ancestors(way) if a in columns
    ]
    return np.array(pairs + [pair[::-1] for pair in pairs], np.intp).reshape(-1, 2)
