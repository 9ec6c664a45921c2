"""The user's word on a prompt, which holds for that prompt and its near twins with no fit."""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from waysd.base.redaction import redact
from waysd.engine.words import distinct_stems
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.fused.cutting import cut
from waysd.record.labels import Label, Need

# A twin is this close in meaning, or nearly so with much the same words.
_COSINES, _LOOSE_OVERLAP = (0.9, 0.8), 2 / 3
# The adapter draws prompts about the same work together. These find about as many twins with it.
_ADAPTED_COSINES = 0.94, 0.87
# Only a prompt with this share of its words in common is worth embedding, and only a few.
_LEAST_OVERLAP = 0.4
_MOST_COMPARED = 4
_WORD = re.compile(r"\w+")
_NEGATION = re.compile(r"\b(?:not?|never|cannot|cant|dont|wont)\b|n['\u2019]t\b", re.IGNORECASE)


@dataclass
class _Prompt:
    spelling: str  # less case and punctuation
    embedded: str
    stems: frozenset[str]
    is_negated: bool
    _vector: Vectors | None = None

    @classmethod
    def of(cls, text: str) -> "_Prompt":
        parts = cut(text)
        spelling = " ".join(_WORD.findall(text.casefold())) or text
        stems = frozenset(distinct_stems(parts.words))
        return cls(spelling, parts.embedded, stems, bool(_NEGATION.search(parts.embedded)))

    def vector(self, embedder: Embedder) -> Vectors:
        if self._vector is None:
            self._vector = embedder.embed([self.embedded])[0]
        return self._vector

    def overlap(self, other: "_Prompt") -> float:
        shared = len(self.stems & other.stems)
        return shared / (len(self.stems) + len(other.stems) - shared or 1)


@lru_cache(maxsize=4096)  # each new label has all of them read again, on a hook's path
def _corrected_prompt(text: str) -> _Prompt:
    """Redacted by today's rules, as the prompts that it is compared with are."""
    return _Prompt.of(redact(text))


class Corrections:
    def __init__(self, labels: Iterable[Label]) -> None:
        """`labels` are the user's, oldest first."""
        by_text: defaultdict[str, list[Label]] = defaultdict(list)
        for label in labels:
            by_text[label.prompt].append(label)
        self._known = [(_corrected_prompt(text), said) for text, said in by_text.items()]

    def on(
        self, text: str, applies: Callable[[Label], bool], embedder: Embedder | None
    ) -> dict[str, bool]:
        """By way, whether it must fire. The closest prompt decides, and then the latest word."""
        if not self._known:
            return {}
        prompt = _Prompt.of(text)
        twins: list[tuple[float, Label]] = []
        alike = []
        for known, said in self._known:
            is_same, overlap = known.spelling == prompt.spelling, prompt.overlap(known)
            if (is_same or overlap >= _LEAST_OVERLAP) and (own := list(filter(applies, said))):
                if is_same:
                    twins += [(2.0, label) for label in own]
                elif known.is_negated == prompt.is_negated:
                    alike.append((overlap, known, own))
        strict, loose = _ADAPTED_COSINES if embedder and embedder.model.adapter else _COSINES
        for overlap, known, own in heapq.nlargest(_MOST_COMPARED, alike, key=lambda it: it[0]):
            cosine = float(prompt.vector(embedder) @ known.vector(embedder)) if embedder else 0.0
            if cosine >= (loose if overlap >= _LOOSE_OVERLAP else strict):
                twins += [(cosine, label) for label in own]
        twins.sort(key=lambda twin: (twin[0], twin[1].id))
        return {label.way: label.need is Need.MUST for _, label in twins}
