"""How two decisions of one session differ."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

from waysd.base.terminal import Parts
from waysd.base.wording import some
from waysd.engine.lanes import Lane
from waysd.history.replay import timeline
from waysd.history.replay.session import Session
from waysd.history.replay.story import Decisions, Told, Totals, about_way, decisions_of, tell
from waysd.record.stored import Turn

_SHOWN = ("fired", "redisclosed")
_WORDS = {
    None: "no match",
    "redisclosed": "refreshed",
    "held_refire": "cooling down",
    "held_fresh": "still fresh",
    "held_covered": "left to your own",
    "held_context_cap": "no room",
    "held_feedback": "called wrong",
    "held_host": "not deliverable",
    "held_parent": "no parent",
    "keyword_gated": "vetoed",
    "judge_block": "blocked",
    "ancestor_block": "blocked",
}
_MARKS = {"gained": ("+", "bold green"), "lost": ("-", "bold red"), "changed": ("~", "yellow")}


@dataclass(frozen=True, slots=True)
class Change:
    turn: int  # 0 for a call that replay leaves out
    frame: str
    label: str
    text: str
    way: str
    check: bool
    change: str  # gained, lost or changed
    before: dict[str, Any] | None
    after: dict[str, Any] | None

    @property
    def in_words(self) -> str:
        return f"{_outcome(self.before, self.label)} → {_outcome(self.after, self.label)}"


@dataclass(frozen=True)
class Difference:
    after: Session
    changes: list[Change]
    headings: dict[str, Told]
    summary: dict[str, int]

    @property
    def totals(self) -> str:
        summary = self.summary
        if not self.changes:
            return f"No difference in {some(summary['turns'], 'turn')}."
        checks = summary["checks_before"], summary["checks_after"]
        return (
            f"{summary['gained']} gained, {summary['lost']} lost, {summary['changed']} changed. "
            f"Fires: {summary['fires_before']} → {summary['fires_after']}. "
            + f"Checks: {checks[0]} → {checks[1]}. " * any(checks)
            + f"Tokens: about {summary['tokens_before']:,} → {summary['tokens_after']:,}."
        )

    def as_json(self) -> dict[str, object]:
        return {
            "session": self.after.id,
            "project": self.after.project,
            "simulated": True,
            "identical": not self.changes,
            "summary": self.summary,
            "changes": self.changes,
            "skipped": self.after.skipped,
            "notes": self.after.notes,
        }


def compare(before: Session, after: Session, way: str = "") -> Difference:
    old, new = ({t.frame: t for t in each.turns if t.frame} for each in (before, after))
    headings = {
        turn.frame: told
        for each in (after, before)
        for turn, told in zip(each.turns, tell(each), strict=True)
        if told.text or turn.frame not in new or each is after
    }
    changes = []
    for frame in sorted(old.keys() | new.keys()):
        was, now, told = _bare(old.get(frame)), _bare(new.get(frame)), headings[frame]
        for key in sorted(key for key in was.keys() | now.keys() if way in key[0]):
            if kind := _change(was.get(key), now.get(key)):
                about = told.number, frame, told.label, told.text
                changes.append(Change(*about, *key, kind, was.get(key), now.get(key)))
    counts = Counter(change.change for change in changes)
    summary = {"turns": len(before.turns), **{kind: counts[kind] for kind in _MARKS}}
    for name, each in (("before", before), ("after", after)):
        # What is left only in the log cannot be decided again.
        kept = (told for turn, told in zip(each.turns, tell(each), strict=True) if turn.kind)
        totals = asdict(Totals.of(about_way(list(kept), way)))
        summary |= {f"{key}_{name}": totals[key] for key in ("fires", "checks", "tokens")}
    return Difference(after, changes, headings, summary)


def _bare(turn: Turn | None) -> Decisions:
    """Without the texts, which the record names and a new decision holds."""
    return {
        key: {name: value for name, value in decision.items() if name not in ("text", "sent")}
        for key, decision in decisions_of(turn).items()
    }


def _change(was: dict[str, Any] | None, now: dict[str, Any] | None) -> str:
    was_shown, is_shown = (bool(d and d["outcome"] in _SHOWN) for d in (was, now))
    if was_shown != is_shown:
        return "gained" if is_shown else "lost"
    if not (was and now):
        return "changed"
    # The same file in another root differs only by the line that names its source.
    has_moved = was.get("digest") == now["digest"] and was["root"] != now["root"]
    names = ("outcome", "trigger", *(("characters",) if is_shown and not has_moved else ()))
    differs = any(was[name] != now[name] for name in names)
    return "changed" if differs or ("digest" in was and _stops(was) != _stops(now)) else ""


def _stops(decision: dict[str, Any]) -> bool:
    return bool(decision.get("interrupts"))


def lines(difference: Difference) -> Iterator[Parts]:
    yield [("Session ", "dim"), (difference.after.id, "bold"), (", decided again\n", "dim")]
    for frame, changes in groupby(difference.changes, lambda change: change.frame):
        yield timeline.heading(difference.headings[frame])
        for change in changes:
            mark, style = _MARKS[change.change]
            way = change.way + " (check)" * change.check
            yield [(f"{timeline.INDENT}  {mark} ", style), way, (f"  {change.in_words}", "dim")]
    yield ["\n" * bool(difference.changes) + difference.totals]
    yield from timeline.remarks(difference.after)


def _outcome(decision: dict[str, Any] | None, label: str) -> str:
    outcome = decision and decision["outcome"]
    words = _WORDS.get(outcome or None, str(outcome).replace("_", " "))
    if not decision:
        return words
    figures = [f"{decision['probability']:.2f}"] if "probability" in decision else []
    if outcome in _SHOWN:
        words = "stopped the call" if _stops(decision) else words
        words = "continued the turn" if label == Lane.STOP.rules.label else words
        figures = [
            decision["trigger"].partition(":")[0].replace("semantic", "meaning"),
            *figures,
            f"{decision['characters']} characters",
        ]
    return f"{words} ({', '.join(figures)})" if figures else words
