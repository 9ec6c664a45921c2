"""Finding and reading suites."""

import pytest

from tests.support.eval_suites import SKILL, grader, task, write_skill, write_suite
from tests.support.home import write_file, write_way
from waysd.base.errors import MisuseError
from waysd.testing.evals import review
from waysd.testing.evals.suite import load_suite


def test_skill_local_under_any_file_name_and_with_the_defaults(tmp_path):
    path = write_skill(tmp_path, task("a"), skill="other-name", trials_per_task=0)
    suite = load_suite(path.rename(path.with_name("holdout.yaml")))
    assert (suite.guidance.name, suite.guidance.text) == ("other-name", SKILL)
    assert suite.results_folder == tmp_path / "results"
    settings = (suite.trials, suite.timeout_seconds, suite.model, suite.workers)
    assert settings == (1, 300, "claude-opus-4-8", 1)


@pytest.mark.parametrize(("marker", "home"), [(".waxa.yaml", "lib/"), (".waza.yaml", "")])
def test_legacy_layout_follows_the_marker(tmp_path, marker, home):
    path = write_suite(tmp_path / "evals/tides", task("a"), model="mine", parallel=True)
    write_file(tmp_path / f"{home}tides/SKILL.md", SKILL)
    with pytest.raises(MisuseError, match=r"\.waxa\.yaml"):
        load_suite(path)
    settings = "paths: {skills: lib/, results: out/}\ndefaults: {model: theirs, timeout: 7}\n"
    write_file(tmp_path / marker, settings)
    suite = load_suite(path)
    assert (suite.guidance.text, suite.results_folder) == (SKILL, tmp_path / "out")
    assert (suite.model, suite.timeout_seconds, suite.workers) == ("mine", 7, 2)


def test_a_legacy_suite_finds_a_projects_skill(tmp_path):
    write_file(tmp_path / ".waxa.yaml", "")
    skill = write_file(tmp_path / ".claude/skills/tides/SKILL.md", SKILL)
    assert load_suite(write_suite(tmp_path / "evals/tides", task("a"))).guidance.path == skill


def test_a_way_is_tested_as_the_hook_would_inject_it(tmp_path):
    way = write_way(tmp_path / ".claude/ways", "shore/tides", "LOW WATER", pattern="beach")
    beside = load_suite(write_suite(way.parent / "evals", task("a"), skill="shore/tides"))
    write_file(tmp_path / ".waxa.yaml", "")
    by_id = load_suite(write_suite(tmp_path / "evals/tides", task("a"), skill="shore/tides"))
    injected = 'Guidance "shore/tides", from this project\'s ways:\nLOW WATER'
    assert beside.guidance.text == by_id.guidance.text == injected


def test_loosely_written_yaml_is_read_as_meant(tmp_path):
    write_file(tmp_path / "tides/SKILL.md", SKILL)
    folder = tmp_path / "tides/evals"
    write_file(folder / "eval.yaml", "graders:\nconfig: ~\ntasks: ['**/*.{yml,yaml}', t/b.yml]\n")
    write_file(folder / "ledger.yaml", "iterations: []\n")
    (folder / "t").mkdir()
    text = (
        "x-base: &base {type: text, weight: 2}\ninputs: {prompt: 1.10, context: {a: b}}\n"
        "expected: {output_contains: [404, no], require_self_report: False}\n"
        "graders:\n  - <<: *base\n    config: {regex_match: one}\n"
    )
    (folder / "t/b.yml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    suite = load_suite(tmp_path / "tides")
    (only,) = suite.tasks
    assert (suite.name, only.id, only.inputs.prompt) == ("tides-eval", "b", "1.10")
    assert (only.expected.output_contains, only.expected.require_self_report) == (
        ["404", "no"],
        False,
    )
    assert (only.graders[0].type, only.graders[0].config.regex_match) == ("text", ["one"])


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("eval.yaml", "name: x\nconfig:\n  trials_per_task: two\n", r"l:3: `config.trials_per_t"),
        ("eval.yaml", "config: {timeout_seconds: .nan}\n", r"l:1: `config.timeout_seconds`"),
        ("eval.yaml", "name: x\ntasks: [a\n", r"eval.yaml:2: invalid YAML"),
        ("eval.yaml", "tasks: [nowhere/*.yaml]\n", r"matches no file \(looked for nowhere"),
        ("tasks/a.yaml", "id: a\ninputs:\n  context: x\n", r"a.yaml:3: `inputs.prompt` is missing"),
        ("tasks/a.yaml", "inputs: {prompt: x}\ngraders:\n  - [a]\n", r"a.yaml:3: `graders` sh"),
        ("tasks/b.yaml", "id: a\ninputs: {prompt: x}\n", r"b.yaml: the id `a` is already"),
        ("../SKILL.md", "\n", r"SKILL.md is empty"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, file, text, message):
    path = write_skill(tmp_path, task("a"))
    write_file(path.parent / file, text)
    with pytest.raises(MisuseError, match=message):
        load_suite(path)


def test_an_empty_prompt_and_a_rubric_in_points_are_accepted(tmp_path):
    empty = task("a", grader("g", "llm", rubric=["one", "two"])) | {"inputs": {"prompt": ""}}
    suite = load_suite(write_skill(tmp_path, empty))
    assert suite.tasks[0].graders[0].config.rubric == "one\ntwo"
    assert review.warnings(suite) == ["a: its prompt is empty"]


def test_aliases_cannot_blow_up(tmp_path):
    levels = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(12))
    path = write_file(tmp_path / "eval.yaml", "k0: &k0 x\n" + levels)
    with pytest.raises(MisuseError, match="too many values"):
        load_suite(path)


def test_graders_that_do_not_do_what_they_seem_to_are_warned_of(tmp_path):
    graders = [
        grader("h", "action", model={}),
        grader("i", "llm"),
    ]
    found = review.warnings(load_suite(write_skill(tmp_path, task("a", *graders), task("b"))))
    assert found == [
        "a: grader `h` has the unknown type `action`, so it fails",
        "a: grader `i` has no `rubric`, so it fails",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("expected: {output_contain: [a]}", "did you mean `output_contains`"),
        ("expected: {tone: polite}", "`tone` is not read"),
        ("output_contains: [a]", "`output_contains` is not read"),
        ("grader: {type: llm}", "did you mean `graders`"),
        ("graders: [{type: text, regex_match: [a]}]", "`regex_match` is not read"),
        ("graders: [{type: text, config: {contains: a}}]", "`contains` is not read"),
        ("graders: [{type: text}]", "checks nothing"),
        ("graders: [{type: llm, config: {rubric: a, regex_match: a}}]", "does not read `regex_m"),
        ("expected:\n  output_contains: #fff\n", "drops `#fff`"),
        ("expected:\n  output_contains:\n    - see #12\n", "drops `#12`"),
        ("expected:\n  output_contains:\n    - #fff\n", "an empty entry"),
        ("expected: {output_not_contains: 'null'}", "would count as unset"),
        ("graders: [{type: llm}]\ngraders: []", "graders"),
    ],
)
def test_a_check_that_would_not_be_made_is_refused(tmp_path, text, message):
    path = write_skill(tmp_path, task("a"))
    write_file(path.parent / "tasks/a.yaml", f"inputs: {{prompt: x}}\nnotes: [a]\n{text}")
    with pytest.raises(MisuseError, match=rf"a\.yaml:\d: .*{message}"):
        load_suite(path)


@pytest.mark.parametrize("pattern", ["tasks/gone.yaml", "gone/*.yaml"])
def test_tasks_that_are_gone_are_refused(tmp_path, pattern):
    path = write_skill(tmp_path, task("a"))
    path.write_text(f"tasks: [tasks/*.yaml, tasks/*.yml, {pattern}]")
    with pytest.raises(MisuseError, match="gone"):
        load_suite(path)


def test_a_pasted_task_reads_the_same(tmp_path):
    path = write_skill(tmp_path, task("a"))
    text = "inputs:\n\tprompt: x\ngraders:\xa0[{type: TEXT, config: {regex_match: a}}]\n"
    write_file(path.parent / "tasks/a.yaml", text)
    [only] = load_suite(path).tasks
    assert (only.inputs.prompt, only.graders[0].config.regex_match) == ("x", ["a"])


def test_a_glob_that_matches_nothing_is_harmless_only_as_another_ending(tmp_path):
    path = write_skill(tmp_path, task("a"))
    write_file(path.parent / "more/b.yml", "inputs: {prompt: x}\n")
    path.write_text("tasks: [tasks/*.yaml, tasks/*.yml]\n")
    assert len(load_suite(path).tasks) == 1
    for idle in ("more/*.yaml", "tasks/security-*.yaml"):
        path.write_text(f"tasks: [tasks/*.yaml, {idle}]\n")
        with pytest.raises(MisuseError, match="matches no file"):
            load_suite(path)


def test_a_bundled_way_is_unknown_where_those_are_off(tmp_path):
    write_file(tmp_path / ".waxa.yaml", "")
    path = write_suite(tmp_path / "evals/a", task("a"), skill="softwaredev/delivery/commits")
    assert load_suite(path).guidance.name == "softwaredev/delivery/commits"
    write_file(tmp_path / ".claude/ways.yaml", "bundled: false")
    with pytest.raises(MisuseError, match="nor an installed way's id"):
        load_suite(path)
