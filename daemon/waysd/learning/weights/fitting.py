"""Fit the fused matcher's weights: a logistic loss on pairs, plus a ranking loss on contests."""

import math
from collections.abc import Collection

import numpy as np

from waysd.engine.settings import Settings
from waysd.learning.weights.training_set import TrainingSet
from waysd.matching.fused.weights import Weights
from waysd.matching.logistic import Floats, sigmoid

_RANKING_WEIGHT = 22
_PENALTY = 3.0
_FLOOR = Settings().keyword_floor_probability
# A keyword already lowers the bar to the floor. Were it a signal too, it would count twice.
_KEYWORD_WORTH = math.log((1 - _FLOOR) / _FLOOR)


def fit(
    pairs: TrainingSet, *, without_source: str | None = None, without_ways: Collection[int] = ()
) -> Weights:
    """`without_ways` are positions in the list of ways that the set was built from."""
    held_out = pairs.sources.index(without_source) if without_source in pairs.sources else -1
    kept = (pairs.source != held_out) & ~np.isin(pairs.way, list(without_ways))
    scale = 1 / (pairs.signals[kept].std(axis=0, dtype=np.float64) + 1e-6)
    design = np.column_stack([pairs.signals[kept] * scale, np.ones(kept.sum())])
    relevant, weight = pairs.relevant[kept], pairs.weight[kept]
    offset = _KEYWORD_WORTH * pairs.keyword[kept]
    contests = pairs.contests[~np.isin(pairs.contest_way, list(without_ways))]
    leads = np.pad((contests - contests[:, :1]) * scale, ((0, 0), (0, 0), (0, 1)))
    flat_leads = leads.reshape(-1, design.shape[1])
    penalty = np.array([_PENALTY] * len(scale) + [0.0])

    def loss(beta: Floats) -> float:
        logits = design @ beta + offset
        ranking = np.logaddexp.reduce(leads @ beta, axis=1).sum()
        pointwise = weight @ (np.logaddexp(0, logits) - relevant * logits)
        return float(pointwise + _RANKING_WEIGHT * ranking + penalty @ beta**2 / 2)

    def newton_step(beta: Floats) -> Floats:
        p, scores = sigmoid(design @ beta + offset), leads @ beta
        shares = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        expected = (shares[..., None] * leads).sum(axis=1)
        gradient = design.T @ (weight * (p - relevant)) + _RANKING_WEIGHT * expected.sum(axis=0)
        curvature = (design.T * (weight * p * (1 - p))) @ design + np.diag(penalty)
        spread = (flat_leads.T * shares.ravel()) @ flat_leads - expected.T @ expected
        step = np.linalg.solve(curvature + _RANKING_WEIGHT * spread, gradient + penalty * beta)
        return np.asarray(step, np.float64)

    beta = np.array([0.0] * len(scale) + [-4.0])
    for _ in range(50):
        step, before = newton_step(beta), loss(beta)
        while (after := loss(beta - step)) > before + 1e-6:
            step /= 2
        beta -= step
        if before - after < 0.1:
            break
    return Weights(tuple((beta[:-1] * scale).tolist()), float(beta[-1]))
