"""What matching hands to the engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class RegexHit:
    trigger: str  # keyword, bash or file
    span: str
    specificity: int
    needs_floor: bool = False  # counts only if the way also reaches the keyword floor


@dataclass(frozen=True, slots=True)
class Score:
    probability: float
    keyword_probability: float  # what the keyword floor is held against
    signals: Mapping[str, float]  # the numbers behind it, for explaining


@dataclass(frozen=True, slots=True)
class Scores:
    by_way: Mapping[str, Score] = field(default_factory=dict)
    trigger: str = ""
    surface: str = ""  # the text that was embedded
    tokens: int = 0  # embedded for this frame, in all
    # Set where the matcher picks the ways itself, in place of the threshold: way to logged score.
    chosen: Mapping[str, float] | None = None
