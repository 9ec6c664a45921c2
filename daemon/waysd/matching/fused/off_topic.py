"""How much a prompt reads like general knowledge, small talk or a question of syntax.

Such prompts borrow the ways' words ("patch", "release", a language's name), and so pass every
signal that counts words.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from waysd.engine.way import Way
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.own_text import OwnText
from waysd.matching.fused.passages import Passage, off_topic_prompts, prompt_passages, vectors_of

_RIDGE = 3.0
_OWN_TEXT_WEIGHT = 2.0  # of an alias, and of a whole body, beside a prompt's 1
_MEANING_EXCUSES = 0.5  # a prompt is less off topic for a way whose meaning it shares


class OffTopic:
    """Ridge regression. The ways' own text and examples are on topic, whatever their subject."""

    def __init__(self, own: OwnText, ways: Sequence[Way], vectors: Mapping[str, Vectors]) -> None:
        strays = prompt_passages(off_topic_prompts(), vectors)
        wanted = {e.prompt: None for way in ways for e in way.examples if e.relevant}
        on_topic = [*own.ordinary, *prompt_passages(wanted, vectors)]
        rows = [(prompt, 1.0) for prompt in (*strays, *on_topic)]
        rows += [(alias, _OWN_TEXT_WEIGHT) for alias in own.aliases]
        rows += [(part, _OWN_TEXT_WEIGHT / len(body)) for body in own.sections for part in body]
        design = np.stack([passage.vector * weight**0.5 for passage, weight in rows])
        gram = design.T @ design + _RIDGE * np.eye(design.shape[1], dtype=np.float32)
        self._direction = np.linalg.solve(gram, design[: len(strays)].sum(axis=0))

    def signal(self, prompts: Sequence[Passage], meaning: Vectors) -> Vectors:
        """Prompts by ways."""
        excess = (vectors_of(prompts) @ self._direction)[:, None] - _MEANING_EXCUSES * meaning
        return np.asarray(np.maximum(excess, 0), np.float32)
