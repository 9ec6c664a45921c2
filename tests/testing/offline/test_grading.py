"""What passes, what fails, and the figures."""

import json
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hookclient import paths, process
from tests.support.home import write_way
from tests.support.sample_ways import write_sample_ways
from waysd.cli import suites
from waysd.engine.settings import Settings
from waysd.record.labels import Label, Labeller, Labels, Need, root_key
from waysd.record.store import Store
from waysd.workspace.library import Library
from waysd.workspace.ranking.answers import Answerer
from waysd.workspace.ranking.client import Scorer

COMMIT = "write the commit message for this"
WORKED_EXAMPLE = [
    {"context": "a b", "expected_skills": ["a.md"], "weight": 2, "tags": ["heavy"]},
    {"context": "c", "expected_skills": ["c", "d"]},
]


def verdicts(report):
    return [result["passed"] for result in report["results"]]


def test_the_worked_example(project):
    project.keyword_ways(*"abcd")
    project.cases(*WORKED_EXAMPLE)
    report = project.report("--simulate", "--export", "out/report.json", expect=1)
    assert report["counts"] == {"tp": 3, "fp": 2, "fn": 1, "tn": 6}
    assert {name: round(value, 3) for name, value in report["suite_summary"].items()} == {
        "total": 2,
        "passed": 1,
        "failed": 1,
        "precision": 0.6,
        "recall": 0.75,
        "f1": 0.667,
        "mcc": 0.478,
        "threshold_used": 0.5,
    }
    first = {"test_id": "t1", "activated": ["a.md", "b"], "precision": 0.5, "recall": 1}
    assert report["results"][0].items() >= first.items()
    assert json.loads((project.path / "out/report.json").read_text()) == report
    assert "precision 0.600  recall 0.750  F1 0.667  MCC 0.478" in project.run(expect=1)


def test_filter_and_verbose(project):
    project.keyword_ways(*"abcd")
    project.cases(*WORKED_EXAMPLE)
    assert "t1" not in project.run("--filter", "heavy")
    assert "a.md 1.00 (fired)" in project.run("--filter", "heavy", "--verbose")
    assert "the tags in use: heavy" in project.refusal("--filter", "light")
    assert "below the target" in project.run("--filter", "heavy", "--target-f1", 0.7, expect=1)


def test_a_yaml_case_fails_on_what_it_forbids_and_not_on_other_extras(project):
    project.keyword_ways("a", "b")
    project.cases(
        {"context": "a b", "expected_skills": ["a"], "expected_absent": ["b"]},
        {"context": "b", "expected_skills": []},
    )
    assert verdicts(project.report(expect=1)) == [False, True]
    assert "noisy t2" in project.run(expect=1)


def test_a_minimum_score_and_the_threshold(project):
    write_sample_ways(project.ways)
    project.cases(
        {"context": COMMIT, "expected_skills": ["commits"], "min_activation_score": 1},
        {"context": "add a column to the users table", "expected_skills": ["migrations"]},
    )
    strict, lax = (project.report("--threshold", bar, expect=1) for bar in (1, 0.05))
    assert (verdicts(strict), verdicts(lax)) == ([False, False], [False, True])
    assert (lax["results"][0]["activated"], lax["counts"]["fn"]) == (["commits"], 1)
    assert lax["suite_summary"]["threshold_used"] == 0.05


def test_golden_misses_are_tolerated_down_to_each_kinds_floor(project):
    project.keyword_ways("a")
    project.golden("a", direct=["a"], situational=["a one", "a two", "a three", "nothing"])
    rates = project.report()["rates"]
    assert (rates["direct"]["rate"], rates["situational"]["rate"]) == (1, 0.75)
    failures = project.report("--min-situational", 0.8, expect=1)["failures"]
    assert failures == ["situational recall is 0.750, below its floor of 0.8"]


def test_one_fire_on_an_unrelated_prompt_fails_the_run(project):
    project.keyword_ways("a")
    project.golden("a", direct=["a"])
    project.unrelated("quiet", "a word")
    assert project.report("--allow-others", expect=1)["negatives"] == {"total": 2, "fired": 1}


def test_another_way_on_a_golden_row_fails_unless_it_is_kin_or_claims_the_prompt(project):
    project.keyword_ways("a", "a/child", "b")
    project.golden("a/child", direct=["a child", "b child"])
    assert verdicts(project.report(expect=1)) == [True, False]
    project.report("--allow-others")
    project.golden("b", direct=["b child"])
    assert project.report()["counts"]["fp"] == 1


def test_golden_rows_that_are_left_out_have_not_passed(project):
    project.keyword_ways("a")
    write_way(project.ways, "b", pattern="b", scope="subagent")
    project.golden("b", direct=["b"])
    rows = [{"kind": "direct", "prompt": "a"}, {"kind": "direct", "prompt": "a", "surface": "tool"}]
    project.write(".claude/ways/a/a.golden.jsonl", "\n".join(map(json.dumps, rows)))
    assert [row["test_id"] for row in project.report(expect=1)["skipped"]] == ["a:2", "b:1"]
    project.settings.write_text("bundled: false\nsemantic_bash: true\n")
    assert project.report("--allow-skipped")["rates"]["direct"]["hits"] == 2
    write_way(project.ways, "b", files="py$")
    assert "no prompt can fire b" in project.run("--allow-skipped", expect=1)


def test_private_labels_count_only_when_asked_for(project, monkeypatch):
    write_way(project.ways, "billing", description="Invoices and refunds", vocabulary="invoice")
    project.cases({"context": "the widget looks odd", "expected_skills": ["billing"]})
    monkeypatch.setenv("XDG_STATE_HOME", str(project.path / "state"))
    process.make_private_dir(paths.run_dir())
    with closing(Store(Path(paths.store()))) as store, closing(Library()) as library:
        monkeypatch.setattr(suites, "Scorer", lambda: Scorer(Answerer(library)))
        root = root_key(library.workspace(str(project.path)).corpus.ways["billing"].root)
        label = Label("the widget looks odd", "billing", root, Need.MUST, Labeller.USER)
        Labels(store).add([label], Settings())
        project.report(expect=1)
        project.report("--with-labels")


def test_any_folder_of_ways_and_one_way_of_it(project):
    project.ways = project.path / "corpus"
    project.keyword_ways("tree/a", "b")
    sidecar = project.golden("tree/a", direct=["a"])
    project.golden("b", direct=["missed"])
    project.unrelated("b is no concern of the other way")
    assert project.report("--ways", "corpus", expect=1) == project.report("corpus", expect=1)
    one = project.report("--ways", "corpus", "--way", "a")
    assert [result["test_id"] for result in one["results"]] == ["none:1", "tree/a:1"]
    assert verdicts(project.report(sidecar)) == [True]


def test_a_folder_with_no_suite_of_its_own_runs_the_projects(project):
    write_way(project.path / "draft", "a", pattern="word")
    project.cases({"context": "word", "expected_skills": ["a"]})
    assert verdicts(project.report("--ways", "draft")) == [True]


def test_a_folder_by_itself_keeps_the_projects_settings_under_any_name(project):
    write_way(project.path / "draft", "a", pattern="word")
    project.cases({"context": "word", "expected_skills": ["a"]})
    project.write(".claude/ways.yml", "semantic_fire_probability: 0.9")
    assert project.report("--ways", "draft")["suite_summary"]["threshold_used"] == 0.9


def test_tests_json(project):
    project.keyword_ways("a", "b")
    rows = [
        {"prompt": "a b", "expected": "positive", "minConfidence": 0.9},
        {"prompt": "b", "expected": "negative"},
        {"prompt": "a", "expected": "negative", "maxConfidence": 1},
        {"prompt": "a", "expected": "edge-case"},
        {"prompt": "a", "expected": "negative", "tags": ["wrong"]},
    ]
    project.write(".claude/ways/a/tests.json", [{"id": n} | row for n, row in enumerate(rows)])
    report = project.report("--min-accuracy=80", "--max-false-positive=30", expect=1)
    assert verdicts(report) == [True, True, True, True, False]
    assert report["counts"] == {"tp": 1, "fp": 1, "fn": 0, "tn": 2}
    assert report["failures"][1:] == [
        "accuracy is 75.0%, below 80%",
        "something fired on 33.3% of the negative cases, above 30%",
    ]


def test_a_benchmark_case_is_a_hit_when_any_of_its_ways_fires(project):
    project.keyword_ways("a", "b")
    project.write("benchmark/test-cases.yaml", "test_cases:\n- {query: b, expected_skills: [a, b]}")
    assert project.report()["suite_summary"]["recall"] == 1


def skill(description):
    return f"---\ndescription: {description}\n---\nBody.\n"


def test_a_plugins_skills_are_judged_among_themselves(project):
    project.keyword_ways("weather")
    project.write("plugin/skills/commits/SKILL.md", skill("Write a git commit message"))
    project.write("plugin/skills/pdf/SKILL.md", skill("Extract text and tables from PDF files"))
    rows = f"P1\tcommits\t{COMMIT}\nP2\tpdf\textract the tables from this pdf\nN1\tNONE\tweather?"
    report = project.report(project.write("plugin/test/prompts.tsv", rows))
    assert [result["activated"] for result in report["results"]] == [["commits"], ["pdf"], []]
    assert report["counts"]["tn"] == 4
    project.write("plugin/test/prompts.tsv", f"{rows}\nN2\tNONE\t{COMMIT}")
    project.report("plugin", expect=1)


def test_commands_are_named_by_their_files(project):
    project.write(".claude/commands/commit-style.md", skill("Write a git commit message"))
    project.write(".claude/commands/db/seed.md", "Fill the database with sample rows.")
    case = {"expected_skills": ["commit-style.md"], "expected_absent": ["db/seed.md"]}
    project.cases({"context": COMMIT, **case})
    assert project.report()["results"][0]["activated"] == ["commit-style.md"]


@pytest.mark.parametrize(("floor", "code", "failures"), [(0.5, 0, "0"), (0.9, 1, "1")])
def test_junit_agrees_with_the_exit_code_whatever_the_text(project, floor, code, failures):
    project.keyword_ways("a")
    project.write("prompts.tsv", "P1\ta\ta\n<&\x1b>\ta\t]]> \uffff\x01 [bold]\n")
    printed = project.run("--junit", "junit.xml", "--min-recall", floor, expect=code)
    root = ElementTree.parse(project.path / "junit.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("2", failures)
    assert [case.get("name") for case in root.iter("testcase")] == ["P1", "<&\ufffd>"]
    assert "[bold]" in printed
    assert "\x1b" not in printed


def test_the_installed_command_uses_the_warm_daemon(warm):
    session = warm.session()
    (session.project / "prompts.tsv").write_text(f"P1\tcommits\t{COMMIT}\n")
    assert "1 of 1 case passed" in warm.run("ways", "test", cwd=session.project).stdout
    (session.project / "prompts.tsv").write_text("P1\tcomits\tanything\n")
    refused = warm.run("ways", "test", cwd=session.project, expect=2).stderr
    assert "prompts.tsv:1: unknown way or skill `comits`; did you mean `commits`?" in refused
