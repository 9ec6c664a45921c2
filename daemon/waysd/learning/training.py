"""Heads from labels, and the shift that each label would get if it were held back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waysd.embedding.embedder import Vectors
from waysd.learning.labels import Need, Source
from waysd.learning.sheet import Sheet
from waysd.matching.fused.heads import Heads, Reading, features, inputs_of, lineage
from waysd.matching.fused.lessons import Row
from waysd.matching.logistic import Floats, fit_weighted, sigmoid

Rows = NDArray[np.intp]

_RIDGE = 3.0
_OK_TARGET = 0.5
_PULL_LOGITS = 8.0  # what a head that is sure of a correction is worth
_HALF_COVERAGE = 20  # labels of a way
# Beside a wrong fire's 1. A file's `must` is rarer, and means more, than a judge's yes.
_MUST_WEIGHTS = {Source.FILE: 3.0, Source.JUDGE: 1.5}
# A judge sees few pairs, and those not at random. The rest keep the blend near the matcher.
_UNLABELLED_WEIGHT = 0.3
_BLEND_PENALTY = 0.3
_BLEND_FOLDS = 4
_EASY_LOGIT, _EASY_HEAD, _EASY_KEPT = -4.5, 0.03, 0.1


@dataclass(frozen=True)
class Trained:
    heads: Heads
    held_back: Vectors  # each pair's shift at full strength, learnt without its fold


class Trainer:
    """For one root's ways and one list of prompts, whatever their labels."""

    def __init__(
        self,
        model: str,
        ways: Sequence[str],
        reading: Reading,
        folds: Sequence[Rows],
        keyword_worth: float,
    ) -> None:
        self._model, self._ways, self._reading, self._folds = model, tuple(ways), reading, folds
        self._logits = reading.logits + np.float32(keyword_worth) * reading.keyword
        width = reading.inputs.shape[1]
        self._gram = _RIDGE * np.eye(width, dtype=np.float32)
        self._moments = np.zeros((width, len(ways)), np.float32)

    def add_background(self, rows: Sequence[Row], columns: Rows) -> None:
        """The ways' own text and examples. `columns` are our ways' places in the rows' targets."""
        ours = {int(at): column for column, at in enumerate(columns)}
        targets = np.zeros((len(rows), len(columns)), np.float32)
        for target, row in zip(targets, rows, strict=True):
            for at in row.targets.keys() & ours.keys():
                target[ours[at]] = row.targets[at]
        root = np.sqrt(np.array([[row.weight] for row in rows], np.float32))
        design = inputs_of([row.passage for row in rows], len(rows[0].passage.vector)) * root
        self._gram += design.T @ design
        self._moments += design.T @ (targets * root)

    def train(self, sheet: Sheet) -> Trained:
        must, ok, known = sheet.says(Need.MUST), sheet.says(Need.OK), sheet.known
        by_user = sheet.rank == Source.USER.rank
        # A fire on which nobody has spoken is neither right nor wrong.
        relevance = must + _OK_TARGET * (ok | (~known & (self._logits > 0)))
        corrected = np.flatnonzero(by_user.any(axis=0))
        errors = (_PULL_LOGITS * by_user * (must - sigmoid(self._logits)))[:, corrected]
        weights, unseen = self._ridge(np.hstack([relevance, errors]), sheet.labelled)
        count = len(self._ways)
        pull, unseen_pull = np.zeros_like(self._moments), np.zeros_like(self._reading.logits)
        pull[:, corrected], unseen_pull[:, corrected] = weights[:, count:], unseen[:, count:]

        # People report mistakes, so their labels would tell the blend that all is wrong.
        counted = np.stack([must, ok, known & ~by_user]).astype(np.float32)
        totals, above = counted.sum(axis=1), lineage(self._ways)
        parts = []
        for rows in self._folds:
            musts, oks, labels = totals - counted[:, rows].sum(axis=1)
            terms = features(
                self._reading.of_prompts(rows), unseen[rows, :count], musts, oks, above
            )
            parts.append(terms * _coverage(labels)[:, None])
        terms = np.concatenate(parts)[np.argsort(np.concatenate(self._folds))]
        blend, blended = self._blend(terms, sheet, unseen[:, :count])

        musts, oks, labels = totals
        per_way = musts, oks, _coverage(labels), np.ones(count, np.float32)
        heads = Heads(self._model, self._ways, weights[:, :count], pull, blend, *per_way)
        return Trained(heads, np.where(self._reading.settled, 0, blended + unseen_pull))

    def _ridge(self, targets: Floats, labelled: NDArray[np.bool_]) -> tuple[Vectors, Vectors]:
        """The weights, and what they would predict for each fold had they never seen it."""
        inputs, wanted = self._reading.inputs, targets.astype(np.float32)
        design = inputs[labelled]
        gram = self._gram + design.T @ design
        used = np.flatnonzero(gram.diagonal() > _RIDGE)  # a small corpus leaves most slots empty
        inverse = np.zeros_like(gram)
        inverse[np.ix_(used, used)] = np.linalg.inv(gram[np.ix_(used, used)])
        moments = design.T @ wanted[labelled]
        moments[:, : len(self._ways)] += self._moments
        weights = inverse @ moments
        predicted = inputs @ weights
        for rows in self._folds:  # taking rows out of a ridge regression has a closed form
            seen = labelled[rows]
            leverage = inputs[rows] @ (inverse @ inputs[rows[seen]].T)
            residual = (wanted[rows] - predicted[rows])[seen]
            predicted[rows] -= leverage @ np.linalg.solve(
                np.eye(seen.sum()) - leverage[seen], residual
            )
        return weights, predicted

    def _blend(self, terms: Vectors, sheet: Sheet, head: Vectors) -> tuple[Vectors, Vectors]:
        """A logistic regression on top of the matcher's logit, and its shifts on unseen folds."""
        reading, must = self._reading, sheet.says(Need.MUST)
        weight = np.where(sheet.known, 0, _UNLABELLED_WEIGHT) * sheet.labelled[:, None]
        for source, must_weight in _MUST_WEIGHTS.items():
            weight += (sheet.rank == source.rank) * (must_weight * must + sheet.says(Need.NO))
        easy = ~must & (self._logits < _EASY_LOGIT) & (head < _EASY_HEAD)
        sampled = np.random.default_rng(0).random(easy.shape) < _EASY_KEPT
        weight *= np.where(easy, sampled / _EASY_KEPT, 1) * (reading.eligible & ~reading.settled)
        pairs = np.nonzero(weight)
        target = np.where(sheet.known, must, sigmoid(self._logits))
        data = [part[pairs].astype(np.float64) for part in (terms, target, weight, self._logits)]

        def fitted(kept: NDArray[np.bool_]) -> Vectors:
            found = fit_weighted(*(part[kept] for part in data), penalty=_BLEND_PENALTY)
            return found.astype(np.float32)

        shifts = np.zeros_like(self._reading.logits)
        for start in range(min(_BLEND_FOLDS, len(self._folds))):
            rows = np.concatenate(self._folds[start::_BLEND_FOLDS])
            shifts[rows] = terms[rows] @ fitted(~np.isin(pairs[0], rows))
        return fitted(np.ones(len(pairs[0]), bool)), shifts


def _coverage(labels: Vectors) -> Vectors:
    return np.asarray(labels / (labels + _HALF_COVERAGE), np.float32)
