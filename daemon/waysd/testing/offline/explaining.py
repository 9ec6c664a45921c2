"""Why a case did not pass, as every kind of report tells it."""

from waysd.workspace.grading.grader import Result, score
from waysd.workspace.grading.suite import Suite

_RUNNERS_UP = 3
_HELD = {
    "keyword_gated": "its pattern matched, but the score is under the keyword floor",
    "held_feedback": "your feedback called it wrong on such a prompt",
    "held_covered": "a way or section of your own covers the same work",
    "held_parent": "it needed a parent that was not shown",
    "held_context_cap": "the reply had no room for it",
    "empty": "its body is empty",
}


def faults(suite: Suite, result: Result) -> list[str]:
    return [
        *(_miss(suite, result, way) for way in result.missed),
        *(f"{activation(suite, result, way)} should not have fired" for way in result.forbidden),
    ]


def activation(suite: Suite, result: Result, way: str) -> str:
    row = result.scored.row(way)
    by_pattern = row and row.trigger and not row.trigger.startswith("semantic")
    figure = f"{score(result.scored, way):.2f}{', by its pattern' if by_pattern else ''}"
    return f"{suite.spelling(way, result.case)} ({figure})"


def shown_scores(suite: Suite, result: Result) -> list[str]:
    """The ways that a case names or that fired, and the few that came nearest."""
    field, own = suite.field(result.case), {*result.case.named, *result.activated}
    ranked = [row.way for row in result.scored.rows if row.way in field]
    return [way for place, way in enumerate(ranked) if way in own or place < _RUNNERS_UP]


def _miss(suite: Suite, result: Result, way: str) -> str:
    name, row = suite.spelling(way, result.case), result.scored.row(way)
    if row is None:
        return f"{name} cannot fire: it is broken, switched off, or left out by `scope` or `when`"
    if row.fired:
        return f"{name} scored {row.probability:.2f}, under the case's {result.case.min_score:g}"
    cause = f": {_HELD[row.outcome]}" if row.outcome in _HELD else ""
    return f"{name} ({row.probability:.2f}) did not fire{cause}"
