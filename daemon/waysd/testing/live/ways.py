"""Ways, as the subject of a live run."""

import contextlib
import json
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hookclient import paths
from waysd.base.errors import MisuseError, Problem
from waysd.base.rows import located
from waysd.base.terminal import say
from waysd.corpus import roots
from waysd.corpus.way_folders import project_root
from waysd.engine.rendering import render
from waysd.engine.way import Root, Way
from waysd.hosts.claude.call import ClaudeCall
from waysd.hosts.claude.client import empty_folder
from waysd.hosts.claude.reply import Reply
from waysd.lint.places import corpus_of
from waysd.testing.live.scratch_daemon import ScratchDaemon
from waysd.testing.live.subject import Delivery
from waysd.testing.matrix import find_matrices
from waysd.testing.runner import Runner
from waysd.workspace.grading.names import Names
from waysd.workspace.settings.layers import read_layers, read_settings, shared_roots


class Ways:
    """Those in force in a project, or those of one folder alone."""

    noun = "way"

    def __init__(self, project: str | None, folder: Path | None = None) -> None:
        self._project = project
        own = Path(project_root(project or "").path)
        self.folder = folder or (own if find_matrices(own) else Path(project or ""))
        settings = read_settings(project or "")
        chosen = settings.model_dump(exclude_defaults=True)
        self.settings = json.dumps(chosen, sort_keys=True, default=sorted)
        places = roots.roots_for(
            project or "",
            paths.claude_dir(),
            bundled=settings.bundled,
            imports=settings.imports,
            shared=shared_roots(read_layers(project or ""))[0],
        )
        if folder:
            places = [Root("extra", os.path.abspath(folder))]
        self._roots = ":".join(root.path for root in places if root.name in ("extra", "team"))
        corpus = corpus_of(places, settings)
        self.problems: Sequence[Problem] = [p for p in corpus.problems if not p.is_warning]
        for problem in self.problems:
            say(located(problem), stderr=True)
        self._ways = corpus.ways
        bundled = [way.id for way in corpus.ways.values() if way.root.name == "bundled"]
        self._names = Names(corpus.ways, bundled, personal=())
        self.files: Mapping[str, Path] = {
            way.id: Path(way.path)
            for way in corpus.ways.values()
            if (way.alias or way.pattern)
            and "agent" in (way.scope or settings.of(way).default_scope)
        }
        self.dormant: Mapping[str, Path] = {
            way.id: Path(way.path) for way in corpus.ways.values() if way.id not in self.files
        }
        self.title = f"the ways in {folder}" if folder else f"the ways of {project}"
        self._hooks: dict[str, Any] = {}
        self._answer: Callable[[str], Delivery] = lambda session: Delivery()

    def resolve(self, name: str) -> str:
        try:
            return self._names.id_of(name)
        except LookupError as error:
            raise MisuseError(f"{error} (a plugin's skills need --plugin-dir)") from None

    @contextlib.contextmanager
    def serving(self, runner: Runner, only: str | None = None) -> Iterator[None]:
        if only:
            self._hooks, self._answer = _injecting(self._ways[only]), lambda _: Delivery((only,))
            yield
            return
        if not self.files:
            raise MisuseError(f"there is nothing to test: no prompt can bring {self.title}")
        with empty_folder() as folder, contextlib.ExitStack() as stack:
            daemon = ScratchDaemon(Path(folder), self._project or folder, self._roots)
            stack.callback(daemon.stop)
            daemon.start(give_up=lambda: bool(runner.stopped))
            self._hooks, self._answer = daemon.hooks, daemon.answer
            yield

    def with_guidance(self, call: ClaudeCall) -> ClaudeCall:
        return replace(call, hooks=self._hooks)

    def answer(self, reply: Reply) -> Delivery:
        answer = self._answer(reply.session)
        return replace(answer, names=tuple(name for name in answer.names if name in self._ways))


def _injecting(way: Way) -> dict[str, Any]:
    """A hook that gives any prompt this way, in the words that the daemon would."""
    if not (text := render(way)):
        raise MisuseError(f"{way.path} has no body; leave out --way to test what its macro prints")
    output = {"hookEventName": "UserPromptSubmit", "additionalContext": text}
    command = shlex.join(["printf", "%s", json.dumps({"hookSpecificOutput": output})])
    return {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": command}]}]}
