"""One run of `ways test`, and all that is known once it is over."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hookclient.errors import MisuseError
from waysd.scoring.client import Scorer
from waysd.suites import calibration, coverage
from waysd.suites.calibration import Calibration
from waysd.suites.case import Case, Format
from waysd.suites.comparison import Comparison, compare
from waysd.suites.grading import Grader, Result, totals
from waysd.suites.suite import Suite
from waysd.suites.verdict import Limits, Verdict, f1_breach, verdict_on


@dataclass(frozen=True, slots=True)
class Plan:
    limits: Limits
    tags: Sequence[str] = ()
    ways: Sequence[str] = ()
    golden_only: bool = False
    allow_others: bool = False
    strict: bool = False  # gaps and leaks fail the run
    calibrate: bool = False
    candidate: tuple[str, Path] | None = None  # a way's name, and another version of it


@dataclass(frozen=True, slots=True)
class Run:
    plan: Plan
    grader: Grader
    results: list[Result]
    skipped: list[tuple[Case, str]]  # with the reason
    verdict: Verdict
    gaps: list[coverage.Gap]
    leaks: list[coverage.Leak]
    calibration: Calibration | None
    comparison: Comparison | None

    @property
    def suite(self) -> Suite:
        return self.grader.suite

    @property
    def breaches(self) -> list[str]:
        """What fails the run, other than single cases and floors."""
        target = self.plan.limits.f1
        if self.calibration:
            found = f1_breach(self.calibration.best.counts.f1, target)
        elif pair := self.comparison:
            found = f1_breach(max(totals(pair.before).f1, totals(pair.after).f1), target)
        else:
            found = list(self.verdict.breaches)
        if self.plan.strict:
            found += ["the suite has coverage gaps"] if self.gaps else []
            found += ["some test prompts are also examples"] if self.leaks else []
        return found

    @property
    def failures(self) -> list[str]:
        """Empty if the run passes. A search is there to mend failing cases: they do not count."""
        is_search = self.calibration or self.comparison
        return self.breaches if is_search else self.verdict.reasons + self.breaches


def run(scorer: Scorer, suite: Suite, plan: Plan) -> Run:
    chosen = suite.selected(plan.tags, plan.ways)
    chosen = [case for case in chosen if case.format is Format.GOLDEN or not plan.golden_only]
    skipped = [(case, reason) for case in chosen if (reason := suite.why_skipped(case))]
    cases = [case for case in chosen if not suite.why_skipped(case)]
    if not cases:
        cause = (
            f"every case was left out: {skipped[0][1]}" if skipped else "no golden row was found"
        )
        raise MisuseError(cause)
    if not any(map(suite.field, cases)):
        raise MisuseError("no way or skill is in force, so these cases could not fail")
    if plan.calibrate and not any(case.expected for case in cases):
        raise MisuseError("calibrating needs cases on which something should fire")

    grader = Grader(suite, plan.allow_others)
    results = grader.run(scorer, cases, thresholds=calibration.thresholds() * plan.calibrate)
    only = set(map(suite.id_of, plan.ways))
    return Run(
        plan=plan,
        grader=grader,
        results=results,
        skipped=skipped,
        verdict=verdict_on(results, plan.limits),
        gaps=coverage.gaps(scorer, suite, only),
        leaks=coverage.leaks(suite, only),
        calibration=calibration.calibrate(grader, results) if plan.calibrate else None,
        comparison=compare(scorer, grader, results, *plan.candidate) if plan.candidate else None,
    )
