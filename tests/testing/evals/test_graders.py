"""The graders, and the sandbox in which patterns and assertions run."""

import importlib.util

import pytest

from tests.support.eval_suites import answer, grader
from waysd.base.errors import UserError
from waysd.testing.evals import graders, self_report
from waysd.testing.evals.sandbox import ScriptError, require_engine
from waysd.testing.evals.schema import GraderSpec


@pytest.fixture
def grade(sandbox):
    def grade(type, output, says="", **config):
        parsed = GraderSpec.model_validate(grader("g", type, **config))
        report = self_report.parse(output)
        return graders.grade(parsed, output, report, sandbox, lambda *_: (says, ""))

    return grade


@pytest.mark.parametrize(
    ("pattern", "output", "found"),
    [
        (r"\bCI\b", "はCIで", True),
        (r"\d", "\uff13", False),
        ("end$", "end\n", False),
        ("(?m)end$", "end\n", True),
        ("(?is)A.B", "a\nb", True),
        ("(?ix)a b", "A B", True),
        ("(?<year>20)\\k<year>", "2020", True),
        ("b$", "a\0\ud83db", True),
    ],
)
def test_patterns_are_javascript(grade, pattern, output, found):
    assert grade("text", output, regex_match=[pattern]).passed is found
    assert grade("text", output, regex_not_match=[pattern]).passed is not found
    assert grade("text", output, forbidden_match=pattern).passed is not found


@pytest.mark.parametrize("key", ["regex_match", "regex_not_match"])
def test_an_invalid_pattern_fails_its_grader(grade, key):
    result = grade("text", "x", **{key: ["("]})
    assert (result.passed, result.score) == (False, 0)
    assert "SyntaxError" in result.evidence


@pytest.mark.parametrize(
    ("assertion", "output", "holds"),
    [
        ("len(output) > 3", "abc", False),
        ("len(output) === 2", "🌊", True),
        ("'low-water' in output", "at low-water", True),
        ('"high" not in output && "low" in output', "low", True),
        ("'high' not in output", "high", False),
        ("""output === "'a' in output" """, "'a' in output", True),
        ("/'/.test(output) && 's' in output", "it's", True),
        ("(output.split('## S')[0]).trim().split('\\n').length === 1", "a\n\n## S\nb", True),
        ("len(output.split('## S')[0].trim().split('\\n')) == 1", "a\nb\n## S", False),
        ("'tide' in JSON.parse(output); ", '{"tide": 0}', True),
        ("JSON.parse(output).tide // a comment", "not JSON", False),
        ("output.match(/a/)", "a", True),
    ],
)
def test_assertions(grade, assertion, output, holds):
    assert grade("code", output, assertions=[assertion]).passed is holds


def test_python_in_an_assertion_fails_and_says_what_to_write(grade):
    result = grade("code", "y", assertions=["'x' not in output or 'y' in output.lower()"])
    assert not result.passed
    assert ".toLowerCase()" in result.evidence


def test_an_assertion_sees_no_host_and_no_earlier_assertion(sandbox):
    assert sandbox.holds("globalThis.left = 1", "")
    for name in ("left", "std", "os", "require", "process", "fetch"):
        assert sandbox.holds(f"typeof {name} === 'undefined'", ""), name


@pytest.mark.parametrize(
    ("assertion", "cause"),
    [
        ("(() => { for (;;); })()", "stopped after"),
        ("/(a+)+$/.test(output)", "stopped after"),
        ("'x'.repeat(1e9)", "out of memory"),
        ("(function f() { f() })()", "stack"),
        # One call of a built-in, during which QuickJS never looks at its clock.
        ("'a'.repeat(4e6).includes('a'.repeat(2e6) + 'b')", "killed after"),
    ],
)
def test_a_runaway_check_is_stopped_and_the_next_one_runs(sandbox, assertion, cause):
    with pytest.raises(ScriptError, match=cause):
        sandbox.holds(assertion, "a" * 50 + "b")
    assert sandbox.finds("a", "a")


def test_a_missing_engine_names_the_install_command(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="pip install quickjs-ng"):
        require_engine()


@pytest.mark.parametrize(
    ("output", "config", "passed"),
    [
        ("bare", {}, False),
        ("bare", {"require_present": False, "require_all_phases_ok": True}, True),
        (answer(execution="skipped"), {}, True),
        (answer(execution="skipped"), {"require_all_phases_ok": True}, False),
        ("## Self-report", {"require_all_phases_ok": True}, False),
        (answer("x", "a", "b"), {"max_unclear": 2}, True),
        (answer("x", "a"), {"max_unclear": 0}, False),
        ("## Self-report\n### Retries\n2", {"max_retries": 2}, True),
        ("## Self-report\n### Retries\n3", {"max_retries": 2}, False),
    ],
)
def test_self_report_grader(grade, output, config, passed):
    assert grade("self-report", output, **config).passed is passed


@pytest.mark.parametrize(
    ("says", "threshold", "passed", "score", "is_error"),
    [
        ("PASS: yes\nSCORE: 85\nREASON: fine", None, True, 0.85, False),
        ("PASS: yes | SCORE: 85 | REASON: fine", None, True, 0.85, False),
        ("**Pass:** YES", None, True, 1, False),
        ("PASS: no\nREASON: it asks for PASS: yes", None, False, 0, False),
        ("PASS: yes\nSCORE: 69", 0.7, False, 0.69, False),
        ("PASS: no\nSCORE: 70", 70, True, 0.7, False),
        ("PASS: yes|no\nSCORE: 0-100", 0, False, 0, True),
        ("Looks good to me.", None, False, 0, True),
    ],
)
def test_llm_grader(grade, says, threshold, passed, score, is_error):
    limit = {} if threshold is None else {"pass_threshold": threshold}
    result = grade("llm", "x", says, rubric="Is it good?", **limit)
    assert (result.passed, result.score, result.is_judge_error) == (passed, score, is_error)


def test_a_judges_reason_is_cut(grade):
    assert grade("llm", "x", f"PASS: yes\nREASON: {'r' * 300}", rubric="?").evidence == "r" * 240


def test_an_unknown_type_fails(grade):
    assert not grade("behavior", "x").passed


def test_output_contains_is_case_sensitive_and_scores_the_share_found():
    result = graders.output_contains(["low", "Water"], "low water")
    assert (result.passed, result.score) == (False, 0.5)
    assert graders.output_contains([], "").passed
