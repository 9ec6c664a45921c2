"""One frame for one agent: first all that is slow, then the decision, under the lock."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from hookclient import paths
from waysd.base.reading import FileWatch
from waysd.base.redaction import clean
from waysd.engine import cooldown
from waysd.engine.decide import decide
from waysd.engine.decision import Decision
from waysd.engine.evidence import Evidence, Judgement
from waysd.engine.fire_rule import lowest_of_note
from waysd.engine.frame import Frame
from waysd.engine.interrupts import Attempt
from waysd.engine.news import News, with_news
from waysd.engine.rules.values import STOP
from waysd.engine.state import AgentState, Stop
from waysd.engine.way import Way
from waysd.hosts.host import Moment
from waysd.judge.gate import Gate, MatchedPrompt
from waysd.judge.ruling import Ruling
from waysd.matching.acts import act_of
from waysd.matching.fused.cutting import is_short
from waysd.record import events
from waysd.record.events import Event, Origin
from waysd.record.formats import PROBE_PREFIX
from waysd.record.inputs import ATTEMPT, Inputs, KeptScores
from waysd.session.call import Call, NeedsEnvironmentError, Reservation
from waysd.session.ledgers import Book
from waysd.session.scripts import CallScripts
from waysd.session.sessions import Sessions
from waysd.workspace.findings import keep
from waysd.workspace.frames import assemble, recorded_detail
from waysd.workspace.gathering import Scene, gather

# Kept back from the deadline for matching, after any wait for the index.
_MATCHING_SECONDS = 0.6
_TRANSCRIPT_BYTES = 32 * 1024 * 1024  # a rule on the text of a longer one is silent
_LONGEST_WAIT_SECONDS = 8.0  # for callers with time to spare, such as `hookclient send`
# A reply reaches the transcript about a tenth of a second after it ends.
_TRANSCRIPT_LAG_SECONDS = 0.3
_MAX_BLIND_STOPS = 5  # or a transcript that is no longer written would hold a call for ever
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


class Pending:
    """A frame with its evidence. Nothing is changed until `commit`."""

    def __init__(
        self,
        call: Call,
        receiver: Receiver,
        frame: Frame,
        sessions: Sessions,
        gate: Gate,
        book: Book | None,
    ) -> None:
        """Raises NeedsEnvironmentError."""
        self._call, self._receiver, self._sessions = call, receiver, sessions
        workspace, origin = call.workspace, receiver.origin
        state, _ = receiver.advanced(sessions)
        self._frame = frame = _completed(call, frame, sessions.get(origin))
        self._index = workspace.index_state
        self._scene = scene = Scene(origin.scope, receiver.scopes, call.silence)
        window = cooldown.window_size(state, call.caller.window)
        self._scripts = scripts = CallScripts(call, origin, state, window, scene.facts)
        self._gate = gate
        self._case: MatchedPrompt | None = None
        self._ruling: Ruling | None = None
        judge = partial(self._verdicts, state, window)
        try:
            self._evidence = gather(
                workspace,
                frame,
                scene,
                state,
                window,
                scripts,
                judge=judge,
                examine_act=partial(self._examine, book) if book else None,
            )
        except NeedsEnvironmentError:
            if self._case and self._ruling:
                gate.hold(self._case, self._ruling)  # for the second call
            raise
        if self._evidence.interrupting or self._evidence.breaches:
            is_informed = _is_informed(call, state.stops.get(frame.fingerprint))
            scene.facts.answers[ATTEMPT] = [frame.fingerprint, is_informed]
            attempt = Attempt(frame.fingerprint, call.event.call_id, is_informed)
            self._evidence = replace(self._evidence, attempt=attempt)

    def _examine(self, book: Book, rules: Sequence[Way]) -> None:
        call = self._call
        acts = [act_of(each, call.start) for each in call.event.calls]
        read = partial(FileWatch().read_or_report, call.event.transcript, [], _TRANSCRIPT_BYTES)
        stop = replace(STOP, in_background=call.event.is_waiting)
        for act in [stop] if call.event.moment is Moment.STOP else acts:
            act = replace(act, transcript=cache(read))
            keep(book.examine(call, rules, act), self._scene.facts, call.event.session)

    def _verdicts(
        self, state: AgentState, window: int, evidence: Evidence
    ) -> Mapping[str, Judgement]:
        """Those to enforce. It may wait on the network, so no lock may be held."""
        origin, settings = self._receiver.origin, self._call.workspace.settings
        if self._gate.current() is None or origin.session.startswith(PROBE_PREFIX):
            return {}

        def trial(verdicts: Mapping[str, Judgement]) -> Sequence[Decision]:
            return decide(replace(evidence, verdicts=verdicts), state, window, settings).decisions

        self._case = MatchedPrompt(origin, self._frame, evidence, settings, trial)
        self._ruling = self._gate.rule(self._case, self._call.caller.deadline)
        return self._ruling.verdicts() if self._ruling else {}

    def commit(self) -> tuple[Reservation, list[Event]]:
        call, origin, frame = self._call, self._receiver.origin, self._frame
        settings, scores = call.workspace.settings, self._evidence.scores
        with self._sessions.lock:
            before, news = self._receiver.advanced(self._sessions)
            window = cooldown.window_size(before, call.caller.window)
            decided = decide(self._evidence, before, window, settings)
            self._sessions.put(origin, decided.state)
            order = time.time_ns()
        logged = list(self._ruling.events(origin, decided.decisions)) if self._ruling else []
        logged += [*self._scripts.events, *events.scan_events(origin, decided, scores, window)]

        def record() -> tuple[Inputs, dict[str, Any]]:
            detail = {"index": self._index, **_setting(call, frame)} | recorded_detail(
                frame,
                scores,
                before,
                window,
                decided,
                with_text=settings.store_text,
                paused=call.silence.paused,
                has_events=bool(logged),
            )
            return self._inputs(order, news), detail

        follow_up = partial(self._gate.follow_up, self._case, self._ruling) if self._case else None
        return Reservation(origin, frame.lane.kind, record, before, decided, follow_up), logged

    def _inputs(self, order: int, news: News) -> Inputs:
        call, evidence, kept = self._call, self._evidence, None
        if self._index != "complete" and call.workspace.uses_index(self._frame):
            hits = {*evidence.hits, *evidence.check_hits, *evidence.corrected}
            kept = KeptScores.of(evidence.scores, hits, lowest_of_note(call.workspace.settings))
        return Inputs(
            order=order,
            news=news,
            scopes=tuple(sorted(self._scene.scopes)),
            paused=call.silence.paused,
            muted=tuple(sorted(call.silence.muted)),
            window=call.caller.window,
            claude_dir=call.workspace.place.claude_dir,
            ways_roots=paths.variable("WAYS_ROOTS"),
            facts=self._scene.facts.answers,
            scores=kept,
        )


def take_news(receiver: Receiver, sessions: Sessions) -> Reservation:
    """For a call with no frame."""
    with sessions.lock:
        state, news = receiver.advanced(sessions)
        sessions.put(receiver.origin, state)
        inputs = Inputs(time.time_ns(), news)
    return Reservation(receiver.origin, "news", lambda: (inputs, {"quiet": True}))


def _completed(call: Call, frame: Frame, before: AgentState) -> Frame:
    """What the agent said before is read, and the index awaited, only if they will be used."""
    event, project = call.event, call.caller.project or call.event.cwd
    spare = min(call.caller.deadline - time.time() - _MATCHING_SECONDS, _LONGEST_WAIT_SECONDS)
    if not (call.silence.paused or frame.lane.is_prose):
        call.workspace.wait_for_sections(frame, spare)
    if call.silence.paused or not call.workspace.uses_index(frame):
        return assemble(frame, project)
    if frame.lane.is_prose:
        call.workspace.wait_for_index(spare)
    reply = before.reply
    if frame.lane.rules.context == "reply" and is_short(frame.text) and not before.is_reply_private:
        reply = call.host.last_reply(event.transcript, frame.text, reply)
    return assemble(frame, project, reply, lambda: clean(call.host.recent_prose(event.transcript)))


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
