"""One hook call as the private store keeps it: what came in, and what was made of it."""

import heapq
from typing import Any

from waysd.engine import rendering
from waysd.engine.decide import Decided
from waysd.engine.decision import Decision, Outcome
from waysd.engine.frame import Frame
from waysd.engine.scores import Scores
from waysd.engine.state import AgentState
from waysd.engine.way import printable
from waysd.record.texts import as_sent

_TOP_SCORES = 5
_LARGEST_NUMBER = 1 << 53  # that JSON can carry; a backed-off cooldown can be larger
TEXT_FIELDS = ("text", "command", "path", "context")
OTHER_FIELDS = ("cwd", "tool", "event", "project")


def frame_detail(frame: Frame, *, with_text: bool) -> dict[str, Any]:
    """The frame must have been redacted."""
    names = (*TEXT_FIELDS, *OTHER_FIELDS) if with_text else OTHER_FIELDS
    kept = {name: value for name in names if (value := getattr(frame, name))}
    if not frame.carries_text:
        kept["mute"] = True
    # The length helps to find a prompt again in the transcript.
    return kept if with_text else kept | {"no_text": True, "length": len(frame.text)}


def verdict_detail(scores: Scores, before: AgentState, verdict: Decided) -> dict[str, Any]:
    best = heapq.nlargest(
        _TOP_SCORES, scores.merged().items(), key=lambda item: item[1].probability
    )
    return ({"go_ahead": True} if scores.go_ahead.is_likely else {}) | {
        "epoch": verdict.state.epoch,
        "top": [
            {"way": way, "probability": round(score.probability, 4)}
            | {name: round(value, 4) for name, value in score.signals.items() if value}
            for way, score in best
        ],
        "decisions": [
            _decision(each, scores, before) | (_showing(each, verdict) if each.shown else {})
            for each in verdict.decisions
        ],
    }


def _showing(decision: Decision, verdict: Decided) -> dict[str, str]:
    """The store sets the text apart."""
    way = decision.way
    found = {"file": printable(way.path), "text": as_sent(decision, verdict)}
    return found | ({"state": way.state_trigger} if way.state_trigger else {})


def _decision(decision: Decision, scores: Scores, before: AgentState) -> dict[str, Any]:
    way, mark = decision.way, before.marks.get(decision.way.id)
    is_cooling = decision.outcome is Outcome.HELD_REFIRE
    is_gated = decision.outcome is Outcome.KEYWORD_GATED
    probability = scores.keyword_support(way.id) if is_gated else scores.best(way.id)[0]
    figures = {
        "root": way.root.name,
        "digest": way.digest,
        "check": bool(decision.check) or None,
        "from_reply": way.id in scores.go_ahead.ways or None,
        "interrupts": decision.interrupts or None,
        "tokens": rendering.estimated_tokens(decision.text) or None,
        "probability": None if probability is None or probability < 0 else round(probability, 4),
        "threshold": decision.threshold,
        "cooldown": min(decision.quiet_tokens, _LARGEST_NUMBER) or None,
        "shown_at": mark.position if mark and is_cooling else decision.loaded_at,
        "covered_by": decision.covered_by or None,
        "ancestor": decision.blocked_ancestor or None,
    }
    return {
        "way": way.id,
        "outcome": decision.outcome,
        "trigger": decision.trigger,
        "characters": len(decision.text),
    } | {name: value for name, value in figures.items() if value is not None}
