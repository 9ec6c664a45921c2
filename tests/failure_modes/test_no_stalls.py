"""Nothing holds the hook past its deadline.

No test here reads a clock. Each obstacle lasts for ever, so returning at all is the proof.
"""

import os
import shutil
import subprocess

import psutil
import pytest

from tests.support.fake_daemon import fake_daemon, reply
from tests.support.home import write_way
from tests.support.resources import CHECKOUT
from waysd.hosts.claude.entries import hook_command


def hook_log(home):
    return (home.state / "hook.log").read_text()


def forbid_rescue(home):
    """Takes the turn to rescue, so that no real daemon replaces the fake one."""
    (home.state / "run").mkdir(mode=0o700, parents=True)
    (home.state / "run/rescue").touch()


def test_a_daemon_that_never_replies(home):
    forbid_rescue(home)
    session = home.session()
    with fake_daemon(home, lambda connection, stopping: stopping.wait()) as requests:
        assert home.hook(session.edit_payload("a.py"), deadline=1) == ""
    assert len(requests) == 1
    assert f"{session.id} PreToolUse no answer before the deadline" in hook_log(home)


def test_a_daemon_that_drips_bytes(home):
    def drip(connection, stopping):
        connection.sendall(reply(b"{" + b" " * 1_000_000 + b"}")[:200])
        while not stopping.wait(0.05):
            connection.sendall(b" ")

    forbid_rescue(home)
    with fake_daemon(home, drip):
        assert home.hook(home.session().edit_payload("a.py"), deadline=1) == ""
    assert "no answer before the deadline" in hook_log(home)


def test_half_a_reply_is_not_printed(home):
    with fake_daemon(home, lambda connection, _: connection.sendall(reply(b'{"a": {}}')[:-1])):
        assert home.session().edit("a.py") == ""
    assert "closed the connection" in hook_log(home)


def test_stdin_that_never_closes(home):
    with subprocess.Popen(hook_command(1), shell=True, stdin=subprocess.PIPE, env=home.env) as hook:
        assert hook.wait(timeout=30) == 0
    assert "stdin never closed" in hook_log(home)


def test_a_cold_start_inherits_nothing_from_the_hook(home):
    read_end, write_end = os.pipe()
    # `run` returns only at the end of both stdout and stderr.
    subprocess.run(
        hook_command(20),
        shell=True,
        input=b'{"hook_event_name": "SessionStart", "session_id": "s"}',
        env=home.env | {"ANTHROPIC_API_KEY": "dummy", "CLAUDE_PROJECT_DIR": "/somewhere"},
        capture_output=True,
        pass_fds=[write_end],
        timeout=60,
    )
    os.close(write_end)
    os.set_blocking(read_end, False)
    assert os.read(read_end, 1) == b""
    os.close(read_end)
    daemon = psutil.Process(home.status()["pid"])
    assert daemon.cwd() == "/"
    assert not {"ANTHROPIC_API_KEY", "CLAUDE_PROJECT_DIR"} & daemon.environ().keys()


def test_a_regex_that_would_backtrack(api, session):
    write_way(session.ways, "bomb", pattern="(a+)+$", commands="(a+)+$")
    write_way(session.ways, "other", pattern="aaa!")
    for prompt in ("a" * 50 + "!", "a" * 1_000_000 + "!"):
        session.begin("clear")
        found = session.prompt(prompt)
        assert "BODY OF other" in found
        assert "BODY OF bomb" not in found
    assert api.get("/health").status_code == 200


def test_a_transcript_of_200_megabytes(session):
    with session.transcript.open("wb") as file:
        file.truncate(200 * 1024 * 1024)  # one endless line, and sparse
        file.seek(0, os.SEEK_END)
        file.write(b"\n")
    assert "PYTHON-GUIDANCE" in session.edit("a.py")
    session.reach(123_456)
    assert "COMMIT-GUIDANCE" in session.prompt("write the commit message")
    assert session.events(way="delivery/commits")[0]["token_position"] == "123456"
    session.transcript.unlink()


def test_named_pipes_in_place_of_files(session):
    os.mkfifo(session.transcript)
    (session.ways / "pipe").mkdir(parents=True)
    os.mkfifo(session.ways / "pipe/pipe.md")
    os.mkfifo(session.project / ".claude/ways.yaml")
    assert "PYTHON-GUIDANCE" in session.edit("a.py")


def test_a_deadline_that_lands_in_a_finalizer_is_not_lost(home):
    code = (
        "import time\nfrom hookclient import hook\n"
        "class Slow:\n    def __del__(self): time.sleep(20)\n"
        "def read():\n    Slow()\n    time.sleep(20)\n"
        "hook._read_payload = read\nhook.run_and_exit(['--deadline', '0.3'])"
    )
    assert home.run("python", "-c", code).stderr == ""
    assert "stdin never closed" in (home.state / "hook.log").read_text()


@pytest.mark.parametrize("name", ["hook.log", "daemon.log", "run/starting", "run/daemon.lock"])
def test_a_named_pipe_in_the_place_of_a_file(home, name):
    (home.state / "run").mkdir(mode=0o700, parents=True)
    os.mkfifo(home.state / name)
    os.utime(home.state / name, (0, 0))
    with subprocess.Popen(hook_command(1), shell=True, stdin=subprocess.PIPE, env=home.env) as hook:
        assert hook.wait(timeout=30) == 0
    printed = home.session().edit("a.py")
    if name.endswith(".log"):
        assert "PYTHON-GUIDANCE" in printed
    else:
        assert "PreToolUse" in hook_log(home)
        assert home.status()["status"] == "stopped"


def test_a_named_pipe_in_the_place_of_the_rescue_record(home):
    (home.state / "run").mkdir(mode=0o700, parents=True)
    os.mkfifo(home.state / "run/rescue")
    os.utime(home.state / "run/rescue", (0, 0))
    with fake_daemon(home, lambda connection, stopping: stopping.wait()):
        assert home.hook(home.session().edit_payload("a.py"), deadline=1) == ""


def test_stdout_that_nobody_reads(home):
    long_reply = reply(b"{" + b" " * 2_000_000 + b"}")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        fake_daemon(home, lambda connection, _: connection.sendall(long_reply)),
        subprocess.Popen(hook_command(2), shell=True, env=home.env, **pipes) as hook,
    ):
        hook.stdin.write(b"{}")
        hook.stdin.close()
        assert hook.wait(timeout=30) == 0
        assert hook.stdout.read(1) == b"{"


def test_the_plugin_without_its_package_and_stdin_that_never_closes(home, tmp_path):
    script = shutil.copy(CHECKOUT / "plugin/hooks/forward.sh", tmp_path)
    with subprocess.Popen(["/bin/sh", script], stdin=subprocess.PIPE, env=home.env) as hook:
        assert hook.wait(timeout=30) == 0
