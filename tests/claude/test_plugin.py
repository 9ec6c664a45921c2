"""The plugin, in the real Claude Code."""

import json
import os
import shutil
import subprocess

import pytest

from tests.claude import rig
from tests.claude.turns import call, said
from tests.support.home import BIN, write_way
from tests.support.resources import CHECKOUT
from tests.support.sample_ways import sample_home

ASK, COMMITS = "write the commit message for this", "COMMIT-GUIDANCE"
CLAUDE = os.environ["WAYS_TEST_CLAUDE"]


@pytest.fixture
def home(tmp_path_factory):
    with sample_home(tmp_path_factory.mktemp("home")) as scratch:
        yield scratch


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CHECKOUT / "plugin", tmp_path / "my plugin")


def link_command(home):
    (home.path / ".local/bin").mkdir(parents=True)
    (home.path / ".local/bin/hookclient").symlink_to(BIN / "hookclient")


def claude_plugin(home, *arguments):
    with rig.hosted(CLAUDE, home.path, lambda body: {}) as hosted:
        command = [CLAUDE, "plugin", *arguments]
        done = subprocess.run(command, env=hosted.env, cwd=home.path, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def converse(home, prompts, script, *arguments):
    """The requests, and what each hook printed."""
    project = home.path / "project"
    project.mkdir(exist_ok=True)
    result = rig.run(
        CLAUDE,
        {},
        project,
        prompts,
        script,
        args=["--model", "claude-sonnet-4-5", "--include-hook-events", *map(str, arguments)],
        env={name: home.env[name] for name in ("XDG_CACHE_HOME", "WAYS_MODEL_DIR")},
        home=home.path,
    )
    assert (result.returncode, result.unused_turns) == (0, []), result.stderr
    hooks = [line for line in result.output if line.get("subtype") == "hook_response"]
    assert {(hook["exit_code"], hook["stderr"]) for hook in hooks} == {(0, "")}
    bodies = (request["body"] for request in result.requests)
    requests = [json.dumps(body["messages"]) for body in bodies if body.get("tools")]
    return requests, [hook["stdout"] for hook in hooks]


def doctor(home, *arguments, expect=0):
    findings = json.loads(home.hookclient("doctor", "--json", *arguments, expect=expect))
    return {(f["check"], f["level"]): f["message"] for f in findings["findings"]}


@pytest.mark.parametrize("path", [CHECKOUT / "plugin", CHECKOUT], ids=["plugin", "marketplace"])
def test_it_passes_strict_validation(home, path):
    claude_plugin(home, "validate", "--strict", path)


def test_its_hooks_and_its_skill_work_through_plugin_dir(home, folder):
    link_command(home)
    home.start()
    script = [call("Write", file_path="{{PROJECT}}/a.py", content="x = 1\n"), said(), said()]
    prompts = [ASK, "/ways:ways-tests all"]
    requests, _ = converse(home, prompts, script, "--plugin-dir", folder, "--allowedTools", "Write")
    assert requests[0].count(COMMITS) == 1
    assert requests[1].count("PYTHON-GUIDANCE") == 1
    assert "waysd author lint" in requests[2]
    assert len([*home.path.glob(".claude/plugins/data/*/installation")]) == 1
    assert ("frame", "ok") in doctor(home, "--plugin-dir", folder)


def test_beside_the_installed_hooks_each_call_is_handled_once(home, folder):
    link_command(home)
    write_way(home.ways, "sub", "SUB-WAY", pattern="audit", scope="subagent")
    home.hookclient("install")
    home.start()
    brief = {"description": "d", "prompt": "audit the code", "run_in_background": False}
    script = [call("Agent", **brief), said() | {"lane": "audit the code"}, said()]
    requests, printed = converse(home, [ASK], script, "--plugin-dir", folder)
    assert requests[-1].count(COMMITS) == 1
    assert sum("SUB-WAY" in reply for reply in printed) == 1
    assert home.hookclient("replay").count(ASK) == 1


def test_without_the_package_the_session_goes_on_and_the_user_is_told_once(home, folder):
    told = []
    for _ in range(2):
        script = [call("Bash", command="echo it-$((1+1))"), said()]
        requests, printed = converse(
            home, [ASK], script, "--plugin-dir", folder, "--allowedTools", "Bash"
        )
        assert "it-2" in requests[1]
        assert "hookclient" not in requests[1]
        told.append(sum("waysd models" in reply for reply in printed))
    assert told == [1, 0]
    assert (
        "no working `hookclient`"
        in doctor(home, "--plugin-dir", folder, expect=1)["frame", "error"]
    )


def test_it_installs_from_the_marketplace_file_and_doctor_finds_it(home, tmp_path):
    for name in (".claude-plugin", "plugin"):
        shutil.copytree(CHECKOUT / name, tmp_path / "clone" / name)
    claude_plugin(home, "marketplace", "add", tmp_path / "clone")
    claude_plugin(home, "install", "ways@waysd")
    link_command(home)
    home.start()
    assert converse(home, [ASK], [said()])[0][0].count(COMMITS) == 1
    assert {("plugin", "ok"), ("frame", "ok")} <= doctor(home).keys()
    claude_plugin(home, "disable", "ways@waysd")
    assert ("hooks", "error") in doctor(home, expect=1)
