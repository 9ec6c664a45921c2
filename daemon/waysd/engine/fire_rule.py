"""Which ways match. The first rule that applies to a way decides."""

from dataclasses import replace

from waysd.engine.decision import FEEDBACK, Decision, Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.frame import Lane
from waysd.engine.scores import Scores
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.engine.way import ancestors


def semantic_bar(settings: Settings, *, boosted: bool) -> float:
    plain = settings.semantic_fire_probability
    lowered = max(plain * settings.parent_threshold_multiplier, settings.parent_boost_floor)
    return min(plain, lowered) if boosted else plain


def apply_fire_rule(evidence: Evidence, state: AgentState, settings: Settings) -> list[Decision]:
    """Matches, vetoed keywords and near misses, with parents before their children."""
    lane = evidence.lane
    # A path's meaning is read for the sake of checks alone.
    scores = Scores() if lane is Lane.FILE else evidence.scores
    lowest = min(semantic_bar(each, boosted=True) for each in (settings, settings.users_own))
    margin = settings.near_miss_margin
    decisions: list[Decision] = []
    matched: set[str] = set()
    worth_a_look = {*evidence.hits, *evidence.corrected, *scores.contenders(lowest - margin)}
    for way in (way for way in evidence.ways if way.id in worth_a_look):
        own = settings.of(way)
        plain, boosted = semantic_bar(own, boosted=False), semantic_bar(own, boosted=True)
        floor = own.keyword_floor_probability
        hit, chosen = evidence.hits.get(way.id), (scores.chosen or {}).get(way.id)
        if hit and hit.is_rough and way.id not in evidence.interrupting:
            hit = None
        p, _ = scores.best(way.id)
        above = ancestors(way.id)
        parent_shown = any(map(state.in_context, above))
        bar = boosted if parent_shown or not matched.isdisjoint(above) else plain
        support = scores.keyword_support(way.id)
        deciding, trigger = scores.best(way.id, against_threshold=True)

        match = Decision(way, Outcome.MATCHED, trigger)
        if (is_wanted := evidence.corrected.get(way.id)) is not None:
            outcome = Outcome.MATCHED if is_wanted else Outcome.HELD_FEEDBACK
            decision = Decision(way, outcome, FEEDBACK, score=float(is_wanted))
        elif hit and (not hit.needs_floor or support is None or support >= floor):
            decision = replace(match, trigger=hit.trigger, hit=hit)
        elif chosen is not None:
            decision = replace(match, trigger=scores.trigger, score=chosen)
        elif deciding >= bar:
            borrowed = deciding < plain and not parent_shown
            decision = replace(match, score=deciding, threshold=bar, needs_parent=borrowed)
        elif hit:
            decision = Decision(way, Outcome.KEYWORD_GATED, lane, hit, threshold=floor)
        elif lane.is_prose and bar - margin <= p < bar:
            decision = Decision(way, Outcome.NEAR_MISS, lane, threshold=bar)
        else:
            continue
        decisions.append(decision)
        if decision.outcome is Outcome.MATCHED:
            matched.add(way.id)
    return decisions
