"""What the engine would fire at each of many thresholds."""

from collections.abc import Sequence
from functools import cache

from waysd.engine.decision import Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.settings import Settings
from waysd.workspace.ranking.fresh import first_decisions


class Sweep:
    def __init__(self, settings: Settings, bars: Sequence[float]) -> None:
        self._bars, self._rising = bars, sorted(set(bars))
        self._settings = {
            bar: settings.model_copy(update={"semantic_fire_probability": bar}) for bar in bars
        }

    def fired(self, evidence: Evidence) -> list[list[str]]:
        """For each bar, as they were given.

        A higher bar only takes matches away, so two bars with the same matches settle all those
        between them.
        """

        @cache
        def matches(bar: float) -> list[tuple[str, bool, bool]]:
            decisions = first_decisions(evidence, self._settings[bar]).items()
            return [
                (way, decision.shown, decision.needs_parent)
                for way, decision in decisions
                if decision.outcome is not Outcome.NEAR_MISS
            ]

        def over(bars: list[float]) -> dict[float, list[str]]:
            if matches(bars[0]) == matches(bars[-1]):
                return {bar: [way for way, shown, _ in matches(bars[0]) if shown] for bar in bars}
            half = len(bars) // 2
            return over(bars[:half]) | over(bars[half:])

        found = over(self._rising) if self._rising else {}
        return [found[bar] for bar in self._bars]
