"""From a hook's payload to its reply, and the record of both."""

import threading
import time
from dataclasses import replace
from functools import partial

from waysd.base.project import key_of, resolve
from waysd.engine.frame import Frame, Lane
from waysd.engine.news import News, marks_in
from waysd.engine.rendering import SEPARATOR
from waysd.engine.rules.obligations import is_due
from waysd.engine.state import with_showings_undone
from waysd.hosts.host import Guidance, HookEvent, Host, Moment, printed, scopes
from waysd.judge.gate import Gate
from waysd.lint import edit_lint
from waysd.matching.acts import act_of
from waysd.record import events
from waysd.record.event_log import EventLog
from waysd.record.events import Event, Origin
from waysd.record.formats import DISPATCH_PREFIX, MAIN_AGENT, timestamp
from waysd.record.store import Store
from waysd.session import chat
from waysd.session.call import Answer, Call, Caller, NeedsTimeError, Reservation
from waysd.session.deciding import Pending, Receiver, take_news
from waysd.session.ledgers import Book, Ledgers
from waysd.session.notices import Notices
from waysd.session.sessions import Sessions
from waysd.session.skips import Skips
from waysd.session.status import StatusLines
from waysd.workspace.eligibility import USERS_WAYS_ONLY
from waysd.workspace.library import Library
from waysd.workspace.switches import Silence
from waysd.workspace.workspace import Workspace


class HookHandler:
    def __init__(
        self, library: Library, event_log: EventLog, store: Store, gate: Gate, skips: Skips
    ) -> None:
        self._skips = skips
        self._library = library
        self._log = event_log
        self._gate = gate
        self.sessions = Sessions(store)
        self.ledgers = Ledgers(store)
        self._notices = Notices()
        self._status = StatusLines(store, event_log)
        self._last_frame = 0
        self._frame_lock = threading.Lock()

    def answer(self, host: Host, event: HookEvent, body: bytes, caller: Caller) -> Answer | None:
        """None for an event of no use. Raises CallAgainError."""
        # The project is resolved.
        call = self._call(host, event, body, caller)
        if call is None:
            return None
        if event.typed is not None:
            if response := chat.respond(call, event.typed):
                return self._to_the_user(call, response)
            call.notices[object()] = chat.PASSED_ON
        event, settings, book = call.event, call.workspace.settings, self.ledgers.open(call)
        if book and not event.is_of_use:
            book.save()
            self._status.follow_obligations(call, book)
            return None
        if call.is_heard_prompt and caller.can_wait and (seconds := self._gate.seconds_on_path()):
            raise NeedsTimeError(seconds)

        # The evidence is gathered for the caller, and for any subagent that it starts.
        own = self._receiver(call)
        wanted = [(own, event.frame)] if event.frame else []
        wanted += self._dispatched(call, own)
        switch = self._subagent_switch(call) if any(r.is_subagent for r, _ in wanted) else ""
        logged, pending = [], []
        for receiver, frame in wanted:
            if switch and receiver.is_subagent:
                logged += self._suppress(receiver, frame.lane, switch)
                is_users_wish = switch == "session" or not settings.users_own.subagents
                left = frozenset() if is_users_wish else receiver.scopes | {USERS_WAYS_ONLY}
                receiver = replace(receiver, scopes=left)
            pending.append(Pending(call, receiver, frame, self.sessions, self._gate, book))

        # The engine decides.
        if own.news.new_context:
            source = event.source or ("compact" if own.news.compacted else None)
            logged.append(own.origin.event("session_start", {"source": source}))
        reservations = []
        for each in pending:
            reservation, lines = each.commit()
            reservations.append(reservation)
            logged += lines
        if not event.frame:
            reservations.append(take_news(own, self.sessions))
        said = _guidance(reservations)
        if book:
            book.conclude(call, is_stopped=bool(said.interruption))
        if call.faulty and not switch and (lint := edit_lint.report(call.faulty, said.context)):
            logged += edit_lint.linted_events(own.origin, call.faulty)
            said = replace(said, context=SEPARATOR.join(filter(None, [said.context, lint])))

        # The decisions are logged, and the host words the reply.
        if not settings.store_text:
            logged = list(map(events.without_text, logged))
        self._log.append(logged, settings.event_log_max_bytes)
        shown = [each for it in reservations if it.verdict for each in it.verdict.shown]
        told, notice = self._notices.tell(call, shown)
        reply = host.reply(event, replace(said, notice=notice))
        keep = partial(_keep, book, call) if book else None
        show = partial(self._status.update, call, book, shown)
        return Answer(settings, reservations, reply, told, keep, show)

    def _to_the_user(self, call: Call, response: chat.Response) -> Answer:
        """A command is no turn: nothing is matched or recorded, and no state moves."""
        said = Guidance(answer=response.text, repeats_prompt=response.is_refusal)
        now = replace(call, silence=self._silence(call.workspace, call.start, call.event.cwd))
        show = partial(self._status.update, now, self.ledgers.open(call))
        reply = call.host.reply(call.event, said)
        return Answer(call.workspace.settings, [], reply, [], once_delivered=show)

    def settle(self, answer: Answer, *, delivered: bool) -> None:
        """Cooldowns reach the disk only now, so a crash can cause a repeat but not a loss."""
        if not delivered:
            self._notices.take_back(answer.notices)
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
        if answer.keep_ledger:
            answer.keep_ledger(delivered)
        if delivered and answer.once_delivered:
            answer.once_delivered()

    def _call(self, host: Host, event: HookEvent, body: bytes, caller: Caller) -> Call | None:
        if not event.is_of_use:
            return None
        if event.common:
            body, caller = (
                printed(event.common),
                replace(caller, project=event.start or caller.project),
            )
        start = key_of(event.cwd, caller.project)
        workspace = self._library.workspace(
            start, caller.claude_dir, cwd=event.cwd, frame=event.frame
        )
        if host.may_skip_hooks:
            self._skips.hear(host, event, caller, workspace)
        if not workspace.settings.imports:
            event = replace(event, loaded="")
        is_mute = event.frame and not event.frame.carries_text
        faulty = edit_lint.lint_edits(() if is_mute else event.written, workspace)
        if event.frame and workspace.ignores(event.frame) and not faulty:
            event = event if _shows_a_breach_late(event, workspace) else replace(event, frame=None)
        if not (event.is_of_use or self.ledgers.wants(event, workspace)):
            return None
        is_act = bool(event.frame and event.frame.lane.rules.interrupts)
        is_on = workspace.settings.enabled or (is_act and workspace.only_interrupts)
        silence = self._silence(workspace, start, event.cwd) if is_on else Silence(True)
        if silence.paused or not workspace.settings.enabled:
            # Whoever pauses expects their text to go unrecorded too.
            event, faulty = replace(event, reply=""), []
        return Call(host, body, event, caller, workspace, silence, faulty)

    def _silence(self, workspace: Workspace, start: str, cwd: str) -> Silence:
        """A session's pause goes with it into another repository, and its mutes do not."""
        project, sessions = workspace.place.resolved, self._library.silence(start, cwd)
        works = self._library.silence(*(folder.path for folder in project.folders))
        is_away = sessions.muted - works.muted and resolve(start).main != project.main
        muted = works.muted if is_away else works.muted | sessions.muted
        return Silence(works.paused or sessions.paused, muted)

    def _origin(self, call: Call, agent: str, team: str = "") -> Origin:
        with self._frame_lock:
            self._last_frame = frame = max(time.time_ns() // 1000, self._last_frame + 1)
        session, host = call.event.session, call.host.name
        return Origin(timestamp(), f"{frame:014x}", call.start, session, agent, team, host)

    def _receiver(self, call: Call) -> Receiver:
        """The agent that made the call."""
        event, origin = call.event, self._origin(call, call.event.agent)
        usage, state = call.host.position(event.transcript), self.sessions.get(origin)
        is_off = call.silence.paused or not call.workspace.settings.enabled
        news, briefed = replace(event.news(usage), is_reply_private=is_off), None
        has_moved = usage and state.is_measured and usage.tokens != state.position
        if has_moved and call.host.has_compacted(event.transcript, state.position):
            news = replace(news, new_context=True, compacted=True)
        if usage and not state.is_measured:
            news = replace(news, baseline=call.host.first_position(event.transcript))
        if has_moved and state.marks:
            news = replace(news, rewound=call.host.rewound(event.transcript, state.position))
        if usage and (news.forked or state.is_fork) and not (state.position or state.compactions):
            heard = call.host.guidance_heard(event.transcript)
            news = replace(news, inherited=marks_in(heard, call.workspace.corpus.ways))
        if event.agent != MAIN_AGENT:
            call_id = None if state.is_linked else call.host.dispatching_call(event.transcript)
            if call_id is not None:
                briefed = self.sessions.get(replace(origin, agent=DISPATCH_PREFIX + call_id))
                if briefed.is_known:  # after a reset it is not, and what-if must not use it either
                    news = replace(news, briefed_as=DISPATCH_PREFIX + call_id)
            origin = replace(origin, team=(briefed or state).team)
        news = replace(news, team=origin.team)
        return Receiver(origin, scopes(origin.team, in_brief=False), news, briefed)

    def _dispatched(self, call: Call, parent: Receiver) -> list[tuple[Receiver, Frame]]:
        """The subagent to be. It has no id yet, so its state waits under that of the call."""
        dispatch, place = call.event.dispatch, call.workspace.place
        if not dispatch or call.host.has_own_instructions(
            dispatch.agent_type, call.start, place.claude_dir, call.event.cwd
        ):
            return []
        team = dispatch.team or (dispatch.implied_team if call.caller.has_teams else "")
        origin = self._origin(call, DISPATCH_PREFIX + dispatch.call_id, team)
        news = News(is_first=True, team=team, lacks_instructions=dispatch.lacks_instructions)
        held = None
        if dispatch.is_fork:  # it has whatever its parent has
            news = replace(news, briefed_as=call.event.agent)
            held, _ = parent.advanced(self.sessions)
        return [(Receiver(origin, scopes(team, in_brief=True), news, held), dispatch.frame)]

    def _subagent_switch(self, call: Call) -> str:
        """Which switch keeps ways from subagents, if any."""
        if call.event.session in self._library.switches().without_subagents:
            return "session"
        return "" if call.workspace.settings.subagents else "config"

    def _suppress(self, receiver: Receiver, lane: Lane, switch: str) -> list[Event]:
        """Logged once for each dispatch and once for each agent."""
        origin = receiver.origin
        with self.sessions.lock:
            if (state := self.sessions.get(origin)).suppression_logged:
                return []
            self.sessions.put(origin, replace(state, suppression_logged=True))
        fields = {"reason": "subagents_off", "switch": switch, "lane": lane, "agent": origin.agent}
        return [origin.event("injection_suppressed", fields | {"scope": "subagent"})]


def _shows_a_breach_late(event: HookEvent, workspace: Workspace) -> bool:
    """Or may: only the result of `make test; git commit` tells whether it was in order."""
    rules = [rule for rule in workspace.rules if rule.run and rule.before]
    acts = (act_of(each, event.cwd) for each in event.calls if rules and each.command)
    return any(is_due(rule, act) for act in acts for rule in rules)


def _keep(book: Book, call: Call, delivered: bool) -> None:
    if not delivered and call.event.moment is Moment.CALL:
        book.conclude(call, is_stopped=False)
    book.save()


def _guidance(reservations: list[Reservation]) -> Guidance:
    said = Guidance()
    for reserved in reservations:
        if (verdict := reserved.verdict) and reserved.kind == Lane.TASK:
            said = replace(said, brief=verdict.text)
        elif verdict:
            said = replace(said, context=verdict.text, interruption=verdict.interruption)
    return said
