"""What a release stored and installed opens whole with today's code, with no reinstall."""

import json

import pytest

from tests.released.surface import PROMPT, SESSION, printed_by
from tests.support.home import guidance, hook_output


def as_json(home, *lines):
    return map(json.loads, printed_by(home, [f"{line} --json" for line in lines]).values())


def prompts(replay):
    return [turn["text"] for turn in replay["turns"][1:]]  # after the start


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_installed_hook_finds_everything(left_by, release):
    home = left_by(release)
    shop, commands, events = home.path / "shop", home.installed_commands(), home.events()

    def send(event, session, project=shop, **fields):
        payload = home.session(project).payload(event, **fields) | {"session_id": session}
        # 20 s more, so that a busy machine fails no test.
        return home.hook(payload, commands[event].replace("--deadline ", "--deadline 2"))

    def given(prompt, session, project=shop):
        return guidance(send("UserPromptSubmit", session, project, prompt=prompt))

    assert home.start(cwd=shop)["status"] == "ok"
    fresh = given("a zebra", "new")
    assert "BODY OF plain" in fresh
    assert "MACRO-RAN" in fresh, "trust was lost"
    assert "BODY OF muted" not in fresh
    assert "BODY OF off-limits" not in fresh
    assert given("a zebra", SESSION) == "", "the cooldowns were lost"
    call = {"tool_name": "Bash", "tool_input": {"command": "drop-everything"}}
    assert hook_output(send("PreToolUse", "new", **call))["permissionDecision"] == "deny"
    if release != "0.1.0":
        assert given("a zebra", "paused", home.path / "quiet") == ""
        assert "BODY OF deploy" in given("the widget looks odd", "taught")

    assert home.events()[: len(events)] == events
    (replay,) = as_json(home, f"hookclient replay --session {SESSION}")
    assert prompts(replay).count("a zebra") == 2
    home.hookclient("uninstall")
    assert home.claude_settings.read_text() == '{"model":   "mine"}'
    assert not (home.path / ".claude/skills/ways-tests/SKILL.md").exists()


def test_the_commands_find_the_record_and_what_was_learnt(left_by):
    home = left_by("0.2.0")
    home.run("ways", "learn", "refit")  # as the daemon does, if the matcher has changed since
    listed, archived, recent, stats, labels, learnt, _, judge = as_json(
        home,
        "hookclient replay --list",
        "hookclient replay --session archived",
        f"hookclient replay --session {SESSION}",
        "ways tune stats",
        "ways learn labels",
        "ways learn",
        "ways test --rollback",
        "ways judge status",
    )
    assert [it["session"] for it in listed["sessions"]] == [SESSION, "archived"]
    assert prompts(archived) == ["an old zebra"]
    assert prompts(recent) == [PROMPT, "a zebra", "the widget looks odd"]
    assert stats["by_way"] == {"billing": 1, "plain": 2, "scripted": 2}
    assert {(it["prompt"], it["way"], it["need"], it["state"]) for it in labels["labels"]} == {
        (PROMPT, "billing", "must", "learnt"),
        ("the widget looks odd", "deploy", "must", "learnt"),
    }
    states = {it["fit"]: it["state"] for it in learnt["fits"]}
    assert states in ({1: "adopted"}, {1: "remade", 2: "adopted"})
    assert learnt["fit"] == max(states)
    assert (home.path / "shop/.claude/ways.yaml").read_text().split()[-1] == "0.001"
    assert judge["mode"] == "off"

    home.run("ways", "judge", "on", "--mode", "shadow", "--yes")
    (judge,) = as_json(home, "ways judge status")
    assert judge["cap"]["calls_today"] == 1
