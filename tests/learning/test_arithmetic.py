import numpy as np

from waysd.engine.patterns import Pattern, Sieve
from waysd.learning.training import Ridge


def test_a_held_back_prediction_is_that_of_a_regression_without_the_fold():
    chance = np.random.default_rng(0)
    inputs, targets = (chance.normal(size=(400, n)).astype(np.float32) / 10 for n in (300, 2))
    fixed, folds = np.arange(400) >= 300, np.split(np.arange(300), 2)
    labelled = chance.random(300) < 0.9
    ridge = Ridge(inputs[fixed], targets[fixed], inputs[:300], folds)
    _, predicted = ridge.solve(targets[:300], labelled)
    for rows in folds:
        seen = np.append(labelled, [True] * 100) & ~np.isin(np.arange(400), rows)
        gram = inputs[seen].T @ inputs[seen] + 3 * np.eye(300)
        weights = np.linalg.solve(gram, inputs[seen].T @ targets[seen])
        assert np.allclose(predicted[rows], inputs[rows] @ weights, atol=1e-4)


def test_thousands_of_like_prompts_do_not_spoil_the_solution():
    """Real vectors crowd into a few directions, where single precision is easily lost."""
    chance = np.random.default_rng(0)
    inputs = chance.normal(size=(5000, 8)) @ chance.normal(size=(8, 400)) / 20
    inputs = (inputs + chance.normal(size=inputs.shape) / 200).astype(np.float32)
    targets, rows = chance.normal(size=(5000, 2)).astype(np.float32), np.arange(400)
    ridge = Ridge(inputs[:0], targets[:0], inputs, [rows])
    _, predicted = ridge.solve(targets, np.ones(5000, bool))
    seen = inputs[400:].astype(np.float64)
    weights = np.linalg.solve(seen.T @ seen + 3 * np.eye(400), seen.T @ targets[400:])
    assert np.allclose(predicted[rows], inputs[rows] @ weights, atol=1e-4)


def test_a_sieve_passes_just_the_patterns_that_match():
    sieve = Sieve([Pattern(source) for source in (r"\bcommit", "^migrat|schema", r"caf\w")])
    assert sieve.worth_searching("Commit the café".encode()) == {0, 2}
    assert sieve.worth_searching(b"do not migrate") == set()
