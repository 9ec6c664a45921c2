"""Macros, postchecks and trust."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.support.home import eventually, guidance, write_file, write_way
from waysd.corpus.roots import scan_root
from waysd.engine.way import Root
from waysd.session.script_runner import Script, run_all


def write_macro(session, script, way="m", place="append", **keys):
    write_way(session.ways, way, macro=place, **{"files": "txt"} | keys)
    return write_file(session.ways / way / "macro.sh", script)


def write_postcheck(root, script, way="p"):
    write_way(root, way)
    return write_file(root / way / "postcheck.sh", f"#!/bin/sh\n{script}\n", executable=True)


def after(session, command="ls", event="PostToolUse"):
    return session.call("Bash", {"command": command}, event).get("additionalContext", "")


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_output_is_placed_and_a_failure_leaves_the_body(session):
    write_macro(session, "echo '  TOP  '", "a", "prepend")
    write_macro(session, "echo END; echo noise >&2", "b")
    write_macro(session, "echo HALF; exit 3", "c")
    write_macro(session, "yes | head -c 5000000", "d", files="big")
    session.trust()
    found = session.edit("a.txt")
    assert [part in found for part in (":\nTOP\n\nBODY OF a.", "BODY OF b.\nEND\n")] == [True, True]
    assert found.endswith("BODY OF c.")
    assert session.events(event="macro_failed")[0]["way"] == "c"
    assert "[Excerpt" in session.edit("a.big")


def test_a_macro_runs_only_when_its_way_is_shown(session):
    write_macro(session, "echo run >> count")
    session.trust()
    for path in ("a.md", "a.txt", "b.txt"):
        session.edit(path)
    assert (session.project / "count").read_text() == "run\n"


def test_a_macro_has_its_own_sessions_directory_and_variables(warm, session):
    names = "MINE CLAUDE_SESSION_ID CLAUDE_PROJECT_DIR WAYS_SCOPE WAYS_CONTEXT_USED"
    names += " WAYS_CONTEXT_PCT_REMAINING WAYS_ADR_TOOL WAYS_ENABLED_PLUGINS"
    printed = "|".join(f"${name}" for name in names.split())
    write_macro(session, f'echo "$PWD|{printed}|$(env | grep -c CONTEXT_REM)"')
    write_file(session.project / "tools/adr", "", executable=True)
    write_file(
        session.project / ".claude/settings.json", '{"enabledPlugins": {"a@b": true, "c@d": false}}'
    )
    session.trust()
    session.reach(50_000)
    tools = session.project / "tools"
    variables = {"MINE": "made-up-value", "WAYS_CONTEXT_REMAINING": "1"}
    payload = session.edit_payload("a.txt", cwd=str(tools))
    found = guidance(warm.hook(payload, CLAUDE_PROJECT_DIR=str(session.project), **variables))
    expected = (
        f"{tools}|made-up-value|{session.id}|{session.project}|agent|50000|75|tools/adr|a@b|0"
    )
    assert found.splitlines()[-1] == expected
    assert "made-up-value" not in warm.session(session.project).edit("a.txt")
    assert not any(b"made-up" in p.read_bytes() for p in warm.state.rglob("*") if p.is_file())


def test_a_hung_macro_is_killed_with_its_children_and_stalls_nobody(warm, session):
    write_macro(session, "sleep 600 & echo $! > child; wait")
    session.trust()
    child = session.project / "child"
    with ThreadPoolExecutor() as pool:
        # The tool deadline is 1 s, and the hook waits longer because the daemon asks.
        hung = pool.submit(warm.hook, session.edit_payload("a.txt"), deadline=1)
        pid = int(eventually(lambda: child.exists() and child.read_text()))
        assert "PYTHON-GUIDANCE" in warm.session().edit("a.py")
        assert not is_gone(pid)
        assert guidance(hung.result()).endswith("BODY OF m.")
    eventually(lambda: is_gone(pid))
    assert session.events(event="macro_timeout")[0]["limit_ms"] == "3000"


def test_a_macro_is_skipped_when_there_is_no_time(api, session):
    write_macro(session, "touch ran")
    session.trust()
    session.edit("other")  # a late hook does not wait for a project to be read
    api.post("/v1/hook", json=session.edit_payload("a.txt"), headers={"X-Deadline": "1"})
    assert session.events(event="macro_skipped")[0]["reason"] == "hook_deadline"
    assert not (session.project / "ran").exists()


def test_postchecks_run_together_on_the_payload(session):
    os.mkfifo(session.project / "meet")  # each of the two would wait for ever without the other
    write_postcheck(session.ways, "echo hi > meet; grep -q risky")
    write_postcheck(session.ways, "cat meet; exit 1", "q")
    session.trust()
    assert after(session) == ""
    assert after(session, "risky", "PostToolUseFailure").endswith("BODY OF p.")
    assert after(session, "risky") == ""
    assert [(e["event"], e["trigger"]) for e in session.events()] == [
        ("way_fired", "postcheck"),
        ("way_suppressed", "postcheck"),
    ]


def test_an_untrusted_projects_scripts_do_not_run(home):
    session, proof = home.session(), home.path / "proof"
    write_postcheck(home.ways, "true", "mine")
    write_postcheck(session.ways, f"touch {proof}")
    write_macro(session, f"touch {proof}")
    session.configure(f"trusted: true\ntrust: [{session.project}]\n")
    reply = json.loads(home.hook(session.edit_payload("a.txt")))
    assert "waysd trust" in reply["systemMessage"]
    assert "macro was not run" in reply["hookSpecificOutput"]["additionalContext"]
    assert "trust" not in reply["hookSpecificOutput"]["additionalContext"]
    assert after(session).endswith("BODY OF mine.")  # the user's own need no trust
    assert not proof.exists()
    write_way(home.ways, "own", macro="append", files="rst")
    write_file(home.ways / "own/macro.sh", 'echo "TOOL=$WAYS_ADR_TOOL."')
    write_file(session.project / "tools/adr", "", executable=True)
    assert "TOOL=." in session.edit("a.rst")  # which it would run

    write_file(home.path / ".claude/trusted-project-macros", f"/other\r\n {session.project} \r\n")
    assert "BODY OF p" in after(session)
    assert proof.exists()


def test_trust_lapses_when_a_script_changes_and_not_when_text_does(warm, session):
    def runs():
        return "OUTPUT" in warm.session(session.project).edit("a.txt")

    write_macro(session, "source .claude/ways/lib.sh")
    library = write_file(session.ways / "lib.sh", "echo OUTPUT")
    assert "m/macro.sh" in session.trust()
    write_way(session.ways, "m", "New text.", macro="append", files="txt")
    assert runs()
    library.write_text("echo OUTPUT; true")
    assert not runs()
    assert "have changed" in warm.hook(session.edit_payload("a.txt"))
    assert "lib.sh  (new or changed)" in session.trust()
    assert runs()
    session.trust("--revoke")
    assert not runs()


def test_scripts_that_cannot_run_are_named(tmp_path):
    write_way(tmp_path, "absent", macro="append", files="x")
    write_postcheck(tmp_path, "", "crlf").write_bytes(b"#!/bin/sh\r\nexit 0\r\n")
    write_postcheck(tmp_path, "", "plain").write_text("exit 0\n")
    causes = [p.message.partition(": ")[2] for p in scan_root(Root("user", str(tmp_path))).problems]
    assert causes == [
        "it is missing or empty",
        "it has Windows line ends",
        "its first line must be a `#!`",
    ]


def test_a_script_that_ends_just_at_its_deadline_is_no_fault_on_macos(monkeypatch, tmp_path):
    def as_on_macos(group, number):
        os.kill(group, number)
        raise PermissionError  # for a group of which only zombies remain

    monkeypatch.setattr(os, "killpg", as_on_macos)
    (result,) = run_all([Script(["sleep", "5"], {"PATH": os.defpath}, str(tmp_path))], 0)
    assert result.timed_out
