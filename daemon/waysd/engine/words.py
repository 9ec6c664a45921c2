"""Text to the stems that lexical signals count."""

import re
from functools import lru_cache

import Stemmer

URL = re.compile(r"https?://\S+")
FUNCTION_WORDS = frozenset(
    """a about after all also an and any are as at be been before being but by can could did do does
    for from had has have he her his how i if in into is it its just may me might more my no not of
    on or our out shall she should so some than that the their them then there these they this those
    to up us was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)
_CHAT_WORDS = "am don here let lets ll must now ok okay please pls re too ve very yes"
_IGNORED = FUNCTION_WORDS | frozenset(_CHAT_WORDS.split())
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W\d_]{2,}")


@lru_cache(maxsize=30_000)
def _stem(word: str) -> str:
    # One may not be shared between threads, and takes a microsecond to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def stems(text: str) -> list[str]:
    words = _WORD.findall(_CAMEL_HUMP.sub(" ", URL.sub(" ", text)).lower())
    return [_stem(word) for word in words if word not in _IGNORED]


def distinct_stems(text: str) -> tuple[str, ...]:
    """Sorted, so that sums over them come out the same in every process."""
    return tuple(sorted(set(stems(text))))
