"""A cooldown follows what the context really holds."""

import json

import pytest

from tests.session.test_subagents import dispatch, start
from tests.support.home import hook_output, write_file, write_way
from waysd.hosts.claude import transcript


@pytest.fixture
def zebra(session):
    write_way(session.ways, "zebra", pattern="zebra", pattern_strict=True, scope="agent, subagent")
    return session


def add(session, kind, uuid, parent, **message):
    with session.transcript.open("a") as file:
        row = {"parentUuid": parent, "type": kind, "uuid": uuid, "message": message}
        print(json.dumps(row), file=file)


def turn(session, name, parent, tokens, **usage):
    add(session, "user", f"{name}?", parent, content="go on")
    add(session, "assistant", name, f"{name}?", id=name, usage={"input_tokens": tokens, **usage})


def test_an_advisors_requests_are_not_added_up(zebra):
    turn(zebra, "a", None, 88_000)
    assert zebra.prompt("zebra")
    steps = [("message", 90_000), ("advisor_message", 95_000), ("message", 91_000)]
    turn(zebra, "b", "a", 181_000, iterations=[{"type": t, "input_tokens": n} for t, n in steps])
    assert zebra.prompt("zebra") == ""
    turn(zebra, "c", "b", 92_000)
    assert zebra.prompt("zebra") == ""


def test_half_a_surrogate_pair_does_not_hide_a_reply(zebra):
    add(zebra, "assistant", "a", None, content="\udc88", usage={"input_tokens": 170_000})
    assert transcript.last_usage(str(zebra.transcript)).tokens == 170_000


@pytest.mark.parametrize(
    ("parent", "tokens", "has_gone"),
    [("a", 96_000, True), ("b", 109_000, True), ("c", 105_000, False), ("d", 92_000, False)],
    ids=["rewound", "its own prompt edited", "rewound to after it", "thinking dropped"],
)
def test_a_rewind_ends_the_cooldown_of_what_it_takes_back(zebra, parent, tokens, has_gone):
    turn(zebra, "a", None, 95_000)
    turn(zebra, "b", "a", 100_000)
    assert zebra.prompt("zebra")
    turn(zebra, "c", "b", 104_000)
    turn(zebra, "d", "c", 108_000)
    assert zebra.prompt("zebra") == ""
    turn(zebra, "e", parent, tokens)
    assert bool(zebra.prompt("zebra")) is has_gone
    assert zebra.prompt("zebra") == ""


def test_parallel_calls_are_no_rewind(zebra):
    turn(zebra, "a", None, 1_000)
    add(zebra, "assistant", "second call", "a", id="a", usage={"input_tokens": 1_000})
    add(zebra, "user", "result", "a", content=[{"type": "tool_result"}])
    add(zebra, "assistant", "b", "result", id="b", usage={"input_tokens": 2_000})
    assert transcript.rewound(str(zebra.transcript), 1_000) == ()


@pytest.mark.parametrize(("tokens", "has_gone"), [(96_000, True), (98_000, False)])
def test_without_a_chain_of_rows_the_size_of_the_fall_decides(zebra, tokens, has_gone):
    zebra.reach(100_000)
    assert zebra.prompt("zebra")
    zebra.reach(104_000)
    zebra.reach(tokens)
    assert bool(zebra.prompt("zebra")) is has_gone


def test_a_forked_subagent_has_what_its_parent_had(zebra):
    zebra.reach(50_000)
    assert zebra.prompt("zebra")
    assert zebra.edit("a.py")
    assert dispatch(zebra, "zebra", subagent_type="fork") == ""
    assert dispatch(zebra, "zebra", "call-2")
    start(zebra, "twin", "call-1")
    zebra.reach(60_000, agent="twin")
    assert zebra.edit("a.py", agent_id="twin") == ""
    zebra.reach(81_000, agent="twin")
    assert zebra.edit("a.py", agent_id="twin")


@pytest.mark.parametrize("is_written_late", [False, True])
def test_a_forked_session_has_what_its_transcript_shows(warm, zebra, is_written_late):
    shown = {"type": "hook_additional_context", "content": [zebra.prompt("zebra")]}
    fork = warm.session(zebra.project)
    if is_written_late:
        fork.begin("fork")
    write_file(fork.transcript, json.dumps({"type": "attachment", "attachment": shown}) + "\n")
    fork.reach(20_000)
    fork.reach(40_000)
    if not is_written_late:
        fork.begin("fork")
    assert fork.prompt("zebra") == ""
    assert fork.edit("a.py")
    fork.reach(51_000)
    assert fork.prompt("zebra")


def test_an_agent_is_known_by_the_name_in_its_definition(zebra):
    write_file(zebra.project / ".claude/agents/review/one.md", "---\nname: 'auditor'\n---\nAudit.")
    assert dispatch(zebra, "zebra", subagent_type="auditor") == ""
    assert dispatch(zebra, "zebra", subagent_type="one")


def test_a_named_agent_is_a_teammate_where_teams_are_on(warm, session):
    write_way(session.ways, "mate", pattern="zebra", pattern_strict=True, scope="teammate")

    def is_teammate(arguments, teams="1", entry="cli"):
        given = {"prompt": "zebra", **arguments}
        payload = session.payload("PreToolUse", tool_name="Agent", tool_input=given)
        on = {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": teams, "CLAUDE_CODE_ENTRYPOINT": entry}
        return "BODY OF mate" in str(hook_output(warm.hook(payload, **on)))

    assert is_teammate({"name": "a"})
    assert is_teammate({"name": "a"}, teams="True")
    assert not is_teammate({})
    assert not is_teammate({"name": "a"}, teams="")
    assert not is_teammate({"name": "a"}, entry="sdk-cli")
    assert not is_teammate({"name": "a", "isolation": "worktree"})
    assert not is_teammate({"name": "a", "subagent_type": "fork"})
