"""The signals that come from the ways' own text. Every way has these."""

import math
from collections import Counter, defaultdict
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


class OwnText:
    def __init__(
        self, ways: Sequence[Way], vectors: Mapping[str, Vectors], ordinary: Sequence[Passage]
    ) -> None:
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

        names = [distinct_stems(way.id.rpartition("/")[2]) for way in ways]
        self._names = postings([{stem: [1 / len(name)] for stem in name} for name in names])
        titles = [
            Counter(_TITLE_REPEATS * [*stems(way.alias), *name])
            for way, name in zip(ways, names, strict=True)
        ]
        documents = list(zip(titles, (Counter(stems(way.body)) for way in ways), strict=True))
        self._rarity, self._unseen_rarity = _rarities(documents, ordinary)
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
        tfidf = {s: (1 + math.log(n)) * self._rarity[s] for s, n in (title + body).items()}
        length, pivot = math.hypot(*tfidf.values()), 0.25 + 0.75 * body.total() / _USUAL_BODY_STEMS
        counts = {stem: title[stem] + body[stem] / pivot for stem in tfidf}
        return {
            stem: [self._rarity[stem] * tfidf[stem] / length, self._rarity[stem] * n / (n + 2)]
            for stem, n in counts.items()
        }

    def _match(self, prompts: Sequence[Passage]) -> tuple[Vectors, Vectors, Vectors]:
        count = len(self._centres)
        tfidf, bm25 = np.zeros((2, len(prompts), count), np.float32)
        for row, prompt in enumerate(prompts):
            if not (known := [self._words[stem] for stem in prompt.stems if stem in self._words]):
                continue
            ways, weights = map(np.concatenate, zip(*known, strict=True))
            length = math.hypot(*(self._rarity.get(s, self._unseen_rarity) for s in prompt.stems))
            tfidf[row] = np.bincount(ways, weights[:, 0], count) * (_WORDS_SHARE / length)
            bm25[row] = np.bincount(ways, weights[:, 1], count) / math.sqrt(len(prompt.stems) + 2)
        meaning = vectors_of(prompts) @ self._centres.T
        return meaning + tfidf, meaning, bm25


def _rarities(
    documents: Sequence[tuple[Counter[str], Counter[str]]], ordinary: Sequence[Passage]
) -> tuple[dict[str, float], float]:
    frequency: defaultdict[str, float] = defaultdict(float)
    for prompt in ordinary:
        for stem in prompt.stems:
            frequency[stem] += 1
    scale = (_NOMINAL_WAYS + _SMALL_CORPUS_PADDING) / (len(documents) + _SMALL_CORPUS_PADDING)
    for title, body in documents:
        for stem in title + body:
            # A small corpus must not make common a word that its author chose.
            frequency[stem] += min(scale, 1) if stem in title else scale

    def rarity(count: float) -> float:
        return math.pow(math.log1p((len(ordinary) + _NOMINAL_WAYS + 1) / (1 + count)), 1.5)

    return {stem: rarity(count) for stem, count in frequency.items()}, rarity(0)
