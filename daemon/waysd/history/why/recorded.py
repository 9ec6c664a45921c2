"""What the record itself says of a way in one turn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from waysd.engine.fading import FRESH_TOKENS
from waysd.engine.fire_rule import SECTION
from waysd.engine.rules.values import TRIGGER as RULE
from waysd.history.replay.reasons import because
from waysd.history.replay.session import is_showing
from waysd.history.replay.story import ABOUT_CHECK, Line, Told
from waysd.hosts.known import habits_of, title_of
from waysd.record.formats import DEFAULT_HOST
from waysd.record.log import Event
from waysd.record.stored import UNANSWERED, Turn

TEACH = (
    "if it should have fired, run `hookclient feedback missed {way}`, or add the prompt to its "
    "examples or the prompt's words to its `vocabulary`"
)
SHOWN_CAUSES = ("fired", "refreshed", "stopped", "continued")


@dataclass(frozen=True, slots=True)
class Reason:
    cause: str  # a name for programs
    explanation: str
    remedy: str = ""  # {way} stands for the id
    figures: Mapping[str, object] = field(default_factory=dict)
    turn: int | None = None  # None: it holds of the way, at any turn
    moment: str = ""  # what was typed or run


def from_record(way: str, turn: Turn, told: Told) -> Iterator[Reason]:
    if turn.kind == UNANSWERED:
        yield Reason(
            "daemon_down",
            f"The daemon was down or gave no answer, so nothing could fire: "
            f"{turn.detail['reason']}.",
            "run `hookclient start`; `hookclient doctor` finds what is wrong",
        )
        return
    decisions = (d for d in turn.detail.get("decisions", ()) if d["way"] == way)
    decision: dict[str, Any] = next((d for d in decisions if not d.get("check")), {})
    events = [event for event in turn.events if event.get("way") == way]
    for line in (line for line in told.lines if line.way == way):
        if finding := _of_line(line, turn, decision, events):
            yield finding


def _of_line(
    line: Line, turn: Turn, decision: dict[str, Any], events: list[Event]
) -> Reason | None:
    score = {"probability": line.score, "threshold": decision.get("threshold")}
    match line.verb:
        case "fired" | "refreshed" | "stopped" | "continued":
            return _shown(line, decision, next(filter(is_showing, events)))
        case "check":
            return Reason("check_fired", f"Its check was shown ({line.why}).")
        case "near miss":
            return Reason("near_miss", f"It was a near miss: {line.why}.", TEACH, score)
        case "vetoed":
            return Reason(
                "keyword_floor",
                f"Its `pattern` matched, but it scored under the keyword floor: {line.why}.",
                f"{TEACH}; `pattern_strict: true` lets the pattern fire it alone",
                score,
            )
        case "blocked":
            return Reason(
                "judge",
                f"It matched, but was blocked: {line.why}.",
                "`hookclient feedback missed {way}` outranks the judge",
            )
        case "judge":
            return Reason("judged", f"The judge's word, which stopped nothing: {line.why}.")
        case "empty":
            return Reason(
                "empty", "It matched, but its body and its macro gave no text.", "give it a body"
            )
        case "script":
            return Reason("script", f"Its script went wrong: {line.why}.", "run the script by hand")
        case "held":
            reasons = {event.get("reason") for event in events if event.get("kind") != "check"}
            if line.why.startswith(ABOUT_CHECK):
                return Reason("check_held", f"Held back: {line.why}.")
            return _held(line, turn, decision, reasons)
    return None


def _shown(line: Line, decision: dict[str, Any], event: Event) -> Reason:
    trigger, bar = line.trigger or "", decision.get("threshold")
    reason = because(event, decision)
    verb = {"refreshed": "fired again after its cooldown", "stopped": "fired and stopped the call"}
    verb["continued"] = "fired and continued the turn"
    cost = f" It cost about {line.tokens} tokens." if line.tokens else ""
    return Reason(
        line.verb,
        f"It {verb.get(line.verb, 'fired')}, because {reason}.{cost}",
        "if it should not have, run `hookclient feedback wrong {way}`",
        {"trigger": trigger, "probability": line.score, "threshold": bar, "tokens": line.tokens},
    )


def _held(line: Line, turn: Turn, decision: dict[str, Any], reasons: set[str | None]) -> Reason:
    host = turn.detail.get("host", DEFAULT_HOST)
    if "deadline" in reasons:
        return Reason(
            "too_late",
            "It matched, but the reply came after the hook's deadline. No cooldown started.",
            "it fires on the next match; if this recurs, run `hookclient doctor`",
        )
    if "host" in reasons:
        return Reason(
            "host",
            f"It matched, but {title_of(host)} passes no text to the model at this point. "
            f"No cooldown started.",
            "it comes with the next event of this turn that can carry it, or at its next match",
        )
    if "covered" in reasons:
        return Reason(
            "covered",
            f"It matched, but is a bundled way, and {line.why}.",
            "to have both, copy it into the project's ways, or give a way of yours `covers: none`",
        )
    if decision.get("outcome") == "held_fresh":
        return Reason(
            "still_fresh",
            f"It matched, but was {line.why}.",
            f"the agent has it already; it can come back {FRESH_TOKENS:,} tokens after the loading",
            {"position": turn.position, "shown_at": decision.get("shown_at")},
        )
    if "feedback" in reasons:
        return Reason(
            "feedback",
            "It was held back, because you called it wrong on a prompt like this one.",
            "`hookclient feedback missed {way}` takes that back, as does `ways learn forget`",
        )
    if "context_cap" in reasons:
        ahead = sum(d["characters"] for d in turn.detail.get("decisions", ()))
        budget = habits_of(host).room.size
        taken = f", and higher-ranked ways had taken {ahead:,}" if ahead else ""
        return Reason(
            "budget",
            f"It matched, but had no room: the budget of one reply is "
            f"{budget:,} characters{taken}.",
            "it fires on the next match; shorten these ways to have them fit together",
            {"budget": budget, "used": ahead},
        )
    if "parent_withheld" in reasons:
        explanation = "It scored enough only beside its parent, and the parent was not shown."
        return Reason("parent_withheld", explanation, TEACH)
    if line.trigger == RULE:
        explanation = "It was broken in a way that the agent had been told of, and it says so once."
        return Reason("rule_repeated", explanation, "`interrupt: firm` stops a repeated call too")
    since = decision.get("shown_at")
    figures = {"cooldown": line.cooldown, "position": turn.position, "shown_at": since}
    explanation = f"It matched, but was in its cooldown: {line.why}."
    ends = line.cooldown and line.cooldown < turn.detail.get("window", 0)
    if since is not None and line.cooldown and ends and turn.position is not None:
        explanation = (
            f"It matched, but was in its cooldown. It was shown at {since:,} tokens and stays "
            f"quiet for {line.cooldown:,} more; the context held {turn.position:,}"
        )
        left = since + line.cooldown - turn.position
        explanation += f", so {left:,} were still to go." if left > 0 else "."
    remedy = "the agent has it already"
    if line.trigger != SECTION:
        remedy += "; for more reminders, lower its `refire`"
    return Reason("cooldown", explanation, remedy, figures)
