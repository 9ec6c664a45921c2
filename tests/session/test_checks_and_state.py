"""Checks, state triggers, core.md and the tool lane."""

import pytest

from tests.support.home import write_file, write_way
from tests.support.workspaces import REFERENCE

CHECK = (
    "---\n{keys}\n---\nDropped.\n## anchor\nANCHOR.\n## check: now\nREMINDER.\n## Notes\nDropped."
)


def write_check(root, way, keys):
    return write_file(root / way / f"{way.rpartition('/')[2]}.check.md", CHECK.format(keys=keys))


def test_a_check_pulls_in_its_way_and_then_fades(session):
    write_way(session.ways, "deploy", pattern="never typed")
    write_check(session.ways, "deploy", "commands: ^kubectl")
    assert session.bash("kubectl apply") == (
        'Guidance "deploy", from this project\'s ways:\nBODY OF deploy.\n\n'
        'Check "deploy", from this project\'s ways:\nANCHOR.\n\nREMINDER.'
    )
    assert session.events(event="way_fired")[0]["trigger"] == "check-pull"
    again = [session.bash("kubectl apply") for _ in range(6)]
    # 3 (ln(distance + 1) + 1) / n against 2: 2.54, 2.10, 1.79, 1.96, 2.09, 1.77
    assert [bool(text) for text in again] == [True, True, False, False, True, False]
    assert ["ANCHOR" in text for text in again if text] == [False, False, True]
    first, second, *_ = session.events(event="check_fired")
    assert (first["check"], first["distance"], first["effective_score"]) == (
        "deploy",
        "30",
        "13.30",
    )
    assert (second["fire_count"], second["effective_score"], second["anchored"]) == (
        "2",
        "2.54",
        "false",
    )
    session.begin("compact")
    assert "BODY OF deploy" in session.bash("kubectl apply")
    assert session.events(event="check_fired")[-1]["fire_count"] == "1"


def test_a_check_and_its_way_fit_together_or_not_at_all(session):
    write_way(session.ways, "first", "x" * 6000, files="txt")
    write_way(session.ways, "pair", "y" * 3880, pattern="never typed")
    write_check(session.ways, "pair", "files: txt")
    assert "pair" not in session.edit("a.txt")
    assert session.events(event="way_suppressed")[0]["kind"] == "check"
    assert session.edit("a.txt").count('"pair"') == 2


def test_a_check_is_shadowed_apart_from_its_way_and_switched_off_with_it(session):
    write_check(session.ways, "python", "files: txt")
    assert "PYTHON-GUIDANCE" in session.edit("a.txt")
    session.configure("ways:\n  python: false\n")
    session.trust()
    assert session.edit("a.txt") == ""


def test_a_semantic_check_borrows_its_ways_probability(warm, session):
    write_check(session.ways, "data/migrations", "description: a\nvocabulary: b")
    session.configure(REFERENCE)
    session.trust()
    session.prompt("hello")  # waits for the index
    assert "REMINDER" not in session.bash("ls")
    assert "REMINDER" in session.edit("database/migration/alter_table_backfill_column.txt")
    assert 0.5 <= float(session.events(event="check_fired")[0]["match_score"]) <= 1


def test_a_session_start_way_comes_once_for_each_context(session):
    write_way(session.ways, "hello", trigger="session-start", refire=0.01)
    assert "BODY OF hello" in session.begin()
    session.reach(150_000)
    assert (session.prompt("hi"), session.begin("resume")) == ("", "")
    assert session.begin("compact", agent_id="a1") == ""
    assert "BODY OF hello" in session.begin("compact")
    assert {event["trigger"] for event in session.events(way="hello")} == {"state"}


def test_a_context_threshold(session):
    write_way(session.ways, "full", trigger="context-threshold", threshold=75, refire=0.1)
    write_way(session.ways, "never", trigger="context-threshold")
    session.reach(149_999)
    assert session.prompt("hi") == ""
    session.reach(150_000)
    assert session.prompt("<task-notification>done") == ""
    assert session.prompt("hi").endswith("BODY OF full.")
    assert session.prompt("hi") == ""
    session.reach(171_000)
    assert "BODY OF full" in session.prompt("hi")


def test_a_file_that_exists(session):
    write_way(session.ways, "todo", trigger="file-exists", path="**/notes/todo-*.md")
    assert session.begin() == ""
    write_file(session.project / "app/notes/todo-1.md", "")
    assert "BODY OF todo" in session.prompt("hi")
    write_way(session.ways, "merging", trigger="file-exists", path=".git/MERGE_HEAD")
    write_file(session.project / ".git/MERGE_HEAD", "")
    assert session.prompt("hi").endswith("BODY OF merging.")
    assert session.prompt("hi") == ""


def test_core_comes_from_the_shipped_root_alone_after_its_macro(home):
    shipped = home.path / ".claude/hooks/ways"
    write_file(shipped / "core.md", "---\nmacro: prepend\n---\nSTANDING.")
    write_file(shipped / "macro.sh", "echo TABLE")
    write_file(home.ways / "core.md", "---\n---\nNOT READ.")
    write_way(home.ways, "a", trigger="session-start")
    session = home.session()
    first, _, second = session.begin().partition("STANDING.")
    assert (first.endswith("TABLE\n\n"), "BODY OF a" in second) == (True, True)
    assert "NOT READ" not in first + second
    assert session.prompt("hi") == ""


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse", "PostToolUseFailure"])
def test_tool_name_and_event(session, event):
    keys = {} if event == "PreToolUse" else {"tool_event": f"[{event}]"}
    write_way(session.ways, "plan", tool_name="^ExitPlanMode$", **keys)
    assert session.call("EnterPlanMode", {}, event) == {}
    for other in {"PreToolUse", "PostToolUse", "PostToolUseFailure"} - {event}:
        assert session.call("ExitPlanMode", {}, other) == {}
    output = session.call("ExitPlanMode", {}, event)
    assert (output["hookEventName"], "BODY OF plan" in output["additionalContext"]) == (event, True)
    assert session.events()[0]["trigger"] == "tool"
