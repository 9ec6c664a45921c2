"""When a broken rule speaks, what it says, and what is kept of it."""

import json

from tests.support.direct import hookclient
from tests.support.home import hook_output, write_way
from waysd.record import stored

SECRET = "ghp_" + "a1B2" * 9


def write(session, text, path="a.py"):
    return session.call("Write", {"file_path": path, "content": text})


def no_print(session, **keys):
    write_way(session.ways, "quiet", paths="'*.py'", adds="print", **keys)


def test_a_rule_stops_each_breach_once_and_names_it_first(direct):
    no_print(direct, interrupt="true")
    direct.trust()
    reason = write(direct, "x\nprint(1)\n")["permissionDecisionReason"]
    assert reason.splitlines()[1].startswith("`a.py:2` gains `print(1)`.")
    assert "BODY OF quiet" in reason
    assert "you may repeat the call" in reason
    assert write(direct, "x\nprint(1)\n") == {}
    assert write(direct, "print(2)\n")["permissionDecision"] == "deny"


def test_a_firm_rule_never_lets_the_call_through(direct):
    no_print(direct, interrupt="firm")
    assert "permissionDecision" not in write(direct, "print(0)\n")  # not yet trusted
    direct.trust()
    for _ in range(7):
        assert "will be stopped again" in write(direct, "print(1)\n")["permissionDecisionReason"]


def test_a_rule_speaks_at_each_breach_whatever_its_cooldown_and_at_nothing_else(direct):
    no_print(direct, refire="once", description="printing in python", vocabulary="print debug")
    assert "quiet" not in direct.prompt("add a debug print in python")
    assert direct.call("Read", {"file_path": "a.py"}) == {}
    said = [write(direct, text) for text in ("print(1)", "print(1)", "print(2)", "log(2)")]
    assert ["BODY OF quiet" in each.get("additionalContext", "") for each in said] == [
        True, False, True, False,
    ]  # fmt: skip


def test_output_is_spoken_of_once_for_each_run_by_whichever_hook_comes(direct):
    write_way(direct.ways, "race", commands="^go test", output="DATA RACE")
    run, seen = (
        {"tool_name": "Bash", "tool_input": {"command": "go test"}},
        "Exit code 1\nDATA RACE",
    )

    def batch(call):
        return direct.send(
            "PostToolBatch", tool_calls=[run | {"tool_use_id": call, "tool_response": seen}]
        )

    assert "has `DATA RACE`" in direct.send(
        "PostToolUseFailure", **run, tool_use_id="1", error=seen
    )
    assert [bool(batch("1")), bool(batch("2"))] == [False, True]


def test_a_turn_is_continued_once_and_only_with_trust(direct):
    write_way(direct.ways, "lint", paths="'*.py'", run="^make lint", before="stop")

    def change(call):
        arguments = {"file_path": "a.py", "content": call}
        for event in ("PreToolUse", "PostToolUse"):
            direct.call("Write", arguments, event, tool_use_id=call)

    def stop(**fields):
        return json.loads(direct.post(direct.payload("Stop", **fields)) or "{}")

    change("1")
    assert "hookSpecificOutput" not in stop()
    direct.trust()
    assert stop(stop_hook_active=True) == {}
    said = hook_output(json.dumps(stop()))
    assert list(said) == ["hookEventName", "additionalContext"]
    assert "whole answer again" in said["additionalContext"]
    assert stop() == {}
    direct.prompt("and the other one")
    change("2")
    assert "BODY OF lint" in stop()["hookSpecificOutput"]["additionalContext"]


def test_a_fault_is_redacted_and_is_not_stored_without_text(direct):
    no_print(direct)
    assert SECRET not in write(direct, f"print('{SECRET}')")["additionalContext"]
    [fired] = direct.events(way="quiet")
    assert "gains `print(" in fired["matched_span"]
    direct.configure("store_text: false\n")
    assert "private words" in write(direct, "print('private words')")["additionalContext"]
    kept = repr([stored.frames(direct.stored().id), direct.events()])
    assert "gains `print(" in kept
    assert SECRET not in kept
    assert "private words" not in kept


def test_what_if_reproduces_the_breaches(direct, tmp_path):
    no_print(direct, interrupt="true")
    direct.trust()
    for text in ("print(1)", "print(1)", "log(1)", "print(2)"):
        write(direct, text)
    write_way(tmp_path, "other", commands="never")
    printed = hookclient("replay", "--session", direct.stored().id, "--against", tmp_path)
    assert "No difference in 4 turns" in printed
    assert len(direct.events(way="quiet", interrupt="true")) == 2
