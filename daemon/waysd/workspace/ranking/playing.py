"""A made-up session, held against one way. Nothing is run, written or recorded."""

from collections.abc import Sequence
from dataclasses import replace

from waysd.base.project import normalised
from waysd.engine.frame import Frame, Lane
from waysd.engine.rules.values import Edit, Occasion, Result, Run, ToolCall
from waysd.engine.way import Way
from waysd.matching.acts import act_of
from waysd.matching.triggers import Triggers
from waysd.workspace.frames import as_if_sent
from waysd.workspace.ranking.values import Speech, Step
from waysd.workspace.rule_player import RulePlayer

# It is on no disk, so that a case gives the same result in any checkout.
_PROJECT = "/made-up/project"
_BRANCH = "feature"


def first_speech(way: Way, steps: Sequence[Step], branch: str, *, hears_reads: bool) -> Speech:
    way = replace(way, root=replace(way.root, project=way.root.project and _PROJECT))
    player, cwd = RulePlayer(_PROJECT, branch or _BRANCH, is_told_all=True), _PROJECT
    for at, step in enumerate(steps):
        if way.rule:
            if said := next((each.fault for each in _play(player, way, step, cwd)), ""):
                return Speech(at, said)
        elif (hears_reads or step.kind != "read") and _sets_off(way, step, cwd):
            return Speech(at)
        if step.kind == "bash":
            cwd = _folder_after(step.subject, cwd)
    return Speech()


def _play(player: RulePlayer, way: Way, step: Step, cwd: str) -> list[Occasion]:
    """The breaches."""
    path, found = normalised(step.subject, _PROJECT), []
    call = ToolCall("", step.kind.title(), cwd, result=Result(not step.exit, step.output))
    if step.kind == "read":
        player.read(path)
    elif step.kind == "stop":
        found = player.stop([way])
    elif step.kind == "bash":
        found = player.call([way], replace(call, command=step.subject))
    elif step.kind != "prompt":
        edit = Edit(step.old if step.kind == "edit" else None, step.new)
        found = player.call([way], replace(call, paths=(path,), edits=(edit,)))
    return [each for each in found if each.fault and not each.unmet]


def _sets_off(way: Way, step: Step, cwd: str) -> bool:
    """For a way that is no rule."""
    if step.kind == "stop":
        return False
    frame = Frame(Lane.FILE, cwd=cwd, tool=step.kind.title(), event="PreToolUse")
    if step.kind == "prompt":
        frame = Frame(Lane.PROMPT, step.subject)
    elif step.kind == "bash":
        frame = replace(frame, lane=Lane.COMMAND, command=step.subject)
    else:
        lane = Lane.READ if step.kind == "read" else Lane.FILE
        frame = replace(frame, lane=lane, path=normalised(step.subject, _PROJECT))
    return bool(Triggers(as_if_sent(frame, _PROJECT)).hits([way]))


def _folder_after(command: str, cwd: str) -> str:
    """Claude Code keeps a `cd` for the next call, unless it leaves the project."""
    steps = act_of(ToolCall("", "Bash", cwd, f"{command}\npwd"), _PROJECT).steps
    folder = steps[-1].folder if steps and isinstance(steps[-1], Run) else cwd
    return folder if folder.startswith(f"{_PROJECT}/") else _PROJECT
