"""Every signal for some ways: learnt from them all, or by amending what others have taught."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from waysd.engine.way import Way
from waysd.matching.embedding.embedder import Vectors
from waysd.matching.fused.kernel_head import AmendedHead, KernelHead, WeightedPassage
from waysd.matching.fused.lessons import Examples, Lessons, Source, example_row, text_rows
from waysd.matching.fused.off_topic import OffTopic
from waysd.matching.fused.own_text import OwnText
from waysd.matching.fused.passages import Passage, off_topic_prompts, prompt_passages, vectors_of
from waysd.matching.fused.weights import SIGNALS

# An author's "not on this prompt" must hold however sure the rest is. The cosine only explains.
UNFITTED = {"veto": -15.0, "cosine": 0.0}
COLUMNS = (*SIGNALS, *UNFITTED)
_PROMPTS_AT_ONCE = 128


class Signals(ABC):
    ways: Sequence[Way]
    text: Source
    off_topic: OffTopic
    lessons: Lessons

    @staticmethod
    def of(own: OwnText, ways: Sequence[Way], vectors: Mapping[str, Vectors]) -> "Signals":
        return Whole(own, ways, vectors)

    @abstractmethod
    def rows(self) -> list[WeightedPassage]:
        """What is known of the ways without labels, with targets by position in `ways`."""

    def tables(self, prompts: Sequence[Passage], eligible: NDArray[np.bool_]) -> Vectors:
        """Prompts by ways by signals: those with fitted weights, then the others."""
        tables = np.empty((len(prompts), len(eligible), len(COLUMNS)), np.float32)
        for start in range(0, len(prompts), _PROMPTS_AT_ONCE):
            batch = prompts[start : start + _PROMPTS_AT_ONCE]
            found = self.text.signals(batch)
            found |= self.lessons.signals(batch, found)
            # An author's example is on topic, however it reads.
            unclaimed = found["relevant_twin"] == 0
            found["off_topic"] = unclaimed * self.off_topic.signal(batch, found["meaning"])
            found["examples_off_topic"] = found["examples"] * found["off_topic"]
            for column, name in enumerate(COLUMNS):
                tables[start : start + len(batch), :, column] = found[name]
        return tables


class Whole(Signals):
    def __init__(self, own: OwnText, ways: Sequence[Way], vectors: Mapping[str, Vectors]) -> None:
        self.ways, self.text, self.own = ways, own, own
        self.examples = examples = Examples(own, ways, vectors)
        strays = prompt_passages(off_topic_prompts(), vectors)
        everyone = {at: at for at in range(len(ways))}
        ordinary = [WeightedPassage(prompt, 1.0, {}) for prompt in own.ordinary]
        self.other_rows = ordinary + text_rows(own, everyone)
        self.off_topic = OffTopic(strays, _relevant(examples.rows) + self.other_rows)
        rows = examples.rows + ordinary + [WeightedPassage(stray, 1.0, {}) for stray in strays]
        self.first_text_row = len(rows)
        self.head = None
        if taught := np.flatnonzero(examples.count).tolist():
            self.head = KernelHead(rows + text_rows(own, everyone, joined=True), taught)
            examples.share_memory(self.head)
        self.lessons = Lessons(ways, examples, examples.count, self.head, vectors_of(own.ordinary))

    def rows(self) -> list[WeightedPassage]:
        return self.examples.rows + self.other_rows


class Amended(Signals):
    """It holds only what differs from its base, which many may share."""

    def __init__(
        self,
        base: Whole,
        kept: Sequence[Way],
        changed: Sequence[Way],
        vectors: Mapping[str, Vectors],
    ) -> None:
        """`kept` are as the base has them; `changed` are new, or other versions of its ways."""
        self._base = base
        # A way keeps its number in the base, as the examples that it had before still name it.
        numbers = {way.id: at for at, way in enumerate(base.ways)}
        kept = [way for way in kept if way.id in numbers]
        outdated = sorted(set(numbers.values()) - {numbers[way.id] for way in kept})
        self._outdated = frozenset(outdated)
        places = {way.id: numbers[way.id] for way in kept}
        for at, way in enumerate(changed):
            numbers.setdefault(way.id, len(numbers))
            places[way.id] = len(base.ways) + at
        self.ways = sorted([*kept, *changed], key=lambda way: way.id)
        self._numbers = [numbers[way.id] for way in self.ways]
        columns = np.array([places[way.id] for way in self.ways], np.intp)

        texts: list[Source] = [base.own]
        examples = [base.examples]
        renumbered = {at: numbers[way.id] for at, way in enumerate(changed)}
        self._text_rows, joined = [], []
        if changed:
            old = [base.ways[at] for at in outdated]
            own = OwnText(changed, vectors, base.own.ordinary, base.own, old)
            texts.append(own)
            examples.append(Examples(own, changed, vectors))
            self._text_rows = text_rows(own, renumbered)
            joined = text_rows(own, renumbered, joined=True)
        self._added, self._dropped = self._difference(examples[1:], renumbered)

        self.text = _SideBySide(texts, columns)
        self.off_topic = base.off_topic.amended(
            _relevant(self._added) + self._text_rows,
            _relevant([base.examples.rows[at] for at in self._dropped])
            + text_rows(base.own, {at: at for at in outdated}),
        )
        count = np.concatenate([each.count for each in examples])[columns]
        taught = [self._numbers[at] for at in np.flatnonzero(count)]
        old_text = [base.first_text_row + 2 * at + row for at in outdated for row in (0, 1)]
        head: KernelHead | AmendedHead | None = base.head
        if base.head and (changed or outdated):
            head = AmendedHead(base.head, self._added + joined, self._dropped + old_text, taught)
        together = _SideBySide(examples, columns)
        self.lessons = Lessons(self.ways, together, count, head, base.lessons.ordinary)

    def _difference(
        self, fresh: Sequence[Examples], renumbered: Mapping[int, int]
    ) -> tuple[list[WeightedPassage], list[int]]:
        """The examples' rows that the base lacks, and the places of those that no longer hold."""
        base = self._base.examples
        passages = {prompt: it.rows[at].passage for it in fresh for prompt, at in it.places.items()}
        before = {e.prompt for at in self._outdated for e in self._base.ways[at].examples}
        places = {p: base.places[p] for p in before.union(passages) if p in base.places}
        verdicts: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for prompt, way, relevant in _verdicts(base, places):
            if way not in self._outdated:
                verdicts[prompt][way] = relevant
        for each in fresh:
            for prompt, way, relevant in _verdicts(each, each.places):
                verdicts[prompt][renumbered[way]] = relevant
        added, dropped = [], set(places.values())
        for prompt, said in verdicts.items():
            old = base.rows[places[prompt]] if prompt in places else None
            named = [way for way, relevant in said.items() if relevant]
            row = example_row(old.passage if old else passages[prompt], named)
            if old and old.targets == row.targets:
                dropped.remove(places[prompt])
            else:
                added.append(row)
        return added, sorted(dropped)

    def rows(self) -> list[WeightedPassage]:
        base, dropped = self._base, set(self._dropped)
        rows = [row for at, row in enumerate(base.examples.rows) if at not in dropped] + self._added
        rows += [row for row in base.other_rows if self._outdated.isdisjoint(row.targets)]
        places = {number: at for at, number in enumerate(self._numbers)}
        return [
            replace(row, targets={places[way]: share for way, share in row.targets.items()})
            for row in rows + self._text_rows
        ]


@dataclass(frozen=True)
class _SideBySide:
    sources: Sequence[Source]
    columns: NDArray[np.intp]  # among the ways of them all

    def signals(self, prompts: Sequence[Passage]) -> dict[str, Vectors]:
        found = [source.signals(prompts) for source in self.sources]
        return {name: np.hstack([it[name] for it in found])[:, self.columns] for name in found[0]}


def _relevant(rows: Sequence[WeightedPassage]) -> list[WeightedPassage]:
    return [row for row in rows if row.targets]


def _verdicts(examples: Examples, places: Mapping[str, int]) -> Iterator[tuple[str, int, bool]]:
    prompts = {at: prompt for prompt, at in places.items()}
    for relevant, pairs in examples.pairs.items():
        for at, way in pairs[np.isin(pairs[:, 0], list(prompts))].tolist():
            yield prompts[at], way, relevant
