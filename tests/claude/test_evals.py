"""`ways eval` through the real Claude Code. The model's answers are scripted."""

import json
import os

import pytest

from tests.claude import rig
from tests.support.eval_suites import answer, grader, task, write_skill, write_suite
from tests.support.home import Home, write_file, write_way
from waysd.testing.evals import fix_history


@pytest.fixture
def home(tmp_path):
    """With our hooks, a way that any of these prompts would fire, and a CLAUDE.md."""
    with Home(tmp_path / "home") as scratch:
        write_way(
            scratch.ways, "walks", "INSTALLED-GUIDANCE", pattern="walk", pattern_strict="true"
        )
        write_file(scratch.path / ".claude/CLAUDE.md", "INSTALLED-GUIDANCE")
        scratch.hookclient("install")
        yield scratch


def evaluate(home, respond, *arguments):
    with rig.hosted(os.environ["WAYS_TEST_CLAUDE"], home.path, respond) as hosted:
        return home.run("ways", "eval", *arguments, **hosted.env).stdout, hosted.bodies


def test_a_way_beats_its_baseline(home):
    way = write_way(home.ways, "shore/tides", "Name LOW WATER.", pattern="walk")
    graders = (
        grader("tide_surface", "text", regex_match=["(?i)low water"]),
        grader("tide_semantic", "llm", rubric="Does it give the state of the tide?"),
    )
    suite = write_suite(way.parent / "evals", task("beach", *graders), model="claude-sonnet-4-5")

    def respond(body):
        asked = json.dumps(body["messages"])
        if "<rubric>" in asked:
            return {"text": f"PASS: {'yes' if 'at noon' in asked else 'no'}\nREASON: Scripted."}
        return {"text": answer() if "LOW WATER" in asked else answer("Go at dawn.")}

    printed, bodies = evaluate(home, respond, suite, "--baseline", "--json")

    report = json.loads(printed)
    assert report["delta"]["pass_rate"] == 0.667
    assert report["cost_usd"] > 0
    sent = [json.dumps(body) for body in bodies]
    assert ["LOW WATER" in text for text in sent] == [True, False, False, False]
    assert not any("INSTALLED-GUIDANCE" in text for text in sent)
    assert not any(body.get("tools") for body in bodies)
    assert not (home.state / "events.jsonl").exists()


def test_iterate_converges(home, tmp_path):
    suite = write_skill(tmp_path, task("beach", contains=["Low water"]), model="claude-sonnet-4-5")
    answers = iter([answer("Low water is at noon.", "Name the place."), answer(), answer()])

    printed, bodies = evaluate(home, lambda body: {"text": next(answers)}, "iterate", suite)

    assert "[CONVERGED]" in printed
    assert len(bodies) == 3
    book = fix_history.load(suite.with_name("ledger.yaml"))
    assert ([past.new_rules for past in book.history], book.status) == ([1, 0, 0], "converged")
