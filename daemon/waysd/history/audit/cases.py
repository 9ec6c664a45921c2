"""One breach as a case of steps for `ways test`: the fewest calls that still show it."""

import io
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML

from waysd.base.errors import UserError
from waysd.base.project import relatives, resolve
from waysd.base.redaction import clean
from waysd.engine.rules.values import Change, Run
from waysd.engine.way import Way
from waysd.history.audit import report, sources
from waysd.history.audit.findings import Played, play
from waysd.history.audit.sources import Rules
from waysd.history.replay import sessions
from waysd.hosts.past import History

Step = dict[str, object]

_OUTPUT_LINES = 30


def of_breach(rules: Rules, transcript: Path, session: str, turn: int) -> Step:
    recorded = set() if session.endswith(".jsonl") else sessions.recorded_ids()
    audited = report.audited(rules, transcript, recorded)
    history, place = audited.history, audited.places()
    for way in sources.for_session(rules, history.project):
        for at, each in enumerate(audited.played):
            if each.breaks(way) and place(each)[1] == turn:
                calls = _needed(way, history, audited.played[:at], each)
                steps = list(_steps(way, calls, history.project))
                case: Step = {"id": f"{history.session[:8]}-{turn}", "breach_at": len(steps) - 1}
                if way.rule and way.rule.branch and each.call.branch:
                    case["branch"] = each.call.branch
                return case | {"steps": steps}
    raise UserError(f"{rules.ways[0].id} is not broken on turn {turn} of {session}")


def as_yaml(cases: list[Step]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1 << 20
    yaml.dump(cases, text)
    return text.getvalue()


def _needed(way: Way, history: History, before: list[Played], breach: Played) -> list[Played]:
    """The breach, after the last change behind it and the runs that did not make it good."""

    def shows_it(calls: list[Played]) -> bool:
        ids = {each.call_id for each in calls} - {""}
        kept = [call for call in history.calls if call is breach.call or call.event.call_id in ids]
        played = play(History(history.session, history.project, kept), [way])
        return [each.breaks(way) for each in played] == [False] * (len(calls) - 1) + [True]

    if shows_it([breach]):
        return [breach]
    due = way.rule.run if way.rule else None
    runs: list[Played] = []
    for each in reversed(before):
        if each.breaks(way) or not (each.result and each.result.has_run):
            continue
        steps = each.steps
        if any(isinstance(step, Change) for step in steps) and shows_it([each, *runs, breach]):
            return [each, *runs, breach]
        if due and any(isinstance(step, Run) and step.matches(due) for step in steps):
            runs.insert(0, each)
    return [*(each for each in before if each.steps and not each.breaks(way)), breach]


def _steps(way: Way, calls: list[Played], began_in: str) -> Iterator[Step]:
    top = folder = resolve(began_in).top or began_in
    for each in calls:
        if each.is_stop:
            yield {"stop": True}
        for call in each.call.event.calls:
            if not call.command:
                for path in call.paths:
                    yield from _edits(each, next(iter(relatives(path, top, call.cwd)), path))
                continue
            if call.cwd != folder:
                yield {"bash": f"cd {shlex.quote(os.path.relpath(call.cwd, folder))}"}
                folder = call.cwd
            # A case is played in another folder.
            up = os.path.relpath(top, folder)
            step: Step = {"bash": clean(call.command).replace(top, up)}
            is_read = each is not calls[-1] or (way.rule and way.rule.output)
            if is_read and each.result:
                step |= {"exit": int(each.result.succeeded is False), "output": _output(way, each)}
            yield step


def _edits(each: Played, name: str) -> Iterator[Step]:
    edits = each.call.event.calls[0].edits
    if not edits:
        yield {"edit": name, "old": "a", "new": "b"}
    elif edits[0].old is None:
        yield {"write": name, "content": clean(edits[0].new)}
    else:
        old, new = "\n".join(edit.old or "" for edit in edits), "\n".join(e.new for e in edits)
        yield {"edit": name, "old": clean(old), "new": clean(new)}


def _output(way: Way, each: Played) -> str:
    lines = clean(each.result.output if each.result else "").splitlines()
    sought = way.rule.output if way.rule else None
    early = [line for line in lines[:-_OUTPUT_LINES] if sought and sought.search(line.encode())]
    return "\n".join([*early[:1], *lines[-_OUTPUT_LINES:]])
