"""What became of each way's matches. Outcomes have the names of agent-ways' decision log."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hookclient.replay.log import Event, number
from waysd.reports.selection import DISCARDED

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
class History:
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


class Histories(defaultdict[str, History]):
    def __init__(self, events: Iterable[Event] = ()) -> None:
        super().__init__(History)
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        outcome = _OUTCOMES.get(event["event"]) or _held(event)
        if not (outcome and (way := event.get("way") or event.get("check"))):
            return
        history = self[way]
        history.outcomes[outcome] += 1
        if outcome in _SHOWN:
            if "tokens" in event and (tokens := number(event, "tokens")) is not None:
                history.tokens += max(int(tokens), 0)
            elif outcome == "check":
                history.unpriced_checks += 1
            else:
                history.unpriced_ways += 1
            history.keyword_showings += event.get("trigger") == "keyword"
        elif outcome == "near_miss" and (margin := number(event, "margin")) is not None:
            history.margin_sum += margin
            history.margins += 1
            if history.closest is None or margin <= history.closest[0]:
                history.closest = margin, event.get("frame", "")
        elif outcome == "keyword_gated" and (span := event.get("matched_span", "").lower()):
            history.vetoed_spans[span] += 1

    def counts(self, outcome: str, limit: int | None = None) -> dict[str, int]:
        return ranked({way: history.count(outcome) for way, history in self.items()}, limit)


def _held(event: Event) -> str:
    if event["event"] == "way_suppressed":
        return "held_" + event.get("reason", "unknown")
    if event["event"] == "way_judged" and event.get("verdict") == "block":
        return "ancestor_block" if event.get("reason") == "ancestor" else "judge_block"
    return ""


def ranked(counts: Mapping[str, int], limit: int | None = None) -> dict[str, int]:
    """By size, then name, and without the zeros."""
    found = [item for item in counts.items() if item[1]]
    return dict(heapq.nsmallest(limit or len(found), found, key=lambda item: (-item[1], item[0])))
