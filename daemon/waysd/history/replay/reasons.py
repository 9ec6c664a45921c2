"""Why a way was shown, in words."""

from typing import Any

from waysd.engine.fire_rule import SECTION
from waysd.engine.rules.values import TRIGGER as RULE
from waysd.engine.way import StateTrigger
from waysd.record.log import Event, number

_TRIGGERS = {
    "keyword": "its `pattern` matched",
    "bash": "the command matched",
    "file": "the file's path matched",
    "tool": "its `tool_name` matched",
    RULE: "the rule was broken",
    "state": "its `trigger` condition held",
    "postcheck": "its postcheck asked for it",
    "check-pull": "its check fired, and it had not been shown yet",
    "feedback": "your feedback on a prompt like this one says that it should",
}
_STATES: dict[str, str] = {
    StateTrigger.SESSION_START: "it comes once, at the start of each context",
    StateTrigger.CONTEXT_THRESHOLD: "the context had filled to its `threshold`",
    StateTrigger.FILE_EXISTS: "the file that it waits for existed",
}


def because(event: Event, decision: dict[str, Any]) -> str:
    """`decision` is the store's, and is empty where only the log is left."""
    trigger = event.get("trigger", "")
    reason = _TRIGGERS.get(trigger) or _by_meaning(trigger, event, decision.get("threshold"))
    if trigger == "state":
        reason = _STATES.get(decision.get("state", ""), reason)
    if span := event.get("matched_span"):
        reason += f' ("{span}")'
    if event.get("from_reply"):
        reason += ", on the end of the agent's last reply"
    if bundled := event.get("in_place_of"):
        reason = f"it covers the same work as the bundled {bundled}, for which {reason}"
    if event["event"] == "check_fired":
        reason += ", and a reminder was due"
    return f"the prompt was a go-ahead, and {reason}" if event.get("from_reply") else reason


def _by_meaning(trigger: str, event: Event, bar: float | None) -> str:
    by = "by its meaning and what it names" if trigger == SECTION else "by meaning"
    for key in ("fire_score", "match_score"):
        if (score := number(event, key)) is not None:
            return f"it scored {score:.2f} {by}" + (f", and needed {bar:.2f}" if bar else "")
    if trigger.startswith(("semantic", SECTION)):
        return f"it matched {by}"
    return f"its trigger was {trigger}" if trigger else "the record does not say why"
