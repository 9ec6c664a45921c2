"""Every outside input to one decision, in the form that the store keeps."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import TypeAdapter

from waysd.engine.news import News
from waysd.engine.rendering import units
from waysd.facts import ABOUT_TEXT
from waysd.matching.scores import Score, Scores

# Questions among the facts.
TRUSTED, POSTCHECKS, MACROS = "trusted", "postchecks", "macros"
# No bar that is worth setting is lower, so lesser scores need not be kept.
_LOWEST_KEPT = 0.05


@dataclass(frozen=True, slots=True)
class KeptScores:
    """Those of an unfinished index, which could not be had again."""

    by_way: dict[str, tuple[float, float]] = field(default_factory=dict)
    trigger: str = ""
    chosen: dict[str, float] | None = None
    multilingual: "KeptScores | None" = None

    @classmethod
    def of(cls, scores: Scores, also: Collection[str], lowest: float) -> Self:
        kept = {
            way: (float(score.probability), float(score.keyword_probability))
            for way, score in scores.by_way.items()
            if way in also or score.probability >= min(lowest, _LOWEST_KEPT)
        }
        second = cls.of(scores.multilingual, also, lowest) if scores.multilingual else None
        chosen = None if scores.chosen is None else dict(scores.chosen)
        return cls(kept, scores.trigger, chosen, second)

    def restored(self) -> Scores:
        by_way = {way: Score(*pair, {}) for way, pair in self.by_way.items()}
        second = self.multilingual.restored() if self.multilingual else None
        return Scores(by_way, self.trigger, chosen=self.chosen, multilingual=second)


@dataclass(frozen=True, slots=True)
class Inputs:
    order: int  # when the agent's state took it in; parallel calls overtake each other
    news: News = field(default_factory=News)
    scopes: tuple[str, ...] = ("agent",)
    paused: bool = False
    muted: tuple[str, ...] = ()
    window: int | None = None  # the session's override
    claude_dir: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    scores: KeptScores | None = None
    undone_at: int | None = None  # on the scale of `order`: the reply never arrived

    def stored(self, *, with_text: bool) -> dict[str, Any]:
        facts = {k: v for k, v in self.facts.items() if with_text or not k.startswith(ABOUT_TEXT)}
        # The reply counts only as a later frame's context, and is kept there.
        kept = replace(self, news=replace(self.news, reply=None), facts=facts)
        found: dict[str, Any] = _INPUTS.dump_python(kept, mode="json", exclude_defaults=True)
        return found


_INPUTS = TypeAdapter(Inputs)


def read_inputs(stored: object) -> Inputs:
    return _INPUTS.validate_python(stored)


def outline(output: str) -> list[int]:
    """A macro's output may hold secrets. The length of each line is all that the budget needs."""
    return [units(line) for line in output.split("\n")]


def filled(lengths: list[int]) -> str:
    return "\n".join("x" * length for length in lengths)
