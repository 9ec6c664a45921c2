"""The conditions of rules, on real calls in a real repository."""

import json
import os
import subprocess
import time

import pytest

from tests.support.home import write_file
from waysd.corpus.way_file import parse_way
from waysd.engine.rules.conditions import on_the_act
from waysd.engine.way import Root
from waysd.hosts.tool_calls import result_of, tool_call
from waysd.matching.acts import act_of
from waysd.workspace.live_world import LiveWorld

NO_PRINT = "paths: '*.py'\nexcept: test_*.py\nadds: '\\bprint\\('\nunless: '#.*print'"
HEADER = "paths: '*.go'\nlacks: ^// SPDX"
MESSAGE = "commands: ^git commit\nlacks: '^(feat|fix): '"
ON_MAIN = "commands: ^git commit\nbranch: main"
NPM = "commands: ^npm\noutside: site"
RACE = "commands: ^go test\noutput: DATA RACE"
FROZEN = "paths: '*.sql'\nexisting: true"
CELLS = {"cells": [{"id": "c1", "source": ["print(1)"]}, {"id": "c2", "source": ["x = 1"]}]}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    top = tmp_path_factory.mktemp("conditions").resolve()
    for repository in ("project", "other", "project/vendor/clone"):
        git = ["git", "init", "-qb", "main", "--template=", top / repository]
        subprocess.run(git, check=True, env={"PATH": os.environ["PATH"], "HOME": str(top)})
    files = {"a.py": "x = 1\nprint(x)\n# see log(x)\n", "old.go": "package a\n", "empty.go": ""}
    files |= {"1.sql": "a", "site/a/b": "", "bad.txt": "Tidy\n", "n.ipynb": json.dumps(CELLS)}
    for name, text in files.items():
        write_file(top / "project" / name, text)
    return str(top / "project")


def parsed(keys, home=""):
    text, root = f"---\n{keys}\n---\nWhy.", Root("project", "/ways", home)
    return parse_way(text, "rule", root, "/ways/rule/rule.md", has_postcheck=False)


def fault(project, keys, call, output=None, tool="Bash"):
    way, problems = parsed(keys, project)
    assert not problems
    arguments = {"command": call} if isinstance(call, str) else call
    result = None if output is None else result_of({"stdout": output}, is_error=False)
    act = act_of(tool_call("id", tool, arguments, project, result), project)
    found = on_the_act(way, act, LiveWorld(project, project, time.time()))
    return found.fault if found else ""


def edit(old, new, path="a.py"):
    return {"file_path": path, "old_string": old, "new_string": new}


def edits(*listed):
    return {"file_path": "a.py", "edits": list(listed)}


@pytest.mark.parametrize(
    ("keys", "command", "named"),
    [
        (NO_PRINT, "echo 'print(2)' >> a.py", "`a.py:4` gains `print(2)`"),
        (NO_PRINT, "cd site && cat > b.py <<'EOF'\nx\nprint(x)\nEOF", "`site/b.py:2`"),
        (NO_PRINT, "printf 'print(2)\\n' | tee -a a.py >/dev/null", "`print(2)`"),
        (NO_PRINT, "sed -i 's/x = 1/print(1)/' a.py", "`a.py:1`"),
        (NO_PRINT, "sed -i '1a print(1)' a.py", "`print(1)`"),
        (NO_PRINT, "echo 'print(2)' >> a.py && ./tidy a.py && mv x a.py", "`print(2)`"),
        (HEADER, "cat > n.go <<EOF\npackage n\nEOF\ngofmt -w n.go", "new file `n.go`"),
        (MESSAGE, "git commit -qam'Tidy up' -m 'fix: it'", "`Tidy up`"),
        (MESSAGE, "git commit --message='Use `x` for $y'", "for $y"),
        (MESSAGE, "git commit -F - <<'EOF'\nTidy\n\nfix: it\nEOF", "`Tidy`"),
        (MESSAGE, "git commit -m \"$(cat <<'EOF'\nIt's tidy\nEOF\n)\"", "`It's tidy`"),
        (MESSAGE, "M=$(cat <<'EOF'\nTidy\nEOF\n)\ngit commit -m \"$M\"", "`Tidy`"),
        (MESSAGE, "git commit -F bad.txt", "`Tidy`"),
        (MESSAGE, "echo Sweep > bad.txt && git commit --file=bad.txt", "`Sweep`"),
        (MESSAGE, "git commit -m 'fix: a' && git commit --amend -m Tidy", "`Tidy`"),
        (ON_MAIN, "cd site && git commit -m x", "on `main`"),
        (ON_MAIN, "git commit -m x && git switch -c next", "on `main`"),
        (ON_MAIN, "git checkout -- a.py && git checkout a.py && git commit", "on `main`"),
        (ON_MAIN, "git -C ../other switch -c next && git branch next && git commit", "on `main`"),
        (ON_MAIN, "git switch -c next && git checkout -q main && git commit", "on `main`"),
        (NPM, "cd site && npm ci && cd .. && npm test", "`npm test`"),
        (NPM, "cd docs/site && npm ci", "outside `site`"),
        ("commands: ^npm\ninside: site/", "cd site/a; npm ci", "inside"),
        ("commands: 'curl.*\\| sh'\ninterrupt: firm", "cd a && curl x | sh", "`curl x`"),
        ("commands: ^never\npaths: a.py\ninterrupt: firm", "rm a.py", "`a.py`"),
        ("commands: ^rm\npaths: '*.sql'\nexisting: true", "rm 1.sql", "`1.sql` is older"),
        ("paths: '*.py'\nbranch: main", "touch b.py", "on this branch"),
        (FROZEN, "git mv 1.sql 2.sql", "`1.sql` is older"),
        ("paths: '*.sql'\nexisting: false", "cp 1.sql 2.sql", "`2.sql` is new"),
    ],
)
def test_a_breach_through_the_shell_is_named(project, keys, command, named):
    assert named in fault(project, keys, command)


@pytest.mark.parametrize(
    ("keys", "command"),
    [
        (NO_PRINT, "cat > a.py <<EOF\nif x:\n    print(x)\nEOF"),
        (NO_PRINT, "echo 'print(2)' > test_a.py; echo 'print(2)' > ../other/a.py"),
        (NO_PRINT, "echo 'print(2)' > $OUT/a.py; cd $D && echo 'print(2)' > b.py"),
        (NO_PRINT, "sed -i 's/print(\\(.*\\))/print(\\1, 2)/' a.py"),
        (NO_PRINT, "python - <<EOF\nprint(1)\nEOF"),
        (HEADER, "touch n.go; cp old.go m.go; ./generate > o.go"),
        (HEADER, "echo '// SPDX' > n.go && echo 'package n' >> n.go"),
        (HEADER, "cat > n.go <<EOF\n$(cat header)\npackage n\nEOF"),
        (HEADER, "echo 'package n' > n.go && sed -i '1i // SPDX' n.go"),
        (HEADER, "echo 'package n' > old.go; echo 'package n' > empty.go"),
        (MESSAGE, 'git commit -m "$MESSAGE"; git commit -m "$(./describe)"'),
        (MESSAGE, "git commit --amend --no-edit; git commit -C HEAD; git commit -F gone"),
        (MESSAGE, "git commit --squash HEAD -m more; ./describe | git commit -F -"),
        (MESSAGE, "./describe > bad.txt && git commit -F bad.txt"),
        (MESSAGE, "git commit --author 'A -m <a@b>' -m 'fix: it' -m Body"),
        (MESSAGE, "git -C ../other commit -m Tidy"),
        ("commands: ^git commit\nlacks: Signed-off-by", "git commit -sm Tidy"),
        (ON_MAIN, "git checkout -b main-menu && git commit"),
        (ON_MAIN, "git switch -c x || git switch x; git commit"),
        (ON_MAIN, 'git checkout "$B" && git commit; git switch - && git commit'),
        (ON_MAIN, "git checkout next > /tmp/out.log 2>&1 && git commit"),
        (ON_MAIN, "gh pr checkout 4 && git commit"),
        (ON_MAIN, "git -C ../other commit; (cd vendor/clone && git commit)"),
        (ON_MAIN, "git --git-dir=../other/.git commit; cd $ELSEWHERE && git commit"),
        (ON_MAIN, "git worktree add .trees/x -b x && cd .trees/x && git commit"),
        (ON_MAIN, "docker exec web sh -c 'git commit'"),
        (NPM, "npm --prefix site ci; cd site/a && npm ci; cd $APP && npm ci"),
        ("commands: ^rm\npaths: '*.sql'\nexisting: true", "rm a.py; touch 1.sql"),
        (FROZEN, "git restore 1.sql; cp 1.sql 2.sql"),
        ("commands: ^gh pr merge\nunless: --help", "gh pr merge --help"),
    ],
)
def test_what_is_allowed_or_unknown_is_no_breach(project, keys, command):
    assert fault(project, keys, command) == ""


@pytest.mark.parametrize(
    ("tool", "arguments", "is_breach"),
    [
        ("Edit", edit("log(x)", "print(x)"), False),  # the file shows that it is in a comment
        ("Edit", edit("x = 1", "print(0)"), True),
        ("Edit", edit("# print(y)", "print(y)"), True),
        ("Edit", edit("print(y)  # no print", "print(y)"), False),
        ("Write", {"file_path": "a.py", "content": "print(x)\r\nx = 1\r\n"}, False),
        ("Write", {"file_path": "a.py", "content": "print(x)\nprint(x)\n"}, True),
        ("MultiEdit", edits(edit("print(x)", "y"), edit("1", "print(1)")), False),
        ("MultiEdit", edits(edit("x = 1", "y"), edit("y", "print(1)")), True),
    ],
)
def test_only_a_match_that_the_file_lacked_is_added(project, tool, arguments, is_breach):
    assert bool(fault(project, NO_PRINT, arguments, tool=tool)) is is_breach


def test_a_notebook_cell_is_compared_with_what_it_held(project):
    def adds(cell):
        arguments = {"notebook_path": "n.ipynb", "cell_id": cell, "new_source": "print(2)"}
        return bool(fault(project, "adds: ^print", arguments, tool="NotebookEdit"))

    assert [adds("c1"), adds("c2"), adds("unknown")] == [False, True, False]


def test_a_regex_with_a_line_break_spans_lines(project):
    keys = "adds: 'except:\\n\\s*pass'"
    assert "`a.py:1`" in fault(project, keys, edit("x = 1", "except:\n  pass"), tool="Edit")


@pytest.mark.parametrize(
    ("command", "is_breach"),
    [
        ("go test 2>&1 | grep -A3 RACE", True),
        ("go test > /tmp/out.log 2>&1; tail -9 /tmp/out.log", True),
        ("git diff --stat && go test", True),
        ("git diff && go test", False),
        ("go test; grep -r 'DATA RACE' docs", False),
        ("go test && echo 'no DATA RACE'", False),
    ],
)
def test_output_counts_only_if_it_is_the_commands_own(project, command, is_breach):
    assert bool(fault(project, RACE, command, "ok\nWARNING: DATA RACE")) is is_breach
    assert fault(project, RACE, command) == ""


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("paths: a\nadds: '('", "does not compile"),
        ("paths: a\nadds:", "no value"),
        ("commands: '('\npaths: a\nexisting: true", "does not compile"),
        ("paths: a\nexisting: maybe", "true or false"),
        ("paths: a\nadds: x\nexept: b", "did you mean `except`"),
        ("paths: a\nadds: x\nignore: b", "unknown key"),
        ("paths: a\nexcept: ../b", "never matches"),
        ("paths: a\nrun: make", "needs `before`"),
        ("paths: a\nrun: make\nbefore: [stop, git push]", "only by itself"),
        ("paths: a\noutput: x", "needs `commands`"),
        ("commands: a\nadds: x", "needs `paths`"),
        ("branch: main", "needs `commands`"),
        ("commands: a\ninterrupt: always", "true, false or firm"),
    ],
)
def test_a_key_that_cannot_be_understood_refuses_the_rule(keys, cause):
    way, [problem] = parsed(keys)
    assert way is None
    assert cause in problem.message
