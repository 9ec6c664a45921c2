import pytest

from tests.support.eval_suites import answer
from waysd.testing.evals import self_report
from waysd.testing.evals.diagnosis import diagnose
from waysd.testing.evals.outcomes import Grade, Side, TaskResult, Trial


def trial(execution="OK", error="", **passed):
    def type_of(name):
        return "llm" if "semantic" in name else "self-report" if name == "report" else "text"

    grades = tuple(Grade(name, type_of(name), bool(ok), ok, "") for name, ok in passed.items())
    return Trial(1, "", self_report.parse(answer(execution=execution)), grades, 1, error)


@pytest.mark.parametrize(
    ("trials", "stages"),
    [
        ([trial(words=1, semantic=1)], []),
        ([trial(words=0, semantic=0)], [(1, "words")]),
        ([trial(words=0, semantic=1)] * 2, [(2, "words")]),
        ([trial(words=0, semantic=1), trial(words=1, semantic=1)], [(3, "words")]),
        ([trial("stuck: no network access", report=0)], [(4, "")]),
        ([trial("stuck: cannot run `tide --today` here", report=0)], [(4, "")]),
        ([trial("stuck: ツールが使えない", report=0)], [(4, "")]),
        ([trial("stuck: the skill does not say which tool to use", report=0)], [(None, "report")]),
        ([trial(words=0)], [(None, "words")]),
        ([trial(words=1, semantic=0)], [(None, "semantic")]),
        ([trial(error="timeout", words=0), trial(words=1)], []),
        (
            [trial(a_surface=0, a_semantic=1, b_surface=0, b_semantic=0)],
            [(1, "b_surface"), (2, "a_surface")],
        ),
    ],
)
def test_stages(trials, stages):
    findings = diagnose(Side((TaskResult("walk", tuple(trials)),)))
    assert [(finding.stage, finding.grader) for finding in findings] == stages
