"""The real Claude Code, with the hooks that `hookclient install` wrote.

Every assertion is on what the mock API received. The model's answers are scripted.
"""

import json
import os

import pytest

from tests.claude import rig
from tests.support.sample_ways import sample_home

COMMITS, MIGRATIONS, PYTHON = "COMMIT-GUIDANCE", "MIGRATION-GUIDANCE", "PYTHON-GUIDANCE"
ASK = "write the commit message for this"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with sample_home(tmp_path_factory.mktemp("home")) as home:
        home.hookclient("install")
        home.start()
        yield home


@pytest.fixture
def converse(installed, tmp_path):
    """Runs one session, and returns the conversation as sent with each request."""

    def converse(prompts, script, *arguments):
        result = rig.run(
            os.environ["WAYS_TEST_CLAUDE"],
            {},  # the hooks are read from the scratch home, where `install` put them
            tmp_path,
            prompts,
            script,
            args=["--model", "claude-sonnet-4-5", *arguments],
            env={name: installed.env[name] for name in ("XDG_CACHE_HOME", "WAYS_MODEL_DIR")},
            home=installed.path,
        )
        assert (result.returncode, result.timed_out) == (0, False), result.stderr
        assert result.unused_turns == []
        converse.session = result.output[-1]["session_id"]
        bodies = (request["body"] for request in result.requests)
        return [json.dumps(body["messages"]) for body in bodies if body.get("tools")]

    return converse


def counts(requests, text):
    return [request.count(text) for request in requests]


def call(name, tokens=3_000, **arguments):
    return {"tools": [{"name": name, "input": arguments}], **said(tokens, "On it.")}


def said(tokens=3_000, text="Done."):
    # A reply reaches the transcript about 100 ms after it ends. A real model is slower than that.
    return {"text": text, "usage": {"cache_read_input_tokens": tokens}, "delay": 0.3}


def test_a_way_arrives_for_a_prompt_and_an_unrelated_one_brings_nothing(converse):
    prompts = ["what is the capital of Peru?", ASK, "add a column to the table and backfill it"]
    requests = converse(prompts, [said()] * 3)
    assert "Guidance" not in requests[0]
    assert counts(requests, COMMITS) == [0, 1, 1]
    assert counts(requests, MIGRATIONS) == [0, 0, 1]


def test_a_way_arrives_for_an_edit_and_for_a_bash_call_once_each(converse, tmp_path):
    (tmp_path / "app.py").write_text("x = 1\n")
    app = "{{PROJECT}}/app.py"
    script = [
        call("Read", file_path=app),
        call("Edit", file_path=app, old_string="1", new_string="2"),
        call("Write", file_path="{{PROJECT}}/new.py", content="y = 1\n"),
        call("Bash", command="git commit --dry-run"),
        call("Bash", command="git commit --dry-run"),
        said(),
    ]
    requests = converse(["go on"], script, "--allowedTools", "Read,Edit,Write,Bash")
    assert (tmp_path / "app.py").read_text() == "x = 2\n"
    assert counts(requests, PYTHON) == [0, 0, 1, 1, 1, 1]
    assert counts(requests, COMMITS) == [0, 0, 0, 0, 1, 1]


def test_it_returns_after_enough_tokens_and_not_before(converse):
    """The cooldown is 0.15 of 200,000 tokens."""
    script = [said(10_000), said(25_000), said(35_000), said(35_500), said(36_000), said()]
    requests = converse([ASK, ASK, ASK, "thanks", ASK, ASK], script)
    assert counts(requests, COMMITS) == [1, 1, 1, 1, 2, 2]


def test_it_returns_after_a_compaction(converse):
    script = [said(), said(), said(text="<summary>We talked.</summary>"), said(), said()]
    requests = converse([ASK, "thanks", "/compact", ASK, ASK], script)
    assert "We talked." in requests[-2]
    before, after = requests[-2].split("We talked.")
    assert (before.count(COMMITS), after.count(COMMITS)) == (0, 1)
    assert requests[-1].count(COMMITS) == 1


def test_a_resumed_session_keeps_its_cooldown_across_a_restart(installed, converse):
    assert counts(converse([ASK], [said()]), COMMITS) == [1]
    installed.hookclient("stop")
    installed.start()
    assert counts(converse([ASK], [said()], "--resume", converse.session), COMMITS) == [1]
    assert "cooling down" in installed.hookclient("replay", "--session", converse.session)


def test_a_tool_that_is_not_allowed_stays_refused(converse, tmp_path):
    script = [call("Bash", command="touch ran && git commit -m x"), said()]
    requests = converse(["go on"], script, "--permission-mode", "default")
    assert not (tmp_path / "ran").exists()
    assert '"is_error": true' in requests[-1]
    assert COMMITS in requests[-1]


def test_a_session_starts_the_daemon_itself(installed, converse):
    installed.hookclient("stop")
    requests = converse(["hello", ASK], [said() | {"delay": 4}, said()])
    assert counts(requests, COMMITS) == [0, 1]
