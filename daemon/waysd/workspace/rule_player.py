"""A session's calls held to rules, with no daemon, and with no disk but what the calls show."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from waysd.base.project import normalised, relatives
from waysd.engine.globs import Globs
from waysd.engine.rules import texts
from waysd.engine.rules.branches import branch_at
from waysd.engine.rules.ledger import Entry, Ledger, ended, entry_of, with_entries
from waysd.engine.rules.occasions import findings
from waysd.engine.rules.outcomes import does_work
from waysd.engine.rules.values import STOP, Act, Change, Occasion, Run, ToolCall
from waysd.engine.way import Way
from waysd.matching.acts import act_of

_FILE_NAME = re.compile(r"(?<![\w.-])[\w-][\w.-]{0,200}\.\w+")
_READ_CHARACTERS = 4_000  # of a command's output, for the files that it says it has made


class RulePlayer:
    """Give it each call in order. It returns `findings`: those with no `unmet` are occasions."""

    def __init__(self, project: str, branch: str | None = None, *, is_told_all: bool = False):
        """`is_told_all`: a file that is written before any other step has touched it is new."""
        self._world = _Inferred(project, branch, is_told_all)
        self._ledger = Ledger()
        self._clock = count()

    def read(self, path: str, text: str | None = None) -> None:
        self._world.saw(normalised(path, self._world.project), text)

    def call(
        self, ways: Iterable[Way], call: ToolCall, agent: str = "", branch: str | None = None
    ) -> list[Occasion]:
        """Before it and, if it has its result, after. `agent` is empty for the main one."""
        world, ways, time = self._world, list(ways), next(self._clock)
        act = replace(act_of(call, world.project), call_id=f"{time} {call.id}")
        world.prepare(act, call.cwd, branch)
        found = findings(ways, replace(act, result=None), self._ledger, world)
        entry = entry_of(act, time, agent, world)
        if act.result:
            after = findings(ways, act, self._ledger, world)
            settled = {each.way.id for each in after if not each.unmet}
            found = [
                each for each in found if not (each.unknown and each.way.id in settled)
            ] + after
            entry = ended(entry, act.result)
        self._ledger = with_entries(self._ledger, [entry])
        world.follow(act, entry)
        return found

    def stop(self, ways: Iterable[Way], *, is_waiting: bool = False) -> list[Occasion]:
        """The end of a turn. `is_waiting` if a subagent is still at work."""
        time = next(self._clock)
        act = replace(STOP, call_id=str(time), in_background=is_waiting)
        found = findings(ways, act, self._ledger, self._world)
        if not is_waiting:
            self._ledger = with_entries(self._ledger, [entry_of(act, time)])
        return found


class _Inferred:
    """The world, as far as the calls so far show it."""

    def __init__(self, project: str, branch: str | None, is_told_all: bool) -> None:
        self.project, self._branch, self._is_told_all = project, branch, is_told_all
        self._cwd = project
        self._names: dict[tuple[str, str], list[str]] = {}
        self._exists: dict[str, bool] = {}
        self._texts: dict[str, str | None] = {}
        self._created: dict[str, bool] = {}  # for each file that was touched
        self._mentioned: set[str] = set()  # by a command, which may have made them

    def names(self, path: str, home: str) -> Sequence[str]:
        if (path, home) not in self._names:
            # The session may have been held in another copy of the project.
            ours, theirs = f"{self.project}/", f"{home}/"
            is_related = home and (ours.startswith(theirs) or theirs.startswith(ours))
            folder = home if is_related else self.project
            self._names[path, home] = relatives(path, self.project, self.project, folder)
        return self._names[path, home]

    def branch(self, folder: str) -> str | None:
        return self._branch if self._top(folder) == self._top(self._cwd) else None

    def exists(self, path: str) -> bool | None:
        return self._exists.get(path)

    def text(self, path: str) -> str | None:
        return self._texts.get(path)

    def predates_session(self, path: str) -> bool | None:
        if self._created.get(path) or self._exists.get(path) is False:
            return False
        is_untold = path not in self._exists or path.rpartition("/")[2] in self._mentioned
        return None if is_untold and path not in self._created else True

    def has_newer(self, globs: Globs, top: str) -> bool:
        return False

    def saw(self, path: str, text: str | None) -> None:
        self._exists[path] = True
        if text is not None:
            self._texts[path] = text

    def prepare(self, act: Act, cwd: str, branch: str | None) -> None:
        """Take in what an act shows of how things stood before it."""
        if branch is not None:
            self._branch, self._cwd = branch, cwd
        maker = ""
        for step in act.steps:
            if isinstance(step, Run):
                maker = step.words[0]
            elif act.result and act.result.created is not None:
                self._exists[step.path] = not act.result.created
            elif step.path not in self._exists:
                is_in_place = maker in ("sed", "gsed", "perl") or any(e.old for e in step.edits)
                if is_in_place or step.removes or step.restores:
                    self._exists[step.path] = True
                elif self._is_told_all:
                    is_appended = any(edit.old == "" and edit.new for edit in step.edits)
                    self._exists[step.path] = is_appended

    def follow(self, act: Act, entry: Entry) -> None:
        for what, step in zip(act.steps, entry.steps, strict=False):
            if isinstance(what, Change) and step.outcome.happened is not False:
                path, is_sure = what.path, step.outcome.happened and not what.removes
                self._texts[path] = texts.written([what], self) if is_sure else None
                if (is_older := self.predates_session(path)) is not None:
                    self._created.setdefault(path, not is_older)
                elif path not in self._exists:
                    self._mentioned.add(path.rpartition("/")[2])
                self._exists[path] = not what.removes
        if act.result and not act.result.has_run:
            return
        after = branch_at(act, len(act.steps), self._cwd, self.project, self)
        self._branch = (
            after if after == self._branch or (act.result and act.result.succeeded) else None
        )
        runs = (step for step in act.steps if isinstance(step, Run))
        if act.result and act.result.succeeded and any(map(does_work, runs)):
            self._mentioned.update(_FILE_NAME.findall(act.result.output[-_READ_CHARACTERS:]))

    def _top(self, folder: str) -> str | None:
        names = self.names(f"{folder}/_", "")
        return f"{folder}/_".removesuffix(names[0]) if names else None
