"""Whether a `pattern` matched a name of the team's own, of which the model can have no opinion."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from waysd.base import data
from waysd.engine.patterns import Pattern
from waysd.engine.scores import Score, Scores
from waysd.engine.way import Way
from waysd.matching.embedding.embedder import Embedder
from waysd.matching.text import mask

_TOKEN = re.compile(r"\w+(?:-\d+)?")
_JOINED = re.compile(r"[^\W_]_|_[^\W_]|[^\W\d_]{2}-?\d{2}|[A-Z]-?\d{2}")  # snake_case, PAY-142
_JOINING = re.compile(r"[_\d]|\\[wdS]")  # in a pattern that asks for such
_HUMP = re.compile(r"[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_CAPITALS = re.compile(r"[A-Z][^\W\d_]+")
_SYNTAX = re.compile(r"\\[pP]\{\w+\}|\\[a-zA-Z]|\[[^\]]*\]|\(\?[-\w]*:?")
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_ENDING = re.compile(r"(?:e?s|ed|ing|er|ment|ation|able|ly)$")
_MOST_MATCHES = 8
_SHORTEST_NAME = 5


def vouched(scores: Scores, way: Way, prompt: str, embedder: Embedder | None) -> Scores:
    """With the keyword floor met, if what the way's pattern matched is such a name."""

    def is_known(word: str) -> bool:
        return not embedder or len(embedder.token_ids(word)) <= len(embedder.token_ids("a"))

    is_held_to_floor = way.root.name != "bundled" and scores.keyword_support(way.id) is not None
    if not (way.pattern and is_held_to_floor) or scores.is_ruled_out(way.id):
        return scores
    if not names_identifier(way.pattern, prompt, is_known):
        return scores
    score = scores.by_way.get(way.id, Score(0.0, 0.0, {}))._replace(keyword_probability=1.0)
    return replace(scores, by_way={**scores.by_way, way.id: score})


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
            if text[end : end + 1].isalpha() and at == len(tokens) - 1:  # only a word's start
                continue
            is_capitalised = token.istitle() and token in parts and (at or not opens_sentence)
            if is_capitalised or _is_coined(token.lower(), parts, is_known):
                return True
    return False


def _is_code(token: str, parts: list[str], source: str) -> bool:
    """`parts` are those of it that the pattern spells, as it spells them."""
    is_joined = _JOINED.search(token) and _JOINING.search(source)
    if is_joined or any(map(_HUMP.search, parts)):
        return True
    has_capitals = any(map(_CAPITALS.search, parts)) or "A-Z" in source
    return has_capitals and bool(_HUMP.search(token))


def _is_coined(word: str, parts: list[str], is_known: Callable[[str], bool]) -> bool:
    if len(word) < _SHORTEST_NAME or word not in map(str.lower, parts):
        return False
    root = _ENDING.sub("", word)
    if any(map(is_known, (word, root, f"{root}e", root[:-1]))):
        return False
    return not any(form.encode() in _jargon() for form in (word, root, f"{word}s"))


@cache
def _jargon() -> frozenset[bytes]:
    """The model lacks "changelog" too, but every programmer says it."""
    files = [data.MODELS / "ordinary.jsonl", *data.BUNDLED_WAYS.rglob("*.*")]
    texts = (file.read_bytes().lower() for file in files if file.suffix in (".md", ".jsonl"))
    return frozenset(word for text in texts for word in re.findall(rb"[a-z]{4,}", text))
