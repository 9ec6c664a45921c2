"""One frame for one agent: first all that is slow, then the decision, under the lock."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from waysd.claude import payload, transcript
from waysd.engine import cooldown
from waysd.engine.decide import decide
from waysd.engine.decision import Outcome
from waysd.engine.evidence import Evidence
from waysd.engine.state import AgentState
from waysd.frame import Frame, Lane
from waysd.record import events
from waysd.record.events import Event, Origin
from waysd.record.frames import scan_detail
from waysd.server.call import Call, Reservation
from waysd.server.call_scripts import CallScripts, interrupting
from waysd.server.sessions import Sessions

# Kept back from the deadline for matching, after any wait for the index.
_MATCHING_SECONDS = 0.6
_LONGEST_WAIT_SECONDS = 2.0
# Lanes on which most calls concern no way at all. Those calls are not stored.
_QUIET_LANES = (Lane.TOOL, Lane.POST_TOOL)
_SILENT = (Outcome.HELD_REFIRE, Outcome.KEYWORD_GATED, Outcome.NEAR_MISS, Outcome.HELD_PARENT)


@dataclass(frozen=True)
class Receiver:
    origin: Origin
    scopes: frozenset[str]  # a way must have one of these
    advance: Callable[[AgentState], AgentState]  # takes in what the call says of the agent


@dataclass
class Pending:
    """A scan that has changed nothing yet."""

    receiver: Receiver
    frame: Frame
    evidence: Evidence
    index: str
    events: list[Event] = field(default_factory=list)


def prepare(call: Call, receiver: Receiver, frame: Frame, sessions: Sessions) -> Pending:
    """Raises NeedsEnvironmentError."""
    workspace = call.workspace
    state = receiver.advance(sessions.get(receiver.origin))
    frame = replace(frame, project=call.caller.project or call.event.cwd)
    if workspace.uses_index(frame) and not call.silence.paused:
        if frame.lane.is_prose:
            spare = call.caller.deadline - time.time() - _MATCHING_SECONDS
            workspace.wait_for_index(min(spare, _LONGEST_WAIT_SECONDS))
            frame = replace(frame, context=state.reply)
        elif frame.lane is Lane.COMMAND:
            said = transcript.prose_since_prompt(call.event.transcript)
            frame = replace(frame, context=payload.clean(said))
    index = "complete" if workspace.is_indexed else "partial" if workspace.job.index else "none"

    evidence = workspace.examine(frame, call.silence, receiver.scopes)
    window = cooldown.window_size(state, call.caller.window)
    scripts = CallScripts(call, receiver.origin, state, window)
    if frame.lane is Lane.POST_TOOL:
        evidence = replace(evidence, requested=scripts.postchecks(evidence))
    elif frame.lane in (Lane.COMMAND, Lane.FILE):
        evidence = replace(evidence, interrupting=interrupting(call, evidence))
    elif frame.lane in (Lane.PROMPT, Lane.STATE) and receiver.origin.scope != "subagent":
        evidence = workspace.with_state_triggers(evidence, frame)
    if any(way.macro for way in evidence.ways):
        # A trial decision, so that only the macros of ways that are past their cooldown run.
        trial = decide(evidence, state, window, workspace.settings).decisions
        due = (d.way for d in trial if d.way.macro and d.outcome not in _SILENT)
        evidence = replace(evidence, macro_output=scripts.macros(due))
    return Pending(receiver, frame, evidence, index, scripts.events)


def commit(call: Call, scan: Pending, sessions: Sessions) -> tuple[Reservation, list[Event]]:
    origin, lane, scores = scan.receiver.origin, scan.frame.lane, scan.evidence.scores
    with sessions.lock:
        before = scan.receiver.advance(sessions.get(origin))
        window = cooldown.window_size(before, call.caller.window)
        verdict = decide(scan.evidence, before, window, call.workspace.settings)
        sessions.put(origin, verdict.state)
    logged = [*scan.events, *events.scan_events(origin, verdict, scores, window)]

    kind = "" if lane in _QUIET_LANES and not (verdict.decisions or logged) else lane.value
    facts: dict[str, Any] = {"position": before.position, "window": window, "index": scan.index}
    if lane is Lane.STATE:
        kind, facts["source"] = "session_start", call.event.source

    def detail() -> dict[str, Any]:
        if call.silence.paused:
            return facts | {"paused": True}
        return facts | scan_detail(scan.frame, scores, verdict)

    return Reservation(origin, kind, detail, before, verdict), logged
