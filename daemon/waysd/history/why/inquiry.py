"""One question put to `why`, from choosing its turns to the answer."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from waysd.base import daemon_client
from waysd.base.wording import full_id
from waysd.engine.lanes import Lane
from waysd.engine.way import Kind, Way
from waysd.history.replay import sessions
from waysd.history.replay.session import ASKS_WAYS, Session, is_showing
from waysd.history.replay.story import SHOWINGS, Told, tell
from waysd.history.whatif.simulate import origin_of, scene_of
from waysd.history.whatif.steps import Step, recorded_step
from waysd.history.why import files, rules, silence
from waysd.history.why.arrival import arrival
from waysd.history.why.recorded import SHOWN_CAUSES, Reason, from_record
from waysd.hosts.known import title_of
from waysd.record import stored
from waysd.record.stored import UNANSWERED, Turn
from waysd.workspace.gathering import Scene
from waysd.workspace.library import Library
from waysd.workspace.workspace import Workspace

_EVENTS_WITHOUT_GUIDANCE = ("Stop", "InstructionsLoaded")
# These add to a cause, and are not one.
_REMARKS = (
    *("arrived", "not_arrived", "arrival_unknown", "fired_earlier"),
    *("check_fired", "check_held", "script", "judged"),
)
# True of many a call in passing, so any other cause says more.
_SLIGHT = ("no_match", "no_trigger", "out_of_scope", "rule_unmet")
_WHY_NOT = re.compile(r"n['\u2019]t\b|\b(?:not?|didnt|never|miss\w*|should)\b", re.IGNORECASE)


def inquire(
    library: Library,
    way: str,
    turn: int | None,
    session: str | None,
    project: str | None,
    here: str,
) -> dict[str, object]:
    """`session` and `project` choose a session; without one, the ways are those of `here`."""
    try:
        found = sessions.find_own(session, project)
    except sessions.NoSessionError:
        if session or turn is not None:
            raise
        found = Session("", here, [])
    asked = [found.turn(turn)] if turn is not None else _meant(found, way)
    # A transcript, which may come from anywhere, is held to the ways of here, as by `audit`.
    is_transcript = any("at" in each.detail for each in asked)
    is_foreign = is_transcript and bool(here) and not sessions.covers(here, found.project)
    workspace = _workspace(
        library, found, asked, here if is_foreign else found.project or here, way
    )
    told = tell(found)
    recorded = {line.way for each in told for line in each.lines if line.way}
    way_id = files.identify(way, workspace, recorded)
    known = workspace.corpus.ways.get(way_id)

    of_turns = _of_turns(way_id, found, asked, told, workspace)
    of_files = list(files.from_files(way_id, workspace))
    if not found.turns:
        of_turns = list(_without_session(known, workspace, library))
    fired = [finding for finding in of_turns if finding.cause in SHOWN_CAUSES]
    earlier = told[: asked[0].number - 1] if asked else []
    shown = [t.number for t in earlier for x in t.lines if x.way == way_id and x.verb in SHOWINGS]
    if shown and not fired:
        of_files.append(Reason("fired_earlier", f"It last fired at turn {shown[-1]}."))
    if turn is None and found.turns and not any(f.cause == "daemon_down" for f in of_turns):
        of_files += _daemon_now(workspace, cause="daemon_stopped")
    causes = [finding for finding in reversed(of_turns) if finding.cause not in _REMARKS]
    main = min(causes, key=lambda f: (f not in fired, f.cause in _SLIGHT), default=None)
    # A broken or shadowed file is the answer, unless the way was asked for by id and did fire.
    fault = files.overriding(way, known, workspace, of_files) if known else of_files[0]
    if fault and (not fired or (known and os.path.exists(way))):
        main, fired = fault, []
    findings = [*of_files, *of_turns] if fault else [*of_turns, *of_files]
    return {
        "way": way_id,
        "file": known.path if known else None,
        "session": found.id,
        "host": found.host if found.turns else None,
        "fired": bool(fired),
        "cause": main.cause if main else "not_recorded",
        "findings": [replace(f, remedy=f.remedy.replace("{way}", way_id)) for f in findings],
    }


def _meant(session: Session, way: str) -> list[Turn]:
    """A question put to the agent is about what came before it."""
    last = session.exchanges()[0]
    name = full_id(way, {event["way"] for event in session.events if is_showing(event)})
    is_of_silence = bool(last and _WHY_NOT.search(last[0].detail.get("text", "")))
    turns = session.meant(lambda event: event["way"] == name, far=not is_of_silence) or last
    if turns == last and not any(
        is_showing(e) and e["way"] == name for t in last for e in t.events
    ):
        # Unlike feedback, it can be asked of a notification.
        return last[max((at for at, t in enumerate(last) if t.kind == "prompt"), default=0) :]
    return turns


def _workspace(
    library: Library, session: Session, asked: list[Turn], project: str, way: str
) -> Workspace:
    """That of the last call asked about that had the way, as only some have a package's."""
    for turn in (turn for turn in reversed(asked) if "inputs" in turn.detail):
        workspace = recorded_step(turn, project).workspace(library, project)
        if any(f"/{way_id}".endswith(f"/{way}") for way_id in workspace.corpus.ways):
            return workspace
    for turn in reversed(session.turns[: asked[-1].number] if asked else []):
        if "inputs" in turn.detail:
            return recorded_step(turn, project).workspace(library, project)
    return library.workspace(project)


def _of_turns(
    way_id: str, session: Session, asked: list[Turn], told: list[Told], workspace: Workspace
) -> list[Reason]:
    if len(asked) > 1:
        asked = [t for t in asked if not _brings_nothing(t)]
    # Of a cause that recurs, the last time says all there is.
    recorded: dict[str, list[Reason]] = {}
    for turn in asked:
        for finding in from_record(way_id, turn, told[turn.number - 1]):
            group = [finding]
            if finding.cause in SHOWN_CAUSES:
                group.append(arrival(way_id, session, turn, stopped=finding.cause == "stopped"))
            recorded.pop(finding.cause, None)
            recorded[finding.cause] = [_at(each, told[turn.number - 1]) for each in group]
    findings = [finding for group in recorded.values() for finding in group]
    way = workspace.corpus.ways.get(way_id)
    if way and way.rule and asked:
        quiet = rules.of_rule(way, session, asked, workspace)
        findings += [_at(finding, told[turn.number - 1]) for turn, finding in quiet]
    elif way and recorded.keys() <= {*_REMARKS, "daemon_down"}:
        answered = [turn for turn in asked if turn.kind != UNANSWERED]
        for step in _likeliest(way, answered, session.project, workspace):
            finding = _of_silence(way, step, session, workspace)
            findings.append(_at(finding, told[step.turn.number - 1]))
    return sorted(findings, key=lambda finding: finding.turn or 0)


def _brings_nothing(turn: Turn) -> bool:
    return turn.kind != Lane.STOP and turn.detail.get("event") in _EVENTS_WITHOUT_GUIDANCE


def _likeliest(way: Way, turns: list[Turn], project: str, workspace: Workspace) -> list[Step]:
    """The last call of each kind that could have fired it; failing that, the first of all."""
    steps = [recorded_step(turn, project) for turn in turns]
    capable = {
        step.frame.lane: step
        for step in steps
        if step.frame
        and silence.could_fire_on(way, step.frame, workspace)
        and not ASKS_WAYS.search(step.frame.command)  # the agent may be the one asking
    }
    return list(capable.values()) or steps[:1]


def _of_silence(way: Way, step: Step, session: Session, workspace: Workspace) -> Reason:
    if step.frame is None:
        explanation = "The log does not mention it here, and the store has no more on this turn."
        return Reason("not_recorded", explanation, "try `hookclient replay --transcript FILE`")
    scene = scene_of(step, origin_of(step, session.id, session.project))
    settings = silence.settings_then(step, workspace)
    if finding := silence.kept_out(way, scene, settings, session.project):
        return finding
    if not step.frame.habits.has_use_for(way):
        why = "is told of no skills" if way.kind is Kind.SKILL else "loads such files itself"
        return Reason("host", f"It was not tried, as {title_of(session.host)} {why}.")
    if way.section:
        return silence.of_section(way, step, step.frame)
    if way.loaded_as and way.loaded_as in stored.loaded_by_claude(session.id, step.turn):
        return Reason("loaded_already", f"{title_of(session.host)} had loaded this file itself.")
    return silence.unmatched(way, step, step.frame, scene, workspace)


def _without_session(way: Way | None, workspace: Workspace, library: Library) -> Iterator[Reason]:
    project = workspace.place.project
    scene = Scene(silence=library.silence(project))
    if way and (finding := silence.kept_out(way, scene, workspace.settings, project)):
        yield finding
    yield from _daemon_now(workspace, cause="daemon_down")
    yield Reason(
        "no_session",
        "No session is recorded here, so no hook has reached the daemon from this project.",
        "`hookclient doctor` checks the hooks; WAYS_OFF=1 also keeps a session out of the record",
    )


def _daemon_now(workspace: Workspace, *, cause: str) -> list[Reason]:
    status = daemon_client.health(workspace.place.project, timeout=2)["status"]
    if status not in ("stopped", "unresponsive"):
        return []
    explanation = f"The daemon is down now ({status}). The next hook call starts one."
    return [Reason(cause, explanation, "`hookclient start` does so at once, and says if it cannot")]


def _at(finding: Reason, told: Told) -> Reason:
    who = f"subagent {told.subagent[:8]}, " if told.subagent else ""
    moment = f"{who}{told.label}: {told.text or told.note}"
    return replace(finding, turn=told.number, moment=moment)
