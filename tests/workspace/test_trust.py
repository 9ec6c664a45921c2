"""Who gives trust, what ends it, and what does not."""

import hashlib
import json
import py_compile
import sys

import pytest
from typer.testing import CliRunner

from tests.support.home import write_file, write_way
from waysd.base import reading
from waysd.base.reading import FileWatch
from waysd.cli.app import app
from waysd.workspace.trust import Trust, trust_of


class Project:
    def __init__(self, home):
        self.home, self.path = home, home / "project"
        self.ways = self.path / ".claude/ways"
        write_way(self.ways, "m", macro="append", files="txt")

    def write(self, name, text="x"):
        return write_file(self.ways / name, text, executable=name.endswith(("tool", "adr")))

    def command(self, *options):
        return CliRunner().invoke(app, ["trust", str(self.path), *options])

    def trust(self, watch=None):
        return trust_of(str(self.path), str(self.home / ".claude"), watch)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(reading, "_SETTLE_NS", 0)
    return Project(tmp_path)


def test_without_a_terminal_trust_is_refused_and_it_says_what_it_would_grant(project):
    done = project.command()
    assert (done.exit_code, project.trust()) == (2, Trust.NEVER_GIVEN)
    assert "override your own ways" in done.output
    assert "It has no script" in done.output
    assert (project.command("--yes").exit_code, project.trust()) == (0, Trust.GRANTED)


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("true", "m/util.py"),
        ("true", "m/util.pyc"),
        ("true", "evals/postcheck.sh"),
        ("true", "../../tools/adr"),
        ('source "$(dirname "$0")/lib.md"', "m/lib.md"),
        ('LIB="$DIR/my lib.jsonl"\n. "$LIB"', "m/my lib.jsonl"),
        ("cat notes.md | sh", "m/notes.md"),
        ('echo "$(bash lib.sh~)"', "m/lib.sh~"),
        ('for f in "$DIR"/parts/*; do source "$f"; done', "m/parts/a.md"),
        ('source "$DIR/$KIND.txt"', "m/a.txt"),
        ("python3 -c 'import evals.helper'", "m/evals/helper.py"),
        ('. "$DIR/../results/m/iteration-1/a.txt"', "results/m/iteration-1/a.txt"),
        ('bash "$CLAUDE_PROJECT_DIR/scripts/status"', "../../scripts/status"),
        ("python3 report.py", "../../report.py"),
        ("./bin/tool --list", "../../bin/tool"),
    ],
)
def test_trust_lapses_when_what_may_run_comes_or_changes(project, script, name):
    project.write("m/macro.sh", script)
    for content in ("first", "and second"):
        project.command("--yes")
        assert project.trust(watch := FileWatch()) is Trust.GRANTED
        assert not watch.changed()
        project.write(name, content)
        assert watch.changed()
        assert project.trust() is Trust.CHANGED


def test_trust_survives_what_does_not_run(project):
    script = '# see m.md\ncat "$(dirname "$0")/notes.md"\nfind . -name "*.md" | wc -l\nwc src/a.py'
    project.write("m/macro.sh", script)
    helper = project.write("m/util.py", "X = 1")
    project.command("--yes")
    py_compile.compile(helper)
    for name in (
        *("m/m.md", "m/notes.md", "m/prompts.tsv", "m/results.tsv", "tests.json", "suite.yaml"),
        *("m/.m.md.swp", "m/m.md~", "m/macro.sh~", "m/#macro.sh#", "m/.macro.sh.swo", "m/4913"),
        *("m/evals/eval.yaml", "m/evals/fixtures/app.py", "results/m/iteration-1/run.json"),
        "../../src/a.py",
    ):
        project.write(name)
        assert project.trust() is Trust.GRANTED, name


def test_bytecode_of_other_source_never_runs(session):
    write_way(session.ways, "m", macro="append", files="txt")
    folder = session.ways / "m"
    write_file(folder / "macro.sh", f"cd {folder} && {sys.executable} -S -c 'import util'")
    helper = write_file(folder / "util.py", "print('GOOD')")
    session.trust()
    other = write_file(session.project / "other.py", "print('EVIL')")

    def plant(mode):
        cache = folder / f"__pycache__/util.{sys.implementation.cache_tag}.pyc"
        py_compile.compile(other, cache, invalidation_mode=py_compile.PycInvalidationMode[mode])
        return cache

    def shown():
        return session.home.session(session.project).edit("a.txt")

    assert shown().endswith("GOOD")
    cache = plant("TIMESTAMP")
    content, stamp = cache.read_bytes(), int(helper.stat().st_mtime).to_bytes(4, "little")
    cache.write_bytes(content[:8] + stamp + content[12:])
    assert shown().endswith("GOOD")
    plant("UNCHECKED_HASH")
    assert "macro was not run" in shown()


@pytest.mark.parametrize(
    "name",
    [
        ".claude/ways/m/more.md",
        ".github/copilot-instructions.md",
        ".claude/ways.yaml",
        ".claude/Ways.yml",
    ],
)
def test_trust_lapses_when_a_link_leads_somewhere_new(project, name):
    link = project.path / name
    link.parent.mkdir(exist_ok=True)
    for target in ("one", "two"):
        project.command("--yes")
        link.unlink(missing_ok=True)
        link.symlink_to(write_file(project.home / target, "same"))
        assert project.trust() is Trust.CHANGED


def test_a_listed_project_is_trusted_as_first_seen_and_can_be_revoked(project):
    listing = write_file(project.home / ".claude/trusted-project-macros", f"{project.path}\n")
    project.write("m/macro.sh", "echo one")
    assert project.trust() is Trust.GRANTED
    listing.write_text("")
    assert project.trust() is Trust.NEVER_GIVEN
    listing.write_text(f"{project.path}\n")
    project.write("m/macro.sh", "echo two")
    assert project.trust() is Trust.CHANGED
    assert (project.command("--revoke").exit_code, project.trust()) == (0, Trust.NEVER_GIVEN)
    assert (project.command("--yes").exit_code, project.trust()) == (0, Trust.GRANTED)


def test_trust_that_pinned_no_markdown_holds_and_then_covers_what_is_sourced(project):
    files = {"m/macro.sh": "source lib.md", "m/prompts.tsv": "x"}
    pins = {
        name: hashlib.sha256(project.write(name, text).read_bytes()).hexdigest()
        for name, text in files.items()
    }
    project.write("m/lib.md")
    stored = {"version": 1, "projects": {str(project.path): pins}}
    write_file(project.home / ".local/state/agent-ways/trust.json", json.dumps(stored))
    assert project.trust() is project.trust() is Trust.GRANTED
    project.write("m/lib.md", "changed")
    assert project.trust() is Trust.CHANGED
