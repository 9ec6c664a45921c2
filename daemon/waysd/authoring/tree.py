"""The shape of a tree of ways: its files, its siblings' shared words, and what it costs."""

import re
from collections.abc import Sequence
from itertools import combinations

from waysd.base.tables import Row
from waysd.engine import rendering
from waysd.engine.way import Kind, StateTrigger, Way, ancestors

_BYTES_PER_TOKEN = 4


def nodes(ways: Sequence[Way], top: str) -> list[Row]:
    """Depth is counted from the folder `top`."""
    above = len(top.split("/")) if top else 1
    return [
        {
            "id": way.id,
            "depth": len(way.id.split("/")) - above,
            "type": way.kind,
            "threshold": way.threshold if _has_threshold(way) else None,
            "vocabulary_size": len(_words(way.vocabulary)),
            "tokens": tokens(way),
        }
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


def shared_words(first: str, second: str) -> Row:
    """The Jaccard index of two vocabularies, and the words in both."""
    one, other = _words(first), _words(second)
    return {"jaccard": len(one & other) / max(len(one | other), 1), "shared": sorted(one & other)}


def sibling_overlaps(ways: Sequence[Way]) -> list[Row]:
    """Highest first."""
    worded = [way for way in ways if way.kind is not Kind.CHECK and way.vocabulary]
    found = [
        {"way_a": a.id, "way_b": b.id, **shared_words(a.vocabulary, b.vocabulary)}
        for a, b in combinations(worded, 2)
        if parent_folder(a.id) == parent_folder(b.id)
    ]
    return sorted(found, key=lambda overlap: -overlap["jaccard"])


def chains(ways: Sequence[Way]) -> list[Row]:
    """Each way with no children, after the ways above it, which often fire with it.

    Dearest first. A check comes with its way.
    """
    by_id: dict[str, list[Way]] = {}
    for way in ways:
        by_id.setdefault(way.id, []).append(way)
    parents = {above for way_id in by_id for above in ancestors(way_id)}
    found: list[Row] = []
    for leaf in sorted(by_id.keys() - parents):
        ids = [way_id for way_id in (*reversed(ancestors(leaf)), leaf) if way_id in by_id]
        members = [way for way_id in ids for way in by_id[way_id]]
        cost = sum(map(tokens, members))
        found.append({"ways": ids, "tokens": cost, "fits_one_call": _fit_one_call(members)})
    return sorted(found, key=lambda chain: -chain["tokens"])


def _fit_one_call(ways: Sequence[Way]) -> bool:
    texts = [
        rendering.render_check(way, anchored=True)
        if way.kind is Kind.CHECK
        else rendering.render(way)
        for way in ways
    ]
    is_whole = all(way.body.strip() in text for way, text in zip(ways, texts, strict=True))
    return is_whole and rendering.units(rendering.SEPARATOR.join(texts)) <= rendering.BUDGET
