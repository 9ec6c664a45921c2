import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.eval_suites import answer
from waysd.testing.evals.self_report import PHASES, Phase, UnclearPoint, parse

REPORT = """\
- Planning: stuck: this line is part of the deliverable
## Self-report
### Phase trace
- Understanding: ok
- **Planning**: SKIPPED
- Execution: stuck: no chart to hand
### Unclear points
1. Issue: which beach
   and a second line
   Cause: the root cause: not said
   General Fix Rule: Name the place.
2. Issue: has no rule
   Cause: so it is dropped
3. **Issue:** a cause: of sorts
   - **Cause:**
     on the next line
   - **General Fix Rule**: Use `**bold**` rarely.
### Discretionary fill-ins
- took the north beach
- took Tuesday
### Retries

2 (the route)
## Self-report
### Retries
9
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_part_is_read(line_end):
    report = parse(REPORT.replace("\n", line_end))
    assert report.phases == (
        Phase("Understanding", "ok"),
        Phase("Planning", "skipped"),
        Phase("Execution", "stuck", "no chart to hand"),
        Phase("Formatting", "missing"),
    )
    assert report.unclear == (
        UnclearPoint("which beach", "the root cause: not said", "Name the place."),
        UnclearPoint("a cause: of sorts", "on the next line", "Use `**bold**` rarely."),
    )
    assert (report.fill_ins, report.retries) == (("took the north beach", "took Tuesday"), 2)
    assert not report.is_clean


def test_none_empties_a_section():
    assert parse(answer("x", "A rule.").replace("1. Issue", "(none)\n1. Issue")).is_clean
    assert parse("no report") is None


def test_a_number_too_long_for_int_is_still_many_retries():
    assert parse("## Self-report\n### Retries\n" + "9" * 5000).retries > 1000


PIECES = st.sampled_from(
    [*REPORT.split("\n"), "###", "(none)", "1.", "Issue:", "Cause:", "General Fix Rule:", "²", "\r"]
)
ONE_LINE = st.text(st.characters(exclude_characters="\r\n:\uff1a"), max_size=20).map(
    lambda text: f"a{text}z"
)
FUZZ = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@FUZZ
@given(st.lists(PIECES | st.text(max_size=5) | st.just("\n"), max_size=40), st.sampled_from("\n "))
def test_any_text_gives_a_whole_report(pieces, between):
    report = parse("## Self-report\n" + between.join(pieces))
    assert tuple(phase.name for phase in report.phases) == PHASES
    assert all(point.issue and point.cause and point.rule for point in report.unclear)
    assert report.retries >= 0


@FUZZ
@given(ONE_LINE, st.lists(ONE_LINE, max_size=3))
def test_what_is_reported_is_read_back(reason, rules):
    report = parse(answer("x", *rules, execution=f"stuck: {reason}"))
    assert [point.rule for point in report.unclear] == rules
    assert report.troubled_phases == [Phase("Execution", "stuck", reason)]
