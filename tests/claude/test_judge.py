"""The real Claude Code as the judge. Every assertion is on what the mock API received."""

import json
import os

import pytest

from tests.claude import rig
from tests.judge.mock import judgements
from tests.support.home import eventually, write_file
from tests.support.sample_ways import sample_home

ASK = "write the commit message for this"


def texts_in(body):
    contents = (message["content"] for message in body["messages"])
    blocks = (b for c in contents for b in ([{"text": c}] if isinstance(c, str) else c))
    return "\n".join(block.get("text", "") for block in blocks)


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """A home with our hooks installed and Claude Code as its judge. `turn` overrides the answer."""

    def answer(body):
        return home.turn or {"text": json.dumps(judgements(texts_in(body), home.p_yes))}

    with (
        sample_home(tmp_path_factory.mktemp("home")) as home,
        rig.hosted(claude := os.environ["WAYS_TEST_CLAUDE"], home.path, answer) as home.api,
    ):
        # The daemon hands on none of our variables, so a wrapper names the mock.
        script = f"ANTHROPIC_API_KEY=dummy ANTHROPIC_BASE_URL={home.api.mock.url} exec {claude}"
        wrapper = write_file(home.path / "claude", f'#!/bin/sh\n{script} "$@"\n', executable=True)
        home.hookclient("install")
        home.run("ways", "judge", "on", "claude-code", "--claude", wrapper)
        home.start()
        yield home


@pytest.fixture
def home(judged):
    judged.turn, judged.p_yes = None, {}
    judged.api.mock.requests.clear()
    return judged


def test_a_shadow_verdict_comes_from_one_call_that_wakes_none_of_our_hooks(home):
    home.p_yes, session = {"delivery/commits": 0.1}, home.session()
    assert "COMMIT-GUIDANCE" in session.prompt(ASK)
    (verdict,) = eventually(lambda: session.events(event="way_judged"))
    assert (verdict["verdict"], verdict["engine"]) == ("would_block", "claude-code")
    (call,) = session.events(event="judge_call")
    assert (call["cost_source"], call["output_tokens"]) == ("account", "40")
    assert float(call["cost_usd"]) > 0

    (body,) = home.api.bodies
    assert (body["model"].startswith("claude-haiku-4-5"), body.get("tools") or []) == (True, [])
    assert "COMMIT-GUIDANCE" not in json.dumps(body)
    assert {event["session"] for event in home.events()} == {session.id}


def test_no_file_of_the_users_goes_with_the_prompt(home):
    notes = write_file(home.path / "notes.txt", "FILE-CONTENTS")
    write_file(home.path / ".claude/CLAUDE.md", "MEMORY-CONTENTS")
    session = home.session()
    session.prompt(f"{ASK} @{notes} please")
    eventually(lambda: session.events(event="way_judged"))
    sent = json.dumps(home.api.bodies)
    assert ("notes.txt" in sent, "-CONTENTS" in sent) == (True, False)


@pytest.mark.parametrize(
    ("turn", "reason"),
    [({"text": "Both look fine to me."}, "answer"), ({"status": 400}, "agent_error")],
)
def test_a_failure_is_logged_and_withholds_nothing(home, turn, reason):
    home.turn, session = turn, home.session()
    assert "COMMIT-GUIDANCE" in session.prompt(f"{ASK} {reason}")
    (fallback,) = eventually(lambda: session.events(event="gate_fallback"))
    assert fallback["reason"].partition(":")[0] == reason


def test_the_trial_command_reaches_it(home):
    home.p_yes = {"backups": 0.05}
    assert "It works" in home.run("ways", "judge", "test").stdout
