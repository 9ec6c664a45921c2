"""What matching hands to the engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True, slots=True)
class RegexHit:
    trigger: str  # keyword, bash or file
    span: str
    specificity: int
    needs_floor: bool = False  # counts only if the way also reaches the keyword floor
    on_the_act: bool = False  # what matched is the command or the file itself
    is_rough: bool = False  # by skimming a command; it counts only if the way interrupts


class Score(NamedTuple):  # one for each way on every prompt, and quicker to make than a dataclass
    probability: float
    keyword_probability: float  # what the keyword floor is held against
    signals: Mapping[str, float]  # the numbers behind it, for explaining


class _Signals(Mapping[str, float]):
    __slots__ = ("_names", "_row", "_table")

    def __init__(self, names: Mapping[str, int], table: Any, row: int) -> None:
        self._names, self._table, self._row = names, table, row

    def __getitem__(self, name: str) -> float:
        return float(self._table[self._row, self._names[name]])

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def score_table(
    rows: Mapping[str, int], probabilities: Sequence[float], names: Sequence[str], table: Any
) -> dict[str, Score]:
    """Scores from a matrix of ways by signals. Few signals are ever read, so none is copied."""
    columns = {name: column for column, name in enumerate(names)}
    return {
        way: Score(probabilities[row], probabilities[row], _Signals(columns, table, row))
        for way, row in rows.items()
    }


@dataclass(frozen=True, slots=True)
class GoAhead:
    """How far a short prompt, such as "yes", stands for what the last reply offered."""

    chance: float = 0.0
    offer: str = ""  # the end of that reply, if it was scored
    ways: frozenset[str] = frozenset()  # those that owe their score or their match to it

    @property
    def is_likely(self) -> bool:
        return self.chance >= 0.5


@dataclass(frozen=True, slots=True)
class Scores:
    by_way: Mapping[str, Score] = field(default_factory=dict)
    trigger: str = ""
    surface: str = ""  # the text that was embedded
    tokens: int = 0  # embedded for this frame, in all
    # Set where the matcher picks the ways itself, in place of the threshold: way to logged score.
    chosen: Mapping[str, float] | None = None
    multilingual: "Scores | None" = None  # the second model's
    go_ahead: GoAhead = GoAhead()

    def best(self, way: str, *, against_threshold: bool = False) -> tuple[float, str]:
        """The higher of the models' probabilities, with its trigger. -1 if there is none."""
        score = None if against_threshold and self.chosen is not None else self.by_way.get(way)
        own = (score.probability if score else -1.0), self.trigger
        return max(own, self.multilingual.best(way)) if self.multilingual else own

    def contenders(self, lowest: float) -> list[str]:
        """The ways that either model chose, or rates this high."""
        own = [way for way, score in self.by_way.items() if score.probability >= lowest]
        other = self.multilingual.contenders(lowest) if self.multilingual else []
        return [*own, *(self.chosen or ()), *other]

    def merged(self) -> Mapping[str, Score]:
        """Each way's score from the model that rates it higher."""
        other = self.multilingual.by_way if self.multilingual else {}
        higher = {way: s for way, s in other.items() if s.probability >= self.best(way)[0]}
        return {**self.by_way, **higher}

    def is_ruled_out(self, way: str) -> bool:
        """By an irrelevant example of its author's."""
        return way in self.by_way and self.by_way[way].signals.get("veto", 0) > 0

    def keyword_support(self, way: str) -> float | None:
        both = (scores.by_way.get(way) for scores in (self, self.multilingual) if scores)
        return max((score.keyword_probability for score in both if score), default=None)
