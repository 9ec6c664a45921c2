"""One run of `ways test`, and whether it passes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from waysd.base.errors import MisuseError, Problem
from waysd.base.rows import SuiteError
from waysd.corpus import slips
from waysd.testing.offline import coverage
from waysd.testing.offline.search import THRESHOLDS, Comparison, ThresholdSweep, calibrate, compare
from waysd.testing.offline.steps import Played, StepsCase
from waysd.workspace.grading.case import Case, Format
from waysd.workspace.grading.grader import Grader, Result, exceeds, ratio, totals
from waysd.workspace.grading.suite import NO_TRIGGER, Suite
from waysd.workspace.ranking.client import Scorer


@dataclass(frozen=True, slots=True)
class Plan:
    floors: Mapping[str, float]  # of recall, for each group of rows
    target_f1: float | None = None
    min_accuracy: float | None = None  # in percent
    max_false_positive: float | None = None  # in percent
    tags: Sequence[str] = ()
    ways: Sequence[str] = ()
    golden_only: bool = False
    allow_others: bool = False
    allow_skipped: bool = False
    strict: bool = False  # gaps and leaks fail the run
    calibrate: bool = False
    candidate: tuple[str, Path] | None = None  # a way's name, and another version of it


@dataclass(frozen=True, slots=True)
class Rate:
    """How many rows of one group fired their way."""

    hits: int
    total: int
    floor: float

    @property
    def rate(self) -> float:
        return ratio(self.hits, self.total)

    @property
    def is_met(self) -> bool:
        return not exceeds(self.floor, self.rate)


@dataclass(frozen=True)
class Run:
    plan: Plan
    suite: Suite
    results: Sequence[Result] = ()  # of prompts
    skipped: Sequence[tuple[Case, str]] = ()  # with the reason
    gaps: Sequence[coverage.Gap] = ()
    leaks: Sequence[coverage.Leak] = ()
    calibration: ThresholdSweep | None = None
    comparison: Comparison | None = None
    played: Sequence[Played] = ()  # the cases of steps

    @property
    def is_search(self) -> bool:
        return bool(self.calibration or self.comparison)

    @cached_property
    def rates(self) -> dict[str, Rate]:
        return {
            group: Rate(sum(not result.missed for result in own), len(own), floor)
            for group, floor in self.plan.floors.items()
            if (own := [result for result in self.results if _group_of(result.case) == group])
        }

    @property
    def negatives(self) -> int:
        return sum(result.case.is_negative for result in self.results)

    @property
    def noisy_negatives(self) -> int:
        return sum(result.is_noisy for result in self.results)

    @property
    def accuracy(self) -> float:
        passes = [result.passed for result in self.results if not result.case.is_edge]
        passes += [not each.fault for each in self.played]
        return ratio(sum(passes), len(passes))

    def is_failed_by(self, result: Result) -> bool:
        if result.is_soft_miss and (group := _group_of(result.case)):
            return not self.rates[group].is_met
        return not result.passed

    @property
    def breaches(self) -> list[str]:
        """What fails the run, other than single cases and floors."""
        f1, target = totals(self.results).f1, self.plan.target_f1
        if self.calibration:
            f1 = self.calibration.best.counts.f1
        elif self.comparison:
            f1 = max(f1, totals(self.comparison.after).f1)
        found = []
        if target is not None and exceeds(target, f1):
            found.append(f"F1 is {f1:.3f}, below the target of {target:g}")
        if not self.is_search:
            found += [*self._missed_percentages(), *self._unchecked()]
        if self.plan.strict:
            found += ["the suite has coverage gaps"] if self.gaps else []
            found += ["some test prompts are also examples"] if self.leaks else []
        return found

    def _missed_percentages(self) -> Iterator[str]:
        least, most = self.plan.min_accuracy, self.plan.max_false_positive
        share = ratio(self.noisy_negatives, self.negatives)
        if least is not None and exceeds(least, 100 * self.accuracy):
            yield f"accuracy is {self.accuracy:.1%}, below {least:g}%"
        if most is not None and not self.negatives:
            yield "false positives cannot be measured without a negative case"
        elif most is not None and exceeds(100 * share, most):
            yield f"something fired on {share:.1%} of the negative cases, above {most:g}%"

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
        if self.is_search:
            return self.breaches
        alone = sum(not (result.passed or result.is_soft_miss) for result in self.results)
        alone += sum(bool(each.fault) for each in self.played)
        found = [f"{alone} case{'s' * (alone > 1)} failed"] if alone else []
        found += [
            f"{group} recall is {rate.rate:.3f}, below its floor of {rate.floor:g}"
            for group, rate in self.rates.items()
            if not rate.is_met
        ]
        return found + self.breaches


def _group_of(case: Case) -> str | None:
    """The rate that a case counts toward, if it has a floor."""
    if not case.expected:
        return None
    return case.kind or ("positive" if case.format in (Format.MATRIX, Format.BENCHMARK) else None)


def run(scorer: Scorer, suite: Suite, stepped: Sequence[StepsCase], plan: Plan) -> Run:
    ids = set(map(suite.id_of, plan.ways))
    is_about_prompts = plan.golden_only or plan.calibrate or plan.candidate
    if is_about_prompts and stepped and not suite.cases:
        raise MisuseError("--golden, --calibrate and --compare need prompts, not cases of steps")
    played = [
        Played(case, scorer.play(suite.target, case.way, case.steps, case.branch))
        for case in stepped
        if not is_about_prompts
        and (not ids or case.way in ids)
        and (not plan.tags or not set(plan.tags).isdisjoint(case.tags))
    ]
    # What the steps have answered for need have no prompts.
    named = {way for case in suite.cases for way in case.named}
    ways = ids - ({each.case.way for each in played} - named)
    has_tag = any(not plan.tags or set(plan.tags) & set(case.tags) for case in suite.cases)
    if played and (not (has_tag or ways) or (ids and not ways)):
        return Run(plan, suite, played=played)
    if stepped and not (suite.cases or ids):
        raise MisuseError(f"no case has the tag {' or '.join(plan.tags)}")
    return replace(_of_prompts(scorer, suite, replace(plan, ways=sorted(ways))), played=played)


def _of_prompts(scorer: Scorer, suite: Suite, plan: Plan) -> Run:
    chosen = suite.selected(plan.tags, plan.ways)
    chosen = [case for case in chosen if case.format is Format.GOLDEN or not plan.golden_only]
    skipped = [(case, reason) for case in chosen if (reason := suite.why_skipped(case))]
    cases = [case for case in chosen if not suite.why_skipped(case)]
    if not cases:
        cause = skipped and f"every case was left out: {skipped[0][1]}"
        raise MisuseError(cause or "no golden row was found")
    if not any(map(suite.field, cases)):
        raise MisuseError("no way or skill is in force, so these cases could not fail")
    if all(case.is_edge for case in cases):
        raise MisuseError("there are only edge cases, so the run could not fail")
    if plan.calibrate and not any(case.expected for case in cases):
        raise MisuseError("calibrating needs cases on which something should fire")

    grader = Grader(suite, plan.allow_others)
    results = grader.run(scorer, cases, thresholds=THRESHOLDS * plan.calibrate)
    _refuse_cut_prompts(scorer, grader, results)
    only = set(map(suite.id_of, plan.ways))
    return Run(
        plan=plan,
        suite=suite,
        results=results,
        skipped=skipped,
        gaps=coverage.gaps(scorer, suite, only),
        leaks=coverage.leaks(suite, only),
        calibration=calibrate(grader, results) if plan.calibrate else None,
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
