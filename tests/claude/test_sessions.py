"""The real Claude Code, with the hooks that `hookclient install` wrote.

Every assertion is on what the mock API received. The model's answers are scripted.
"""

import json

import pytest

from tests.claude.turns import call, said
from tests.support.home import write_file, write_way

COMMITS, MIGRATIONS, PYTHON = "COMMIT-GUIDANCE", "MIGRATION-GUIDANCE", "PYTHON-GUIDANCE"
ASK = "write the commit message for this"


def counts(requests, text):
    return [request.count(text) for request in requests]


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
    """The cooldown is 0.15 of 200,000 tokens, from the first reply."""
    script = [said(10_000), said(25_000), said(39_500), said(40_500), said(41_000), said()]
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


def test_a_session_start_way_and_a_check(converse, tmp_path):
    ways = tmp_path / ".claude/ways"
    write_way(ways, "welcome", trigger="session-start")
    write_way(ways, "listing", pattern="never typed")
    write_file(ways / "listing/listing.check.md", "---\ncommands: ^ls\n---\n## check\nLOOK-TWICE")
    requests = converse(["go on"], [call("Bash", command="ls"), said()], "--allowedTools", "Bash")
    assert counts(requests, "BODY OF welcome") == [1, 1]
    assert counts(requests, "LOOK-TWICE") == counts(requests, "BODY OF listing") == [0, 1]


def test_three_parallel_subagents_each_get_only_their_own_way(converse, tmp_path):
    animals = ("otter", "heron", "bison")
    for animal in animals:
        keys = {"pattern": animal, "commands": f"ls {animal}", "scope": "agent, subagent"}
        write_way(tmp_path / ".claude/ways", animal, **keys)
    briefs = [
        {"description": "Count", "prompt": f"LANE-{a} count", "run_in_background": False}
        for a in animals
    ]
    script = [{"tools": [{"name": "Agent", "input": brief} for brief in briefs]}, said()]
    for animal in animals:
        lane = {"lane": f"LANE-{animal}"}
        script += [call("Bash", command=f"ls {animal}") | lane, said() | lane]
    requests = converse(["go on"], script, "--allowedTools", "Bash,Agent")
    for animal in (*animals, None):
        opening = f"LANE-{animal}" if animal else "go on"
        own = [text for text in requests if opening in json.dumps(json.loads(text)[0])]
        assert len(own) == 2
        for other in animals:  # once only: the subagent's own call finds it cooling down
            assert counts(own, f"BODY OF {other}") == [other == animal] * 2


@pytest.mark.parametrize("allowed", [True, False])
def test_an_interrupted_call_does_not_run_and_its_retry_meets_the_permission_check(
    installed, converse, tmp_path, allowed
):
    write_way(tmp_path / ".claude/ways", "careful", commands="^touch", interrupt="true")
    installed.run("ways", "trust", tmp_path, "--yes")
    script = [call("Bash", command="touch ran", description=text) for text in "ab"] + [said()]
    permission = ["--allowedTools", "Bash"] if allowed else ["--permission-mode", "default"]
    requests = converse(["go on"], script, *permission)
    assert (
        counts(requests, "BODY OF careful") == counts(requests, "may repeat the call") == [0, 1, 1]
    )
    assert (tmp_path / "ran").exists() == allowed


@pytest.mark.parametrize("program", ["echo x >>", "cat"])  # the second are run side by side
def test_every_call_of_a_reply_is_interrupted_and_only_a_later_repeat_runs(
    installed, converse, tmp_path, program
):
    write_way(tmp_path / ".claude/ways", "careful", commands="^(echo|cat)", interrupt="true")
    installed.run("ways", "trust", tmp_path, "--yes")
    for name in "abc":
        write_file(tmp_path / name, f"HELD-BY-{name}")

    def reply(names):
        calls = [{"name": "Bash", "input": {"command": f"{program} {name}"}} for name in names]
        return said() | {"tools": calls}

    requests = converse(["go on"], [reply("aab"), reply("ac"), said()], "--allowedTools", "Bash")
    assert counts(requests, "may repeat the call") == [0, 3, 4]
    if program == "cat":
        assert counts(requests, "HELD-BY-") == counts(requests, "HELD-BY-a") == [0, 0, 1]
    else:
        assert [(tmp_path / name).read_text().count("x") for name in "abc"] == [1, 0, 0]


def test_a_macro_and_a_postcheck_run_in_the_sessions_environment(installed, converse, tmp_path):
    way = write_way(tmp_path / ".claude/ways", "after", macro="append").parent
    write_file(way / "postcheck.sh", "#!/bin/sh\ngrep -q marker", executable=True)
    write_file(way / "macro.sh", 'sleep 1.5; echo "KEY-IS-$ANTHROPIC_API_KEY"')
    installed.run("ways", "trust", tmp_path, "--yes")
    script = [call("Bash", command="true"), call("Bash", command="false marker"), said()]
    requests = converse(["go on"], script, "--allowedTools", "Bash")
    assert counts(requests, "KEY-IS-dummy") == [0, 0, 1]


@pytest.mark.parametrize("first", ["Write", "Bash"])
def test_a_claude_rule_arrives_once_whoever_brings_it(converse, tmp_path, first):
    write_file(tmp_path / ".claude/ways.yaml", "imports: [claude-rules]")
    write_file(tmp_path / ".claude/rules/notes.md", "---\npaths: '*.txt'\n---\nRULE-TEXT")
    by_bash = call("Bash", command="echo x > b.txt")
    by_write = call("Write", file_path="{{PROJECT}}/a.txt", content="x")
    script = [by_write if first == "Write" else by_bash, by_bash, said()]
    requests = converse(["go on"], script, "--allowedTools", "Bash,Write")
    assert counts(requests, "RULE-TEXT") == [0, 1, 1]
