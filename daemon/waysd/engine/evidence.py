"""All that is known of a frame before the session's state is consulted."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from waysd.engine.covers import Cover
from waysd.engine.habits import USUAL, Habits
from waysd.engine.interrupts import Attempt
from waysd.engine.lanes import Lane
from waysd.engine.scores import RegexHit, Scores
from waysd.engine.way import Way

_T = TypeVar("_T")
# Questions that start so have the user's text in their answers.
ABOUT_TEXT = "text:"
# How like a prompt each section is, in meaning and in words. It holds none of the prompt.
Topic = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, slots=True)
class Judgement:
    """What the judge said of a way: all that is needed to decide again without the judge."""

    p_yes: float
    threshold: float
    enforced: bool = True  # False in shadow mode

    @property
    def passes(self) -> bool:
        return self.p_yes >= self.threshold

    @property
    def blocks(self) -> bool:
        return self.enforced and not self.passes

    @property
    def verdict(self) -> str:
        return "pass" if self.passes else "block" if self.enforced else "would_block"


@dataclass(frozen=True, slots=True)
class Facts:
    """What a decision had to ask of the world, kept so that it can be made again."""

    answers: dict[str, Any] = field(default_factory=dict)  # JSON values

    def ask(self, question: str, find_out: Callable[[], _T]) -> _T:
        if question not in self.answers:
            self.answers[question] = find_out()
        return cast(_T, self.answers[question])


@dataclass(frozen=True, slots=True)
class Evidence:
    lane: Lane
    ways: Sequence[Way]  # the eligible ones, in id order
    hits: Mapping[str, RegexHit] = field(default_factory=dict)
    scores: Scores = field(default_factory=Scores)
    checks: Sequence[Way] = ()
    check_hits: Mapping[str, RegexHit] = field(default_factory=dict)
    # Ways that something outside asked for, with the trigger: a file that exists, a postcheck.
    requested: Mapping[str, str] = field(default_factory=dict)
    on_session_start: bool = False  # whether these two state triggers are looked at
    on_threshold: bool = False
    interrupting: Collection[str] = ()  # ways that may stop this call
    breaches: Mapping[str, str] = field(default_factory=dict)  # each broken rule's mark for it
    attempt: Attempt = field(default_factory=Attempt)
    macro_output: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, Judgement] = field(default_factory=dict)  # no verdict, no veto
    corrected: Mapping[str, bool] = field(default_factory=dict)  # the user says if it must fire
    habits: Habits = USUAL
    carries_text: bool = True
    touched: str = ""  # a file for whose folder the host now loads the instructions
    topic: Topic | None = None  # of a prompt, for the calls that follow it
    subject: str = ""  # picks the section of an oversized file
    covers: Sequence[Cover] = ()  # less those of ways whose `when` does not hold
    # Not eligible, yet matched like the rest, so that their silence changes nothing for others.
    unheard: Sequence[Way] = ()
    left_to_host: Collection[str] = ()  # rules for this file, which the host loads by itself
