"""Finding sessions, in the record or else among the hosts' transcripts, and loading one."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from hookclient import paths
from waysd.base.errors import UserError
from waysd.base.project import resolve
from waysd.engine.lanes import Lane
from waysd.history.replay.session import Session, is_showing, numbered, without_undelivered
from waysd.record import catalog, log, stored
from waysd.record.catalog import Catalog, Trace
from waysd.record.formats import MAIN_AGENT, TRIAL_PREFIX, is_within, real_path, timestamp
from waysd.record.stored import Turn

if TYPE_CHECKING:
    from waysd.hosts.past import History

_NUMBERED = (Lane.PROMPT, Lane.COMMAND, Lane.FILE, Lane.STOP)  # in a transcript
_COUNTED = ("ts", "event", "way", "frame", "agent_id", "reason", "kind", "discarded", "host")
_LIVE_SECONDS = 120
_AT_WORK_SECONDS = 3600  # a session this recent is meant, and not a trial prompt sent since


class NoSessionError(UserError):
    pass


@dataclass(frozen=True)
class Listed:
    session: str
    host: str
    project: str
    started: str
    last_active: str
    live: bool
    turns: int
    fires: int
    first_prompt: str


def find(prefix: str | None, project: str | None, *, anywhere: bool = False) -> Session:
    return load(choose(prefix, project, anywhere=anywhere))


def find_own(prefix: str | None, project: str | None) -> Session:
    """`prefix` may also be a transcript, or the id of one that was never recorded."""
    if prefix and prefix.endswith(".jsonl"):
        return _read(Path(prefix), project)
    try:
        return load(choose_own(prefix, project))
    except NoSessionError:
        from waysd.hosts import archives

        if not (found := archives.with_id(prefix) if prefix else []):
            raise
    exact = [path for path in found if archives.session_of(path) == prefix]
    if len(found) > 1 and not (found := exact):
        raise UserError(f"several transcripts start with {prefix}; give more of the id")
    return _read(found[0], project)


def _read(transcript: Path, project: str | None) -> Session:
    """As in an audit, one from elsewhere is taken to be of this project."""
    from waysd.hosts.archives import read_history

    session = of_transcript(read_history(transcript, with_context=False), transcript)
    if os.path.isdir(session.project) and (not project or covers(project, session.project)):
        return session
    return replace(session, project=project or resolve(os.getcwd()).top)


def of_transcript(history: "History", transcript: Path) -> Session:
    """A turn for each prompt, command, edit and end of a turn, whatever ways there are."""
    turns, path = [], os.path.abspath(transcript)
    for at, call in enumerate(history.calls):
        event, frame = call.event, call.event.frame
        if not frame or frame.lane not in _NUMBERED:
            continue
        said = {
            "text": frame.text,
            "command": frame.command,
            "path": frame.path,
            "tool": frame.tool,
            "host": history.host,
        }
        detail = {"call": event.call_id, "transcript": path, "event": event.name, "cwd": event.cwd}
        detail = {key: value for key, value in (detail | said).items() if value}
        turns.append(Turn(timestamp(call.time), event.agent, frame.lane.kind, detail | {"at": at}))
    return Session(history.session, history.project, numbered(turns), history.skipped)


def recorded_ids() -> set[str]:
    return {session for _, _, session, _ in stored.last_frames()}


def choose_own(prefix: str | None, project: str | None, *, trials: bool = True) -> str:
    """The one that a remark or an act is about: unless it is named, never another project's."""
    if prefix:
        return choose(prefix, project)
    here = real_path(project or ".")

    @cache
    def is_own(where: str) -> bool:
        if project and not _top(here):
            return covers(project, where)
        return _is_same_project(here, real_path(where))

    def own(known: Catalog) -> list[Trace]:
        traces = _newest_first(known)
        traces = [t for t in traces if trials or not t.session.startswith(TRIAL_PREFIX)]
        # A session that no daemon ever answered has no project, and may well be this one's.
        unplaced = [trace for trace in traces[:1] if not (trace.project or project)]
        return unplaced + [trace for trace in traces if trace.project and is_own(trace.project)]

    traces = own({log.files()[-1]: catalog.recent()}) or own(catalog.read())
    if not traces:
        raise NoSessionError(f"no session is recorded for {here}; --session names another's")
    since = log.seconds(traces[0].ts) - _AT_WORK_SECONDS
    real = (t for t in traces if not t.session.startswith(TRIAL_PREFIX))
    return next((t for t in real if log.seconds(t.ts) >= since), traces[0]).session


def covers(folder: str, recorded: str) -> bool:
    """Whether a session began in that folder or beneath it, in any of its worktrees."""
    return is_within(recorded, folder) or (
        bool(recorded) and is_within(_in_main(recorded), _in_main(folder))
    )


def _in_main(folder: str) -> str:
    project = resolve(real := str(real_path(folder)))
    return project.main + real.removeprefix(project.top)


def _is_same_project(here: Path, other: Path) -> bool:
    """From a folder that is in no project, any beneath it counts."""
    if top := _top(here):
        return top == _top(other)
    return other.is_relative_to(here) or (
        here.is_relative_to(other) and other not in _not_projects()
    )


def _top(folder: Path) -> str:
    """Of the main checkout. Empty where nothing marks a project."""
    project = resolve(str(folder))
    is_marked = any(os.path.exists(f"{project.top}/{mark}") for mark in (".git", ".claude/ways"))
    return project.main if is_marked and Path(project.top) not in _not_projects() else ""


def _not_projects() -> list[Path]:
    home = real_path(paths.home())
    return [home, *home.parents]


def choose(prefix: str | None, project: str | None, *, anywhere: bool = False) -> str:
    """By id or its start; else the newest at the project, beneath it or, by default, anywhere."""
    live = log.files()[-1]
    if not prefix:
        recent, here = catalog.recent(), real_path(project or ".")
        # If the end of the log has a session of this very project, no earlier one can win.
        is_enough = any(anywhere or (t.project and real_path(t.project) == here) for t in recent)
        known = {live: recent} if is_enough else catalog.read()
        return _newest(_newest_first(known), project, anywhere=anywhere)
    traces = _newest_first(catalog.of_archives() | {live: catalog.starting_with(prefix)})
    found = sorted(trace.session for trace in traces if trace.session.startswith(prefix))
    if not found:
        raise NoSessionError(f"no recorded session starts with {prefix}")
    if len(found) > 1 and prefix not in found:
        raise UserError(f"{prefix} could be {' or '.join(found[:5])}")
    return found[0]


def list_sessions(project: str | None, limit: int | None = None) -> list[Listed]:
    """Newest first. A project covers those beneath it."""
    known, within = catalog.read(), cache(covers)
    traces = _newest_first(known)
    if project:
        traces = [t for t in traces if within(project, t.project)]
    events: dict[str, list[log.Event]] = {trace.session: [] for trace in traces[:limit]}
    wanted = [path for path, held in known.items() if any(t.session in events for t in held)]
    for event in log.read_events(among=wanted):
        if event["session"] in events:
            events[event["session"]].append({key: event[key] for key in _COUNTED if key in event})
    missed = list(stored.unanswered())
    return [_listed(t, _joined(t.session, events[t.session], missed)) for t in traces[:limit]]


def load(session: str) -> Session:
    skipped, archives, live = log.Skipped(), catalog.of_archives(), log.files()[-1]
    holding = [path for path, held in archives.items() if any(t.session == session for t in held)]
    read = log.read_events(session, skipped, [*holding, live])
    events = [event for event in read if event["session"] == session]
    return replace(_joined(session, events, stored.unanswered()), skipped=skipped)


def _joined(session: str, events: list[log.Event], missed: Iterable[tuple[str, Turn]]) -> Session:
    frames, project = stored.frames(session)
    turns = {turn.frame: turn for turn in frames}
    unstamped: defaultdict[tuple[str, str, bool], int] = defaultdict(lambda: len(turns))
    for event in events:
        agent, frame = event.get("agent_id", MAIN_AGENT), event.get("frame", "")
        if event["event"] == "way_feedback" and frame not in turns:
            continue
        # agent-ways names no frame: take what one agent logged in one second as a call.
        key = frame or f"{unstamped[event['ts'], agent, event['event'] == 'session_start']:014x}"
        turns.setdefault(key, Turn(event["ts"], agent, frame=frame)).events.append(event)
        project = project or event.get("project", "")
    ordered = [turns[key] for key in sorted(turns)]
    shown = [turn for turn in ordered if turn.events or not turn.detail.get("quiet")]
    shown += [turn for whose, turn in missed if whose == session]
    return Session(session, project, numbered(sorted(shown, key=lambda turn: turn.ts)))


def _listed(trace: Trace, session: Session) -> Listed:
    transcripts = (turn.detail.get("transcript") for turn in session.turns)
    written = log.seconds(trace.ts)
    if (transcript := next(filter(None, transcripts), None)) and os.path.exists(transcript):
        written = max(written, os.path.getmtime(transcript))
    prompts = (turn.detail.get("text", "") for turn in session.turns if turn.kind == "prompt")
    return Listed(
        session=trace.session,
        host=session.host,
        project=trace.project,
        started=session.turns[0].ts if session.turns else trace.ts,
        last_active=trace.ts,
        live=time.time() - written < _LIVE_SECONDS,
        turns=len(session.turns),
        fires=sum(map(is_showing, without_undelivered(session.events))),
        first_prompt=" ".join(next(prompts, "").split())[:200],
    )


def _newest_first(known: Catalog) -> list[Trace]:
    traces = [trace for held in known.values() for trace in held]
    traces += [Trace(*row) for row in stored.last_frames()]
    traces += [Trace(turn.ts, "~", session, "") for session, turn in stored.unanswered()]
    last: dict[str, Trace] = {}
    for trace in sorted(traces):
        project = trace.project or last.get(trace.session, trace).project
        last[trace.session] = trace._replace(project=project)
    return sorted(last.values(), reverse=True)


def _newest(traces: list[Trace], project: str | None, *, anywhere: bool) -> str:
    here = real_path(project or ".")
    real = {where: real_path(where) for where in {trace.project for trace in traces} if where}
    at = {where for where, path in real.items() if path == here}
    beneath = {where for where, path in real.items() if path.is_relative_to(here)}
    above = {where for where, path in real.items() if here.is_relative_to(path)}
    top = _top(here)
    akin = {where for where, path in real.items() if top and _top(path) == top}
    everywhere = {"", *real}
    # A session that no daemon ever answered has no project, and may well be this one's.
    choices = [at, beneath, akin] if project else [at | akin | {""}, beneath, above, everywhere]
    for places in [everywhere] if anywhere else choices:
        for trace in traces:
            if trace.project in places and (trace.project or trace is traces[0] or not at | akin):
                return trace.session
    raise NoSessionError(f"no session is recorded {f'for {project}' if project else 'yet'}")
