"""Guidance before the act."""

import time

from tests.support.home import write_way
from waysd import data
from waysd.corpus.roots import merge, scan_root
from waysd.corpus.way import Root

PUSH = {"command": "cd x && git push --force"}


def write_guard(root, **keys):
    write_way(
        root, "guard", commands="git push.*--force", pattern="force", **{"interrupt": "Yes"} | keys
    )


def is_stopped(session, arguments=PUSH, **fields):
    return session.call("Bash", arguments, **fields).get("permissionDecision") == "deny"


def test_a_call_is_stopped_once_and_its_retry_is_left_to_claude_code(session):
    write_guard(session.ways)
    write_way(session.ways, "also", commands="git push")
    session.trust()
    assert "BODY OF guard" in session.prompt("force it")  # does not spend the interrupt
    output = session.call("Bash", PUSH)
    assert output["permissionDecision"] == "deny"
    assert "BODY OF guard" in output["permissionDecisionReason"]
    assert "you may repeat the call" in output["permissionDecisionReason"]
    assert output["additionalContext"].count("BODY OF") == 1
    assert [session.call("Bash", PUSH) for _ in range(2)] == [{}, {}]
    assert session.events(way="guard")[1]["interrupt"] == "true"

    assert is_stopped(session, agent_id="a1")
    session.reach(31_000)
    assert is_stopped(session)


def test_the_retry_passes_even_with_no_cooldown(session):
    write_guard(session.ways, refire=0)
    session.trust()
    stopped = []
    for tokens in (1_000, 4_000, 7_000, 10_000):
        session.reach(tokens)
        stopped.append(is_stopped(session))
    assert stopped == [True, False, True, False]


def test_only_the_command_or_the_file_itself_interrupts(session):
    write_guard(session.ways, pattern_strict="true", files="prod")
    session.trust()
    assert not is_stopped(session, {"command": 'echo "git push --force"', "description": "force"})
    assert session.call("Write", {"file_path": "prod.yaml"})["permissionDecision"] == "deny"


def test_an_untrusted_project_only_informs(session):
    write_guard(session.ways)
    assert list(session.call("Bash", PUSH)) == ["hookEventName", "additionalContext"]


def test_the_users_settings_can_name_a_way_and_a_projects_cannot(home):
    session = home.session()
    session.configure("interrupt: [delivery/commits]\n")
    assert not is_stopped(session, {"command": "git commit"})
    home.configure("bundled: false\ninterrupt: delivery/commits\n")
    assert is_stopped(session, {"command": "git commit"})


def test_an_interrupt_that_came_too_late_is_not_spent(api, session):
    write_guard(session.ways)
    session.trust()
    payload = session.payload("PreToolUse", tool_name="Bash", tool_input=PUSH)
    api.post("/v1/hook", json=payload, headers={"X-Deadline": str(time.time() - 1)})
    assert is_stopped(session)


def test_no_bundled_way_interrupts():
    ways = merge([scan_root(Root("bundled", str(data.BUNDLED_WAYS)))]).ways.values()
    assert [way.id for way in ways if way.interrupt] == []
