"""Our skills, and the commands that they and the bundled ways tell Claude to run."""

import re
import shlex
import subprocess

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from tests.support.home import BIN, Home, write_file
from waysd.base import data
from waysd.cli.app import app
from waysd.setup.installer import skill

SKILL = ".claude/skills/ways-tests/SKILL.md"


@pytest.fixture
def scratch(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def hookclient(scratch):
    def run(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)), env=scratch.env)
        assert done.exit_code == 0, done.output
        return done.stdout

    return run


def test_it_comes_and_goes_with_the_hooks(scratch, hookclient):
    file = scratch.path / SKILL
    assert f"{file} would be written" in hookclient("install", "--dry-run")
    assert not file.parent.exists()
    assert "Other tools" not in hookclient("install", "--project", scratch.path)
    assert file.read_text().startswith("---\nname: ways-tests\n")
    assert "Nothing would change" in hookclient("install", "--dry-run", "--project", scratch.path)
    assert "would be removed" in hookclient("uninstall", "--dry-run", "--project", scratch.path)
    hookclient("uninstall", "--project", scratch.path)
    assert not file.parents[1].exists()


def test_it_goes_beside_the_settings_that_claude_code_finds_by_itself(
    scratch, hookclient, tmp_path
):
    hookclient("install", "--settings", tmp_path / "profile/settings.json")
    assert "left out" in hookclient("install", "--settings", tmp_path / "other/hooks.json")
    names = ("ways-tests", "ways-rule", "ways")
    expected = {tmp_path / f"profile/skills/{name}/SKILL.md" for name in names}
    assert {*tmp_path.rglob("SKILL.md")} == expected


def test_an_older_copy_is_replaced_and_an_edited_one_never(scratch, hookclient, monkeypatch):
    file = scratch.path / SKILL
    with monkeypatch.context() as patch:
        older = write_file(scratch.path / "old.md", "An older text.")
        patch.setitem(skill._TEMPLATES, "ways-tests", older)
        hookclient("install")
    hookclient("install")
    assert "An older text" not in file.read_text()

    edited = file.read_text().replace("three rounds", "five rounds")
    file.write_text(edited)
    for command in ("install", "uninstall"):
        assert "left alone" in hookclient(command)
        assert file.read_text() == edited


def test_the_skill_of_agent_ways_is_left_alone(scratch, hookclient):
    theirs = write_file(scratch.path / SKILL, "---\nname: ways-tests\n---\nTheirs.\n")
    for command in ("install", "uninstall"):
        hookclient(command)
        assert [*theirs.parent.iterdir()] == [theirs]
        assert theirs.read_text().endswith("Theirs.\n")


def test_its_commands_run_with_an_empty_path(scratch, hookclient, sample_ways):
    hookclient("install")
    line = re.search(r"^.* author lint WAY$", (scratch.path / SKILL).read_text(), re.MULTILINE)[0]
    command = ["/bin/sh", "-c", line.replace("WAY", str(sample_ways))]
    done = subprocess.run(command, env=scratch.env | {"PATH": ""}, capture_output=True, text=True)
    assert "3 files" in done.stdout


def test_every_command_and_option_that_claude_is_told_of_exists(scratch, hookclient):
    hookclient("install")
    text = "".join(file.read_text() for file in scratch.path.glob(".claude/skills/*/SKILL.md"))
    text = text.replace(shlex.quote(str(BIN / "waysd")), "waysd")
    text += "".join(path.read_text() for path in data.BUNDLED_WAYS.glob("meta/knowledge/**/*.md"))
    told = re.findall(r"(?:^|`)(?:waysd|hookclient) ([^`\n]+)", text, re.MULTILINE)
    assert len(told) > 25
    for rest in told:
        command, words = get_command(app), rest.split()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, rest
