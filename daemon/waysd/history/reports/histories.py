"""What became of each way's matches. Outcomes have the names of agent-ways' decision log."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from waysd.history.reports.selection import DISCARDED
from waysd.record.lines import LogLine
from waysd.record.log import figure

_OUTCOMES = {
    "way_fired": "fired",
    "way_redisclosed": "redisclosed",
    "check_fired": "check",
    "way_nearmiss": "near_miss",
    "way_keyword_gated": "keyword_gated",
    "way_pulled": "pulled",
    DISCARDED: "discarded",
}
_SHOWN = ("fired", "redisclosed", "check")


@dataclass(slots=True)
class WayHistory:
    outcomes: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    tokens: int = 0
    # Showings logged with no cost, by older versions and by agent-ways.
    unpriced_ways: int = 0
    unpriced_checks: int = 0
    keyword_showings: int = 0
    vetoed_spans: Counter[str] = field(default_factory=Counter)
    margin_sum: float = 0.0
    margins: int = 0
    closest: tuple[float, str] | None = None  # the smallest margin, and its frame

    def count(self, *outcomes: str) -> int:
        return sum(self.outcomes.get(outcome, 0) for outcome in outcomes)


class Histories(defaultdict[str, WayHistory]):
    def __init__(self, lines: Iterable[LogLine] = ()) -> None:
        super().__init__(WayHistory)
        for line in lines:
            self.add(line)

    def add(self, line: LogLine, times: int = 1) -> None:
        outcome = _OUTCOMES.get(line.event) or _held(line)
        if not (outcome and (way := line.way or line.check)):
            return
        history = self[way]
        history.outcomes[outcome] += times
        if outcome in _SHOWN:
            if (tokens := figure(line.tokens)) is not None:
                history.tokens += times * max(int(tokens), 0)
            elif outcome == "check":
                history.unpriced_checks += times
            else:
                history.unpriced_ways += times
            history.keyword_showings += times * (line.trigger == "keyword")
        elif outcome == "near_miss" and (margin := figure(line.margin)) is not None:
            history.margin_sum += times * margin
            history.margins += times
            if history.closest is None or margin <= history.closest[0]:
                history.closest = margin, line.frame
        elif outcome == "keyword_gated" and line.matched_span:
            history.vetoed_spans[line.matched_span.lower()] += times

    def counts(self, outcome: str, limit: int | None = None) -> dict[str, int]:
        return ranked({way: history.count(outcome) for way, history in self.items()}, limit)


def _held(line: LogLine) -> str:
    if line.event == "way_suppressed":
        return "held_" + (line.reason or "unknown")
    if line.event == "way_judged" and line.verdict == "block":
        return "ancestor_block" if line.reason == "ancestor" else "judge_block"
    return ""


def ranked(counts: Mapping[str, int], limit: int | None = None) -> dict[str, int]:
    """By size, then name, and without the zeros."""
    found = [item for item in counts.items() if item[1]]
    return dict(heapq.nsmallest(limit or len(found), found, key=lambda item: (-item[1], item[0])))
