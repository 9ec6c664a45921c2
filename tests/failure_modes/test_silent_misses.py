"""Path ways reach new files, Bash edits and worktrees, and a broken file is named."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import ways_in
from tests.support.home import write_way

PAYLOADS = Path(__file__).parents[1] / "payloads"


@pytest.fixture
def fires(warm, session):
    """Sends a captured payload, moved to this project."""
    write_way(session.ways, "source", paths="src/**/*.py")

    def fires(name, cwd, command="echo hi", top=session.project):
        text = (PAYLOADS / f"PreToolUse.{name}.json").read_text()
        text = text.replace('"/home/dev/proj"', f'"{cwd}"').replace("/home/dev/proj", str(top))
        text = text.replace("echo hi", command).replace(
            '"session_id": "', f'"session_id": "{warm.session().id}'
        )
        return "BODY OF source" in warm.hook(text.encode(), CLAUDE_PROJECT_DIR=str(session.project))

    return fires


def test_new_files_and_bash_edits(session, fires):
    top = session.project
    assert fires("Write", top)
    assert not fires("Edit", top)  # app.py
    assert fires("Bash", top, "sed -i s/a/b/ src/a.py")
    assert fires("Bash", top, "cd src && sed -i s/a/b/ a.py")
    assert fires("Bash", top / "src", "sed -i s/a/b/ a.py")
    assert not fires("Bash", top / "docs", "sed -i s/a/b/ src/a.py")


@pytest.mark.parametrize("place", [".claude/worktrees/fix", "trees/fix", "../{id}-fix"])
def test_a_worktree(warm, session, fires, place):
    tree = (session.project / place.format(id=session.id)).resolve()
    git = ["git", "-C", session.project, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "x"], ["worktree", "add", tree]):
        subprocess.run([*git, *arguments], check=True, env=warm.env, capture_output=True)
    assert fires("Write", tree, top=tree)
    assert fires("Bash", tree / "src", "sed -i s/a/b/ a.py", top=tree)


def test_with_one_file_of_ten_broken_nine_work_and_lint_names_the_tenth(warm, direct):
    paths = [write_way(direct.ways, f"w{n}", files=r"\.txt$", refire=0.1) for n in range(10)]
    assert direct.edit("a.txt").count("BODY OF") == 10
    write_way(direct.ways, "w9", files=r"\.txt$", refire="[0.1")
    direct.begin("clear")
    assert direct.edit("a.txt").count("BODY OF") == 9
    linted = ways_in(warm, "author", "lint", direct.ways, "--check", "--json", expect=1).stdout
    errors = [found for found in json.loads(linted)["findings"] if found["level"] == "error"]
    assert [(error["file"], error["line"]) for error in errors] == [(str(paths[9]), 3)]
