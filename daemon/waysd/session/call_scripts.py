"""The macros and postchecks of one hook call, and whatever else depends on trust."""

import os
import shutil
import time
from collections.abc import Iterable, Mapping

from waysd.corpus.roots import project_root
from waysd.engine.evidence import Evidence
from waysd.engine.facts import Facts
from waysd.engine.state import AgentState
from waysd.engine.way import Root, Way
from waysd.record.events import Event, Origin
from waysd.record.inputs import MACROS, POSTCHECKS, TRUSTED, outline
from waysd.session.call import Call, NeedsEnvironmentError
from waysd.session.scripts import environment, runner
from waysd.workspace.trust import Trust, needs_trust

_LIMIT_SECONDS = 3.0
_REPLY_SECONDS = 0.3  # kept back from the deadline
_SHORTEST_SECONDS = 0.1
_POSTCHECKED_TOOLS = frozenset(
    {"Edit", "MultiEdit", "Write", "NotebookEdit", "Bash", "Agent", "Task"}
)
# Claude reads this, so it does not say how trust is given. The user is told that.
_UNTRUSTED_NOTE = "(This way's macro was not run.)"


class CallScripts:
    def __init__(
        self, call: Call, origin: Origin, state: AgentState, window: int, facts: Facts
    ) -> None:
        self._call, self._origin, self._state, self._window = call, origin, state, window
        self._facts = facts
        self.events: list[Event] = []

    def is_trusted(self, root: Root) -> bool:
        call = self._call
        if not self._is_projects(root):
            return True
        if self._facts.ask(TRUSTED, lambda: call.trust is Trust.GRANTED):
            return True
        changed = call.trust is Trust.CHANGED
        what = "have changed since you trusted them" if changed else "are not trusted"
        call.notices["trust", call.event.session, call.trust] = (
            f"This project's ways {what}, so their scripts and interrupts are off. "
            "To allow them, look at .claude/ways and run `waysd trust` in a terminal."
        )
        return False

    def _is_projects(self, root: Root) -> bool:
        return needs_trust(root, self._call.workspace.place.claude_dir)

    def postchecks(self, evidence: Evidence) -> dict[str, str]:
        call = self._call
        if not call.event.frame or call.event.frame.tool not in _POSTCHECKED_TOOLS:
            return {}
        found = ((way.id, call.workspace.corpus.postchecks.get(way.id)) for way in evidence.ways)
        due = {way: script for way, script in found if script and self.is_trusted(script.root)}
        if not due:
            return {}
        setting, scripts = self._setting(rounds=2), {}  # a macro may follow
        for way, due_one in due.items():
            variables = environment.for_postcheck(
                setting, of_project=self._is_projects(due_one.root)
            )
            scripts[way] = runner.Script([due_one.path], variables, self._cwd(), call.body)
        asking = self._facts.ask(POSTCHECKS, lambda: list(self._run("postcheck", scripts)))
        return dict.fromkeys(asking, "postcheck")

    def macros(self, ways: Iterable[Way]) -> dict[str, str]:
        output, scripts = {}, {}
        for way in ways:
            path = way.macro_script
            if not os.path.isfile(path):
                continue
            if not self.is_trusted(way.root):
                output[way.id] = _UNTRUSTED_NOTE
                continue
            setting = self._setting(rounds=1)
            variables = environment.for_macro(setting, path, of_project=self._is_projects(way.root))
            bash = shutil.which("bash", path=variables.get("PATH")) or "/bin/bash"
            scripts[way.id] = runner.Script([bash, path], variables, self._cwd())
        output |= self._run("macro", scripts) if scripts else {}
        if output:
            self._facts.answers[MACROS] = {way: outline(text) for way, text in output.items()}
        return output

    def _cwd(self) -> str:
        folders = self._call.event.cwd, self._origin.project
        return next((folder for folder in folders if os.path.isdir(folder)), "/")

    def _setting(self, *, rounds: int) -> environment.Setting:
        call, origin = self._call, self._origin
        if call.caller.environment is None:
            raise NeedsEnvironmentError(rounds * _LIMIT_SECONDS + _REPLY_SECONDS)
        return environment.Setting(
            variables=call.caller.environment,
            session=origin.session,
            project=origin.project,
            claude_dir=call.workspace.place.claude_dir,
            scope=origin.scope,
            position=self._state.position,
            window=self._window,
            is_project_trusted=lambda: self.is_trusted(project_root(origin.project)),
        )

    def _run(self, kind: str, scripts: Mapping[str, runner.Script]) -> dict[str, str]:
        """The output of those that succeeded."""

        def log(name: str, way: str, **fields: object) -> None:
            about = {"way": way, "scope": self._origin.scope}
            self.events.append(self._origin.event(f"{kind}_{name}", about | fields))

        seconds = min(_LIMIT_SECONDS, self._call.caller.deadline - time.time() - _REPLY_SECONDS)
        if seconds < _SHORTEST_SECONDS:
            for way in scripts:
                log("skipped", way, reason="hook_deadline")
            return {}
        results = dict(zip(scripts, runner.run_all(list(scripts.values()), seconds), strict=True))
        for way, result in results.items():
            if result.timed_out:
                log("timeout", way, limit_ms=round(1000 * seconds))
            elif not result.succeeded and kind == "macro":  # for a postcheck, that is a plain no
                log("failed", way)
        return {way: result.output for way, result in results.items() if result.succeeded}
