"""The ledger: what is added, what is kept, and when `iterate` stops."""

import contextlib
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tests.support.eval_suites import answer
from waysd.base.errors import FormatError, MisuseError
from waysd.testing.evals import fix_history, self_report
from waysd.testing.evals.fix_history import Ledger, PastIteration
from waysd.testing.evals.iteration import Progress, record, verdict_on
from waysd.testing.evals.outcomes import Grade, Side, TaskResult, Trial
from waysd.testing.evals.self_report import UnclearPoint

BY_HAND = """\
# Kept by hand.
name:   'shore'    # odd spacing
iterations:
- id: iter-0
  overall_pass_rate: null
- id: iter-4   # after a break
  overall_pass_rate: 41.7
  unclear_points:
    - issue: which beach
      general_fix_rule: |
        Name the place
        in full.
  actions:
    - SKILL.md: added a step
  notes: |
    # not a comment

# What we think.
convergence:
  status: parked
  rationale: Our own words.
next_review: {trigger: spring tides}
"""


def side(*outputs, passed=True, error=""):
    grades = (Grade("g", "text", passed, passed, ""),)
    trials = (Trial(1, text, self_report.parse(text), grades, 1, error) for text in outputs)
    return Side((TaskResult("walk", tuple(trials)),))


def parsed(text):
    return YAML(typ="safe", pure=True).load(text)


def only_added_to(before, after):
    rest = iter(after.split("\n"))
    return all(line in rest for line in before.split("\n"))


def test_a_new_ledger_has_the_tool_written_shape():
    book = Ledger("")
    book.start("shore", "tides")
    record(book, side(answer("x", "Name the place."), answer("x", " NAME the place. ")))
    record(book, side(answer("x", "name the place.")))
    found = parsed(book.text)
    assert (found["eval"], found["skill"]) == ("shore", "tides")
    assert found["patterns"] == [
        {"rule": "Name the place.", "seen_in": [1, 2], "representative_issue": "Which beach?"}
    ]
    keys = ("iter", "overall_pass_rate", "new_unclear_count", "reseen_count", "total_unclear")
    rows = [[entry[key] for key in keys] for entry in found["iterations"]]
    assert rows == [[1, 1, 1, 1, 2], [2, 1, 0, 1, 1]]
    assert found["iterations"][0]["timestamp"].endswith("Z")
    assert found["convergence"]["status"] == "near_convergence"


def test_a_hand_written_ledger_is_read_and_only_added_to():
    book = Ledger(BY_HAND)
    assert book.history == [PastIteration(0, 0, counts=False), PastIteration(4, 1, counts=True)]
    entry = record(book, side(answer("x", "name the place in full.", "Check the moon."))).entry
    assert (entry["iter"], entry["new_rules"], entry["reseen_count"]) == (5, ["Check the moon."], 1)
    assert only_added_to(BY_HAND, book.text)
    assert "\n\n# What we think.\nconvergence:" in book.text
    assert parsed(book.text)["iterations"][:2] == parsed(BY_HAND)["iterations"]


def test_unclear_points_counted_by_hand_are_not_a_quiet_iteration():
    book = Ledger("iterations: [{id: iter-1, overall_pass_rate: 90, per_task: [{unclear: 2}]}]")
    assert record(book, side(answer())).verdict is None


@pytest.mark.parametrize(
    "text",
    [
        "# only a comment",
        "---\n",
        "{}",
        '{"iterations": [{"iter": 0}], "patterns": []}',
        "iterations: []  # none yet\npatterns:  # nor here\n",
        "iterations: ~\npatterns: null",
        "---\niterations: [\n  {iter: 0},  # first\n]\n...\n",
        "  iterations:\n    - iter: 0\n      notes: |+\n        kept\n\n",
        "iterations:\n  - iter: 0\n    notes: |\n      no line end",
        "iterations: &all  # anchored\n  - &first {iter: 0}\n  - *first\n",
        "iterations:\n  - a stray note\n  -\npatterns:\n  - just a rule\n",
    ],
)
def test_any_layout_of_yaml_is_added_to(text):
    book = Ledger(text)
    record(book, side(answer("x", "Check the moon.")))
    record(book, side(answer("x", "Check the moon.")))
    found = parsed(book.text)
    assert [entry["iter"] for entry in found["iterations"][-2:]] == [1, 2]
    assert found["patterns"][-1]["seen_in"] == [1, 2]
    assert all(line[line.index("#") :] in book.text for line in text.split("\n") if "#" in line)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_encoding_and_the_line_ends_are_kept(tmp_path, encoding):
    path = tmp_path / "ledger.yaml"
    path.write_bytes(before := BY_HAND.replace("\n", "\r\n").encode(encoding))
    with fix_history.editing(path) as book:
        record(book, side(answer("x", "潮を見る")))
    text = path.read_bytes().decode(encoding)
    assert path.read_bytes()[:40] == before[:40]
    assert "潮を見る" in text
    assert text.count("\n") == text.count("\r\n")


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"eval: x\niterations:\n  - iter: [1\n", 3),
        (b"eval: x\niterations: twelve\n", 2),
        (b"eval: x\n<<<<<<< HEAD\nskill: a\n=======\n", 3),
        (b"- a list\n", 1),
        (b"a: 1\n---\nb: 2\n", 2),
        (b"iterations: &shared\n  - iter: 1\ncopy: *shared\n", 1),
    ],
)
def test_a_ledger_that_cannot_be_used_is_refused_and_untouched(tmp_path, content, line):
    path = tmp_path / "ledger.yaml"
    path.write_bytes(content)
    with pytest.raises(MisuseError, match=f"ledger.yaml:{line}: "):
        fix_history.rehearse(path)
    with pytest.raises(MisuseError), fix_history.editing(path) as book:
        record(book, side(answer()))
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("new_rules", "verdict"),
    [
        ([0], None),
        ([2, 0, 0], Progress.CONVERGED),
        ([0, 0, 1], None),
        ([0, "0"], None),
        (["0", 0], None),
        ([0, "0", 0], Progress.CONVERGED),
        ([0, "1", 0], None),
        ([2, 1, 2], Progress.DIVERGING),
        ([3, 2, 1], None),
        ([1, 0, 1], None),
        ([1, "1", 1], None),
    ],
)
def test_stopping_rules(new_rules, verdict):
    """A count in quotes is that of an iteration with errors."""
    history = [PastIteration(i, int(n), counts=isinstance(n, int)) for i, n in enumerate(new_rules)]
    assert verdict_on(history) is verdict


NO_TOOLS = answer("x", "R", issue="I have no network access to check the tide table")


@pytest.mark.parametrize(
    ("last", "status", "kinds"),
    [
        (side(answer(), answer()), "converged", []),
        (side(answer("x", "R"), answer()), "converged", ["soft"]),
        (side(NO_TOOLS, NO_TOOLS), "converged", ["setup"]),
        (side(answer("x", "R"), answer("x", "r")), "near_convergence", ["blocking"]),
        (side(answer(), answer(), passed=False), "near_convergence", ["blocking"]),
    ],
)
def test_converged_is_recorded_only_without_a_blocking_residual(last, status, kinds):
    book = Ledger("patterns: [{rule: r}]\niterations: [{iter: 1, overall_pass_rate: 1}]\n")
    turn = record(book, last)
    assert (turn.verdict, book.status) == (Progress.CONVERGED, status)
    assert [residual.kind for residual in turn.residuals] == kinds


def test_an_iteration_with_errors_is_recorded_without_a_rate():
    book = Ledger("iterations: [{iter: 1, overall_pass_rate: 1}]\n")
    assert record(book, side("", error="timeout")).verdict is None
    assert parsed(book.text)["iterations"][1]["overall_pass_rate"] is None
    assert book.status is None


FUZZ = settings(derandomize=True, database=None, deadline=None, max_examples=25)
KEYS = st.sampled_from(
    ["iter", "id", "rule", "seen_in", "unclear_points", "general_fix_rule", "new_rules", "status"]
)
VALUES = st.recursive(
    st.none() | st.integers(0, 9) | st.text("ab #:-\n'é", max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
LEDGERS = st.fixed_dictionaries(
    {},
    optional={
        "patterns": st.lists(VALUES, max_size=2),
        "iterations": st.lists(VALUES, max_size=2),
        "notes": VALUES,
    },
)


@FUZZ
@given(LEDGERS, st.sampled_from([False, None, True]), st.booleans(), st.text(min_size=1))
def test_any_ledger_gains_any_rule_and_loses_nothing(content, flow, indented, text):
    dumper, file = YAML(typ="safe", pure=True), io.StringIO()
    dumper.default_flow_style = flow
    dumper.indent(sequence=4 if indented else 2, offset=2 if indented else 0)
    dumper.dump(content, file)
    before = parsed(file.getvalue())
    book, rule = Ledger(f"# top\n{file.getvalue()}# bottom\n"), f"new{text}"
    book.add_points([UnclearPoint(text, "", rule)] * 2, number := book.next_number)
    book.append(["iterations"], [{"iter": number}])
    pattern = {"rule": rule, "seen_in": [number], "representative_issue": text}
    assert parsed(book.text) == before | {
        "patterns": [*before.get("patterns", []), pattern],
        "iterations": [*before.get("iterations", []), {"iter": number}],
    }
    assert "# top\n" in book.text
    assert "# bottom\n" in book.text


DAMAGE = st.sampled_from(["", "\n", "\t", "- ", ": ", "[", "{", "'", "&a ", "*a", "? ", "!", "|"])


@FUZZ
@given(st.lists(st.tuples(st.integers(0, len(BY_HAND)), st.integers(0, 30), DAMAGE), max_size=3))
def test_a_damaged_ledger_is_refused_or_keeps_its_keys(edits):
    text = BY_HAND
    for start, length, insert in edits:
        text = text[:start] + insert + text[start + length :]
    with contextlib.suppress(FormatError):
        book = Ledger(text)
        number = record(book, side(answer("x", "Check the moon."))).entry["iter"]
        assert Ledger(book.text).history[-1].number == number
        comments = (line for line in text.split("\n") if line.startswith("#"))
        assert all(comment in book.text for comment in comments)


def test_a_windows_1252_ledger_takes_a_rule_in_any_script(tmp_path):
    path = tmp_path / "ledger.yaml"
    path.write_bytes(before := "# réglages\r\neval: x\r\n".encode("cp1252"))
    for expected in (["名前 é"], []):
        with fix_history.editing(path) as book:
            assert book.add_points([UnclearPoint("i", "c", "名前 é")], 1)[0] == expected
    assert path.read_bytes().startswith(before)
