"""Installing is repeatable and reversible, and harms nothing of the user's."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.home import BIN, guidance
from tests.support.releases import other_release
from waysd.hosts.claude.entries import our_hooks

HANDLERS = sum(map(len, our_hooks().values()))


def handler(command):
    return {"type": "command", "command": command}


FOREIGN = {
    "model": "café",
    "hooks": {
        "UserPromptSubmit": [{"hooks": [handler("their-logger")]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [handler("their-guard --always")]}],
        "Notification": [],
    },
}
UPSTREAM = handler("${HOME}/.claude/hooks/ways/check-prompt.sh")
WITH_UPSTREAM = {"hooks": {"UserPromptSubmit": [{"hooks": [UPSTREAM, handler("their-logger")]}]}}


def write_settings(home, content):
    home.claude_settings.parent.mkdir(exist_ok=True)
    home.claude_settings.write_text(json.dumps(content, indent=4))
    return home.claude_settings.read_bytes()


def edit_settings(home, **changes):
    write_settings(home, json.loads(home.claude_settings.read_text()) | changes)


def test_install_twice_and_uninstall_through_a_symlink(home):
    original = write_settings(home, FOREIGN)
    real = home.claude_settings.rename(home.path / "dotfile.json")
    real.chmod(0o640)
    home.claude_settings.symlink_to(real)

    home.hookclient("install")
    once = real.read_text()
    assert "already" in home.hookclient("install")
    assert real.read_text() == once
    assert once.count("run_hook.py") == HANDLERS
    assert once.startswith('{\n    "model"')
    assert json.loads(once)["hooks"]["PreToolUse"][0] == FOREIGN["hooks"]["PreToolUse"][0]
    assert [path.read_bytes() for path in home.state.rglob("*.backup.json")] == [original]

    home.start()
    home.hookclient("uninstall")
    assert home.claude_settings.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (original, 0o640)
    assert home.status()["status"] == "stopped"


def test_uninstall_keeps_what_the_user_changed_since(home):
    write_settings(home, FOREIGN)
    home.hookclient("install")
    edit_settings(home, theme="dark")
    home.hookclient("install")
    home.hookclient("uninstall")
    assert json.loads(home.claude_settings.read_text()) == FOREIGN | {"theme": "dark"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"hooks": {},\n}', "line "),
        (b"// mine\n{}", "line 1"),
        (b"[]", "not a JSON object"),
        (b'{"hooks": {"Stop": {}}}', "hooks.Stop"),
        (b'{"env": {}, "env": {"A": "1"}}', "appears twice"),
    ],
)
def test_settings_that_cannot_be_read_stay_byte_identical(home, content, cause):
    write_settings(home, {})
    home.claude_settings.write_bytes(content)
    for command in ("install", "uninstall"):
        message = home.run("hookclient", command, expect=1).stderr
        assert str(home.claude_settings) in message
        assert cause in message
        assert home.claude_settings.read_bytes() == content


def test_a_dry_run_writes_nothing(home):
    write_settings(home, FOREIGN)
    before = {path: path.stat().st_mtime_ns for path in home.path.rglob("*")}
    assert "+" in home.hookclient("install", "--dry-run", "--link")
    assert "Nothing would change" in home.hookclient("uninstall", "--dry-run")
    assert {path: path.stat().st_mtime_ns for path in home.path.rglob("*")} == before


def test_project_and_settings_targets(home, tmp_path):
    for option, value, file in (
        ("--project", tmp_path, tmp_path / ".claude/settings.local.json"),
        ("--settings", tmp_path / "own.json", tmp_path / "own.json"),
    ):
        home.hookclient("install", option, value)
        assert "run_hook.py" in file.read_text()
        home.hookclient("uninstall", option, value)
        assert not file.exists()
    home.run("hookclient", "install", "--project", tmp_path, "--settings", "x", expect=2)
    assert not home.claude_settings.exists()


@pytest.mark.parametrize("edited", [False, True])
def test_a_takeover_of_upstreams_hooks_is_offered_and_reversed(home, edited):
    write_settings(home, WITH_UPSTREAM)
    assert "--takeover" in home.hookclient("install")
    assert "check-prompt.sh" in home.claude_settings.read_text()

    home.hookclient("install", "--takeover")
    assert "check-prompt.sh" not in home.claude_settings.read_text()
    assert "their-logger" in home.claude_settings.read_text()
    if edited:
        edit_settings(home, theme="dark")
    home.hookclient("install")
    home.hookclient("uninstall")
    hooks = json.loads(home.claude_settings.read_text())["hooks"]
    commands = [h["command"] for groups in hooks.values() for g in groups for h in g["hooks"]]
    assert sorted(commands) == [UPSTREAM["command"], "their-logger"]


def test_upstreams_binary_is_left_alone(home):
    folder = home.path / ".local/bin"
    folder.mkdir(parents=True)
    (folder / "ways").write_text("theirs")
    assert "left alone" in home.hookclient("install", "--link")
    assert (folder / "waysd").readlink() == BIN / "waysd"
    home.hookclient("uninstall")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"ways": "theirs"}


def test_a_path_with_spaces_works_and_the_project_stays_clean(home, tmp_path):
    place = tmp_path / "my tools" / "it's here"
    other_release(place, "0.1.0")
    home.hookclient("install")  # an earlier checkout's hooks are replaced, not doubled
    home.run(place / "bin/python", "-m", "hookclient", "install")
    assert home.claude_settings.read_text().count("my tools") == 4 * HANDLERS + 2  # skip.sh
    assert home.claude_settings.read_text().count("run_hook.py") == HANDLERS

    session = home.session()
    git = [shutil.which("git"), "-C", session.project]
    subprocess.run([*git, "init", "-q"], check=True, env=home.env)
    (session.project / "src").mkdir()
    command = home.installed_commands()["PreToolUse"].replace("--deadline 1", "--deadline 20")
    printed = home.hook(
        session.edit_payload("src/a.py"), f"cd {session.project}/src && {command}", PATH=os.devnull
    )
    assert "PYTHON-GUIDANCE" in guidance(printed)
    session.prompt("write the commit message")
    assert subprocess.check_output([*git, "status", "--porcelain", "--ignored"]) == b""
