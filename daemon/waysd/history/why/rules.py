"""Why a rule said nothing: it was kept, a condition did not hold, or that could not be told."""

from collections.abc import Iterator
from dataclasses import replace

from waysd.engine.lanes import Lane
from waysd.engine.way import Way
from waysd.history.replay.session import Session
from waysd.history.transcripts import history_of
from waysd.history.whatif.rules import is_as_recorded, with_findings
from waysd.history.whatif.simulate import origin_of, scene_of
from waysd.history.whatif.steps import Step, recorded_step
from waysd.history.why import silence
from waysd.history.why.recorded import Reason
from waysd.record import stored
from waysd.record.stored import Turn
from waysd.workspace.findings import RULE_WORDS, RULES
from waysd.workspace.workspace import Workspace

_TRY = "`ways test` holds a rule to steps that you write, and `ways audit` to past sessions"
_EXCUSES = {
    "except": "`except` leaves the file out",
    "unless": "`unless` matched",
    "paths": "no file that counts had changed since it was last due",
}


def of_rule(
    rule: Way, session: Session, asked: list[Turn], workspace: Workspace
) -> Iterator[tuple[Turn, Reason]]:
    """For the turns at which the record shows no word from it. Replay leaves some of them out."""
    numbered = {turn.frame: turn for turn in session.turns if turn.frame}
    frames = [numbered.get(t.frame, t) for t in stored.frames(session.id)[0]] if numbered else []
    steps = [recorded_step(turn, session.project) for turn in frames or session.turns]
    steps, is_played = _held_to(rule, steps, session, workspace)
    last: dict[tuple[str, object], tuple[Turn, Reason]] = {}
    for step in _within(steps, asked):
        was_heard = any(d["way"] == rule.id for d in step.turn.detail.get("decisions", ()))
        if step.frame and not was_heard and (why := _of_step(rule, step, session, workspace)):
            if is_played and why.cause.startswith("rule_"):
                why = replace(why, explanation=f"By the transcript: {why.explanation}")
            last[why.cause, why.figures.get("key")] = step.turn, why
    yield from last.values()
    if last or any(event.get("way") == rule.id for turn in asked for event in turn.events):
        return
    if is_played is None:
        explanation = "It was written or edited since, and there is no transcript to try it on."
        yield asked[-1], Reason("edited_since", explanation, _TRY)
    else:
        explanation = f"It is a rule, and nothing here was its business: {_business(rule)}."
        yield asked[-1], Reason("no_match", explanation, _TRY)


def _held_to(
    rule: Way, steps: list[Step], session: Session, workspace: Workspace
) -> tuple[list[Step], bool | None]:
    """With whether the transcript had to be played; None if it is not there."""
    if is_as_recorded(rule, steps, rule):
        return steps, False
    if not (history := history_of(session.turns, session.id)):
        return steps, None
    return with_findings(steps, [rule], history, session.project), True


def _within(steps: list[Step], asked: list[Turn]) -> Iterator[Step]:
    """Each turn asked about, with the result and the turn's end that replay does not number."""
    numbers = {turn.number for turn in asked}
    last, of_call = 0, dict[str, int]()
    for step in steps:
        call, last = step.turn.detail.get("call"), step.turn.number or last
        number = step.turn.number or (of_call.get(call, last) if call else last)
        if call:
            of_call[call] = number
        if number in numbers:
            yield replace(step, turn=replace(step.turn, number=number))


def _of_step(rule: Way, step: Step, session: Session, workspace: Workspace) -> Reason | None:
    scene = scene_of(step, origin_of(step, session.id, session.project))
    settings = silence.settings_then(step, workspace)
    if obstacle := silence.kept_out(rule, scene, settings, session.project):
        return obstacle
    if not (found := step.inputs.facts.get(RULES, {}).get(rule.id)):
        return None
    words = step.inputs.facts.get(RULE_WORDS, {}).get(rule.id, "").rstrip(".")
    detail = f": {words}" if words else ""
    is_stop = step.turn.kind == Lane.STOP
    it = "At the end of the turn it" if is_stop else "It"
    if found.get("breach"):
        if is_stop and not workspace.trusts(rule.root):
            explanation = f"It was broken, but needs trust to continue a turn{detail}."
            return Reason("rule_broken", explanation, "if you trust this project, run `ways trust`")
        explanation = f"{it} was broken{detail}. The agent was not told."
        remedy = "if that is no breach, narrow the rule with `except` or `unless`"
        return Reason("rule_broken", explanation, remedy)
    if not (key := found.get("unmet")):
        return Reason("rule_kept", f"{it} was kept{detail}.")
    if found.get("unknown"):
        explanation = f"{it} stayed silent, as it was unknown whether `{key}` held{detail}."
        return Reason("rule_unknown", explanation, figures={"key": key})
    excuse = _EXCUSES.get(key, f"`{key}` did not hold")
    return Reason("rule_unmet", f"{it} did not apply, as {excuse}{detail}.", figures={"key": key})


def _business(way: Way) -> str:
    rule = way.rule
    if rule and rule.before_stop:
        return "it speaks at the end of a turn"
    if commands := (rule and rule.before) or way.commands:
        return f"it looks at commands that match `{commands.source}`"
    if rule and rule.tests:
        return "it needs " + " and ".join(map(str, rule.tests))
    if files := way.paths or way.files:
        return f"it looks at changes to `{files.source}`"
    return "its conditions were not met"
