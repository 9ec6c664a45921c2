"""Ways that are near each other: in their aliases, or on one prompt."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from waysd.authoring.tree import shared_words
from waysd.base.errors import MisuseError
from waysd.base.tables import Column, Row, print_table
from waysd.base.terminal import say
from waysd.workspace.grading.names import Names
from waysd.workspace.ranking.values import Catalog, Scored

OVERLAP = 0.7
_CONSIDERED = 8  # the ways nearest to a prompt; further down, all are close and none matters

Cosines = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True, slots=True)
class Member:
    way: str
    cosine: float  # with the prompt
    probability: float
    fired: bool


@dataclass(frozen=True, slots=True)
class Group:
    ways: list[Member]
    pairs: list[Row]


@dataclass(frozen=True, slots=True)
class Crowding:
    within: float
    crowded: bool  # the nearest way is not alone in its group
    fired: list[str]
    groups: list[Group]  # nearest first


def semantic_way(typed: str, catalog: Catalog) -> str:
    way = Names.of(catalog).typed(typed, catalog)
    if not catalog.ways[way].alias:
        raise MisuseError(f"{way} is not matched by meaning: it lacks a description or vocabulary")
    return way


def siblings(way: str | None, cosines: Cosines, catalog: Catalog, threshold: float) -> list[Row]:
    """With no `way`, every pair. Highest first."""
    pairs = [(way, other) for other in cosines if other != way] if way else combinations(cosines, 2)
    near = (_pair(a, b, cosines, catalog) for a, b in pairs if cosines[a][b] >= threshold)
    return sorted(near, key=lambda pair: -pair["cosine"])


def crowding(
    scored: Scored, to_prompt: Mapping[str, float], among: Cosines, catalog: Catalog, within: float
) -> Crowding:
    """A group is a way and those that trail it by no more than `within`."""
    rows = (row for row in scored.rows if row.way in to_prompt)
    members = [Member(row.way, to_prompt[row.way], row.probability, row.fired) for row in rows]
    grouped: list[list[Member]] = []
    for member in sorted(members, key=lambda member: -member.cosine)[:_CONSIDERED]:
        if not grouped or grouped[-1][0].cosine - member.cosine > within:
            grouped.append([])
        grouped[-1].append(member)
    groups = [
        Group(ways, [_pair(a.way, b.way, among, catalog) for a, b in combinations(ways, 2)])
        for ways in grouped
    ]
    return Crowding(within, bool(groups and groups[0].pairs), scored.fired, groups)


def _pair(a: str, b: str, cosines: Cosines, catalog: Catalog) -> Row:
    words = shared_words(catalog.ways[a].vocabulary, catalog.ways[b].vocabulary)
    cosine = cosines[a][b]  # of their aliases
    return {"way_a": a, "way_b": b, "cosine": cosine, **words, "overlap": cosine > OVERLAP}


def show_pairs(pairs: list[Row]) -> None:
    names = [Column("way_a", "way"), Column("way_b", "neighbour")]
    figures = [Column("cosine", format=".4f"), Column("jaccard", format=".2f")]
    rows = [{**p, "flag": "overlap" * p["overlap"], "shared": " ".join(p["shared"])} for p in pairs]
    print_table([*names, *figures, Column("flag"), Column("shared", "shared words")], rows)


def show_crowding(found: Crowding) -> None:
    if not found.groups:
        say("No way here is matched by meaning.")
        return
    rows = [
        {"group": number, "way": member.way, "cosine": member.cosine, "p": member.probability}
        | {"outcome": "fired ✓" * member.fired}
        for number, group in enumerate(found.groups, 1)
        for member in group.ways
    ]
    figures = [Column("cosine", format=".4f"), Column("p", format=".3f")]
    print_table([Column("group", format="d"), Column("way"), *figures, Column("outcome")], rows)
    say()
    say("Fires: ", (", ".join(found.fired) or "nothing", "bold"))
    nearest = found.groups[0]
    if not found.crowded:
        say(f"Not crowded: no way is within {found.within} of {nearest.ways[0].way}.")
        return
    show_pairs(nearest.pairs)
    say()
    if any(member.fired for member in nearest.ways):
        say(
            f"Crowded: {len(nearest.ways)} ways are within {found.within} of each other. Unless all"
        )
        say(
            "should serve this prompt, take shared words out of one, or give it a negative example."
        )
    else:
        say(f"The nearest {len(nearest.ways)} ways are within {found.within}, and none fires.")
