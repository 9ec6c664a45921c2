"""Two versions of one way on the same cases, with all else fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from waysd.base.errors import MisuseError
from waysd.workspace.grading.grader import Grader, Result, totals
from waysd.workspace.grading.metrics import exceeds
from waysd.workspace.ranking.client import Scorer
from waysd.workspace.ranking.values import WayInfo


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
        return [(a, b) for a, b in self._pairs() if a.passed != b.passed]

    @property
    def shifted(self) -> list[tuple[Result, Result]]:
        """Those with the same verdict, on which other ways fired."""
        return [
            (a, b)
            for a, b in self._pairs()
            if a.passed == b.passed and set(a.activated) != set(b.activated)
        ]

    def _pairs(self) -> list[tuple[Result, Result]]:
        return list(zip(self.before, self.after, strict=True))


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
