"""Ways that were due on an event that carries no text, and come with the next one that does."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from waysd.engine.decision import Decision, Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.lanes import Lane
from waysd.engine.state import AgentState, Waiting

_SUBJECT_CHARACTERS = 1_000


def due(evidence: Evidence, state: AgentState) -> Iterator[Decision]:
    """The ways, then the checks."""
    if not state.waiting or not evidence.carries_text or evidence.lane is Lane.PROMPT:
        return
    for way in (*evidence.ways, *evidence.checks):
        if was := state.waiting.get(key_of(way.kind, way.id)):
            match = Decision(way, Outcome.MATCHED, was.trigger, was.hit, was.score)
            yield replace(match, needs_parent=was.needs_parent, check=was.check, fires=was.fires)


def key_of(kind: str, way_id: str) -> str:
    return f"{kind} {way_id}"


def left(
    evidence: Evidence, state: AgentState, decisions: list[Decision], breaches: Mapping[str, str]
) -> dict[str, Waiting]:
    """What waits after these decisions. Nothing outlasts its turn."""
    waiting = {} if evidence.lane is Lane.PROMPT else dict(state.waiting)
    for each in decisions:
        key = key_of(each.way.kind, each.way.id)
        if each.outcome is not Outcome.HELD_HOST:
            waiting.pop(key, None)
            continue
        waiting[key] = Waiting(
            each.trigger,
            each.hit and replace(each.hit, on_the_act=False),  # it is too late to stop the call
            *(each.score, each.needs_parent, each.check, each.fires),
            subject=evidence.subject[:_SUBJECT_CHARACTERS],
            breach=breaches.get(each.way.id, ""),
        )
    return waiting
