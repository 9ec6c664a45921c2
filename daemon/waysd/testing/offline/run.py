"""One run of `ways test`, and all that is known once it is over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from waysd.base.errors import MisuseError, Problem
from waysd.base.rows import SuiteError
from waysd.corpus import slips
from waysd.testing.offline import calibration, coverage
from waysd.testing.offline.calibration import ThresholdSweep
from waysd.testing.offline.comparison import Comparison, compare
from waysd.testing.offline.verdict import Limits, RunStatus, f1_breach, verdict_on
from waysd.workspace.grading.case import Case, Format
from waysd.workspace.grading.grader import Grader, Result, totals
from waysd.workspace.grading.suite import NO_TRIGGER, Suite
from waysd.workspace.ranking.client import Scorer


@dataclass(frozen=True, slots=True)
class Plan:
    limits: Limits
    tags: Sequence[str] = ()
    ways: Sequence[str] = ()
    golden_only: bool = False
    allow_others: bool = False
    allow_skipped: bool = False
    strict: bool = False  # gaps and leaks fail the run
    calibrate: bool = False
    candidate: tuple[str, Path] | None = None  # a way's name, and another version of it


@dataclass(frozen=True, slots=True)
class Run:
    plan: Plan
    grader: Grader
    results: list[Result]
    skipped: list[tuple[Case, str]]  # with the reason
    verdict: RunStatus
    gaps: list[coverage.Gap]
    leaks: list[coverage.Leak]
    calibration: ThresholdSweep | None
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
            found = [*self.verdict.breaches, *self._unchecked()]
        if self.plan.strict:
            found += ["the suite has coverage gaps"] if self.gaps else []
            found += ["some test prompts are also examples"] if self.leaks else []
        return found

    def _unchecked(self) -> list[str]:
        """A bundled way's rows are not this user's to answer for."""
        ways = self.suite.catalog.ways
        own = [
            (way, reason)
            for case, reason in self.skipped
            for way in case.expected
            if way not in ways or ways[way].root != "bundled"
        ]
        dead = dict.fromkeys(way for way, reason in own if reason == NO_TRIGGER)
        found = [f"no prompt can fire {way}, which has golden rows" for way in dead]
        if (rest := sum(reason != NO_TRIGGER for _, reason in own)) and not self.plan.allow_skipped:
            found.append(f"{rest} row{'s' * (rest > 1)} left out, which --allow-skipped permits")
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
    if all(case.is_edge for case in cases):
        raise MisuseError("there are only edge cases, so the run could not fail")
    if plan.calibrate and not any(case.expected for case in cases):
        raise MisuseError("calibrating needs cases on which something should fire")

    grader = Grader(suite, plan.allow_others)
    results = grader.run(scorer, cases, thresholds=calibration.thresholds() * plan.calibrate)
    _refuse_cut_prompts(scorer, grader, results)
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


def _refuse_cut_prompts(scorer: Scorer, grader: Grader, results: Sequence[Result]) -> None:
    """`a # b` may be a prompt and a comment, or all prompt. It matters if the verdict differs."""
    doubtful = [result for result in results if result.case.uncut]
    whole = [replace(r.case, frame=replace(r.case.frame, text=r.case.uncut)) for r in doubtful]
    if problems := [
        Problem(cut.case.file, cut.case.line, slips.cut(cut.case.uncut[len(cut.case.frame.text) :]))
        for cut, uncut in zip(doubtful, grader.run(scorer, whole), strict=True)
        if cut.passed and not uncut.passed
    ]:
        raise SuiteError(problems)
