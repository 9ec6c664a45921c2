"""What fired, held against what each case expects."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from waysd.engine.way import ancestors
from waysd.workspace.grading.case import Case, Format
from waysd.workspace.grading.names import Names
from waysd.workspace.grading.suite import Suite
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import Catalog, Scored, Target

if TYPE_CHECKING:
    from waysd.corpus.golden import GoldenRow
# In these, one miss is tolerated while the rate of hits stays above a floor.
_SOFT_FORMATS = (Format.GOLDEN, Format.MATRIX, Format.BENCHMARK)


class Confusion(NamedTuple):
    """A rate with a zero denominator is 0."""

    tp: float = 0
    fp: float = 0
    fn: float = 0
    tn: float = 0

    @property
    def precision(self) -> float:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def f1(self) -> float:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def mcc(self) -> float:
        tp, fp, fn, tn = self
        return ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def exceeds(one: float, other: float) -> bool:
    """Weights such as 0.1 leave rounding errors, which must not decide a tie or miss a floor."""
    return one - other > 1e-9


@dataclass(frozen=True, slots=True)
class Result:
    case: Case
    scored: Scored
    activated: list[str]
    missed: list[str]
    forbidden: list[str]  # activations that fail the case; any other extra only lowers precision
    counts: Confusion  # not weighted

    @property
    def passed(self) -> bool:
        return not (self.missed or self.forbidden)

    @property
    def is_soft_miss(self) -> bool:
        return bool(self.missed) and not self.forbidden and self.case.format in _SOFT_FORMATS

    @property
    def is_noisy(self) -> bool:
        """Something that counts fired on a negative."""
        return self.case.is_negative and self.counts.fp > 0

    @property
    def extra(self) -> list[str]:
        return [way for way in self.activated if way not in self.case.expected]


def score(scored: Scored, way: str) -> float:
    """A way that is not matched by meaning has no probability: its pattern is certain."""
    row = scored.row(way)
    return row.probability or float(row.fired) if row else 0.0


def totals(results: Sequence[Result]) -> Confusion:
    weighted = [[count * r.case.weight for count in r.counts] for r in results]
    return Confusion(*map(math.fsum, zip(*weighted, strict=True)))


@dataclass(frozen=True, slots=True)
class Grader:
    suite: Suite
    allow_others: bool = False  # on a golden row, another way's firing only lowers precision

    def run(
        self,
        scorer: Scorer,
        cases: Sequence[Case],
        target: Target | None = None,
        thresholds: Sequence[float] = (),
        *,
        explain: bool = False,
    ) -> list[Result]:
        frames = [case.frame for case in cases]
        scored = scorer.rank(
            target or self.suite.target, frames, explain=explain, thresholds=thresholds
        )
        return [self.grade(case, one, one.fired) for case, one in zip(cases, scored, strict=True)]

    def grade(self, case: Case, scored: Scored, fired: Collection[str]) -> Result:
        field = self.suite.field(case)
        activated = [way for way in fired if way in field]
        if case.is_edge:
            return Result(case, scored, activated, [], [], Confusion())

        floor, ceiling = case.min_score or 0, case.max_score
        hit = [w for w in case.expected if w in activated and score(scored, w) >= floor]
        missed = [way for way in case.expected if way not in hit]
        misses = len(missed)
        if case.format is Format.BENCHMARK:  # any one of them is a hit
            missed, misses = ([], 0) if hit else (missed, min(misses, 1))
        extra = [
            way
            for way in activated
            if way not in case.expected and (ceiling is None or score(scored, way) > ceiling)
        ]
        if case.format is Format.GOLDEN and case.expected:
            extra = [way for way in extra if way not in self.suite.co_owners(case)]
        counts = Confusion(
            len(hit), len(extra), misses, len(field) - len(case.expected) - len(extra)
        )
        forbidden = [way for way in extra if self._is_forbidden(case, way)]
        return Result(case, scored, activated, missed, forbidden, counts)

    def _is_forbidden(self, case: Case, way: str) -> bool:
        if way in case.absent:
            return True
        if case.format is Format.YAML:
            return False
        if not case.expected:
            return True
        if case.format is not Format.GOLDEN or self.allow_others:
            return False
        # A tree is meant to fire together, and another root's ways are not this author's to mend.
        ways, [own] = self.suite.catalog.ways, case.expected
        return not are_kin(way, own) and ways[way].root == ways[own].root


def explained(
    scorer: Scorer, target: Target, catalog: Catalog, rows: Sequence["GoldenRow"]
) -> list[tuple["GoldenRow", Result]]:
    """For an author: each row held against every way, with the figures behind its scores."""
    ways = frozenset(catalog.ways)
    cases = [replace(Case.of(row), subjects=ways) for row in rows]
    grader = Grader(Suite(cases, target, catalog, Names.of(catalog), ways, []), allow_others=True)
    return list(zip(rows, grader.run(scorer, cases, explain=True), strict=True))


def are_kin(one: str, other: str) -> bool:
    return one in ancestors(other) or other in ancestors(one)
