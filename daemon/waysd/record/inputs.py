"""Every outside input to one decision, in the form that the store keeps."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import TypeAdapter

from waysd.engine.evidence import ABOUT_TEXT
from waysd.engine.news import News
from waysd.engine.scores import GoAhead, Score, Scores

# Questions among the facts.
TRUSTED, POSTCHECKS, MACROS = "trusted", "postchecks", "macros"
ATTEMPT = "attempt"  # of a call that a way may stop: its fingerprint, and whether it is informed
# No bar that is worth setting is lower, so lesser scores need not be kept.
_LOWEST_KEPT = 0.05
_FILLERS = "x\xe9\u20ac\U0001f600"  # of one to four bytes


@dataclass(frozen=True, slots=True)
class KeptScores:
    """Those of an unfinished index, which could not be had again."""

    by_way: dict[str, tuple[float, float]] = field(default_factory=dict)
    trigger: str = ""
    chosen: dict[str, float] | None = None
    multilingual: "KeptScores | None" = None
    go_ahead: GoAhead = field(default_factory=GoAhead)  # less the offer, which is text

    @classmethod
    def of(cls, scores: Scores, also: Collection[str], lowest: float) -> Self:
        kept = {
            way: (float(score.probability), float(score.keyword_probability))
            for way, score in scores.by_way.items()
            if way in also or score.probability >= min(lowest, _LOWEST_KEPT)
        }
        second = cls.of(scores.multilingual, also, lowest) if scores.multilingual else None
        chosen = None if scores.chosen is None else dict(scores.chosen)
        return cls(kept, scores.trigger, chosen, second, replace(scores.go_ahead, offer=""))

    def restored(self) -> Scores:
        by_way = {way: Score(*pair, {}) for way, pair in self.by_way.items()}
        second = self.multilingual.restored() if self.multilingual else None
        return Scores(
            by_way, self.trigger, chosen=self.chosen, multilingual=second, go_ahead=self.go_ahead
        )


@dataclass(frozen=True, slots=True)
class Inputs:
    order: int  # when the agent's state took it in; parallel calls overtake each other
    news: News = field(default_factory=News)
    scopes: tuple[str, ...] = ("agent",)
    paused: bool = False
    muted: tuple[str, ...] = ()
    window: int | None = None  # the session's override
    claude_dir: str = ""
    ways_roots: str = ""  # the daemon's WAYS_ROOTS, which the user's shell may not have
    facts: dict[str, Any] = field(default_factory=dict)
    scores: KeptScores | None = None
    undone_at: int | None = None  # on the scale of `order`: the reply never arrived

    def stored(self, *, with_text: bool) -> dict[str, Any]:
        facts = {k: v for k, v in self.facts.items() if with_text or not k.startswith(ABOUT_TEXT)}
        # The reply counts only as a later frame's context, and is kept there.
        kept = replace(
            self, news=replace(self.news, reply=None, is_reply_private=False), facts=facts
        )
        found: dict[str, Any] = INPUTS.dump_python(kept, mode="json", exclude_defaults=True)
        return found


INPUTS = TypeAdapter(Inputs)


def outline(output: str) -> list[int | list[int]]:
    """A macro's output may hold secrets, and the budget and the cost need only its size.

    That is each line's length or, beyond ASCII, its number of characters of each width.
    """

    def by_width(line: str) -> list[int]:
        counts = Counter(len(each.encode("utf-8", "replace")) for each in line)
        return [counts[width] for width in (1, 2, 3, 4)]

    return [len(line) if line.isascii() else by_width(line) for line in output.split("\n")]


def filled(sizes: list[int | list[int]]) -> str:
    lines = ([size] if isinstance(size, int) else size for size in sizes)
    return "\n".join("".join(map(str.__mul__, _FILLERS, counts)) for counts in lines)
