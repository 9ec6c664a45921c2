"""What a word may stand for, by its braces and the variables that the call itself sets."""

import re
from collections.abc import Mapping
from itertools import islice, product

# Each has every value that it takes, as in a loop.
Variables = Mapping[str, tuple[str, ...]]

_VARIABLE = re.compile(r"\$(?:(\w+|@)|\{(\w+|@)(?:\[[@*]\]|:[-?][^{}]*|%%?([^{}]*))?\})")
_BRACES = re.compile(r"(?<!\$)\{([^{},\s]*+(?:,[^{},\s]*+)++)\}")
_MAX_VALUES = 50
MAX_CHARACTERS = 1_024
_MAX_PARTS = 8  # of one word


def expanded(word: str, variables: Variables) -> list[str]:
    """A variable that is not known stays as it is written."""
    if len(word) > MAX_CHARACTERS or ("$" not in word and "{" not in word):
        return [word]
    words = [word]
    for found in reversed(list(_VARIABLE.finditer(word))[:_MAX_PARTS]):
        if values := variables.get(found[1] or found[2]):
            values = tuple(_trimmed(value, found[3] or "") for value in values)
            words = _filled(words, found, values)
    return list(islice((each for word in words for each in _unbraced(word)), _MAX_VALUES))


def _unbraced(word: str) -> list[str]:
    words = [word]
    for found in reversed(list(_BRACES.finditer(word))[:_MAX_PARTS]):
        words = _filled(words, found, tuple(found[1].split(",")))
    return words


def _filled(words: list[str], gap: re.Match[str], values: tuple[str, ...]) -> list[str]:
    pairs = islice(product(values, words), _MAX_VALUES)
    return [(w[: gap.start()] + value + w[gap.end() :])[:MAX_CHARACTERS] for value, w in pairs]


def _trimmed(value: str, suffix: str) -> str:
    """As `${f%.ts}`, `${f%.*}` and `${f%/*}` do."""
    if suffix in (".*", "/*"):
        return value.rpartition(suffix[0])[0] or value
    return value.removesuffix(suffix)
