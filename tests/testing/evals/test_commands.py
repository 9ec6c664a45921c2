"""The commands, from files on disk to the results tree. The model's answers are scripted."""

import json
import shutil
import signal
import subprocess

import pytest

from tests.support import resources
from tests.support.eval_suites import SKILL, answer, checked, grader, task, write_skill, write_suite
from tests.support.home import BIN, eventually, write_file, write_way
from waysd.corpus.scan import Scan
from waysd.engine.way import Root
from waysd.testing.evals import fix_history
from waysd.testing.evals.commands import recommend
from waysd.testing.evals.suite import load_suite

JUDGE = {"when": "<rubric>", "text": "PASS: yes\nSCORE: 90\nREASON: It does."}
GUIDED = {"when": "LOW WATER", "text": answer()}


def read(path):
    return json.loads(path.read_text())


def test_a_baseline_run_writes_the_tree_and_the_delta(tmp_path, claude, ways_eval):
    judged = grader("helps", "llm", rubric="Is it useful?", model="haiku")
    tasks = task("a", judged, contains=["Low water"]), task("b", contains=["Low water", "moon"])
    suite = write_skill(
        tmp_path, *tasks, graders=[grader("long", "code", assertions="len(output)")]
    )
    (tmp_path / "results/tides/iteration-9").mkdir(parents=True)
    claude.script(JUDGE, GUIDED, {"text": answer("Go at dawn.")})

    done = ways_eval(suite, "--baseline", expect=1)

    assert "Delta +16.7 pp (75.0% with the skill, 58.3% without)" in done.stdout
    assert "6 calls to Claude" in done.stderr
    run = tmp_path / "results/tides/iteration-10"
    benchmark = read(run / "benchmark.json")
    assert benchmark["run_summary"]["with_skill"]["pass_rate"] == {"mean": 0.75, "stddev": 0.25}
    assert benchmark["delta"]["pass_rate"] == 0.167
    assert (run / "a/without_skill/output-trial-1.txt").read_text() == answer("Go at dawn.")
    assert set(read(run / "a/with_skill/timing.json")) == {"duration_ms_mean", "trials"}
    grading = read(run / "a/without_skill/grading.json")
    assert grading["summary"] == {"passed": 2, "failed": 1, "total": 3, "pass_rate": 0.667}
    rows = [(row["text"], row["score"]) for row in grading["assertion_results"]]
    assert rows == [("_output_contains", 0), ("long", 1), ("helps", 0.9)]
    guided, judge, baseline = claude.calls[:3]
    assert SKILL.strip() in guided["prompt"]
    assert guided["prompt"].endswith(baseline["prompt"])
    assert "tides" not in baseline["prompt"]
    assert [call["options"]["--model"] for call in (guided, judge)] == ["claude-opus-4-8", "haiku"]
    found = ways_eval("diagnose", suite, "--json")["diagnosis"]
    assert found == read(run / "run.json")["diagnosis"]
    assert [(finding["task"], finding["grader"]) for finding in found] == [
        ("b", "_output_contains")
    ]


def test_one_task_by_name_with_no_self_report(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, checked("../a", require_self_report=False), checked("b"))
    write_file(suite.parent / "tasks/a.yaml", (suite.parent / "tasks/..-a.yaml").read_text())
    claude.script({"text": answer("x", "A rule.")})
    report = ways_eval("run", suite, "--task", "The ../a case", "--json")
    assert report["with_skill"][0]["trials"][0]["self_report"] is None
    assert "delta" not in report
    assert ["Self-report" in call["prompt"] for call in claude.calls] == [False]
    assert len(list(tmp_path.glob("results/tides/iteration-1/*/with_skill"))) == 1
    assert "there are ../a, b" in ways_eval("--task", "B", suite, expect=2).stderr


def test_a_claude_that_prints_bare_text_is_graded_and_capped(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, task("a", grader("j", "llm", rubric="?"), contains=["Low"]))
    claude.script(JUDGE | {"bare": True}, GUIDED | {"bare": True})
    assert "up to $2.00 on calls that named no cost" in ways_eval(suite).stderr
    assert "cap of $1.00" in ways_eval(suite, "--max-cost", 1, expect=1).stderr


def test_the_runs_of_a_ways_suite_are_not_walked_as_ways(tmp_path, ways_eval):
    root = tmp_path / "ways"
    ways_eval(write_suite(write_way(root, "tides", pattern="beach").parent / "evals", checked("a")))
    assert (root / "results/tides/iteration-1/a").is_dir()
    walked = [name for name, _, _ in Scan(Root("extra", str(root))).folders()]
    assert walked == ["", "results", "results/tides", "tides", "tides/evals", "tides/evals/tasks"]


def test_a_timeout_is_an_error(tmp_path, claude, ways_eval):
    claude.script({"fail": "hang"})
    report = ways_eval(write_skill(tmp_path, checked("a"), timeout_seconds=0.1), "--json", expect=1)
    assert report["with_skill"][0]["trials"][0]["error"].startswith("timeout")


@pytest.mark.parametrize("rule", [{"fail": "empty"}, {"fail": "signed-out"}, {"cost": 5}])
def test_a_failed_call_is_an_error_even_where_anything_would_pass(
    tmp_path, claude, ways_eval, rule
):
    claude.script(rule)
    assert "ERROR" in ways_eval(write_skill(tmp_path, checked("a")), expect=1).stdout
    folder = tmp_path / "results/tides/iteration-1/a/with_skill"
    assert (folder / "output-trial-1.txt").read_text().startswith("[runner-error] ")
    grading = read(folder / "grading.json")
    assert grading["summary"]["pass_rate"] < 1
    assert grading["errors"][0]["trial"] == 1


def test_a_failed_judge_or_baseline_is_an_error(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, task("a", grader("helps", "llm", rubric="?")))
    claude.script({"when": "<rubric>", "fail": "error"})
    assert "judge-error: " in ways_eval(suite, expect=1).stdout
    claude.script(JUDGE, GUIDED, {"fail": "error"})
    assert ways_eval(suite, "--baseline", "--json", expect=1)["errors"] == 1
    assert len(claude.calls) == 3  # no judge is paid to read an error


def test_nothing_is_written_without_claude_or_on_a_dry_run(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, checked("a"), trials_per_task=2)
    assert "not found" in ways_eval(suite, "--claude", tmp_path / "no", "--json", expect=1)["error"]
    assert ways_eval("iterate", suite, "--dry-run", "--json")["calls"] == 10
    assert claude.calls == []
    assert not (tmp_path / "results").exists()


def test_the_cap_ends_iterate_and_keeps_what_finished(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, checked("a"), trials_per_task=2)
    claude.script({"text": answer(), "cost": 0.5})
    report = ways_eval("iterate", suite, "--max-cost", 1.5, "--json", expect=1)
    assert (report["verdict"], len(report["iterations"])) == (None, 1)
    assert fix_history.load(suite.with_name("ledger.yaml")).next_number == 2
    unfinished = tmp_path / "results/tides/iteration-2"
    assert len(read(unfinished / "a/with_skill/timing.json")["trials"]) == 1
    assert not (unfinished / "benchmark.json").exists()


def test_a_parallel_run_holds_a_lock_and_an_interrupt_keeps_its_trials(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, checked("a"), checked("b"), trials_per_task=2, parallel=True)
    claude.script({"when": "the a walk", "times": 1}, {"fail": "hang"})
    command = [BIN / "ways", "eval", suite, "--claude", claude.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as first:
        try:
            eventually(lambda: len(claude.calls) == 3)  # both tasks are in flight
            refusal = ways_eval("iterate", suite, "--json", expect=1)
        finally:
            first.send_signal(signal.SIGTERM)
        assert b"1 of 4 trials finished" in first.communicate()[0]
    assert "another run" in refusal["error"]
    assert first.returncode == 130
    grading = read(tmp_path / "results/tides/iteration-1/a/with_skill/grading.json")
    assert {row["trial"] for row in grading["assertion_results"]} == {1}


def test_iterate_is_capped_and_then_converges_from_the_ledger(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, checked("a"))
    claude.script({"text": answer("x", "Name the place."), "times": 1}, {"text": answer()})
    assert "[CAPPED]" in ways_eval("iterate", suite, "--max", 2).stdout
    assert "[CONVERGED]" in ways_eval("iterate", suite).stdout
    assert len(claude.calls) == 3
    assert fix_history.load(suite.with_name("ledger.yaml")).status == "converged"


def test_iterate_signals_divergence(tmp_path, claude, ways_eval):
    claude.script(*({"text": answer("x", f"Rule {n}."), "times": 1} for n in range(4)))
    assert "[DIVERGENCE-SIGNAL]" in ways_eval("iterate", write_skill(tmp_path, checked("a"))).stdout
    assert len(claude.calls) == 3


def test_an_unreadable_ledger_stops_iterate_before_it_spends(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, checked("a"))
    broken = write_file(suite.with_name("ledger.yaml"), "iterations: [\n")
    assert "ledger.yaml:1" in ways_eval("iterate", suite, expect=2).stderr
    assert (claude.calls, broken.read_text()) == ([], "iterations: [\n")


def test_compare_changes_the_judge_with_the_model(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, task("a", grader("j", "llm", rubric="?"), contains=["Low"]))
    claude.script(JUDGE, {"when": "big", "text": answer()}, {"text": answer("x", "A rule.")})
    rows = ways_eval("compare", suite, "--models", "big, small", "--json")["models"]
    figures = [[row[key] for key in ("model", "pass", "accuracy", "unclear")] for row in rows]
    assert figures == [["big", 1, 1, 0], ["small", 0, 0.5, 1]]
    assert [call["options"]["--model"] for call in claude.calls] == ["big"] * 2 + ["small"] * 2


@pytest.mark.parametrize("name", ["tides-2", "SKILL.draft.md"])
def test_variant_loads_each_named_skill(tmp_path, claude, ways_eval, monkeypatch, name):
    suite = write_skill(tmp_path, task("a", contains=["moon"]))
    monkeypatch.chdir(tmp_path / "tides")
    for path in ("tides-2/SKILL.md", "tides/SKILL.draft.md"):
        write_file(tmp_path / path, SKILL + "Mind the MOON.")
    claude.script({"when": ["MOON", "name: tides"], "text": "A full moon."})
    printed = ways_eval("variant", suite, "--base", "tides", "--candidate", name).stdout
    assert f"Recommended: candidate ({name}): higher accuracy" in printed
    ways_eval("variant", suite, "--base", "tides", "--candidate", "absent", expect=2)
    assert len(claude.calls) == 2


@pytest.mark.parametrize(
    ("candidate", "choice"),
    [
        ({"accuracy": 0.4, "unclear": 0}, "base"),
        ({"unclear": 0, "mean_duration_ms": 99}, "candidate"),
        ({"mean_duration_ms": 8}, "candidate"),
        ({}, "base"),
        ({"accuracy": 1, "errors": 1}, None),
    ],
)
def test_the_recommendation(candidate, choice):
    base = {"accuracy": 0.5, "unclear": 1, "mean_duration_ms": 9, "errors": 0, "complete": True}
    assert recommend([base, base | candidate])[0] == choice


def test_init_writes_a_suite_that_loads_and_spares_edits(tmp_path, ways_eval, monkeypatch):
    monkeypatch.chdir(write_way(tmp_path, "tides", pattern="beach").parent)
    assert ways_eval("init").stderr == ""
    suite = load_suite(tmp_path / "tides")
    assert (suite.name, suite.trials, suite.timeout_seconds) == ("tides-eval", 2, 240)
    assert [one.id for one in suite.tasks] == ["tides-edge-001", "tides-typical-001"]
    assert suite.tasks[0].graders[0].config.max_retries == 2
    assert not suite.ledger_path.exists()
    assert ways_eval("init", "--skill", "a: b", "--json")["written"] == []
    ways_eval("init", "--skill", "a: b", "--force")
    assert load_suite(suite.path).guidance.name == "a: b"
    monkeypatch.chdir(tmp_path)
    assert "no SKILL.md" in ways_eval("init").stderr


@pytest.mark.parametrize(
    ("folder", "number", "verdict", "warned"),
    [
        ("echo-skill/evals/echo-skill", 1, "CAPPED", ""),
        ("mizchi-skills/meta/skill-selector/evals", 4, "CONVERGED", "executor: mock"),
        ("mizchi-skills/meta/skill-finder/evals", 7, "CONVERGED", "forbidden_match"),
    ],
)
def test_real_suites_and_ledgers_run_unchanged(
    tmp_path, claude, ways_eval, folder, number, verdict, warned
):
    if not (source := resources.DATA / "peer-evals/waxa").is_dir():
        pytest.skip(resources.NO_DATA)
    copy = shutil.copytree(source, tmp_path / "waxa", copy_function=shutil.copyfile)
    suite = load_suite(copy / folder)
    suite.path.parent.chmod(0o755)
    suite.root.chmod(0o755)
    before = suite.ledger_path.read_text() if number > 1 else ""
    wanted = [(f">\n{t.inputs.prompt}", " ".join(t.expected.output_contains)) for t in suite.tasks]
    claude.script(JUDGE, *({"when": prompt, "text": answer(text)} for prompt, text in wanted))

    done = ways_eval("iterate", suite.path, "--max", 1, *["--max-cost", 99] * suite.is_mock)

    assert f"Iteration {number} " in done.stdout
    assert f"[{verdict}]" in done.stdout
    assert warned in done.stderr
    after = iter(suite.ledger_path.read_text().splitlines())
    assert all(line in after for line in before.splitlines())
    report = read(suite.results_folder / suite.guidance.name / "iteration-1/run.json")
    grades = [g for t in report["with_skill"] for trial in t["trials"] for g in trial["graders"]]
    assert not any("Error" in grade["evidence"] for grade in grades)
    assert all(grade["passed"] for grade in grades if grade["type"] in ("code", "llm"))
    assert report["passed"] is (number == 1)


def test_a_mock_suite_spends_only_when_given_a_cap(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, checked("a"), executor="Mock")
    for command in (["run"], ["iterate"], ["compare", "--models", "a"]):
        assert "--max-cost" in ways_eval(*command, suite, expect=2).stderr
    ways_eval(suite, "--dry-run")
    assert claude.calls == []
    ways_eval(suite, "--max-cost", 1)


def test_forbidden_text_fails_a_task(tmp_path, claude, ways_eval):
    suite = write_skill(tmp_path, task("a", contains=["price"], output_not_contains=["float"]))
    claude.script({"text": "Store the price as a float."})
    assert "forbidden: float" in ways_eval(suite, expect=1).stdout


@pytest.mark.parametrize(
    "idle",
    [
        task("a"),
        task("a", grader("g", "self-report", require_present=False), require_self_report=False),
    ],
)
def test_a_task_that_cannot_fail_is_not_scored(tmp_path, claude, ways_eval, idle):
    assert "task `a`" in ways_eval(write_skill(tmp_path, idle, checked("b")), expect=2).stderr
    assert claude.calls == []
