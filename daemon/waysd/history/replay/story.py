"""What happened in each turn, in the words that the terminal, JSON and the page all use."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from waysd.base.wording import some, tokens
from waysd.engine.lanes import BY_KIND, Lane
from waysd.engine.rules.values import TRIGGER as RULE
from waysd.engine.way import StateTrigger
from waysd.history.replay.reasons import because
from waysd.history.replay.session import Session, is_showing, without_undelivered
from waysd.record.formats import DISPATCH_PREFIX, MAIN_AGENT
from waysd.record.log import Event, number
from waysd.record.stored import UNANSWERED, Turn

Decisions = dict[tuple[str, bool], dict[str, Any]]  # by way, and whether it is the check

_STARTS = {"compact": "compacted: cooldowns are reset", "resume": "resumed", "clear": "cleared"}
_HELD = {
    "context_cap": "no room left in the reply",
    "deadline": "the hook had stopped waiting; no cooldown starts",
    "feedback": "you called it wrong on such a prompt",
    "host": "the agent takes no text at this point; no cooldown starts",
    "parent_withheld": "it needed its parent, which was not shown",
}
_LARGEST_WINDOW = 1_000_000
ABOUT_CHECK = "its check: "
SHOWINGS = ("fired", "refreshed", "stopped", "continued", "check")


@dataclass(frozen=True, slots=True)
class Line:
    verb: str
    way: str = ""
    why: str = ""
    trigger: str | None = None
    score: float | None = None
    tokens: int | None = None  # what it cost
    cooldown: int | None = None  # in tokens, as it was then
    matched: str = ""  # the part of the turn's text that a trigger found


@dataclass(frozen=True, slots=True)
class Told:
    number: int
    ts: str
    agent: str
    label: str  # prompt, bash, session and so on
    text: str
    note: str  # in place of the text
    position: int | None
    compaction: bool
    lines: list[Line]
    top: list[dict[str, Any]]
    fit: Any  # the learnt fit that decided it, if any
    silence: str  # why nothing was said, if there are no lines to tell

    @property
    def subagent(self) -> str:
        is_own = self.agent == MAIN_AGENT or self.agent.startswith(DISPATCH_PREFIX)
        return "" if is_own else self.agent


@dataclass(frozen=True, slots=True)
class Totals:
    """Every view counts by this. A check is no fire, but it costs tokens."""

    fires: int
    ways: int
    in_subagents: int  # of the fires
    checks: int
    tokens: int

    @classmethod
    def of(cls, told: Iterable[Told]) -> "Totals":
        shown = [(turn, line) for turn in told for line in turn.lines if line.verb in SHOWINGS]
        fires = [(turn, line) for turn, line in shown if line.verb != "check"]
        return cls(
            len(fires),
            len({line.way for _, line in fires}),
            sum(turn.agent != MAIN_AGENT for turn, _ in fires),
            len(shown) - len(fires),
            sum(line.tokens or 0 for _, line in shown),
        )

    def __str__(self) -> str:
        words = f"{some(self.fires, 'fire')} of {some(self.ways, 'way')}"
        words += f" ({self.in_subagents:,} for subagents)" * bool(self.in_subagents)
        words += f", {some(self.checks, 'check')}" * bool(self.checks)
        return words + f", about {self.tokens:,} tokens" * bool(self.tokens)


def decisions_of(turn: Turn | None) -> Decisions:
    found: Decisions = {}
    for decision in turn.detail.get("decisions", ()) if turn else ():
        # Frames of the first release do not mark checks, which come after their ways.
        is_check = decision.get(
            "check", "digest" not in decision and (decision["way"], False) in found
        )
        found[decision["way"], is_check] = decision
    return found


def excerpt(turn: Told, width: int) -> str:
    """On one line, around what a trigger found. Else both ends, where a paste has its request."""
    text = " ".join(turn.text.split())
    if len(text) <= width:
        return text
    spans = (line.matched.removesuffix("…") for line in turn.lines if line.matched)
    searches = (re.search(re.escape(span), text, re.IGNORECASE) for span in spans)
    if not (found := next(filter(None, searches), None)):
        return f"{text[: width // 2]} … {text[-width // 2 :]}"
    start = max(min(found.start() - width // 3, len(text) - width), 0) * (found.end() > width)
    return "…" * bool(start) + text[start : start + width] + "…" * (start + width < len(text))


def tell(session: Session) -> list[Told]:
    told = []
    last_fires: dict[tuple[str, str], Event] = {}
    started: set[str] = set()
    for turn in session.turns:
        start = turn.start
        if start == "" and turn.agent in started:  # agent-ways does not say why it starts again
            start = "compact"
        started.add(turn.agent)
        events = without_undelivered(turn.events)
        lines = list(_lines(turn, events, last_fires))
        last_fires |= {(turn.agent, e["way"]): e for e in events if is_showing(e)}
        # Some hosts call no hook at a compaction, so it is found at the next call.
        is_found_late = start == "compact" and turn.kind not in ("", Lane.STATE.kind)
        if is_found_late:
            lines.insert(0, Line("note", "", f"the session had been {_STARTS['compact']}"))
        label, text, note = _heading(turn, None if is_found_late else start, session.project)
        about = turn.number, turn.ts, turn.agent, label, text, note, turn.position
        top, fit = turn.detail.get("top", []), turn.detail.get("fit")
        silence = "" if lines else _silence(turn)
        told.append(Told(*about, start == "compact", lines, top, fit, silence))
    return told


def about_way(told: list[Told], part: str) -> list[Told]:
    """The turns that concern ways with `part` in their id, and the compactions between them."""
    if not part:
        return told
    narrowed = (
        replace(turn, lines=[line for line in turn.lines if line.way and part in line.way])
        for turn in told
    )
    return [turn for turn in narrowed if turn.lines or turn.compaction]


def filter_remark(part: str | None) -> str:
    return f"Only the ways with `{part}` in their id are shown and counted." if part else ""


def _silence(turn: Turn) -> str:
    if turn.kind == UNANSWERED:
        return "the daemon did not answer, so nothing was matched"
    if turn.detail.get("paused"):
        return "all ways were paused or switched off"
    if not turn.kind:
        return "the record does not say why"
    return "no way in force matched" + _muted(turn)


def _muted(turn: Turn) -> str:
    muted = turn.detail.get("inputs", {}).get("muted")
    return f"; muted, and so not tried: {', '.join(muted)}" if muted else ""


def _heading(turn: Turn, start: str | None, project: str) -> tuple[str, str, str]:
    if start is not None:
        return "session", _STARTS.get(start, "started"), ""
    if turn.kind == UNANSWERED:
        return UNANSWERED, "", f"{turn.detail['event']}: {turn.detail['reason']}"
    if (lane := BY_KIND.get(turn.kind)) is None:
        surface = next((event["surface"] for event in turn.events if "surface" in event), "")
        return "call", surface, "" if surface else "its text is not in the store"
    label, key = lane.rules.label, lane.rules.subject
    if turn.detail.get("paused"):
        return label, "", "paused"
    if lane is Lane.STOP:
        return label, "", "the end of the agent's turn"
    if turn.detail.get("no_text") and key != "tool":
        return label, "", "its text was not stored"
    text = turn.detail.get(key, "")
    return label, text.removeprefix(project + "/") if key == "path" and project else text, ""


def _lines(
    turn: Turn, events: list[Event], last_fires: dict[tuple[str, str], Event]
) -> Iterator[Line]:
    every = decisions_of(turn)
    decided = {way: decision for (way, is_check), decision in every.items() if not is_check}
    # The log has only the first match that a cooldown holds; the store has all.
    held: dict[str, Event] = {
        way: {} for way, decision in decided.items() if decision["outcome"] == "held_refire"
    } | {event.get("way", ""): event for event in events if event.get("reason") == "refire"}
    for line in filter(None, (_line(e, every) for e in events if e.get("reason") != "refire")):
        is_continued = turn.kind == Lane.STOP and line.verb in SHOWINGS
        yield replace(line, verb="continued") if is_continued else line
    for way, event in held.items():
        fire = last_fires.get((turn.agent, way), {})
        yield _cooling(way, turn, decided.get(way, {}), event, fire)
    for way, decision in decided.items():
        if decision["outcome"] == "empty":
            yield Line("empty", way, "it matched, and had nothing to say")
        elif decision["outcome"] == "held_fresh":
            yield _fresh(way, turn, decision)
    if turn.kind != "prompt" or turn.detail.get("paused"):
        return
    if turn.detail.get("index", "complete") != "complete":
        yield Line("note", "", "the index was not complete, so ways may have been missed")
    if not turn.detail.get("decisions") and (top := turn.detail.get("top")):
        closest = f"closest was {top[0]['way']} at {top[0]['probability']:.2f}"
        yield Line("silent", "", closest + _muted(turn))


def _fresh(way: str, turn: Turn, decision: dict[str, Any]) -> Line:
    why, since = "still fresh: the agent loaded its file itself", decision.get("shown_at")
    if since and turn.position is not None:
        why += f" at {tokens(since)}{_to_go(since + decision['cooldown'] - turn.position)}"
    return Line("held", way, why, decision["trigger"])


def _to_go(left: float) -> str:
    return f"; {tokens(left)} to go" if left > 0 else ""


def _cooling(way: str, turn: Turn, decision: dict[str, Any], event: Event, fire: Event) -> Line:
    if (trigger := decision.get("trigger", event.get("trigger"))) == RULE:
        return Line("held", way, "the same breach again, of which the agent had been told", trigger)
    logged = number(event, "refire_threshold") or number(fire, "refire_threshold")
    quiet = decision.get("cooldown", logged and logged - 1)
    since = decision.get("shown_at", number(fire, "token_position"))
    why = "cooling down" + (f", for {tokens(quiet)} tokens from its last fire" if quiet else "")
    if quiet and since is not None and turn.position is not None:
        why += f" at {tokens(since)}{_to_go(since + quiet - turn.position)}"
    if quiet and quiet >= turn.detail.get("window", _LARGEST_WINDOW):
        why = "cooling down until the next compaction"
    return Line("held", way, why, trigger, cooldown=quiet and int(quiet))


def _line(event: Event, decided: Decisions) -> Line | None:
    way, reason = event.get("way", ""), event.get("reason", "")

    def figure(*keys: str) -> str:
        value = _highest(event, *keys)
        return "?" if value is None else f"{value:.2f}"

    matched = event.get("matched_span", "")
    score = _highest(event, "prob_en", "prob_multi", "score_en", "score_multi")
    probability = "?" if score is None else f"{score:.2f}"
    match event["event"]:
        case "way_fired" | "way_redisclosed":
            return _showing(event, decided.get((way, False), {}))
        case "check_fired":
            return _showing(event, decided.get((event.get("check", ""), True), {}))
        case "way_suppressed":
            what = ABOUT_CHECK if event.get("kind") == "check" else ""
            why = _HELD.get(reason, reason)
            if reason == "covered":
                why = f"your own {event.get('section')} covers the same work"
            return Line("held", way, what + why, event.get("trigger"))
        case "injection_suppressed":
            return Line("held", "", f"ways for subagents are off ({event.get('switch')})")
        case name if name.startswith(("macro_", "postcheck_")):
            return Line("script", way, name.replace("_", " "))
        case "way_nearmiss":
            bar = figure("tau_s", "thr_en", "thr_multi")
            why = f"it scored {probability} by meaning, and needed {bar}"
            return Line("near miss", way, why, score=score)
        case "way_keyword_gated":
            why = "keyword" + f' "{matched}"' * bool(matched)
            why += f" out of context: it scored {probability}, and needed {figure('floor')}"
            return Line("vetoed", way, why, score=score, matched=matched)
        case "way_judged" if reason == "ancestor":
            verb = "blocked" if event.get("verdict") == "block" else "judge"
            return Line(verb, way, f"the judge said no to its ancestor {event.get('ancestor')}")
        case "way_judged":
            verdict = event.get("verdict", "")
            figures = f"{figure('p_yes')}, needed {figure('threshold')}"
            if verdict == "block":
                return Line("blocked", way, f"the judge gave {figures}")
            return Line("judge", way, f"{verdict.replace('_', ' ')}: {figures}")
        case "gate_fallback":
            return Line("judge", "", f"no verdict ({reason}), so the matcher's decision stands")
        case "way_feedback":
            return Line("feedback", way, event.get("verdict", ""))
        case "way_linted":
            return Line("linted", way, f"lint findings shown: {event.get('findings', '?')}")
        case "way_pulled":
            return Line("pulled", way, "the agent read it of its own accord")
    return None


def _showing(event: Event, decision: dict[str, Any]) -> Line:
    verb = {"way_fired": "fired", "way_redisclosed": "refreshed"}.get(event["event"], "check")
    score = _highest(event, "fire_score", "effective_score")
    score = decision.get("probability") if score is None else score
    # Frames of the first release have the size, and their events do not.
    cost = int(number(event, "tokens") or decision.get("characters", 0) // 4) or None
    quiet = number(event, "refire_threshold")
    why, matched = because(event, decision), event.get("matched_span", "")
    if event.get("trigger") == RULE:  # each breach is new, so it is no refresher
        verb, why, quiet, matched = "fired", matched or why, None, ""
    elif event.get("trigger") == "state" and decision.get("state") == StateTrigger.SESSION_START:
        quiet = None  # only a new context brings it back
    return Line(
        "stopped" if event.get("interrupt") else verb,
        event.get("way", event.get("check", "")),
        why,
        event.get("trigger"),
        score,
        cost,
        int(quiet) - 1 if quiet else None,
        matched,
    )


def _highest(event: Event, *keys: str) -> float | None:
    return max((n for key in keys if (n := number(event, key)) is not None), default=None)
