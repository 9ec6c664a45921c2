"""Ridge regression, with what it would predict for rows that it had not seen."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from waysd.matching.embedding.embedder import Vectors

Rows = NDArray[np.intp]

_PENALTY = 3.0
_SMALL_MATRIX = 128


class Ridge:
    """Some fixed rows, and more that may or may not be labelled, in folds."""

    def __init__(
        self, fixed: Vectors, fixed_targets: Vectors, inputs: Vectors, folds: Sequence[Rows]
    ) -> None:
        self._width, self._folds = inputs.shape[1], folds
        # A small corpus leaves most columns empty.
        self._used = np.flatnonzero(fixed.any(axis=0) | inputs.any(axis=0))
        fixed, self._inputs = (part.take(self._used, axis=1) for part in (fixed, inputs))
        self._gram = fixed.T @ fixed + self._inputs.T @ self._inputs
        self._gram[np.diag_indices_from(self._gram)] += _PENALTY
        self._moments = fixed.T @ fixed_targets

    def solve(self, targets: Vectors, labelled: NDArray[np.bool_]) -> tuple[Vectors, Vectors]:
        """The weights, and each row's prediction without its fold.

        For any columns that `targets` has beyond theirs, the fixed rows' targets are 0.
        """
        inputs, unlabelled = self._inputs, self._inputs[~labelled]
        inverse = _inverse(self._gram - unlabelled.T @ unlabelled)
        moments = inputs.T @ (targets * labelled[:, None])
        moments[:, : self._moments.shape[1]] += self._moments
        weights = np.zeros((self._width, targets.shape[1]), np.float32)
        weights[self._used] = inverse @ moments
        predicted = inputs @ weights[self._used]
        for rows in self._folds:  # taking rows out has a closed form
            seen, own = labelled[rows], inputs[rows]
            leverage = own @ (own[seen] @ inverse).T
            kept = _inverse(np.eye(seen.sum(), dtype=np.float32) - leverage[seen])
            predicted[rows] -= leverage @ (kept @ (targets[rows] - predicted[rows])[seen])
        return weights, predicted


def _inverse(matrix: Vectors) -> Vectors:
    """Of a positive definite matrix, by halves. NumPy's own works in double, and is far slower."""
    if len(matrix) <= _SMALL_MATRIX:
        return np.asarray(np.linalg.inv(matrix), np.float32)
    half = len(matrix) // 2
    first, across = _inverse(matrix[:half, :half]), matrix[:half, half:]
    solved = first @ across
    second = _inverse(matrix[half:, half:] - across.T @ solved)
    corner = -solved @ second
    return np.block([[first - corner @ solved.T, corner], [corner.T, second]])
