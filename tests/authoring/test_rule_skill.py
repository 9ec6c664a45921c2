"""The /ways-rule skill, followed from a complaint to a saved rule."""

import json
import re
import subprocess

import pytest

from tests.support.home import Home, write_file

SESSION = "5e55a0a0-0000-4000-8000-000000000001"
NAME = "tests-before-commit"


def write_transcript(path, project):
    """One commit follows the tests, and one does not."""
    edit = "Edit", {"file_path": f"{project}/cart.py", "old_string": "a", "new_string": "b"}
    tests, commit = ("Bash", {"command": "make test"}), ("Bash", {"command": "git commit -am x"})
    rows = [("user", "round the total")]
    for number, (tool, arguments) in enumerate([edit, tests, commit, edit, commit]):
        call = {"type": "tool_use", "id": f"call-{number}", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "ok"}
        rows += [("assistant", [call]), ("user", [result])]
    rows.append(("user", "you keep committing without running the tests"))
    about = {"sessionId": SESSION, "cwd": str(project), "timestamp": "2026-03-02T09:00:00Z"}
    lines = (json.dumps({"type": role, "message": {"content": it}} | about) for role, it in rows)
    write_file(path, "\n".join(lines) + "\n")


@pytest.fixture
def scratch(tmp_path):
    with Home(tmp_path / "home", TMPDIR=str(tmp_path)) as home:
        yield home


def test_a_complaint_becomes_a_tested_rule_that_waits_for_trust(scratch):
    project = scratch.path / "shop"
    write_file(project / "cart.py", "b\n")
    subprocess.run(["git", "init", "-q", project], env=scratch.env, check=True)
    write_transcript(scratch.path / f".claude/projects/shop/{SESSION}.jsonl", project)
    scratch.hookclient("install")
    skill = (scratch.path / ".claude/skills/ways-rule/SKILL.md").read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", skill, re.MULTILINE | re.DOTALL)
    [way], [kept], commands = (
        [text for kind, text in blocks if kind == wanted] for wanted in ("markdown", "yaml", "sh")
    )
    start, lint, audit, keep, test, save = commands
    blanks = {"NAME": NAME}

    def run(script):
        for blank, value in blanks.items():
            script = script.replace(blank, str(value))
        done = subprocess.run(
            ["/bin/sh", "-ec", script], env=scratch.env, cwd=project, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    blanks["DRAFT"] = draft = scratch.path / run(start).splitlines()[0] / NAME
    write_file(draft / f"{NAME}.md", way)
    assert "0 errors, 0 warnings" in run(lint)
    found = run(audit)
    assert found.count("broken on 1 of 2 occasions") == 2
    blanks["SESSION:TURN"] = re.search(rf"{SESSION[:4]}[\w-]*:\d+", found)[0]
    run(keep)
    cases = draft / f"{NAME}.steps.yaml"
    cases.write_text(cases.read_text() + kept)
    assert "2 of 2 cases of steps passed" in run(test)
    assert not (project / ".claude").exists()

    assert "2 of 2 cases of steps passed" in run(save)
    assert (project / f".claude/ways/{NAME}/{NAME}.md").read_text() == way
    assert not (scratch.state / "trust.json").exists()
