"""The fused matcher: signals for every way, and one probability from them."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waysd.engine.frame import Frame, Lane
from waysd.engine.scores import GoAhead, Score, Scores, score_table
from waysd.engine.way import Way
from waysd.engine.words import distinct_stems
from waysd.matching.embedding.embedder import Embedder, Vectors
from waysd.matching.fused.cutting import cut, is_short
from waysd.matching.fused.heads import Flags, Heads, Reading, inputs_of
from waysd.matching.fused.kernel_head import WeightedPassage
from waysd.matching.fused.own_text import OwnText
from waysd.matching.fused.passages import (
    Passage,
    as_prompt,
    off_topic_prompts,
    ordinary_prompts,
    prompt_passages,
)
from waysd.matching.fused.signals import COLUMNS, UNFITTED, Amended, Signals, Whole
from waysd.matching.fused.trained import trained_with
from waysd.matching.fused.weights import Weights
from waysd.matching.interface import Index
from waysd.matching.logistic import sigmoid
from waysd.matching.sections import sections
from waysd.matching.shell.programs import verbs_of

MAX_TOKENS = 128  # embedded for one hook call, in all
# These two signals are added to the logit as they are.
TRAINED = "trained"  # only for a way that has a head
LEARNT = "learnt"  # only while a fit is in force
_COLUMNS = (*COLUMNS, TRAINED)
_LOWEST_LOGIT = -30.0
_PART_HANDICAP = 0.7  # on a part of a prompt, as the heads were trained on whole ones
_SETTLING_TWIN = 0.2  # a `relevant_twin` at the cosine from which an irrelevant one vetoes


@dataclass(frozen=True)
class FusedMatcher:
    weights: Weights

    def stages(self, ways: Sequence[Way]) -> list[list[str]]:
        return [
            [way.alias for way in ways] + [as_prompt(p)[0] for p in ordinary_prompts() if ways],
            [as_prompt(p)[0] for p in off_topic_prompts() if ways]
            + [section for way in ways for section in sections(way.body)],
            [as_prompt(example.prompt)[0] for way in ways for example in way.examples],
        ]

    def build(
        self, ways: Sequence[Way], vectors: Mapping[str, Vectors], embedder: Embedder
    ) -> Index | None:
        ordinary = prompt_passages(ordinary_prompts(), vectors)
        if not ways or len(ordinary) < len(ordinary_prompts()):
            return None
        signals = Signals.of(OwnText(ways, vectors, ordinary), ways, vectors)
        return FusedIndex(signals, self.weights, embedder)

    def stand_in(self, way: Way, frame: Frame) -> Score:
        """A keyword needs another of the way's words beside it, or to be most of the prompt."""
        typed = distinct_stems(cut(frame.text).words)
        shared = len(set(typed).intersection(distinct_stems(f"{way.alias} {way.id}")))
        supported = shared >= 2 or 2 * shared >= len(typed)
        return Score(0.0, float(supported), {"shared_words": shared})


class FusedIndex:
    fault = None

    def __init__(self, signals: Signals, weights: Weights, embedder: Embedder) -> None:
        ways, self._fitted = signals.ways, weights
        self.ids = [way.id for way in ways]
        self._taught: list[tuple[Heads, NDArray[np.intp]]] = []
        self._signals, self._embedder = signals, embedder
        self._weights, self._bias = np.array([*weights.values, *UNFITTED.values(), 1]), weights.bias
        self._trained = trained_with(embedder.model)
        self._places = self._trained.places(ways) if self._trained else np.full(len(ways), -1)
        self.summary: dict[str, object] = {"examples": sum(len(way.examples) for way in ways)}
        if mismatch := weights.mismatch(embedder.model):  # no fault, as it still scores
            self.summary["mismatch"] = mismatch

    @property
    def rows(self) -> list[WeightedPassage]:
        """What is known of the ways without labels, with targets by position in `ids`."""
        return self._signals.rows()

    def amended(
        self, kept: Sequence[Way], changed: Sequence[Way], vectors: Mapping[str, Vectors]
    ) -> "FusedIndex":
        """An index of the ways `kept` from this one and the `changed`, that shares its memory."""
        assert isinstance(self._signals, Whole)
        signals = Amended(self._signals, kept, changed, vectors)
        return FusedIndex(signals, self._fitted, self._embedder)

    def taught(self, fits: Iterable[tuple[Heads, Collection[str]]]) -> "FusedIndex":
        """The same index under a fit: each root's heads, with the ways that the root gives here."""
        index = copy.copy(self)
        index._taught = [
            (heads, heads.places([way if way in own else "" for way in self.ids]))
            for heads, own in fits
            if heads.model == self._embedder.model.fingerprint
        ]
        return index

    def read(self, prompts: Sequence[Passage], keyword: Flags, eligible: Flags) -> Reading:
        return self._reading(prompts, self._tables(prompts, eligible), keyword, eligible)

    def _tables(self, prompts: Sequence[Passage], eligible: Flags) -> Vectors:
        tables = self._signals.tables(prompts, eligible)
        shift = np.zeros(tables.shape[:2], np.float32)
        if self._trained and self._places.max() >= 0:
            logits = tables @ self._weights[:-1].astype(np.float32) + np.float32(self._bias)
            shift = self._trained.shift(prompts, logits, self._places)
            # A head never overrules what the way's own examples settle.
            is_wanted, is_vetoed = _settled(tables)
            shift[(is_wanted & (shift < 0)) | (is_vetoed & (shift > 0))] = 0
        return np.concatenate([tables, shift[..., None]], axis=2)

    def _reading(
        self, prompts: Sequence[Passage], tables: Vectors, keyword: Flags, eligible: Flags
    ) -> Reading:
        logits = tables @ self._weights.astype(np.float32) + np.float32(self._bias)
        best = logits.max(axis=1, keepdims=True, initial=_LOWEST_LOGIT)
        keyword, eligible = (np.broadcast_to(flags, logits.shape) for flags in (keyword, eligible))
        settled = np.logical_or(*_settled(tables))
        inputs = inputs_of(prompts, self._embedder.model.dimensions)
        return Reading(inputs, logits, logits - best, keyword, eligible, settled)

    def score(self, frame: Frame, eligible: Collection[str], keywords: Collection[str]) -> Scores:
        rows = {way: row for row, way in enumerate(self.ids) if way in eligible}
        if not rows:
            return Scores()
        mask = np.zeros(len(self.ids), bool)
        mask[list(rows.values())] = True
        on_prompt = frame.lane.is_prose
        file = frame.path.removeprefix(frame.project)
        parts = cut(frame.text if on_prompt else file or f"{frame.text} {verbs_of(frame.command)}")

        texts: list[tuple[list[int], str]] = []
        tokens = 0
        for embedded, words in [(parts.embedded, parts.words), *((r, r) for r in parts.requests)]:
            ids = self._embedder.token_ids(embedded)
            if texts and tokens + len(ids) > MAX_TOKENS:
                continue
            if texts:
                self._embedder.begin(ids)
            tokens += len(ids)
            texts.append((ids, words))
        prompts = [Passage(self._embedder.embed_ids(ids), distinct_stems(it)) for ids, it in texts]
        views = self._tables(prompts, mask)
        views[1:, self._places >= 0, -1] -= _PART_HANDICAP
        columns, weights = _COLUMNS, self._weights
        if self._taught and on_prompt:
            keyword = np.array([way in keywords for way in self.ids])
            reading = self._reading(prompts, views, keyword, mask)
            shifts = np.sum([heads.shift(reading, at) for heads, at in self._taught], axis=0)
            views = np.concatenate([views, shifts[..., None]], axis=2)
            columns, weights = (*columns, LEARNT), np.append(weights, 1.0)
        best = views[(views @ weights).argmax(axis=0), np.arange(len(mask))]
        probabilities = sigmoid(best @ weights + self._bias)
        by_way = score_table(rows, probabilities.tolist(), columns, best)
        trigger = "semantic:fused:en" if on_prompt else "semantic:bash:en"
        may_go_ahead = frame.lane is Lane.PROMPT and is_short(frame.text)
        chance = self._trained.go_ahead(prompts[0].vector) if self._trained and may_go_ahead else 0
        return Scores(by_way, trigger, parts.embedded, tokens, go_ahead=GoAhead(chance))


def _settled(tables: Vectors) -> tuple[Flags, Flags]:
    """Where one of a way's examples is a twin of the prompt: a relevant one, and another."""
    twin, veto = (tables[..., COLUMNS.index(name)] for name in ("relevant_twin", "veto"))
    return twin > _SETTLING_TWIN, veto > 0
