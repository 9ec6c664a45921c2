"""`/ways`, the status line and the lines about fires."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.direct import hookclient
from tests.support.home import eventually, write_file
from tests.support.resources import CHECKOUT
from waysd.session.chat import PASSED_ON

ASK, IDLE = "write the commit message for this", "what is the capital of Peru"
COMMITS = "delivery/commits"


def reply_to(session, event, **fields):
    return json.loads(session.post(session.payload(event, **fields)) or "{}")


def typed(session, line):
    reply = reply_to(session, "UserPromptSubmit", prompt=line)
    assert reply["decision"] == "block"
    return reply["reason"]


def labels(session):
    listed = json.loads(hookclient("learn", "labels", "--session", session.id, "--json"))
    return [(row["prompt"], row["way"], row["need"]) for row in listed["labels"]]


def status(session, *arguments, **variables):
    payload = json.dumps({"session_id": session.id, "model": {"id": "opus"}})
    return session.home.hookclient("statusline", *arguments, stdin=payload, **variables)


def test_feedback_lands_on_the_turn_that_fired_in_this_session(direct, session):
    assert "COMMIT-GUIDANCE" in direct.indexed().prompt(ASK)
    direct.prompt(IDLE)
    assert "MIGRATION" in direct.prompt(
        "why was there no guidance on the database schema migration?"
    )
    direct.prompt("/ways is noisy about this, is it not")
    session.project = direct.project
    assert "MIGRATION" in session.prompt("add a migration")

    listing = typed(direct.stored(), "/ways")
    costs = [int(event["tokens"]) for event in direct.events(event="way_fired")]
    assert f"Turn 1, prompt: {ASK}\n  fired {COMMITS}, {costs[0]} tokens: " in listing
    assert f"2 fires of 2 ways, about {sum(costs)} tokens." in listing
    explained = typed(direct, "/ways why")
    assert explained.startswith(f"{COMMITS} fired")
    assert f"`/ways wrong {COMMITS}" in explained
    assert typed(direct, "/ways why python").startswith("python did not fire")
    assert "no longer fires" in typed(direct, "/ways:ways wrong")
    assert "now fires" in typed(direct, "/ways missed python")
    assert labels(direct) == [(ASK, COMMITS, "no"), (IDLE, "python", "must")]
    assert direct.count_frames("prompt") == 4

    session.begin("clear")
    assert "COMMIT" not in session.prompt(ASK)
    assert "of python" in typed(direct, "/ways undo")
    assert f"of {COMMITS}" in typed(direct, "/ways undo")
    assert "COMMIT" in session.prompt(ASK)


def test_undo_takes_back_the_last_feedback_in_the_reports_too_though_it_left_no_label(direct):
    def disputed():
        report = hookclient("tune", "precision", "--project", direct.project, "--json")
        return {row["way"] for row in json.loads(report) if row["feedback_wrong"]}

    direct.indexed().prompt(ASK)
    direct.edit("a.py")
    assert "no longer fires" in typed(direct.stored(), "/ways wrong commits")
    assert "Nothing is learnt" in typed(direct, "/ways wrong python")
    assert disputed() == {COMMITS, "python"}
    assert typed(direct, "/ways undo") == "Forgot what you said of python."
    assert (disputed(), labels(direct)) == ({COMMITS}, [(ASK, COMMITS, "no")])
    typed(direct, "/ways undo")
    assert (disputed(), labels(direct)) == (set(), [])


def test_it_silences_through_the_hook_and_answers_while_paused(session):
    def typed(line):
        return json.loads(session.home.hook(session.payload("UserPromptSubmit", prompt=line)))

    assert session.edit("a.py")
    eventually(lambda: "python" in status(session))
    assert f"python is muted in {session.project}" in typed("/ways mute --project")["reason"]
    typed("/ways pause --project")
    eventually(lambda: status(session).endswith(" · paused\n"))
    assert not session.prompt(ASK)
    assert "are paused. /ways resume ends that.\nMuted: python." in typed("/ways")["reason"]
    typed("/ways resume --project")
    assert str(session.project) not in typed("/ways unmute --project")["reason"]
    assert session.prompt(ASK)


def test_where_ways_is_off_the_answer_says_so(direct):
    direct.configure("enabled: false\n")
    answer = typed(direct, "/ways why commits")
    assert "nothing is recorded of this session" in answer
    assert "`enabled: false`" in answer


def test_a_command_does_not_use_up_the_offer_that_a_go_ahead_accepts(direct):
    direct.indexed().prompt(IDLE)
    direct.send("Stop", last_assistant_message="Shall I write the database migration for it?")
    assert "/ways mute" in typed(direct, "/ways help")
    assert "MIGRATION" in direct.prompt("yes")


@pytest.mark.parametrize(
    "line", ["/ways is broken, fix it", "/ways why is this so slow", "/ways pause\nthen commit"]
)
def test_prose_goes_to_the_model_and_the_user_is_told_each_time(direct, line):
    for _ in range(2):
        reply = reply_to(direct, "UserPromptSubmit", prompt=line)
        assert ("decision" in reply, reply["systemMessage"]) == (False, PASSED_ON)


@pytest.mark.parametrize("line", ["/ways-rule commit", "/ways/commit.md is off", "commit /ways"])
def test_a_lookalike_is_an_ordinary_prompt(direct, line):
    assert {*reply_to(direct.indexed(), "UserPromptSubmit", prompt=line)} <= {"hookSpecificOutput"}
    assert direct.stored().count_frames("prompt") == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/ways wrnog", "Did you mean /ways wrong?"),
        ("/ways pause --turn 3", "nothing was done"),
        (" /Ways  --turn 3", "nothing was done"),
        ("/ways mute it.", "no way here has the id it."),
        ("/ways undo", "no feedback to undo"),
        ("/ways wrong", "nothing has fired in this session"),
    ],
)
def test_a_refusal_gives_the_cause_and_keeps_the_line_on_show(direct, line, cause):
    reply = reply_to(direct, "UserPromptSubmit", prompt=line)
    assert cause in reply["reason"]
    assert reply["hookSpecificOutput"]["suppressOriginalPrompt"] is False


def test_notify_gives_a_line_for_each_fire_and_a_subagents_waits_until_it_can_be_seen(direct):
    assert "systemMessage" not in json.loads(direct.post(direct.edit_payload("a.py")))
    direct.configure("notify: true\n")
    told = reply_to(direct.indexed(), "UserPromptSubmit", prompt="commit the schema migration")
    assert sorted(told["systemMessage"].splitlines()) == sorted(
        f"Ways: {event['way']} fired ({event['trigger']}, {event['tokens']} tokens)."
        for event in direct.stored().events(event="way_fired")[1:]
    )
    assert "systemMessage" not in json.loads(direct.post(direct.edit_payload("a.py", agent_id="a")))
    assert "python fired in a subagent" in reply_to(direct, "Stop")["systemMessage"]
    assert not reply_to(direct, "UserPromptSubmit", prompt=IDLE)


def test_an_obligation_shows_until_it_is_met_and_a_stopped_call_names_its_way(direct):
    def run(tool, call, **arguments):
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": call}
        reply = reply_to(direct, "PreToolUse", **fields)
        if "systemMessage" not in reply:
            reply_to(direct, "PostToolUse", tool_response={"stdout": ""}, **fields)
        return reply

    recipe = "tests-before-commit"
    shutil.copytree(CHECKOUT / "docs/recipes" / recipe, direct.ways / recipe)
    direct.trust()
    assert status(direct) == "Ways: nothing yet\n"
    run("Write", "1", file_path=str(direct.project / "a.py"), content="a = 1")
    [fire] = direct.stored().events(event="way_fired")
    line = f"Ways: python · {fire['tokens']} tokens · due: {recipe}\n"
    eventually(lambda: status(direct) == line)
    direct.send("Stop")
    direct.prompt(IDLE)
    assert status(direct.stored()) == line
    told = run("Bash", "2", command="git commit -m a")["systemMessage"]
    assert told == f"Ways: {recipe} stopped this call."
    run("Bash", "3", command="make test")
    eventually(lambda: "due" not in status(direct))
    hookclient("purge", "--session", direct.id, "--yes")
    assert status(direct) == "Ways: nothing yet\n"


def test_the_status_line_tells_of_a_silent_daemon_and_starts_none(home):
    session, other = home.session(), home.session()
    write_file(home.state / "hook.log", f"2026-01-01T00:00:00Z {session.id} Stop no answer\n")
    assert "daemon not answering" in status(session)
    assert status(other) == "Ways: nothing yet\n"
    assert status(session, WAYS_OFF="1") == "Ways: off\n"
    assert [path.name for path in home.state.iterdir()] == ["hook.log"]
    write_file(home.state / f"sessions/{session.id}.status", "ways status 1\npython\n{}")
    assert status(session) == "Ways: python\n"


def test_the_status_line_follows_the_users_own_whatever_that_does(home):
    session = home.session()
    assert status(session, "--after", "grep -o opus") == "opus\nWays: nothing yet\n"
    assert status(session, "--after", "printf mine; exit 3") == "mine\nWays: nothing yet\n"
    assert status(session, "--after=no-such-program") == "Ways: nothing yet\n"
    assert "no session" in home.hookclient("statusline", stdin='{"session_id": "../x"}')


def test_the_status_line_imports_only_built_in_modules():
    code = (
        f"import sys; sys.path.append({str(CHECKOUT)!r}); had = {{*sys.modules}};"
        "import hookclient.statusline; print(*{*sys.modules} - had - {*sys.builtin_module_names})"
    )
    loaded = subprocess.check_output([sys.executable, "-I", "-S", "-c", code], text=True).split()
    assert {name.partition(".")[0] for name in loaded} == {"hookclient"}


def test_install_leaves_the_users_status_line(home):
    own = {"type": "command", "command": "mine"}
    write_file(home.claude_settings, json.dumps({"statusLine": own}))
    home.hookclient("install")
    assert json.loads(home.claude_settings.read_text())["statusLine"] == own
    assert (
        "disable-model-invocation: true" in (home.path / ".claude/skills/ways/SKILL.md").read_text()
    )
