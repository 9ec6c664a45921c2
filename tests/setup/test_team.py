"""`install --team`, and what else the installer does in a repository."""

import json
import os
import subprocess

import pytest

from hookclient import SERIES
from tests.support.commands import ways_in
from tests.support.home import BIN, Home, write_file
from waysd.base.errors import UserError
from waysd.hosts.claude.entries import our_hooks


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def top(tmp_path):
    (tmp_path / "shop/pkg").mkdir(parents=True)
    git(tmp_path / "shop", "init")
    return tmp_path / "shop"


def git(top, *arguments):
    return subprocess.run(["git", *arguments], cwd=top, capture_output=True, check=True).stdout


def contents(top):
    return {path.name: path.read_bytes() for path in top.glob(".claude/*")}


def team(home, command, top, *options):
    return ways_in(home, command, "--team", "--project", top, *options).stdout


@pytest.mark.parametrize(
    "before",
    [
        {},
        {"settings.json": b"{}", "ways.yaml": b""},
        {"settings.json": b'{\r\n\t"hooks": {}\r\n}', "ways.yml": b"# caf\xe9\r\nbundled: false"},
        {"ways.yaml": "bundled: false\n".encode("utf-16")},
    ],
)
def test_it_is_repeatable_and_undone_byte_for_byte(home, top, before):
    (top / ".claude").mkdir()
    for name, content in before.items():
        (top / ".claude" / name).write_bytes(content)
    assert f'+requires: "{SERIES}"' in team(home, "install", top, "--dry-run")
    assert contents(top) == before
    team(home, "install", top / "pkg")
    written = contents(top)
    assert len(written) == 2
    assert not [it for it in written.values() if bytes(top.parent) in it or bytes(BIN) in it]
    assert "already" in team(home, "install", top)
    assert contents(top) == written
    team(home, "uninstall", top)
    assert contents(top) == before
    assert not home.claude_settings.exists()


def test_a_chosen_version_stays_and_a_teammate_can_undo_it(home, top, tmp_path):
    settings = write_file(top / ".claude/ways.yaml", "requires: 0.2  # why\nbundled: false\n")
    team(home, "install", top)
    assert settings.read_text().startswith("requires: 0.2  # why\n")
    team(Home(tmp_path / "other"), "uninstall", top)
    assert contents(top) == {"ways.yaml": b"requires: 0.2  # why\nbundled: false\n"}


@pytest.mark.parametrize("version", [SERIES, "9.1"])
def test_another_clone_removes_the_version_unless_it_was_changed(home, top, tmp_path, version):
    team(home, "install", top)
    settings = top / ".claude/ways.yaml"
    settings.write_text(settings.read_text().replace(f'"{SERIES}"', f'"{version}"'))
    team(Home(tmp_path / "other"), "uninstall", top)
    assert settings.exists() is (version != SERIES)


def test_a_file_that_cannot_be_edited_stops_both(home, top, tmp_path):
    settings = write_file(top / ".claude/ways.yaml", "ways: [unclosed\n")
    with pytest.raises(UserError, match="cannot be edited"):
        team(home, "install", top)
    assert [*contents(top)] == ["ways.yaml"]
    settings.unlink()
    settings.symlink_to(tmp_path / "elsewhere")
    with pytest.raises(UserError, match="leads out"):
        team(home, "install", top)
    with pytest.raises(UserError, match="your own settings"):
        team(home, "install", home.path)


def test_it_says_when_git_would_not_commit_the_files(home, top):
    write_file(top / ".gitignore", ".claude/\n")
    assert "git ignores" in team(home, "install", top)


def test_the_notice_is_only_for_those_who_lack_ways(home, top):
    team(home, "install", top)
    (group,) = json.loads(contents(top)["settings.json"])["hooks"]["SessionStart"]

    def told(**variables):
        return home.hook({}, group["hooks"][0]["command"], CLAUDE_PROJECT_DIR=str(top), **variables)

    assert "needs Ways" in json.loads(told())["systemMessage"]
    assert told(PATH=f"{BIN}:{os.defpath}") == told(WAYS_OFF="1") == ""
    for file in (home.claude_settings, top / ".claude/settings.local.json"):
        for content in ({"hooks": our_hooks()}, {"enabledPlugins": {"ways@waysd": True}}):
            write_file(file, json.dumps(content))
            assert told() == ""
        write_file(file, json.dumps({"enabledPlugins": {"ways@waysd": False}}))
        assert told()


def test_a_projects_hooks_stay_out_of_git_and_uninstall_points_to_them(home, top):
    write_file(top / ".git/info/exclude", "*.log")
    for _ in range(2):
        ways_in(home, "install", "--project", top)
    assert git(top, "status", "--porcelain") == b""
    assert (top / ".git/info/exclude").read_text() == "*.log\n**/.claude/settings.local.json\n"
    assert f"uninstall --project {top}" in home.hookclient("uninstall", "--host", "claude")
    git(top, "add", "-f", ".claude/settings.local.json")
    assert "do not commit" in ways_in(home, "install", "--project", top).stdout
    assert "still in" not in home.hookclient("uninstall", "--project", top)
