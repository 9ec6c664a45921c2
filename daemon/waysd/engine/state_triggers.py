"""Ways that fire on the state of the session, not on what was said or done."""

from collections.abc import Iterator

from waysd.engine.cooldown import standing_mark
from waysd.engine.decision import Decision, Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.state import AgentState
from waysd.engine.way import StateTrigger


def matches_by_state(evidence: Evidence, state: AgentState, window: int) -> Iterator[Decision]:
    if not (evidence.requested or evidence.on_session_start or evidence.on_threshold):
        return
    for way in evidence.ways:
        trigger = evidence.requested.get(way.id)
        if not (trigger or way.state_trigger):
            continue
        if way.state_trigger is StateTrigger.SESSION_START:
            if evidence.on_session_start and standing_mark(way, state.marks).position is None:
                trigger = "state"
        elif way.state_trigger is StateTrigger.CONTEXT_THRESHOLD and evidence.on_threshold:
            trigger = "state" if 0 < way.threshold <= 100 * state.position / window else trigger
        if trigger:
            yield Decision(way, Outcome.MATCHED, trigger)
