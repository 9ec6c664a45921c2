import json

import pytest

from tests.support.home import write_file
from training.sections import fit
from waysd.matching.guidance.cues import commands_of, cues_of
from waysd.matching.guidance.repository import Repository

GUIDANCE = """\
# Orchard

## Database migrations
Never edit a migration in `db/migrations/` once it is merged. Always add a new one with
`make migration`, and give every new column a default.

## Translations
Every label that users see must go in `web/locales/en.json`. Never hard-code interface text.

## Before committing
You must run `make lint` before every commit.
"""
MIGRATIONS, TRANSLATIONS, LINT = "Never edit a migration", "Never hard-code", "make lint"


@pytest.fixture
def late(direct):
    """Long after the host loaded a file of three sections."""
    direct.configure("bundled: false\nimports: [claude-md]\n")
    write_file(direct.project / "CLAUDE.md", GUIDANCE)
    for name in (
        "db/migrations/001.sql",
        "web/locales/en.json",
        "src/a.py",
        "src/b.py",
        "src/c.py",
    ):
        write_file(direct.project / name, "")
    direct.begin()
    direct.reach(20_000)
    direct.prompt("hello")
    direct.reach(140_000)
    return direct


def given(text):
    return {each for each in (MIGRATIONS, TRANSLATIONS, LINT) if each in text}


def read(session, path):
    arguments = {"file_path": str(session.project / path)}
    return session.send("PreToolUse", tool_name="Read", tool_input=arguments)


def test_a_prompt_brings_back_the_section_that_it_is_about(late):
    assert given(late.prompt("write a migration that adds an email column")) == {MIGRATIONS}


def test_small_talk_and_unrelated_work_bring_back_nothing(late):
    for prompt in ("hi", "thanks, go ahead", "what is the capital of France?", "sort this list"):
        assert not given(late.prompt(prompt))
    assert not given(late.bash("ls -la && git status") + read(late, "src/a.py"))


def test_calls_bring_back_the_sections_that_name_their_paths_and_commands(late):
    assert given(read(late, "db/migrations/001.sql")) == {MIGRATIONS}
    assert given(late.edit("web/locales/en.json")) == {TRANSLATIONS}
    assert given(late.bash("git -C . commit -m wip")) == {LINT}


def test_a_nested_file_speaks_only_of_work_in_its_folder(late):
    rule = "Always take a lock before a migration of the database."
    write_file(late.project / "billing/AGENTS.md", f"## Migrations\n{rule} See `migrations/`.\n")
    write_file(late.project / "billing/CLAUDE.md", "Billing.\n")
    late.edit("billing/x.py")

    assert rule not in late.edit("db/migrations/002.sql")
    assert rule in late.edit("billing/migrations/002.sql")


def test_a_command_is_known_however_it_is_wrapped():
    assert commands_of("cd web && CI=1 npm run lint -- --fix | tail") == {"npm lint"}
    assert commands_of("echo 'make lint'") == set()


def test_bold_marks_are_no_part_of_a_path():
    text = "- **server/api**: handlers, tested in `server/**/*.go`"
    assert cues_of(text).paths == {"server/api", "server/**/*.go"}


def test_what_the_repository_has_lost_is_told_from_what_was_never_a_path(tmp_path):
    write_file(tmp_path / "src/app.py", "")
    write_file(tmp_path / "Makefile", "lint:\n\truff check\n")
    text = (
        "Edit `src/app.py` and/or `src/old.py`, run `make lint` and `make docs` on `origin/main`."
    )

    found, missing = Repository(str(tmp_path)).checked(cues_of(text))

    assert (found.paths, found.commands) == ({"src/app.py"}, {"make lint"})
    assert (missing.paths, missing.commands) == ({"src/old.py"}, {"make docs"})


def test_the_weights_follow_the_labels_of_the_repositories_that_are_given(tmp_path, embedder):
    calls = [{"tool": "Bash", "command": "make migration"}, {"tool": "Edit", "path": "db/a.sql"}]
    spans = {"db": (3, 6), "text": (7, 9), "lint": (10, 11)}
    sections = [
        {"id": name, "first_line": first, "last_line": last, "kind": "situational"}
        for name, (first, last) in spans.items()
    ]
    for name, needed in (("right", "db"), ("wrong", "text")):
        turn = {"prompt": "add a migration", "calls": calls, "must": [], "ok": [needed]}
        write_file(tmp_path / name / "guidance.md", GUIDANCE)
        write_file(tmp_path / name / "files.txt", "db/a.sql\n")
        write_file(tmp_path / name / "sections.json", json.dumps(sections))
        write_file(tmp_path / name / "turns.jsonl", json.dumps(turn))

    assert fit([tmp_path / "right"], embedder).by_moment["command"]["command"] > 0
    assert fit([tmp_path / "wrong"], embedder).by_moment["command"]["command"] < 0
