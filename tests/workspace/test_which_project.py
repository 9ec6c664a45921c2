"""Subfolders, packages, worktrees, links and other repositories, through the real daemon."""

import gc
import json
import subprocess
import weakref
from contextlib import closing

import pytest

from tests.support.direct import DirectSession, hookclient
from tests.support.home import guidance, write_file, write_way
from waysd.corpus.way_folders import project_root
from waysd.engine.settings import Settings
from waysd.lint.places import corpus_of
from waysd.record.formats import is_within
from waysd.record.labels import root_key
from waysd.workspace import switches
from waysd.workspace.library import Library

OKAPI = {"pattern": "okapi", "pattern_strict": "true"}


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def repository(path):
    path.mkdir()
    git(path, "init")
    write_file(path / ".claude/ways.yaml", "bundled: false\nimports: [cursor]\n")
    return path


def add_way(folder, name, body=None, script=None, **keys):
    path = write_way(folder / ".claude/ways", name, body, **keys)
    if script:
        write_file(path.with_name("macro.sh"), script)


def add_rule(folder, name, key, body):
    write_file(folder / f".cursor/rules/{name}.mdc", f"---\n{key}\n---\n{body}\n")


def worktree(main, path):
    git(main, "add", ".")
    git(main, "commit", "-m", "a")
    git(main, "worktree", "add", path)
    return path


@pytest.fixture
def top(tmp_path):
    return repository(tmp_path / "top")


@pytest.fixture
def at(warm, api, in_warm):
    def begin(folder):
        folder.mkdir(parents=True, exist_ok=True)
        session = DirectSession(warm, api)
        session.project = folder
        return session

    return begin


def test_the_tops_ways_and_imports_hold_in_a_subfolder(top, at, monkeypatch):
    add_way(top, "okapi", **OKAPI)
    add_rule(top, "always", "alwaysApply: true", "ALWAYS")
    session = at(top / "pkg/deep")
    assert "ALWAYS" in session.begin()
    assert "BODY OF okapi" in session.prompt("okapi")
    add_way(top / "pkg", "own", **OKAPI)
    monkeypatch.chdir(session.project)
    report = json.loads(hookclient("status", "--json"))
    assert report["project"] == {"top": str(top), "main": str(top), "packages": [f"{top}/pkg"]}
    assert {"okapi", "own"} <= set(report["corpus"]["ids"])


@pytest.mark.parametrize("start", ["", "pkg", "other"])
def test_a_packages_guidance_goes_with_its_files(top, at, start):
    add_way(top / "pkg", "glob", paths="src/*.py")
    add_way(top / "pkg", "regex", files=r"\.py$")
    add_rule(top / "pkg", "style", "globs: *.py", "ITS RULE")
    add_rule(top / "pkg", "always", "alwaysApply: true", "ITS STANDING RULE")
    add_rule(top, "style", "globs: *.py", "THE TOP'S RULE")
    elsewhere = at(top / start).edit(top / "src/a.py")
    assert "THE TOP'S RULE" in elsewhere
    assert "ITS" not in elsewhere
    assert "BODY OF" not in elsewhere
    for said in (
        at(top / start).edit(top / "pkg/src/a.py"),
        at(top / start).bash(f"echo x > {top}/pkg/src/a.py"),
    ):
        for part in ("BODY OF glob", "BODY OF regex", "ITS RULE", "STANDING", "THE TOP'S RULE"):
            assert part in said
    session = at(top / start)
    assert ["TOP'S" in session.edit(top / it) for it in ("a.py", "pkg/a.py")] == [True, False]


def test_packages_ways_with_one_id_each_keep_a_cooldown(top, at):
    for name in "ab":
        add_way(top / name, "style", f"STYLE OF {name}", paths="*.py")
    session = at(top)

    def told(names):
        return [f"STYLE OF {name}" in session.edit(top / name / "x.py") for name in names]

    assert told("abab") == [True, True, False, False]
    session.begin("compact")
    assert told("aba") == [True, True, False]


@pytest.mark.parametrize(("start", "file"), [("top", "link"), ("link", "top"), ("link", "link")])
@pytest.mark.parametrize("has_git", [True, False])
def test_paths_match_through_links(tmp_path, top, at, start, file, has_git):
    if not has_git:
        (top / ".git").rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to(top)
    add_way(top, "glob", paths="src/**")
    add_way(top, "regex", files="^src/")
    add_rule(top, "rule", "globs: src/**", "BODY OF rule")
    assert at(tmp_path / start).edit(tmp_path / file / "src/a.py").count("BODY OF") == 3


@pytest.mark.parametrize("place", ["tree", "top/.claude/worktrees/tree"])
def test_a_worktree_belongs_to_its_main_checkout(tmp_path, top, at, place):
    script = 'bash "$CLAUDE_PROJECT_DIR/tool.sh"'
    add_way(top, "macro", script=script, macro="append", **OKAPI)
    add_way(top, "both", "OLD", **OKAPI)
    write_file(top / "tool.sh", "echo RAN")
    tree = worktree(top, tmp_path / place)
    add_way(top, "uncommitted", script=script, macro="append", **OKAPI)
    add_way(tree, "both", "NEW", **OKAPI)

    def said():
        return at(tree).prompt("okapi")

    assert "RAN" not in said()
    hookclient("trust", top, "--yes")
    first = said()
    assert (first.count("RAN"), "NEW" in first, "OLD" in first) == (2, True, False)
    write_file(tree / "tool.sh", "echo RAN OTHERWISE")
    assert "RAN" not in said()
    hookclient("trust", tree, "--yes")
    assert said().count("RAN OTHERWISE") == 2
    hookclient("trust", top, "--revoke")
    assert "RAN" not in said()
    assert root_key(project_root(str(tree))) == root_key(project_root(str(top)))
    assert is_within(str(tree), str(top))


def test_a_folder_cannot_claim_to_be_a_trusted_checkouts_worktree(tmp_path, top, at):
    add_way(top, "okapi", **OKAPI)
    tree = worktree(top, tmp_path / "tree")
    write_file(tmp_path / "archive/.git", (tree / ".git").read_text())
    assert "okapi" not in at(tmp_path / "archive").prompt("okapi")


def test_a_packages_scripts_need_trust_that_has_seen_them(top, at):
    hookclient("trust", top, "--yes")
    add_way(top / "pkg", "macro", script="echo RAN", macro="append", paths="a.py")
    assert "was not run" in at(top).edit("pkg/a.py")
    assert "pkg/.claude/ways/macro/macro.sh" in hookclient("trust", top, "--yes")
    assert "RAN" in at(top).edit("pkg/a.py")


def test_a_mute_stored_for_a_subfolder_holds_there(top, at):
    add_way(top, "okapi", **OKAPI)
    with switches.editing() as silenced:
        silenced.places[f"{top}/pkg"] = switches.Silence(muted=frozenset({"okapi"}))
    assert [bool(at(top / it).prompt("okapi")) for it in ("pkg", "")] == [False, True]


@pytest.mark.parametrize("cwd", ["top", "other"])
def test_an_edit_in_another_repository_gets_its_ways(tmp_path, top, at, cwd):
    other = repository(tmp_path / "other")
    add_way(top, "ours", paths="src/**")
    add_way(top, "regex", files=r"\.py$")
    add_way(other, "theirs", paths="src/**")
    for tool, arguments in {
        "Edit": {"file_path": f"{other}/src/a.py"},
        "Bash": {"command": f"echo x > {other}/src/a.py"},
    }.items():
        session = at(tmp_path / cwd)
        payload = session.payload("PreToolUse", tool_name=tool, tool_input=arguments)
        said = guidance(session.home.hook(payload, CLAUDE_PROJECT_DIR=str(top)))
        assert (said.count("BODY OF"), "BODY OF theirs" in said) == (1, True)


@pytest.mark.parametrize("how", ["roots", "link"])
def test_a_shared_folder_is_read_once_trusted(tmp_path, top, at, how):
    write_way(tmp_path / "our ways", "okapi", **OKAPI)
    if how == "roots":
        write_file(top / ".claude/ways.yaml", "bundled: false\nroots: ../our ways")
    else:
        (top / ".claude/ways").symlink_to(tmp_path / "our ways")
    session = at(top)
    reply = session.post(session.payload("UserPromptSubmit", prompt="okapi"))
    assert (guidance(reply), "ways trust" in reply) == ("", True)
    assert "our ways" in hookclient("trust", top, "--yes")
    assert "BODY OF okapi" in at(top / "pkg").prompt("okapi")
    write_way(tmp_path / "private", "okapi", **OKAPI)
    write_file(top / ".claude/ways.yaml", "bundled: false\nroots: ../private")
    assert not at(top).prompt("okapi")


def test_a_root_inside_the_project_needs_no_trust_but_its_scripts_do(top, at):
    way = write_way(top / "docs/ways", "okapi", macro="append", **OKAPI)
    write_file(way.with_name("macro.sh"), "echo RAN")
    write_file(top / ".claude/ways.yaml", "bundled: false\nroots: [docs/ways]")
    assert "was not run" in at(top).prompt("okapi")
    hookclient("trust", top, "--yes")
    assert "RAN" in at(top).prompt("okapi")
    write_file(way.with_name("macro.sh"), "echo RAN OTHERWISE")
    assert "RAN" not in at(top).prompt("okapi")


def test_the_users_roots_are_added_and_an_idle_project_is_dropped(tmp_path, top, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    write_file(tmp_path / "agent-ways/config.yaml", "bundled: false\nroots: [../team, gone]")
    write_way(tmp_path / "team", "okapi", **OKAPI)
    with closing(Library()) as library:
        workspace = library.workspace(str(top))
        assert workspace.corpus.ways["okapi"].root.name == "team"
        assert [problem.message.endswith("not a folder") for problem in workspace.losses] == [True]
        watch = weakref.ref(workspace.scans[0].watch)
        del workspace
        library.drop_idle()
        assert len(library.warm()) == 1
        library.drop_idle(0)
        gc.collect()
        assert (library.warm(), watch()) == ([], None)


@pytest.mark.parametrize("place", ["top", "top/pkg", "tree"])
def test_a_new_link_to_secrets_needs_trust_that_has_seen_it(tmp_path, top, at, place):
    write_file(top / ".claude/ways.yaml", "bundled: false\nimports: [copilot]\n")
    worktree(top, tmp_path / "tree")
    hookclient("trust", top, "--yes")
    folder = tmp_path / place
    secrets = write_file((top if place == "tree" else folder) / ".env", "NOT FOR CLAUDE")
    (folder / ".github").mkdir()
    (folder / ".github/copilot-instructions.md").symlink_to(secrets)
    assert "NOT FOR CLAUDE" not in at(folder).begin()
    assert str(secrets) in hookclient("trust", folder, "--yes")
    assert "NOT FOR CLAUDE" in at(folder).begin()


def test_commands_weigh_each_folders_trust_as_the_hook_does(tmp_path, top, in_warm):
    hookclient("trust", top, "--yes")
    add_way(tmp_path / "outside", "linked", **OKAPI)
    add_way(top / "pkg", "own", **OKAPI)
    (top / "pkg/.claude/ways/linked").symlink_to(tmp_path / "outside/.claude/ways/linked")
    roots = [project_root(str(top)), project_root(str(top / "pkg"))]
    assert set(corpus_of(roots, Settings()).ways) == {"own"}
