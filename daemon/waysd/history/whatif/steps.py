"""A past session as steps that can be decided: from the store, from a transcript, or from both."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from hookclient import paths
from waysd.engine.frame import Frame
from waysd.engine.lanes import BY_KIND, Lane
from waysd.engine.news import News
from waysd.hosts.host import scopes
from waysd.hosts.known import HOSTS, as_recorded
from waysd.hosts.past import History
from waysd.matching.fused.cutting import is_short
from waysd.record.formats import DISPATCH_PREFIX, MAIN_AGENT, timestamp
from waysd.record.frames import OTHER_FIELDS, TEXT_FIELDS
from waysd.record.inputs import INPUTS, Inputs
from waysd.record.log import seconds
from waysd.record.stored import Turn
from waysd.workspace.frames import assemble
from waysd.workspace.library import Library
from waysd.workspace.variant import IN_FORCE, Variant
from waysd.workspace.workspace import Workspace

_SMALL_WINDOW, _LARGE_WINDOW = 200_000, 1_000_000


@dataclass(frozen=True, slots=True)
class Step:
    turn: Turn  # as recorded; of a transcript's step, only its time, agent and id
    frame: Frame | None
    inputs: Inputs

    @property
    def lacks_text(self) -> bool:
        has_text = self.frame and self.frame.lane.rules.subject in TEXT_FIELDS
        return bool(has_text and self.turn.detail.get("no_text"))

    def workspace(self, library: Library, project: str, variant: Variant = IN_FORCE) -> Workspace:
        """Today's files, in the folders that were read for this step."""
        if "inputs" in self.turn.detail:
            variant = replace(variant, ways_roots=self.inputs.ways_roots)
            if self.frame and os.path.isabs(self.frame.project):
                project = os.path.normpath(self.frame.project)
        cwd = self.frame.cwd if self.frame else ""
        return library.workspace(project, self.inputs.claude_dir, variant, cwd, self.frame)


def recorded_step(turn: Turn, project: str) -> Step:
    detail = turn.detail
    lane = BY_KIND.get(turn.kind)
    fields = {name: detail[name] for name in (*TEXT_FIELDS, *OTHER_FIELDS) if name in detail}
    frame = as_recorded(Frame(lane, **{"project": project, **fields}), detail) if lane else None
    if "inputs" in detail:
        return Step(turn, frame, INPUTS.validate_python(detail["inputs"]))
    # The first release kept only these.
    source = detail.get("source", "resume")
    news = News(
        reading=detail.get("position"),
        new_context=source != "resume",
        compacted=source == "compact",
        window=detail.get("window"),
    )
    order = 1000 * int(turn.frame, 16) if detail and turn.frame else 0
    reached = scopes("", in_brief=lane is Lane.TASK)
    undone_at = None if detail.get("delivered", True) else order + 1
    paused = bool(detail.get("paused"))
    return Step(turn, frame, Inputs(order, news, tuple(reached), paused, undone_at=undone_at))


def transcript_steps(history: History, project: str) -> list[Step]:
    largest = max((call.usage.tokens for call in history.calls if call.usage), default=0)
    stated = next(filter(None, (call.usage and call.usage.window for call in history.calls)), None)
    window = stated or (_LARGE_WINDOW if largest > _SMALL_WINDOW else None)
    steps = []
    for order, (moment, agent, call_id, frame, news) in enumerate(_moments(history, project)):
        ts = timestamp(moment)
        turn = Turn(
            ts, agent, detail={"call": call_id, "host": history.host}, frame=f"{order:014x}"
        )
        reached = scopes(news.team, in_brief=agent.startswith(DISPATCH_PREFIX))
        news = replace(news, window=news.window or window)
        steps.append(Step(turn, frame, Inputs(order, news, tuple(reached))))
    return steps


def _moments(
    history: History, project: str
) -> Iterator[tuple[float, str, str, Frame | None, News]]:
    teams, reply = dict[str, str](), ""
    for call in history.calls:
        event, news = call.event, call.event.news(call.usage)
        if call.has_compacted:
            news = replace(news, new_context=True, compacted=True)
        if event.agent != MAIN_AGENT and (by := history.dispatched_by.get(event.agent)):
            news = replace(news, briefed_as=DISPATCH_PREFIX + by, team=teams.get(by, ""))
        prose = partial(str, call.context)
        is_brief = event.frame and is_short(event.frame.text)  # as live, it needs no stop
        said = reply or (call.context if is_brief else "")
        frame = event.frame and assemble(event.frame, history.project, said, prose)
        reply = reply if event.reply is None else event.reply
        yield call.time, event.agent, event.call_id, frame, news
        dispatch = event.dispatch
        if dispatch and not HOSTS[history.host].has_own_instructions(
            dispatch.agent_type, project, paths.claude_dir(), event.cwd
        ):
            teams[dispatch.call_id] = dispatch.team
            brief = assemble(dispatch.frame, history.project)
            parent = event.agent if dispatch.is_fork else ""
            news = News(is_first=True, team=dispatch.team, briefed_as=parent)
            news = replace(news, lacks_instructions=dispatch.lacks_instructions)
            yield call.time, DISPATCH_PREFIX + dispatch.call_id, event.call_id, brief, news


def with_text(steps: list[Step], spoken: list[Step]) -> list[Step]:
    """Put a transcript's text into steps that were stored without. Some may stay so."""

    def key(step: Step, length: int) -> object:
        lane = step.frame and step.frame.lane
        return lane, length if lane and lane.rules.submitted else step.turn.detail.get("call")

    unused: dict[object, list[Step]] = {}
    for step in spoken:
        if step.frame:
            unused.setdefault(key(step, len(step.frame.text)), []).append(step)

    def filled(step: Step) -> Step:
        found = unused.get(key(step, step.turn.detail.get("length", 0)))
        if not (step.lacks_text and step.frame and found):
            return step
        gaps = [abs(seconds(other.turn.ts) - seconds(step.turn.ts)) for other in found]
        source = found.pop(gaps.index(min(gaps))).frame
        frame = replace(step.frame, **{name: getattr(source, name) for name in TEXT_FIELDS})
        return replace(
            step, frame=frame, turn=replace(step.turn, detail=step.turn.detail | {"no_text": False})
        )

    return [filled(step) for step in steps]
