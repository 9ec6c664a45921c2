"""Which ends of calls start no hook, through the installed commands and the shared daemon."""

import json
import shutil
import subprocess
import uuid

import pytest

from tests.support.home import eventually, guidance, write_file, write_way
from waysd.hosts.claude.entries import hook_command

SHELLS = [["/bin/sh"], *([[bash, "--posix"]] if (bash := shutil.which("bash")) else [])]


class Client:
    def __init__(self, session):
        self.session, self.project = session, session.project
        self.variables = {"CLAUDE_PROJECT_DIR": str(session.project)}
        (self.project / ".git").mkdir()
        session.ways.mkdir(parents=True)

    def payload(self, event, tool, arguments, **fields):
        return self.session.payload(event, tool_name=tool, tool_input=arguments, **fields)

    def reading(self, path):
        return self.payload("PreToolUse", "Read", {"file_path": f"{self.project}/{path}"})

    def send(self, payload):
        command = hook_command(20, skip=payload["hook_event_name"] == "PostToolUse")
        return guidance(self.session.home.hook(payload, command, **self.variables))

    def is_skipped(self, payload, shell=("/bin/sh",), **variables):
        """If not, the hook must still get the payload."""
        test = hook_command(20, skip=True).partition(" || ")[0]
        done = subprocess.run(
            [*shell, "-c", f"{test} || cat"],
            input=json.dumps(payload).encode(),
            env=self.session.home.env | self.variables | variables,
            capture_output=True,
        )
        assert not done.stderr
        assert not done.stdout or json.loads(done.stdout) == payload
        return not done.stdout

    def settle(self):
        eventually(lambda: self.skips_end_of("WebSearch", query="idle")[0])

    def begin(self, tool, arguments):
        """Gives the payload of the call's end."""
        fields = {"tool_use_id": uuid.uuid4().hex}
        self.send(self.payload("PreToolUse", tool, arguments, **fields))
        return self.payload("PostToolUse", tool, arguments, **fields, tool_response={"stdout": "x"})

    def skips_end_of(self, tool, **arguments):
        end = self.begin(tool, arguments)
        if not (is_skipped := self.is_skipped(end)):
            self.send(end)
        return is_skipped, end


@pytest.fixture
def client(session):
    return Client(session)


def test_a_read_brings_the_ways_of_its_path(client):
    write_way(client.session.ways, "api", paths="src/api/**/*.py")
    write_way(client.project / "pkg/.claude/ways", "inner", paths="*.c")
    assert "BODY OF api" in client.send(client.reading("src/api/a.py"))
    assert "BODY OF inner" in client.send(client.reading("pkg/a.c"))


def test_the_leave_is_only_for_the_session_that_it_was_given_to(client):
    client.settle()
    end = client.begin("Bash", {"command": "ls"})
    for other in {"CLAUDE_CONFIG_DIR": "/other"}, {"CLAUDE_PROJECT_DIR": ""}, {"COPILOT_CLI": "1"}:
        assert not client.is_skipped(end, **other)
    for shell in SHELLS:
        assert client.is_skipped(client.begin("Bash", {"command": "ls"}), shell)


def test_a_changed_setting_ends_the_leave(client):
    client.session.configure("bundled: true\n")
    client.settle()
    end = client.begin("Bash", {"command": "ls"})
    client.session.configure("roots: [more]\n")
    assert not client.is_skipped(end)


def test_rules_interrupts_and_file_regexes_are_silent_on_a_read(client):
    ways = client.session.ways
    write_way(ways, "rule", paths="*.c", adds="x")
    write_way(ways, "stopper", paths="*.c", interrupt="true")
    write_way(ways, "regex", files=r"\.c$")
    write_way(ways, "plain", paths="*.c")
    said = client.send(client.reading("a.c"))
    assert (said.count("BODY OF"), "BODY OF plain" in said) == (1, True)


def test_the_end_of_a_call_is_skipped_once_and_not_while_another_is_awaited(client):
    write_way(client.session.ways, "races", commands="^go test", output="RACE")
    client.settle()
    is_skipped, end = client.skips_end_of("Bash", command="ls")
    assert is_skipped
    assert not client.is_skipped(end)
    awaited = client.begin("Bash", {"command": "cd . && go test ./..."})
    assert not client.skips_end_of("Bash", command="ls")[0]
    assert "BODY OF races" in client.send(awaited | {"tool_response": {"stdout": "RACE"}})
    end = client.begin("Bash", {"command": "ls"})
    assert client.is_skipped(end | {"tool_response": "x" * 1_000_000})


def test_the_end_of_an_edit_is_heard_until_the_transcript_holds_results(client):
    write_way(client.session.ways, "tested", paths="*.c", run="^make test", before="stop")
    client.settle()
    edit = {"file_path": f"{client.project}/a.c", "content": "x"}
    client.session.reach(1000)
    assert not client.skips_end_of("Write", **edit)[0]
    is_skipped, end = client.skips_end_of("Write", **edit)
    assert not is_skipped
    result = {"type": "tool_result", "tool_use_id": end["tool_use_id"], "content": "ok"}
    row = {"type": "user", "message": {"content": [result]}}
    write_file(client.session.transcript, json.dumps(row) + "\n")
    assert client.skips_end_of("Write", **edit)[0]
    assert not client.skips_end_of("Bash", command="make test | tail")[0]
    assert not client.skips_end_of("Write", file_path=f"{client.session.ways}/a/a.md")[0]


def test_a_way_added_during_a_call_hears_its_end(client):
    client.settle()
    end = client.begin("Bash", {"command": "ls"})
    write_way(client.session.ways, "late", tool_name="^Bash$", tool_event="PostToolUse")
    assert "BODY OF late" in client.send(end)
    client.settle()
    assert not client.skips_end_of("Bash", command="ls")[0]
