"""The signals of every (prompt, way) pair in every regime, computed by the matcher's own code."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waysd.base import data
from waysd.base.errors import UserError
from waysd.corpus.roots import merge, scan_root
from waysd.engine.frame import Frame, Lane
from waysd.engine.way import Example, Root, Way
from waysd.learning.weights.labelled import Labelled, read_examples, read_labelled
from waysd.matching.embedding import model_files
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.embedding.vector_cache import VectorCache
from waysd.matching.fused.matcher import FusedMatcher
from waysd.matching.fused.own_text import OwnText
from waysd.matching.fused.passages import Passage, as_prompt, ordinary_prompts, prompt_passages
from waysd.matching.fused.signals import Signals
from waysd.matching.fused.weights import SIGNALS, shipped_weights
from waysd.matching.logistic import Floats
from waysd.matching.triggers import Triggers
from waysd.workspace.settings.layers import read_settings

# A neighbour's fire does no harm, but it is not what the matcher is for.
_OK_WEIGHT = 0.1
_UNCOVERED_WEIGHT = 10
_BUNDLED_WEIGHT = 4.5  # as a regime's
_EASY_NEGATIVES_KEPT = 1 / 30
_RIVALS = 15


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
    "unchanged": Regime((no_examples,), 2, 5.3),
    "written": Regime((written,), 0.5, 16),
    "real": Regime((with_must,), 6, 3.8),
    "real with negatives": Regime((with_negatives,), 1, 4.5),
    "real with neighbours": Regime((with_ok,), 0.5, 3),
    "mixed": Regime((no_examples, two, written, with_must), 0.5, 5.5),
    "two": Regime((two,), 0.3, 16),
    "corrections": Regime((corrections,), 2, 5.5),
    "3 ways": Regime((no_examples,), 0.3, 5, 3),
    "3 ways, written": Regime((written,), 0.2, 8, 3),
    "14 ways": Regime((no_examples,), 0.2, 5.5, 14),
    "14 ways, real": Regime((with_must,), 0.2, 3, 14),
}


@dataclass(frozen=True)
class TrainingSet:
    sources: list[str]
    # One entry for each pair that was kept.
    signals: Vectors
    relevant: NDArray[np.bool_]
    weight: Floats
    keyword: NDArray[np.bool_]
    source: NDArray[np.intp]
    way: NDArray[np.intp]  # -1 for a bundled way
    # For each written example, the signals of its own way and then of its strongest rivals.
    contests: Vectors
    contest_way: NDArray[np.intp]


class _Builder:
    def __init__(
        self,
        ways: Sequence[Way],
        rows: Sequence[Labelled],
        written: Mapping[str, tuple[Example, ...]],
        vectors: Mapping[str, Vectors],
    ) -> None:
        self.ways, self.rows, self.written, self.vectors = ways, rows, written, vectors
        self.ordinary = prompt_passages(ordinary_prompts(), vectors)

    def passage(self, prompt: str) -> Passage:
        embedded, stems = as_prompt(prompt)
        return Passage(self.vectors[embedded], stems)

    def table(self, regime: Regime, scored: Sequence[Labelled]) -> Vectors:
        """Prompts by ways by signals."""
        table = np.zeros((len(scored), len(self.ways), len(SIGNALS)), np.float32)
        dealt = np.random.default_rng(0).permutation(len(self.ways))
        corpora = max(len(dealt) // (regime.corpus_size or len(dealt)), 1)
        for members in np.array_split(dealt, corpora):
            own = OwnText([self.ways[at] for at in members], self.vectors, self.ordinary)
            for turns, ways in self._folds(regime, scored, members.tolist()):
                signals = Signals.of(own, ways, self.vectors)
                everyone = np.ones(len(ways), bool)
                found = signals.tables([self.passage(scored[at].prompt) for at in turns], everyone)
                table[np.array(turns)[:, None], members] = found[..., : len(SIGNALS)]
        return table

    def _folds(
        self, regime: Regime, scored: Sequence[Labelled], members: list[int]
    ) -> Iterator[tuple[list[int], list[Way]]]:
        sources = sorted({row.source for row in scored}) if regime.depends_on_source else [None]
        for source in sources:
            turns = [at for at, row in enumerate(scored) if source in (None, row.source)]
            others = [row for row in self.rows if row.source != source]
            own_rows = [row for row in self.rows if row.source == source]
            ways = []
            for at in members:
                way, recipe = self.ways[at], regime.recipes[at % len(regime.recipes)]
                material = Material(way, self.written.get(way.id, ()), others, own_rows)
                ways.append(replace(way, examples=tuple(recipe(material))))
            yield turns, ways


def ways_to_fit_on(folder: Path) -> list[Way]:
    """Those that any prompt could fire by meaning."""
    ways = merge([scan_root(Root("extra", str(folder.absolute())))]).ways.values()
    unconditional = (way for way in ways if not (way.when_project or way.when_file_exists))
    return [way for way in unconditional if way.alias and "agent" in (way.scope or {"agent"})]


def gather(folder: Path, prompts: Path, examples: Path) -> TrainingSet:
    ways, rows = ways_to_fit_on(folder), read_labelled(prompts)
    if not any(way.id in row.must for way in ways for row in rows):
        raise UserError(f"no `must` label in {prompts} names a way in {folder}")
    if len(sources := sorted({row.source for row in rows})) < 2:
        raise UserError(f"{prompts} needs two sources or more, to serve as each other's examples")
    written, bundled = read_examples(examples), ways_to_fit_on(data.BUNDLED_WAYS)
    uncovered = [
        Labelled(prompt=row.prompt, source=sources[at % len(sources)])
        for at, row in enumerate(read_labelled(data.MODELS / "uncovered.jsonl"))
    ]
    scored = [*rows, *uncovered]
    stages = FusedMatcher(shipped_weights()).stages([*ways, *bundled])
    texts = [text for stage in stages for text in stage]
    texts += [as_prompt(row.prompt)[0] for row in scored]
    texts += [as_prompt(example.prompt)[0] for group in written.values() for example in group]
    embedder = Embedder(*model_files.chosen("en", read_settings()))
    with closing(VectorCache(embedder.model)) as cache:
        builder = _Builder(ways, rows, written, cache.get_or_embed(texts, embedder)[0])

    must = np.array([[way.id in row.must for way in ways] for row in scored])
    ok = np.array([[way.id in row.ok for way in ways] for row in scored])
    keyword = _keywords(scored, ways)
    source = np.array([sources.index(row.source) for row in scored])
    chance = np.random.default_rng(0)
    parts: list[tuple[NDArray[Any], ...]] = []
    for regime in REGIMES.values():
        table = builder.table(regime, scored)
        surprise, head = (table[..., SIGNALS.index(name)] for name in ("surprise", "head"))
        hard = must | ok | keyword | (surprise > 2.5) | (head > 0.05)
        sampled = (chance.random(hard.shape) < _EASY_NEGATIVES_KEPT) / _EASY_NEGATIVES_KEPT
        weight = regime.weight * np.where(must, regime.must_weight, np.where(ok, _OK_WEIGHT, 1))
        weight *= np.where(hard, 1, sampled)
        weight[len(rows) :] *= _UNCOVERED_WEIGHT
        kept = np.nonzero(weight)
        labels = (must | ok)[kept], weight[kept], keyword[kept], source[kept[0]], kept[1]
        parts.append((table[kept], *labels))
    parts.append(_silence(builder, bundled, uncovered, source[len(rows) :]))
    signals, relevant, weights, keywords, of_source, of_way = map(
        np.concatenate, zip(*parts, strict=True)
    )
    return TrainingSet(
        sources, signals, relevant, weights, keywords, of_source, of_way, *_contests(builder)
    )


def _keywords(rows: Sequence[Labelled], ways: Sequence[Way]) -> NDArray[np.bool_]:
    hits = (Triggers(Frame(Lane.PROMPT, row.prompt)).hits(ways) for row in rows)
    return np.array([[way.id in found for way in ways] for found in hits])


def _silence(
    builder: _Builder, ways: Sequence[Way], rows: Sequence[Labelled], source: NDArray[np.intp]
) -> tuple[NDArray[Any], ...]:
    """Pairs that must not fire, of ways that all have dozens of examples, as no regime's do."""
    own = OwnText(ways, builder.vectors, builder.ordinary)
    prompts = [builder.passage(row.prompt) for row in rows]
    table = Signals.of(own, ways, builder.vectors).tables(prompts, np.ones(len(ways), bool))
    count = len(rows) * len(ways)
    return (
        table[..., : len(SIGNALS)].reshape(count, -1),
        np.zeros(count, bool),
        np.full(count, _BUNDLED_WEIGHT * _UNCOVERED_WEIGHT),
        _keywords(rows, ways).ravel(),
        source.repeat(len(ways)),
        np.full(count, -1),
    )


def _contests(builder: _Builder) -> tuple[Vectors, NDArray[np.intp]]:
    asked = [
        (Labelled(prompt=example.prompt), at)
        for at, way in enumerate(builder.ways)
        for example in builder.written.get(way.id, ())
        if example.relevant
    ]
    table = builder.table(REGIMES["unchanged"], [row for row, _ in asked])
    turns, answers = np.arange(len(asked)), np.array([at for _, at in asked], np.intp)
    strength = table[..., SIGNALS.index("surprise")].copy()
    strength[turns, answers] = np.inf
    return table[turns[:, None], np.argsort(-strength, axis=1)[:, : _RIVALS + 1]], answers
