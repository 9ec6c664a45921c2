"""What the engine concluded about one way."""

from dataclasses import dataclass
from enum import StrEnum

from waysd.engine.rules.values import TRIGGER
from waysd.engine.scores import RegexHit
from waysd.engine.way import Way

FEEDBACK = "feedback"  # the trigger of what the user's own word decides


class Outcome(StrEnum):
    MATCHED = "matched"  # only between the fire rule and the cooldown check
    FIRED = "fired"
    REDISCLOSED = "redisclosed"
    EMPTY = "empty"  # it had nothing to say; its cooldown starts all the same
    HELD_REFIRE = "held_refire"
    HELD_FRESH = "held_fresh"  # a section, which the host loaded not long ago
    HELD_COVERED = "held_covered"  # a bundled way, whose work the team's guidance speaks of
    HELD_CONTEXT_CAP = "held_context_cap"
    HELD_HOST = "held_host"  # the event carries no text, so it waits for one that does
    HELD_PARENT = "held_parent"
    JUDGE_BLOCK = "judge_block"
    ANCESTOR_BLOCK = "ancestor_block"  # it matched only on the boost of a way that was blocked
    HELD_FEEDBACK = "held_feedback"  # the user has called it wrong on such a prompt
    KEYWORD_GATED = "keyword_gated"
    NEAR_MISS = "near_miss"


@dataclass(frozen=True, slots=True)
class CheckFigures:
    way_epoch: int
    distance: int
    match: float
    effective: float
    anchored: bool


@dataclass(frozen=True, slots=True)
class Decision:
    way: Way
    outcome: Outcome
    trigger: str
    hit: RegexHit | None = None
    score: float | None = None  # of a semantic match
    threshold: float | None = None  # the bar that the probability was held to
    needs_parent: bool = False  # matched only because an ancestor did in the same scan
    fires: int = 0  # this one included
    quiet_tokens: int = 0
    is_repeat_hold: bool = False  # this cooldown has held the way before
    shown_ancestors: tuple[str, ...] = ()  # nearest first
    epochs_since_parent: int = 0
    blocked_ancestor: str = ""  # the one that the judge blocked
    loaded_at: int | None = None  # where the host loaded a section that is still fresh
    covered_by: str = ""  # the way or section that silenced it
    in_place_of: str = ""  # the bundled way whose match this is
    interrupts: bool = False  # it stops the call
    check: CheckFigures | None = None
    text: str = ""  # as injected

    @property
    def fault(self) -> str:
        """Of a broken rule."""
        return self.hit.span if self.hit and self.hit.trigger == TRIGGER else ""

    @property
    def can_be_vetoed(self) -> bool:
        """The session's state says nothing of a prompt, and the user's word outranks a judge's."""
        return not (self.check or self.way.pattern_strict or self.trigger in ("state", FEEDBACK))

    @property
    def shown(self) -> bool:
        return self.outcome in (Outcome.FIRED, Outcome.REDISCLOSED)
