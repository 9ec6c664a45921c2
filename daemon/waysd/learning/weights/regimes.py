"""The kinds of corpus that one set of weights must serve, made from one labelled set."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from waysd.engine.way import Example, Way
from waysd.learning.weights.labelled import Labelled


@dataclass(frozen=True)
class Material:
    """What a way's examples can be made of, while the rows of one source are being scored."""

    way: Way
    written: tuple[Example, ...]
    others: Sequence[Labelled]  # the rows of the other sources
    scored: Sequence[Labelled]


Recipe = Callable[[Material], Sequence[Example]]


def no_examples(material: Material) -> Sequence[Example]:
    return ()


def written(material: Material) -> Sequence[Example]:
    return material.written


def with_must(material: Material) -> Sequence[Example]:
    real = (Example(row.prompt, True) for row in material.others if material.way.id in row.must)
    return [*material.written, *real]


def with_ok(material: Material) -> Sequence[Example]:
    real = (Example(row.prompt, True) for row in material.others if material.way.id in row.ok)
    return [*with_must(material), *real]


def with_negatives(material: Material) -> Sequence[Example]:
    unlabelled = (row for row in material.others if material.way.id not in row.must | row.ok)
    return [*with_must(material), *(Example(row.prompt, False) for row in unlabelled)]


def two(material: Material) -> Sequence[Example]:
    relevant = [example for example in with_must(material) if example.relevant]
    chance = random.Random(f"{material.way.id} {len(material.others)}")
    return chance.sample(relevant, min(2, len(relevant)))


def corrections(material: Material) -> Sequence[Example]:
    """An author pastes in some of the very prompts that went wrong. For fitting only."""
    way = material.way
    words = set(way.vocabulary.lower().split())
    return [
        Example(row.prompt, way.id in row.must)
        for row in material.scored[::4]
        if way.id in row.must
        or (way.id not in row.ok and not words.isdisjoint(row.prompt.lower().split()))
    ]


@dataclass(frozen=True)
class Regime:
    recipes: tuple[Recipe, ...]  # dealt among the ways
    weight: float
    # Of a `must` label, beside an irrelevant pair's 1. It sets where recall and precision balance.
    must_weight: float
    corpus_size: int | None = None  # the ways are dealt into corpora of about this size

    @property
    def depends_on_source(self) -> bool:
        return not {no_examples, written}.issuperset(self.recipes)


REGIMES: Mapping[str, Regime] = {
    "unchanged": Regime((no_examples,), 2, 7),
    "written": Regime((written,), 0.5, 16),
    "real": Regime((with_must,), 6, 4.2),
    "real with negatives": Regime((with_negatives,), 1, 4.5),
    "real with neighbours": Regime((with_ok,), 0.5, 3),
    "mixed": Regime((no_examples, two, written, with_must), 0.5, 5.5),
    "two": Regime((two,), 0.3, 16),
    "corrections": Regime((corrections,), 2, 5.5),
    "3 ways": Regime((no_examples,), 0.3, 6, 3),
    "3 ways, written": Regime((written,), 0.1, 6, 3),
    "14 ways": Regime((no_examples,), 0.2, 7, 14),
    "14 ways, real": Regime((with_must,), 0.2, 3, 14),
}
