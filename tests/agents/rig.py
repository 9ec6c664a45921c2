"""Run the real Codex, Gemini CLI or Copilot CLI against a scripted model. Linux only.

The agent has loopback for a network, a scratch home, a dummy key and none of our variables.
Its tools really run, and the file system is not isolated.
"""

import itertools
import json
import os
import shutil
import subprocess
import threading
from dataclasses import dataclass

from tests.agents.steps import Say
from tests.support.offline import MockHandler, MockServer, kill_group, require_isolation

START = "start"
SUMMARY = "SUMMARY-OF-THE-WORK"
_SECONDS = 180
_OPENING = 6_000  # in tokens
_GROWTH = 3  # no two requests of a real session are of one size


@dataclass(frozen=True)
class Request:
    whole: str
    added: str  # what follows the model's last message


class _Model(MockServer):
    def __init__(self, client, project, script):
        super().__init__(_Handler)
        self.client, self.project = client, project
        self.waiting = list(script.items())
        self.requests = []  # each with the name of the step before it
        self.failure = None
        self._latest, self._tokens = START, _OPENING
        self._numbers, self._lock = itertools.count(1), threading.Lock()

    def answer(self, body, route):
        with self._lock:
            if self.client.is_a_turn(body):
                step = self._next(body)
                tokens = self._tokens
            else:
                step, tokens = Say(SUMMARY), 1_000
            return self.client.reply(step, next(self._numbers), tokens, self.project, route)

    def _next(self, body):
        messages = reversed(self.client.messages(body))
        added = itertools.takewhile(lambda each: not self.client.is_the_models(each), messages)
        self.requests.append((self._latest, Request(json.dumps(body), json.dumps([*added][::-1]))))
        self._latest, step = self.waiting.pop(0) if self.waiting else ("unscripted", Say())
        grown = self._tokens + _GROWTH
        self._tokens = round(step.filled * self.client.window) if step.filled else grown
        try:
            if step.first:
                step.first()
        except Exception as error:  # raised here, it would only make the agent ask again
            self.failure = error
        return step


class _Handler(MockHandler):
    def do_POST(self):
        body = self.read_json()
        if self.route.endswith(self.server.client.routes):
            kind, text = self.server.answer(body, self.route)
            self.send(200, text, kind)
        else:
            self.send(404, "{}")


def run(client, home, project, prompt, script):
    """Play the named steps of `script` to their end, in one session.

    Returns, under each step's name, the request that followed it, and under START the first one.
    """
    require_isolation()
    scratch = home.path / "tmp"
    scratch.mkdir(exist_ok=True)
    path = os.pathsep.join([os.path.dirname(shutil.which("node")), home.env["PATH"]])
    log = scratch / f"{project.name}.log"
    with _Model(client, project, script) as model, log.open("w") as output:
        arguments, variables = client.launch(model.url, project, prompt)
        with subprocess.Popen(
            [os.environ[f"WAYS_TEST_{client.name.upper()}"], *arguments],
            cwd=project,
            env=home.env | variables | {"PATH": path, "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as agent:
            try:
                agent.wait(_SECONDS)
            finally:
                kill_group(agent)
    if model.failure:
        raise model.failure
    assert agent.returncode == 0, log.read_text()
    assert [name for name, _ in model.requests] == [START, *script][:-1], log.read_text()
    return dict(model.requests)
