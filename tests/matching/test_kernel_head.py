"""The examples' head, on made-up vectors."""

import numpy as np
import pytest

from waysd.matching.fused import kernel_head
from waysd.matching.fused.kernel_head import KernelHead, WeightedPassage
from waysd.matching.fused.passages import Passage, unit

COMMON, RARE = 0, 2


@pytest.mark.parametrize("rows_at_once", [1000, 100], ids=["whole", "in parts"])
def test_a_rare_way_leads_on_its_own_ground(monkeypatch, rows_at_once):
    monkeypatch.setattr(kernel_head, "_ROWS_AT_ONCE", rows_at_once)
    chance = np.random.default_rng(0)
    topics = chance.normal(size=(4, 64))

    def near(topic, count):
        vectors = unit(topics[topic] + topics[3] + chance.normal(size=(count, 64)))
        return [Passage(vector, ()) for vector in vectors]

    rows = [WeightedPassage(passage, 1.0, {COMMON: 1.0}) for passage in near(COMMON, 200)]
    rows += [WeightedPassage(passage, 1.0, {}) for passage in near(1, 60)]
    rows += [WeightedPassage(passage, 1.0, {RARE: 1.0}) for passage in near(RARE, 12)]
    head = KernelHead(rows, [COMMON, RARE])
    predicted = [head.predict(near(topic, 20)).mean(axis=0) for topic in (COMMON, RARE, 1)]
    np.testing.assert_allclose(predicted, [[1, 0], [0, 1], [0, 0]], atol=0.35)


def test_words_tell_apart_what_meaning_cannot():
    vector = unit(np.ones(8))
    rows = [
        WeightedPassage(Passage(vector, (stem,)), 1.0, {way: 1.0}) for way, stem in enumerate("ab")
    ]
    predicted = KernelHead(rows, [0, 1]).predict([Passage(vector, (stem,)) for stem in "ba"])
    assert predicted.argmax(axis=1).tolist() == [1, 0]
