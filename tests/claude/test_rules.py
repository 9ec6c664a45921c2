"""The recipes in the real Claude Code. Its tools really run; the model's answers are scripted."""

import shutil
import subprocess

import pytest

from tests.claude.turns import call, said
from tests.support.home import write_file, write_way
from waysd.base.data import RECIPES

TOOLS = "--allowedTools", "Read,Edit,Write,Bash"


@pytest.fixture
def adopt(installed, tmp_path):
    def adopt(name):
        """Returns what the recipe says."""
        folder = shutil.copytree(RECIPES / name, tmp_path / ".claude/ways" / name)
        installed.run("ways", "trust", tmp_path, "--yes")
        return (folder / f"{name}.md").read_text().splitlines()[-1]

    return adopt


def counts(requests, text):
    return [request.count(text) for request in requests]


def test_a_commit_is_stopped_and_then_allowed_once_the_tests_pass(
    installed, converse, adopt, tmp_path
):
    def git(*arguments):
        run = ["git", "-C", tmp_path, *arguments]
        return subprocess.check_output(run, env=installed.env, text=True)

    git("init", "-qb", "feature")
    git("config", "user.name", "Dev")
    git("config", "user.email", "dev@example.com")
    write_file(tmp_path / "Makefile", "test:\n\t@echo 1 passed\n")
    advice = adopt("tests-before-commit")
    script = [
        call("Write", file_path="{{PROJECT}}/cart.py", content="total = 1\n"),
        call("Bash", command="git add cart.py && git commit -m Untested"),
        call("Bash", command="make test"),
        call("Bash", command="git add cart.py && git commit -m Tested"),
        said(),
    ]
    requests = converse(["go on"], script, *TOOLS)
    assert counts(requests, advice) == [0, 0, 1, 1, 1]
    assert git("log", "--format=%s") == "Tested\n"


def test_a_turn_is_continued_once_for_a_missing_lint_run(converse, adopt):
    advice = adopt("lint-before-stop")
    write = call("Write", file_path="{{PROJECT}}/menu.ts", content="let open = false;\n")
    script = [write, said(), call("Bash", command="ls"), said(text="I would rather not.")]
    requests = converse(["go on"], script, *TOOLS)
    assert counts(requests, advice) == [0, 0, 1, 1]


def test_an_edit_is_stopped_for_the_text_that_it_adds(converse, adopt, tmp_path):
    orders = write_file(tmp_path / "app/orders.py", "print('start')\ntotal = 1\n")
    advice, path = adopt("no-print"), "{{PROJECT}}/app/orders.py"
    script = [
        call("Read", file_path=path),
        call("Edit", file_path=path, old_string="= 1", new_string="= 1\nprint(total)"),
        call("Edit", file_path=path, old_string="= 1", new_string="= 1\nlog.info(total)"),
        said(),
    ]
    requests = converse(["go on"], script, *TOOLS)
    assert counts(requests, advice) == [0, 0, 1, 1]
    assert orders.read_text() == "print('start')\ntotal = 1\nlog.info(total)\n"


def test_a_way_arrives_on_a_read_and_a_rule_does_not(converse, adopt, tmp_path):
    write_file(tmp_path / "src/generated/client.ts", "export {};\n")
    write_way(tmp_path / ".claude/ways", "typescript", paths="src/**/*.ts")
    advice = adopt("generated-code")
    script = [call("Read", file_path="{{PROJECT}}/src/generated/client.ts"), said()]
    requests = converse(["go on"], script, *TOOLS)
    assert counts(requests, "BODY OF typescript") == [0, 1]
    assert counts(requests, advice) == [0, 0]
