"""Calibration, A/B runs and coverage."""

import json

import pytest

from tests.support.home import write_way
from tests.support.sample_ways import write_sample_ways
from waysd.engine.frame import Frame, Lane
from waysd.testing.offline import changes
from waysd.workspace.ranking.answers import Answerer
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import Target

COLUMN = "add a column to the users table"


@pytest.fixture
def too_strict(project):
    write_sample_ways(project.ways)
    project.cases(
        {"context": COLUMN, "expected_skills": ["migrations"]},
        {"context": "what is the capital of Peru", "expected_skills": []},
    )
    project.settings.write_bytes(b"semantic_fire_probability: 1  # why\r\nbundled: false\r\n")
    return project


def test_calibrating_applying_and_rolling_back(too_strict):
    project, before = too_strict, too_strict.settings.read_bytes()
    found = project.report("--calibrate", "--target-f1", 0.9)["calibration"]
    assert [point["threshold"] for point in found["curve"]] == [n / 100 for n in range(30, 96, 5)]
    assert (found["current"]["f1"], found["best"]["f1"], found["change"]) == (0, 1, 1)
    assert project.settings.read_bytes() == before

    project.run("--calibrate", "--apply")
    best = found["best"]["threshold"]
    assert project.settings.read_bytes() == before.replace(b"1", str(best).encode())
    assert project.report()["suite_summary"]["threshold_used"] == best
    assert project.report("--calibrate", "--apply")["changed_file"] is None
    project.run("--rollback")
    assert project.settings.read_bytes() == before
    assert "no threshold has been applied" in project.report("--rollback", expect=1)["error"]


def test_a_sweep_fires_what_each_threshold_fires_by_itself(too_strict, bench):
    prompts = [COLUMN, "the users table is slow", "fix this python import"]
    frames, bars = [Frame(Lane.PROMPT, p) for p in prompts], [n / 20 for n in range(20, -1, -1)]
    scorer, target = Scorer(Answerer(bench.library)), Target(str(too_strict.path))
    swept = scorer.rank(target, frames, thresholds=bars)
    assert len({len(fired) for scored in swept for fired in scored.fired_at.values()}) > 2
    for bar in bars:
        alone = scorer.rank(target, frames, thresholds=[bar])
        assert [s.fired_at[bar] for s in swept] == [s.fired_at[bar] for s in alone]


def test_a_target_out_of_reach_fails_and_changes_nothing(too_strict):
    too_strict.cases({"id": "x", "context": "hello", "expected_skills": ["python"]}, name="x.yaml")
    report = too_strict.report("--calibrate", "--apply", "--target-f1", 0.9, expect=1)
    assert report["failures"] == ["F1 is 0.667, below the target of 0.9"]
    assert report["changed_file"] is None


def test_a_setting_that_was_added_is_removed_and_later_lines_stay(project):
    project.settings.write_text("bundled: false")
    changes.apply_threshold(project.path, 0.4)
    project.settings.write_text(project.settings.read_text() + "matcher: fused\n")
    project.run("--rollback")
    assert project.settings.read_text() == "bundled: false\nmatcher: fused\n"


@pytest.fixture
def incumbent(project):
    project.cases(*({"context": word, "expected_skills": ["a"]} for word in ("x", "y", "z")))
    project.write("next.md", "---\npattern: y|z\n---\nNew.\n")
    return write_way(project.ways, "a", pattern="x")


def test_a_better_candidate_is_promoted_and_that_can_be_undone(project, incumbent):
    before = incumbent.read_bytes()
    found = project.report("--compare", "a=next.md")["comparison"]
    flips = {flip["test_id"]: flip["after"]["passed"] for flip in found["flipped"]}
    assert (found["winner"], flips) == ("candidate", {"t1": False, "t2": True, "t3": True})
    assert incumbent.read_bytes() == before

    assert "broke t1" in project.run("--compare", "a=next.md", "--promote")
    assert project.report(expect=1)["suite_summary"]["passed"] == 2
    project.run("--undo")
    assert incumbent.read_bytes() == before


def test_undo_does_not_overwrite_a_later_edit(project, incumbent):
    project.run("--compare", "a=next.md", "--promote")
    incumbent.write_text("edited")
    assert "has been edited since" in project.report("--undo", expect=1)["error"]
    assert incumbent.read_text() == "edited"
    incumbent.unlink()
    project.run("--undo")
    assert "pattern: x" in incumbent.read_text()


def test_a_tie_keeps_the_incumbent_and_a_broken_candidate_is_refused(project, incumbent):
    project.write("next.md", "---\npattern: y\n---\nNew.\n")
    report = project.report("--compare", "a=next.md", "--promote")
    assert (report["comparison"]["winner"], report["changed_file"]) == ("incumbent", None)
    project.write("next.md", "---\npattern: y\n")
    assert "next.md:1: the frontmatter has no closing" in project.refusal("--compare", "a=next.md")


def test_two_versions_of_a_skill(project):
    path = project.write(".claude/skills/helper/SKILL.md", "---\ndescription: Bake bread\n---\n.")
    better = "---\ndescription: Add a column to a database table\n---\n."
    project.write("next.md", better)
    project.write(
        path.with_name("tests.json"), [{"id": 1, "prompt": COLUMN, "expected": "positive"}]
    )
    project.run("--compare", "helper=next.md", "--promote")
    assert path.read_text() == better


def gaps(report):
    return [(gap["kind"], *gap["ways"]) for gap in report["coverage_gaps"]]


def test_coverage_gaps_close_as_cases_are_added(project):
    for way, about in (("amend", "amending git commits"), ("squash", "squashing git commits")):
        write_way(project.ways, way, description=about, vocabulary="git commit history")
    project.golden("amend", direct=["amend it", "amend that commit"])
    lax = "--threshold", 1, "--min-direct", 0, "--min-recall", 0, "--min-situational", 0
    assert gaps(project.report(*lax, "--strict", expect=1)) == [
        ("missing-kind", "amend"),
        ("few-positives", "squash"),
        ("no-negatives",),
        ("no-seam", "amend", "squash"),
    ]
    project.golden("amend", direct=["amend it"], situational=["I forgot a file"])
    project.unrelated("one", "two", "three")
    project.write("prompts.tsv", "P1\tsquash\tsquash them\nS1\tsquash\tfold this into the last one")
    assert gaps(project.report(*lax, "--strict")) == []


def test_a_test_prompt_that_is_an_example_is_reported(project):
    path = write_way(project.ways, "a", description="tables", vocabulary="column")
    example = {"prompt": COLUMN, "relevant": True}
    project.write(path.with_suffix(".examples.jsonl"), json.dumps(example))
    project.golden("a", direct=["a column of tables", COLUMN.title() + "!"])
    [leak] = project.report("--min-direct", 0)["also_examples"]
    assert (leak["way"], leak["line"]) == ("a", 2)
