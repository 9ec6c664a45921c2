"""From a hook's payload to its reply, and the record of both."""

import os
import threading
import time
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from hookclient.switches import Silence
from waysd.claude import payload, transcript
from waysd.claude.payload import HookEvent
from waysd.engine import cooldown
from waysd.engine.decide import Verdict, decide
from waysd.engine.state import AgentState, with_marks_released, with_new_context, with_position
from waysd.frame import Frame, Lane
from waysd.library.library import Library
from waysd.library.workspace import Workspace
from waysd.problems import Fault
from waysd.record import events
from waysd.record.event_log import EventLog
from waysd.record.events import Origin
from waysd.record.frames import scan_detail
from waysd.record.store import Store
from waysd.server.sessions import Sessions
from waysd.settings import Settings

# Kept back from a prompt's deadline for matching, after any wait for the index.
_MATCHING_SECONDS = 0.6
_LONGEST_WAIT_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Caller:
    """What differs by session and is not in the payload."""

    project: str = ""
    window: int | None = None
    deadline: float = float("inf")  # Unix time


@dataclass(slots=True)
class Answer:
    """A reply whose cooldowns are reserved. It must be settled, whether or not it is sent."""

    origin: Origin
    settings: Settings
    body: bytes = b""
    kind: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
    before: AgentState | None = None
    verdict: Verdict | None = None
    notice: Fault | None = None


def log_limit(settings: Settings) -> int:
    return int(settings.event_log_max_mb * 1024 * 1024)


class HookHandler:
    def __init__(self, library: Library, event_log: EventLog, store: Store) -> None:
        self._library = library
        self._log = event_log
        self._sessions = Sessions(store)
        self._announced: set[Fault] = set()
        self._last_frame = 0
        self._frame_lock = threading.Lock()

    def answer(self, body: bytes, caller: Caller) -> Answer | None:
        """None for an event that we have no use for. Raises PayloadError."""
        event = payload.parse(body)
        if not (event.frame or event.name in ("SessionStart", "Stop")):
            return None
        project = caller.project or event.cwd
        project = os.path.normpath(project) if os.path.isabs(project) else ""
        workspace = self._library.workspace(project)
        answer = Answer(self._origin(event, project), workspace.settings)
        usage = transcript.last_usage(event.transcript)
        silence = self._library.silence(project)
        if not workspace.settings.enabled:
            silence = Silence(paused=True)
        if silence.paused:  # whoever pauses expects their text to go unrecorded too
            event = replace(event, reply="")
        if event.frame:
            self._scan(answer, event, event.frame, usage, workspace, silence, caller)
        else:
            self._note_boundary(answer, event, usage)
        return answer

    def settle(self, answer: Answer, *, delivered: bool) -> None:
        """Cooldowns reach the disk only now, so a crash can cause a repeat but not a loss."""
        origin, verdict = answer.origin, answer.verdict
        if not delivered and answer.notice:
            self._announced.discard(answer.notice)
        if not delivered and verdict and answer.before:
            reserved = {d.way.id: verdict.state.marks[d.way.id] for d in verdict.shown}
            with self._sessions.lock:
                state = self._sessions.get(origin)
                self._sessions.put(
                    origin, with_marks_released(state, reserved, answer.before.marks)
                )
            self._log.append(events.undelivered_events(origin, verdict), log_limit(answer.settings))
            answer.detail["delivered"] = False
        self._sessions.save(origin, answer.kind, answer.detail)

    def _origin(self, event: HookEvent, project: str) -> Origin:
        with self._frame_lock:
            self._last_frame = frame = max(time.time_ns() // 1000, self._last_frame + 1)
        ts = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return Origin(ts, f"{frame:014x}", project, event.session, event.agent)

    def _current(
        self, origin: Origin, event: HookEvent, usage: transcript.Usage | None
    ) -> AgentState:
        """The agent's state, with what this call tells of its context."""
        state = with_position(self._sessions.get(origin), usage.tokens if usage else None)
        return replace(
            state,
            window=event.window or state.window,
            model=event.model or (usage.model if usage else "") or state.model,
            reply=state.reply if event.reply is None else event.reply,
        )

    def _note_boundary(
        self, answer: Answer, event: HookEvent, usage: transcript.Usage | None
    ) -> None:
        origin = answer.origin
        starts = event.name == "SessionStart"
        with self._sessions.lock:
            state = self._current(origin, event, usage)
            if starts:
                answer.kind = "session_start"
                answer.detail = {"source": event.source, "position": state.position}
            if starts and event.source != "resume":
                reading = usage.tokens if usage else None
                state = with_new_context(state, reading, compacted=event.source == "compact")
                started = origin.event("session_start", {"source": event.source or None})
                self._log.append([started], log_limit(answer.settings))
            self._sessions.put(origin, state)

    def _scan(
        self,
        answer: Answer,
        event: HookEvent,
        frame: Frame,
        usage: transcript.Usage | None,
        workspace: Workspace,
        silence: Silence,
        caller: Caller,
    ) -> None:
        origin, job = answer.origin, workspace.job
        if workspace.uses_index(frame) and not silence.paused:
            if frame.lane is Lane.PROMPT:
                spare = caller.deadline - time.time() - _MATCHING_SECONDS
                self._library.indexer.wait(job, min(spare, _LONGEST_WAIT_SECONDS))
                context = self._sessions.get(origin).reply
            else:
                context = payload.clean(transcript.prose_since_prompt(event.transcript))
            frame = replace(frame, context=context)
        index = "complete" if job.complete else "partial" if job.index else "none"
        evidence = workspace.examine(frame, silence)
        with self._sessions.lock:
            answer.before = state = self._current(origin, event, usage)
            window = cooldown.window_size(state, caller.window)
            answer.verdict = verdict = decide(evidence, state, window, workspace.settings)
            self._sessions.put(origin, verdict.state)
        lines = events.scan_events(origin, verdict, evidence.scores, window)
        self._log.append(lines, log_limit(workspace.settings))

        paused = silence.paused
        answer.kind = frame.lane
        answer.detail = {"position": state.position, "window": window, "index": index}
        answer.detail |= (
            {"paused": True} if paused else scan_detail(frame, evidence.scores, verdict)
        )
        reply: dict[str, object] = {}
        if verdict.shown:
            output = {"hookEventName": event.name, "additionalContext": verdict.text}
            reply["hookSpecificOutput"] = output
        fault = self._library.indexer.fault or job.fault
        if fault and frame.lane is Lane.PROMPT and not paused and fault not in self._announced:
            self._announced.add(fault)
            answer.notice = fault
            reply["systemMessage"] = (
                f"Ways cannot be matched by meaning: {fault.reason}; {fault.remedy}."
            )
        answer.body = orjson.dumps(reply) if reply else b""
