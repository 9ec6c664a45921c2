"""Cooldowns belong to one agent in one session, and last as long as its context does."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.home import guidance, write_way


def test_ten_parallel_edits_inject_once(session):
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(session.edit, [f"{n}.py" for n in range(10)]))
    assert sum(map(bool, replies)) == 1
    assert [event["event"] for event in session.events()].count("way_suppressed") == 1


def test_a_restart_and_a_resume_keep_the_cooldown(home):
    session = home.session()
    assert session.edit("a.py")
    home.hookclient("stop")
    session.begin("resume")
    assert session.edit("a.py") == ""
    assert session.events(reason="refire")


@pytest.mark.parametrize("source", ["compact", "clear"])
def test_a_new_context_resets_it(session, source):
    assert session.edit("a.py")
    session.begin(source)
    assert session.edit("a.py")
    assert session.edit("a.py") == ""
    assert [event["refire_n"] for event in session.events(event="way_fired")] == ["1", "2"]


def test_the_count_left_over_from_before_a_compaction_is_no_baseline(session):
    session.reach(190_000)
    session.begin("compact")
    assert session.edit("a.py")  # the transcript still says 190,000
    session.reach(20_000)
    assert session.edit("a.py") == ""
    session.reach(50_000)
    assert session.edit("a.py") == ""
    session.reach(50_001)
    assert session.edit("a.py")


def test_subagents_and_other_sessions_have_their_own(warm, session):
    assert session.edit("a.py", agent_id="a1")
    assert session.edit("a.py", agent_id="a1") == ""
    assert session.edit("a.py")
    assert warm.session(session.project).edit("a.py")

    session.begin("compact", agent_id="a1")
    assert session.edit("a.py") == ""
    assert session.edit("a.py", agent_id="a1")
    session.reach(5_000, agent="a1")
    session.reach(70_000, agent="a1")
    assert session.edit("a.py") == ""
    assert session.edit("a.py", agent_id="a1")


def test_changing_a_ways_text_resets_it(session):
    write_way(session.ways, "notes", "First.", files=r"\.txt$")
    assert session.edit("a.txt").endswith("First.")
    write_way(session.ways, "notes", "Other.", files=r"\.txt$")
    assert session.edit("a.txt").endswith("Other.")
    assert session.edit("a.txt") == ""


def test_the_window_comes_from_the_model_the_payload_or_the_environment(warm):
    def threshold(session):
        return session.events(event="way_fired")[0]["refire_threshold"]

    by_model, reported, pinned = (warm.session() for _ in range(3))
    by_model.reach(100, model="claude-opus-5-6")
    by_model.edit("a.py")
    reported.reach(100, model="claude-opus-5-6")
    reported.send("Stop", context_window={"context_window_size": 200_000})
    reported.prompt("write the commit message")
    assert guidance(warm.hook(pinned.edit_payload("a.py"), CLAUDE_CONTEXT_WINDOW="10000"))
    assert list(map(threshold, (by_model, reported, pinned))) == ["150001", "30001", "1501"]
