"""Looking for a better F1 on the same cases: another threshold, or another version of a way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from waysd.base.errors import MisuseError
from waysd.workspace.grading.grader import Confusion, Grader, Result, exceeds, totals
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import WayInfo

_COARSE = range(30, 96, 5)  # in hundredths
_FINE = range(30, 96)
# All that `calibrate` may look at. Deciding again costs little beside embedding again.
THRESHOLDS = [step / 100 for step in _FINE]


@dataclass(frozen=True, slots=True)
class Comparison:
    incumbent: WayInfo
    candidate: Path
    before: Sequence[Result]
    after: Sequence[Result]

    @property
    def candidate_wins(self) -> bool:
        """A tie keeps the incumbent."""
        return exceeds(totals(self.after).f1, totals(self.before).f1)

    @property
    def flipped(self) -> list[tuple[Result, Result]]:
        """The cases whose verdict changed."""
        pairs = zip(self.before, self.after, strict=True)
        return [(a, b) for a, b in pairs if a.passed != b.passed]

    @property
    def shifted(self) -> list[tuple[Result, Result]]:
        """Those with the same verdict, on which other ways fired."""
        pairs = zip(self.before, self.after, strict=True)
        same = ((a, b) for a, b in pairs if a.passed == b.passed)
        return [(a, b) for a, b in same if set(a.activated) != set(b.activated)]


def compare(
    scorer: Scorer, grader: Grader, before: Sequence[Result], name: str, candidate: Path
) -> Comparison:
    suite = grader.suite
    way = suite.id_of(name)
    if way not in suite.catalog.ways or not any(way in suite.field(r.case) for r in before):
        raise MisuseError(f"{name} does not count in any of these cases, so they cannot compare it")
    incumbent = suite.catalog.ways[way]
    if incumbent.kind not in ("way", "skills"):
        raise MisuseError(f"{name} is a rule; only ways, skills and commands can be compared")
    target = replace(suite.target, files=(*suite.target.files, (way, str(candidate))))
    catalog = scorer.catalog(target, indexed=False)
    faults = [fault for fault in catalog.problems if fault.startswith(f"{candidate}:")]
    if faults or way not in catalog.ways:
        raise MisuseError("\n".join(faults) or f"{candidate}:1: it can never fire")
    # The fields stay the incumbent's, so that both are counted over the same ways.
    after = grader.run(scorer, [result.case for result in before], target)
    return Comparison(incumbent, candidate, before, after)


@dataclass(frozen=True, slots=True)
class Point:
    threshold: float
    counts: Confusion


@dataclass(frozen=True, slots=True)
class ThresholdSweep:
    curve: list[Point]
    best: Point
    current: Point

    @property
    def change(self) -> float:
        return self.best.counts.f1 - self.current.counts.f1


def calibrate(grader: Grader, results: Sequence[Result]) -> ThresholdSweep:
    """`results` are those at the current threshold, scored with `THRESHOLDS`."""
    current = Point(grader.suite.threshold, totals(results))

    def point(step: int) -> Point:
        bar = step / 100
        again = [grader.grade(r.case, r.scored, r.scored.fired_at[bar]) for r in results]
        return Point(bar, totals(again))

    def best_of(points: list[Point]) -> Point:
        """Of equals, the smallest move."""
        best = current
        for other in sorted(points, key=lambda p: abs(p.threshold - current.threshold)):
            best = other if exceeds(other.counts.f1, best.counts.f1) else best
        return best

    curve = [point(step) for step in _COARSE]
    centre = round(100 * best_of(curve).threshold)
    around = [point(step) for step in _FINE if abs(step - centre) < _COARSE.step]
    return ThresholdSweep(curve, best_of(curve + around), current)
