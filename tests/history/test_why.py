"""`hookclient why`: each cause, on sessions that the daemon decided."""

import json
import os
import subprocess
import time

import pytest

from tests.support.direct import hookclient
from tests.support.home import write_file, write_way
from waysd.base.errors import UserError
from waysd.history.replay.session import Session, is_remark, numbered
from waysd.history.why.arrival import arrival
from waysd.history.why.inquiry import inquire
from waysd.record.stored import Turn


@pytest.fixture
def why(direct, library):
    """Cause to the finding's text."""

    def why(way, turn=None):
        found = inquire(library, way, turn, direct.stored().id, None, "")["findings"]
        return {finding.cause: f"{finding.explanation} {finding.remedy}" for finding in found}

    return why


def backdate(path):
    os.utime(path, (time.time() - 60,) * 2)


def test_a_fire_is_checked_against_the_transcript(direct, why):
    text = direct.edit("a.py", tool_use_id="call-1")
    assert why("python").keys() == {"fired", "arrival_unknown"}

    def add(**row):
        with direct.transcript.open("a") as file:
            print(json.dumps(row), file=file)

    add(type="attachment", attachment={"type": "hook_success", "stdout": text})
    add(type="user", message={"content": [{"type": "tool_result", "content": text}]})
    assert "not_arrived" in why("python")
    context = {"type": "hook_additional_context", "content": [text], "toolUseID": "call-1"}
    add(type="attachment", attachment=context)
    assert why("python")["arrived"].strip() == "The text arrived: it is in the transcript."
    add(type="system", subtype="compact_boundary")
    assert "A compaction has dropped it" in why("python")["arrived"]


def test_the_cooldown_is_the_one_of_that_time(direct, why):
    write_way(direct.ways, "notes", files="txt", refire=0.1)
    direct.reach(1_000)
    direct.edit("a.txt")
    direct.reach(6_000)
    direct.edit("b.txt")
    write_way(direct.ways, "notes", files="txt", refire=0.5)
    found = why("notes", 2)
    assert "at 1,000 tokens and stays quiet for 20,000 more" in found["cooldown"]
    assert "15,000 were still to go" in found["cooldown"]
    assert found["fired_earlier"].strip() == "It last fired at turn 1."
    with pytest.raises(UserError, match="has turns 1 to 2, and no 9"):
        why("notes", 9)


def test_scores(direct, why):
    direct.indexed().prompt("i can't commit to dinner with my parents on friday")
    assert "keyword floor" in why("commits")["keyword_floor"]
    assert "the threshold is 0.50" in why("migrations")["below_threshold"]
    assert "It fires on `files: " in why("python")["no_trigger"]
    direct.configure("semantic_fire_probability: 1\nnear_miss_margin: 0.9\n")
    direct.trust()
    direct.indexed().prompt("squash and amend the staged git changes")
    assert "needed 1.00" in why("commits")["near_miss"]
    direct.prompt("<task-notification>commit</task-notification>")
    assert "not_typed" in why("commits")


def test_what_keeps_a_way_out(direct, why):
    for name, keys in {
        "toggled": {},
        "muted": {},
        "elsewhere": {"scope": "subagent"},
        "conditional": {"when": "{file_exists: flag}"},
    }.items():
        write_way(direct.ways, name, files="txt", **keys)
    direct.configure("ways: {toggled: false}\n")
    hookclient("mute", "muted", "--project", direct.project)
    direct.edit("a.txt")
    # Each cause has gone by the time that the question is asked.
    hookclient("unmute", "muted", "--project", direct.project)
    direct.configure("")
    (direct.project / "flag").touch()
    assert "`ways:` in the settings" in why("toggled")["switched_off"]
    assert "hookclient unmute muted" in why("muted")["muted"]
    assert "it is for subagent" in why("elsewhere")["out_of_scope"]
    assert "file_exists: flag" in why("conditional")["condition"]
    direct.edit("b.txt", agent_id="one")
    assert "a subagent is an agent" in why("elsewhere")["out_of_scope"]


def test_files_that_are_broken_shadowed_or_new(direct, why):
    broken = write_file(direct.ways / "broken/broken.md", "---\nfiles: txt\n")
    shadowing = write_way(direct.ways, "python", files="txt")
    backdate(shadowing)
    direct.trust()
    direct.edit("a.py")
    assert f"{broken}:1: " in why("broken")["parse_error"]
    found = why(str(direct.home.ways / "python/python.md"))
    assert str(shadowing) in found["shadowed"]
    assert "`files: txt`" in found["no_match"]
    write_way(direct.ways, "broken", files="py")
    write_way(direct.ways, "new", files="py")
    assert "mended since" in why("broken")["parse_error"]
    assert "would match now" in why("new")["edited_since"]
    with pytest.raises(UserError, match="Did you mean delivery/commits"):
        why("comits")


def test_the_cause_is_the_one_that_answers_the_question(direct, library):
    def verdict(way):
        found = inquire(library, way, None, direct.stored().id, None, "")
        return found["fired"], found["cause"]

    write_way(direct.ways, "python", files="py")
    write_way(direct.ways, "gardens", description="pruning roses", vocabulary="roses", files="rose")
    write_file(direct.ways / "data/migrations/migrations.md", "---\nfiles: txt\n")
    direct.trust()
    direct.indexed().prompt("hello there")
    direct.edit("a.py")
    direct.edit("b.py")
    assert verdict("python") == (True, "fired")
    assert verdict(str(direct.home.ways / "python/python.md")) == (False, "shadowed")
    assert verdict("migrations") == (False, "parse_error")
    assert verdict("gardens") == (False, "below_threshold")
    backdate(write_way(direct.ways, "moved", files="py"))
    assert verdict("moved") == (False, "edited_since")
    opening = write_way(direct.ways, "awaiting", trigger="file-exists", path="a")
    os.utime(opening, (time.time() + 2,) * 2)
    assert verdict("awaiting") == (False, "edited_since")


@pytest.mark.parametrize("program", ["ways", "hookclient"])
def test_the_command_that_asks_is_not_the_call_asked_about(direct, library, program):
    write_way(direct.ways, "deploy", commands="^deploy")
    direct.prompt("ship it")
    direct.call("Bash", {"command": "make ship"})
    direct.call("Bash", {"command": f"{program} why deploy"})
    found = inquire(library, "deploy", None, direct.stored().id, None, "")["findings"]
    assert [finding.moment for finding in found] == ["bash: make ship"]


@pytest.mark.parametrize(
    ("text", "is_one"),
    [
        ("run ways why billing", True),
        ("what does `ways feedback wrong` do here", True),
        ("list the ways feedback reaches the support team", False),
    ],
)
def test_a_prompt_names_our_command_only_as_a_command(text, is_one):
    assert is_remark([Turn("", "main", "prompt", {"text": text})]) is is_one


def test_a_check_without_room_is_not_taken_for_its_way(direct, why):
    write_way(direct.ways, "notes", files="txt")
    direct.edit("a.txt")
    write_way(direct.ways, "large", "x" * 9_000, files="big")
    check = f"---\nfiles: big\n---\n## check\n{'y' * 2_000}\n"
    write_file(direct.ways / "notes/notes.check.md", check)
    direct.edit("big.txt")
    assert why("notes", 2).keys() == {"cooldown", "check_held", "fired_earlier"}


def test_a_later_showing_does_not_prove_that_an_earlier_one_arrived(tmp_path):
    path = tmp_path / "t.jsonl"
    context = {"type": "hook_additional_context", "content": ['Guidance "a", from here']}
    row = {"type": "attachment", "attachment": context, "timestamp": "2026-01-01T11:00:00.5Z"}
    path.write_text(json.dumps(row))
    about = "main", "prompt", {"transcript": str(path)}, [{"event": "way_fired", "way": "a"}]
    session = Session("s", "", numbered([Turn(f"2026-01-01T{h}:00:00Z", *about) for h in (10, 11)]))
    found = [arrival("a", session, turn, stopped=False).cause for turn in session.turns]
    assert found == ["not_arrived", "arrived"]


def test_budget_and_deadline(direct, why):
    for name in "abc":
        write_way(direct.ways, name, "x" * 4_000, files="txt")
    direct.edit("a.txt")
    assert "10,000 characters" in why("c")["budget"]
    direct.edit("a.py", late=True)
    assert why("python", -1).keys() == {"too_late"}


def test_an_index_that_was_not_ready(direct, why):
    body = "\n".join(f"## Part {n}\n{direct.id} {'filler words ' * 30}" for n in range(30))
    write_way(direct.ways, "slow", body, description=f"gardens {direct.id}", vocabulary="roses")
    direct.prompt("hello", late=True)
    assert "index_not_ready" in why("slow")


def test_a_daemon_that_was_down(home):
    assert "No session is recorded" in home.hookclient("why", "python")
    session = home.session()
    (home.state / "run/daemon.lock").mkdir(parents=True)  # so that none can start
    (home.state / "run").chmod(0o700)
    assert session.prompt("write the commit message") == ""
    (home.state / "run/daemon.lock").rmdir()
    found = json.loads(home.hookclient("why", "commits", "--json"))
    assert (found["session"], found["fired"], found["cause"]) == (session.id, False, "daemon_down")


def test_a_pattern_is_known_to_see_a_calls_description(direct, why):
    backdate(write_way(direct.ways, "zebra", pattern="zebra", pattern_strict="true"))
    direct.bash("ls", "list files")
    assert "Nothing here matched `pattern: zebra`" in why("zebra", -1)["no_match"]
    assert "BODY OF zebra" in direct.bash("ls", "list zebra")


def test_a_tool_that_is_never_heard_of_or_not_yet_is_named(direct, why):
    backdate(write_way(direct.ways, "reads", tool_name="^Grep$"))
    backdate(write_way(direct.ways, "after", tool_name="^Bash$", tool_event="PostToolUse"))
    direct.bash("ls")
    assert "No hook is installed for Grep" in why("reads")["no_match"]
    assert "at PostToolUse, and this was PreToolUse" in why("after")["no_match"]


@pytest.mark.parametrize("began", ["main/src", "tree/src"])
def test_tools_agree_with_the_hook_from_anywhere_in_a_repository(direct, monkeypatch, began):
    top = direct.project
    main, git = top / "main", ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    write_way(main / ".claude/ways", "deploy", commands="deploy")
    backdate(write_way(main / "shop/.claude/ways", "styles", paths="'**/*.css'"))
    for folder in ("src", "docs"):
        write_file(main / folder / "file", "")
    for step in ("init", "add .", "commit -m a", "worktree add ../tree"):
        subprocess.run([*git, *step.split()], cwd=main, check=True, capture_output=True)
    direct.project = top / began
    assert "BODY OF deploy" in direct.bash("deploy")
    direct.edit("../shop/a.txt")
    assert "BODY OF styles" in direct.edit("../shop/a.css")
    direct.stored()

    def asked(*arguments):
        return json.loads(hookclient(*arguments, "--json"))

    for place in ("main", "main/docs", "tree/docs"):
        monkeypatch.chdir(top / place)
        for named in ([], ["--project", "."]):
            found = asked("why", "deploy", "--turn", 1, *named)
            assert (found["session"], found["cause"]) == (direct.id, "fired")
        assert asked("why", "styles", "--turn", 2)["cause"] == "no_match"
        assert {row["way"] for row in asked("tune", "tokens")["ways"]} == {"deploy", "styles"}
        for path, fired in (("shop/a.css", ["styles"]), ("src/a.css", [])):
            path = os.path.relpath(top / place.partition("/")[0] / path)
            assert asked("author", "match", "--as", "file", path)["fired"] == fired
        assert asked("author", "lint")["files"] == 2
    again = hookclient("replay", "--session", direct.id, "--against", main / "docs", "--json")
    assert json.loads(again)["changes"] == []
