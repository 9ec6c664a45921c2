"""What lint makes of rules, and of the `roots` setting."""

import pytest

from tests.support.commands import ways_in
from tests.support.home import write_file, write_way
from waysd.base import data

OWED = {"paths": "src/**", "run": "^make test", "before": "^git commit"}


@pytest.fixture
def messages(report):
    return lambda *arguments: [f["message"] for f in report("lint", *arguments)["findings"]]


def test_the_recipes_draw_no_remark(report):
    found = report("lint", "--strict", data.RECIPES)
    assert (found["files"] >= 14, found["findings"]) == (True, [])


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"paths": "src/**", "run": "make"}, "needs `before`"),
        ({"paths": "src/**", "output": "RACE"}, "needs `commands`"),
        ({"commands": "^gh pr create", "lacks": "Fixes"}, "`commands` is no commit"),
        (OWED | {"pattern": "testing"}, "`pattern` is ignored"),
        (OWED | {"refire": 0.1}, "`refire` is ignored"),
        (OWED | {"run": "make test|"}, "any command will do"),
        (OWED | {"before": "git commit|stop"}, "only by itself"),
        (OWED | {"before": "stop", "interrupt": "firm"}, "only once"),
        (OWED | {"except": "src/**"}, "the same as `paths`"),
        ({"paths": "src/**", "lacks": "(SPDX)?"}, "never speaks"),
        ({"commands": "git push", "branch": "release/*"}, "write `.*`"),
        ({"commands": "go test", "output": "RACE", "interrupt": "true"}, "nothing to stop"),
    ],
)
def test_a_rule_that_says_less_than_was_meant(tmp_path, messages, keys, says):
    write_way(tmp_path, "rule", **keys)
    assert [says in message for message in messages(tmp_path)] == [True]


def test_a_rule_needs_no_cooldown_vocabulary_or_body(tmp_path, messages):
    text = "---\ndescription: Not here\ncommands: git push\nbranch: main|v\\d*|fix/.*\n---\n"
    path = write_file(tmp_path / "rule/rule.md", text)
    assert (messages(tmp_path, "--fix"), path.read_text()) == ([], text)


@pytest.mark.parametrize("how", [(), ("--project",)])
def test_a_project_is_linted_with_the_folders_that_it_lists(session, messages, how):
    write_file(session.project / ".claude/ways.yaml", "roots: [docs/ways, gone]")
    write_way(session.project / "docs/ways", "rule", paths="a.py", run="make")
    unlisted, broken = messages(*how, session.project)
    assert (unlisted.endswith("gone is not a folder"), "needs `before`" in broken) == (True, True)


def test_a_hookify_file_is_linted_as_hookifys(session, messages):
    text = "---\nname: x\nenabled: true\nevent: bash\npattern: rm -rf\n---\nNo.\n"
    assert messages(write_file(session.project / ".claude/hookify.x.local.md", text)) == []


def test_match_says_that_it_does_not_try_rules(tmp_path, warm):
    write_way(tmp_path, "tested", **OWED)
    done = ways_in(warm, "author", "match", "git commit", "--as", "bash", "--ways", tmp_path)
    assert "not tried here, but by `ways test`: tested" in done.stderr
