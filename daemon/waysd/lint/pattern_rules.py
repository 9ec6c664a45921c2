"""Regexes that compile, and match more than their author thinks."""

import re
from collections.abc import Iterator

from waysd.engine.patterns import Pattern, alternatives
from waysd.engine.way import Way
from waysd.lint.findings import quoted

_SHORTEST_BARE_WORD = 5
# Words that turn up in requests about anything.
_COMMON_WORDS = frozenset(
    """build change check code commit config data decision docs document error file issue library
    package plan project release remember review schema test update workflow""".split()  # noqa: SIM905
)
_ANCHORS = re.compile(r"\\b|[$^]")


def loose_regexes(way: Way, kept: set[str]) -> Iterator[tuple[str, str]]:
    """Each key with its fault. `kept` are the words of `pattern_keep`."""
    for key in ("pattern", "commands", "files", "tool_name"):
        regex: Pattern | None = getattr(way, key)
        if regex and "" in alternatives(regex.source):
            yield key, f"`{key}` has an empty alternative, so it matches everything"
    parts = alternatives(way.pattern.source) if way.pattern else []
    if wild := [part for part in parts if re.search(r"(?<!\\)\.\*", part)]:
        yield "pattern", f"`.*` spans a whole line in {quoted(wild)}; bound it, as in `.{{0,20}}`"
    words = [part for part in parts if _ANCHORS.sub("", part).lower() not in kept]
    if common := [word for word in words if word.lower() in _COMMON_WORDS]:
        remedy = "use a phrase, or list it in `pattern_keep`"
        yield "pattern", f"a common word is a whole alternative: {quoted(common)}; {remedy}"
    bare = (word for word in words if word.isascii() and word.isalpha() and word not in common)
    if short := [word for word in bare if len(word) < _SHORTEST_BARE_WORD]:
        yield "pattern", f"a short word also matches inside others: {quoted(short)}; add `\\b`"
