"""A transcript's acts in order, each with what the rules find in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from waysd.base.project import resolve
from waysd.engine.lanes import Lane
from waysd.engine.rules.values import Change, Occasion, Result, Run, ToolCall
from waysd.engine.way import Way
from waysd.hosts.past import History, PastCall
from waysd.matching.acts import act_of
from waysd.record.formats import MAIN_AGENT
from waysd.workspace.rule_player import RulePlayer


@dataclass(frozen=True, slots=True)
class Played:
    at: int  # among the history's calls
    call: PastCall
    tool_call: ToolCall | None  # with its result; None at the end of a turn
    findings: list[Occasion]

    @property
    def is_stop(self) -> bool:
        return self.tool_call is None

    @property
    def call_id(self) -> str:
        return self.call.event.call_id

    @property
    def result(self) -> Result | None:
        return self.tool_call.result if self.tool_call else None

    @property
    def steps(self) -> Sequence[Change | Run]:
        return act_of(self.tool_call, self.tool_call.cwd).steps if self.tool_call else ()

    @property
    def key(self) -> str:
        """The same for its repeats."""
        return self.call.event.frame.fingerprint if self.call.event.frame else ""

    def occasion(self, way: Way) -> Occasion | None:
        own = (each for each in self.findings if each.way.path == way.path and not each.unmet)
        return max(own, key=lambda each: bool(each.fault), default=None)

    def breaks(self, way: Way) -> bool:
        return any(each.fault and each.way.path == way.path for each in self.findings)


def play(history: History, ways: Sequence[Way], top: str = "") -> list[Played]:
    """`top` is by default that of the project in which the session began."""
    player, played = RulePlayer(top or resolve(history.project).top or history.project), []
    events = [call.event for call in history.calls]
    results = {call.id: call.result for event in events for call in event.calls if call.result}
    last_of = {event.agent: at for at, event in enumerate(events)}
    at_work: set[str] = set()
    for at, (past, event) in enumerate(zip(history.calls, events, strict=True)):
        agent = "" if event.agent == MAIN_AGENT else event.agent
        at_work.add(agent)
        if event.frame and event.frame.lane is Lane.READ:
            player.read(event.frame.path)
        elif event.frame and event.frame.lane is Lane.STOP:
            is_waiting = any(last_of[other] > at for other in at_work if other)
            played.append(Played(at, past, None, player.stop(ways, is_waiting=is_waiting)))
        for call in event.calls if event.name == "PreToolUse" else ():
            ended = replace(call, result=results.get(call.id))
            played.append(Played(at, past, ended, player.call(ways, ended, agent, past.branch)))
    return played
