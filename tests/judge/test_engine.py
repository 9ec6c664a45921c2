"""Verdicts as an input of the pure engine."""

import pytest

from tests.engine.test_decide import FRESH, outcomes, way
from waysd.engine.decide import decide
from waysd.engine.evidence import Evidence, Judgement
from waysd.engine.frame import Lane
from waysd.engine.scores import Score, Scores
from waysd.engine.settings import Settings

NO = Judgement(0.1, 0.3)


def judged(probabilities, verdicts, state=FRESH, body="text"):
    scores = Scores({w: Score(p, p, {}) for w, p in probabilities.items()}, "semantic")
    ways = [way(w, body) for w in sorted(probabilities)]
    evidence = Evidence(Lane.PROMPT, ways, scores=scores, verdicts=verdicts)
    return decide(evidence, state, 200_000, Settings())


@pytest.mark.parametrize(
    ("judgement", "outcome"),
    [
        (Judgement(0.3, 0.3), "fired"),
        (Judgement(0.299, 0.3), "judge_block"),
        (Judgement(0.0, 0.3, enforced=False), "fired"),
    ],
)
def test_a_verdict_under_its_threshold_blocks_if_enforced(judgement, outcome):
    assert outcomes(judged({"a": 0.9}, {"a": judgement})) == {"a": outcome}


def test_the_judge_can_only_veto():
    assert outcomes(judged({"a": 0.48}, {"a": Judgement(1.0, 0.3)})) == {"a": "near_miss"}


def test_a_blocked_way_starts_no_cooldown():
    blocked = judged({"a": 0.9}, {"a": NO})
    assert (blocked.text, blocked.state.marks) == ("", {})
    assert outcomes(judged({"a": 0.9}, {}, blocked.state)) == {"a": "fired"}


def test_the_cooldown_comes_before_the_gate():
    shown = judged({"a": 0.9}, {})
    assert outcomes(judged({"a": 0.9}, {"a": NO}, shown.state)) == {"a": "held_refire"}


def test_a_block_takes_only_the_descendants_that_needed_its_boost():
    verdict = judged({"a": 0.9, "a/b": 0.41, "a/b/c": 0.41, "a/own": 0.6}, {"a": NO})
    assert {d.way.id: (d.outcome, d.blocked_ancestor) for d in verdict.decisions} == {
        "a": ("judge_block", ""),
        "a/b": ("ancestor_block", "a"),
        "a/b/c": ("ancestor_block", "a"),
        "a/own": ("fired", ""),
    }


def test_a_blocked_way_leaves_its_room_to_the_next():
    both = {"a": 0.9, "b": 0.8}
    assert outcomes(judged(both, {}, body="x" * 6000))["b"] == "held_context_cap"
    assert outcomes(judged(both, {"a": NO}, body="x" * 6000))["b"] == "fired"
