"""Which ways match. The first rule that applies to a way decides."""

from collections.abc import Iterator
from dataclasses import replace

from waysd.engine.cooldown import standing_mark
from waysd.engine.decision import FEEDBACK, Decision, Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.lanes import Meaning
from waysd.engine.scores import Scores
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.engine.way import StateTrigger, ancestors

SECTION = "section"  # the trigger
_MOST_SECTIONS = 3  # in one frame


def semantic_bar(settings: Settings, *, boosted: bool) -> float:
    plain = settings.semantic_fire_probability
    lowered = max(plain * settings.parent_threshold_multiplier, settings.parent_boost_floor)
    return min(plain, lowered) if boosted else plain


def lowest_of_note(settings: Settings) -> float:
    """No probability under this fires a way by meaning, or is a near miss."""
    bar = min(semantic_bar(each, boosted=True) for each in (settings, settings.users_own))
    return bar - settings.near_miss_margin


def apply_fire_rule(evidence: Evidence, state: AgentState, settings: Settings) -> list[Decision]:
    """Matches, vetoed keywords and near misses, with parents before their children."""
    lane, lowest = evidence.lane, lowest_of_note(settings)
    scores = Scores() if lane.rules.meaning is Meaning.FOR_CHECKS else evidence.scores
    margin = settings.near_miss_margin
    decisions: list[Decision] = []
    matched: set[str] = set()
    worth_a_look = {*evidence.hits, *evidence.corrected, *scores.contenders(lowest)}
    for way in (way for way in evidence.ways if way.id in worth_a_look):
        if way.section and way.id not in evidence.corrected:
            continue
        if way.rule and way.id not in evidence.hits:
            continue
        own = settings.of(way)
        # A bundled way's head already knows its family, and boosted fires were mostly wrong.
        has_head = way.root.name == "bundled" and settings.matcher == "fused"
        plain, boosted = semantic_bar(own, boosted=False), semantic_bar(own, boosted=not has_head)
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
    return [*decisions, *_sections(evidence, settings)]


def _sections(evidence: Evidence, settings: Settings) -> Iterator[Decision]:
    """The best few. One that was shown lately keeps its place, or lesser ones would follow it."""
    scores, lane = evidence.scores.by_way, evidence.lane
    scored = (w for w in evidence.ways if w.section and w.id in scores) if scores else ()
    ways = (way for way in scored if way.id not in evidence.corrected)
    for way in sorted(ways, key=lambda way: -scores[way.id].probability)[:_MOST_SECTIONS]:
        p, bar = scores[way.id].probability, semantic_bar(settings.of(way), boosted=False)
        if p >= bar:
            yield Decision(way, Outcome.MATCHED, SECTION, score=p, threshold=bar)
        elif lane.is_prose and p >= bar - settings.near_miss_margin:
            yield Decision(way, Outcome.NEAR_MISS, lane, threshold=bar)


def matches_by_state(evidence: Evidence, state: AgentState, window: int) -> Iterator[Decision]:
    """Ways that fire on the state of the session, not on what was said or done."""
    if not (evidence.requested or evidence.on_session_start or evidence.on_threshold):
        return
    for way in evidence.ways:
        trigger = evidence.requested.get(way.id)
        if way.rule or not (trigger or way.state_trigger):
            continue
        if way.state_trigger is StateTrigger.SESSION_START:
            if evidence.on_session_start and standing_mark(way, state.marks).position is None:
                trigger = "state"
        elif way.state_trigger is StateTrigger.CONTEXT_THRESHOLD and evidence.on_threshold:
            trigger = "state" if 0 < way.threshold <= 100 * state.position / window else trigger
        if trigger:
            yield Decision(way, Outcome.MATCHED, trigger)
