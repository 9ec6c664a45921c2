"""`/ways`, typed into the real Claude Code."""

import json
import os

import pytest

from tests.claude import rig
from tests.claude.test_plugin import link_command
from tests.claude.turns import said
from tests.support.resources import CHECKOUT

ASK, IDLE = "write the commit message for this", "what is the capital of Peru"


def converse(home, prompts, script, *arguments, **variables):
    """The requests, and all that the client printed."""
    (project := home.path / "project").mkdir(exist_ok=True)
    result = rig.run(
        os.environ["WAYS_TEST_CLAUDE"],
        {},
        project,
        prompts,
        script,
        args=["--model", "claude-sonnet-4-5", *map(str, arguments)],
        env={name: home.env[name] for name in ("XDG_CACHE_HOME", "WAYS_MODEL_DIR")} | variables,
        home=home.path,
    )
    assert (result.returncode, result.unused_turns) == (0, []), result.stderr
    bodies = (request["body"] for request in result.requests)
    return [json.dumps(body["messages"]) for body in bodies if body.get("tools")], result.output


@pytest.mark.parametrize("through", ["install", "plugin"])
def test_wrong_labels_the_turn_that_fired_and_calls_no_model(home, through):
    arguments = ["--plugin-dir", CHECKOUT / "plugin"] if through == "plugin" else []
    link_command(home) if arguments else home.hookclient("install")
    home.start()
    offer = said(text="Lima. Shall I write the database migration for it?")
    prompts = [ASK, IDLE, "/ways", "/ways wrong", "/ways pause", "/ways resume", "yes"]
    requests, output = converse(home, prompts, [said(), offer, said()], *arguments)

    assert len(requests) == 3
    assert "COMMIT-GUIDANCE" in requests[0]
    assert "/ways " not in requests[-1]
    assert "MIGRATION-GUIDANCE" in requests[-1]
    assert "delivery/commits no longer fires on" in json.dumps(output)
    [fire] = home.events(event="way_fired", way="delivery/commits")
    [feedback] = home.events(event="way_feedback")
    assert feedback["frame"] == fire["frame"]
    [label] = json.loads(home.hookclient("learn", "labels", "--json"))["labels"]
    assert (label["prompt"], label["way"], label["need"]) == (ASK, "delivery/commits", "no")
    [transcript] = home.path.glob(".claude/projects/*/*.jsonl")
    assert "/ways " not in home.hookclient("replay", "--transcript", transcript)


def test_prose_and_a_command_that_no_hook_answers_reach_the_model(home):
    home.hookclient("install")
    home.start()
    [request], output = converse(home, ["/ways is broken, fix it"], [said()])
    assert "The user typed: /ways is broken, fix it" in request
    assert "so it went to Claude" in json.dumps(output)
    [request], output = converse(home, ["/ways wrong"], [said()], WAYS_OFF="1")
    assert f"feedback wrong WAY --session {output[-1]['session_id']}" in request
