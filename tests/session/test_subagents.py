"""Ways carried in a brief, and the switches that keep them out."""

import json

from tests.support.home import write_file, write_way


def dispatch(session, brief, call_id="call-1", **arguments):
    arguments = {"description": "d", "prompt": brief, "x": [1], **arguments}
    output = session.call("Agent", arguments, tool_use_id=call_id)
    if not output:
        return ""
    assert list(output) == ["hookEventName", "updatedInput"]
    assert output["updatedInput"] | {"prompt": brief} == arguments
    assert output["updatedInput"]["prompt"].startswith(brief)
    return output["updatedInput"]["prompt"].removeprefix(brief)


def start(session, agent, call_id):
    meta = session.transcript.with_suffix("") / f"subagents/agent-{agent}.meta.json"
    write_file(meta, json.dumps({"toolUseId": call_id}))


def write_scoped(session):
    for scope in ("agent", "subagent", "teammate"):
        write_way(session.ways, f"for-{scope}", pattern="audit", files="txt", scope=scope)


def test_scope_decides_who_gets_what(session):
    write_scoped(session)
    assert dispatch(session, "audit it, PASSWORD=kept \ud83d").count("BODY OF") == 1
    assert "for-subagent" in dispatch(session, "audit it", "call-2")
    assert dispatch(session, "nothing to do with it") == ""
    assert dispatch(session, "audit it", "call-3", team_name="red").count("BODY OF") == 2
    assert session.events(way="for-teammate")[0]["team"] == "red"

    start(session, "mate", "call-3")
    start(session, "plain", "call-2")
    assert session.edit("a.txt", agent_id="plain").endswith("BODY OF for-agent.")
    assert session.edit("a.txt", agent_id="mate") == ""  # it came in the brief
    session.begin("compact", agent_id="mate")
    assert session.edit("a.txt", agent_id="mate").endswith("BODY OF for-teammate.")


def test_a_brief_is_matched_by_meaning_whatever_the_parent_has_seen(session):
    about = {"description": "git commit messages", "vocabulary": "commit amend squash staged"}
    write_way(session.ways, "commits", scope="agent, subagent", commands="git commit", **about)
    assert "BODY OF commits" in session.bash("git commit")
    session.prompt("hello")  # waits for the index
    assert "BODY OF commits" in dispatch(session, "Write a commit message for the staged changes.")
    start(session, "briefed", "call-1")
    assert "BODY OF commits" not in session.bash("git commit", agent_id="briefed")
    assert "BODY OF commits" in session.bash("git commit", agent_id="other")
    assert "brief  Write a commit" in session.home.hookclient("replay", "--session", session.id)


def test_an_agent_with_its_own_instructions_is_left_alone(session):
    write_scoped(session)
    write_file(session.project / ".claude/agents/auditor.md", "")
    assert dispatch(session, "audit it", subagent_type="auditor") == ""
    assert dispatch(session, "audit it", subagent_type="Explore")


def test_the_off_switches(warm, session):
    def assert_off(switch, agent):
        assert dispatch(session, "audit it", agent) == ""
        assert [session.edit("a.txt", agent_id=agent) for _ in range(2)] == ["", ""]
        logged = session.events(event="injection_suppressed", switch=switch)
        assert [event["lane"] for event in logged] == ["task", "file"]

    write_scoped(session)
    warm.run("ways", "session", "subagents", "off", CLAUDE_CODE_SESSION_ID=session.id)
    session.begin("compact")
    assert_off("session", "a1")
    assert dispatch(warm.session(session.project), "audit it")
    warm.run("ways", "session", "subagents", "on", "--session", session.id)
    assert dispatch(session, "audit it")
    session.configure("subagents: false\n")
    assert_off("config", "a2")
    assert "for-agent" in session.edit("a.txt")


def test_a_message_typed_mid_turn_is_matched_once(session):
    """It comes as a prompt of its own. The transcript's queue holds it too, and is not read."""
    write_way(session.ways, "audit", pattern="audit", refire=0)
    write_way(session.ways, "listener", tool_name="^Nothing$")
    session.prompt("hello", prompt_id="turn")
    assert "BODY OF audit" in session.prompt("also audit it", prompt_id="turn")
    queued = {"type": "queue-operation", "operation": "enqueue", "content": "also audit it"}
    write_file(session.transcript, json.dumps(queued) + "\n")
    session.reach(9_000)
    assert session.call("Bash", {"command": "ls"}, "PostToolUse") == {}
