"""Which events start no interpreter, through the installed commands and the shared daemon."""

import json
import shutil
import subprocess
import uuid

import pytest

from tests.support.home import eventually, guidance, write_file, write_way
from waysd.engine.globs import Globs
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

    def send(self, payload, skip=""):
        return guidance(self.session.home.hook(payload, hook_command(20, skip), **self.variables))

    def is_skipped(self, payload, skip, shell=("/bin/sh",), **variables):
        """If not, the hook must still get the payload."""
        test = hook_command(20, skip).partition(" || ")[0]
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
        def is_listed():
            self.send(self.reading("idle.c"), "read")
            return self.is_skipped(self.reading("idle.c"), "read")

        eventually(is_listed)

    def begin(self, tool, arguments):
        """Gives the payload of the call's end."""
        fields = {"tool_use_id": uuid.uuid4().hex}
        self.send(self.payload("PreToolUse", tool, arguments, **fields))
        return self.payload("PostToolUse", tool, arguments, **fields, tool_response={"stdout": "x"})

    def skips_end_of(self, tool, **arguments):
        end = self.begin(tool, arguments)
        if not (is_skipped := self.is_skipped(end, "after")):
            self.send(end)
        return is_skipped, end


@pytest.fixture
def client(session):
    return Client(session)


def test_a_read_runs_the_hook_only_where_a_way_may_match(client):
    write_way(client.session.ways, "api", paths="src/api/**/*.py")
    write_way(client.project / "pkg/.claude/ways", "inner", paths="*.c")
    (client.project / "link").symlink_to("src/api")
    client.settle()
    for shell in SHELLS:
        assert client.is_skipped(client.reading("lib/it's $(a).py"), "read", shell)
        for path in ("src/api/a.py", "pkg/a.c", "link/a.py", "lib/../../a.c", 'a"$(b)`c`.c'):
            assert not client.is_skipped(client.reading(path), "read", shell), path
    edit = client.session.edit_payload("idle.c")
    assert not client.is_skipped(edit, "read")
    assert not client.is_skipped(client.reading("idle.c"), "read", CLAUDE_CONFIG_DIR="/other")
    assert not client.is_skipped(client.reading("idle.c"), "read", CLAUDE_PROJECT_DIR="")
    assert not client.is_skipped(client.reading("idle.c"), "read", COPILOT_CLI="1")
    assert "BODY OF api" in client.send(client.reading("src/api/a.py"), "read")
    assert "BODY OF inner" in client.send(client.reading("pkg/a.c"), "read")


def test_a_way_added_or_edited_or_a_new_root_holds_for_the_next_read(client):
    ways = client.session.ways
    client.session.configure("bundled: true\n")
    write_way(ways, "second", paths="*.none")
    client.settle()
    write_way(ways, "first", paths="*.one")
    assert "BODY OF first" in client.send(client.reading("a.one"), "read")
    client.settle()
    write_way(ways, "second", paths="*.two")
    assert "BODY OF second" in client.send(client.reading("a.two"), "read")
    write_way(client.project / "more", "fourth", paths="*.four")
    client.settle()
    client.session.configure("roots: [more]\n")
    assert not client.is_skipped(client.reading("a.four"), "read")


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
    assert not client.is_skipped(end, "after")
    awaited = client.begin("Bash", {"command": "cd . && go test ./..."})
    assert not client.skips_end_of("Bash", command="ls")[0]
    assert "BODY OF races" in client.send(awaited | {"tool_response": {"stdout": "RACE"}}, "after")
    end = client.begin("Bash", {"command": "ls"})
    assert client.is_skipped(end | {"tool_response": "x" * 1_000_000}, "after")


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
    assert "BODY OF late" in client.send(end, "after")
    client.settle()
    assert not client.skips_end_of("Bash", command="ls")[0]


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("src/**/*.{ts,tsx}", "src/a.tsx"),
        ("docs", "a/docs/b.md"),
        ("app/[id]/page.js", "app/i/page.js"),
        ("a/?(b)c/!(x).py", "a/c/y.py"),
        ("{a,b}/$(c)'é/*.go", "b/$(c)'é/d.go"),
        ("**/x/**", "x/y"),
    ],
)
def test_a_sieve_keeps_what_its_glob_matches(glob, path):
    globs = Globs([glob])
    assert globs.specificity(path) is not None
    script = f"case $1 in {'|'.join(globs.sieves)}) ;; *) exit 1 ;; esac"
    assert subprocess.run(["/bin/sh", "-c", script, "sh", f"/{path}"]).returncode == 0
