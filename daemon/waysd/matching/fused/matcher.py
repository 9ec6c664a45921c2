"""The fused matcher: signals for every way, and one probability from them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waysd.corpus.way import Way
from waysd.embedding.embedder import Embedder, Vectors
from waysd.frame import Frame
from waysd.matching.fused.cutting import cut
from waysd.matching.fused.lessons import Lessons
from waysd.matching.fused.off_topic import OffTopic
from waysd.matching.fused.own_text import OwnText
from waysd.matching.fused.passages import (
    Passage,
    as_prompt,
    off_topic_prompts,
    ordinary_prompts,
    prompt_passages,
)
from waysd.matching.fused.weights import SIGNALS, Weights
from waysd.matching.interface import Index
from waysd.matching.logistic import sigmoid
from waysd.matching.scores import Score, Scores, score_table
from waysd.matching.sections import sections
from waysd.matching.shell.programs import verbs_of
from waysd.matching.words import distinct_stems

MAX_TOKENS = 128  # embedded for one hook call, in all
# An author's "not on this prompt" must hold however sure the rest is. The cosine only explains.
_UNFITTED = {"veto": -15.0, "cosine": 0.0}
_COLUMNS = (*SIGNALS, *_UNFITTED)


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
        own = OwnText(ways, vectors, ordinary)
        signals = Signals(own, OffTopic(own, ways, vectors), Lessons(own, ways, vectors))
        return FusedIndex(ways, signals, self.weights, embedder)

    def stand_in(self, way: Way, frame: Frame) -> Score:
        """A keyword needs another of the way's words beside it, or to be most of the prompt."""
        typed = distinct_stems(cut(frame.text).words)
        shared = len(set(typed).intersection(distinct_stems(f"{way.alias} {way.id}")))
        supported = shared >= 2 or 2 * shared >= len(typed)
        return Score(0.0, float(supported), {"shared_words": shared})


@dataclass(frozen=True)
class Signals:
    own: OwnText
    off_topic: OffTopic
    lessons: Lessons

    def table(self, prompt: Passage, eligible: NDArray[np.bool_]) -> Vectors:
        """Ways by signals: those with fitted weights, then the others."""
        found = self.own.signals(prompt)
        found |= self.lessons.signals(prompt, found, eligible)
        # An author's example is on topic, however it reads.
        unclaimed = found["relevant_twin"] == 0
        found["off_topic"] = unclaimed * self.off_topic.signal(prompt, found["meaning"])
        return np.stack([found[name] for name in _COLUMNS], axis=1)


class FusedIndex:
    fault = None

    def __init__(
        self, ways: Sequence[Way], signals: Signals, weights: Weights, embedder: Embedder
    ) -> None:
        self._ids = [way.id for way in ways]
        self._signals, self._embedder = signals, embedder
        self._weights, self._bias = np.array([*weights.values, *_UNFITTED.values()]), weights.bias
        self.summary = {"examples": sum(len(way.examples) for way in ways)}

    def score(self, frame: Frame, eligible: Collection[str], keywords: Collection[str]) -> Scores:
        rows = {way: row for row, way in enumerate(self._ids) if way in eligible}
        if not rows:
            return Scores()
        mask = np.zeros(len(self._ids), bool)
        mask[list(rows.values())] = True
        on_prompt = frame.lane.is_prose
        file = frame.path.removeprefix(frame.project)
        parts = cut(frame.text if on_prompt else file or f"{frame.text} {verbs_of(frame.command)}")

        tables: list[Vectors] = []
        tokens = 0
        for embedded, words in [(parts.embedded, parts.words), *((r, r) for r in parts.requests)]:
            ids = self._embedder.token_ids(embedded)
            if tables and tokens + len(ids) > MAX_TOKENS:
                continue
            tokens += len(ids)
            prompt = Passage(self._embedder.embed_ids(ids), distinct_stems(words))
            tables.append(self._signals.table(prompt, mask))
        views = np.stack(tables)
        best = views[(views @ self._weights).argmax(axis=0), np.arange(len(mask))]
        probabilities = sigmoid(best @ self._weights + self._bias)
        by_way = score_table(rows, probabilities.tolist(), _COLUMNS, best)
        trigger = "semantic:fused:en" if on_prompt else "semantic:bash:en"
        return Scores(by_way, trigger, parts.embedded, tokens)
