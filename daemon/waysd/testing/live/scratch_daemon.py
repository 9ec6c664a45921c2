"""A daemon for one run, with its own state directory, so that the user's record stays clean."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hookclient import paths, process
from waysd.base import daemon_client
from waysd.base.errors import UserError
from waysd.base.terminal import indexing_bar
from waysd.engine.settings import USER_ONLY
from waysd.hosts.claude.entries import hook_command
from waysd.testing.live.subject import Delivery
from waysd.workspace.settings.layers import read_settings

# Far above the installed hook's: several sessions start at once, and lateness is not under test.
_DEADLINE = 30
_MODEL_SETTINGS = {"model_dir", "multilingual_model_dir", "embedding_model", "multilingual_model"}


class ScratchDaemon:
    def __init__(self, folder: Path, project: str, roots: str) -> None:
        self._config, self._project = folder / "config", project
        self._state = folder / "agent-ways"
        self._variables = {"XDG_STATE_HOME": str(folder), "WAYS_ROOTS": roots, "WAYS_OFF": "0"}
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def hooks(self) -> dict[str, Any]:
        """The session has WAYS_OFF set, which silences the installed hooks; these unset it."""
        variables = self._variables | {"CLAUDE_PROJECT_DIR": self._project}
        command = (
            f"export {shlex.join(map('='.join, variables.items()))}; {hook_command(_DEADLINE)}"
        )
        handler = {"type": "command", "command": command, "timeout": 2 * _DEADLINE}
        return {event: [{"hooks": [handler]}] for event in ("SessionStart", "UserPromptSubmit")}

    def start(self, give_up: Callable[[], bool]) -> None:
        """Returns once the index is complete, or `give_up` says so."""
        self._copy_what_the_user_chose()
        with self._as_ours(), indexing_bar() as show:
            self._child = child = process.spawn_daemon()
            while not give_up():
                health = daemon_client.health(self._project)
                if index := health.get("index"):
                    show(index["embedded"], index["total"])
                    if not index["building"]:
                        _require_ok(health)
                        return
                elif child.poll() is not None:
                    last_words = "".join(self._lines("daemon.log")[-1:])
                    raise UserError(f"the run's own daemon did not start: {last_words}")
                time.sleep(0.05)

    def stop(self) -> None:
        if self._child:
            self._child.kill()  # its state is about to be thrown away
            self._child.wait()
        with self._as_ours():
            if pid := process.lock_holder():  # one that a hook started in its place
                process.end_daemon(pid, patience=5)
            if paths.socket_dir() != paths.run_dir():
                shutil.rmtree(paths.socket_dir(), ignore_errors=True)

    def answer(self, session: str) -> Delivery:
        """What the record says that the session's prompt brought."""
        for note in self._lines("hook.log"):
            if f" {session} " in note:
                return Delivery(error=f"the hook failed: {note.partition(f' {session} ')[2]}")
        if sum("is serving" in line for line in self._lines("daemon.log")) > 1:
            return Delivery(error="the run's own daemon died and was replaced")
        events = [json.loads(line) for line in self._lines("events.jsonl") if session in line]
        if not (session and events):
            return Delivery(error="Claude Code did not run the hook; a policy may forbid hooks")
        # A way that every session gets says nothing about this prompt.
        fires = (e for e in events if e["event"] == "way_fired" and e["trigger"] != "state")
        return Delivery(tuple(event["way"] for event in fires))

    def _lines(self, name: str) -> list[str]:
        """Less the last if it is still being written."""
        path = self._state / name
        return path.read_text("utf-8", "replace").split("\n")[:-1] if path.exists() else []

    def _copy_what_the_user_chose(self) -> None:
        """Their ways, models and trust. Not their port, nor a judge, which would spend uncapped."""
        own = self._config / "agent-ways"
        own.mkdir(parents=True)
        (own / "ways").symlink_to(paths.config_home() + "/agent-ways/ways")
        left_out = {"store_text", *(USER_ONLY - _MODEL_SETTINGS)}
        settings = read_settings().model_dump_json(exclude_unset=True, exclude=left_out, indent=1)
        (own / "config.yaml").write_text(settings, "utf-8")
        self._state.mkdir(0o700)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(Path(paths.state_dir(), "trust.json"), self._state)

    @contextlib.contextmanager
    def _as_ours(self) -> Iterator[None]:
        """Which daemon is meant is told by the environment alone. No call is running meanwhile."""
        before = os.environ.copy()
        os.environ.update(self._variables, XDG_CONFIG_HOME=str(self._config))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _require_ok(health: daemon_client.Health) -> None:
    if health["status"] != "ok":
        reasons = "; ".join(f"{r['reason']}; {r['remedy']}" for r in health["reasons"])
        raise UserError(f"the run's own daemon is {health['status']}: {reasons}")
