"""What a newcomer with a CLAUDE.md meets: `sections`, `install` and `audit`."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import ways_in
from tests.support.home import BIN, Home, write_file, write_way
from tests.support.transcripts import Transcript
from waysd.base.errors import MisuseError, UserError

GUIDANCE = """\
# Shop

An online shop, written in Python.

## Migrations

Never edit a file in `db/migrations/` once it's merged. Add one with `scripts/new-migration.sh`.

## Testing

Run `make test` before you commit, and not `make smoke`.

## Tone

Write error messages politely.
"""


class Shop:
    def __init__(self, home):
        self.home, self.project = home, home.path / "shop"
        self.settings = home.ways.parent / "config.yaml"
        write_file(self.project / "CLAUDE.md", GUIDANCE)
        write_file(self.project / "Makefile", "test:\n\tpytest\n")
        for name in ("db/migrations/001.sql", "scripts/deploy.sh", "cart.py"):
            write_file(self.project / name, "")
        subprocess.run(["git", "init", "-q", self.project], check=True)

    def run(self, *arguments):
        return ways_in(self.home, *arguments, "--project", self.project).stdout

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def sections(self):
        return {it["id"].partition("/")[2]: it for it in self.json("sections")["sections"]}

    def past(self, tokens):
        made = Transcript(self.project).prompt("hello").reply().using(20_000).prompt().reply()
        made.using(tokens).edit("db/migrations/001.sql").bash("git commit -am x").reply()
        made.save(self.home.path / ".claude/projects/-shop")
        return made


@pytest.fixture
def shop(tmp_path):
    return Shop(Home(tmp_path))


def test_sections_are_listed_with_triggers_and_what_is_gone_before_the_import_is_on(shop):
    found = shop.sections()
    assert list(found) == ["shop", "migrations", "testing", "tone"]
    assert found["migrations"]["triggers"]["paths"] == ["db/migrations"]
    assert found["migrations"]["missing"]["paths"] == ["scripts/new-migration.sh"]
    assert found["testing"]["triggers"]["commands"] == ["make test"]
    assert found["testing"]["missing"]["commands"] == ["make smoke"]
    assert "install --claude-md" in shop.run("sections")


def test_a_path_that_git_ignores_is_not_reported_as_gone(shop):
    write_file(shop.project / "CLAUDE.md", "## Data\n\nSee `var/shop.db` and `db/seed.sql`.\n")
    write_file(shop.project / ".gitignore", "/var/\n")
    assert shop.sections()["data"]["missing"]["paths"] == ["db/seed.sql"]


def test_a_wrong_name_and_a_project_without_the_file_are_explained(shop):
    with pytest.raises(MisuseError, match="did you mean `claude-md/testing`"):
        shop.run("sections", "tseting")
    (shop.project / "CLAUDE.md").unlink()
    with pytest.raises(UserError, match=r"has no CLAUDE\.md"):
        shop.run("sections")


def test_a_way_replaces_its_section_and_nothing_is_overwritten(shop):
    made = Path(shop.json("sections", "migrations", "--make", "way")["file"])
    assert "once it's merged" in made.read_text()
    assert "migrations" not in shop.sections()
    assert (shop.project / "CLAUDE.md").read_text() == GUIDANCE
    shop.past(20_000)
    assert shop.json("audit", "--draft", made)["rules"][0]["breaches"] == 1
    with pytest.raises(UserError, match="replaces claude-md/migrations"):
        shop.run("sections", "migrations", "--make", "way")
    write_way(shop.project / ".claude/ways", "tone", pattern="tone")
    with pytest.raises(UserError, match="there already"):
        shop.run("sections", "tone", "--make", "way")


@pytest.mark.parametrize("name", ["testing", "migrations"])
def test_a_draft_can_be_audited_and_replaces_its_section_once_it_is_moved(shop, name):
    draft = Path(shop.json("sections", name, "--make", "rule")["file"])
    shop.past(20_000)
    assert shop.json("audit", "--draft", draft)["rules"][0]["breaches"] == 1
    assert name in shop.sections()
    shutil.move(draft.parent, shop.project / ".claude/ways" / name)
    assert name not in shop.sections()


def test_a_section_with_nothing_to_watch_makes_no_rule(shop):
    with pytest.raises(UserError, match="no path or command"):
        shop.run("sections", "tone", "--make", "rule")


def test_without_a_terminal_install_only_names_the_option(shop):
    assert "Found CLAUDE.md: install with `--claude-md`" in shop.run("install")
    assert "+imports: [claude-md]" in shop.run("install", "--claude-md", "--dry-run")
    assert not shop.settings.exists()


def test_at_a_terminal_install_asks(shop):
    ours, theirs = pty.openpty()
    os.write(ours, b"y\nn\n")
    command = [BIN / "hookclient", "install"]
    subprocess.run(command, stdin=theirs, cwd=shop.project, env=shop.home.env, check=True)
    os.close(ours)
    os.close(theirs)
    assert shop.settings.read_text() == "imports: [claude-md]\nbundled: false\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# café\r\nsubagents: no\r\n", "# café\r\nsubagents: no\r\nimports: [claude-md]\r\n"),
        ("imports:\n  - cursor # ours\n", "imports:\n  - cursor # ours\n  - claude-md\n"),
        ("imports: [cursor]  # ours\n", 'imports: [cursor, "claude-md"]  # ours\n'),
        ("Imports: cursor\n", 'Imports: "cursor, claude-md"\n'),
        ("imports: claude-md", "imports: claude-md"),
    ],
)
def test_switching_on_keeps_the_rest_of_the_settings(shop, before, after):
    write_file(shop.settings, "").write_bytes(before.encode("cp1252"))
    assert "Sections of CLAUDE.md come back" in shop.run("install", "--claude-md")
    assert shop.settings.read_bytes() == after.encode("cp1252")


def test_settings_that_cannot_be_read_are_left(shop):
    write_file(shop.settings, "imports: [cursor\n")
    with pytest.raises(UserError, match="left as it is"):
        shop.run("install", "--claude-md")
    assert shop.settings.read_text() == "imports: [cursor\n"


def test_an_audit_shows_a_section_coming_back_late_and_not_early(shop):
    shop.past(21_000)
    late = shop.past(150_000)
    late.save(shop.home.path / ".claude/projects/-shop", "fork")
    back = shop.json("audit")["claude_md"]
    tally = next(it for it in back["sections"] if it["section"] == "claude-md/migrations")
    assert (back["sessions"], tally["times"], back["is_on"]) == (3, 1, False)
    (when,) = tally["examples"]
    assert (when["session"], when["act"]) == (late.id, "Edit db/migrations/001.sql")
    assert when["position"] >= 150_000
    assert back["tokens"] >= tally["tokens"] == when["tokens"] > 0


def test_without_the_model_an_audit_says_so_and_still_counts_breaches(tmp_path):
    shop = Shop(Home(tmp_path, WAYS_MODEL_DIR=tmp_path / "no-model"))
    write_way(shop.project / ".claude/ways", "frozen", paths="db/**", interrupt="true")
    shop.past(150_000)
    printed = shop.run("audit")
    assert "broken on 1 of 1" in printed
    assert "CLAUDE.md was not tried" in printed


def test_an_audit_words_one_call_and_a_missing_transcript(shop):
    path = Transcript(shop.project).prompt().bash("ls").save(shop.home.path)
    assert "1 session, 1 command or edit\n" in shop.run("audit", path)
    with pytest.raises(UserError, match=r"there is no transcript x\.jsonl"):
        shop.run("audit", "--session", "x.jsonl")
