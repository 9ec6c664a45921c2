"""How much a prompt reads like general knowledge, small talk or a question of syntax.

Such prompts borrow the ways' words ("patch", "release", a language's name), and so pass every
signal that counts words.
"""

import copy
from collections.abc import Sequence

import numpy as np

from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.kernel_head import WeightedPassage
from waysd.matching.fused.passages import Passage, vectors_of

_RIDGE = 3.0
_MEANING_EXCUSES = 0.5  # a prompt is less off topic for a way whose meaning it shares


class OffTopic:
    """Ridge regression. The ways' own text and examples are on topic, whatever their subject."""

    def __init__(self, strays: Sequence[Passage], on_topic: Sequence[WeightedPassage]) -> None:
        size = len(on_topic[0].passage.vector)
        self._gram = _gram([*(WeightedPassage(it, 1.0, {}) for it in strays), *on_topic], size)
        self._gram += _RIDGE * np.eye(size, dtype=np.float32)
        self._strays = sum((stray.vector for stray in strays), np.zeros(size, np.float32))
        self._direction = np.linalg.solve(self._gram, self._strays)

    def amended(
        self, added: Sequence[WeightedPassage], dropped: Sequence[WeightedPassage]
    ) -> "OffTopic":
        other, size = copy.copy(self), len(self._gram)
        gram = self._gram + _gram(added, size) - _gram(dropped, size)
        other._direction = np.linalg.solve(gram, self._strays)
        return other

    def signal(self, prompts: Sequence[Passage], meaning: Vectors) -> Vectors:
        """Prompts by ways."""
        excess = (vectors_of(prompts) @ self._direction)[:, None] - _MEANING_EXCUSES * meaning
        return np.asarray(np.maximum(excess, 0), np.float32)


def _gram(rows: Sequence[WeightedPassage], size: int) -> Vectors:
    scaled = [row.passage.vector * row.weight**0.5 for row in rows]
    design = np.array(scaled, np.float32).reshape(-1, size)
    return design.T @ design
