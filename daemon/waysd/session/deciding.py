"""One frame for one agent: first all that is slow, then the decision, under the lock."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

from hookclient import paths
from waysd.base.redaction import clean
from waysd.engine import cooldown
from waysd.engine.decide import decide
from waysd.engine.evidence import Evidence
from waysd.engine.fire_rule import semantic_bar
from waysd.engine.frame import Frame, Lane
from waysd.engine.interrupts import Attempt
from waysd.engine.news import News, with_news
from waysd.engine.state import AgentState, Stop
from waysd.judge.gate import Gate
from waysd.record import events
from waysd.record.events import Event, Origin
from waysd.record.frames import frame_detail, verdict_detail
from waysd.record.inputs import ATTEMPT, Inputs, KeptScores
from waysd.session.call import Call, NeedsEnvironmentError, Reservation
from waysd.session.judging import CallGate
from waysd.session.scripts import CallScripts
from waysd.session.sessions import Sessions
from waysd.workspace.gathering import Scene, gather

# Kept back from the deadline for matching, after any wait for the index.
_MATCHING_SECONDS = 0.6
_LONGEST_WAIT_SECONDS = 8.0  # for callers with time to spare, such as `hookclient send`
# A reply reaches the transcript about a tenth of a second after it ends.
_TRANSCRIPT_LAG_SECONDS = 0.3
_MAX_BLIND_STOPS = 5  # or a transcript that is no longer written would hold a call for ever
# Lanes on which most calls concern no way at all. Replay leaves those calls out.
_QUIET_LANES = (Lane.TOOL, Lane.POST_TOOL)
_UNKNOWN = AgentState()


@dataclass(frozen=True)
class Receiver:
    origin: Origin
    scopes: frozenset[str]  # a way must have one of these
    news: News
    briefed: AgentState | None = None

    @property
    def is_subagent(self) -> bool:
        return self.origin.scope != "agent"

    def advanced(self, sessions: Sessions) -> tuple[AgentState, News]:
        """The agent's state with the news taken in. Nothing is changed."""
        known = sessions.get(self.origin)
        news = replace(self.news, is_first=True) if known == _UNKNOWN else self.news
        return with_news(known, news, self.briefed), news


@dataclass
class Pending:
    """The evidence for a frame. Nothing has been changed yet."""

    receiver: Receiver
    frame: Frame
    scene: Scene
    evidence: Evidence
    index: str
    judging: CallGate
    events: list[Event] = field(default_factory=list)


def prepare(
    call: Call, receiver: Receiver, frame: Frame, sessions: Sessions, gate: Gate
) -> Pending:
    """Raises NeedsEnvironmentError."""
    workspace = call.workspace
    state, _ = receiver.advanced(sessions)
    frame = replace(frame, project=call.caller.project or call.event.cwd)
    if workspace.uses_index(frame) and not call.silence.paused:
        if frame.lane.is_prose:
            spare = call.caller.deadline - time.time() - _MATCHING_SECONDS
            workspace.wait_for_index(min(spare, _LONGEST_WAIT_SECONDS))
            frame = replace(frame, context=state.reply)
        elif frame.lane is Lane.COMMAND:
            said = call.host.recent_prose(call.event.transcript)
            frame = replace(frame, context=clean(said))
    index = workspace.index_state

    scene = Scene(receiver.origin.scope, receiver.scopes, call.silence)
    window = cooldown.window_size(state, call.caller.window)
    scripts = CallScripts(call, receiver.origin, state, window, scene.facts)
    judging = CallGate(gate, call, receiver.origin, frame, state, window)
    try:
        evidence = gather(workspace, frame, scene, state, window, scripts, judge=judging.verdicts)
    except NeedsEnvironmentError:
        judging.keep_for_second_call()
        raise
    if evidence.interrupting:
        is_informed = _is_informed(call, state.stops.get(frame.fingerprint))
        scene.facts.answers[ATTEMPT] = [frame.fingerprint, is_informed]
        attempt = Attempt(frame.fingerprint, call.event.call_id, is_informed)
        evidence = replace(evidence, attempt=attempt)
    return Pending(receiver, frame, scene, evidence, index, judging, scripts.events)


def _is_informed(call: Call, stop: Stop | None) -> bool:
    """Whether the agent has read why this call was stopped, or made both in one reply."""
    event = call.event
    if stop is None:
        return False
    if stop.has_passed or not stop.call_id or stop.call_id == event.call_id:
        return True
    give_up = min(
        time.time() + _TRANSCRIPT_LAG_SECONDS, call.caller.deadline - _MATCHING_SECONDS / 2
    )
    while (
        found := call.host.follows_result(event.transcript, event.call_id, stop.call_id)
    ) is None:
        if time.time() >= give_up:
            return stop.times >= _MAX_BLIND_STOPS
        time.sleep(0.05)
    return found


def take_news(receiver: Receiver, sessions: Sessions) -> Reservation:
    """For a call with no frame."""
    with sessions.lock:
        state, news = receiver.advanced(sessions)
        sessions.put(receiver.origin, state)
        inputs = Inputs(time.time_ns(), news)
    return Reservation(receiver.origin, "news", lambda: (inputs, {"quiet": True}))


def commit(call: Call, pending: Pending, sessions: Sessions) -> tuple[Reservation, list[Event]]:
    origin, frame, scores = pending.receiver.origin, pending.frame, pending.evidence.scores
    settings = call.workspace.settings
    with sessions.lock:
        before, news = pending.receiver.advanced(sessions)
        window = cooldown.window_size(before, call.caller.window)
        verdict = decide(pending.evidence, before, window, settings)
        sessions.put(origin, verdict.state)
        order = time.time_ns()
    logged = pending.judging.events(verdict.decisions)
    logged += [*pending.events, *events.scan_events(origin, verdict, scores, window)]

    def record() -> tuple[Inputs, dict[str, Any]]:
        detail = {"position": before.position, "window": window, "index": pending.index}
        detail |= _setting(call, frame)
        if frame.lane in _QUIET_LANES and not (verdict.decisions or logged):
            detail["quiet"] = True
        if call.silence.paused:
            detail["paused"] = True
        else:
            detail |= frame_detail(frame, with_text=settings.store_text)
            detail |= verdict_detail(scores, before, verdict)
        return _inputs(call, pending, order, news), detail

    kind = "session_start" if frame.lane is Lane.STATE else frame.lane.value
    return Reservation(origin, kind, record, before, verdict, pending.judging.follow_up), logged


def _inputs(call: Call, pending: Pending, order: int, news: News) -> Inputs:
    evidence, settings, kept = pending.evidence, call.workspace.settings, None
    if pending.index != "complete" and call.workspace.uses_index(pending.frame):
        bar = min(semantic_bar(each, boosted=True) for each in (settings, settings.users_own))
        lowest = bar - settings.near_miss_margin
        kept = KeptScores.of(evidence.scores, evidence.hits, lowest)
    return Inputs(
        order=order,
        news=news,
        scopes=tuple(sorted(pending.scene.scopes)),
        paused=call.silence.paused,
        muted=tuple(sorted(call.silence.muted)),
        window=call.caller.window,
        claude_dir=call.workspace.place.claude_dir,
        ways_roots=paths.variable("WAYS_ROOTS"),
        facts=pending.scene.facts.answers,
        scores=kept,
    )


def _setting(call: Call, frame: Frame) -> dict[str, Any]:
    """What `why` needs, once the files have changed."""
    event, workspace = call.event, call.workspace
    found = {
        "source": event.source,
        "transcript": event.transcript,
        "call": event.call_id,
        "settings": workspace.changed_settings,
        "fit": workspace.fit if frame.lane.is_prose else None,
        "broken": workspace.broken_files,
        "faults": [fault.reason for fault in workspace.faults if workspace.uses_index(frame)],
    }
    return {name: value for name, value in found.items() if value}
