"""Each session's ledger, kept from its hooks, and checked against its transcripts and the disk."""

import os
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from waysd.base.redaction import redact
from waysd.engine.rules import ledger as ledgers
from waysd.engine.rules.ledger import Entry, Ledger, Step, entry_of
from waysd.engine.rules.obligations import is_due, is_owed
from waysd.engine.rules.occasions import findings
from waysd.engine.rules.outcomes import Outcome
from waysd.engine.rules.values import Act, Change, Occasion, ToolCall
from waysd.engine.way import Way
from waysd.hosts.host import HookEvent, Logged, Moment
from waysd.matching.acts import act_of
from waysd.record import stored
from waysd.record.formats import MAIN_AGENT, PROBE_PREFIX, timestamp
from waysd.record.ledger_rows import entry_in, row_of
from waysd.record.log import seconds
from waysd.record.store import Store
from waysd.session.call import Call
from waysd.workspace.live_world import LiveWorld
from waysd.workspace.recent import Recent
from waysd.workspace.workspace import Workspace

_WARM_SESSIONS = 64
_WATCHED_ENTRIES = 10  # the latest, whose files are looked at until they change
_LAG_SECONDS = 0.25  # a result reaches the transcript about a tenth of a second late
_SPARED_SECONDS = 0.4  # of the hook's time, for the rest of the answer
_LEAST_READING_SECONDS, _MOST_READING_SECONDS = 0.1, 2.0
_INSTANT = 1e-5


class Ledgers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._books: Recent[str, Book] = Recent(_WARM_SESSIONS)

    def wants(self, event: HookEvent, workspace: Workspace) -> bool:
        """With no rule in force, a transcript is record enough for one that is added later."""
        if event.session.startswith(PROBE_PREFIX) or not (
            event.calls or event.moment in (Moment.STOP, Moment.PROMPT)
        ):
            return False
        if workspace.rules or event.session in self._books.known_keys():
            return True
        return bool(event.calls and workspace.settings.enabled) and not os.path.isfile(
            event.transcript
        )

    def open(self, call: Call) -> "Book | None":
        """With this call taken in."""
        session = call.event.session
        if not self.wants(call.event, call.workspace):
            return None
        book = self._books.refresh(session, lambda known: known or Book(self._store, session))
        book.hear(call)
        return book

    def forget(self, sessions: Collection[str]) -> None:
        for session in sessions:
            self._books.discard(session)


@dataclass
class _Reading:
    """How far the transcripts have been read."""

    offsets: dict[str, int] = field(default_factory=dict)
    latest: dict[str, float] = field(default_factory=dict)  # the time of each agent's last call
    is_done: bool = False  # to their end, at the last try
    is_worth_awaiting: bool = True


class Book:
    def __init__(self, store: Store, session: str) -> None:
        self._store, self._session = store, session
        self._lock, self._saving = threading.RLock(), threading.Lock()
        rows, began = store.load_ledger(session, ledgers.MAX_ENTRIES)
        self._began = began or time.time()
        self._ledger = ledgers.with_entries(Ledger(), filter(None, map(entry_in, rows)))
        # The calls that hooks told of, each with whether its text may be stored. Others never are.
        self._hooked = {name: not entry.is_blank for name, entry in self._ledger.entries.items()}
        self._unsaved: set[str] = set()
        self._unscreened: dict[str, str] = {}  # commands, by call
        self._project = ""
        self._reading = _Reading()

    def hear(self, call: Call) -> None:
        with self._lock:
            self._project = call.start
            self._look_at_the_disk()
            for each in call.event.calls:
                known = self._ledger.entries.get(each.id)
                self._unscreened[each.id] = each.command
                if each.result is None:
                    self._announce(call, each, known)
                    continue
                if known is None or known.is_blank:
                    act, at = act_of(each, call.start), known.time if known else self._now()
                    known = entry_of(act, at, _agent(call.event))
                self._note(call, ledgers.ended(known, each.result))

    def conclude(self, call: Call, *, is_stopped: bool) -> None:
        """Once the answer is decided, and again if it could not be delivered."""
        with self._lock:
            if call.event.moment is Moment.STOP and not call.event.is_waiting:
                now = self._now()
                self._note(call, Entry(f"stop {now}", now, is_stop=True))
            elif call.event.moment is Moment.PROMPT:
                stops = (e for e in reversed(self._ledger.entries.values()) if e.is_stop)
                if (last := next(stops, None)) and not last.ends_a_turn:
                    self._note(call, replace(last, state="ended"))
            for each in call.event.calls if call.event.moment is Moment.CALL else ():
                if (entry := self._ledger.entries.get(each.id)) and is_stopped:
                    self._note(call, ledgers.stopped(entry))
                elif entry and entry.state == "stopped":
                    steps = tuple(replace(step, outcome=Outcome()) for step in entry.steps)
                    self._note(call, replace(entry, steps=steps, state="announced"))

    def examine(self, call: Call, rules: Sequence[Way], act: Act) -> list[Occasion]:
        due = {way.id for way in rules if way.rule and is_due(way.rule, act)}
        asks_of_age = any(way.rule and way.rule.existing is not None for way in rules)
        with self._lock:
            if due or (asks_of_age and not self._reading.is_done):
                self._catch_up(call)
            found = findings(rules, act, self._ledger, self._world(call))
        give_up = min(time.time() + _LAG_SECONDS, call.caller.deadline - _SPARED_SECONDS)
        while any(o.unknown and o.way.id in due for o in found) and self._lags(call, act):
            if time.time() >= give_up:
                self._reading.is_worth_awaiting = False
                break
            time.sleep(0.04)
            with self._lock:
                self._catch_up(call)
                found = findings(rules, act, self._ledger, self._world(call))
        if any(each.fault and each.way.id in due for each in found):
            with self._lock:
                if not self._reading.latest and self._admit_unanswered(call):
                    found = findings(rules, act, self._ledger, self._world(call))
                if not self._reading.is_done:
                    note = "the transcript is still being read"
                    unread = [
                        Occasion(way, "", note, "before", True) for way in rules if way.id in due
                    ]
                    return [each for each in found if each.way.id not in due] + unread
        return found

    def owed(self, call: Call, rules: Sequence[Way]) -> list[str]:
        """The ids of the obligations that are open, by what is known already."""
        with self._lock:
            ledger, world = self._ledger, self._world(call)
        return [way.id for way in rules if is_owed(way, ledger, world)]

    def save(self) -> None:
        """What cannot be written now is tried again with the next call."""
        with self._saving:
            with self._lock:
                unsaved, self._unsaved = self._unsaved, set()
                commands, self._unscreened = self._unscreened, {}
            # Some secrets show only in the whole line, with its quotes and pipes.
            with_secrets = [name for name, line in commands.items() if redact(line) != line]
            with self._lock:
                self._hooked |= dict.fromkeys(with_secrets, False)
                entries, open_to_store = (
                    self._ledger.entries,
                    set(filter(self._hooked.get, unsaved)),
                )
            rows = [
                (
                    name,
                    timestamp(entry.time),
                    self._project,
                    row_of(entry, with_text=name in open_to_store),
                )
                for name in unsaved
                if (entry := entries.get(name))
            ]
            most = ledgers.MAX_ENTRIES if len(entries) >= ledgers.MAX_ENTRIES else None
            if rows and not self._store.save_ledger(self._session, rows, most):
                with self._lock:
                    self._unsaved |= unsaved

    def _announce(self, call: Call, made: ToolCall, known: Entry | None) -> None:
        is_hooked = made.id in self._hooked
        if known and known.state == "ended" and not is_hooked:
            return  # the transcript was ahead of the hook
        if known and is_hooked and (known.state != "announced" or not made.id):
            # A caller that gives its calls no ids of their own.
            self._hooked[name := f"{made.id} {known.time}"] = self._hooked[made.id]
            self._note(call, replace(known, call_id=name))
        act = act_of(made, call.start)
        entry = entry_of(act, self._now(), _agent(call.event), self._world(call))
        steps = (replace(step, stamp=_stamp(step)) for step in entry.steps)
        self._note(call, replace(entry, steps=tuple(steps)))

    def _note(self, call: Call, entry: Entry) -> None:
        may_store = call.workspace.settings.store_text and not call.silence.paused
        self._hooked[entry.call_id] = may_store and self._hooked.get(entry.call_id, True)
        self._unsaved.add(entry.call_id)
        self._put([entry])

    def _put(self, entries: list[Entry]) -> None:
        self._ledger = ledgers.with_entries(self._ledger, entries)
        if len(self._hooked) > 2 * ledgers.MAX_ENTRIES:
            kept = self._ledger.entries
            self._hooked = {name: may for name, may in self._hooked.items() if name in kept}
            self._unsaved &= kept.keys()

    def _now(self) -> float:
        last = next(reversed(self._ledger.entries.values()), None)
        return max(time.time(), last.time + _INSTANT if last else 0)

    def _world(self, call: Call) -> LiveWorld:
        first = next(iter(self._ledger.entries.values()), None)
        began = min(self._began, first.time) if first else self._began
        place = call.workspace.place.project
        if not any(rule.existing is not None or rule.lacks for rule in call.workspace.rules):
            return LiveWorld(place, call.event.cwd, began)
        return LiveWorld(place, call.event.cwd, began, *self._ledger.origins())

    def _look_at_the_disk(self) -> None:
        """A change that was only announced has happened if its file is no longer as it was."""
        for entry in list(islice(reversed(self._ledger.entries.values()), _WATCHED_ENTRIES)):
            steps = tuple(
                replace(step, outcome=Outcome(True))
                if step.outcome.happened is None and step.stamp not in (None, _stamp(step))
                else step
                for step in entry.steps
            )
            if steps != entry.steps:
                self._put([replace(entry, steps=steps)])
                self._unsaved.add(entry.call_id)

    def _catch_up(self, call: Call) -> None:
        spare = call.caller.deadline - time.time() - _SPARED_SECONDS
        give_up = time.time() + min(max(spare, _LEAST_READING_SECONDS), _MOST_READING_SECONDS)
        reading, read = self._reading, dict[str, Entry]()
        calls: list[str] = []
        reading.is_done = True
        for logged in call.host.logged_since(call.event.transcript, reading.offsets):
            known = read.get(logged.call_id) or self._ledger.entries.get(logged.call_id)
            if entry := _with_logged(known, logged, call.start):
                read[entry.call_id], reading.is_worth_awaiting = entry, True
                calls += [entry.call_id] if logged.call else []
            if time.time() > give_up:
                reading.is_done = False
                break
        self._place([read[name] for name in dict.fromkeys(calls)], read)
        if read:
            self._put(list(read.values()))

    def _place(self, calls: list[Entry], read: dict[str, Entry]) -> None:
        """Whatever its clock says, a call that no hook told of stands between its neighbours."""
        known, latest, times = self._ledger.entries, self._reading.latest, []
        for entry in calls:
            after = 0 if entry.call_id in known else latest.get(entry.agent, 0) + _INSTANT
            times.append(max(entry.time, after))
            latest[entry.agent] = times[-1]
        following: dict[str, float] = {}
        for entry, at in reversed(list(zip(calls, times, strict=True))):
            if entry.call_id not in known:
                at = min(at, following.get(entry.agent, time.time()) - _INSTANT)
                read[entry.call_id] = replace(entry, time=at)
            if entry.agent not in following:
                latest[entry.agent] = at
            following[entry.agent] = at

    def _lags(self, call: Call, act: Act) -> bool:
        """Whether the result of this agent's last call may be on its way to the transcript."""
        earlier = self._ledger.before("-" if act.is_stop else act.call_id)
        own = [e for e in earlier if e.agent == _agent(call.event) and not e.is_stop]
        is_awaited = own and own[-1].state == "announced" and self._reading.is_worth_awaiting
        return bool(is_awaited) and os.path.isfile(call.event.transcript)

    def _admit_unanswered(self, call: Call) -> bool:
        """With no transcript, only the hook's own log knows of calls that never reached us."""
        missed = {
            f"missed {turn.ts}": seconds(turn.ts) + 1  # its times are rounded down
            for session, turn in stored.unanswered()
            if session == self._session
            and call.host.common_name(turn.detail["event"]) == "PreToolUse"
        }
        last = next(reversed(self._ledger.entries.values()), None)
        new = [
            Entry(name, min(at, last.time - _INSTANT / 2), state="ended", is_whole=False)
            for name, at in missed.items()
            if last and name not in self._ledger.entries
        ]
        self._put(new)
        return bool(new)


def _with_logged(known: Entry | None, logged: Logged, project: str) -> Entry | None:
    made, result = logged.call, logged.result
    if made and (known is None or known.is_blank):
        known = entry_of(act_of(made, project), known.time if known else logged.time, logged.agent)
    elif made and known and made.edits and len(known.steps) == 1:
        # The store keeps no text of an edit.
        [step], [told] = known.steps, entry_of(act_of(made, project), 0).steps
        if isinstance(step.what, Change) and not step.what.edits:
            known = replace(known, steps=(replace(step, what=told.what),))
    return ledgers.ended(known, result) if known and result else known


def _agent(event: HookEvent) -> str:
    return "" if event.agent == MAIN_AGENT else event.agent


def _stamp(step: Step) -> str | None:
    if not isinstance(step.what, Change):
        return None
    try:
        status = os.lstat(step.what.path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"
