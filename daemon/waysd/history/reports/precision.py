"""Which ways fire where they should not: agent-ways' guess, beside what judge and user said."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from sys import intern

from waysd.engine.rules.values import TRIGGER as RULE
from waysd.history.reports.histories import ranked
from waysd.record.formats import UNDONE
from waysd.record.lines import LogLine

_ACTIVE_SHARE = 0.15
_CROSS_CUTTING_SPREAD = 4
_ADVICE = {
    "disputed": "add the wrong prompts as irrelevant examples, or narrow its trigger",
    "cross-cutting": "probably broad on purpose: restrict it by trigger, and keep its vocabulary",
    "mis-targeted": "narrow its vocabulary or pattern, or change its trigger",
}


@dataclass(frozen=True)
class PrecisionRow:
    way: str
    sessions: int
    off_class: int
    irrelevance_rate: float
    spread: int
    top_off_trigger: str
    flag: str  # from the fires alone, as agent-ways gives it
    judged: int
    judge_rejected: int
    feedback_right: int
    feedback_wrong: int
    feedback_missed: int
    verdict: str | None  # confirmed or disputed, by feedback or else by the judge

    @property
    def advice(self) -> str:
        """Empty if there is nothing to mend. A verdict outweighs the guess."""
        return _ADVICE.get(self.verdict or self.flag, "")


@dataclass
class _Evidence:
    sessions: int = 0
    off_themes: set[str] = field(default_factory=set)
    off_triggers: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[str] = field(default_factory=Counter)
    feedback: dict[object, str] = field(default_factory=dict)  # the last word on each turn


def precision_rows(lines: Iterable[LogLine], enough: int, threshold: float) -> list[PrecisionRow]:
    """A way that was judged or given feedback but never fired has a row of 0 sessions."""
    ways: defaultdict[str, _Evidence] = defaultdict(_Evidence)
    sessions: defaultdict[str, dict[str, str]] = defaultdict(dict)  # way to its first trigger
    for at, line in enumerate(lines):
        if not (way := line.way):
            continue
        if line.event == "way_fired" and line.session and line.trigger != RULE:  # of no topic
            sessions[line.session].setdefault(intern(way), intern(line.trigger))
        elif line.event == "way_judged" and line.reason != "ancestor":
            ways[way].verdicts[line.verdict] += 1
        elif line.event == "way_feedback" and line.verdict == UNDONE:
            ways[way].feedback.pop(line.frame, None)
        elif line.event == "way_feedback":
            ways[way].feedback[line.frame or at] = line.verdict
    for fired in sessions.values():
        theme, active = _classes(fired)
        for way, trigger in fired.items():
            ways[way].sessions += 1
            if _family(way) not in active:
                ways[way].off_themes.add(theme)
                ways[way].off_triggers[trigger] += 1
    known = {way: found for way, found in ways.items() if found != _Evidence()}
    rows = (_row(way, found, max(enough, 1), threshold) for way, found in known.items())
    return sorted(rows, key=lambda row: (-row.irrelevance_rate, row.way))


def _family(way: str) -> str:
    return way.rpartition("/")[0] or way


def _classes(fired: dict[str, str]) -> tuple[str, set[str]]:
    """A session's theme, and its active families."""
    families = Counter(map(_family, fired))
    theme = max(families, key=lambda family: (families[family], family))
    large = {family for family, ways in families.items() if ways / len(fired) >= _ACTIVE_SHARE}
    return theme, large | {theme}


def _row(way: str, found: _Evidence, enough: int, threshold: float) -> PrecisionRow:
    off, spread = found.off_triggers.total(), len(found.off_themes)
    rate = off / found.sessions if found.sessions else 0.0
    if found.sessions < enough:
        flag = "low-n"
    elif rate < threshold:
        flag = "ok"
    else:
        flag = "cross-cutting" if spread >= _CROSS_CUTTING_SPREAD else "mis-targeted"

    said = Counter(found.feedback.values())
    rejected = found.verdicts["block"] + found.verdicts["would_block"]
    judged = rejected + found.verdicts["pass"]
    opinions = said["right"] + said["wrong"]
    verdict = None
    if opinions or judged >= enough:
        wrong_share = said["wrong"] / opinions if opinions else rejected / judged
        verdict = "disputed" if wrong_share and wrong_share >= threshold else "confirmed"
    return PrecisionRow(
        way=way,
        sessions=found.sessions,
        off_class=off,
        irrelevance_rate=rate,
        spread=spread,
        top_off_trigger=next(iter(ranked(found.off_triggers)), ""),
        flag=flag,
        judged=judged,
        judge_rejected=rejected,
        feedback_right=said["right"],
        feedback_wrong=said["wrong"],
        feedback_missed=said["missed"],
        verdict=verdict,
    )
