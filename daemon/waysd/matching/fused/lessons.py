"""The signals that come from examples. All are zero for a way that has none."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from waysd.engine.way import Way, ancestors
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.kernel_head import AmendedHead, KernelHead, WeightedPassage
from waysd.matching.fused.own_text import OwnText
from waysd.matching.fused.passages import (
    Passage,
    prompt_passage,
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


class Source(Protocol):
    def signals(self, prompts: Sequence[Passage]) -> dict[str, Vectors]:
        """Each is a matrix of prompts by ways, or a row that holds for every prompt."""


class Examples:
    """What each way's examples say of a prompt, whatever the other ways are."""

    def __init__(self, own: OwnText, ways: Sequence[Way], vectors: Mapping[str, Vectors]) -> None:
        dimensions = len(own.aliases[0].vector)
        labels: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for column, way in enumerate(ways):
            for example in way.examples:
                labels[example.prompt][column] = example.relevant

        self.rows: list[WeightedPassage] = []
        self.places: dict[str, int] = {}  # of each prompt, in `rows`
        pairs: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
        self.count = np.zeros(len(ways), np.float32)
        centres = np.zeros((len(ways), dimensions), np.float32)
        for prompt, verdicts in labels.items():
            if not (passage := prompt_passage(prompt, vectors)):
                continue
            self.places[prompt] = len(self.rows)
            for column, relevant in verdicts.items():
                pairs[relevant].append((len(self.rows), column))
            row = example_row(passage, [way for way, relevant in verdicts.items() if relevant])
            for column, share in row.targets.items():
                self.count[column] += share
                centres[column] += share * passage.vector
            self.rows.append(row)

        known = [row.passage.vector for row in self.rows]
        self._vectors = np.array(known, np.float32).reshape(-1, dimensions)
        self.pairs = {kind: np.array(it, np.intp).reshape(-1, 2) for kind, it in pairs.items()}
        self._centres = unit(centres)

    def share_memory(self, head: KernelHead) -> None:
        """With a head whose rows begin with these."""
        self.rows, self._vectors = head.first(len(self.rows))

    def signals(self, prompts: Sequence[Passage]) -> dict[str, Vectors]:
        vectors = vectors_of(prompts)
        cosines = vectors @ self._vectors.T
        return {
            "centre": vectors @ self._centres.T,
            "for": self._nearest(cosines, relevant=True),
            "against": self._nearest(cosines, relevant=False),
        }

    def _nearest(self, cosines: Vectors, *, relevant: bool) -> Vectors:
        rows, ways = self.pairs[relevant].T
        prompts, close = np.nonzero((cosines > _TWIN_COSINE)[:, rows])
        best = np.full((len(cosines), len(self.count)), _TWIN_COSINE, np.float32)
        np.maximum.at(best, (prompts, ways[close]), cosines[prompts, rows[close]])
        return best


class Lessons:
    def __init__(
        self,
        ways: Sequence[Way],
        examples: Source,
        count: Vectors,
        head: KernelHead | AmendedHead | None,
        ordinary: Vectors,
    ) -> None:
        """`head` predicts the ways that have a `count` of relevant examples."""
        self._examples, self.head, self.ordinary = examples, head, ordinary
        self._few, self._many = count / (count + _FEW), count / (count + _MANY)
        self._taught = np.flatnonzero(count)
        self._relatives = _relatives(ways)

    def signals(self, prompts: Sequence[Passage], own: Mapping[str, Vectors]) -> dict[str, Vectors]:
        """Each is a matrix of prompts by ways, or a row that holds for every prompt."""
        head, family = np.zeros((2, len(prompts), len(self._few)), np.float32)
        if self.head:
            head[:, self._taught] = self.head.predict(prompts)
        ways, relatives = self._relatives.T
        np.maximum.at(family.T, ways, (self._few * head).T[relatives])
        # A way that may not fire is still a rival, or its prompts would go to the next best.
        leader = head.max(axis=1, keepdims=True, initial=_WEAKEST_RIVAL)
        nearest = np.sort(vectors_of(prompts) @ self.ordinary.T)[:, -_NEAREST_ORDINARY:]
        ordinary = nearest.mean(axis=1, keepdims=True)
        examples = self._examples.signals(prompts)
        against = examples["against"]
        twin = examples["for"] - against
        return {
            "head": self._few * head,
            "head_margin": self._many * (head - leader),
            # A parent and its child are each other's negatives, and so divide their prompts.
            "head_family": self._many * family,
            "ordinariness": self._few * ordinary,
            # As examples accumulate, their centre takes over from the way's own text.
            "examples": self._many,
            "examples_centre": self._many * examples["centre"],
            "superseded_meaning": self._many * own["meaning"],
            "superseded_words": self._many * own["words"],
            # These two let a single example settle its own prompt and any near twin.
            "relevant_twin": np.maximum(twin, 0),
            "irrelevant_twin": np.maximum(-twin, 0),
            "veto": (twin < 0) * np.maximum(against - _VETO_COSINE, 0) / (1 - _VETO_COSINE),
        }


def example_row(passage: Passage, named: Sequence[int]) -> WeightedPassage:
    share = max(len(named), 1) ** -0.5  # an example of many ways says less about each
    return WeightedPassage(passage, 1.0, dict.fromkeys(named, share))


def text_rows(
    own: OwnText, numbers: Mapping[int, int], *, joined: bool = False
) -> list[WeightedPassage]:
    """For the ways at these places in `own`, with the targets that `numbers` gives them.

    `joined` makes two rows of each: one for each section would cost the head more than it teaches.
    """
    rows = []
    for at, way in numbers.items():
        body = [_joined(own.sections[at])] if joined else own.sections[at]
        rows.append(WeightedPassage(own.aliases[at], _OWN_TEXT_WEIGHT, {way: 1.0}))
        rows += [WeightedPassage(part, _OWN_TEXT_WEIGHT / len(body), {way: 1.0}) for part in body]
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
