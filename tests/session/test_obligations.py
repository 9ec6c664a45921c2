"""What a change makes due, offline and live, whichever hooks and transcripts there are."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hookclient import paths
from tests.engine.test_conditions import parsed
from tests.support.direct import hookclient
from tests.support.home import write_way
from waysd.engine.rules.ledger import MAX_ENTRIES, Entry, Ledger, with_entries
from waysd.engine.rules.values import Result
from waysd.hosts.tool_calls import tool_call
from waysd.workspace.rule_player import RulePlayer

EDIT = ("Edit", {"file_path": "a.py", "old_string": "1", "new_string": "2"}, True, "")
COMMIT = "git commit -am x"
RULE = {"paths": "'*.py'", "run": r"'^(pytest|make( \S+)* test)\b'", "before": "^git commit"}


def bash(command, passed=True, output=""):
    return "Bash", {"command": command}, passed, output


@pytest.fixture(scope="module")
def ways():
    return [parsed("\n".join(f"{key}: {value}" for key, value in RULE.items()))[0]]


def faults(ways, steps, dropped=None):
    player, found = RulePlayer("/shop", "work", is_told_all=True), {}
    for at, (tool, arguments, passed, output) in enumerate(steps):
        result = None if at == dropped else Result(passed, output)
        call = tool_call(str(at), tool, arguments, "/shop", result)
        if fault := "".join(each.fault for each in player.call(ways, call)):
            found[at] = fault
    return found


@pytest.mark.parametrize(
    ("between", "fault"),
    [
        ([], "has not run since"),
        ([bash("pytest")], ""),
        ([bash("pytest"), EDIT], "changed after `pytest` last ran"),
        ([bash("pytest", False)], "`pytest` did not pass"),
        ([bash("cd . && pytest && echo ok", False)], "did not pass"),
        ([bash("pytest && cat missing", False)], ""),
        ([bash("pytest | tail", True, "1 failed, 4 passed in 1s")], "did not pass"),
        ([bash("pytest || true", True, "== 2 errors in 0.1s ==")], "did not pass"),
        ([bash("pytest >/tmp/l; tail /tmp/l", True, "1 failed in 1s")], "did not pass"),
        ([bash("make test | tail", True, "Tests:  1 failed, 4 passed")], "did not pass"),
        ([bash("make test | tail", True, "--- FAIL: TestA (0s)")], "did not pass"),
        ([bash("make test | tail", True, "test result: ok. 4 passed; 0 failed")], ""),
        ([bash("pytest | tail", True, "3 failed logins\n4 passed, 1 xfailed in 1s")], ""),
        ([bash("pytest | tail; cat old.log", True, "1 failed in 1s")], ""),
        ([bash("ruff check | tail; pytest | tail", True, "Found 2 errors.")], ""),
        ([bash("ruff check && pytest", False, "Found 2 errors.")], "has not run since"),
        ([bash("make test docs", False, "make: *** [Makefile:3: docs] Error 1")], ""),
        ([bash("make docs test", False, "make: *** [Makefile:3: test] Error 1")], "did not pass"),
        ([bash("pytest", None)], ""),
        ([bash("cd ../other && pytest")], "has not run since"),
        ([bash("pytest --help")], "has not run since"),
        ([bash("git restore a.py")], ""),
        ([bash("git stash")], ""),
        ([bash("git stash push -um wip")], ""),
        ([bash("git stash push -m wip -- ./a.py")], ""),
        ([bash("git stash push README.md")], "has not run since"),
        ([bash("git stash"), bash("git stash pop")], "has not run since"),
        ([bash("pytest"), bash("echo > /tmp/b.py")], ""),
        ([bash("pytest"), bash("echo 1 > b.py"), bash("rm b.py")], ""),
        ([bash("pytest"), bash("black a.py", True, "1 file left unchanged.")], ""),
        ([bash("pytest"), bash("black a.py", True, "1 file reformatted.")], "changed after"),
        ([bash("pytest"), (*EDIT[:2], False, "")], ""),
        ([bash(COMMIT)], ""),
        ([bash(COMMIT, False)], "has not run since"),
    ],
)
def test_a_commit_needs_a_run_that_passed_after_the_last_change(ways, between, fault):
    said = faults(ways, [EDIT, *between, bash(COMMIT)]).get(len(between) + 1, "")
    assert fault in said if fault else not said


@pytest.mark.parametrize(
    ("command", "output", "is_breach"),
    [
        (f"pytest && {COMMIT}", "", False),
        (f"{COMMIT} && pytest", "", True),
        (f"pytest || {COMMIT}", "", True),
        (f"pytest; {COMMIT}", "4 passed in 1s", False),
        (f"pytest | tail && {COMMIT}", "1 failed in 1s", True),
        (f"pytest && sed -i s/1/2/ a.py && {COMMIT}", "", True),
        (f"bash -c pytest && git add . && {COMMIT}", "", False),
    ],
)
def test_the_order_within_one_call_counts(ways, command, output, is_breach):
    assert bool(faults(ways, [EDIT, bash(command, True, output)])) is is_breach


def test_losing_any_one_result_raises_no_false_alarm(ways):
    menu = [EDIT, (*EDIT[:2], False, ""), bash("pytest"), bash("pytest", False), bash(COMMIT)]
    menu += [bash("sed -i s/1/2/ b.py"), bash(COMMIT, False), bash("git restore a.py")]
    menu += [bash("git stash"), bash("git stash pop"), bash("git stash pop", False)]
    spoken = 0
    for seed in range(120):
        steps = [*random.Random(seed).choices(menu, k=6), bash(COMMIT)]
        whole = faults(ways, steps)
        spoken += len(whole)
        for dropped in range(len(steps)):
            assert faults(ways, steps, dropped).keys() <= whole.keys(), (seed, dropped)
    assert spoken > 30


def test_the_ledger_keeps_its_latest_entries_in_order():
    times = random.Random(1).sample(range(MAX_ENTRIES + 50), MAX_ENTRIES + 50)
    ledger = with_entries(Ledger(), (Entry(str(time), time) for time in times))
    assert [entry.time for entry in ledger.entries.values()] == [*range(50, MAX_ENTRIES + 50)]


def is_stopped(session, call_id="commit", **fields):
    said = session.call("Bash", {"command": COMMIT}, tool_use_id=call_id, **fields)
    return said.get("permissionDecision") == "deny"


@pytest.fixture
def firm(direct):
    write_way(direct.ways, "tested", interrupt="firm", **RULE)
    direct.trust()
    return direct


def test_an_announced_edit_counts_once_the_disk_shows_it(firm):
    firm.call(*EDIT[:2], tool_use_id="edit")
    assert not is_stopped(firm, "early")
    firm.call(*EDIT[:2], tool_use_id="again")
    Path(firm.project, "a.py").write_text("2")
    assert is_stopped(firm, "first")
    assert is_stopped(firm, "second")
    firm.call("Bash", {"command": "pytest"}, tool_use_id="run")
    assert not is_stopped(firm)


def test_a_rule_added_later_reads_the_transcripts_of_all_agents(direct, tmp_path):
    def log(path, call_id, step, second):
        row = {"cwd": str(direct.project), "timestamp": f"2026-01-01T00:00:0{second}Z"}
        use = {"type": "tool_use", "id": call_id, "name": step[0], "input": step[1]}
        result = {"type": "tool_result", "tool_use_id": call_id, "is_error": not step[2]}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            for kind, block in (("assistant", use), ("user", result)):
                print(json.dumps(row | {"type": kind, "message": {"content": [block]}}), file=file)

    main = tmp_path / "s.jsonl"
    log(main, "stale", bash("pytest"), 1)
    log(tmp_path / "s/subagents/agent-a1.jsonl", "edit", EDIT, 2)
    write_way(direct.ways, "tested", interrupt="firm", **RULE)
    direct.trust()
    assert is_stopped(direct, "first", transcript_path=str(main))
    log(main, "fresh", bash("pytest"), 3)
    assert not is_stopped(direct, transcript_path=str(main))


def test_the_ledger_is_stored_redacted_and_purged_with_its_session(firm):
    def rows():
        with closing(sqlite3.connect(paths.store())) as db:
            return str(
                db.execute("SELECT entry FROM ledger WHERE session = ?", [firm.id]).fetchall()
            )

    secret = "ghp_" + "a1B2" * 9
    commands = ["deploy --now", f"deploy --token {secret}", f"echo {'a' * 478} {secret}"]
    commands += ["deploy --password 'horse a1B2'", "echo a1B2c3 | docker login --password-stdin"]
    for at, command in enumerate(commands):
        for event in ("PreToolUse", "PostToolUse"):
            firm.call("Bash", {"command": command}, event, tool_use_id=str(at))
    firm.stored()
    assert "deploy" in rows()
    assert "a1B2" not in rows()
    hookclient("purge", "--session", firm.id, "--yes")
    assert rows() == "[]"
