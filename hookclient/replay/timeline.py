"""A session as text, turn by turn."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from hookclient.record_formats import DISPATCH_PREFIX, MAIN_AGENT
from hookclient.replay.log import Event, number, seconds
from hookclient.replay.sessions import Session, Turn, is_showing, without_undelivered
from hookclient.terminal import say

_WIDTH = 100
_INDENT = " " * 17
_LABELS = {
    "prompt": ("prompt", "text"),
    "command": ("bash", "command"),
    "file": ("edit", "path"),
    "task": ("brief", "text"),
    "tool": ("tool", "tool"),
    "post_tool": ("after", "tool"),
}
_STARTS = {"compact": "compacted: cooldowns are reset", "resume": "resumed", "clear": "cleared"}
_HELD = {
    "context_cap": "no room left in the reply",
    "deadline": "the hook had stopped waiting; no cooldown starts",
    "parent_withheld": "it needed its parent, which was not shown",
}

_Line = tuple[str, str, str, str]  # style, verb, way, why


def show(session: Session) -> None:
    shown = [event for event in without_undelivered(session.events) if is_showing(event)]
    started = datetime.fromtimestamp(seconds(session.turns[0].ts))
    say(("Session ", "dim"), (session.id, "bold"), (f" in {session.project}", "dim"))
    ways = len({event["way"] for event in shown})
    counts = (
        f"{_some(len(session.turns), 'turn')}, {_some(len(shown), 'fire')} of {_some(ways, 'way')}"
    )
    say((f"{started:%Y-%m-%d %H:%M}, {counts}\n", "dim"))
    for quiet, group in groupby(session.turns, _is_quiet_tool_call):
        turns = list(group)
        if quiet and len(turns) > 2:
            say((f"{_INDENT}({len(turns)} tool calls that brought nothing new)", "dim"))
            continue
        for turn in turns:
            _show_turn(turn, session.project)
    for note in session.unanswered:
        say(("unanswered: ", "yellow"), note)


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _is_quiet_tool_call(turn: Turn) -> bool:
    return turn.kind in ("command", "file", "tool", "post_tool") and not turn.events


def _show_turn(turn: Turn, project: str) -> None:
    positions = (number(event, "token_position") for event in turn.events)
    position = turn.detail.get("position", next(filter(None, positions), None))
    clock = f"{datetime.fromtimestamp(seconds(turn.ts)):%H:%M:%S}"
    margin = f"{clock} {'' if position is None else _tokens(position):>6}  "
    is_own = turn.agent == MAIN_AGENT or turn.agent.startswith(DISPATCH_PREFIX)
    agent = "" if is_own else f"[subagent {turn.agent[:8]}] "
    say((margin, "dim"), (agent, "magenta"), *_heading(turn, project))
    for style, verb, way, why in _lines(turn):
        say(_INDENT, (f"  {verb:<10}", style), way, (f"  {why}" if way else why, "dim"))


def _heading(turn: Turn, project: str) -> list[tuple[str, str]]:
    starts = [event for event in turn.events if event["event"] == "session_start"]
    if turn.kind == "session_start" or starts:
        source = turn.detail.get("source") or (starts[0].get("source") if starts else "")
        return [(f"session {_STARTS.get(source or '', 'started')}", "bold blue")]
    if turn.kind not in _LABELS:
        return [("(its text is not in the store)", "dim")]
    label, key = _LABELS[turn.kind]
    if turn.detail.get("paused"):
        return [(f"{label:<7}", "bold"), ("(paused)", "dim")]
    text = " ".join(turn.detail.get(key, "").split())
    if turn.kind == "file" and project:
        text = text.removeprefix(project + "/")
    return [(f"{label:<7}", "bold"), (text if len(text) <= _WIDTH else text[:_WIDTH] + "…", "")]


def _lines(turn: Turn) -> Iterator[_Line]:
    events = without_undelivered(turn.events)
    yield from filter(None, map(_line, events))
    logged = {event.get("way") for event in events}
    for decision in turn.detail.get("decisions", ()):
        if decision["outcome"] == "held_refire" and decision["way"] not in logged:
            yield "yellow", "held", decision["way"], "still cooling down"
    if turn.kind != "prompt" or turn.detail.get("paused"):
        return
    if turn.detail["index"] != "complete":
        yield "yellow", "note", "", "the index was not complete, so ways may have been missed"
    if not turn.detail["decisions"] and (top := turn.detail["top"]):
        yield "dim", "silent", "", f"closest was {top[0]['way']} at {top[0]['probability']:.2f}"


def _line(event: Event) -> _Line | None:
    way = event.get("way", "")

    def figure(key: str) -> str:
        value = number(event, key)
        return "?" if value is None else f"{value:.2f}"

    probability = figure(max(("prob_en", "prob_multi"), key=lambda key: number(event, key) or 0))
    span = f' "{event["matched_span"]}"' if "matched_span" in event else ""
    quiet = _tokens(number(event, "refire_threshold") or 0)
    match event["event"]:
        case "way_fired" | "way_redisclosed":
            score = f" {figure('fire_score')}" if "fire_score" in event else ""
            verb = "fired" if event["event"] == "way_fired" else "refreshed"
            verb = "stopped" if event.get("interrupt") else verb
            return "bold green", verb, way, f"{event.get('trigger', '')}{span}{score}"
        case "way_suppressed":
            reason = event.get("reason", "")
            cooling = f"cooling down, for {quiet} tokens from its last fire"
            return (
                "yellow",
                "held",
                way,
                cooling if reason == "refire" else _HELD.get(reason, reason),
            )
        case "check_fired":
            why = f"{event.get('trigger', '')} {figure('effective_score')}"
            return "green", "check", event.get("check", ""), why
        case "injection_suppressed":
            return "yellow", "held", "", f"ways for subagents are off ({event.get('switch')})"
        case name if name.startswith(("macro_", "postcheck_")):
            return "red", "script", way, name.replace("_", " ")
        case "way_nearmiss":
            return "cyan", "near miss", way, f"{probability}, needed {figure('tau_s')}"
        case "way_keyword_gated":
            why = f"keyword{span} out of context: {probability}, needed {figure('floor')}"
            return "cyan", "vetoed", way, why
    return None


def _tokens(count: float) -> str:
    return f"{count / 1000:.0f}k" if count >= 1000 else f"{count:.0f}"
