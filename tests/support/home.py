"""A scratch home in which the real commands, hook and daemon run."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path
from unittest import mock

import httpx

from tests.support.resources import CACHE, MODEL_DIR
from waysd.hosts.claude.entries import hook_command
from waysd.setup import control

BIN = Path(sys.executable).parent


def eventually(condition, seconds=30):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.05)
    return result


def write_way(root, way_id, body=None, **frontmatter):
    name = way_id.rpartition("/")[2]
    path = Path(root, way_id, f"{name}.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = "".join(f"{key}: {value}\n" for key, value in frontmatter.items())
    path.write_text(f"---\n{lines}---\n{body or f'BODY OF {way_id}.'}\n", encoding="utf-8")
    return path


def write_file(path, text, *, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755 if executable else 0o644)
    return path


def hook_output(printed):
    return json.loads(printed or "{}").get("hookSpecificOutput", {})


def guidance(printed):
    return hook_output(printed).get("additionalContext", "")


class Home:
    def __init__(self, path, **variables):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.state = self.path / ".local/state/agent-ways"
        self.ways = self.path / ".config/agent-ways/ways"
        self.claude_settings = self.path / ".claude/settings.json"
        self.env = {
            "HOME": str(self.path),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "XDG_CACHE_HOME": str(CACHE),
            "WAYS_MODEL_DIR": str(MODEL_DIR),
            **{name: str(value) for name, value in variables.items()},
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with mock.patch.dict(os.environ, self.env, clear=True):
            control.stop()

    def configure(self, text):
        self.ways.parent.mkdir(parents=True, exist_ok=True)
        (self.ways.parent / "config.yaml").write_text(text)

    def run(self, program, *arguments, expect=0, cwd=None, stdin="", **variables):
        done = subprocess.run(
            [BIN / program, *map(str, arguments)],
            input=stdin,
            env=self.env | variables,
            cwd=cwd or self.path,
            capture_output=True,
            encoding="utf-8",
        )
        assert expect is None or done.returncode == expect, done.stdout + done.stderr
        return done

    def hookclient(self, *arguments, **options):
        return self.run("hookclient", *arguments, **options).stdout

    def start(self, **options):
        """Returns the health report."""
        return json.loads(self.hookclient("start", "--json", **options))

    def status(self):
        return json.loads(self.hookclient("status", "--json", expect=None))

    def daemons_started(self):
        log = (self.state / "daemon.log").read_text()
        return re.findall(r"\[(\d+)\] version .* is serving", log)

    def socket(self):
        code = "from hookclient import paths; print(paths.socket())"
        return self.run("python", "-c", code).stdout.strip()

    def client(self):
        transport = httpx.HTTPTransport(uds=self.socket(), verify=False)
        return httpx.Client(transport=transport, base_url="http://waysd", timeout=60)

    def installed_commands(self):
        """The command that `hookclient install` wrote for each event."""
        hooks = json.loads(self.claude_settings.read_text())["hooks"]
        return {
            event: group["hooks"][0]["command"]
            for event, groups in hooks.items()
            for group in groups
        }

    def hook(self, payload, command=None, deadline=20, **variables):
        """What the hook printed. The deadline is long, so that a busy machine fails no test."""
        done = subprocess.run(
            ["/bin/sh", "-c", command or hook_command(deadline)],
            input=payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
            env=self.env | variables,
            cwd=self.path,
            capture_output=True,
            timeout=60,
        )
        assert done.returncode == 0
        return done.stdout.decode()

    def events(self, **having):
        log = self.state / "events.jsonl"
        rows = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [row for row in rows if having.items() <= row.items()]

    def session(self, project=None):
        return Session(self, project or self.path / f"project-{uuid.uuid4().hex[:6]}")


class Session:
    """Sends what Claude Code would. Each call returns the guidance that came back."""

    def __init__(self, home, project):
        self.home = home
        self.id = str(uuid.uuid4())
        self.project = Path(project)
        self.project.mkdir(parents=True, exist_ok=True)
        self.ways = self.project / ".claude/ways"
        self.transcript = home.path / f"{self.id}.jsonl"

    def configure(self, text):
        self.ways.mkdir(parents=True, exist_ok=True)
        (self.project / ".claude/ways.yaml").write_text(text)

    def payload(self, event, **fields):
        return {
            "session_id": self.id,
            "transcript_path": str(self.transcript),
            "cwd": str(self.project),
            "hook_event_name": event,
            **fields,
        }

    def send(self, event, **fields):
        return guidance(self.home.hook(self.payload(event, **fields)))

    def begin(self, source="startup", **fields):
        return self.send("SessionStart", source=source, **fields)

    def prompt(self, text, **fields):
        return self.send("UserPromptSubmit", prompt=text, **fields)

    def bash(self, command, description="", **fields):
        arguments = {"command": command, "description": description}
        return self.send("PreToolUse", tool_name="Bash", tool_input=arguments, **fields)

    def call(self, tool, arguments, event="PreToolUse", **fields):
        """All of the hook's output, not only the context."""
        payload = self.payload(event, tool_name=tool, tool_input=arguments, **fields)
        return hook_output(self.home.hook(payload))

    def trust(self, *options):
        return self.home.run("ways", "trust", self.project, "--yes", *options).stdout

    def edit_payload(self, path, **fields):
        arguments = {"file_path": str(self.project / path)}
        return self.payload("PreToolUse", tool_name="Edit", tool_input=arguments, **fields)

    def edit(self, path, **fields):
        return guidance(self.home.hook(self.edit_payload(path, **fields)))

    def reach(self, tokens, model="claude-sonnet-4-5", agent=None):
        """Claude has replied, and the context now holds this many tokens."""
        path = self.transcript
        if agent:
            path = path.with_suffix("") / f"subagents/agent-{agent}.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
        message = {"model": model, "usage": {"input_tokens": 10, "output_tokens": tokens - 10}}
        with path.open("a") as file:
            print(json.dumps({"type": "assistant", "message": message}), file=file)

    def events(self, **having):
        return self.home.events(session=self.id, **having)
