"""What a suite leaves untested, and what it tests unfairly."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from waysd.corpus import golden
from waysd.testing.offline.formats import SEAM
from waysd.workspace.grading.grader import are_kin
from waysd.workspace.grading.suite import Suite
from waysd.workspace.ranking.client import Scorer

_MIN_POSITIVES = 2
_MIN_NEGATIVES, _MIN_NEGATIVES_FOR_TWO = 5, 3
_NEIGHBOUR_COSINE = 0.5


@dataclass(frozen=True, slots=True)
class Gap:
    kind: str  # few-positives, missing-kind, no-negatives, few-negatives or no-seam
    ways: list[str]
    message: str


@dataclass(frozen=True, slots=True)
class Leak:
    """A test prompt that the matcher has been taught, and so proves little."""

    test_id: str
    file: str
    line: int
    way: str
    prompt: str


def gaps(scorer: Scorer, suite: Suite, only: Collection[str] = ()) -> list[Gap]:
    """Of the whole suite, whichever cases are run. `only` narrows it to some ways."""
    tested = _under_test(suite)
    subjects = sorted(way for way in tested if not only or way in only)
    return [
        *_few_positives(suite, subjects),
        *_few_negatives(suite, len(tested)),
        *_without_seams(scorer, suite, subjects),
    ]


def leaks(suite: Suite, only: Collection[str] = ()) -> list[Leak]:
    taught: defaultdict[str, set[str]] = defaultdict(set)
    for way in suite.catalog.ways.values():
        for prompt in way.examples:
            taught[_plain(prompt)].add(way.id)
    return [
        Leak(case.id, case.file, case.line, suite.spelling(way), case.frame.text)
        for case in suite.cases
        for way in sorted(taught.get(_plain(case.frame.text), ()))
        if not only or way in only or not set(only).isdisjoint(case.named)
    ]


def _plain(prompt: str) -> str:
    return " ".join(re.findall(r"\w+", prompt.casefold()))


def _under_test(suite: Suite) -> set[str]:
    """The ways that a prompt can fire, of those named and those in a root with them."""
    ways = suite.catalog.ways
    named = {way for case in suite.cases for way in case.named}
    counted = set().union(*map(suite.field, suite.cases))
    roots = {"project", *(ways[way].root for way in named if way in ways)} - {"bundled"}
    is_whole = suite.target.variant.alone
    return {
        way.id
        for way in ways.values()
        if way.id in counted
        and way.eligible
        and (way.alias or "pattern" in way.triggers)
        and (is_whole or way.id in named or way.root in roots)
    }


def _few_positives(suite: Suite, subjects: list[str]) -> Iterator[Gap]:
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for case in suite.cases:
        for way in case.expected:
            kinds[way].append(case.kind)
    for way in subjects:
        name, count = suite.spelling(way), len(kinds[way])
        if count < _MIN_POSITIVES:
            message = f"{name} has too few positives: {count}, of at least {_MIN_POSITIVES}"
            yield Gap("few-positives", [name], message)
        elif "" not in kinds[way]:
            for kind in (kind for kind in golden.KINDS if kind not in kinds[way]):
                yield Gap("missing-kind", [name], f"{name} has no {kind} prompt")


def _few_negatives(suite: Suite, ways: int) -> Iterator[Gap]:
    count = sum(case.is_negative for case in suite.cases)
    wanted = _MIN_NEGATIVES if ways > 2 else _MIN_NEGATIVES_FOR_TWO
    if not count:
        yield Gap("no-negatives", [], "there are no negatives: prompts that should fire nothing")
    elif count < wanted:
        yield Gap(
            "few-negatives", [], f"there are too few negatives: {count}, of at least {wanted}"
        )


def _without_seams(scorer: Scorer, suite: Suite, subjects: list[str]) -> Iterator[Gap]:
    counted = set().union(*map(suite.field, suite.cases))
    cosines = scorer.sibling_cosines(suite.target)
    neighbours = {
        frozenset((way, other)): cosine
        for way in subjects
        for other, cosine in cosines.get(way, {}).items()
        if cosine >= _NEIGHBOUR_COSINE
        and other != way
        and other in counted
        and not are_kin(way, other)
    }
    seams = set(_seams(scorer, suite, neighbours))
    for pair, cosine in sorted(neighbours.items(), key=lambda item: -item[1]):
        if pair not in seams:
            one, other = names = sorted(map(suite.spelling, pair))
            message = f"{one} and {other} are neighbours ({cosine:.2f}) with no seam prompt"
            yield Gap("no-seam", names, message)


def _seams(
    scorer: Scorer, suite: Suite, neighbours: Collection[frozenset[str]]
) -> Iterator[frozenset[str]]:
    """The pairs that some prompt names together, or lies between by its own account."""
    expecting: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    naming: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for case in suite.cases:
        expecting[case.frame.text, case.frame.context].update(case.expected)
        naming[case.frame.text, case.frame.context].update(case.named)
    for prompt, expected in expecting.items():
        yield from (frozenset((way, other)) for way in expected for other in naming[prompt])
    marked = [case for case in suite.cases if SEAM in case.tags and len(case.named) == 1]
    cosines = scorer.alias_cosines(suite.target, [case.frame.text for case in marked])
    for case, by_way in zip(marked, cosines, strict=True):
        pairs = {way: frozenset((*case.named, way)) for way in by_way}
        if rivals := [way for way, pair in pairs.items() if pair in neighbours]:
            yield pairs[max(rivals, key=by_way.__getitem__)]
