"""Whether a `pattern` matched a name of the team's own, of which the model can have no opinion."""

import re
from collections.abc import Callable

from waysd.engine.patterns import Pattern
from waysd.matching.text import mask

_TOKEN = re.compile(r"\w+(?:-\d+)?")
_JOINED = re.compile(r"[^\W_]_|_[^\W_]|[^\W\d_]{2}-?\d{2}|[A-Z]-?\d{2}")  # snake_case, PAY-142
_HUMP = re.compile(r"[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_CAPITALS = re.compile(r"[A-Z][^\W\d_]+")
_SYNTAX = re.compile(r"\\[pP]\{\w+\}|\\[a-zA-Z]|\[[^\]]*\]|\(\?[-\w]*:?")
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_ENDING = re.compile(r"(?:e?s|ed|ing|er|ment|ation|able|ly)$")
_MOST_MATCHES = 8
_SHORTEST_NAME = 5


def names_identifier(pattern: Pattern, prompt: str, is_known: Callable[[str], bool]) -> bool:
    """`is_known` tells whether the model has a word, given in lower case."""
    text = mask(prompt).encode()
    spelt = _LETTERS.findall(_SYNTAX.sub(" ", pattern.source))
    for start, end in pattern.spans(text, _MOST_MATCHES):
        tokens = _TOKEN.findall(text[start:end].decode("utf-8", "replace"))
        before = text[max(start - 8, 0) : start].rstrip(b" \"'(")
        opens_sentence = not before or before[-1:] in b".!?:\n"
        for at, token in enumerate(tokens):
            # What a wildcard took in between the pattern's words is not the author's choice.
            parts = [word for word in spelt if word.lower() in token.lower()]
            if not parts and len(tokens) > 1:
                continue
            if _is_code(token, parts, pattern.source):
                return True
            is_capitalised = token.istitle() and token in parts and (at or not opens_sentence)
            if is_capitalised or _is_coined(token.lower(), parts, is_known):
                return True
    return False


def _is_code(token: str, parts: list[str], source: str) -> bool:
    """`parts` are those of it that the pattern spells, as it spells them."""
    if _JOINED.search(token) or any(map(_HUMP.search, parts)):
        return True
    has_capitals = any(map(_CAPITALS.search, parts)) or "A-Z" in source
    return has_capitals and bool(_HUMP.search(token))


def _is_coined(word: str, parts: list[str], is_known: Callable[[str], bool]) -> bool:
    if len(word) < _SHORTEST_NAME or word not in map(str.lower, parts):
        return False
    root = _ENDING.sub("", word)
    return not any(map(is_known, (word, root, f"{root}e", root[:-1])))
