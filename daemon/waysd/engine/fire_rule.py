"""Which ways match. The first rule that applies to a way decides."""

from collections.abc import Iterable, Mapping

from waysd.corpus.way import Way, ancestors
from waysd.engine.decision import Decision, Outcome
from waysd.engine.state import AgentState
from waysd.frame import Lane
from waysd.matching.scores import RegexHit, Scores
from waysd.settings import Settings


def apply_fire_rule(
    lane: Lane,
    ways: Iterable[Way],
    hits: Mapping[str, RegexHit],
    scores: Scores,
    state: AgentState,
    settings: Settings,
) -> list[Decision]:
    """Matches, vetoed keywords and near misses. `ways` must have parents before children."""
    plain = settings.semantic_fire_probability
    boosted = min(
        plain, max(plain * settings.parent_threshold_multiplier, settings.parent_boost_floor)
    )
    worth_a_look = boosted - settings.near_miss_margin
    decisions: list[Decision] = []
    matched: set[str] = set()
    for way in ways:
        hit, score = hits.get(way.id), scores.by_way.get(way.id)
        chosen = scores.chosen.get(way.id) if scores.chosen else None
        p = score.probability if score else None
        if hit is None and chosen is None and (p is None or p < worth_a_look):
            continue
        above = ancestors(way.id)
        parent_shown = any(map(state.in_context, above))
        bar = boosted if parent_shown or not matched.isdisjoint(above) else plain
        floor = settings.keyword_floor_probability

        if hit and (not hit.needs_floor or score is None or score.keyword_probability >= floor):
            decision = Decision(way, Outcome.MATCHED, hit.trigger, hit, probability=p)
        elif chosen is not None:
            decision = Decision(way, Outcome.MATCHED, scores.trigger, score=chosen, probability=p)
        elif scores.chosen is None and p is not None and p >= bar:
            borrowed = p < plain and not parent_shown
            decision = Decision(way, Outcome.MATCHED, scores.trigger, None, p, p, bar, borrowed)
        elif hit and score:
            best = score.keyword_probability
            decision = Decision(way, Outcome.KEYWORD_GATED, lane, hit, None, best, floor)
        elif lane is Lane.PROMPT and p is not None and bar - settings.near_miss_margin <= p < bar:
            decision = Decision(way, Outcome.NEAR_MISS, lane, probability=p, threshold=bar)
        else:
            continue
        decisions.append(decision)
        if decision.outcome is Outcome.MATCHED:
            matched.add(way.id)
    return decisions
