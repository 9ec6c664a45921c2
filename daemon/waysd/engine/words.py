"""Text to the stems that lexical signals count."""

import re
import threading
from functools import lru_cache

import Stemmer

from waysd.matching.text import FUNCTION_WORDS, URL

_CHAT_WORDS = "am don here let lets ll must now ok okay please pls re too ve very yes"
_IGNORED = FUNCTION_WORDS | frozenset(_CHAT_WORDS.split())
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W\d_]{2,}")
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


@lru_cache(maxsize=30_000)
def _stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))


def stems(text: str) -> list[str]:
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", URL.sub(" ", text)).lower())
    return [_stem(word) for word in words if word not in _IGNORED]


def distinct_stems(text: str) -> tuple[str, ...]:
    """Sorted, so that sums over them come out the same in every process."""
    return tuple(sorted(set(stems(text))))
