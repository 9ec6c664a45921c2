"""Which session `ways session` means when none is named."""

import json
import subprocess

import pytest
from typer.testing import CliRunner

from tests.support.home import write_file
from waysd.base.errors import UserError
from waysd.cli.session import app


@pytest.fixture
def here(home, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(home.path))
    monkeypatch.delenv("CLAUDE_CODE_SESSION_ID", raising=False)
    places = {"working": "a", "send-1": "a", "other": "b", "send-2": "c"}
    events = [
        {"ts": f"2026-01-01T00:00:0{at}Z", "event": "session_start", "session": session}
        | {"project": str(tmp_path / place)}
        for at, (session, place) in enumerate(places.items())
    ]
    write_file(home.state / "events.jsonl", "".join(json.dumps(e) + "\n" for e in events))
    for place in "abc":
        (tmp_path / place / ".git").mkdir(parents=True)
    return lambda place: monkeypatch.chdir(tmp_path / place)


def run(command):
    return CliRunner().invoke(app, command, catch_exceptions=False).output


@pytest.mark.parametrize(
    "command", ["ways", "fires", "reset", "subagents off", "subagents off --session work"]
)
def test_the_session_at_work_is_meant_and_not_a_trial_since(here, command):
    here("a")
    assert "ession working" in run(command)


@pytest.mark.parametrize("command", ["reset --confirm", "subagents off"])
def test_nothing_is_done_to_another_projects_session(here, command):
    here("c")
    with pytest.raises(UserError, match="no session is recorded"):
        run(command)


def test_an_id_that_no_session_starts_with_draws_a_warning(here):
    assert "it must be the whole id" in run("subagents off --session 3f2a")


@pytest.mark.parametrize("command", ["ways", "reset", "fires --project .", "reset --project ."])
def test_a_worktrees_subfolder_finds_the_main_checkouts_session(here, tmp_path, command):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for step in ("init", "commit --allow-empty -m a", "worktree add ../tree"):
        subprocess.run([*git, *step.split()], cwd=tmp_path / "a", check=True, capture_output=True)
    (tmp_path / "tree/src").mkdir()
    here("tree/src")
    assert "ession working" in run(command)
