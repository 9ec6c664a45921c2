"""Whether a run as a whole passes."""

from collections.abc import Sequence
from dataclasses import dataclass

from waysd.workspace.grading.case import Case, Format
from waysd.workspace.grading.grader import Result, totals
from waysd.workspace.grading.metrics import exceeds, ratio

POSITIVE = "positive"  # the rows of matrices and benchmarks


@dataclass(frozen=True, slots=True)
class Limits:
    direct: float
    situational: float
    positive: float
    f1: float | None = None
    accuracy_percent: float | None = None
    false_positive_percent: float | None = None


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


@dataclass(frozen=True, slots=True)
class RunStatus:
    rates: dict[str, Rate]
    negatives: int
    noisy_negatives: int  # those on which something fired that counts
    accuracy: float
    failed: list[Result]  # each of these fails the run
    breaches: list[str]  # of limits other than the floors

    @property
    def reasons(self) -> list[str]:
        """For the cases that fail the run."""
        alone = sum(not result.is_soft_miss for result in self.failed)
        found = [f"{alone} case{'s' * (alone > 1)} failed"] if alone else []
        return found + [
            f"{group} recall is {rate.rate:.3f}, below its floor of {rate.floor:g}"
            for group, rate in self.rates.items()
            if not rate.is_met
        ]


def group_of(case: Case) -> str | None:
    """The rate that a case counts toward, if it has a floor."""
    if not case.expected:
        return None
    return case.kind or (POSITIVE if case.format in (Format.MATRIX, Format.BENCHMARK) else None)


def verdict_on(results: Sequence[Result], limits: Limits) -> RunStatus:
    floors = {"direct": limits.direct, "situational": limits.situational, POSITIVE: limits.positive}
    rates = {}
    for group, floor in floors.items():
        if own := [result for result in results if group_of(result.case) == group]:
            rates[group] = Rate(sum(not result.missed for result in own), len(own), floor)
    unmet = {group for group, rate in rates.items() if not rate.is_met}
    failed = [
        result
        for result in results
        if not result.passed and (not result.is_soft_miss or group_of(result.case) in unmet)
    ]
    counted = [result for result in results if not result.case.is_edge]
    negatives = [result for result in counted if result.case.is_negative]
    noisy = sum(result.counts.fp > 0 for result in negatives)
    accuracy = ratio(sum(result.passed for result in counted), len(counted))

    breaches = f1_breach(totals(results).f1, limits.f1)
    least, most = limits.accuracy_percent, limits.false_positive_percent
    if least is not None and exceeds(least, 100 * accuracy):
        breaches.append(f"accuracy is {accuracy:.1%}, below {least:g}%")
    if most is not None and not negatives:
        breaches.append("false positives cannot be measured without a negative case")
    elif most is not None and exceeds(100 * (share := ratio(noisy, len(negatives))), most):
        breaches.append(f"something fired on {share:.1%} of the negative cases, above {most:g}%")
    return RunStatus(rates, len(negatives), noisy, accuracy, failed, breaches)


def f1_breach(f1: float, target: float | None) -> list[str]:
    is_short = target is not None and exceeds(target, f1)
    return [f"F1 is {f1:.3f}, below the target of {target:g}"] if is_short else []
