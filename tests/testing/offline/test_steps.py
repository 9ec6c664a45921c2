"""`ways test` on cases of steps."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.home import write_way
from waysd.base.data import RECIPES

EDIT, COMMIT = {"edit": "a.py", "old": "1", "new": "2"}, {"bash": "git commit -am x"}
SIDECAR = ".claude/ways/tested/tested.steps.yaml"


@pytest.fixture
def tested(project):
    keys = {"paths": "'*.py'", "run": "^make test", "before": "^git commit"}
    write_way(project.ways, "tested", **keys)
    return project


def case(breach_at, *steps, **more):
    return {"id": f"at-{breach_at}", "breach_at": breach_at, "steps": steps, **more}


def test_every_recipe_has_cases_of_both_kinds_and_passes_them(project):
    played = project.report(RECIPES)["steps"]
    kinds = {(each["way"], each["breach_at"] is None) for each in played}
    assert kinds == {(path.name, kind) for path in RECIPES.iterdir() for kind in (True, False)}


def test_it_agrees_with_the_daemon_on_the_cases_that_are_played_there(project):
    cases = Path(__file__).parents[2] / "recipes/cases.steps.jsonl"
    assert "60 of 60 cases of steps passed" in project.run(cases, "--ways", RECIPES)


def test_a_draft_is_tested_where_it_lies(project):
    draft = shutil.copytree(RECIPES / "data-race", project.path / "drafts/data-race")
    assert "2 of 2 cases of steps passed" in project.run(draft)


def test_speaking_early_late_or_at_all_fails_and_names_the_step(tested):
    steps = EDIT, COMMIT, COMMIT
    tested.write(SIDECAR, [case(at, *steps) for at in (0, 1, 2, None)])
    report = tested.report("--junit", "junit.xml", expect=1)
    early = ["tested should not have spoken at step 1 (bash git commit -am x)"]
    late = ["tested was silent at step 0 (edit a.py)"]
    assert [each["faults"] for each in report["steps"]] == [late, [], early, early]
    assert report["suite_summary"]["failed"] == 3
    assert ElementTree.parse("junit.xml").getroot().get("failures") == "3"
    assert "a.py" in report["steps"][1]["said"]


def test_steps_and_prompts_run_together_and_are_chosen_apart(tested):
    tested.keyword_ways("otter")
    tested.cases({"context": "an otter", "expected_skills": ["otter"]})
    tested.write(".claude/tests/rules.yaml", [case(1, EDIT, COMMIT, rule="tested", tags=["git"])])

    def counts(*options):
        report = tested.report(*options)
        return len(report["results"]), len(report["steps"])

    assert counts() == counts("--way", "otter", "--way", "tested") == (1, 1)
    assert counts("--way", "tested") == counts("--filter", "git") == (0, 1)
    assert counts("--way", "otter") == (1, 0)


def test_a_plain_way_speaks_by_its_triggers(project):
    write_way(project.ways, "tested", paths="'*.py'", commands="^git commit")
    cases = [case(0, EDIT), case(1, {"bash": "ls"}, COMMIT), case(None, {"write": "a.md"})]
    project.write(SIDECAR, [*cases, case(0, {"read": "a.py"}, id="read")])
    project.run()


def test_a_rule_that_is_switched_off_does_not_pass_for_silent(tested):
    tested.write(".claude/ways.yaml", "ways:\n  tested: false\n")
    tested.write(SIDECAR, [case(None, COMMIT)])
    assert "tested cannot speak" in tested.run(expect=1)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("steps: [stop]", ":1: `breach_at` is missing"),
        ("breach_at: 1\nsteps: [stop]", ":2: `breach_at` must be a number from 0 to 0"),
        ("breach_at:\nsteps: []", ":3: `steps` must be a list"),
        ("breach_at:\nsteps:\n- run: ls", ":4: a step must have one key of"),
        ("breach_at:\nsteps:\n- bash: ls\n  ouput: x", ":5: `ouput` is not read here"),
        ("breach_at:\nsteps:\n- edit: a.py\n  new: red #fff", ":5: YAML drops `#fff`"),
        ("breach_at:\nrule: tsted\nsteps: [stop]", "did you mean `tested`?"),
    ],
)
def test_a_slip_refuses_the_file(tested, lines, message):
    tested.write(SIDECAR, f"id: one\n{lines}\n")
    assert message in tested.refusal()
