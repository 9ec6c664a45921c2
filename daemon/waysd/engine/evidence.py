"""All that is known of a frame before the session's state is consulted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from waysd.engine.interrupts import Attempt
from waysd.engine.judgement import Judgement
from waysd.engine.lanes import Lane
from waysd.engine.scores import RegexHit, Scores
from waysd.engine.way import Way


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
    attempt: Attempt = field(default_factory=Attempt)
    macro_output: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, Judgement] = field(default_factory=dict)  # no verdict, no veto
    corrected: Mapping[str, bool] = field(default_factory=dict)  # the user says if it must fire
    subject: str = ""  # picks the section of an oversized file
