"""The order in which matches get the budget, and appear."""

from collections import defaultdict
from collections.abc import Iterable

from waysd.engine.decision import Decision
from waysd.engine.way import CORE, ancestors

_Rank = tuple[int, float]  # lower is better


def in_rank_order(matches: Iterable[Decision]) -> list[Decision]:
    """Regex hits before scored ones; each family together, as high as its best, parent first."""
    by_id = {match.way.id: match for match in matches}
    children: defaultdict[str | None, list[str]] = defaultdict(list)
    for way_id in by_id:
        children[next((a for a in ancestors(way_id) if a in by_id), None)].append(way_id)

    def trees(parent: str | None) -> list[tuple[_Rank, str, list[Decision]]]:
        found = []
        for way_id in children[parent]:
            below = trees(way_id)
            rank = min([_rank(by_id[way_id]), *(tree[0] for tree in below)])
            found.append((rank, way_id, [by_id[way_id], *(m for tree in below for m in tree[2])]))
        return sorted(found, key=lambda tree: tree[:2])

    return [match for tree in trees(None) for match in tree[2]]


def _rank(match: Decision) -> _Rank:
    if match.hit:
        return 0, -match.hit.specificity
    # What the state asks for can wait for the next call, and what the prompt asks for cannot.
    return (2, match.way.id != CORE) if match.score is None else (1, -match.score)
