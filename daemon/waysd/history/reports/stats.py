"""`ways tune stats`: the JSON that agent-ways prints, and a few fields more."""

import itertools
from collections import Counter, defaultdict
from functools import cache
from typing import Any

from waysd.history.reports.histories import Histories, ranked
from waysd.history.reports.selection import DISCARDED, TAKEN_BACK, Selection
from waysd.record import stored
from waysd.record.lines import LogLine
from waysd.record.log import figure

Json = dict[str, Any]

SIZES = ("1", "2", "3", "4+")
_OPEN_INVOCATIONS, _OPEN_KINDS = 4_000, 100_000
# A line is counted by as many of these, from the first, as can matter for its event.
_TELLING = (
    *("event", "way", "check", "reason", "verdict"),
    *("tokens", "trigger", "scope", "model", "distance", "anchored"),
)
_SHOWINGS = frozenset(("way_fired", "way_redisclosed", "check_fired"))
_LEADERS = 10


def build(selection: Selection) -> Json:
    counts = _Counts()
    for batch in selection.batches():
        counts.add(batch)
    counts.fold()
    counts.invocations.close(keep=0)
    ways, checks = counts.ways, counts.ways.counts("check")
    fires = {key[1:]: n for key, n in counts.showings.items() if key[0] == "way_fired"}
    distance = counts.check_distance / counts.distances if counts.distances else 0.0
    return {
        "project": selection.project,
        "days": selection.days,
        "total_events": sum(counts.names.values()),
        "sessions": len(counts.sessions - {""}),
        "way_fires": sum(fires.values()),
        "redisclosures": sum(ways.counts("redisclosed").values()),
        "tokens": sum(history.tokens for history in ways.values()),
        "by_way": ways.counts("fired"),
        "by_trigger": _summed(fires, 1),
        "by_scope": _summed(fires, 2),
        "by_model": _by_model(counts.showings),
        "by_way_model": _by_way_model(fires),
        "ways_per_invocation": counts.invocations.summary(),
        "check_fires": sum(checks.values()),
        "by_check": checks,
        "check_avg_distance": distance,
        "check_anchored": counts.anchored,
        "discarded": ranked(counts.discarded),
        "taken_back": counts.names[TAKEN_BACK],
        "decisions": {
            "turns_per_day": _prompts_per_day(selection),
            "outcomes": {way: ranked(ways[way].outcomes) for way in sorted(ways)},
            "judge": _judge(counts),
            "near_miss_leaders": ways.counts("near_miss", _LEADERS),
            "pulls": counts.names["way_pulled"],
        },
        "skipped": selection.skipped,
    }


class _Counts:
    def __init__(self) -> None:
        self.ways = Histories()
        self.names: defaultdict[str, int] = defaultdict(int)
        self.sessions: set[str] = set()
        # By event, way, trigger, scope and model.
        self.showings: defaultdict[tuple[str, ...], int] = defaultdict(int)
        self.invocations = _Invocations()
        self.discarded: Counter[str] = Counter()
        self.verdicts: Counter[str] = Counter()
        self.check_distance, self.distances, self.anchored = 0.0, 0, 0
        self._alike: Counter[tuple[Any, ...]] = Counter()

    def add(self, batch: list[LogLine]) -> None:
        """Most lines differ only in when and where, so they are counted first and read once."""
        kinds: list[tuple[str, ...]] = []
        calls, session = [], ""
        for it in batch:
            if it.session != session:
                self.sessions.add(session := it.session)
            if (event := it.event) in _SHOWINGS:
                kinds.append((
                    event, it.way, it.check, "", "",
                    it.tokens, it.trigger, it.scope, it.model, it.distance, it.anchored,
                ))  # fmt: skip
                if event == "way_fired" and it.way:
                    # agent-ways logs no frame, only the second.
                    calls.append((_channel(it.trigger), session, it.agent_id, it.frame or it.ts))
            else:
                kinds.append((event, it.way, it.check, it.reason, it.verdict))
                if event == DISCARDED:
                    self.discarded[_filter(it.discarded)] += 1
        self._alike.update(kinds)
        self.invocations.add(calls)
        if len(self._alike) > _OPEN_KINDS:
            self.fold()

    def fold(self) -> None:
        for values, times in self._alike.items():
            self._read(LogLine("", **dict(zip(_TELLING, values, strict=False))), times)
        self._alike.clear()

    def _read(self, line: LogLine, times: int) -> None:
        self.names[line.event] += times
        self.ways.add(line, times)
        if line.event in ("way_fired", "way_redisclosed") and line.way:
            self.showings[line.event, line.way, line.trigger, line.scope, line.model] += times
        elif line.event == "check_fired":
            self.anchored += times * (line.anchored == "true")
            if (distance := figure(line.distance)) is not None:
                self.check_distance += times * distance
                self.distances += times
        elif line.event == "way_judged" and line.reason != "ancestor":
            self.verdicts[line.verdict] += times


class _Invocations:
    """Fires of one hook call. The log is nearly in order, so old calls are closed as it goes."""

    def __init__(self) -> None:
        self._open: Counter[tuple[str, ...]] = Counter()
        self._sizes: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def add(self, calls: list[tuple[str, str, str, str]]) -> None:
        """For each fire, its channel, session, agent and frame."""
        self._open.update(calls)
        if len(self._open) > _OPEN_INVOCATIONS:
            self.close(keep=_OPEN_INVOCATIONS // 4)

    def close(self, keep: int) -> None:
        calls = iter(self._open.items())
        closed = Counter((key[0], n) for key, n in itertools.islice(calls, len(self._open) - keep))
        self._open = Counter(dict(calls))
        for (channel, size), count in closed.items():
            self._sizes[channel][size] += count

    def summary(self) -> Json:
        found = {}
        for channel, total in ranked({name: n.total() for name, n in self._sizes.items()}).items():
            sizes = self._sizes[channel]
            few = [sizes[1], sizes[2], sizes[3]]
            spread = dict(zip(SIZES, [*few, total - sum(few)], strict=True))
            found[channel] = {"invocations": total, **spread, "max": max(sizes)}
        return found


@cache
def _channel(trigger: str) -> str:
    if trigger.startswith("semantic:bash"):
        return "bash"
    head = trigger.partition(":")[0]
    return "prompt" if head in ("keyword", "semantic") else head


def _filter(discarded: object) -> str:
    return str(discarded.get("filter", "unknown")) if isinstance(discarded, dict) else "unknown"


def _summed(counts: dict[tuple[str, ...], int], place: int) -> dict[str, int]:
    sums: Counter[str] = Counter()
    for key, count in counts.items():
        sums[key[place]] += count
    return ranked(sums)


def _by_model(showings: dict[tuple[str, ...], int]) -> Json:
    found: defaultdict[str, dict[str, int]] = defaultdict(lambda: {"fires": 0, "redisclosures": 0})
    for (name, *_, model), count in showings.items():
        found[model]["fires" if name == "way_fired" else "redisclosures"] += count
    return dict(sorted(found.items(), key=lambda item: (-item[1]["fires"], item[0])))


def _by_way_model(fires: dict[tuple[str, ...], int]) -> Json:
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (way, *_, model), count in fires.items():
        found[way][model] += count
    return {way: ranked(found[way]) for way in _summed(fires, 0)}


def _judge(counts: _Counts) -> Json:
    verdicts, judged = counts.verdicts, counts.verdicts.total()
    return {
        "judged": judged,
        "passed": verdicts["pass"],
        "blocked": verdicts["block"],
        "would_block": verdicts["would_block"],
        "pass_rate": verdicts["pass"] / judged if judged else None,
        "fallbacks": counts.names["gate_fallback"],
    }


def _prompts_per_day(selection: Selection) -> dict[str, int]:
    """From the store, as a prompt that fires nothing leaves no event."""
    days: Counter[str] = Counter()
    covers = cache(selection.covers)
    for day, project, count in stored.prompt_counts(selection.since):
        if covers(project):
            days[day] += count
    return dict(days)
