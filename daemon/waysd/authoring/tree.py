"""The shape of a tree of ways: its files, its siblings' shared words, and what it costs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from waysd.engine import rendering
from waysd.engine.way import Kind, StateTrigger, Way, ancestors

_BYTES_PER_TOKEN = 4


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    depth: int
    type: str  # way or check
    threshold: float | None
    vocabulary_size: int
    tokens: int


@dataclass(frozen=True, slots=True)
class Overlap:
    way_a: str
    way_b: str
    jaccard: float
    shared: list[str]


@dataclass(frozen=True, slots=True)
class Chain:
    """A way with no children, and the ways above it, which often fire with it."""

    ways: list[str]  # topmost first
    tokens: int
    fits_one_call: bool


def nodes(ways: Sequence[Way], top: str) -> list[Node]:
    """Depth is counted from the folder `top`."""
    above = len(top.split("/")) if top else 1
    return [
        Node(
            way.id,
            len(way.id.split("/")) - above,
            way.kind,
            way.threshold if _has_threshold(way) else None,
            len(_words(way.vocabulary)),
            tokens(way),
        )
        for way in sorted(ways, key=lambda way: (way.id.split("/"), way.kind is Kind.CHECK))
    ]


def _has_threshold(way: Way) -> bool:
    return way.kind is Kind.CHECK or way.state_trigger is StateTrigger.CONTEXT_THRESHOLD


def tokens(way: Way) -> int:
    return len((way.anchor + way.body).encode()) // _BYTES_PER_TOKEN


def _words(vocabulary: str) -> set[str]:
    return set(re.findall(r"[^,\s]+", vocabulary.lower()))


def parent_folder(way_id: str) -> str:
    return way_id.rpartition("/")[0]


def shared_words(first: str, second: str) -> tuple[float, list[str]]:
    """The Jaccard index of two vocabularies, and the words in both."""
    one, other = _words(first), _words(second)
    return len(one & other) / max(len(one | other), 1), sorted(one & other)


def sibling_overlaps(ways: Sequence[Way]) -> list[Overlap]:
    """Highest first."""
    worded = [way for way in ways if way.kind is not Kind.CHECK and way.vocabulary]
    found = [
        Overlap(a.id, b.id, *shared_words(a.vocabulary, b.vocabulary))
        for a, b in combinations(worded, 2)
        if parent_folder(a.id) == parent_folder(b.id)
    ]
    return sorted(found, key=lambda overlap: -overlap.jaccard)


def chains(ways: Sequence[Way]) -> list[Chain]:
    """Dearest first. A check comes with its way."""
    by_id: dict[str, list[Way]] = {}
    for way in ways:
        by_id.setdefault(way.id, []).append(way)
    parents = {above for way_id in by_id for above in ancestors(way_id)}
    found = []
    for leaf in sorted(by_id.keys() - parents):
        ids = [way_id for way_id in (*reversed(ancestors(leaf)), leaf) if way_id in by_id]
        members = [way for way_id in ids for way in by_id[way_id]]
        found.append(Chain(ids, sum(map(tokens, members)), _fit_one_call(members)))
    return sorted(found, key=lambda chain: -chain.tokens)


def _fit_one_call(ways: Sequence[Way]) -> bool:
    texts = [
        rendering.render_check(way, anchored=True)
        if way.kind is Kind.CHECK
        else rendering.render(way)
        for way in ways
    ]
    is_whole = all(way.body.strip() in text for way, text in zip(ways, texts, strict=True))
    return is_whole and rendering.units(rendering.SEPARATOR.join(texts)) <= rendering.BUDGET
