"""Timing the installed hook as Claude Code runs it."""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from tests.support.home import Home

BARE = [sys.executable, "-I", "-S", "-c", "pass"]
PATHS = ["src/app.py", "README.md", "web/index.css", "data/input.csv"]
COMMANDS = ["ls -la", "cd api && git commit -m x", "pytest -q 2>&1 | tail", "grep -rn TODO src"]
HOOKS = ("file hook", "Bash hook", "prompt hook")
_CALLS_PER_SESSION = 20


def timed(arguments, stdin, environment):
    started = time.perf_counter()
    subprocess.run(arguments, input=stdin, env=environment, stdout=subprocess.PIPE, check=True)
    return 1000 * (time.perf_counter() - started)


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


@contextlib.contextmanager
def installed(ways, make_home=Home, **variables):
    """A scratch home with the hooks in it, whose hooks must all be answered."""
    with tempfile.TemporaryDirectory() as at, make_home(at, WAYS_ROOTS=ways, **variables) as home:
        home.hookclient("install")
        yield home
        # A hook that fails is quick too.
        assert not (home.state / "hook.log").exists(), (home.state / "hook.log").read_text()


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 1e6


class Caller:
    """Plays short sessions whose context grows, and times each call."""

    def __init__(self, home, transcript=None):
        self.home, self._transcript = home, transcript
        self._commands = home.installed_commands()
        self._session = None

    def payloads(self, turn, prompt):
        if self._session is None or turn % _CALLS_PER_SESSION == 0:
            self._session = self.home.session(self.home.path / "project")
            self._session.transcript = self._transcript or self._session.transcript
        session = self._session
        session.reach(20_000 + 2_000 * (turn % _CALLS_PER_SESSION))
        bash = {"tool_name": "Bash", "tool_input": {"command": COMMANDS[turn % len(COMMANDS)]}}
        return {
            "file hook": session.edit_payload(PATHS[turn % len(PATHS)]),
            "Bash hook": session.payload("PreToolUse", **bash),
            "prompt hook": session.payload("UserPromptSubmit", prompt=prompt),
        }

    def milliseconds(self, payload):
        # Through the shell, as Claude Code runs it. The bare interpreter is spared that.
        shell = ["/bin/sh", "-c", self._commands[payload["hook_event_name"]]]
        return timed(shell, json.dumps(payload).encode(), self.home.env)
