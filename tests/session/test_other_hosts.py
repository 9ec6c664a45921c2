"""The same ways on every host, through the shared daemon."""

import re
from contextlib import closing

import pytest

from tests.support.home import eventually, write_file, write_way
from tests.support.other_hosts import (
    Codex,
    Copilot,
    CopilotWithBoth,
    CopilotWithClaudesHooks,
    Cursor,
    Gemini,
    VSCode,
)
from waysd.history.whatif.rerun import rerun
from waysd.record import stored
from waysd.workspace.library import Library

RUNNABLE = [Codex, Gemini, Copilot, CopilotWithClaudesHooks, CopilotWithBoth]
on_each = pytest.mark.parametrize("host", RUNNABLE)
HOOKIFY = """---
name: no-eval
enabled: true
event: file
action: block
conditions:
  - {field: file_path, operator: ends_with, pattern: .js}
  - {field: new_text, operator: contains, pattern: eval(}
---
No eval.
"""


@pytest.fixture(scope="module")
def shop(warm):
    session = warm.session()
    ways, project = session.ways, session.project
    (project / ".git").mkdir()
    write_way(ways, "opening", trigger="session-start")
    write_way(ways, "invoices", pattern="invoice|give your whole answer", pattern_strict="true")
    write_way(ways, "deploy", commands="^kubectl", refire=0.01)
    write_way(ways, "sql", files=r"\.sql$")
    write_way(ways, "styles", paths="'*.css'")
    write_way(ways, "force", commands="push --force", interrupt="true")
    write_way(ways, "frozen", paths="'frozen/**'", interrupt="true")
    write_way(ways, "no-print", paths="'*.rb'", adds="puts", interrupt="true")
    write_way(ways, "no-todo", paths="'*.go'", adds="TODO")
    write_way(ways, "tested", paths="'*.rs'", run="^cargo test", before="stop")
    write_way(ways, "warned", commands="^gcc", output="deprecated")
    write_way(ways, "long", "Grüße, " * 1_300, commands="^greet")
    write_way(ways, "helm", pattern="never typed")
    write_file(ways / "helm/helm.check.md", "---\ncommands: ^helm\n---\n## check\nREMINDER.")
    script = """#!/bin/sh\ngrep -q '"tool_name": "Write".*"file_path": "[^"]*risky'\n"""
    write_file(project / "site.css", "a {}\n")
    write_file(project / "app.rb", "puts 1\nx = 1\n")
    write_file(project / ".claude/hookify.no-eval.local.md", HOOKIFY)
    session.configure("imports: [hookify]\n")
    session.trust()
    scripted = warm.session()
    write_way(scripted.ways, "posted", pattern="never typed")
    write_file(scripted.ways / "posted/postcheck.sh", script, executable=True)
    scripted.trust()
    return project, scripted.project


@pytest.fixture
def agent(host, shop, warm, api):
    started = host(warm, api, shop[0])
    assert named(started.begin()) == ["opening"]
    return started


def named(text):
    return re.findall(r'(?:Guidance|Rule) "([^"]+)"', text)


@on_each
def test_each_way_arrives_once_and_the_log_has_just_those(agent):
    def work():
        said = [agent.prompt("where is the invoice?"), agent.run("kubectl apply")]
        return list(map(named, [*said, agent.write("a.sql", "select 1;"), agent.read("site.css")]))

    assert work() == [["invoices"], ["deploy"], ["sql"], ["styles"]]
    assert work() == [[]] * 4
    assert agent.fired() == ["opening", "invoices", "deploy", "sql", "styles"]
    assert {event["host"] for event in agent.events()} == {agent.name}


@on_each
def test_an_interrupt_stops_a_call_and_its_retry_passes(agent):
    for call in (lambda: agent.run("git push --force"), lambda: agent.edit("app.rb", "x", "puts")):
        assert call().startswith("STOPPED")
        assert call() == ""
    assert agent.run("git push --force origin").startswith("STOPPED")
    assert agent.fired() == ["opening", "force", "no-print", "force"]


@on_each
def test_advice_beside_an_interrupt_is_not_lost(agent):
    said = [agent.run("kubectl apply && git push --force") for _ in range(2)]
    assert sorted(named("".join(said))) == ["deploy", "force"]


@on_each
def test_a_rule_sees_the_text_and_names_each_breach_once(agent):
    assert agent.edit("app.rb", "puts 1", "puts 2") == ""
    assert "`a.go:1` gains `// TODO`" in agent.write("a.go", "// TODO")
    assert agent.write("a.go", "// TODO") == ""
    assert "`b.go:1`" in agent.write("b.go", "// TODO")
    assert named(agent.run("gcc a.c", output="warning: deprecated")) == ["warned"]


@on_each
def test_a_check_arrives_with_its_way(agent):
    said = agent.run("helm upgrade")
    assert (named(said), said.count("REMINDER")) == (["helm"], 1)
    assert "REMINDER" not in agent.read("app.rb")


@pytest.mark.parametrize("host", [Codex, Copilot, CopilotWithBoth])
def test_each_file_of_a_patch_is_judged_by_its_own_text(agent):
    ruby = "*** Update File: app.rb", "@@", " puts 1", "-x = 1"
    others = "*** Add File: b.sql", "+puts eval(", "*** Add File: b.js", "+fine"
    assert named(agent.apply(*ruby, "+x = 2", *others)) == ["sql"]
    assert "`app.rb:2` gains `puts x`" in agent.apply(*others, *ruby, "+puts x")
    assert "c.js" in agent.apply(*others, "*** Add File: c.js", "+eval(x)")
    for last in (["Delete File: frozen/a"], ["Update File: frozen/b", "Move to: b"]):
        assert named(agent.apply(*others, *(f"*** {line}" for line in last))) == ["frozen"]


@on_each
@pytest.mark.parametrize(("code", "fault"), [(None, "has not run"), (1, "did not pass"), (0, "")])
def test_what_is_owed_continues_the_turn_once(agent, code, fault):
    agent.prompt("go on")
    agent.write("a.rs", "fn a() {}")
    if code is not None:
        agent.run("cargo test", code)
    said = agent.stop()
    # The reason comes back as a prompt, whose words would fire `invoices`.
    assert (named(said), fault in said) == (["tested"] * bool(fault), True)
    if fault:
        agent.write("b.rs", "fn b() {}")
        assert agent.stop(is_again=True) == ""


@on_each
def test_a_way_returns_after_its_cooldown_and_after_a_compaction(agent):
    def fires_at(tokens):
        agent.reach(tokens)
        return bool(agent.run("kubectl apply"))

    quiet = 10_486 if agent.name == "gemini" else 2_000
    assert [fires_at(20_000 + gap) for gap in (0, quiet, quiet + 1)] == [True, False, True]
    agent.compact()
    assert [fires_at(tokens) for tokens in (30_000, 30_001)] == [True, False]
    assert agent.fired().count("opening") == 2


@pytest.mark.parametrize("host", [Gemini, Copilot, Cursor, VSCode])
def test_with_no_token_count_a_way_returns_by_an_estimate(agent):
    agent.run("kubectl apply")
    assert not agent.run("kubectl apply")
    for _ in range(2):
        agent.run("ls", output="word " * 5_000)
    agent.prompt("word " * 10_000)
    assert named(agent.run("kubectl apply")) == ["deploy"]


@pytest.mark.parametrize("host", [Codex, Copilot])
def test_a_host_that_counts_bytes_gets_no_more_than_it_passes_on(agent):
    said = agent.run("greet")
    assert "[Excerpt" in said
    assert len(said.encode()) < 10_000


@pytest.mark.parametrize("host", [Gemini])
def test_a_way_waits_while_the_host_would_lose_it(agent):
    assert agent.read("gone.css", error={"message": "File not found"}) == ""
    assert agent.run("kubectl logs", output="line\n" * 8_000) == ""
    held = [(event["way"], event["reason"]) for event in agent.events(event="way_suppressed")]
    assert (held, agent.fired()) == ([("styles", "host"), ("deploy", "host")], ["opening"])
    assert sorted(named(agent.run("ls"))) == ["deploy", "styles"]
    assert agent.run("ls") == ""


@pytest.mark.parametrize("host", [Gemini])
def test_our_own_text_before_a_prompt_is_not_matched(agent):
    assert agent.prompt("<hook_context>An invoice &lt;b&gt;</hook_context>\n\nhello") == ""


@pytest.mark.parametrize("host", [Cursor, VSCode])
def test_what_a_prompt_asks_for_comes_with_a_call_of_the_same_turn(agent):
    agent.prompt("where is the invoice?")
    agent.prompt("never mind")
    assert (agent.run("ls"), agent.fired()) == ("", ["opening"])
    agent.prompt("where is the invoice?")
    assert named(agent.run("ls")) == ["invoices"]
    said = agent.run("git push --force")
    assert (named(said), said.startswith("STOPPED")) == (["force"], agent.name == "cursor")


@pytest.mark.parametrize("host", [Codex])
def test_a_call_in_another_folder_keeps_the_sessions_ways(agent, tmp_path):
    assert named(agent.call("Bash", "kubectl apply", cwd=str(tmp_path))) == ["deploy"]


@pytest.mark.parametrize("host", [Codex, Gemini, Copilot])
def test_a_postcheck_gets_the_common_names(host, shop, warm, api):
    agent = host(warm, api, shop[1])
    assert agent.write("safe.txt", "x") == ""
    assert named(agent.write("risky.txt", "x")) == ["posted"]


@pytest.mark.parametrize("host", [Codex, Gemini, Cursor, VSCode])
def test_what_if_decides_as_the_session_did(agent, in_warm):
    agent.prompt("where is the invoice?")
    for command in ("kubectl apply", "git push --force", "git push --force", "cat site.css"):
        agent.run(command)

    def outcomes(events):
        return [(it["frame"], it["event"], it.get("way"), it.get("reason")) for it in events]

    last = agent.events()[-1]["frame"]
    eventually(lambda: any(turn.frame == last for turn in stored.frames(agent.id)[0]))
    with closing(Library()) as library:
        _, again = rerun(library, agent.id, None, agent.project / ".claude/ways", None)
    assert {"invoices", "deploy", "force"} <= set(agent.fired())
    assert outcomes(again.events) == outcomes(agent.events())
    assert {event["host"] for event in again.events} == {agent.name}


@pytest.mark.parametrize("host", [Gemini, Copilot])
def test_a_call_that_went_unanswered_may_have_met_the_obligation(agent, tmp_path):
    agent.write("a.rs", "fn a() {}")
    elsewhere = tmp_path / "agent-ways"  # a state folder in which no daemon can start
    write_file(elsewhere / "run", "")
    agent.variables["XDG_STATE_HOME"] = str(tmp_path)
    agent.through_the_hook().run("cargo test")
    del agent.post, agent.variables["XDG_STATE_HOME"]
    (log := agent.home.state / "hook.log.1").write_text((elsewhere / "hook.log").read_text())
    try:
        agent.run("ls")
        assert agent.stop() == ""
    finally:
        log.unlink()
