"""The multilingual lane's probabilities, fitted on its own committed probes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from waysd.base import data
from waysd.matching import logistic
from waysd.matching.aliases import Aliases
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.logistic import Floats
from waysd.matching.reference.calibration import Calibration, CalibrationProbe, calibrate


@dataclass(frozen=True, slots=True)
class _Topic:
    aliases: tuple[str, str]  # in English, and in the language of the prompts
    relevant: tuple[str, ...]
    irrelevant: tuple[str, ...]


@cache
def _topics_by_language() -> list[list[_Topic]]:
    """All languages make one fit: each has too few probes, and the rest have none."""
    found: dict[str, list[_Topic]] = {}
    for topic in json.loads((data.MODELS / "probes-multi.json").read_bytes())["topics"]:
        for language, own in topic["languages"].items():
            prompts = (tuple(map(str.lower, own[kind])) for kind in ("relevant", "irrelevant"))
            found.setdefault(language, []).append(_Topic((topic["alias"], own["alias"]), *prompts))
    return list(found.values())


def _pairs(topics: list[_Topic]) -> list[tuple[str, int, bool]]:
    """Prompt, topic and label. As in the English probes, a request also meets every other topic."""
    pairs = []
    for at, topic in enumerate(topics):
        pairs += [(prompt, at, False) for prompt in topic.irrelevant]
        pairs += [(p, other, other == at) for p in topic.relevant for other in range(len(topics))]
    return pairs


def probe_texts() -> list[str]:
    return [
        text
        for topics in _topics_by_language()
        for topic in topics
        for text in (*topic.aliases, *topic.relevant, *topic.irrelevant)
    ]


def fit_curve(vectors: Mapping[str, Vectors]) -> Calibration:
    """On the best alias's cosine alone."""

    def nearest(prompt: str, topic: _Topic) -> str:
        return max(topic.aliases, key=lambda alias: float(vectors[alias] @ vectors[prompt]))

    probes = [
        CalibrationProbe(prompt, nearest(prompt, topics[at]), relevant)
        for topics in _topics_by_language()
        for prompt, at, relevant in _pairs(topics)
    ]
    return calibrate(probes, vectors)


def fit_weights(vectors: Mapping[str, Vectors], *, translated: bool) -> Floats:
    """Of the cosine and of the shared words, then the intercept.

    A way with only its English alias needs a fit of its own: that it shares no word says little.
    """
    signals, labels = [], []
    for topics in _topics_by_language():
        aliases = Aliases([topic.aliases[: 2 if translated else 1] for topic in topics], vectors)
        for prompt, at, relevant in _pairs(topics):
            signals.append([aliases.cosines(vectors[prompt])[at], aliases.overlaps(prompt)[at]])
            labels.append(relevant)
    return logistic.fit(np.array(signals), np.array(labels, np.float64), penalty=1e-3)
