"""All the waiting of real sessions: this checkout with every recipe on, and a release with none."""

import functools
import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks import release
from tests.benchmarks.report import TWIN
from tests.benchmarks.timing import installed, timed
from tests.released.record import Release
from tests.support.resources import CHECKOUT, DATA

SESSIONS = DATA / "own-guidance"
RECIPES = CHECKOUT / "docs/recipes"


def tool_input(call, project):
    text, path = call.get("text", ""), {"file_path": str(project / call.get("path", ""))}
    return {
        "Bash": {"command": call.get("command")},
        "Read": path,
        "Edit": path | {"old_string": "before", "new_string": text},
        "Write": path | {"content": text},
    }[call["tool"]]


class Player:
    """Runs the hooks whose matchers take an event, and keeps a transcript, as Claude Code does."""

    def __init__(self, home):
        self.home, self.waited, self._sessions = home, Counter(), {}
        self._hooks = json.loads(home.claude_settings.read_text())["hooks"]

    def play(self, repository, turn):
        if not (session := self._sessions.get(turn["session"])):
            session = self._sessions[turn["session"]] = self.home.session(self._clone(repository))
            self._send(session, "SessionStart", source="startup")
        self._send(session, "UserPromptSubmit", prompt=turn["prompt"])
        self._note(session, "user", turn["prompt"])
        for number, call in enumerate(turn["calls"]):
            self._call(session, f"{turn['session']}-{turn['turn']}-{number}", call, turn["tokens"])
        self._send(session, "Stop", last_assistant_message="Done.", stop_hook_active=False)

    def _clone(self, name):
        if not (project := self.home.path / name).exists():
            subprocess.run(["git", "init", "-q", "-b", "work", project], check=True)
        return project

    def _call(self, session, call_id, call, tokens):
        tool, arguments = call["tool"], tool_input(call, session.project)
        use = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        self._note(session, "assistant", [use], id=call_id, usage={"input_tokens": tokens or 1})
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": call_id}
        self._send(session, "PreToolUse", **fields)
        self._send(session, "PostToolUse", **fields, tool_response={"stdout": "ok", "stderr": ""})
        self._note(
            session, "user", [{"type": "tool_result", "tool_use_id": call_id, "content": "ok"}]
        )

    def _note(self, session, role, content, **more):
        row = {"type": role, "cwd": str(session.project), "message": {"content": content, **more}}
        with session.transcript.open("a") as file:
            print(json.dumps(row), file=file)

    def _send(self, session, event, **fields):
        tool, payload = fields.get("tool_name", ""), json.dumps(session.payload(event, **fields))
        variables = self.home.env | {"CLAUDE_PROJECT_DIR": str(session.project)}
        for group in self._hooks[event]:
            if re.search(group.get("matcher", ""), tool):
                shell = ["/bin/sh", "-c", group["hooks"][0]["command"]]
                self.waited[f"{event} {tool}"] += timed(shell, payload.encode(), variables) / 1000


def run(options, report):
    against = options.against or release.RELEASED
    report.heading(f"Waiting in whole sessions, with every recipe, against {against} with none")
    if not (commit := release.commit_of(against)) or not SESSIONS.is_dir():
        report.line(f"Skipped: this needs {against} in the history, and {SESSIONS}.")
        return
    turns = [
        (file.parent.name, json.loads(line))
        for file in sorted(SESSIONS.glob("*/turns.jsonl"))
        for line in file.read_text().splitlines()
    ]
    with tempfile.TemporaryDirectory() as folder:
        release.set_up(commit, folder)
        earlier = functools.partial(Release, checkout=Path(folder))
        with installed("", earlier) as then, installed("") as now:
            shutil.copytree(RECIPES, now.ways)
            players = []
            for home in (then, now):
                home.start()
                players.append(Player(home))
            # They take turns, and turns to go first, so that the machine's moods hit both alike.
            for number, (repository, turn) in enumerate(turns):
                for player in players[:: -1 if number % 2 else 1]:
                    player.play(repository, turn)
            assert then.events(event="way_fired")
            assert now.events(trigger="rule")
    before, after = (player.waited for player in players)
    for event in sorted(after):
        report.line(f"{event:<20}{before[event]:6.1f} s then, {after[event]:6.1f} s now")
    report.line(f"{'in all':<20}{before.total():6.1f} s then, {after.total():6.1f} s now")
    report.figure("Waiting in all, now/then", after.total() / before.total(), TWIN)
