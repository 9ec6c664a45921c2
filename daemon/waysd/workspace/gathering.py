"""All the evidence for one frame of a session, whether it is live or is being decided again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from waysd.base.project import in_main_checkout, like_in, resolve
from waysd.engine.cooldown import standing_mark
from waysd.engine.decide import decide
from waysd.engine.decision import Outcome
from waysd.engine.evidence import Evidence, Facts, Judgement
from waysd.engine.frame import Frame, Lane
from waysd.engine.globs import Globs
from waysd.engine.scores import Scores
from waysd.engine.state import AgentState
from waysd.engine.way import Root, StateTrigger, Way
from waysd.matching.shell.reads import lone_read
from waysd.matching.text import is_machine_made
from waysd.workspace.findings import with_breaches
from waysd.workspace.live_world import any_under
from waysd.workspace.switches import Silence
from waysd.workspace.workspace import AGENT, Workspace

_VERDICTS = "verdicts"  # among the facts: way to [p_yes, threshold]
_WOULD_SPEAK = (Outcome.FIRED, Outcome.REDISCLOSED, Outcome.EMPTY, Outcome.HELD_CONTEXT_CAP)
_WITH_ACTS = (Lane.COMMAND, Lane.FILE, Lane.POST_TOOL, Lane.STOP)


@dataclass(frozen=True, slots=True)
class Scene:
    """Where a frame falls."""

    scope: str = "agent"  # of the receiver
    scopes: frozenset[str] = AGENT  # a way must have one of these
    silence: Silence = field(default_factory=Silence)
    facts: Facts = field(default_factory=Facts)


class Outside(Protocol):
    """What has effects, or costs money. Live, it acts and notes the result among the facts."""

    def is_trusted(self, root: Root) -> bool: ...

    def postchecks(self, evidence: Evidence) -> Mapping[str, str]:
        """The ways whose postcheck asks for them, with the trigger."""

    def macros(self, ways: Iterable[Way]) -> Mapping[str, str]:
        """The output of each."""


def gather(
    workspace: Workspace,
    frame: Frame,
    scene: Scene,
    state: AgentState,
    window: int,
    outside: Outside,
    scores: Scores | None = None,
    judge: Callable[[Evidence], Mapping[str, Judgement]] | None = None,
    examine_act: Callable[[Sequence[Way]], None] | None = None,
) -> Evidence:
    """`scores` stand in for those of the index. With no `judge`, recorded verdicts hold.

    `examine_act` is given the rules, and notes what they find by `findings.keep`. Without it, the
    recorded findings hold.
    """
    evidence = workspace.examine(
        frame, scene.silence, scene.scopes, scene.facts, scores, state.topic
    )
    evidence, rules = replace(evidence, habits=frame.habits), frame.lane.rules
    evidence = replace(evidence, carries_text=frame.carries_text, touched=touched_by(frame))
    if workspace.rules and frame.lane in _WITH_ACTS:
        if examine_act:
            examine_act([way for way in evidence.ways if way.rule])
        evidence = with_breaches(evidence, scene.facts)
    if frame.lane is Lane.STOP:
        # Whatever is said here continues the turn.
        owed = [w for w in evidence.ways if w.id in evidence.hits and outside.is_trusted(w.root)]
        evidence = replace(evidence, ways=owed, interrupting=[way.id for way in owed])
    if "postcheck" in rules.triggers:
        evidence = replace(evidence, requested=outside.postchecks(evidence))
    if rules.interrupts:
        evidence = replace(evidence, interrupting=_interrupting(workspace, evidence, outside))
        if scene.scope != "subagent" and (entered := _entered(evidence, frame, state)):
            evidence = replace(evidence, requested={**evidence.requested, **entered})
    if "trigger" in rules.triggers and scene.scope != "subagent":
        evidence = _with_state_triggers(evidence, frame, workspace.place.project, scene.facts)
    if state.compactions and not (state.epoch or frame.habits.starts_after_compaction):
        evidence = replace(evidence, on_session_start=True)
    if judge and rules.submitted and (given := judge(evidence)):
        scene.facts.answers[_VERDICTS] = {way: [j.p_yes, j.threshold] for way, j in given.items()}
    if kept := scene.facts.answers.get(_VERDICTS):
        evidence = replace(evidence, verdicts={way: Judgement(*kept[way]) for way in kept})
    if workspace.has_macros:
        # A trial decision, so that only the macros of ways that are past their cooldown run.
        trial = decide(evidence, state, window, workspace.settings).decisions
        due = (d.way for d in trial if d.way.macro and d.outcome in _WOULD_SPEAK)
        evidence = replace(evidence, macro_output=outside.macros(due))
    return evidence


def touched_by(frame: Frame) -> str:
    if frame.lane not in frame.habits.loads_on or frame.tool.startswith("mcp__"):
        return ""
    return frame.path or lone_read(frame.command, frame.cwd)


def _interrupting(workspace: Workspace, evidence: Evidence, outside: Outside) -> list[str]:
    ways, named = workspace.corpus.ways, workspace.settings.interrupt
    hit = (ways[way] for way, hit in evidence.hits.items() if hit.on_the_act)
    return [w.id for w in hit if (w.interrupt or w.id in named) and outside.is_trusted(w.root)]


def _entered(evidence: Evidence, frame: Frame, state: AgentState) -> dict[str, str]:
    """What a package or another repository says at a session's start comes with work there."""
    due = [
        way
        for way in evidence.ways
        if way.state_trigger is StateTrigger.SESSION_START
        and way.root.project
        and standing_mark(way, state.marks).position is None
    ]
    own = resolve(frame.project).main if due else ""
    return {way.id: "state" for way in due if own and in_main_checkout(way.root.project) != own}


def _with_state_triggers(evidence: Evidence, frame: Frame, project: str, facts: Facts) -> Evidence:
    def exists(way: Way, globs: Globs) -> bool:
        home = like_in(project, way.root.project) if way.root.project else project
        question = f"exists:{globs.source}" + ("" if home == project else f":{home}")
        return facts.ask(question, partial(any_under, globs, home))

    awaiting = ((way, way.awaited_files) for way in evidence.ways if project)
    present = {way.id: "state" for way, globs in awaiting if globs and exists(way, globs)}
    requested, is_typed = {**evidence.requested, **present}, not is_machine_made(frame.text)
    return replace(evidence, requested=requested, on_session_start=True, on_threshold=is_typed)
