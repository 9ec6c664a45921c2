"""Kernel ridge regression from a prompt to every way that has examples.

A linear head shares the embedding's few dimensions among all ways, and those with the most examples
take them. Cubing the cosine lets a handful of examples hold their own neighbourhood.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.passages import Passage, postings, vectors_of

_RIDGE = 0.7
_LINEAR_SHARE, _WORDS_SHARE = 0.5, 0.7  # of the kernel, beside the cubed cosine's 1
_STEPS = 16  # more change no ranking
# Time and memory grow with the square of this. More rows are dealt into parts, which then vote.
_ROWS_AT_ONCE = 4_608
_ROWS_IN_CACHE = 32
_NEIGHBOURS = 512  # fitted again with an amendment's rows, and one more for each of those

_Postings = Mapping[str, tuple[NDArray[np.intp], Vectors]]


@dataclass(frozen=True, slots=True)
class WeightedPassage:
    passage: Passage
    weight: float
    targets: Mapping[int, float]  # for every other way, the row is a negative


class KernelHead:
    def __init__(self, rows: Sequence[WeightedPassage], ways: Sequence[int]) -> None:
        """It predicts the targets of these `ways`, in their order."""
        self._ways = ways
        self._frequency = Counter(stem for row in rows for stem in row.passage.stems)
        self._vectors = vectors_of([row.passage for row in rows])
        self._rows = [
            WeightedPassage(Passage(vector, row.passage.stems), row.weight, row.targets)
            for row, vector in zip(rows, self._vectors, strict=True)
        ]
        bags = [self._bag(row.passage) for row in rows]
        self._postings = postings(bags)
        self._weights = _targets(rows, ways)
        parts = math.ceil(len(rows) / _ROWS_AT_ONCE)
        for part in (slice(first, None, parts) for first in range(parts)):
            kernel = _kernel(np.ascontiguousarray(self._vectors[part]), bags[part])
            kernel[np.diag_indices_from(kernel)] += [_RIDGE / r.weight / parts for r in rows[part]]
            self._weights[part] = _solve(kernel, self._weights[part]) / parts

    def first(self, count: int) -> tuple[list[WeightedPassage], Vectors]:
        """Those rows and their matrix, in the head's own memory."""
        return self._rows[:count], self._vectors[:count]

    def predict(self, prompts: Sequence[Passage]) -> Vectors:
        return self._likeness(prompts, self._vectors, self._postings) @ self._weights

    def _likeness(self, prompts: Sequence[Passage], vectors: Vectors, words: _Postings) -> Vectors:
        likeness = _by_meaning(vectors_of(prompts) @ vectors.T)
        for to_rows, prompt in zip(likeness, prompts, strict=True):
            for stem, value in self._bag(prompt).items():
                if stem in words:
                    rows, values = words[stem]
                    to_rows[rows] += value * values
        return likeness

    def _bag(self, passage: Passage) -> dict[str, float]:
        """Stems by rarity, scaled so that a bag's product with itself is the words' share."""
        rows = len(self._vectors)
        rarities = [math.log1p(rows / (1 + self._frequency[stem])) for stem in passage.stems]
        scale = math.sqrt(_WORDS_SHARE) / (math.hypot(*rarities) or 1)
        return {stem: rarity * scale for stem, rarity in zip(passage.stems, rarities, strict=True)}


class AmendedHead:
    """A head with some rows added and some dropped, which holds only the difference.

    A row bears mostly on those like it, so the weights of all others stay as they are.
    """

    def __init__(
        self,
        base: KernelHead,
        added: Sequence[WeightedPassage],
        dropped: Sequence[int],
        ways: Sequence[int],
    ) -> None:
        """It predicts these `ways`, which are numbered as the base's are, new ones after them."""
        self._base = base
        known = {way: column for column, way in enumerate(base._ways)}
        self._columns = np.array([known.get(way, -1) for way in ways], np.intp)
        changed = [row.passage for row in (*added, *(base._rows[at] for at in dropped))]
        predicted, closeness = [], np.zeros(len(base._rows), np.float32)
        for start in range(0, len(changed), _ROWS_IN_CACHE):
            batch = changed[start : start + _ROWS_IN_CACHE]
            likeness = base._likeness(batch, base._vectors, base._postings)
            predicted.append(self._chosen(likeness @ base._weights))
            closeness += np.square(np.square(likeness)).sum(axis=0)
        order = np.argsort(-closeness, kind="stable")
        near = order[~np.isin(order, dropped)][: _NEIGHBOURS + len(changed)]
        self._touched = np.array([*near, *dropped], np.intp)

        rows = [*added, *(base._rows[at] for at in self._touched)]
        vectors = vectors_of([row.passage for row in rows])
        bags = [base._bag(row.passage) for row in rows]
        free, kernel = len(rows) - len(dropped), _kernel(vectors, bags)
        kernel[np.diag_indices_from(kernel)] += [_RIDGE / row.weight for row in rows]
        lost = self._chosen(base._weights[list(dropped)])
        errors = kernel[:free, free:] @ lost
        errors[: len(added)] += _targets(added, ways) - np.concatenate(predicted)[: len(added)]
        self._weights = np.concatenate([_solve(kernel[:free, :free], errors), -lost])
        self._vectors, self._postings = vectors[: len(added)].copy(), postings(bags[: len(added)])

    def predict(self, prompts: Sequence[Passage]) -> Vectors:
        base = self._base
        to_base = base._likeness(prompts, base._vectors, base._postings)
        to_added = base._likeness(prompts, self._vectors, self._postings)
        change = np.concatenate([to_added, to_base[:, self._touched]], axis=1) @ self._weights
        return np.asarray(self._chosen(to_base @ base._weights) + change, np.float32)

    def _chosen(self, by_way: Vectors) -> Vectors:
        return np.asarray(by_way[:, self._columns] * (self._columns >= 0), np.float32)


def _targets(rows: Sequence[WeightedPassage], ways: Sequence[int]) -> Vectors:
    columns = {way: column for column, way in enumerate(ways)}
    found = np.zeros((len(rows), len(ways)), np.float32)
    for targets, row in zip(found, rows, strict=True):
        for way in row.targets.keys() & columns.keys():
            targets[columns[way]] = row.targets[way]
    return found


def _by_meaning(cosines: Vectors) -> Vectors:
    return cosines * (cosines * cosines + np.float32(_LINEAR_SHARE))


def _kernel(vectors: Vectors, bags: Sequence[Mapping[str, float]]) -> Vectors:
    kernel = vectors @ vectors.T
    for start in range(0, len(kernel), _ROWS_IN_CACHE):
        block = kernel[start : start + _ROWS_IN_CACHE]
        block[:] = _by_meaning(block)
    for rows, values in postings(bags).values():
        kernel[rows[:, None], rows] += values[:, None] * values
    return kernel


def _solve(matrix: Vectors, targets: Vectors) -> Vectors:
    """Conjugate gradients, for every column at once: several times quicker than factorising."""
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    error = (residual * residual).sum(axis=0)
    for _ in range(_STEPS):
        image = matrix @ direction
        step = error / ((direction * image).sum(axis=0) + 1e-12)
        solution += step * direction
        residual -= step * image
        before, error = error, (residual * residual).sum(axis=0)
        direction = residual + error / (before + 1e-12) * direction
    return solution
