"""The signals that come from the ways' own text. Every way has these."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from waysd.engine.way import Way
from waysd.engine.words import distinct_stems, stems
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.passages import Passage, postings, unit, vectors_of, whole_passages
from waysd.matching.sections import sections

_WORDS_SHARE = 2.0  # of the blend that `surprise` is taken on, beside a cosine's 1
_SPREAD_FLOOR = 0.01
_TITLE_REPEATS = 2
_USUAL_BODY_STEMS = 250
# Rarity is reckoned as if there were this many ways, so that it means the same in any corpus.
_NOMINAL_WAYS = 100
_SMALL_CORPUS_PADDING = 8

_Document = tuple[Counter[str], Counter[str]]  # the stems of a title, and of a body


class OwnText:
    def __init__(
        self,
        ways: Sequence[Way],
        vectors: Mapping[str, Vectors],
        ordinary: Sequence[Passage],
        beside: "OwnText | None" = None,
        without: Sequence[Way] = (),
    ) -> None:
        """Where these ways are added to an index, they stand `beside` its ways, `without` some."""
        self.ordinary = ordinary
        self.aliases = whole_passages((way.alias for way in ways), vectors)
        self.sections = [
            whole_passages(sections(way.body), vectors) or [alias]
            for way, alias in zip(ways, self.aliases, strict=True)
        ]
        self._alias_vectors = np.stack([alias.vector for alias in self.aliases])
        bodies = np.stack(
            [np.sum([part.vector for part in body], axis=0) for body in self.sections]
        )
        self._centres = unit(self._alias_vectors + unit(bodies))

        names = [_name(way) for way in ways]
        self._names = postings([{stem: [1 / len(name)] for stem in name} for name in names])
        documents, gone = ([_document(way) for way in some] for some in (ways, without))
        others = beside.rarities if beside else None
        self.rarities: _Rarities = _Rarities(documents, ordinary, others, gone)
        self._words = postings([self._weigh(title, body) for title, body in documents])

        usual = self._match(ordinary)[0]
        self._usual, self._spread = usual.mean(axis=0), usual.std(axis=0) + _SPREAD_FLOOR

    def signals(self, prompts: Sequence[Passage]) -> dict[str, Vectors]:
        """Each is a matrix of prompts by ways."""
        blend, meaning, bm25 = self._match(prompts)
        name = np.zeros(blend.shape, np.float32)
        for row, prompt in zip(name, prompts, strict=True):
            for stem in prompt.stems:
                if stem in self._names:
                    ways, shares = self._names[stem]
                    row[ways] = np.maximum(row[ways], shares[:, 0])
            # The other signals thin out in a long prompt, and the way's name does not.
            row *= math.log1p(len(prompt.stems))
        return {
            "cosine": vectors_of(prompts) @ self._alias_vectors.T,
            "meaning": meaning,
            "words": bm25,
            "surprise": (blend - self._usual) / self._spread,
            "name": name,
        }

    def _weigh(self, title: Counter[str], body: Counter[str]) -> dict[str, list[float]]:
        """Each stem's weight in a unit TF-IDF vector, and its BM25 count; both by its rarity."""
        rarity = self.rarities.known
        tfidf = {s: (1 + math.log(n)) * rarity[s] for s, n in (title + body).items()}
        length, pivot = math.hypot(*tfidf.values()), 0.25 + 0.75 * body.total() / _USUAL_BODY_STEMS
        counts = {stem: title[stem] + body[stem] / pivot for stem in tfidf}
        return {
            stem: [rarity[stem] * tfidf[stem] / length, rarity[stem] * n / (n + 2)]
            for stem, n in counts.items()
        }

    def _match(self, prompts: Sequence[Passage]) -> tuple[Vectors, Vectors, Vectors]:
        count = len(self._centres)
        tfidf, bm25 = np.zeros((2, len(prompts), count), np.float32)
        for row, prompt in enumerate(prompts):
            if not (known := [self._words[stem] for stem in prompt.stems if stem in self._words]):
                continue
            ways, weights = map(np.concatenate, zip(*known, strict=True))
            length = math.hypot(*map(self.rarities.of, prompt.stems))
            tfidf[row] = np.bincount(ways, weights[:, 0], count) * (_WORDS_SHARE / length)
            bm25[row] = np.bincount(ways, weights[:, 1], count) / math.sqrt(len(prompt.stems) + 2)
        meaning = vectors_of(prompts) @ self._centres.T
        return meaning + tfidf, meaning, bm25


def _name(way: Way) -> tuple[str, ...]:
    return distinct_stems(way.id.rpartition("/")[2])


def _document(way: Way) -> _Document:
    return Counter(_TITLE_REPEATS * [*stems(way.alias), *_name(way)]), Counter(stems(way.body))


class _Rarities:
    def __init__(
        self,
        documents: Sequence[_Document],
        ordinary: Sequence[Passage],
        beside: "_Rarities | None",
        gone: Sequence[_Document],
    ) -> None:
        self._ways: int = len(documents) + (beside._ways - len(gone) if beside else 0)
        self._total = len(ordinary) + _NOMINAL_WAYS + 1
        counts: dict[str, float] = {}
        if beside is None:
            counts |= Counter(stem for prompt in ordinary for stem in prompt.stems)
        others: Mapping[str, float] = beside._counts if beside else {}
        scale = (_NOMINAL_WAYS + _SMALL_CORPUS_PADDING) / (self._ways + _SMALL_CORPUS_PADDING)
        for sign, (title, body) in [*((-1, it) for it in gone), *((1, it) for it in documents)]:
            for stem in title + body:
                # A small corpus must not make common a word that its author chose.
                share = min(scale, 1) if stem in title else scale
                counts[stem] = max(counts.get(stem, others.get(stem, 0)) + sign * share, 0)
        self._counts: dict[str, float] = counts
        self.known: dict[str, float] = {stem: self._rarity(n) for stem, n in counts.items()}
        self._beside: Mapping[str, float] = beside.known if beside else {}

    def of(self, stem: str) -> float:
        return self.known.get(stem) or self._beside.get(stem) or self._rarity(0)

    def _rarity(self, count: float) -> float:
        return math.pow(math.log1p(self._total / (1 + count)), 1.5)
