"""Heads from labels, and the shift that each label would get if it were held back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waysd.learning.sheet import Sheet
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.heads import Heads, Reading, features, inputs_of, lineage
from waysd.matching.fused.kernel_head import WeightedPassage
from waysd.matching.logistic import fit_weighted, sigmoid
from waysd.record.labels import Labeller, Need

Rows = NDArray[np.intp]

_PENALTY = 3.0
_SMALL_MATRIX, _STRIPE = 64, 256
_OK_TARGET = 0.5
# What a head that is sure of a correction is worth. A file's whole rows need no such help.
_PULL_LOGITS = {Labeller.USER: 8.0, Labeller.JUDGE: 6.0}
# A way's blend has half its say at this many labels. A judge's are on pairs in doubt, and say more.
# People report mistakes, so theirs would tell the blend that the matcher is always wrong.
_HALF_COVERAGE, _LABEL_WORTH = 20, {Labeller.FILE: 1.0, Labeller.JUDGE: 4.0}
# Beside a wrong fire's 1. A file's `must` is rarer, and means more, than a judge's yes.
_MUST_WEIGHTS = {Labeller.FILE: 3.0, Labeller.JUDGE: 1.5}
# A judge sees few pairs, and those not at random. The rest keep the blend near the matcher.
_UNLABELLED_WEIGHT = 0.1
_BLEND_PENALTY = 0.3
_BLEND_FOLDS = 4
# Most pairs are plainly unrelated, and about this many stand for them all.
_EASY_LOGIT, _EASY_HEAD, _EASY_KEPT = -4.5, 0.03, 15_000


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
        root = _inverse_root(self._gram - unlabelled.T @ unlabelled)
        moments = inputs.T @ (targets * labelled[:, None])
        moments[:, : self._moments.shape[1]] += self._moments
        weights = np.zeros((self._width, targets.shape[1]), np.float32)
        weights[self._used] = root @ (root.T @ moments)
        predicted = inputs @ weights[self._used]
        for rows in self._folds:  # taking rows out has a closed form
            if not (seen := labelled[rows]).any():
                continue
            own = _times_triangle(inputs[rows], root)
            leverage = (own @ own.T)[:, seen]
            kept = _inverse_root(np.eye(seen.sum(), dtype=np.float32) - leverage[seen])
            errors = (targets[rows] - predicted[rows])[seen]
            predicted[rows] -= leverage @ (kept @ (kept.T @ errors))
        return weights, predicted


def _inverse_root(matrix: Vectors) -> Vectors:
    """The upper triangle R for which R @ R.T is the inverse of a positive definite matrix.

    By halves, as NumPy's own routines work in double, and are far slower. The inverse itself,
    taken by halves in single precision, is far off once there are thousands of prompts.
    """
    if len(matrix) <= _SMALL_MATRIX:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrix)).T, np.float32)
    half, root = len(matrix) // 2, np.zeros_like(matrix)
    root[:half, :half] = first = _inverse_root(matrix[:half, :half])
    across = first.T @ matrix[:half, half:]
    root[half:, half:] = second = _inverse_root(matrix[half:, half:] - across.T @ across)
    root[:half, half:] = -(first @ across) @ second
    return root


def _times_triangle(rows: Vectors, upper: Vectors) -> Vectors:
    """In stripes, which pass over most of the zeros."""
    ends = range(_STRIPE, len(upper) + _STRIPE, _STRIPE)
    return np.hstack([rows[:, :end] @ upper[:end, end - _STRIPE : end] for end in ends])


@dataclass(frozen=True)
class Trained:
    heads: Heads
    held_back: Vectors  # each pair's shift at full strength, learnt without its fold


def background(rows: Sequence[WeightedPassage], columns: Rows) -> tuple[Vectors, Vectors]:
    """The ways' own text and examples. `columns` are our ways' places in the rows' targets."""
    ours = {int(at): column for column, at in enumerate(columns)}
    targets = np.zeros((len(rows), len(columns)), np.float32)
    for target, row in zip(targets, rows, strict=True):
        for at in (at for at in row.targets if at in ours):
            target[ours[at]] = row.targets[at]
    scale = np.sqrt(np.array([[row.weight] for row in rows], np.float32))
    inputs = inputs_of([row.passage for row in rows], len(rows[0].passage.vector))
    return inputs * scale, targets * scale


class Trainer:
    """For one root's ways and one list of prompts, whatever their labels."""

    def __init__(
        self,
        model: str,
        ways: Sequence[str],
        reading: Reading,
        folds: Sequence[Rows],
        keyword_worth: float,
        background: tuple[Vectors, Vectors],
    ) -> None:
        self._model, self._ways, self._reading, self._folds = model, tuple(ways), reading, folds
        self._logits = reading.logits + np.float32(keyword_worth) * reading.keyword
        self._chances = sigmoid(self._logits)
        self._ridge = Ridge(*background, reading.inputs, folds)

    def train(self, sheet: Sheet) -> Trained:
        must, ok, known = sheet.says(Need.MUST), sheet.says(Need.OK), sheet.known
        # A fire on which nobody has spoken is neither right nor wrong.
        relevance = must + _OK_TARGET * (ok | (~known & (self._logits > 0)))
        gain = sheet.by_source(_PULL_LOGITS)
        corrected = np.flatnonzero(gain.any(axis=0))
        errors = (gain * (must - self._chances))[:, corrected]
        targets = np.hstack([relevance, errors]).astype(np.float32)
        weights, unseen = self._ridge.solve(targets, sheet.labelled)
        count = len(self._ways)
        pull, unseen_pull = (np.zeros_like(part[:, :count]) for part in (weights, unseen))
        pull[:, corrected], unseen_pull[:, corrected] = weights[:, count:], unseen[:, count:]

        counted = np.stack([must, ok, sheet.by_source(_LABEL_WORTH)]).astype(np.float32)
        totals, above = counted.sum(axis=1), lineage(self._ways)
        parts = []
        for rows in self._folds:
            musts, oks, labels = totals - counted[:, rows].sum(axis=1)
            terms = features(
                self._reading.of_prompts(rows), unseen[rows, :count], musts, oks, above
            )
            parts.append(terms * _coverage(labels)[:, None])
        terms = np.concatenate(parts)[np.argsort(np.concatenate(self._folds))]
        blend, blended = self._blend(terms, sheet, unseen[:, :count], unseen_pull)

        musts, oks, labels = totals
        per_way = musts, oks, _coverage(labels), np.ones(count, np.float32)
        heads = Heads(self._model, self._ways, weights[:, :count], pull, blend, *per_way)
        return Trained(heads, np.where(self._reading.settled, 0, blended + unseen_pull))

    def _blend(
        self, terms: Vectors, sheet: Sheet, head: Vectors, pull: Vectors
    ) -> tuple[Vectors, Vectors]:
        """A logistic regression on top of the matcher's logit, and its shifts on unseen folds."""
        reading, must = self._reading, sheet.says(Need.MUST)
        weight = np.where(sheet.known, 0, _UNLABELLED_WEIGHT) * sheet.labelled[:, None]
        for source, must_weight in _MUST_WEIGHTS.items():
            weight += (sheet.rank == source.rank) * (must_weight * must + sheet.says(Need.NO))
        easy = ~must & (self._logits < _EASY_LOGIT) & (head < _EASY_HEAD)
        share = min(_EASY_KEPT / easy.size, 1)
        sampled = np.random.default_rng(0).random(easy.shape) < share
        weight *= np.where(easy, sampled / share, 1) * (reading.eligible & ~reading.settled)
        pairs = np.nonzero(weight)
        target = np.where(sheet.known, must, self._chances)
        data = [
            part[pairs].astype(np.float64) for part in (terms, target, weight, self._logits + pull)
        ]

        blend = fit_weighted(*data, penalty=_BLEND_PENALTY)
        shifts = np.zeros_like(self._reading.logits)
        for start in range(min(_BLEND_FOLDS, len(self._folds))):
            rows = np.concatenate(self._folds[start::_BLEND_FOLDS])
            others = ~np.isin(pairs[0], rows)
            found = fit_weighted(*(d[others] for d in data), penalty=_BLEND_PENALTY, start=blend)
            shifts[rows] = terms[rows] @ found.astype(np.float32)
        return blend.astype(np.float32), shifts


def _coverage(labels: Vectors) -> Vectors:
    return np.asarray(labels / (labels + _HALF_COVERAGE), np.float32)
