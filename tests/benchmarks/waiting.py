"""All the waiting of real sessions, and the daemon's memory, beside those of a release."""

import functools
import json
import re
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks import release
from tests.benchmarks.report import RATIO, SIZE, TIME, TWIN
from tests.benchmarks.timing import BARE, installed, megabytes, p95, timed
from tests.released.record import Release
from tests.support.home import write_file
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
        self.home, self.times, self._sessions = home, defaultdict(list), {}
        self._hooks = json.loads(home.claude_settings.read_text())["hooks"]

    def play(self, repository, turn):
        if not (session := self._sessions.get(turn["session"])):
            session = self._sessions[turn["session"]] = self.home.session(self.clone(repository))
            self._send(session, "SessionStart", source="startup")
        self._send(session, "UserPromptSubmit", prompt=turn["prompt"])
        self._note(session, "user", turn["prompt"])
        for number, call in enumerate(turn["calls"]):
            self._call(session, f"{turn['session']}-{turn['turn']}-{number}", call, turn["tokens"])
        self._send(session, "Stop", last_assistant_message="Done.", stop_hook_active=False)

    def seconds(self):
        return sum(map(sum, self.times.values())) / 1000

    def clone(self, name):
        if not (project := self.home.path / name).exists():
            subprocess.run(["git", "init", "-q", "-b", "work", project], check=True)
            write_file(project / "CLAUDE.md", (SESSIONS / name / "guidance.md").read_text())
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
                self.times[event, tool].append(timed(shell, payload.encode(), variables))


def read_turns(limit):
    """A limit takes sessions from each repository in turn."""
    sessions, ranks = defaultdict(list), {}
    for file in sorted(SESSIONS.glob("*/turns.jsonl")):
        first = len(sessions)
        for turn in map(json.loads, file.read_text().splitlines()):
            ranks.setdefault(turn["session"], len(sessions) - first)
            sessions[turn["session"]].append((file.parent.name, turn))
    kept = sorted(sessions, key=ranks.get)[:limit]
    return [turn for name, turns in sessions.items() if name in kept for turn in turns]


def warm_up(player, repositories):
    """Embeds everything, then starts a daemon that finds it all in the cache, as on most days."""
    for repository in repositories:
        player.home.start(cwd=player.clone(repository))
    player.home.hookclient("stop")
    return player.home.start(cwd=player.clone(repositories[0]))["pid"]


def run(options, report):
    against = options.against or release.RELEASED
    report.heading(f"Waiting in whole sessions, against {against}")
    if not (commit := release.commit_of(against)) or not SESSIONS.is_dir():
        report.line(f"Skipped: this needs {against} in the history, and {SESSIONS}.")
        return
    turns, bare = read_turns(options.limit), []
    repositories = sorted({repository for repository, _ in turns})
    with tempfile.TemporaryDirectory() as folder:
        release.set_up(commit, folder)
        earlier = functools.partial(Release, checkout=Path(folder))
        with installed("", earlier) as then, installed("") as now, installed("") as ruled:
            for home in (now, ruled):  # the last release has no such import
                home.configure("imports: [claude-md]\n")
            shutil.copytree(RECIPES, ruled.ways)
            players = [Player(home) for home in (then, now, ruled)]
            pids = [warm_up(player, repositories) for player in players]
            # They take turns, and turns to go first, so that the machine's moods hit all alike.
            for number, (repository, turn) in enumerate(turns):
                for player in players[number % 3 :] + players[: number % 3]:
                    player.play(repository, turn)
                    bare.append(timed(BARE, b"", now.env))
                if repository == repositories[0]:
                    memory = [*map(megabytes, pids)]
            assert then.events(event="way_fired")
            assert any("CLAUDE" in fire["way"].upper() for fire in now.events(event="way_fired"))
            assert ruled.events(trigger="rule") or options.limit
    publish(report, players, statistics.median(bare), memory)


def publish(report, players, bare, memory):
    def row(name, values, unit):
        report.line(f"{name:<20}" + "".join(f"{value:10.2f}" for value in values) + f"  {unit}")

    then, now, ruled = players
    report.line(f"{'then':>30}{'now':>10}{'recipes':>10}")
    for event in sorted(now.times):
        medians = (statistics.median(each.times[event] or [0]) / bare for each in players)
        row(" ".join(event), medians, f"x bare, the median of {len(now.times[event])}")
    row("in all", (player.seconds() for player in players), f"s; bare is {bare:.1f} ms")
    row("memory", memory, "MB, after the first project")
    prompts = now.times["UserPromptSubmit", ""]
    # Not the hooks after a call, most of which start nothing and would flatter it.
    tools = [it for (event, _), times in now.times.items() if event == "PreToolUse" for it in times]
    report.figure("Waiting in all, now/then", now.seconds() / then.seconds(), TWIN)
    report.figure("The same with every recipe", ruled.seconds() / then.seconds(), TWIN)
    report.figure("Median tool hook/bare", statistics.median(tools) / bare, RATIO)
    report.figure("Median prompt hook/bare", statistics.median(prompts) / bare, RATIO)
    report.figure("Prompt p95/bare", p95(prompts) / bare, TIME)
    report.figure("Memory with one project", memory[1], SIZE)
