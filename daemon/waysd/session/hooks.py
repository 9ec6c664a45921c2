"""From a hook's payload to its reply, and the record of both."""

import json
import threading
import time
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from hookclient.recovery import TIME_FORMAT
from waysd.base.problems import Problem
from waysd.base.project import key_of
from waysd.base.wording import one_line
from waysd.corpus.scan import printable
from waysd.engine.frame import Lane
from waysd.engine.news import News
from waysd.engine.rendering import SEPARATOR
from waysd.engine.state import with_showings_undone
from waysd.hosts.claude import payload, subagents, transcript
from waysd.hosts.claude.payload import Dispatch, news_of
from waysd.judge.gate import Gate
from waysd.lint import edit_lint
from waysd.record import events
from waysd.record.event_log import EventLog
from waysd.record.events import Event, Origin
from waysd.record.formats import DISPATCH_PREFIX, MAIN_AGENT
from waysd.record.store import Store
from waysd.session import deciding
from waysd.session.call import Answer, Call, Caller, NeedsTimeError, Reservation
from waysd.session.deciding import Receiver
from waysd.session.sessions import Sessions
from waysd.workspace.eligibility import USERS_WAYS_ONLY
from waysd.workspace.library import Library
from waysd.workspace.switches import Silence

_BRIEF_HEADING = "\n\n---\nGuidance that applies to this task:\n\n"
_MAX_NOTICES_REMEMBERED = 50_000
_MOST_NAMED = 5
_NOTICE_CHARACTERS = 400

_Subject = TypeVar("_Subject", bound=Hashable)


class HookHandler:
    def __init__(self, library: Library, event_log: EventLog, store: Store, gate: Gate) -> None:
        self._library = library
        self._log = event_log
        self._gate = gate
        self.sessions = Sessions(store)
        self._announced: set[Hashable] = set()
        self._last_frame = 0
        self._frame_lock = threading.Lock()

    def answer(self, body: bytes, caller: Caller) -> Answer | None:
        """None for an event of no use. Raises PayloadError and the two Needs errors."""
        call = self._call(body, caller)
        if call is None:
            return None
        is_prompt = call.event.name == "UserPromptSubmit" and not call.silence.paused
        if is_prompt and caller.can_wait and (seconds := self._gate.seconds_on_path()):
            raise NeedsTimeError(seconds)
        event, own = call.event, self._receiver(call)
        wanted = [(own, event.frame)] if event.frame else []
        dispatch = event.dispatch
        if dispatch and not self._has_own_instructions(call, dispatch):
            wanted.append((self._dispatched(call, dispatch), dispatch.frame))

        logged, scans = [], []
        switch = (
            self._subagent_switch(call) if wanted and wanted[-1][0].origin.scope != "agent" else ""
        )
        for receiver, frame in wanted:
            if switch and receiver.origin.scope != "agent":
                logged += self._suppress(receiver, frame.lane, switch)
                is_users_wish = (
                    switch == "session" or not call.workspace.settings.users_own.subagents
                )
                scopes = frozenset() if is_users_wish else receiver.scopes | {USERS_WAYS_ONLY}
                receiver = replace(receiver, scopes=scopes)
            scans.append(deciding.prepare(call, receiver, frame, self.sessions, self._gate))

        if own.news.new_context:
            logged.append(own.origin.event("session_start", {"source": event.source or None}))
        reservations = []
        for scan in scans:
            reservation, lines = deciding.commit(call, scan, self.sessions)
            reservations.append(reservation)
            logged += lines
        if not event.frame:
            reservations.append(deciding.take_news(own, self.sessions))
        lint = ""
        if call.faulty and not switch:
            guidance = reservations[0].verdict
            if lint := edit_lint.report(call.faulty, guidance.text if guidance else ""):
                logged += edit_lint.linted_events(own.origin, call.faulty)
        if not call.workspace.settings.store_text:
            logged = list(map(events.without_text, logged))
        self._log.append(logged, call.workspace.settings.event_log_max_bytes)
        return self._reply(call, reservations, lint)

    def settle(self, answer: Answer, *, delivered: bool) -> None:
        """Cooldowns reach the disk only now, so a crash can cause a repeat but not a loss."""
        if not delivered:
            self._announced.difference_update(answer.notices)
        with_text = answer.settings.store_text
        for reserved in answer.reservations:
            origin, verdict = reserved.origin, reserved.verdict
            inputs, detail = reserved.record()
            if not delivered and verdict and reserved.before:
                with self.sessions.lock:
                    now = self.sessions.get(origin)
                    self.sessions.put(
                        origin, with_showings_undone(now, verdict.state, reserved.before)
                    )
                    inputs = replace(inputs, undone_at=time.time_ns())
                taken_back = events.undelivered_events(origin, verdict)
                self._log.append(taken_back, answer.settings.event_log_max_bytes)
                detail["delivered"] = False
            detail["inputs"] = inputs.stored(with_text=with_text)
            self.sessions.save(origin, reserved.kind, detail, with_text=with_text)
            if reserved.follow_up:
                reserved.follow_up()

    def _call(self, body: bytes, caller: Caller) -> Call | None:
        event = payload.parse(body)
        if not (event.frame or event.loaded or event.name == "Stop"):
            return None
        project = key_of(event.cwd, caller.project)
        workspace = self._library.workspace(project, caller.claude_dir, cwd=event.cwd)
        if not workspace.settings.imports:
            event = replace(event, loaded="")
        faulty = edit_lint.lint_edits(event.written, workspace)
        if event.frame and workspace.ignores(event.frame) and not faulty:
            event = replace(event, frame=None)
        if not (event.frame or event.dispatch or event.loaded or event.name == "Stop"):
            return None
        is_act = bool(event.frame and event.frame.lane in (Lane.COMMAND, Lane.FILE))
        is_on = workspace.settings.enabled or (is_act and workspace.only_interrupts)
        silence = self._library.silence(project, event.cwd) if is_on else Silence(True)
        if silence.paused or not workspace.settings.enabled:
            # Whoever pauses expects their text to go unrecorded too.
            event, faulty = replace(event, reply=""), []
        usage = transcript.last_usage(event.transcript)
        return Call(body, event, caller, workspace, silence, usage, faulty)

    def _origin(self, call: Call, agent: str, team: str = "") -> Origin:
        with self._frame_lock:
            self._last_frame = frame = max(time.time_ns() // 1000, self._last_frame + 1)
        ts = time.strftime(TIME_FORMAT, time.gmtime())
        project = call.workspace.place.project
        return Origin(ts, f"{frame:014x}", project, call.event.session, agent, team)

    def _receiver(self, call: Call) -> Receiver:
        """The agent that made the call."""
        event, origin = call.event, self._origin(call, call.event.agent)
        news, briefed = news_of(event, call.usage), None
        if call.usage and not self.sessions.get(origin).is_measured:
            news = replace(news, baseline=transcript.first_usage(event.transcript))
        if event.agent != MAIN_AGENT:
            state = self.sessions.get(origin)
            call_id = None if state.is_linked else subagents.dispatching_call(event.transcript)
            if call_id is not None:
                briefed = self.sessions.get(replace(origin, agent=DISPATCH_PREFIX + call_id))
                if briefed.is_known:  # after a reset it is not, and what-if must not use it either
                    news = replace(news, briefed_as=DISPATCH_PREFIX + call_id)
            origin = replace(origin, team=(briefed or state).team)
        scopes = subagents.scopes(origin.team, in_brief=False)
        return Receiver(origin, scopes, replace(news, team=origin.team), briefed)

    def _dispatched(self, call: Call, dispatch: Dispatch) -> Receiver:
        """The subagent to be. It has no id yet, so its state waits under that of the call."""
        origin = self._origin(call, DISPATCH_PREFIX + dispatch.call_id, dispatch.team)
        scopes = subagents.scopes(dispatch.team, in_brief=True)
        return Receiver(origin, scopes, News(is_first=True, team=dispatch.team))

    def _has_own_instructions(self, call: Call, dispatch: Dispatch) -> bool:
        place = call.workspace.place
        return subagents.has_own_instructions(dispatch.agent_type, place.project, place.claude_dir)

    def _subagent_switch(self, call: Call) -> str:
        """Which switch keeps ways from subagents, if any."""
        if call.event.session in self._library.switches().without_subagents:
            return "session"
        return "" if call.workspace.settings.subagents else "config"

    def _suppress(self, receiver: Receiver, lane: Lane, switch: str) -> list[Event]:
        """Logged once for each dispatch and once for each agent."""
        origin = receiver.origin
        with self.sessions.lock:
            if self.sessions.get(origin).suppression_logged:
                return []
            self.sessions.update(origin, lambda state: replace(state, suppression_logged=True))
        fields = {"reason": "subagents_off", "switch": switch, "lane": lane, "agent": origin.agent}
        return [origin.event("injection_suppressed", fields | {"scope": "subagent"})]

    def _reply(self, call: Call, reservations: list[Reservation], lint: str) -> Answer:
        event = call.event
        output: dict[str, object] = {}
        for reserved in reservations:
            if not (verdict := reserved.verdict):
                continue
            if reserved.kind == Lane.TASK and event.dispatch and verdict.text:
                # Not in SubagentStart: nothing there says which of several dispatches is starting.
                arguments = event.dispatch.arguments
                brief = arguments["prompt"] + _BRIEF_HEADING + verdict.text
                output["updatedInput"] = {**arguments, "prompt": brief}
            elif verdict.text or lint:
                output["additionalContext"] = SEPARATOR.join(filter(None, [verdict.text, lint]))
            if reason := verdict.interruption:
                output |= {"permissionDecision": "deny", "permissionDecisionReason": reason}
        reply: dict[str, object] = {}
        if output:
            reply["hookSpecificOutput"] = {"hookEventName": event.name, **output}

        news, message = self._notices(call)
        if message:
            reply["systemMessage"] = message
        # Not orjson: a brief must go back as it came, even with half a surrogate pair in it.
        body = (
            json.dumps(reply, ensure_ascii=False).encode("utf-8", "backslashreplace")
            if reply
            else b""
        )
        return Answer(call.workspace.settings, reservations, body, news)

    def _notices(self, call: Call) -> tuple[list[Hashable], str]:
        """What this session has not yet been told: the keys to remember it by, and the words."""
        event, workspace = call.event, call.workspace
        if event.name == "UserPromptSubmit" and not call.silence.paused:
            for fault in workspace.faults:
                call.notices[fault] = (
                    f"Ways cannot be matched by meaning: {fault.reason}; {fault.remedy}."
                )
        if len(self._announced) > _MAX_NOTICES_REMEMBERED:
            self._announced.clear()
        news: list[Hashable] = []

        def untold(subjects: Iterable[_Subject]) -> list[_Subject]:
            found = [each for each in subjects if (event.session, each) not in self._announced]
            news.extend((event.session, each) for each in found)
            return found

        lines = [call.notices[key] for key in untold(call.notices)]
        # A reply to a subagent, or at the end of a turn, may never be shown.
        if event.frame and event.agent == MAIN_AGENT:
            if doubts := untold(workspace.doubts):
                kept = "" if workspace.settings.may_prune else " and prunes nothing"
                heading = f"Ways stores no text{kept} until this is mended"
                lines.append(_listed(heading, doubts))
            if not call.silence.paused and (losses := untold(workspace.losses)):
                lines.append(_listed("Ways has left something out", losses))
        self._announced.update(news)
        return news, "\n".join(lines)


def _listed(heading: str, problems: Sequence[Problem]) -> str:
    lines = [
        one_line(f"{printable(each.file)}:{each.line}: {each.message}", _NOTICE_CHARACTERS)
        for each in problems[:_MOST_NAMED]
    ]
    if more := len(problems) - len(lines):
        lines.append(f"and {more} more, which `hookclient status` lists")
    return "\n  ".join([heading + ":", *lines])
