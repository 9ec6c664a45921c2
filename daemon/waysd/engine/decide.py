"""One scan: match, order, cooldown, budget."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from waysd.corpus.way import Way, ancestors
from waysd.engine import cooldown, rendering
from waysd.engine.decision import Decision, Outcome
from waysd.engine.fire_rule import apply_fire_rule
from waysd.engine.order import in_rank_order
from waysd.engine.state import AgentState, Mark
from waysd.frame import Lane
from waysd.matching.scores import RegexHit, Scores
from waysd.settings import Settings


@dataclass(frozen=True, slots=True)
class Evidence:
    """All that matching found in a frame. It does not depend on what the session has seen."""

    lane: Lane
    ways: Iterable[Way]  # the eligible ones, in id order
    hits: Mapping[str, RegexHit]
    scores: Scores


@dataclass(frozen=True, slots=True)
class Verdict:
    decisions: list[Decision]  # matches in rank order, then the misses
    state: AgentState

    @property
    def shown(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.shown]

    @property
    def text(self) -> str:
        return rendering.SEPARATOR.join(decision.text for decision in self.shown)


def decide(evidence: Evidence, state: AgentState, window: int, settings: Settings) -> Verdict:
    found = apply_fire_rule(
        evidence.lane, evidence.ways, evidence.hits, evidence.scores, state, settings
    )
    marks = dict(state.marks)
    after = replace(state, marks=marks, epoch=state.epoch + 1)
    room = rendering.BUDGET + len(rendering.SEPARATOR)
    decisions = []
    for match in in_rank_order(d for d in found if d.outcome is Outcome.MATCHED):
        decision = _admit(match, after, room, window, settings)
        way = decision.way
        if decision.shown:
            room -= rendering.units(rendering.SEPARATOR + decision.text)
            marks[way.id] = Mark(way.digest, decision.fires, after.position, after.epoch)
        elif decision.outcome is Outcome.HELD_REFIRE:
            marks[way.id] = replace(marks[way.id], hold_logged=True)
        decisions.append(decision)
    return Verdict(decisions + [d for d in found if d.outcome is not Outcome.MATCHED], after)


def _admit(
    match: Decision, state: AgentState, room: int, window: int, settings: Settings
) -> Decision:
    way = match.way
    mark = cooldown.standing_mark(way, state)
    if mark.position is not None:
        quiet = cooldown.quiet_tokens(way, mark.fires, window, settings)
        if state.position - mark.position <= quiet:
            return replace(
                match,
                outcome=Outcome.HELD_REFIRE,
                fires=mark.fires,
                quiet_tokens=quiet,
                is_repeat_hold=mark.hold_logged,
            )
    shown_ancestors = tuple(filter(state.in_context, ancestors(way.id)))
    if match.needs_parent and not shown_ancestors:
        return replace(match, outcome=Outcome.HELD_PARENT)
    text = rendering.render(way)
    if rendering.units(rendering.SEPARATOR + text) > room:
        return replace(match, outcome=Outcome.HELD_CONTEXT_CAP)
    parent_epoch = state.marks[shown_ancestors[0]].epoch if shown_ancestors else state.epoch
    return replace(
        match,
        outcome=Outcome.FIRED if mark.position is None else Outcome.REDISCLOSED,
        fires=mark.fires + 1,
        quiet_tokens=cooldown.quiet_tokens(way, mark.fires + 1, window, settings),
        shown_ancestors=shown_ancestors,
        epochs_since_parent=state.epoch - parent_epoch,
        text=text,
    )
