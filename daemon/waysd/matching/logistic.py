"""Logistic regression, small enough to fit at index build."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def sigmoid(logits: ArrayLike) -> Floats:
    return np.asarray(0.5 * (1 + np.tanh(np.asarray(logits, np.float64) / 2)))


def fit(features: Floats, labels: Floats, *, penalty: float) -> Floats:
    """Newton's method. Returns one weight for each column, then the unpenalised intercept."""
    design = np.column_stack([features, np.ones(len(features))])
    ridge = np.diag([penalty] * features.shape[1] + [1e-9])
    weights = np.zeros(design.shape[1])
    for _ in range(100):
        predicted = sigmoid(design @ weights)
        gradient = design.T @ (predicted - labels) + ridge @ weights
        curvature = (design.T * (predicted * (1 - predicted))) @ design + ridge
        step = np.linalg.solve(curvature, gradient)
        weights -= step
        if np.abs(step).max() < 1e-7:
            break
    return weights


def fit_weighted(
    features: Floats,
    targets: Floats,
    weights: Floats,
    offsets: Floats,
    *,
    penalty: float,
    start: Floats | None = None,
) -> Floats:
    """One weight for each column, to be added to the logits in `offsets`. No intercept."""

    def loss(beta: Floats) -> float:
        logits = features @ beta + offsets
        missed = np.logaddexp(0, logits) - targets * logits
        return float(weights @ missed + penalty * beta @ beta / 2)

    beta = np.zeros(features.shape[1]) if start is None else start.copy()
    before = loss(beta)
    for _ in range(50):
        predicted = sigmoid(features @ beta + offsets)
        gradient = features.T @ (weights * (predicted - targets)) + penalty * beta
        curvature = (features.T * (weights * predicted * (1 - predicted))) @ features
        step = np.linalg.solve(curvature + penalty * np.eye(len(beta)), gradient)
        while (after := loss(beta - step)) > before + 1e-9:  # far from the optimum, it overshoots
            step /= 2
        beta -= step
        if before - after < 1e-4 * (1 + after):
            break
        before = after
    return beta
