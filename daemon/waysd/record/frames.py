"""One hook call as the private store keeps it: what came in, and what was made of it."""

import heapq
from typing import Any

from waysd.engine.decide import Verdict
from waysd.frame import Frame
from waysd.matching.scores import Scores

_TOP_SCORES = 5


def scan_detail(frame: Frame, scores: Scores, verdict: Verdict) -> dict[str, Any]:
    """The frame must have been redacted."""
    best = heapq.nlargest(
        _TOP_SCORES, scores.merged().items(), key=lambda item: item[1].probability
    )
    texts = {
        name: getattr(frame, name) for name in ("text", "command", "path", "cwd", "context", "tool")
    }
    return {
        **{name: text for name, text in texts.items() if text},
        "epoch": verdict.state.epoch,
        "top": [
            {"way": way, "probability": round(score.probability, 4)}
            | {name: round(value, 4) for name, value in score.signals.items() if value}
            for way, score in best
        ],
        "decisions": [
            {"way": d.way.id, "outcome": d.outcome, "trigger": d.trigger, "characters": len(d.text)}
            for d in verdict.decisions
        ],
    }
