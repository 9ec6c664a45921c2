"""Silence is normal."""

import pytest

from tests.support.workspaces import fired
from waysd.base import data

QUIET_PROMPTS = [
    "ok",
    "edit this JSON schema",
    "<task-notification>\n<summary>git commit of the migration completed</summary>",
    '  <agent-message from="a">write the commit message</agent-message>',
    "<Cross-Session-Message>commit the database migration</Cross-Session-Message>",
]


def assert_right_or_silent(session):
    assert [session.prompt(prompt) for prompt in QUIET_PROMPTS] == [""] * len(QUIET_PROMPTS)
    assert session.bash('echo "git commit"', "Show how to commit") == ""
    assert "COMMIT-GUIDANCE" in session.bash("cd x && git commit")
    assert "MIGRATION-GUIDANCE" in session.prompt("write a migration for the users table")


def test_with_the_model(session):
    assert_right_or_silent(session)


def test_keywords_stay_cautious_without_the_model(home):
    home.env["WAYS_MODEL_DIR"] = str(home.path / "no model")
    assert_right_or_silent(home.session())
    assert "COMMIT-GUIDANCE" in home.session().prompt("ok commit")


@pytest.mark.parametrize("prompt", QUIET_PROMPTS)
def test_with_the_bundled_ways(bench, prompt):
    assert fired(bench.load(data.BUNDLED_WAYS).prompt(prompt)) == set()


def test_looking_around_brings_nothing(bench):
    ways = bench.load(data.BUNDLED_WAYS)
    for command in (
        "git status",
        "git diff --stat",
        "git log --oneline",
        "ls tests",
        "cat .env.example",
    ):
        assert fired(ways.bash(command, "Show recent commits and tests")) == set()
