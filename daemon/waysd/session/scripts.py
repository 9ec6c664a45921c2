"""The macros and postchecks of one hook call, and whatever else depends on trust."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Mapping

from hookclient import paths, process
from waysd.base.project import like_in
from waysd.base.reading import FileWatch
from waysd.corpus.way_folders import project_root
from waysd.engine.evidence import Evidence, Facts
from waysd.engine.state import AgentState
from waysd.engine.way import Root, Way
from waysd.hosts.host import Moment
from waysd.record.events import Event, Origin
from waysd.record.inputs import MACROS, POSTCHECKS, TRUSTED, outline
from waysd.session.call import Call, NeedsEnvironmentError
from waysd.session.script_runner import Script, run_all
from waysd.workspace.pins import TOOLS
from waysd.workspace.trust import Trust, needs_trust, trust_of

_LIMIT_SECONDS = 3.0
_REPLY_SECONDS = 0.3  # kept back from the deadline
_SHORTEST_SECONDS = 0.1
# The agent reads this, so it does not say how trust is given. The user is told that.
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
        place = call.workspace.place
        folder = like_in(place.project, root.project)
        question = TRUSTED if root.project == place.project else f"{TRUSTED}:{root.project}"
        if self._facts.ask(question, lambda: call.workspace.trusts(root)):
            return True
        asked = (trust_of(each, place.claude_dir) for each in {folder, root.project})
        changed = Trust.CHANGED in asked
        what = "have changed since you trusted them" if changed else "are not trusted"
        call.notices["trust", call.event.session, changed] = (
            f"This project's ways {what}, so their scripts and interrupts are off. "
            "To allow them, look at .claude/ways and run `waysd trust` in a terminal."
        )
        return False

    def _is_projects(self, root: Root) -> bool:
        return needs_trust(root, self._call.workspace.place.claude_dir)

    def postchecks(self, evidence: Evidence) -> dict[str, str]:
        call = self._call
        if call.event.moment is not Moment.ACTED:
            return {}
        found = ((way.id, call.workspace.corpus.postchecks.get(way.id)) for way in evidence.ways)
        due = {way: script for way, script in found if script and self.is_trusted(script.root)}
        if not due:
            return {}
        scripts = {}
        for way, script in due.items():
            variables = self._environment(script.root, rounds=2)  # a macro may follow
            scripts[way] = Script([script.path], variables, self._cwd(), call.body)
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
            variables = self._environment(way.root, rounds=1) | self._for_macro(path)
            bash = shutil.which("bash", path=variables.get("PATH")) or "/bin/bash"
            scripts[way.id] = Script([bash, path], variables, self._cwd())
        output |= self._run("macro", scripts) if scripts else {}
        if output:
            self._facts.answers[MACROS] = {way: outline(text) for way, text in output.items()}
        return output

    def _cwd(self) -> str:
        folders = self._call.event.cwd, self._origin.project
        return next((folder for folder in folders if os.path.isdir(folder)), "/")

    def _environment(self, root: Root, *, rounds: int) -> dict[str, str]:
        inherited = self._call.caller.environment
        if inherited is None:
            raise NeedsEnvironmentError(rounds * _LIMIT_SECONDS + _REPLY_SECONDS)
        top = self._call.workspace.place.project
        sessions, ours = paths.state_dir() + "/sessions", self._on_request()
        with contextlib.suppress(OSError):
            process.make_private_dir(sessions)
        return {
            **{name: value for name, value in inherited.items() if name not in ours},
            "CLAUDE_SESSION_ID": self._origin.session,
            "CLAUDE_PROJECT_DIR": like_in(top, root.project) if root.project else top,
            "WAYS_SESSIONS_ROOT": sessions,
            # Bytecode that lies among a project's scripts is not pinned, so it must not be read.
            **({"PYTHONPYCACHEPREFIX": sessions + "/pycache"} if self._is_projects(root) else {}),
        }

    def _for_macro(self, script: str) -> dict[str, str]:
        text = FileWatch().read_or_report(script, []) or ""
        named = {name: find() for name, find in self._on_request().items() if name in text}
        found = {name: str(value) for name, value in named.items() if value is not None}
        return found | {"WAYS_SCOPE": self._origin.scope}

    def _on_request(self) -> dict[str, Callable[[], object]]:
        """Some cost a look at the disk, so these are set only for a macro that names them."""
        host, place = self._call.host, self._call.workspace.place
        remaining = max(self._window - self._state.position, 0)
        return {
            "WAYS_CONTEXT_USED": lambda: self._state.position,
            "WAYS_CONTEXT_REMAINING": lambda: remaining,
            "WAYS_CONTEXT_PCT_REMAINING": lambda: 100 * remaining // self._window,
            "WAYS_ENABLED_PLUGINS": lambda: "\n".join(
                host.enabled_plugins(place.project, place.claude_dir)
            ),
            "WAYS_ADR_TOOL": lambda: self._project_tool("adr"),
            "WAYS_DOC_TOOL": lambda: self._project_tool("doc"),
        }

    def _project_tool(self, name: str) -> str | None:
        """A macro asks for it in order to run it."""
        project = self._call.workspace.place.project
        for relative in TOOLS[name]:
            if os.path.isfile(path := f"{project}/{relative}") and os.access(path, os.X_OK):
                return relative if self.is_trusted(project_root(project)) else None
        return None

    def _run(self, kind: str, scripts: Mapping[str, Script]) -> dict[str, str]:
        """The output of those that succeeded."""

        def log(name: str, way: str, **fields: object) -> None:
            about = {"way": way, "scope": self._origin.scope}
            self.events.append(self._origin.event(f"{kind}_{name}", about | fields))

        seconds = min(_LIMIT_SECONDS, self._call.caller.deadline - time.time() - _REPLY_SECONDS)
        if seconds < _SHORTEST_SECONDS:
            for way in scripts:
                log("skipped", way, reason="hook_deadline")
            return {}
        results = dict(zip(scripts, run_all(list(scripts.values()), seconds), strict=True))
        for way, result in results.items():
            if result.timed_out:
                log("timeout", way, limit_ms=round(1000 * seconds))
            elif not result.succeeded and kind == "macro":  # for a postcheck, that is a plain no
                log("failed", way)
        return {way: result.output for way, result in results.items() if result.succeeded}
