"""Sessions that call the hook as fast as it answers, and a measure of how busy the machine is."""

import json
import os
import random
import re
import shlex
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

from hookclient import wire
from tests.stress import rules

SESSIONS = int(os.environ.get("WAYS_TEST_SESSIONS") or 32)
_FIRST_POSITION, _TOKENS_A_FRAME = 50_000, 100
_SHARE_BY_COMMAND = 0.15


@dataclass(frozen=True)
class Call:
    session: str
    position: int  # tokens of context; no two calls of a session have the same
    deadline: float
    started: float
    ended: float
    by_command: bool
    printed: bytes
    complaint: bytes  # on stderr, or as an exit code


class Traffic:
    def __init__(self, home):
        self.home = home
        self.installed = home.installed_commands()
        self.upgraded = {}  # the hooks of a newer release, which every second session then uses
        self.calls = []
        self.bare_starts = []  # when each began and ended
        self.near_a_fault = threading.Event()
        self.finished = threading.Event()

    def play(self, number):
        chance = random.Random(number)
        session = self.home.session(self.home.path / f"project-{number % 8}")
        position = _FIRST_POSITION
        while not self.finished.is_set():
            session.reach(position := position + _TOKENS_A_FRAME)
            payload = rules.some_payload(session, chance)
            commands = (number % 2 and self.upgraded) or self.installed
            command = commands[payload["hook_event_name"]]
            deadline = float(re.search(r"--deadline (\S+)", command)[1])
            by_command = chance.random() < _SHARE_BY_COMMAND or self.near_a_fault.is_set()
            stdin, started = json.dumps(payload).encode(), time.monotonic()
            output = self._run(command, stdin) if by_command else (_post(stdin, deadline), b"")
            times = deadline, started, time.monotonic()
            self.calls.append(Call(session.id, position, *times, by_command, *output))
            if self.near_a_fault.is_set():  # as a model would, and a new daemon needs the cores
                self.finished.wait(chance.random())

    def time_bare_starts(self):
        command = f"{shlex.quote(sys.executable)} -I -S -c pass || true"
        while not self.finished.wait(0.1):
            started = time.monotonic()
            self._run(command, b"")
            self.bare_starts.append((started, time.monotonic()))

    def _run(self, command, stdin):
        done = subprocess.run(
            command, shell=True, input=stdin, env=self.home.env, capture_output=True
        )
        return done.stdout, done.stderr + (b"a failing exit code" if done.returncode else b"")


def _post(payload, deadline):
    """What the hook does while the daemon is well, less the start of an interpreter."""
    headers = {"X-Deadline": str(time.time() + deadline), "X-Environment-Bytes": "0"}
    try:
        return wire.exchange(wire.connect(deadline), "POST /v1/hook", headers, payload)[1]
    except OSError:
        return b""
