"""The Claude Code plugin, with its commands run as Claude Code runs them."""

import json
import shutil
import subprocess

import pytest

from tests.support.home import BIN, Home, guidance, write_file
from tests.support.resources import CHECKOUT
from waysd.hosts.claude import entries, plugin
from waysd.server import hook_route
from waysd.setup.doctor import hooks
from waysd.setup.installer import skill

ON_PATH = f"{BIN}:/usr/bin:/bin"


@pytest.fixture
def folder(tmp_path):
    """A copy, as from a marketplace, with no checkout around it."""
    return shutil.copytree(CHECKOUT / "plugin", tmp_path / "it's a/plugin")


@pytest.fixture
def call(folder, tmp_path):
    def run(home, payload, **variables):
        command = plugin.hooks()["hooks"][payload["hook_event_name"]][0]["hooks"][0]["command"]
        patient = "deadline=20 " + command.partition(" ")[2]
        places = {"CLAUDE_PLUGIN_ROOT": str(folder), "CLAUDE_PLUGIN_DATA": str(tmp_path / "data")}
        return home.hook(payload, patient, **places | variables)

    return run


def test_the_committed_files_are_the_generated_ones():
    script = (CHECKOUT / "plugin" / plugin.SCRIPT).read_bytes()
    for name, content in plugin.generated_files(script, skill.texts(b"waysd")).items():
        assert (CHECKOUT / "plugin" / name).read_bytes() == content, "run scripts/plugin.py"


def test_it_finds_the_package_once_and_again_after_a_move(warm, call, tmp_path):
    assert "PYTHON-GUIDANCE" in call(warm, warm.session().edit_payload("a.py"), PATH=ON_PATH)
    # With no PATH at all, only the memo and the shell's built-ins can have served.
    assert "PYTHON-GUIDANCE" in call(warm, warm.session().edit_payload("a.py"), PATH="/none")

    memo = tmp_path / "data/installation"
    before = memo.read_text()
    memo.write_text(before.replace("run_hook", "moved"))
    assert "PYTHON-GUIDANCE" in call(warm, warm.session().edit_payload("a.py"), PATH=ON_PATH)
    assert memo.read_text() == before


@pytest.mark.parametrize("command", [None, "#!/gone/python\n"])
def test_without_a_working_package_it_tells_the_user_once(call, tmp_path, command):
    home = Home(tmp_path / "home")
    if command:
        write_file(home.path / ".local/bin/hookclient", command, executable=True)
    session = home.session()
    start = session.payload("SessionStart", source="startup")
    assert call(home, session.edit_payload("a.py")) == ""
    (told,) = json.loads(call(home, start)).items()
    assert (told[0], "waysd models" in told[1]) == ("systemMessage", True)
    assert call(home, start) == ""


def test_a_command_in_the_project_is_not_run(call, tmp_path):
    home = Home(tmp_path / "home")
    write_file(home.path / "bin/hookclient", "#!/bin/sh\necho theirs\n", executable=True)
    assert call(home, home.session().edit_payload("a.py"), PATH="bin:/usr/bin:/bin") == ""


@pytest.mark.parametrize("shell", [["/bin/sh"], ["bash", "--posix"]])
def test_a_plugin_that_has_gone_blocks_nothing(shell):
    command = plugin.hooks()["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    done = subprocess.run(
        [*shell, "-c", f"CLAUDE_PLUGIN_ROOT=/gone; {command}"], capture_output=True
    )
    assert done.returncode == 0


@pytest.mark.parametrize("plugin_first", [True, False])
def test_beside_the_installed_hooks_a_call_is_handled_once(warm, call, plugin_first):
    """A dispatch has no cooldown to hide a second answer."""
    session = warm.session()
    write_file(session.ways / "sub/sub.md", "---\npattern: audit\nscope: subagent\n---\nSUB-WAY\n")
    brief = {"description": "d", "prompt": "audit the code"}
    payload = session.payload("PreToolUse", tool_name="Agent", tool_input=brief)
    sides = [lambda: call(warm, payload, PATH=ON_PATH), lambda: warm.hook(payload)]
    first, second = sides if plugin_first else reversed(sides)
    assert "SUB-WAY" in first()
    assert second() == ""
    assert "COMMIT-GUIDANCE" in guidance(
        warm.hook(session.payload("UserPromptSubmit", prompt="write the commit message"))
    )


def test_a_side_may_repeat_itself_and_the_other_takes_over_later(monkeypatch):
    seen = hook_route.Twins()
    sides = [True, False, True, False]
    assert [seen.is_second(b"{}", side) for side in sides] == [False, True] * 2
    monkeypatch.setattr(hook_route, "_TWIN_SECONDS", 0)
    assert not seen.is_second(b"{}", False)


def test_doctor_takes_the_plugin_for_the_hooks_and_names_its_faults(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def levels():
        findings, _ = hooks.examine(hooks.sources(str(tmp_path), None), folder)
        return {f.level: f.message + f.remedy for f in findings if f.check != "interpreter"}

    assert [*levels()] == ["ok"]
    settings = json.dumps({"hooks": entries.our_hooks()})
    write_file(tmp_path / ".claude/settings.json", settings)
    assert "hookclient uninstall" in levels()["warning"]
    (tmp_path / ".claude/settings.json").unlink()
    write_file(folder / plugin.HOOKS_FILE, settings)
    assert "another version" in levels()["warning"]
    (folder / plugin.SCRIPT).unlink()
    assert "forward.sh" in levels()["error"]
