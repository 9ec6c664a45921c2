"""Checks: short reminders whose urge grows as their way fades, and shrinks each time they fire."""

import math
from collections.abc import Iterator

from waysd.engine.decision import CheckFigures, Decision, Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.fire_rule import semantic_bar
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.engine.way import ancestors

_REGEX_MATCH = 3.0
_MAX_DISTANCE = 30
_ANCHOR_DISTANCE = 5


def due_checks(evidence: Evidence, state: AgentState, settings: Settings) -> Iterator[Decision]:
    """`state` already holds the ways of this scan."""
    for check in evidence.checks:
        if hit := evidence.check_hits.get(check.id):
            match, trigger = _REGEX_MATCH, hit.trigger
        elif check.alias:  # a check is not indexed, and borrows its way's probability
            match, trigger = evidence.scores.best(check.id)
            if match < semantic_bar(
                settings.of(check), boosted=any(map(state.in_context, ancestors(check.id)))
            ):
                continue
        else:
            continue
        way_epoch = state.marks[check.id].epoch if state.in_context(check.id) else None
        distance = (
            _MAX_DISTANCE if way_epoch is None else min(state.epoch - way_epoch, _MAX_DISTANCE)
        )
        fires = state.check_fires.get(check.id, 0) + 1
        effective = match * (math.log(distance + 1) + 1) / fires
        if effective >= check.threshold:
            anchored = distance >= _ANCHOR_DISTANCE and bool(check.anchor)
            figures = CheckFigures(way_epoch or 0, distance, match, effective, anchored)
            yield Decision(check, Outcome.MATCHED, trigger, hit, fires=fires, check=figures)
