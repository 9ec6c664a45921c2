"""Ways as sets of aliases in several languages, compared with a text by meaning and by words."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from waysd.engine.words import FUNCTION_WORDS
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.language import FOREIGN_FUNCTION_WORDS
from waysd.matching.logistic import Floats

_IGNORED = FUNCTION_WORDS | FOREIGN_FUNCTION_WORDS | {"die", "fur", "uber"}
_STEM_LETTERS = 5  # a stemmer that serves every language
# Loanwords are run together, so only the start of the first is certain.
_KATAKANA = re.compile("([\u30a1-\u30fa\u30fc]{2,3})[\u30a1-\u30fa\u30fc]*")
_PAIR = re.compile("(?=([\u3400-\u9fff\uac00-\ud7af]{2}))")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W\d_]{3,}")


def terms(text: str) -> set[str]:
    """The starts of words, without accents; pairs of characters where words have no spaces."""
    text = unicodedata.normalize("NFKC", text).casefold()
    spaced = _ACCENT.sub("", unicodedata.normalize("NFD", _UNSPACED.sub(" ", text)))
    words = _WORD.findall(spaced) + _KATAKANA.findall(text)
    return {word[:_STEM_LETTERS] for word in words if word not in _IGNORED}.union(
        _PAIR.findall(text)
    )


class Aliases:
    def __init__(self, by_way: Sequence[Sequence[str]], vectors: Mapping[str, Vectors]) -> None:
        """Every way needs at least one alias."""
        self._matrix = np.stack([vectors[alias] for aliases in by_way for alias in aliases])
        self._starts = np.cumsum([0, *map(len, by_way)])[:-1]
        ways_with: defaultdict[str, list[int]] = defaultdict(list)
        for row, aliases in enumerate(by_way):
            for term in terms(" ".join(aliases)):
                ways_with[term].append(row)
        self._ways_with = dict(ways_with)

    def cosines(self, vector: Vectors) -> Floats:
        """Each way's best."""
        return np.maximum.reduceat(self._matrix @ vector, self._starts).astype(np.float64)

    def overlaps(self, text: str) -> Floats:
        """From 0 to 1: how much of the text is each way's words. Those of many ways count less."""
        found = sorted(terms(text))
        shared = np.zeros(len(self._starts))
        for term in found:
            if rows := self._ways_with.get(term):
                shared[rows] += len(rows) ** -0.5
        return np.sqrt(shared / max(len(found), 1))
