"""A way's body as short passages of prose."""

import re
from functools import lru_cache

_MAX_WORDS = 120
_MIN_WORDS = 3
_MAX_SECTIONS = 64
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HEADING = re.compile(r"#{1,6}\s+(.*)")


@lru_cache(maxsize=4096)
def sections(body: str) -> tuple[str, ...]:
    """Split at headings and at 120 words, without code blocks, tables, comments or See Also."""
    found = []
    for heading, words in _under_headings(body):
        if words and not heading.lower().startswith("see also"):
            words = heading.split() + words
            parts = (words[at : at + _MAX_WORDS] for at in range(0, len(words), _MAX_WORDS))
            found += [" ".join(part) for part in parts if len(part) >= _MIN_WORDS]
    return tuple(found[:_MAX_SECTIONS])


def _under_headings(body: str) -> list[tuple[str, list[str]]]:
    groups: list[tuple[str, list[str]]] = [("", [])]
    fence = ""
    for line in map(str.strip, _COMMENT.sub("", body).split("\n")):
        if fence:
            fence = "" if line.startswith(fence) else fence
        elif line.startswith(("```", "~~~")):
            fence = line[:3]
        elif heading := _HEADING.fullmatch(line):
            groups.append((heading[1], []))
        elif not line.startswith("|"):
            groups[-1][1].extend(re.sub(r"[*`]|^[->]\s", "", line).split())
    return groups
