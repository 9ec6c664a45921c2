"""Hookify's rules, read in place."""

import json

import pytest

from tests.support.home import write_file
from waysd.corpus.roots import merge, roots_for, scan_root
from waysd.engine.rules.conditions import on_the_act
from waysd.hosts.tool_calls import tool_call
from waysd.matching.acts import act_of

FILE = ".claude/hookify.mine.local.md"
RM = "event: bash\npattern: rm\\s+-rf"
ENV = """event: file
conditions:
  - field: file_path
    operator: ends_with
    pattern: .env
  - field: new_text, operator: regex_match, pattern: [A-Z_]{2,9}: *key"""


def write_rule(project, keys):
    return write_file(project / FILE, f"---\nname: mine\n{keys}\n---\n\nMIND THIS.\n")


def condition(field, operator, pattern, event="bash"):
    item = f"- field: {field}\n  operator: {operator}\n  pattern: {pattern}"
    return f"event: {event}\nconditions:\n{item}"


def bash(command):
    return "Bash", {"command": command}


def edit(path, new, old="x"):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new}


def write(path, content):
    return "Write", {"file_path": path, "content": content}


@pytest.fixture
def read(tmp_path):
    def corpus(keys):
        write_rule(tmp_path / "shop", keys)
        host = str(tmp_path / "claude")
        roots = roots_for(str(tmp_path / "shop"), host, bundled=False, imports=["hookify"])
        return merge([scan_root(root) for root in roots if root.name == "hookify"])

    return corpus


@pytest.mark.parametrize(
    ("keys", "breaking", "keeping"),
    [
        (RM, bash("echo 'RM  -rf'"), write("a", "rm -rf")),
        ('event: bash\npattern: "rm\\\\s+-rf"', bash("rm -rf a"), bash("rm -r a")),
        ('event: bash\npattern: "rm\\b"', bash("rm a"), bash("rmdir a")),
        ("event: bash\npattern: a, b # c", bash("a, b # c"), bash("a, b")),
        ("event: file\npattern: todo$", write("a", "TODO\n"), edit("a", "", old="todo")),
        ("pattern: todo", edit("a", "todo"), bash("todo")),
        ("tool_matcher: Write\npattern: todo", write("a", "todo"), edit("a", "todo")),
        (ENV, edit("/p/.env", "API: key"), edit("/p/.env.example", "API: key")),
        (ENV, write("/p/.env", "API: key"), write("/p/.env", "nothing")),
        (ENV, ("MultiEdit", {"file_path": ".env", "edits": [{"new_string": "AB:key"}]}), bash("a")),
        (condition("command", "contains", "a.b"), bash("x a.b"), bash("x A.B axb")),
        (condition("command", "not_contains", "--dry"), bash("go"), bash("go --dry")),
        (condition("command", "equals", "ls"), bash("ls"), bash("ls a")),
        (condition("command", "starts_with", "'sudo '"), bash("sudo a"), bash("sudoku")),
        (
            condition("old_text", "contains", "keep", "file"),
            edit("a", "", "keep"),
            edit("a", "keep"),
        ),
        (
            condition("description", "not_contains", "why"),
            ("Bash", {"command": "a", "description": "b"}),
            bash("a"),
        ),
        (
            condition("run_in_background", "equals", "True", "all"),
            ("Bash", {"command": "a", "run_in_background": True}),
            bash("a"),
        ),
    ],
)
def test_a_rule_holds_as_written(read, keys, breaking, keeping):
    def fault(call):
        found = on_the_act(way, act_of(tool_call("id", *call, "/p"), "/p"), None)
        return found and found.fault

    corpus = read(keys)
    way = corpus.ways["hookify/mine"]
    assert not corpus.problems
    assert fault(breaking)
    assert not fault(keeping)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("event: bash", "needs `pattern` or `conditions`"),
        ("event: shell\npattern: a", "unknown event"),
        (f"{RM}\naction: deny", "unknown action"),
        (f"{RM}\nenable: false", "is it `enabled`"),
        (f"{RM}\ntool_matcher: WebFetch", "cannot hold for WebFetch"),
        ("event: bash\npattern: (?<!a)b", "does not compile"),
        ("event: stop\naction: block\npattern: .*", "nothing here has `content`"),
        (condition("url", "contains", "a", "all"), "nothing here has `url`"),
        (condition("command", "not_regex", "a"), "unknown operator"),
        (condition("command", "contains", ""), "`pattern` has no value"),
        (condition("command", "contains", "a\n  negate: true"), "a condition has one"),
        (condition("transcript", "not_contains", "npm test|pytest", "stop"), "always fire"),
        (condition("transcript", "contains", "a", "stop"), "use `action: block`"),
    ],
)
def test_what_cannot_be_honoured_is_refused_and_named(read, keys, cause):
    corpus = read(keys)
    [problem] = corpus.problems
    assert (corpus.ways, problem.is_warning) == ({}, False)
    assert cause in problem.message


def test_a_disabled_rule_is_passed_over_in_silence(read):
    corpus = read("enabled: false\npattern: (")
    assert (corpus.ways, corpus.problems) == ({}, [])


def test_the_nearest_settings_say_whether_the_plugin_has_the_rules(read, tmp_path):
    def switch(path, is_on):
        write_file(tmp_path / path, json.dumps({"enabledPlugins": {"hookify@market": is_on}}))

    switch("claude/settings.json", True)
    assert not read(RM).ways
    switch("shop/.claude/settings.local.json", False)
    assert read(RM).ways


def test_a_warning_reaches_claude_until_the_plugin_is_on(warm, session):
    session.configure("imports: [hookify]\n")
    assert session.bash("rm -rf a") == ""
    write_rule(session.project, RM)
    for folder in "bc":
        said = session.call(*bash(f"rm -rf {folder}"))
        assert "MIND THIS" in said["additionalContext"]
        assert "permissionDecision" not in said
    write_file(session.project / ".claude/settings.json", '{"enabledPlugins": {"hookify@a": true}}')
    assert session.bash("rm -rf d") == ""
    assert "hookify plugin is on" in warm.hookclient("status", cwd=session.project, expect=None)


def test_a_block_needs_trust_and_is_firm(session):
    session.configure("imports: [hookify]\n")
    write_rule(session.project, f"{RM}\naction: block")
    assert "permissionDecision" not in session.call(*bash("rm -rf a"))
    session.trust()
    for tokens in (1_000, 2_000, 3_000):
        session.reach(tokens)
        assert session.call(*bash("rm -rf a"))["permissionDecision"] == "deny"


def test_a_rule_on_prompts_sees_nothing_else(session):
    session.configure("imports: [hookify]\n")
    write_rule(session.project, condition("user_prompt", "contains", "PROD", "prompt"))
    assert (session.prompt("a product"), session.bash("echo PROD", "PROD")) == ("", "")
    for tokens in (1_000, 2_000):
        session.reach(tokens)
        assert "MIND THIS" in session.prompt("deploy to PROD")


def test_a_turn_is_continued_once_for_what_the_transcript_lacks(warm, session):
    def stop(**fields):
        printed = warm.hook(session.payload("Stop", last_assistant_message="Done.", **fields))
        return "MIND THIS" in printed

    session.configure("imports: [hookify]\n")
    keys = condition("transcript", "not_contains", "make check", "stop")
    write_rule(session.project, f"{keys}\naction: block")
    session.trust()
    session.reach(1_000)
    assert stop(stop_hook_active=False)
    assert not stop(stop_hook_active=True)
    session.prompt("go on")
    with session.transcript.open("a") as transcript:
        transcript.write('{"type": "user", "message": {"content": "make check"}}\n')
    assert not stop(stop_hook_active=False)
