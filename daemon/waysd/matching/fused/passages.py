"""A text in both of the forms that are compared: a vector, and stems."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from waysd.base import data
from waysd.engine.words import distinct_stems
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.cutting import cut


@dataclass(frozen=True, slots=True)
class Passage:
    vector: Vectors
    stems: tuple[str, ...]


def vectors_of(passages: Sequence[Passage]) -> Vectors:
    return np.stack([passage.vector for passage in passages])


def ordinary_prompts() -> tuple[str, ...]:
    """What people type when no guidance is called for."""
    return _shipped_prompts(off_topic=False)


def off_topic_prompts() -> tuple[str, ...]:
    """What people ask that is not about the work at all."""
    return _shipped_prompts(off_topic=True)


@cache
def _shipped_prompts(*, off_topic: bool) -> tuple[str, ...]:
    rows = map(json.loads, (data.MODELS / "ordinary.jsonl").read_bytes().splitlines())
    return tuple(row["prompt"] for row in rows if row.get("off_topic", False) == off_topic)


@lru_cache(maxsize=16_384)
def as_prompt(text: str) -> tuple[str, tuple[str, ...]]:
    """The text to embed for a stored prompt, and its stems. Cached, as every rebuild asks."""
    parts = cut(text)
    return parts.embedded, distinct_stems(parts.words)


def prompt_passage(text: str, vectors: Mapping[str, Vectors]) -> Passage | None:
    embedded, stems = as_prompt(text)
    return Passage(vectors[embedded], stems) if embedded in vectors else None


def prompt_passages(texts: Iterable[str], vectors: Mapping[str, Vectors]) -> list[Passage]:
    """Less those that are not embedded yet."""
    return list(filter(None, (prompt_passage(text, vectors) for text in texts)))


def whole_passages(texts: Iterable[str], vectors: Mapping[str, Vectors]) -> list[Passage]:
    """Less those that are not embedded yet."""
    return [Passage(vectors[text], distinct_stems(text)) for text in texts if text in vectors]


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(
        vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9), np.float32
    )


def postings(
    rows: Sequence[Mapping[str, float | list[float]]],
) -> dict[str, tuple[NDArray[np.intp], Vectors]]:
    """For each stem, the rows that have it and what it weighs in each."""
    found: defaultdict[str, dict[int, float | list[float]]] = defaultdict(dict)
    for at, row in enumerate(rows):
        for stem, weights in row.items():
            found[stem][at] = weights
    return {
        stem: (np.array(list(places)), np.array(list(places.values()), np.float32))
        for stem, places in found.items()
    }
