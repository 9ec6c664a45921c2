"""Steps through the engine, with a state of their own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from waysd.engine import cooldown
from waysd.engine.decide import Decided, decide
from waysd.engine.evidence import Evidence, Facts
from waysd.engine.frame import Frame
from waysd.engine.interrupts import Attempt
from waysd.engine.news import with_news
from waysd.engine.state import AgentState, with_showings_undone
from waysd.engine.way import Root, Way
from waysd.history.whatif.steps import Step
from waysd.record import events
from waysd.record.events import Origin
from waysd.record.formats import DEFAULT_HOST, MAIN_AGENT
from waysd.record.inputs import ATTEMPT, MACROS, POSTCHECKS, TRUSTED, filled
from waysd.record.stored import Turn
from waysd.workspace.frames import recorded_detail
from waysd.workspace.gathering import Scene, gather
from waysd.workspace.switches import Silence
from waysd.workspace.workspace import Workspace


class Recalled:
    """The outside world as it answered at the time. What was not asked then stays unanswered."""

    def __init__(self, facts: Facts, workspace: Workspace) -> None:
        self._facts, self._workspace = facts, workspace

    def is_trusted(self, root: Root) -> bool:
        is_tops = root.project == self._workspace.place.project
        question = TRUSTED if is_tops else f"{TRUSTED}:{root.project}"
        return not root.project or self._facts.ask(question, lambda: self._workspace.trusts(root))

    def postchecks(self, evidence: Evidence) -> Mapping[str, str]:
        return dict.fromkeys(self._facts.answers.get(POSTCHECKS, ()), "postcheck")

    def macros(self, ways: Iterable[Way]) -> Mapping[str, str]:
        outlines = self._facts.answers.get(MACROS, {})
        return {way.id: filled(outlines[way.id]) for way in ways if way.id in outlines}


def scene_of(step: Step, origin: Origin, *, subagents: bool = True) -> Scene:
    inputs = step.inputs
    is_reached = subagents or origin.agent == MAIN_AGENT
    scopes = frozenset(inputs.scopes if is_reached else ())
    silence = Silence(inputs.paused, frozenset(inputs.muted))
    return Scene(origin.scope, scopes, silence, Facts(dict(inputs.facts)))


def origin_of(step: Step, session: str, project: str) -> Origin:
    turn = step.turn
    team, host = step.inputs.news.team, turn.detail.get("host", DEFAULT_HOST)
    return Origin(turn.ts, turn.frame, project, session, turn.agent, team, host)


def simulate(
    session: str, steps: list[Step], workspace_for: Callable[[Step, Frame], Workspace]
) -> list[Turn]:
    """A turn for each step with a frame, in the order of the steps."""
    states: defaultdict[str, AgentState] = defaultdict(AgentState)
    turns: dict[int, Turn] = {}
    reserved: dict[int, tuple[Origin, AgentState, Decided]] = {}
    moments = [(step.inputs.order, False, at) for at, step in enumerate(steps)]
    moments += [(s.inputs.undone_at, True, at) for at, s in enumerate(steps) if s.inputs.undone_at]
    for _, is_undoing, at in sorted(moments):
        step, agent = steps[at], steps[at].turn.agent
        if is_undoing:
            if at in reserved:
                origin, before, verdict = reserved.pop(at)
                states[agent] = with_showings_undone(states[agent], verdict.state, before)
                turns[at].events += events.undelivered_events(origin, verdict)
            continue
        news = step.inputs.news
        before = with_news(
            states[agent], news, states[news.briefed_as] if news.briefed_as else None
        )
        states[agent] = before
        if step.frame and not (workspace := workspace_for(step, step.frame)).ignores(step.frame):
            origin = origin_of(step, session, workspace.place.project)
            turns[at], verdict = _decided(step, step.frame, origin, before, workspace)
            states[agent] = verdict.state
            if step.inputs.undone_at:
                reserved[at] = origin, before, verdict
    return [turns[at] for at in sorted(turns)]


def _decided(
    step: Step, frame: Frame, origin: Origin, before: AgentState, workspace: Workspace
) -> tuple[Turn, Decided]:
    inputs = step.inputs
    scene = scene_of(step, origin, subagents=workspace.settings.users_own.subagents)
    window = cooldown.window_size(before, inputs.window)
    scores = inputs.scores.restored() if inputs.scores else None
    outside = Recalled(scene.facts, workspace)
    evidence = gather(workspace, frame, scene, before, window, outside, scores)
    unrecorded = frame.fingerprint or f"{frame.cwd} {frame.command or frame.path}", None
    key, is_informed = scene.facts.answers.get(ATTEMPT, unrecorded)
    evidence = replace(evidence, attempt=Attempt(key, is_informed=is_informed))
    verdict = decide(evidence, before, window, workspace.settings)

    logged = list(events.scan_events(origin, verdict, evidence.scores, window))
    logged += [event for event in step.turn.events if event["event"] == "way_judged"]
    detail = step.turn.detail | {"quiet": False}
    detail |= recorded_detail(frame, evidence.scores, before, window, verdict)
    if inputs.news.new_context:
        detail.setdefault("source", "compact" if inputs.news.compacted else "startup")
        logged.insert(0, origin.event("session_start", {"source": detail["source"]}))
    return replace(step.turn, kind=frame.lane.kind, detail=detail, events=logged), verdict
