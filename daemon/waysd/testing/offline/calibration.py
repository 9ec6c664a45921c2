"""The threshold at which a suite's F1 is highest."""

from collections.abc import Sequence
from dataclasses import dataclass

from waysd.workspace.grading.grader import Grader, Result, totals
from waysd.workspace.grading.metrics import Confusion, exceeds

_COARSE = range(30, 96, 5)  # in hundredths
_FINE = range(30, 96)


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


def thresholds() -> list[float]:
    """All that `calibrate` may look at. Deciding again costs little beside embedding again."""
    return [step / 100 for step in _FINE]


def calibrate(grader: Grader, results: Sequence[Result]) -> ThresholdSweep:
    """`results` are those at the current threshold, scored with `thresholds()`."""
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
