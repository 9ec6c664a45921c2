"""Which ways are asked about, and what is logged of a child that goes with its ancestor."""

from tests.engine.test_decide import way
from tests.judge.test_engine import NO, judged
from waysd.engine.evidence import Evidence
from waysd.engine.frame import Lane
from waysd.engine.scores import Score, Scores
from waysd.judge import gate
from waysd.judge.judge import Hearing
from waysd.judge.ruling import Ruling
from waysd.judge.settings import parse_setup
from waysd.record.events import Origin


def sampled(probabilities, prompt="any", rate=1):
    scores = Scores({w: Score(p, p, {}) for w, p in probabilities.items()})
    evidence = Evidence(Lane.PROMPT, [way(w) for w in [*probabilities, "unscored"]], scores=scores)
    ways = gate.sampled(prompt, evidence, judged(probabilities, {}).decisions, rate)
    return [each.id for each in ways]


def test_the_sample_is_the_likeliest_ways_of_a_silent_or_close_prompt():
    assert sampled({name: at / 100 for at, name in enumerate("abcdefg")}) == list("gfedc")
    assert sampled({"fires": 0.9, "near": 0.48, "far": 0.1}) == ["near", "far"]
    assert sampled({"fires": 0.9, "far": 0.1}) == []


def test_the_sample_takes_its_share_of_prompts():
    def taken(rate):
        return sum(bool(sampled({"a": 0.1}, f"prompt {n}", rate)) for n in range(500))

    assert (taken(0), 30 < taken(0.1) < 70, taken(1)) == (0, True, 500)


def test_a_child_that_the_judge_passed_is_logged_as_blocked_with_its_ancestor(mock):
    family = {"a": 0.9, "a/b": 0.41}
    asked = gate.candidates(judged(family, {}).decisions)
    ruling = Ruling(parse_setup(mock.settings()), asked, (), Hearing({"a": NO.p_yes, "a/b": 0.9}))
    decisions = judged(family, ruling.verdicts()).decisions
    parent, child = ruling.events(Origin("now", "1", "/p", "s", "main"), decisions)
    assert (parent["verdict"], parent["candidates"]) == ("block", "2")
    assert (child["verdict"], child["reason"], child["ancestor"]) == ("block", "ancestor", "a")
    assert not {"judge_ms", "gate_ms", "candidates"} & child.keys()
