"""What rules find in a past session: as recorded or, for one that is new, by its transcript."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from waysd.engine.evidence import Facts
from waysd.engine.frame import Frame, Lane
from waysd.engine.rules.values import Occasion
from waysd.engine.way import Way
from waysd.history.audit.findings import play
from waysd.history.transcripts import link
from waysd.history.whatif.steps import Step
from waysd.hosts.past import History, PastCall
from waysd.record.formats import timestamp
from waysd.record.inputs import Inputs
from waysd.record.log import seconds
from waysd.record.stored import Turn
from waysd.workspace.findings import RULE_WORDS, RULES, keep

# A turn's end and a batch of results have no id, and are known again by their time.
_SLACK_SECONDS = 5


def is_as_recorded(rule: Way, steps: Sequence[Step], in_force: Way | None) -> bool:
    """Whether the hook held these steps to this very rule."""
    recorded = [step for step in steps if "inputs" in step.turn.detail]
    findings = (step.inputs.facts.get(RULES, {}).get(rule.id) for step in recorded)
    if digests := {finding["digest"] for finding in findings if finding}:
        return digests == {rule.digest}
    if not (recorded and in_force and in_force.digest == rule.digest):
        return False
    # One that no call came near left no trace. Our times are cut to the second.
    return os.path.getmtime(in_force.path) < seconds(recorded[0].turn.ts) + 1


def with_findings(
    steps: Sequence[Step], rules: Sequence[Way], history: History, project: str
) -> list[Step]:
    """What these rules find takes the place of what they found, if they were there.

    A moment that nothing listened to then was not recorded, and is added.
    """
    ids = {rule.id for rule in rules}
    link((step.turn for step in steps), history)
    steps = [_without(step, ids) for step in steps]
    unmatched: defaultdict[tuple[Lane, str], list[Step]] = defaultdict(list)
    for each in steps:
        if each.frame:
            unmatched[each.frame.lane, each.turn.detail.get("call", "")].append(each)
    for call, findings in _played(history, rules):
        if not (frame := call.event.frame):
            continue
        own = unmatched[frame.lane, call.event.call_id] if call.event.call_id else []
        step = own.pop(0) if own else _at_that_time(unmatched[frame.lane, ""], call)
        if findings and step is None:
            steps.append(step := _unrecorded(call, replace(frame, project=project)))
        if step:
            keep(findings, Facts(step.inputs.facts))
    return sorted(steps, key=lambda step: step.turn.ts)


def _played(history: History, rules: Sequence[Way]) -> Iterator[tuple[PastCall, list[Occasion]]]:
    """Each call of the hook, with what it would have found. Output is known only afterwards."""
    played = {each.at: each.findings for each in play(history, rules)}
    later: dict[str, list[Occasion]] = {}
    for at, call in enumerate(history.calls):
        found, call_id = played.get(at, []), call.event.call_id
        of_output = [each for each in found if each.way.rule and each.way.rule.output]
        yield call, [each for each in found if each not in of_output] + later.pop(call_id, [])
        later[call_id] = of_output


def _without(step: Step, rules: Collection[str]) -> Step:
    facts = dict(step.inputs.facts)
    for name in facts.keys() & {RULES, RULE_WORDS}:
        facts[name] = {way: found for way, found in facts[name].items() if way not in rules}
    return replace(step, inputs=replace(step.inputs, facts=facts))


def _at_that_time(steps: list[Step], call: PastCall) -> Step | None:
    def gap(step: Step) -> float:
        return abs(seconds(step.turn.ts) - call.time)

    near = (s for s in steps if s.turn.agent == call.event.agent and gap(s) <= _SLACK_SECONDS)
    found = min(near, key=gap, default=None)
    if found and not call.event.call_id:  # a batch may hold other results too
        steps.remove(found)
    return found


def _unrecorded(call: PastCall, frame: Frame) -> Step:
    microseconds, event = int(call.time * 1e6), call.event
    detail = {"call": event.call_id}
    turn = Turn(timestamp(call.time), event.agent, frame.lane.kind, detail)
    turn.frame = f"{microseconds:014x}"
    return Step(turn, frame, Inputs(1000 * microseconds))
