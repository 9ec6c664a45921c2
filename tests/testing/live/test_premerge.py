"""`ways premerge`, in a real repository. A scripted program stands in for `claude`."""

import json
import subprocess

import pytest

from tests.support.home import write_file, write_way
from tests.support.plugins import write_matrix, write_skill
from tests.testing.live.test_pair import BASELINE, GUIDED, PINNED, judge

ROWS = [("P1", "deploy", "ship it"), ("S1", "deploy", "ship a file"), ("N1", "NONE", "hello")]
BUCKETS = [(f"P{n}", "s3", f"bucket {n}") for n in (2, 3, 4)]
RIGHT = {"when": "ship", "skills": ["kit:deploy"]}, {"when": "hello"}, GUIDED, BASELINE


@pytest.fixture
def commit(plugin):
    """Commits everything, with a matrix and passing results if rows are given."""

    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", "-C", plugin, *identity, *arguments], check=True)

    def commit(*rows):
        if rows:
            write_matrix(plugin / "prompts.tsv", *rows)
            write_matrix(plugin / "results.tsv", *((id, e, e, "PASS") for id, e, _ in rows))
        git("add", "-A")
        git("commit", "-qm", "change")

    (plugin / "skills/s3/SKILL.md").unlink()
    git("init", "-qb", "main")
    commit(*ROWS)
    git("checkout", "-qb", "topic")
    return commit


@pytest.fixture
def faults(ways):
    def faults(*arguments, expect=1):
        report = json.loads(ways("premerge", "--json", *arguments, expect=expect).out)
        return {
            step["step"]: "\n".join(step["faults"]) for step in report["steps"] if step["faults"]
        }

    return faults


def test_a_change_to_a_body_passes_without_a_call(ways, claude, plugin, commit):
    write_skill(plugin, "deploy", body="Another body.")
    commit()
    assert "No skill is new" in ways("premerge").out
    assert "shares no history" in ways("premerge", "--base", "absent", expect=2).err
    assert claude.calls == []


def test_an_untested_description_is_blocked_before_any_call(faults, claude, plugin, commit):
    write_skill(plugin, "deploy", "Use when releasing")
    found = faults()
    assert "the matrix is as it was" in found["covered"]
    assert "SKILL.md is not committed" in found["committed"]
    write_skill(plugin, "s3")
    write_matrix(plugin / "prompts.tsv", *ROWS[:2], BUCKETS[0])
    commit()
    found = faults()
    assert "s3 is expected by 1 of the rows, and needs 3" in found["covered"]
    assert "must expect NONE" in found["covered"]
    assert "no current result for P2" in found["committed"]
    assert claude.calls == []


def test_a_new_skill_must_route_and_add_something(ways, faults, claude, plugin, commit):
    write_skill(plugin, "s3")
    commit(*ROWS, *BUCKETS)
    claude.script(*judge(PINNED, PINNED), *RIGHT)
    assert ways("premerge").out.count("\npassed ") == 5
    claude.script(*judge([], []), *RIGHT)
    assert "framing-only" in faults()["useful"]
    taken = [{"when": prompt, "skills": ["kit:s3"]} for prompt in ("ship it", "hello")]
    claude.script({"when": "bucket 3"}, {"when": "a file"}, *taken, *RIGHT)
    assert faults() == {
        "rows": "N1 expects NONE and got s3\nP3 expects s3 and got NONE",
        "seams": "P1 expects deploy and got s3\nS1 expects deploy and got NONE",
    }


def test_a_changed_description_needs_no_pair_and_an_unrelated_miss_does_not_block(
    ways, claude, plugin, commit
):
    write_skill(plugin, "deploy", "Use when releasing")
    commit(*ROWS, ("P2", "deploy", "ship the release"), ("P3", "other", "bucket"))
    claude.script(*RIGHT)
    report = json.loads(ways("premerge", "--json").out)
    assert [step["status"] for step in report["steps"]] == [*["passed"] * 4, "skipped"]
    assert (report["routing"]["failed"], report["pairs"]) == (1, {})
    claude.script({"when": "bucket", "fail": "empty"}, *RIGHT)
    assert "P3 expects other and got ERROR" in ways("premerge", expect=1).out


def test_for_ways_only_what_a_prompt_can_bring_is_gated(ways, plugin, commit):
    root = plugin / ".claude/ways"
    write_way(root, "deploy", pattern="ship")
    write_way(root, "notes", pattern="note")
    commit()
    write_way(root, "deploy", pattern="ship", refire="once")
    write_file(
        root / "notes/notes.examples.jsonl", '{"prompt": "jot this down", "relevant": true}\n'
    )
    write_way(root, "billing", pattern="invoice")
    write_way(root, "python", files="py$")
    arguments = plugin / "prompts.tsv", "--project", plugin, "--base", "HEAD", "--json"
    assert json.loads(ways("premerge", *arguments, expect=1).out)["changes"] == [
        {"name": "billing", "new": True},
        {"name": "notes", "new": False},
    ]


def test_a_way_that_is_silenced_or_broken_does_not_slip_past(ways, plugin, commit):
    root = plugin / ".claude/ways"
    write_way(root, "deploy", pattern="ship")
    commit()
    arguments = "premerge", plugin / "prompts.tsv", "--project", plugin, "--base", "HEAD"
    write_way(root, "deploy", files="py$")
    assert "deploy (changed)" in ways(*arguments, expect=1).out
    write_way(root, "deploy", pattern="ship")
    write_way(root, "billing", pattern="(invoice")
    assert "billing.md:" in ways(*arguments, expect=2).err


def test_a_deleted_skill_is_gated_while_rows_expect_it(ways, faults, claude, plugin, commit):
    (plugin / "skills/deploy/SKILL.md").unlink()
    assert "the matrix is as it was" in faults()["covered"]
    commit(*ROWS, ("N2", "NONE", "hello again"))
    claude.script({"when": "ship"}, {"when": "hello"})
    assert "P1 expects deploy and got NONE" in faults()["rows"]
    commit(ROWS[2])
    assert "No skill is new" in ways("premerge").out
