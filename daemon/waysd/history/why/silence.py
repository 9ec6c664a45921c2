"""Why a turn's record does not mention a way."""

import os
from dataclasses import replace

from waysd.base.errors import UserError
from waysd.engine.decision import Outcome
from waysd.engine.evidence import Facts
from waysd.engine.fire_rule import apply_fire_rule
from waysd.engine.frame import Frame
from waysd.engine.lanes import Lane, Meaning
from waysd.engine.settings import Settings
from waysd.engine.state import AgentState
from waysd.engine.way import Kind, StateTrigger, Way
from waysd.history.whatif.steps import Step
from waysd.history.why.recorded import TEACH, Reason
from waysd.lint.way_rules import unhooked_tools
from waysd.matching.text import is_machine_made
from waysd.record.log import seconds
from waysd.workspace.eligibility import Eligibility, Obstacle
from waysd.workspace.gathering import Scene
from waysd.workspace.workspace import (
    DECIDING_SETTINGS,
    SECTION_LANES,
    Workspace,
    wait_until_indexed,
)

_TRY_AGAIN = "`hookclient replay --against DIR` tries an edit on this session"

_NOT_TYPED = Reason("not_typed", "This was a notification of the agent's own, and none is matched.")


def could_fire_on(way: Way, frame: Frame, workspace: Workspace) -> bool:
    if way.section:
        return frame.lane in SECTION_LANES
    return bool(_heeded(way, frame, workspace)) or _by_meaning(way, frame.lane, workspace)


def _heeded(way: Way, frame: Frame, workspace: Workspace) -> dict[str, str]:
    """Those of its triggers that are tried on such a call."""
    lane = frame.lane
    if lane is Lane.READ and way.id not in workspace.on_reading(frame):
        return {}
    own = _triggers(way, workspace)
    heeded = {key: own[key] for key in lane.rules.triggers if key in own}
    sees_descriptions = way.pattern_strict or workspace.settings.reads_bash_as_prose
    if lane is Lane.COMMAND and way.pattern and sees_descriptions:
        heeded["pattern"] = own["pattern"] + " (tried on the call's description)"
    return heeded


def _by_meaning(way: Way, lane: Lane, workspace: Workspace) -> bool:
    is_for_ways = lane.rules.meaning is not Meaning.FOR_CHECKS
    return bool(way.alias) and is_for_ways and workspace.uses_index(Frame(lane))


def settings_then(step: Step, workspace: Workspace) -> Settings:
    if "inputs" not in step.turn.detail:
        return workspace.settings
    then = Settings.model_validate(step.turn.detail.get("settings", {}))
    return workspace.settings.model_copy(update={k: getattr(then, k) for k in DECIDING_SETTINGS})


def kept_out(way: Way, scene: Scene, settings: Settings, project: str) -> Reason | None:
    obstacle = Eligibility(settings, project).obstacle(
        way, scene.silence, scene.scopes, scene.facts
    )
    if not scene.scopes or obstacle is Obstacle.NOT_FOR_SUBAGENTS:
        remedy = "run `ways session subagents on`, or remove `subagents: false` from the settings"
        return Reason("switched_off", "Ways for subagents were switched off.", remedy)
    own = ", ".join(sorted(way.scope or settings.default_scope))
    wanted = " or ".join(sorted(scene.scopes))
    conditions = {"project": way.when_project, "file_exists": way.when_file_exists}
    condition = ", ".join(f"{key}: {value}" for key, value in conditions.items() if value)
    match obstacle:
        case Obstacle.DISABLED:
            explanation = "All ways were switched off by `enabled: false`."
            return Reason("switched_off", explanation, "remove that from the settings")
        case Obstacle.PAUSED:
            return Reason("paused", "All ways were paused.", "run `hookclient resume`")
        case Obstacle.MUTED:
            return Reason("muted", "It was muted.", f"run `hookclient unmute {way.id}`")
        case Obstacle.DOMAIN_OFF:
            explanation = (
                f"It was switched off: `disabled_domains` in the settings has {way.domain}."
            )
            return Reason("switched_off", explanation, "take the domain off that list")
        case Obstacle.SWITCHED_OFF:
            explanation = "It was switched off under `ways:` in the settings."
            return Reason("switched_off", explanation, f"add `{way.id}: true` there")
        case Obstacle.OUT_OF_SCOPE:
            explanation = f"It was out of scope: it is for {own}, and this was for the {wanted}."
            if scene.scope == "subagent" and "agent" in scene.scopes:
                explanation += " In its own calls a subagent is an agent; `subagent` is its brief."
            return Reason("out_of_scope", explanation, f"add {wanted} to its `scope`")
        case Obstacle.CONDITION:
            explanation = f"Its `when` condition ({condition}) did not hold in {project}."
            return Reason("condition", explanation, "change its `when`, or meet the condition")
    return None


def unmatched(way: Way, step: Step, frame: Frame, scene: Scene, workspace: Workspace) -> Reason:
    detail, lane = step.turn.detail, frame.lane
    own, heeded = _triggers(way, workspace), _heeded(way, frame, workspace)
    if way.path in detail.get("broken", ()) and way.path not in workspace.broken_files:
        return Reason("parse_error", "Its file had an error then, which has been mended since.")
    if not could_fire_on(way, frame, workspace):
        fires_on = ", or ".join(own.values()) or "nothing"
        explanation = f"It has no trigger for such a call. It fires on {fires_on}.{_unheard(way)}"
        return Reason("no_trigger", explanation, _remedy_for(lane))
    if lane.rules.submitted and is_machine_made(frame.text):
        return _NOT_TYPED
    by_meaning = _by_meaning(way, lane, workspace)
    if by_meaning and detail.get("index", "complete") != "complete":
        if faults := detail.get("faults"):
            explanation = f"Ways could not be matched by meaning: {'; '.join(faults)}."
            return Reason("no_model", explanation, "`hookclient doctor` gives the remedy")
        explanation = "The index was not ready yet, so it may not have been matched by meaning."
        return Reason("index_not_ready", explanation, "`hookclient start` returns once it is ready")
    by_state = way.state_trigger and not (by_meaning or way.pattern) and "trigger" in heeded
    edited_after = os.path.getmtime(way.path) - seconds(step.turn.ts)  # which is cut to the second
    if edited_after >= 1 and (by_state or step.lacks_text):
        return Reason("edited_since", "It was written or edited after this turn.", _TRY_AGAIN)
    if by_state:
        return _state_not_reached(way, step)
    recorded = {row["way"]: row["probability"] for row in detail.get("top", ())}.get(way.id)
    matches_now, probability = _today(way, step, frame, scene, workspace, by_meaning=by_meaning)
    # A file that was moved or linked into place keeps its old time.
    if matches_now and (edited_after >= 0 or recorded is None):
        then = "" if recorded is None else f" It scored {recorded:.2f} then."
        explanation = f"It, or a setting, changed after this turn, and it would match now.{then}"
        return Reason("edited_since", explanation, _TRY_AGAIN)
    if by_meaning:
        bar = settings_then(step, workspace).semantic_fire_probability
        return _low_score(way, detail.get("top", []), recorded, probability, bar)
    is_file_tool = lane is Lane.FILE and not frame.tool.startswith("mcp__")
    if way.kind is Kind.CLAUDE_RULE and is_file_tool and frame.habits.loads_rules:
        return Reason("no_trigger", "For its file tools, Claude Code loads its own rules itself.")
    if "postcheck" in heeded:
        remedy = "run its postcheck.sh by hand; a project's scripts need `ways trust`"
        return Reason("no_match", "Its postcheck did not ask for it, or was not trusted.", remedy)
    is_its_tool = way.tool_name and way.tool_name.search(frame.tool.encode())
    if is_its_tool and frame.event not in way.tool_events:
        events = " or ".join(sorted(way.tool_events))
        explanation = f"It fires on {frame.tool} at {events}, and this was {frame.event}."
        return Reason("no_match", explanation, "change its `tool_event`")
    explanation = f"Nothing here matched {', or '.join(heeded.values())}.{_unheard(way)}"
    quoted = "; text in quotes, heredocs and comments is not matched" * ("commands" in heeded)
    return Reason("no_match", explanation, f"widen the trigger{quoted}. {_TRY_AGAIN}")


def of_section(way: Way, step: Step, frame: Frame) -> Reason:
    if way.section and way.section.is_overview:
        return Reason("overview", "It is an overview, and those never come back.")
    if frame.lane not in SECTION_LANES:
        return Reason("no_trigger", "A section comes with a prompt, a command, an edit or a read.")
    if frame.lane.rules.submitted and is_machine_made(frame.text):
        return _NOT_TYPED
    explanation = "It was not among the sections that matched this best."
    scored = {row["way"]: row["probability"] for row in step.turn.detail.get("top", ())}
    if way.id in scored:
        explanation += f" It scored {scored[way.id]:.2f}."
    if way.section and way.section.folder:
        explanation += f" It applies only to work in {way.section.folder}."
    if way.id not in scored and step.turn.detail.get("index", "complete") != "complete":
        explanation += " The index was not ready yet."
    remedy = "name the paths and commands that it is about in its text; `ways sections` lists them"
    return Reason("below_threshold", explanation, remedy, {"probability": scored.get(way.id)})


def _unheard(way: Way) -> str:
    tools = unhooked_tools(way)
    return f" No hook is installed for {' or '.join(tools)}." if tools else ""


def _today(
    way: Way, step: Step, frame: Frame, scene: Scene, workspace: Workspace, *, by_meaning: bool
) -> tuple[bool, float | None]:
    """Whether the way as it is now matches this frame, and its probability."""
    if step.lacks_text:
        return False, None
    try:
        if by_meaning:
            wait_until_indexed(workspace)
    except UserError:
        return False, None
    evidence = workspace.examine(frame, scene.silence, scene.scopes, Facts(scene.facts.answers))
    alone = replace(evidence, ways=[each for each in evidence.ways if each.id == way.id])
    decisions = apply_fire_rule(alone, AgentState(), workspace.settings)
    probability = evidence.scores.best(way.id)[0]
    matches = any(decision.outcome is Outcome.MATCHED for decision in decisions)
    return matches, None if probability < 0 else probability


def _low_score(
    way: Way, top: list[dict[str, float]], recorded: float | None, today: float | None, bar: float
) -> Reason:
    if recorded is not None:
        scored = f"It scored {recorded:.2f} by meaning"
    elif today is not None:
        scored = f"It was not among the best {len(top)}. As it is now it scores {today:.2f}"
    else:
        scored = f"It scored under {top[-1]['probability']:.2f}" if top else "It was not scored"
    explanation = f"{scored}, and the threshold is {bar:.2f}."
    if recorded is not None and recorded >= bar:
        explanation += " But the matcher did not choose it: `ways author match` shows the steps."
    if top and str(top[0]["way"]) != way.id:
        explanation += f" The best was {top[0]['way']}, at {top[0]['probability']:.2f}."
    if way.pattern:
        explanation += f" Its `pattern`, {way.pattern.source}, did not match."
    figures = {"probability": today if recorded is None else recorded, "threshold": bar}
    return Reason("below_threshold", explanation, TEACH, figures)


def _state_not_reached(way: Way, step: Step) -> Reason:
    detail = step.turn.detail
    if way.state_trigger is StateTrigger.CONTEXT_THRESHOLD:
        used = 100 * detail["position"] / detail["window"]
        explanation = (
            f"It fires once the context is {way.threshold:g}% full, and it was {used:.0f}%."
        )
        return Reason("no_match", explanation, "lower its `threshold`", {"percent": used})
    if way.state_trigger is StateTrigger.FILE_EXISTS:
        awaited = way.awaited_files.source if way.awaited_files else ""
        return Reason(
            "no_match", f"It waits for {awaited}, which did not exist.", "check its `path`"
        )
    return Reason("no_match", "It fires once, at the start of each context.")


def _triggers(way: Way, workspace: Workspace) -> dict[str, str]:
    """All that can fire it, in words, by the names that lanes use."""
    sources = {"pattern": way.pattern, "commands": way.commands, "files": way.files}
    named = {**sources, "paths": way.paths, "tool_name": way.tool_name}
    found = {name: f"`{name}: {trigger.source}`" for name, trigger in named.items() if trigger}
    others = {
        "meaning": "a prompt's meaning" * bool(way.alias),
        "trigger": f"`trigger: {way.state_trigger}`" * bool(way.state_trigger),
        "postcheck": "its postcheck" * (way.id in workspace.corpus.postchecks),
    }
    return found | {name: words for name, words in others.items() if words}


def _remedy_for(lane: Lane) -> str:
    key = lane.rules.triggers[0]
    if lane is Lane.READ:
        return "give it `paths`; a way that interrupts is silent on reads"
    if lane is Lane.STOP:
        return "only a rule with `before: stop` speaks at the end of a turn"
    if lane.is_prose:
        return f"give it both `description` and `vocabulary`, or a `{key}`"
    return "give it a `trigger`" if key == "trigger" else f"give it `{key}`"
