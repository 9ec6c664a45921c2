"""Weighted counts, and the rates that follow. A zero denominator gives 0."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Confusion:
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
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        return ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))


def weighted_sum(terms: Iterable[tuple[Confusion, float]]) -> Confusion:
    rows = [(c.tp * weight, c.fp * weight, c.fn * weight, c.tn * weight) for c, weight in terms]
    return Confusion(*map(math.fsum, zip(*rows, strict=True)))


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def exceeds(one: float, other: float) -> bool:
    """Weights such as 0.1 leave rounding errors, which must not decide a tie or miss a floor."""
    return one - other > 1e-9
